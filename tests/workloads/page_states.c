// Puts named regions into known states, prints a line, and waits for its input to end.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *map_named(const char *name, size_t size) {
    int fd = memfd_create(name, 0);
    if (ftruncate(fd, (off_t)size))
        exit(1);
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
}

int main(void) {
    size_t page = getpagesize();
    memset(map_named("written", 100 * page), 1, 30 * page);
    map_named("sparse", 1UL << 40)[1UL << 39] = 1;
    if (mlock(map_named("locked", 20 * page), 8 * page))
        return 1;
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}

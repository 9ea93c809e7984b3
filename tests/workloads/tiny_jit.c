// Usage: tiny_jit early|late [OWNER]. Generates code that dirties 50 pages, and names it in a perf
// map before or after running it. Prints the map's path.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 50 };

static const unsigned char store_byte[] = {0xc6, 0x07, 0x01, 0xc3}; // movb $1, (%rdi); ret

static void write_map(const void *code, const char *owner) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    unlink(path);
    FILE *map = fopen(path, "wx");
    if (!map || (owner && fchown(fileno(map), strtol(owner, NULL, 10), -1)))
        exit(1);
    fprintf(map, "%lx %zx generated code\n", (unsigned long)code, sizeof store_byte);
    fclose(map);
    puts(path);
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS, is_early = !strcmp(argv[1], "early");
    void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0);
    char *pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
    memcpy(code, store_byte, sizeof store_byte);
    if (is_early)
        write_map(code, argv[2]);
    for (int i = 0; i < PAGES; i++)
        ((void (*)(char *))code)(pages + i * PAGE);
    usleep(400000); // lets the recorder see the process alive, and name the faults meanwhile
    if (!is_early)
        write_map(code, argv[2]);
}

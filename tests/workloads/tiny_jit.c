// Usage: tiny_jit early|late [OWNER|symlink|hardlink]. Generates code that dirties 50 pages, and
// names it in a perf map before or after running it, as $JIT_NAME says. Prints the map's path.
// A map that is a link has its other name in PATH.real.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 50 };

static const unsigned char store_byte[] = {0xc6, 0x07, 0x01, 0xc3}; // movb $1, (%rdi); ret

static void write_map(const void *code, const char *how) {
    char path[64], real[80];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    int is_link = how && strstr(how, "link");
    snprintf(real, sizeof real, "%s%s", path, is_link ? ".real" : "");
    unlink(path);
    FILE *map = fopen(real, "wx");
    if (!map || (how && !is_link && fchown(fileno(map), strtol(how, NULL, 10), -1)))
        exit(1);
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof store_byte,
            getenv("JIT_NAME") ?: "generated code");
    fclose(map);
    if (is_link && (*how == 's' ? symlink(strrchr(real, '/') + 1, path) : link(real, path)))
        exit(1);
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

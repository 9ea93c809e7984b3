// Usage: storm PAGES [memset]. Writes once to each of that many fresh anonymous pages, itself or
// through memset, and prints the range of their addresses.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static __attribute__((noinline)) void touch_pages(volatile char *memory, size_t size, size_t step) {
    for (size_t at = 0; at < size; at += step)
        memory[at] = 1;
}

static __attribute__((noinline)) int fill_pages(char *memory, size_t size, size_t step) {
    volatile size_t length = 1; // keeps the call from being inlined
    for (size_t at = 0; at < size; at += step)
        memset(memory + at, 1, length);
    return memory[0];
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    size_t step = getpagesize(), size = strtoul(argv[1], NULL, 10) * step;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    if (argc > 2)
        fill_pages(memory, size, step);
    else
        touch_pages(memory, size, step);
    printf("%p %p\n", (void *)memory, (void *)(memory + size));
    return 0;
}

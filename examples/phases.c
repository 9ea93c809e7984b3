// Traces two phases of its own work, and names the memory that they use.
//
//     cc -O2 -g phases.c -o phases $(pkg-config --cflags --libs ptrac)
//     ./phases
//     ptrace report regions -i phases.data
//     ptrace report functions -i phases.data --since copy
#include <ptrac/ptrac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 1 << 20 };

__attribute__((noinline)) static void fill_table(char *table) {
    for (size_t i = 0; i < SIZE; i++)
        table[i] = (char)(i * i);
}

__attribute__((noinline)) static int copy_half(char *copy, const char *table) {
    memcpy(copy, table, SIZE / 2);
    return memchr(copy, 2, SIZE / 2) != NULL; // no square ends in the bits 10
}

static int trace_work(char *table, char *copy) {
    if (ptrac_on("phases.data", NULL) < 0)
        return -1;
    ptrac_name_region(table, SIZE, "table");
    ptrac_name_region(copy, SIZE, "copy");

    ptrac_mark("fill");
    fill_table(table);
    ptrac_mark("copy");
    int found = copy_half(copy, table);

    if (ptrac_off() < 0)
        return -1;
    printf("found: %s\n", found ? "yes" : "no");
    return 0;
}

int main(void) {
    char *table = malloc(SIZE), *copy = malloc(SIZE);
    if (!table || !copy)
        abort();
    int result = trace_work(table, copy);
    if (result < 0)
        fprintf(stderr, "cannot trace: %s\n", ptrac_error());
    free(table);
    free(copy);
    return result < 0;
}

// Usage: page_string zipf|loops COUNT
// Prints a reference string over a million pages, the same each time, one page number to a line.
// "zipf" draws pages with exponent 0.9; "loops" mixes loops of three sizes with one long scan.
#include <err.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGES = 1000000, BURST = 5000 };

static double uniform(void) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (double)(seed >> 11) * 0x1p-53;
}

static void print_zipf(long count) {
    static double cumulative[PAGES];
    double total = 0;
    for (int rank = 0; rank < PAGES; rank++)
        cumulative[rank] = total += pow(rank + 1, -0.9);
    while (count--) {
        double drawn = uniform() * total;
        long low = 0;
        for (long span = PAGES; span > 1; span -= span / 2)
            low += cumulative[low + span / 2 - 1] < drawn ? span / 2 : 0;
        printf("%ld\n", low * 618031 % PAGES); // so that popular pages are not neighbours
    }
}

static void print_loops(long count) {
    struct {
        long first, length, at;
    } loops[] = {{0, 2000}, {2000, 28000}, {30000, 120000}, {150000, PAGES - 150000}};
    for (long done = 0, current = 0; done < count; done++) {
        if (done % BURST == 0)
            current = (long)(uniform() * 4);
        printf("%ld\n", loops[current].first + loops[current].at++ % loops[current].length);
    }
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: page_string zipf|loops COUNT");
    (strcmp(argv[1], "zipf") ? print_loops : print_zipf)(strtol(argv[2], NULL, 10));
    return fflush(stdout) != 0;
}

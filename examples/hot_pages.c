// Counts how many pages of a trace came in once, twice, and so on.
//
//     cc -O2 hot_pages.c -o hot_pages $(pkg-config --cflags --libs ptrac-read)
//     ./hot_pages ptrace.data
#include <inttypes.h>
#include <ptrac/read.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 9 };

static int count_pages(PtracTrace *trace, uint64_t *pages_by_times) {
    unsigned char *times = calloc(ptrac_trace_summary(trace)->pages + 1, 1);
    if (!times)
        abort();
    const PtracRecord *record;
    int result;
    while ((result = ptrac_trace_next(trace, &record)) > 0) {
        if (record->page == PTRAC_NO_PAGE || record->flags & (PTRAC_OUT | PTRAC_ASYN) ||
            times[record->page] == MOST)
            continue;
        pages_by_times[times[record->page]]--;
        pages_by_times[++times[record->page]]++;
    }
    free(times);
    return result;
}

int main(int argc, char **argv) {
    uint64_t pages_by_times[MOST + 1] = {0};
    PtracTrace *trace = ptrac_trace_open(argc > 1 ? argv[1] : "ptrace.data");
    int result = trace ? count_pages(trace, pages_by_times) : -1;
    ptrac_trace_close(trace);
    if (result < 0) {
        fprintf(stderr, "%s\n", ptrac_trace_error());
        return 1;
    }
    for (int times = 1; times <= MOST; times++)
        if (pages_by_times[times])
            printf("%d%s: %" PRIu64 " pages\n", times, times == MOST ? "+" : "",
                   pages_by_times[times]);
    return 0;
}

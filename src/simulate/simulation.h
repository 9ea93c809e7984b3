// A simulation is a Report (src/report/report.h) that a file here adds with
// REGISTER(simulations, descriptor). It runs models of sim/ over the trace and writes their
// results. Those that other commands need as data have a header of their own.
#pragma once

#include "src/simulate/references.h"

const Report *simulation_at(size_t index);

OptionParser option_whole; // uint64_t, which may be 0
bool check_limit(const char *option, uint64_t value, uint64_t limit, GError **error);

// The value of --memory, a list of Size; NULL if it was not given.
extern GArray *memory_option;
#define MEMORY_OPTION                                                                              \
    {                                                                                              \
        "memory", 'm', "SIZES", "Memory sizes, such as 64,128,1G (default: a range that suits)",   \
            option_sizes, &memory_option                                                           \
    }

// The sizes of --memory in pages, as uint64_t, or else powers of two up to the string's pages.
GArray *memory_sizes(const Query *query, GError **error);
uint64_t smallest_size(const GArray *sizes);
// Warns if the trace's window hides references that would miss in a memory of this size.
void warn_below_window(Output *output, const Trace *trace, uint64_t pages);

// A trace that sampled one page in N behaves like the whole in a memory of an Nth the size, with an
// Nth of the misses (Waldspurger et al., 2015).
uint64_t sample_scale(const Trace *trace);
uint64_t sampled_frames(uint64_t memory_pages, uint64_t scale);
// Says that results were scaled up, as `census` is, and how rough they are if the sample is small.
void warn_if_scaled(Output *output, const Trace *trace, const Census *census);
// A sample has no neighbours, so other models cannot be scaled. PTRAC's warn; the rest refuse.
void warn_if_sampled(Output *output, const Trace *trace);
bool check_unsampled(const Trace *trace, const char *model, GError **error);

// The cells of a memory size: in pages, and for text only, in bytes.
#define MEMORY_COLUMNS                                                                             \
    {"memory_pages", "pages"}, {                                                                   \
        NULL, "memory"                                                                             \
    }
void cell_memory(Table *table, const Trace *trace, uint64_t pages);
void cells_none(Table *table, int count);

// The value of --wrong-cost: what a page that is read in vain costs, where a fault costs 1.
extern double wrong_cost;
#define WRONG_COST_OPTION                                                                          \
    {                                                                                              \
        "wrong-cost", 0, "FAULTS", "What a page read in vain costs, in faults (default 0.1)",      \
            option_number, &wrong_cost                                                             \
    }

static inline double net_gain(uint64_t used, uint64_t read) {
    return (double)used - wrong_cost * (double)(read - used);
}

// For sorting rows.
static inline int larger_first(uint64_t a, uint64_t b) {
    return (a < b) - (a > b);
}

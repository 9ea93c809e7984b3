#include "sim/prefetch.h"
#include "src/simulate/faults.h"
#include "src/simulate/jobs.h"
#include "src/simulate/layout.h"
#include "src/simulate/simulation.h"

static PrefetchSettings settings = {.depth = 4, .min_samples = 2, .confidence = 0.5};
static Size fifo_option = {256}, memory_size;

typedef struct {
    const Layout *layout;
    Faults faults; // only its query counts without --memory
    FaultTotals totals;
    PrefetchCounts counts[PREDICTOR_COUNT];
} Sweep;

static void feed(void *state, const uint32_t *pages, uint32_t count) {
    prefetcher_feed(state, pages, count);
}

static bool run_predictor(void *shared, unsigned index, GError **error) {
    Sweep *sweep = shared;
    g_autoptr(Arena) arena = arena_new();
    Prefetcher *prefetcher = prefetcher_new(arena, sweep->layout, index, &settings);
    FaultTotals *totals = index ? NULL : &sweep->totals;
    bool fed = settings.tracks_residency
                   ? faults_feed(&sweep->faults, feed, prefetcher, totals, error)
                   : string_feed(&(ReferenceString){sweep->faults.query, STRING_PLAIN}, feed,
                                 prefetcher, totals ? &totals->census : NULL, error);
    sweep->counts[index] = prefetcher_counts(prefetcher);
    return fed;
}

static void write_rows(Output *output, const Sweep *sweep) {
    static const TableColumn columns[] = {
        {"predictor", "predictor"}, {"faults", "faults"},     {"prefetched", "prefetched"},
        {"used", "used"},           {"wasted", "wasted"},     {"accuracy", "accuracy"},
        {"coverage", "coverage"},   {"net_gain", "net gain"}, {0}};
    Table *table = table_begin(output, "prefetch", columns);
    for (Predictor predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
        PrefetchCounts counts = sweep->counts[predictor];
        cell_text(table, predictor_names[predictor]);
        cell_count(table, counts.faults);
        cell_count(table, counts.prefetched);
        cell_count(table, counts.used);
        cell_count(table, counts.prefetched - counts.used);
        cell_share(table, share_of(counts.used, counts.prefetched));
        cell_share(table, share_of(counts.used, counts.faults));
        cell_real(table, net_gain(counts.used, counts.prefetched), 1);
    }
    table_end(table);
    output_line(output,
                "Accuracy is the share of prefetched pages that were used, and coverage the share "
                "of faults saved. The net gain charges %g faults for each wasted page.",
                wrong_cost);
}

static bool write_prefetch(const Query *query, Output *output, GError **error) {
    if (!check_unsampled(query->trace, "prefetch", error))
        return false;
    uint32_t page_size = tables_info(query->trace->tables)->page_size;
    uint64_t memory = size_in_pages(memory_size, page_size);
    settings.fifo = size_in_pages(fifo_option, page_size);
    settings.tracks_residency = memory;
    if (settings.confidence > 1)
        return fail(error, "--confidence is a probability, from 0 to 1");
    g_autoptr(Arena) arena = arena_new();
    NamedLayout named;
    if (!check_limit("--depth", settings.depth, MAX_DEPTH, error) ||
        !layout_build(&named, arena, query->trace, LAYOUT_MEMORY, error))
        return false;
    Sweep sweep = {&named.layout, {query, memory}};
    if (!jobs_run(PREDICTOR_COUNT, run_predictor, &sweep, error))
        return false;

    census_write(output, query->trace, &sweep.totals.census);
    if (memory)
        warn_below_window(output, query->trace, memory);
    else
        output_line(output, "Every reference is a fault; with --memory only LRU's misses are.");
    write_rows(output, &sweep);
    return true;
}

static const Option options[] = {
    {"depth", 0, "N", "Predict up to N pages at each fault (default 4)", option_count,
     &settings.depth},
    {"confidence", 0, "P", "Predict a successor only with this probability (default 0.5)",
     option_number, &settings.confidence},
    {"min-samples", 0, "N",
     "Predict only after N equal strides, or N transitions from a page (default 2)", option_count,
     &settings.min_samples},
    WRONG_COST_OPTION,
    {"fifo", 0, "SIZE", "How many prefetched pages may wait (default 256)", option_size,
     &fifo_option},
    {"memory", 'm', "SIZE", "Predict the misses of an LRU of this size", option_size, &memory_size},
    {0},
};

static const Report prefetch = {
    {"prefetch", "How well next-N, stride and successor predictors would do", options},
    .write = write_prefetch};
REGISTER(simulations, prefetch);

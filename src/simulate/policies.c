// `sim fifo`, `sim lru` and the other eviction policies, and `sim compare` for them side by side.
#include "src/simulate/eviction.h"
#include "src/simulate/simulation.h"

static uint32_t compared; // bit 1 << PolicyId

typedef struct {
    const Trace *trace;
    PolicyRun *runs; // all sizes of one policy, then of the next
    unsigned policy_count, size_count;
    Census census;
} Results;

static void write_list(Output *output, const char *name, const Results *results) {
    static const TableColumn columns[] = {{"policy", "policy"},         MEMORY_COLUMNS,
                                          {"references", NULL},         {"misses", "misses"},
                                          {"miss_ratio", "miss ratio"}, {0}};
    Table *table = table_begin(output, name, columns);
    for (unsigned i = 0; i < results->policy_count * results->size_count; i++) {
        const PolicyRun *run = &results->runs[i];
        cell_text(table, policy_names[run->policy]);
        cell_memory(table, results->trace, run->memory_pages);
        cell_count(table, results->census.references);
        cell_count(table, run->misses);
        cell_share(table, share_of(run->misses, results->census.references));
    }
    table_end(table);
}

// The policy with the fewest misses that a real system could run; NULL if all are within 1%.
static const char *best_policy(const Results *results, unsigned size) {
    const PolicyRun *best = NULL;
    uint64_t most = 0;
    for (unsigned i = 0; i < results->policy_count; i++) {
        const PolicyRun *run = &results->runs[i * results->size_count + size];
        if (policies[run->policy]->clairvoyant)
            continue;
        most = MAX(most, run->misses);
        if (!best || run->misses < best->misses)
            best = run;
    }
    return best && most - best->misses > most / 100 ? policy_names[best->policy] : NULL;
}

static void write_grid(Output *output, const Results *results) {
    enum { LEADING = 2 };
    TableColumn columns[LEADING + POLICY_COUNT + 2] = {MEMORY_COLUMNS};
    for (unsigned i = 0; i < results->policy_count; i++)
        columns[LEADING + i].title = policy_names[results->runs[i * results->size_count].policy];
    columns[LEADING + results->policy_count].title = "best online";
    Table *table = table_begin(output, "compare", columns);
    for (unsigned size = 0; size < results->size_count; size++) {
        cell_memory(table, results->trace, results->runs[size].memory_pages);
        for (unsigned i = 0; i < results->policy_count; i++)
            cell_count(table, results->runs[i * results->size_count + size].misses);
        const char *best = best_policy(results, size);
        cell_text(table, best ? best : "-");
    }
    table_end(table);
}

static bool write_policies(const char *name, uint32_t chosen, const Query *query, Output *output,
                           GError **error) {
    g_autoptr(GArray) sizes = memory_sizes(query, error);
    if (!sizes)
        return false;
    g_autofree PolicyRun *runs = g_new(PolicyRun, POLICY_COUNT * sizes->len);
    unsigned count = 0;
    for (PolicyId policy = 0; policy < POLICY_COUNT; policy++)
        for (unsigned i = 0; chosen >> policy & 1 && i < sizes->len; i++)
            runs[count++] = (PolicyRun){policy, g_array_index(sizes, uint64_t, i)};
    Results results = {query->trace, runs, count / sizes->len, sizes->len};
    if (!simulate_policies(query, runs, count, &results.census, error))
        return false;

    census_write(output, query->trace, &results.census);
    warn_if_scaled(output, query->trace, &results.census);
    warn_below_window(output, query->trace, smallest_size(sizes));
    if (results.policy_count > 1 && output->format == FORMAT_TEXT) {
        output_line(output, "Misses by memory size and policy:");
        write_grid(output, &results);
    } else {
        write_list(output, name, &results);
    }
    return true;
}

static const Option options[] = {MEMORY_OPTION, {0}};

#define DEFINE_SIMULATION(name, summary)                                                           \
    static bool write_##name(const Query *query, Output *output, GError **error) {                 \
        return write_policies(#name, 1 << POLICY_##name, query, output, error);                    \
    }                                                                                              \
    static const Report name##_simulation = {{#name, summary, options}, .write = write_##name};    \
    REGISTER(simulations, name##_simulation);
FOR_EACH_POLICY(DEFINE_SIMULATION)

static bool write_comparison(const Query *query, Output *output, GError **error) {
    return write_policies("compare", compared ? compared : UINT32_MAX, query, output, error);
}

static const Option compare_options[] = {
    MEMORY_OPTION,
    {"policies", 0, "NAMES", "Compare only these, such as lru,arc", option_choices, &compared,
     policy_names},
    {0},
};

static const Report comparison = {
    {"compare", "Misses of every eviction policy at each memory size", compare_options},
    .write = write_comparison};
REGISTER(simulations, comparison);

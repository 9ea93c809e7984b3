#include "src/simulate/groups.h"
#include "src/simulate/jobs.h"
#include "src/simulate/simulation.h"

enum { DEFAULT_FIFO = 256 };

static Size fifo_option, memory_size;
static char **rules;
static bool classic;

typedef struct {
    const char *region;
    Group group;
    GroupCounts counts;
} Row;

typedef struct {
    NamedLayout layout;
    GroupSetting setting;
    Group *groups;
    GroupTrial trial;
    GroupCounts sum;
    FaultTotals totals;
    uint64_t fifo, memory;
    FaultTotals plain_lru; // in all of `memory`, with no FIFO
} Outcome;

static int64_t gain_over_lru(const Outcome *outcome) {
    return (int64_t)(outcome->plain_lru.faults + outcome->sum.saved - outcome->sum.faults);
}

static void add_counts(GroupCounts *sum, GroupCounts counts) {
    sum->faults += counts.faults;
    sum->prepaged += counts.prepaged;
    sum->saved += counts.saved;
}

static int by_faults(const void *a, const void *b) {
    return larger_first(((const Row *)a)->counts.faults, ((const Row *)b)->counts.faults);
}

// `whole` is given for the total's row alone.
static void write_row(Table *table, const Row *row, const Outcome *whole) {
    cell_text(table, row->region);
    cell_count(table, row->counts.faults);
    cell_count(table, row->counts.prepaged);
    cell_count(table, row->counts.saved);
    cell_share(table, share_of(row->counts.saved, row->counts.faults));
    if (row->group.size) {
        cell_count(table, row->group.size);
        cell_signed(table, -(int64_t)row->group.before);
    } else {
        cells_none(table, 2);
    }
    if (whole) {
        cell_real(table, share_of(whole->trial.result.occupancy, row->counts.faults), 1);
        cell_real(table, share_of(whole->trial.result.ahead, row->counts.saved), 1);
    } else {
        cells_none(table, 2);
    }
    if (whole && whole->memory) {
        cell_count(table, whole->plain_lru.faults);
        cell_signed(table, gain_over_lru(whole));
    } else {
        cells_none(table, 2);
    }
}

static void write_rows(const Query *query, Output *output, Outcome *outcome) {
    static const TableColumn columns[] = {{"region", "region"},
                                          {"faults", "faults"},
                                          {"prepaged", "prepaged"},
                                          {"saved", "saved"},
                                          {"saved_share", "of faults"},
                                          {"group", "group"},
                                          {"offset", "offset"},
                                          {"mean_occupancy"},
                                          {"mean_ahead"},
                                          {"lru_misses"},
                                          {"net_gain"},
                                          {0}};
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(Row));
    Row other = {"(other)"};
    for (uint32_t region = 0; region < outcome->layout.layout.region_count; region++) {
        Row row = {outcome->layout.region_names[region], outcome->groups[region],
                   outcome->trial.result.regions[region]};
        add_counts(&outcome->sum, row.counts);
        if (!row.group.size)
            add_counts(&other.counts, row.counts);
        else if (row.counts.faults)
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, by_faults);
    Table *table = table_begin(output, "group-swap", columns);
    for (unsigned i = 0; i < query_rows(query, rows->len); i++)
        write_row(table, &g_array_index(rows, Row, i), NULL);
    if (other.counts.faults)
        write_row(table, &other, NULL);
    write_row(table, &(Row){"total", .counts = outcome->sum}, outcome);
    table_end(table);
    note_rows_left_out(query, output, rows->len);
}

// Where most references are repeats, suggests a memory in which some of them would fault.
static void explain_residency(Output *output, const Trace *trace, const FaultTotals *totals,
                              uint64_t fifo) {
    uint64_t pages = totals->census.first_references;
    uint64_t suggested = UINT64_C(1) << g_bit_storage(pages / 4);
    if (totals->census.references > 2 * totals->faults &&
        suggested > fifo + tables_info(trace->tables)->window)
        output_line(output,
                    "A page is resident until it is paged out, so repeats are no faults. To count "
                    "them, try --memory %" G_GUINT64_FORMAT ".",
                    suggested);
    else
        output_line(output, "A page is resident until it is paged out; --memory sets a limit.");
}

static void write_outcome(Output *output, const Trace *trace, Outcome *outcome) {
    census_write(output, trace, &outcome->totals.census);
    warn_if_sampled(output, trace);
    if (classic)
        output_line(output, "PTRAC's arithmetic: every reference is a fault.");
    else if (outcome->memory)
        warn_below_window(output, trace, outcome->memory - outcome->fifo);
    else
        explain_residency(output, trace, &outcome->totals, outcome->fifo);
    if (!rules)
        output_line(output,
                    "Each region has its best group, if a page read in vain costs %g faults.",
                    wrong_cost);
    write_rows(outcome->setting.query, output, outcome);
    output_line(output,
                "The FIFO of %s pages held %.1f on average, and %.1f were ahead of a saved one.",
                pretty_count(outcome->fifo).text,
                share_of(outcome->trial.result.occupancy, outcome->sum.faults),
                share_of(outcome->trial.result.ahead, outcome->sum.saved));
    if (!outcome->memory)
        return;
    int64_t gain = gain_over_lru(outcome);
    output_line(output,
                "%s faults are left, against %s in a plain LRU of %s pages: a net %s of %s.",
                pretty_count(outcome->sum.faults - outcome->sum.saved).text,
                pretty_count(outcome->plain_lru.faults).text, pretty_count(outcome->memory).text,
                gain < 0 ? "loss" : "gain", pretty_count(ABS(gain)).text);
}

static bool choose_sizes(Outcome *outcome, uint32_t page_size, GError **error) {
    outcome->memory = size_in_pages(memory_size, page_size);
    outcome->fifo = fifo_option.amount ? size_in_pages(fifo_option, page_size) : DEFAULT_FIFO;
    if (classic && outcome->memory)
        return fail(error, "--classic takes no --memory: it treats every reference as a fault");
    if (outcome->memory && outcome->memory <= outcome->fifo)
        return fail(error,
                    "the FIFO's %s pages are part of memory: give a larger --memory or a smaller "
                    "--fifo",
                    pretty_count(outcome->fifo).text);
    return true;
}

// The groups' own run, and beside it the plain LRU that it is compared with.
static bool run_final(void *shared, unsigned index, GError **error) {
    Outcome *outcome = shared;
    if (index)
        return faults_feed(&(Faults){outcome->setting.query, outcome->memory}, NULL, NULL,
                           &outcome->plain_lru, error);
    return groups_try(&outcome->setting, &outcome->trial, 1, &outcome->totals, error);
}

static bool simulate(const Query *query, Outcome *outcome, GError **error) {
    Faults faults = {query, outcome->memory ? outcome->memory - outcome->fifo : UNTIL_PAGED_OUT};
    outcome->setting =
        (GroupSetting){query, &outcome->layout.layout, classic ? NULL : &faults, outcome->fifo};
    return (rules || groups_find_best(&outcome->setting, outcome->groups, error)) &&
           jobs_run(outcome->memory ? 2 : 1, run_final, outcome, error);
}

static bool write_group_swap(const Query *query, Output *output, GError **error) {
    g_autoptr(Arena) arena = arena_new();
    Outcome outcome = {0};
    if (!choose_sizes(&outcome, tables_info(query->trace->tables)->page_size, error) ||
        !layout_build(&outcome.layout, arena, query->trace, LAYOUT_MEMORY, error))
        return false;
    uint32_t region_count = outcome.layout.layout.region_count;
    outcome.groups = ARENA_NEW(arena, Group, region_count);
    outcome.trial =
        (GroupTrial){outcome.groups, true, {ARENA_NEW(arena, GroupCounts, region_count)}};
    uint32_t largest =
        rules ? groups_from_rules(outcome.groups, rules, &outcome.layout, output) : 0;
    if (classic && largest > outcome.fifo)
        return fail(error, "--classic needs a --fifo of at least the group's %u pages", largest);
    if (!simulate(query, &outcome, error))
        return false;
    write_outcome(output, query->trace, &outcome);
    return true;
}

static const Option options[] = {
    {"group", 'g', "[GLOB=]G[:OFFSET]",
     "On a fault at page p of these regions, read the G pages from p+OFFSET (default: each "
     "region's best)",
     option_group, &rules},
    {"fifo", 0, "SIZE", "How many pre-paged pages may wait (default 256)", option_size,
     &fifo_option},
    {"memory", 'm', "SIZE", "Keep pages in an LRU that shares this size with the FIFO", option_size,
     &memory_size},
    {"classic", 0, NULL, "Use PTRAC's own arithmetic", option_flag, &classic},
    WRONG_COST_OPTION,
    ROW_OPTIONS,
    {0},
};

static const Report group_swap = {
    {"group-swap", "What reading neighbours along with each fault would save", options},
    .write = write_group_swap};
REGISTER(simulations, group_swap);

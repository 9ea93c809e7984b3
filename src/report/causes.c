#include "decode/idmap.h"
#include "src/report/cause.h"
#include "src/report/group.h"
#include "src/report/mallocs.h"

enum { CALLERS_IN_TEXT = 3 };
// A remedy for less than this share of the page-ins would be noise, unless they waited for a disk.
static const double WORTH_A_REMEDY = 0.05;

static uint64_t most_callers;

static const Option options[] = {
    {"callers", 0, "N", "List this many callers for each cause (3 in text, else all)", option_count,
     &most_callers},
    {0},
};

typedef struct {
    Cause cause;
    StringId caller;
} Blame;

typedef struct {
    GArray *causes;  // ranked Groups whose id is a Cause
    GArray *callers; // ranked Groups whose id is an index into `blames`
    GArray *blames;
    uint64_t minor_cost;              // nanoseconds
    uint64_t on_mallocs[CAUSE_COUNT]; // page-ins on its memory
} Causes;

static void causes_clear(Causes *causes) {
    g_clear_pointer(&causes->causes, g_array_unref);
    g_clear_pointer(&causes->callers, g_array_unref);
    g_clear_pointer(&causes->blames, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Causes, causes_clear)

static uint32_t blame_id(GArray *blames, IdMap *ids, Blame blame) {
    uint32_t *id = idmap_claim(ids, (uint64_t)blame.cause << 32 | blame.caller);
    if (*id == IDMAP_NONE) {
        *id = blames->len;
        g_array_append_val(blames, blame);
    }
    return *id;
}

static bool count(const Query *query, Causes *causes, GError **error) {
    Trace *trace = query->trace;
    Columns columns = grouping_columns(trace) | COLUMN_MAPPING | COLUMN_STACK;
    g_autoptr(Scan) scan = scan_new(trace, query->filter, columns, SCAN_REFERENCES, error);
    if (!scan)
        return false;
    g_autoptr(Grouping) by_cause = grouping_new(trace), by_blame = grouping_new(trace);
    g_autofree uint32_t *callers = group_ids(trace->tables, BY_CALLER);
    g_autofree uint32_t *cause_ids = g_new(uint32_t, BATCH_CAPACITY);
    g_autofree uint32_t *blame_ids = g_new(uint32_t, BATCH_CAPACITY);
    g_autofree bool *seen = g_new0(bool, trace->page_count);
    causes->blames = g_array_new(false, false, sizeof(Blame));
    IdMap known = {0};
    g_auto(Mallocs) mallocs = mallocs_new(trace->tables);
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            const Mapping *mapping = tables_mapping(trace->tables, batch->mapping[i]);
            cause_ids[i] = cause_of(batch->flags[i], mapping, seen[batch->page[i]]);
            blame_ids[i] =
                blame_id(causes->blames, &known, (Blame){cause_ids[i], callers[batch->stack[i]]});
            seen[batch->page[i]] = true;
            mallocs_note(&mallocs, batch->mapping[i], batch->stack[i]);
            causes->on_mallocs[cause_ids[i]] +=
                mallocs_may_own(&mallocs, tables_info(trace->tables), batch->mapping[i]);
        }
        grouping_add(by_cause, batch, cause_ids);
        grouping_add(by_blame, batch, blame_ids);
    }
    idmap_clear(&known);
    causes->causes = grouping_ranked(by_cause);
    causes->callers = grouping_ranked(by_blame);
    return scan_finish(scan, error);
}

static const char *remedy_for(const Causes *causes, const Group *cause) {
    const char *remedy =
        cause_remedy(cause->id, causes->on_mallocs[cause->id] * 2 > cause->page_ins);
    double share = share_of(cause->page_ins, groups_page_ins(causes->causes));
    return remedy && (cause->major || share >= WORTH_A_REMEDY) ? remedy : "";
}

static void cell_time(Table *table, const Causes *causes, const Group *group) {
    cell_duration(table, group->waited + (group->page_ins - group->major) * causes->minor_cost);
}

static void write_totals(const Causes *causes, Output *output) {
    const TableColumn columns[] = {{"cause", "cause"}, GROUP_COLUMNS(false), {"time_ns", "time"},
                                   {"meaning"},        {"remedy"},           {0}};
    uint64_t total = groups_page_ins(causes->causes);
    Table *table = table_begin(output, "causes", columns);
    for (unsigned i = 0; i < causes->causes->len; i++) {
        const Group *cause = &g_array_index(causes->causes, Group, i);
        cell_text(table, cause_texts[cause->id].name);
        group_cells(table, cause, total);
        cell_time(table, causes, cause);
        cell_text(table, cause_texts[cause->id].meaning);
        cell_text(table, remedy_for(causes, cause));
    }
    table_end(table);
}

static void add_callers(Table *table, const Tables *tables, const Causes *causes,
                        const Group *cause, uint64_t limit) {
    uint64_t total = groups_page_ins(causes->causes);
    for (unsigned i = 0; limit && i < causes->callers->len; i++) {
        const Group *group = &g_array_index(causes->callers, Group, i);
        const Blame *blame = &g_array_index(causes->blames, Blame, group->id);
        if (blame->cause != cause->id)
            continue;
        cell_text(table, cause_texts[cause->id].name);
        cell_text(table, name_or_unknown(tables, blame->caller));
        group_cells(table, group, total);
        cell_time(table, causes, group);
        cell_text(table, remedy_for(causes, cause));
        limit--;
    }
}

static void write_callers(const Query *query, const Causes *causes, Output *output) {
    const TableColumn columns[] = {{"cause", "cause"},  {"caller", "caller"}, GROUP_COLUMNS(false),
                                   {"time_ns", "time"}, {"remedy"},           {0}};
    uint64_t usual =
        output->format == FORMAT_TEXT ? CALLERS_IN_TEXT : query_rows(query, UINT64_MAX);
    uint64_t limit = most_callers ? most_callers : usual;
    output_gap(output);
    Table *table = table_begin(output, "callers", columns);
    for (unsigned i = 0; i < causes->causes->len; i++)
        add_callers(table, query->trace->tables, causes, &g_array_index(causes->causes, Group, i),
                    limit);
    table_end(table);
}

static void write_remedies(const Causes *causes, Output *output) {
    const char *last = "";
    for (unsigned i = 0; i < causes->causes->len; i++) {
        const Group *cause = &g_array_index(causes->causes, Group, i);
        const CauseText *text = &cause_texts[cause->id];
        const char *remedy = remedy_for(causes, cause);
        if (!*remedy)
            continue;
        output_gap(output);
        output_line(output, "%c%s: %s. %s", g_ascii_toupper(*text->name), text->name + 1,
                    text->meaning, g_str_equal(remedy, last) ? "The same remedy serves." : remedy);
        last = remedy;
    }
}

static bool write_causes(const Query *query, Output *output, GError **error) {
    g_auto(Causes) causes = {0};
    if (!count(query, &causes, error) ||
        !estimate_minor_cost(query->trace, &causes.minor_cost, error))
        return false;
    // CSV has room for one table, and the totals follow from the callers'.
    if (output->format != FORMAT_CSV)
        write_totals(&causes, output);
    write_callers(query, &causes, output);
    output_gap(output);
    if (causes.minor_cost)
        output_line(output,
                    "Time is measured for major faults. Any other is estimated at %s, the pace of "
                    "the quickest tenth.",
                    pretty_duration(causes.minor_cost).text);
    else
        output_line(output, "Time counts major faults only.");
    write_remedies(&causes, output);
    return true;
}

static const Report report = {
    {"causes", "Why the pages came in, who asked for them, and the remedy", options},
    NEEDS_PROCESSES,
    write_causes,
};
REGISTER(reports, report);

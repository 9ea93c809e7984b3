#include "src/report/cost_view.h"
#include "src/report/group.h"

#include <string.h>

enum { BLAME_CALLER, BLAME_INSTRUCTION };

static int blame;
static bool is_inclusive;

static const char *const blame_names[] = {"caller", "instruction", NULL};
static const Option options[] = {
    {"blame", 0, "WHOM",
     "caller (default), or instruction for the function that faulted, such as memset",
     option_choice, &blame, blame_names},
    {"inclusive", 0, NULL, "Rank by all that happened under each function; recursion counts once",
     option_flag, &is_inclusive},
    COST_OPTIONS,
    {0},
};

// By a name's StringId: the path of the file that defines it.
static const char **find_files(const Tables *tables) {
    const char **files = g_new0(const char *, tables->strings->len);
    for (uint32_t id = 1; id < tables_count(tables, TABLE_FUNCTIONS); id++) {
        const Function *function = tables_function(tables, id);
        const char *path = tables_string(tables, tables_file(tables, function->file)->path);
        const char **known = &files[function->name];
        *known = !*known || *known == path ? path : "[several]";
    }
    return files;
}

static bool write_page_ins(const Query *query, Output *output, GError **error) {
    const Tables *tables = query->trace->tables;
    bool by_caller = blame == BLAME_CALLER;
    g_autoptr(GArray) groups = group_by(query, by_caller ? BY_CALLER : BY_FUNCTION, error);
    if (!groups)
        return false;
    bool has_callers = by_caller && tables_info(tables)->stacks != STACKS_NONE;
    const TableColumn columns[] = {{"function", has_callers ? "caller" : "function"},
                                   {NULL, "file"},
                                   GROUP_COLUMNS(trace_has_major(query->trace)),
                                   {"file"},
                                   {0}};
    g_autofree const char **files = find_files(tables);
    uint64_t total = groups_page_ins(groups);
    Table *table = table_begin(output, "functions", columns);
    for (uint64_t i = 0; i < query_rows(query, groups->len); i++) {
        const Group *group = &g_array_index(groups, Group, i);
        const char *file = files[group->id] ? files[group->id] : "";
        cell_text(table, name_or_unknown(tables, group->id));
        cell_text(table, short_name(file));
        group_cells(table, group, total);
        cell_text(table, file);
    }
    table_end(table);
    note_rows_left_out(query, output, groups->len);
    if (by_caller && !has_callers && tables_count(tables, TABLE_STACKS) > 1)
        output_line(output,
                    "Recorded with --stacks none, so each instruction's own function is blamed.");
    return true;
}

// By a name's StringId: the distinct pages that it is blamed for. NULL after an error.
static uint64_t *count_pages(const Query *query, GError **error) {
    g_autoptr(GArray) groups =
        group_by(query, blame == BLAME_CALLER ? BY_CALLER : BY_FUNCTION, error);
    uint64_t *pages = groups ? g_new0(uint64_t, query->trace->tables->strings->len) : NULL;
    for (unsigned i = 0; groups && i < groups->len; i++)
        pages[g_array_index(groups, Group, i).id] = g_array_index(groups, Group, i).pages;
    return pages;
}

static GArray *rank_functions(GArray *tree, CostView *view) {
    static const Cost nothing;
    if (blame == BLAME_CALLER)
        call_tree_blame_callers(tree);
    GArray *rows = call_tree_fold(tree, false);
    for (unsigned i = rows->len; !is_inclusive && i--;)
        if (!memcmp(&call_node(rows, i)->own, &nothing, sizeof nothing))
            g_array_remove_index_fast(rows, i);
    g_array_sort_with_data(rows, cost_view_compare, view);
    return rows;
}

static bool write_costs(const Query *query, Output *output, GError **error) {
    static const TableColumn before[] = {{"function", "function"}, {0}};
    static const TableColumn after[] = {{"distinct_pages"}, {"file"}, {0}};
    bool shows_both = is_inclusive || trace_has(query->trace, EVENT_ENTER);
    CostLayout layout = {before, after, shows_both ? SHOW_BOTH : SHOW_OWN, is_inclusive};
    g_autoptr(GArray) tree = call_tree_build(query, cost_choice.by_thread, error);
    g_autofree uint64_t *pages = tree ? count_pages(query, error) : NULL;
    g_auto(CostView) view = {0};
    if (!pages ||
        !cost_view_init(&view, query, output, &call_node(tree, 0)->inclusive, &layout, error))
        return false;
    g_autoptr(GArray) rows = rank_functions(tree, &view);
    g_autofree const char **files = find_files(view.tables);
    Table *table = table_begin(output, "functions", view.columns);
    for (uint32_t i = 0; i < query_rows(query, rows->len); i++) {
        const CallNode *row = call_node(rows, i);
        cell_text(table, name_or_unknown(view.tables, row->name));
        cost_view_cells(&view, table, row);
        if (cost_choice.by_thread)
            cell_none(table);
        else
            cell_count(table, pages[row->name]);
        cell_text(table, files[row->name] ? files[row->name] : "");
    }
    table_end(table);
    note_rows_left_out(query, output, rows->len);
    cost_view_notes(&view, output);
    return true;
}

static bool write_functions(const Query *query, Output *output, GError **error) {
    if (is_inclusive && !trace_supports(query->trace, NEEDS_STACKS, "--inclusive", error))
        return false;
    bool is_metered = trace_has(query->trace, EVENT_SAMPLE) || trace_has(query->trace, EVENT_ENTER);
    bool has_choice = cost_choice.sort || *cost_choice.columns || cost_choice.by_thread;
    return (is_metered || has_choice || is_inclusive ? write_costs : write_page_ins)(query, output,
                                                                                     error);
}

static const Report functions = {
    {"functions", "Page-ins, samples, calls and time by the function to blame", options},
    NEEDS_NOTHING,
    write_functions,
};
REGISTER(reports, functions);

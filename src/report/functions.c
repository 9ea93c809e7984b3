#include "src/report/group.h"

enum { BLAME_CALLER, BLAME_INSTRUCTION };

static int blame;

static const char *const blame_names[] = {"caller", "instruction", NULL};
static const Option options[] = {
    {"blame", 0, "WHOM",
     "caller (default), or instruction for the function that faulted, such as memset",
     option_choice, &blame, blame_names},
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

static bool write_functions(const Query *query, Output *output, GError **error) {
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

static const Report functions = {
    {"functions", "Page-ins by the function to blame", options},
    NEEDS_NOTHING,
    write_functions,
};
REGISTER(reports, functions);

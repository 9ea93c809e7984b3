#include "src/report/group.h"

enum { DEEPEST_INDENT = 12, LONGEST_HELD_COMMAND = 1000 };

// By Process id. Node 0 is the root above all trees.
typedef struct {
    uint32_t parent, first_child, next_sibling;
    uint32_t depth;
    uint32_t parent_pid;
    uint64_t start;
    Group group;
    bool is_listed;
} Node;

static uint32_t parent_of(const Tables *tables, uint32_t id) {
    uint32_t parent = tables_process(tables, id)->parent;
    return parent < id ? parent : 0;
}

static bool began_with_exec(const Tables *tables, uint32_t id) {
    uint32_t parent = parent_of(tables, id);
    return parent && tables_process(tables, parent)->pid == tables_process(tables, id)->pid;
}

// The row under which each Process is shown. Between fork and exec a child is only a copy of its
// parent, so that stretch counts toward the program that it becomes.
static uint32_t *shown_as(const Tables *tables) {
    uint32_t count = tables_count(tables, TABLE_PROCESSES);
    uint32_t *rows = g_new0(uint32_t, count);
    for (uint32_t id = 1; id < count; id++) {
        uint32_t parent = parent_of(tables, id);
        rows[id] = tables_process(tables, id)->pid ? id : 0; // ptrace's own commands are void
        if (rows[id] && began_with_exec(tables, id) && parent_of(tables, parent) &&
            !began_with_exec(tables, parent))
            rows[parent] = id;
    }
    return rows;
}

static Node *build_tree(const Tables *tables, const uint32_t *rows) {
    uint32_t count = tables_count(tables, TABLE_PROCESSES);
    Node *nodes = g_new0(Node, count);
    for (uint32_t id = 1; id < count; id++) {
        uint32_t parent = parent_of(tables, id), first = parent && rows[parent] == id ? parent : id;
        nodes[id].parent = rows[parent_of(tables, first)];
        nodes[id].start = tables_process(tables, first)->start;
        nodes[id].parent_pid = began_with_exec(tables, id) ? nodes[parent].parent_pid
                                                           : tables_process(tables, parent)->pid;
    }
    for (uint32_t id = count - 1; id; id--) {
        if (rows[id] != id)
            continue;
        nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
        nodes[nodes[id].parent].first_child = id;
    }
    return nodes;
}

// Parents before their children; 0 after the last.
static uint32_t next_in_tree(const Node *nodes, uint32_t id) {
    if (nodes[id].first_child)
        return nodes[id].first_child;
    while (id && !nodes[id].next_sibling)
        id = nodes[id].parent;
    return nodes[id].next_sibling;
}

// Where rows are limited, the busiest are listed, each with its ancestors.
static void choose_rows(const Query *query, Node *nodes, const GArray *groups) {
    uint64_t count = 0, listed = 0;
    for (uint32_t id = nodes[0].first_child; id; id = next_in_tree(nodes, id))
        count++;
    bool lists_all = query_rows(query, count) == count;
    for (uint32_t id = nodes[0].first_child; id; id = next_in_tree(nodes, id))
        nodes[id].is_listed = lists_all;
    for (unsigned i = 0; i < groups->len && listed < query->top; i++)
        for (uint32_t id = g_array_index(groups, Group, i).id; id && !nodes[id].is_listed;
             id = nodes[id].parent) {
            nodes[id].is_listed = true;
            listed++;
        }
}

static void write_row(Table *table, const Tables *tables, uint32_t id, const Node *node,
                      uint64_t total) {
    const Process *process = tables_process(tables, id);
    const char *command =
        name_or_unknown(tables, process->command ? process->command : process->name);
    // Text, and a table for the page, are held in memory until their last row.
    bool is_held = table_output(table)->format == FORMAT_TEXT || !table_output(table)->stream;
    g_autofree char *cut = NULL;
    if (is_held && strnlen(command, LONGEST_HELD_COMMAND + 1) > LONGEST_HELD_COMMAND)
        command = cut = g_strdup_printf("%.*s…", LONGEST_HELD_COMMAND, command);
    int indent = 2 * MIN((int)node->depth - 1, DEEPEST_INDENT);
    g_autofree char *indented =
        g_strdup_printf("%*s%.*s", indent, "", LONGEST_HELD_COMMAND + (int)strlen("…"), command);
    uint64_t end = process->end ? process->end : tables_info(tables)->elapsed;
    cell_id(table, process->pid);
    cell_id(table, node->parent_pid);
    cell_count(table, node->depth - 1);
    cell_text(table, tables_string(tables, process->name));
    cell_text(table, command);
    group_cells(table, &node->group, total);
    cell_duration(table, node->start);
    cell_duration(table, end - MIN(node->start, end));
    cell_text(table, indented);
}

static bool write_processes(const Query *query, Output *output, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autofree uint32_t *rows = shown_as(tables);
    g_autofree uint32_t *ids = group_ids(tables, BY_PROCESS);
    for (uint32_t task = 0; task < tables_count(tables, TABLE_TASKS); task++)
        ids[task] = rows[ids[task]];
    g_autoptr(GArray) groups = group_by_ids(query, COLUMN_TASK, ids, error);
    if (!groups)
        return false;
    g_autofree Node *nodes = build_tree(tables, rows);
    for (unsigned i = 0; i < groups->len; i++)
        nodes[g_array_index(groups, Group, i).id].group = g_array_index(groups, Group, i);

    const TableColumn columns[] = {{"pid", "pid"},
                                   {"parent_pid"},
                                   {"depth"},
                                   {"name"},
                                   {"command"},
                                   GROUP_COLUMNS(trace_has_major(query->trace)),
                                   {"start_ns"},
                                   {"elapsed_ns", "ran"},
                                   {NULL, "command", -24, CUT_END},
                                   {0}};
    choose_rows(query, nodes, groups);
    uint64_t total = groups_page_ins(groups), left_out = 0;
    Table *table = table_begin(output, "processes", columns);
    for (uint32_t id = nodes[0].first_child; id; id = next_in_tree(nodes, id)) {
        nodes[id].depth = nodes[nodes[id].parent].depth + 1;
        if (nodes[id].is_listed)
            write_row(table, tables, id, &nodes[id], total);
        else
            left_out++;
    }
    table_end(table);
    note_more_rows(output, left_out);
    return true;
}

static const Report processes = {
    {"processes", "The process tree, with command lines"},
    NEEDS_PROCESSES,
    write_processes,
};
REGISTER(reports, processes);

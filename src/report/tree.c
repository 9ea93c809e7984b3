#include "src/report/cost_view.h"

#include <string.h>

enum { DEEPEST_INDENT = 24 };

static double least_of_total, least_of_caller; // per cent
static uint64_t deepest;
static char **matches;
static const char *hoisted;

static bool parse_per_cent(const Option *option, const char *text, GError **error) {
    g_autofree char *number = g_strndup(text, strlen(text) - g_str_has_suffix(text, "%"));
    return (option_number(option, number, NULL) && *(double *)option->target <= 100) ||
           fail(error, "'%s' is not a percentage from 0 to 100", text);
}

static const Option options[] = {
    {"min-total", 0, "PERCENT", "Leave out nodes below this share of the root", parse_per_cent,
     &least_of_total},
    {"min-caller", 0, "PERCENT", "Leave out nodes below this share of their caller", parse_per_cent,
     &least_of_caller},
    {"depth", 0, "N", "Show only N levels", option_count, &deepest},
    {"match", 0, "GLOB", "Show only such functions, and the paths to them", option_texts, &matches},
    {"root", 0, "GLOB", "Hoist such functions to the root, with their shares of it and of all",
     option_text, &hoisted},
    COST_OPTIONS,
    {0},
};

typedef struct {
    GArray *nodes;
    CostView view;
    bool *is_kept;
} Tree;

static double weight_of(const Tree *tree, uint32_t index) {
    return (double)call_node(tree->nodes, index)->inclusive.of[tree->view.weight];
}

static bool is_match(const Tree *tree, const CallNode *node) {
    for (char **glob = matches; *glob && node->is_function; glob++)
        if (name_matches(*glob, tables_string(tree->view.tables, node->name)))
            return true;
    return false;
}

static void prune(Tree *tree) {
    bool *is_kept = tree->is_kept = g_new0(bool, tree->nodes->len);
    for (uint32_t index = tree->nodes->len; --index;) {
        const CallNode *node = call_node(tree->nodes, index);
        is_kept[index] |= !matches || is_match(tree, node);
        is_kept[node->parent] |= is_kept[index];
    }
    is_kept[0] = true;
    for (uint32_t index = 1; index < tree->nodes->len; index++) {
        const CallNode *node = call_node(tree->nodes, index);
        double per_cent = weight_of(tree, index) * 100;
        is_kept[index] &= is_kept[node->parent] && (!deepest || node->depth <= deepest) &&
                          per_cent >= least_of_total * weight_of(tree, 0) &&
                          per_cent >= least_of_caller * weight_of(tree, node->parent);
    }
}

// No node outweighs its parent, and parents have the lower indexes, so any first part is a tree.
static int heaviest_first(const void *a, const void *b, void *tree) {
    double one = weight_of(tree, *(const uint32_t *)a),
           other = weight_of(tree, *(const uint32_t *)b);
    return (one < other) - (one > other);
}

static int in_order_shown(const void *a, const void *b, void *data) {
    Tree *tree = data;
    return cost_view_compare(call_node(tree->nodes, *(const uint32_t *)a),
                             call_node(tree->nodes, *(const uint32_t *)b), &tree->view);
}

// Links the nodes to show, in their order. Returns how many the pruning had left.
static uint64_t arrange(Tree *tree, const Query *query) {
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t index = 0; index < tree->nodes->len; index++) {
        call_node(tree->nodes, index)->child = 0;
        if (index && tree->is_kept[index])
            g_array_append_val(shown, index);
    }
    uint64_t kept = shown->len;
    if (query_rows(query, kept) < kept)
        g_array_sort_with_data(shown, heaviest_first, tree);
    g_array_set_size(shown, query_rows(query, kept));
    g_array_sort_with_data(shown, in_order_shown, tree);
    for (unsigned i = shown->len; i--;) {
        uint32_t index = g_array_index(shown, uint32_t, i);
        CallNode *node = call_node(tree->nodes, index);
        node->sibling = call_node(tree->nodes, node->parent)->child;
        call_node(tree->nodes, node->parent)->child = index;
    }
    return kept;
}

static char *name_of(const Tables *tables, const CallNode *node) {
    if (node->is_function)
        return g_strdup(name_or_unknown(tables, node->name));
    const Task *task = tables_task(tables, node->task);
    return g_strdup_printf("[thread %u: %s]", task->tid, name_or_unknown(tables, task->name));
}

static void write_node(const Tree *tree, Table *table, uint32_t index) {
    const CallNode *node = call_node(tree->nodes, index);
    g_autofree char *name = name_of(tree->view.tables, node);
    int indent = 2 * (int)MIN(node->depth - 1, DEEPEST_INDENT);
    g_autofree char *indented = node->depth - 1 <= DEEPEST_INDENT
                                    ? g_strdup_printf("%*s%s", indent, "", name)
                                    : g_strdup_printf("%*s(%u) %s", indent, "", node->depth, name);
    cell_id(table, index);
    cell_id(table, node->parent);
    cell_id(table, node->depth);
    cell_text(table, name);
    cell_share(table, share_of(weight_of(tree, index), weight_of(tree, 0)));
    cost_view_cells(&tree->view, table, node);
    cell_share(table, share_of(weight_of(tree, index), weight_of(tree, node->parent)));
    cell_text(table, indented);
}

static bool write_nodes(Tree *tree, const Query *query, Output *output, GError **error) {
    prune(tree);
    uint64_t kept = arrange(tree, query);
    g_clear_pointer(&tree->is_kept, g_free);
    if (hoisted && tree->nodes->len == 1)
        return fail(error,
                    "no function here matches '%s'; 'ptrace report functions --inclusive' "
                    "lists them",
                    hoisted);
    Table *table = table_begin(output, "tree", tree->view.columns);
    for (uint32_t index = 0; (index = call_tree_next(tree->nodes, index));)
        write_node(tree, table, index);
    table_end(table);
    note_rows_left_out(query, output, kept);
    if (kept < tree->nodes->len - 1)
        output_line(output, "(%s of %s nodes are pruned)",
                    pretty_count(tree->nodes->len - 1 - kept).text,
                    pretty_count(tree->nodes->len - 1).text);
    cost_view_notes(&tree->view, output);
    return true;
}

static bool write_tree(const Query *query, Output *output, GError **error) {
    const TableColumn before[] = {
        {"id"}, {"parent"}, {"depth"}, {"function"}, {"root_share", hoisted ? "of root" : NULL},
        {0}};
    static const TableColumn after[] = {
        {"caller_share", "of caller"}, {NULL, "function", .cut = CUT_END}, {0}};
    g_autoptr(GArray) whole = call_tree_build(query, cost_choice.by_thread, error);
    g_auto(CostView) view = {0};
    if (!whole || !cost_view_init(&view, query, output, &call_node(whole, 0)->inclusive,
                                  &(CostLayout){before, after, SHOW_INCLUSIVE, true}, error))
        return false;
    g_autoptr(GArray) part = hoisted ? call_tree_hoist(whole, view.tables, hoisted) : NULL;
    return write_nodes(&(Tree){part ? part : whole, view}, query, output, error);
}

static const Report tree = {
    {"tree", "The call tree, with its calls, time, samples and faults", options},
    NEEDS_STACKS,
    write_tree,
};
REGISTER(reports, tree);

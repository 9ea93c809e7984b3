#include "src/report/cost_view.h"

static char **wanted;

static const Option options[] = {
    {"of", 0, "GLOB", "List only the callers of such functions", option_texts, &wanted},
    COST_OPTIONS,
    {0},
};

// A filter by function keeps whole stacks, but whoever gives one wants that function's callers.
static bool is_wanted(const Query *query, StringId name) {
    char **globs = wanted ? wanted : query->filter->functions;
    for (char **glob = globs; glob && *glob; glob++)
        if (name_matches(*glob, tables_string(query->trace->tables, name)))
            return true;
    return !globs;
}

typedef struct {
    CostView *view;
    GArray *functions; // in their order
    IdMap ranks;       // the index in that, by task and name
} Ranking;

static uint64_t key_of(const CallNode *node) {
    return (uint64_t)node->task << 32 | node->name;
}

static int by_function_then_cost(const void *a, const void *b, void *data) {
    const Ranking *ranking = data;
    uint32_t one = idmap_find(&ranking->ranks, key_of(a));
    uint32_t other = idmap_find(&ranking->ranks, key_of(b));
    return one == other ? cost_view_compare(a, b, ranking->view) : one < other ? -1 : 1;
}

static GArray *find_calls(const Query *query, const GArray *tree, Ranking *ranking) {
    g_array_sort_with_data(ranking->functions, cost_view_compare, ranking->view);
    for (uint32_t rank = 0; rank < ranking->functions->len; rank++)
        if (is_wanted(query, call_node(ranking->functions, rank)->name))
            *idmap_claim(&ranking->ranks, key_of(call_node(ranking->functions, rank))) = rank;
    GArray *calls = call_tree_fold(tree, true);
    for (unsigned i = calls->len; i--;)
        if (idmap_find(&ranking->ranks, key_of(call_node(calls, i))) == IDMAP_NONE)
            g_array_remove_index_fast(calls, i);
    g_array_sort_with_data(calls, by_function_then_cost, ranking);
    return calls;
}

static void write_call(Table *table, const GArray *tree, const Ranking *ranking,
                       const CallNode *call) {
    const CostView *view = ranking->view;
    const CallNode *caller = call_node(tree, call->parent);
    const CallNode *function =
        call_node(ranking->functions, idmap_find(&ranking->ranks, key_of(call)));
    cell_text(table, name_or_unknown(view->tables, call->name));
    cell_text(table, caller->is_function ? name_or_unknown(view->tables, caller->name) : "[none]");
    cell_share(table,
               share_of(call->inclusive.of[view->weight], function->inclusive.of[view->weight]));
    cost_view_cells(view, table, call);
}

static bool write_callers(const Query *query, Output *output, GError **error) {
    static const TableColumn before[] = {
        {"function", "function"}, {"caller", "caller"}, {"function_share", "of function"}, {0}};
    g_autoptr(GArray) tree = call_tree_build(query, cost_choice.by_thread, error);
    g_auto(CostView) view = {0};
    if (!tree || !cost_view_init(&view, query, output, &call_node(tree, 0)->inclusive,
                                 &(CostLayout){before, NULL, SHOW_INCLUSIVE, true}, error))
        return false;
    g_autoptr(GArray) functions = call_tree_fold(tree, false);
    Ranking ranking = {&view, functions};
    g_autoptr(GArray) calls = find_calls(query, tree, &ranking);
    Table *table = table_begin(output, "callers", view.columns);
    for (uint32_t i = 0; i < query_rows(query, calls->len); i++)
        write_call(table, tree, &ranking, call_node(calls, i));
    table_end(table);
    idmap_clear(&ranking.ranks);
    note_rows_left_out(query, output, calls->len);
    if (wanted && !calls->len)
        output_warn(output,
                    "No function matches; 'ptrace report functions --inclusive' lists them.");
    cost_view_notes(&view, output);
    return true;
}

static const Report callers = {
    {"callers", "Who calls each function, and at what cost", options},
    NEEDS_STACKS,
    write_callers,
};
REGISTER(reports, callers);

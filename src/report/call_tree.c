// A recursion may be a million frames deep, so nothing here calls itself.
#include "src/report/call_tree.h"

typedef struct {
    GArray *nodes;
    IdMap children; // by parent, and name or task
} Builder;

static Builder builder_new(void) {
    Builder builder = {g_array_new(false, true, sizeof(CallNode))};
    g_array_set_size(builder.nodes, 1);
    return builder;
}

// Finds or adds the child that has the identity of `like`.
static uint32_t descend(Builder *builder, uint32_t parent, const CallNode *like) {
    uint32_t key = like->is_function ? like->name : like->task;
    uint32_t index = 1 + idmap_number(&builder->children, (uint64_t)parent << 32 | key);
    if (index == builder->nodes->len) {
        CallNode *above = call_node(builder->nodes, parent);
        CallNode node = {parent,     0,          above->child,      above->depth + 1,
                         like->task, like->name, like->is_function, like->is_runtime};
        above->child = index;
        g_array_append_val(builder->nodes, node);
    }
    return index;
}

static GArray *builder_finish(Builder *builder) {
    for (uint32_t index = builder->nodes->len; index--;) {
        CallNode *node = call_node(builder->nodes, index);
        cost_add(&node->inclusive, &node->own);
        if (index)
            cost_add(&call_node(builder->nodes, node->parent)->inclusive, &node->inclusive);
    }
    idmap_clear(&builder->children);
    return builder->nodes;
}

typedef struct {
    Builder builder;
    const Tables *tables;
    IdMap placed; // the node of each task and frame
    GArray *path;
} Placer;

static uint32_t place(Placer *placer, uint32_t task, uint32_t frame) {
    uint32_t node = IDMAP_NONE;
    g_array_set_size(placer->path, 0);
    do {
        if ((node = idmap_find(&placer->placed, (uint64_t)task << 32 | frame)) != IDMAP_NONE)
            break;
        g_array_append_val(placer->path, frame);
    } while ((frame = tables_frame(placer->tables, frame)->outer));
    if (node == IDMAP_NONE)
        node = task ? descend(&placer->builder, 0, &(CallNode){.task = task}) : 0;
    for (unsigned i = placer->path->len; i--;) {
        frame = g_array_index(placer->path, uint32_t, i);
        const Function *function =
            tables_function(placer->tables, tables_frame(placer->tables, frame)->function);
        node = descend(&placer->builder, node,
                       &(CallNode){.task = task,
                                   .name = function->name,
                                   .is_function = true,
                                   .is_runtime = function->traits & FUNCTION_RUNTIME});
        *idmap_claim(&placer->placed, (uint64_t)task << 32 | frame) = node;
    }
    return node;
}

GArray *call_tree_build(const Query *query, bool by_thread, GError **error) {
    // An imported trace may know no threads.
    by_thread &= tables_count(query->trace->tables, TABLE_TASKS) > 1;
    g_autoptr(GArray) costs = frame_costs(query, by_thread, error);
    if (!costs)
        return NULL;
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    Placer placer = {builder_new(), query->trace->tables, .path = path};
    for (unsigned i = 0; i < costs->len; i++) {
        const FrameCost *row = &g_array_index(costs, FrameCost, i);
        uint32_t node = place(&placer, row->task, row->frame);
        cost_add(&call_node(placer.builder.nodes, node)->own, &row->cost);
    }
    idmap_clear(&placer.placed);
    return builder_finish(&placer.builder);
}

GArray *call_tree_hoist(const GArray *tree, const Tables *tables, const char *glob) {
    Builder builder = builder_new();
    g_autofree uint32_t *moved = g_new0(uint32_t, tree->len); // 0 if it is left behind
    for (uint32_t index = 1; index < tree->len; index++) {
        const CallNode *node = call_node(tree, index);
        uint32_t parent = moved[node->parent];
        if (!parent &&
            !(node->is_function && name_matches(glob, tables_string(tables, node->name))))
            continue;
        if (!parent && node->task)
            parent = descend(&builder, 0, &(CallNode){.task = node->task});
        moved[index] = descend(&builder, parent, node);
        cost_add(&call_node(builder.nodes, moved[index])->own, &node->own);
    }
    return builder_finish(&builder);
}

uint32_t call_tree_next(const GArray *tree, uint32_t index) {
    if (call_node(tree, index)->child)
        return call_node(tree, index)->child;
    while (index && !call_node(tree, index)->sibling)
        index = call_node(tree, index)->parent;
    return call_node(tree, index)->sibling;
}

void call_tree_blame_callers(GArray *tree) {
    g_autofree uint32_t *blamed = g_new0(uint32_t, tree->len);
    for (uint32_t index = 1; index < tree->len; index++) {
        CallNode *node = call_node(tree, index);
        blamed[index] = node->is_function && !node->is_runtime ? index : blamed[node->parent];
        if (!blamed[index] || blamed[index] == index)
            continue;
        // A runtime function that was itself timed keeps its time.
        for (CostKind kind = node->own.of[COST_REAL] ? COST_SAMPLES : COST_RUN; kind <= COST_MAJOR;
             kind++) {
            call_node(tree, blamed[index])->own.of[kind] += node->own.of[kind];
            node->own.of[kind] = 0;
        }
    }
}

GArray *call_tree_fold(const GArray *tree, bool by_caller) {
    GArray *rows = g_array_new(false, false, sizeof(CallNode));
    IdMap functions = {0}, pairs = {0};
    g_autofree uint32_t *path = g_new0(uint32_t, tree->len);      // the node at each depth
    g_autofree uint32_t *outermost = g_new0(uint32_t, tree->len); // each row's latest counted node
    for (uint32_t index = 0; (index = call_tree_next(tree, index));) {
        const CallNode *node = call_node(tree, index);
        path[node->depth] = index;
        if (!node->is_function)
            continue;
        uint32_t id = idmap_number(&functions, (uint64_t)node->task << 32 | node->name);
        if (by_caller)
            id = idmap_number(&pairs, (uint64_t)id << 32 | call_node(tree, node->parent)->name);
        if (id == rows->len) {
            g_array_append_vals(rows, node, 1);
            call_node(rows, id)->own = call_node(rows, id)->inclusive = (Cost){0};
        }
        cost_add(&call_node(rows, id)->own, &node->own);
        uint32_t depth = call_node(tree, outermost[id])->depth;
        if (outermost[id] && depth < node->depth && path[depth] == outermost[id])
            continue;
        outermost[id] = index;
        cost_add(&call_node(rows, id)->inclusive, &node->inclusive);
    }
    idmap_clear(&functions);
    idmap_clear(&pairs);
    return rows;
}

// Frames merged by their functions' names into one tree, with each node's costs.
#pragma once

#include "src/report/costs.h"

typedef struct {
    uint32_t parent;         // always a lower index; the root, at 0, is its own
    uint32_t child, sibling; // the first and the next, or 0
    uint32_t depth;
    uint32_t task; // 0 unless by thread
    StringId name;
    bool is_function; // neither the root nor a thread
    bool is_runtime;
    Cost own, inclusive;
} CallNode;

// CallNodes. By thread, the root's children are the threads.
GArray *call_tree_build(const Query *query, bool by_thread, GError **error);
// A new tree of what lies under the outermost functions that match the glob.
GArray *call_tree_hoist(const GArray *tree, const Tables *tables, const char *glob);

static inline CallNode *call_node(const GArray *tree, uint32_t index) {
    return &g_array_index(tree, CallNode, index);
}

// The index after this one when parents come before their children, or 0 at the end.
uint32_t call_tree_next(const GArray *tree, uint32_t index);

// Hands the samples and faults of libc and the runtime to the callers that are to blame.
void call_tree_blame_callers(GArray *tree);

// One CallNode for each function of each thread, or for each of its callers too; `parent` still
// indexes the tree. Where such nodes lie within each other, inclusive costs count once.
GArray *call_tree_fold(const GArray *tree, bool by_caller);

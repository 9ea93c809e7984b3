#include "src/convert/flame.h"

#include "decode/idmap.h"

typedef struct {
    const Tables *tables;
    GArray *nodes;
    IdMap children; // by parent and name
} Builder;

static uint32_t descend(Builder *builder, uint32_t parent, StringId name_id, FlameNode node) {
    uint32_t *child = idmap_claim(&builder->children, (uint64_t)parent << 32 | name_id);
    if (*child == IDMAP_NONE) {
        node.parent = parent;
        *child = builder->nodes->len;
        g_array_append_val(builder->nodes, node);
    }
    return *child;
}

static uint32_t descend_to_function(Builder *builder, uint32_t parent, uint32_t id) {
    const Function *function = tables_function(builder->tables, id);
    return descend(builder, parent, function->name,
                   (FlameNode){.name = function_name(builder->tables, id),
                               .is_runtime = function->traits & FUNCTION_RUNTIME});
}

static uint32_t find_leaf(Builder *builder, const StackCount *count, GArray *frames) {
    const Tables *tables = builder->tables;
    uint32_t node = 0;
    if (count->process)
        node = descend(builder, 0, count->process,
                       (FlameNode){.name = tables_string(tables, count->process)});
    stack_frames(tables, count->stack, frames);
    for (unsigned i = frames->len; i--;)
        node = descend_to_function(
            builder, node, tables_frame(tables, g_array_index(frames, uint32_t, i))->function);
    return frames->len ? node : descend_to_function(builder, node, 0);
}

GArray *flame_build(const Tables *tables, const GArray *counts, uint32_t events) {
    Builder builder = {tables, g_array_new(false, false, sizeof(FlameNode))};
    g_array_append_vals(builder.nodes, &(FlameNode){.name = "all"}, 1);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
    for (unsigned i = 0; i < counts->len; i++) {
        const StackCount *count = &g_array_index(counts, StackCount, i);
        if (!(events >> count->event & 1))
            continue;
        uint32_t leaf = find_leaf(&builder, count, frames);
        g_array_index(builder.nodes, FlameNode, leaf).own += count->records;
    }
    FlameNode *nodes = &g_array_index(builder.nodes, FlameNode, 0);
    for (unsigned i = builder.nodes->len; --i;) {
        nodes[i].total += nodes[i].own;
        nodes[nodes[i].parent].total += nodes[i].total;
    }
    idmap_clear(&builder.children);
    return builder.nodes;
}

#include "src/convert/flame.h"

#include "decode/idmap.h"

typedef struct {
    const Tables *tables;
    const uint32_t *outer_frames;
    GArray *nodes;
    IdMap children; // by parent and name
    IdMap visited;  // nodes, by their process's node and a frame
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

static uint32_t descend_to_frame(Builder *builder, uint32_t process, uint32_t frame) {
    uint64_t key = (uint64_t)process << 32 | frame;
    uint32_t node = frame ? idmap_find(&builder->visited, key) : process;
    if (node == IDMAP_NONE) {
        uint32_t parent = descend_to_frame(builder, process, builder->outer_frames[frame]);
        node = descend_to_function(builder, parent, tables_frame(builder->tables, frame)->function);
        *idmap_claim(&builder->visited, key) = node;
    }
    return node;
}

static uint32_t find_leaf(Builder *builder, const StackCount *count) {
    const Tables *tables = builder->tables;
    uint32_t process = 0, frame = tables_stack(tables, count->stack)->frame;
    if (count->process)
        process = descend(builder, 0, count->process,
                          (FlameNode){.name = tables_string(tables, count->process)});
    return frame ? descend_to_frame(builder, process, frame)
                 : descend_to_function(builder, process, 0);
}

GArray *flame_build(const Tables *tables, const GArray *counts, uint32_t events) {
    g_autofree uint32_t *outer_frames = kept_outer_frames(tables);
    Builder builder = {tables, outer_frames, g_array_new(false, false, sizeof(FlameNode))};
    g_array_append_vals(builder.nodes, &(FlameNode){.name = "all"}, 1);
    for (unsigned i = 0; i < counts->len; i++) {
        const StackCount *count = &g_array_index(counts, StackCount, i);
        if (!(events >> count->event & 1))
            continue;
        uint32_t leaf = find_leaf(&builder, count);
        g_array_index(builder.nodes, FlameNode, leaf).own += count->records;
    }
    FlameNode *nodes = &g_array_index(builder.nodes, FlameNode, 0);
    for (unsigned i = builder.nodes->len; --i;) {
        nodes[i].total += nodes[i].own;
        nodes[nodes[i].parent].total += nodes[i].total;
    }
    idmap_clear(&builder.children);
    idmap_clear(&builder.visited);
    return builder.nodes;
}

#include "src/convert/flame.h"
#include "src/html/drawings.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_NODES = 20000 };

static int largest_first(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a < b) - (a > b);
}

// No node is larger than its parent, so those above any total still form a tree.
static uint64_t largest_left_out(const GArray *tree, unsigned most_nodes) {
    if (tree->len <= most_nodes)
        return 0;
    g_autofree uint64_t *totals = g_new(uint64_t, tree->len);
    for (unsigned i = 0; i < tree->len; i++)
        totals[i] = g_array_index(tree, FlameNode, i).total;
    qsort(totals, tree->len, sizeof *totals, largest_first);
    return totals[most_nodes];
}

static void append_tree(GString *json, const GArray *tree, EventKind event, unsigned most_nodes) {
    uint64_t threshold = largest_left_out(tree, most_nodes);
    g_string_append_printf(json, "{\"event\":\"%s\",\"threshold\":%" PRIu64 ",\"nodes\":[",
                           event_names[event], threshold);
    g_autofree uint32_t *positions = g_new0(uint32_t, tree->len);
    for (uint32_t i = 0, kept = 0; i < tree->len; i++) {
        const FlameNode *node = &g_array_index(tree, FlameNode, i);
        if (i && node->total <= threshold)
            continue;
        positions[i] = kept++;
        g_string_append_printf(
            json, "{\"parent\":%u,\"total\":%" PRIu64 ",\"runtime\":%s,\"name\":",
            positions[node->parent], node->total, node->is_runtime ? "true" : "false");
        append_name(json, node->name);
        g_string_append(json, "},");
    }
    close_array(json);
    g_string_append(json, "},");
}

bool flame_data(const Query *query, unsigned thrift, GString *json, GError **error) {
    static const EventKind events[] = {EVENT_SAMPLE, EVENT_IN, EVENT_ENTER, EVENT_SLEEP};
    const Tables *tables = query->trace->tables;
    g_string_append_c(json, '[');
    if (tables_count(tables, TABLE_STACKS) > 1) {
        g_autoptr(GArray) counts = stacks_count(query, error);
        if (!counts)
            return false;
        for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
            g_autoptr(GArray) tree = flame_build(tables, counts, 1U << events[i]);
            if (tree->len > 1)
                append_tree(json, tree, events[i], MOST_NODES / thrift);
        }
    }
    close_array(json);
    return true;
}

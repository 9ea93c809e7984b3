#include "src/base/escape.h"
#include "src/convert/exporter.h"
#include "src/convert/flame.h"

#include <inttypes.h>

// The format has no escapes, so a semicolon in a name becomes a colon.
static void append_name(GString *line, const char *name) {
    size_t start = line->len;
    escape_for_terminal(line, name);
    g_strdelimit(line->str + start, ";", ':');
}

static void write_stack(const FlameNode *nodes, uint32_t leaf, FILE *stream) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t node = leaf; node; node = nodes[node].parent)
        g_ptr_array_add(names, (char *)nodes[node].name);
    g_autoptr(GString) line = g_string_new(NULL);
    for (unsigned i = names->len; i--;) {
        append_name(line, names->pdata[i]);
        g_string_append_c(line, i ? ';' : ' ');
    }
    fprintf(stream, "%s%" PRIu64 "\n", line->str, nodes[leaf].own);
}

static bool write_folded(const Query *query, FILE *stream, GError **error) {
    g_autoptr(GArray) counts = stacks_count(query, error);
    if (!counts)
        return false;
    g_autoptr(GArray) tree =
        flame_build(query->trace->tables, counts, stacks_main_events(counts, query->filter));
    const FlameNode *nodes = &g_array_index(tree, FlameNode, 0);
    for (uint32_t node = 1; node < tree->len; node++)
        if (nodes[node].own)
            write_stack(nodes, node, stream);
    return true;
}

static const Exporter folded = {{"folded", "counted stacks, for flamegraph.pl and speedscope"},
                                .write = write_folded};
REGISTER(exporters, folded);

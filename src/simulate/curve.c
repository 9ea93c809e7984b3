#include "sim/policy.h"
#include "src/simulate/miss_curve.h"
#include "src/simulate/simulation.h"

#include <math.h>

enum {
    MOST_NAMES = 12,
    MOST_PATHS = 2,
    TEXT_DOUBLINGS = 12,
    DATA_PER_DOUBLING = 8,
    SHORTEST_SCALE = 4
};

static bool every_size;

static void add_names(GString *list, const GPtrArray *names, bool of_files, unsigned most) {
    unsigned count = 0;
    for (unsigned i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if ((name[0] == '/') != of_files || count++ >= most)
            continue;
        const char *separator = count > 1 ? ", " : list->len ? "; " : "";
        g_string_append_printf(list, "%s%s%s", separator,
                               of_files && count == 1 ? "private pages of " : "", name);
    }
    if (count > most)
        g_string_append_printf(list, " and %u more (see --format json)", count - most);
}

static void write_left_out(Output *output, const GPtrArray *names) {
    g_autoptr(GString) list = g_string_new(NULL);
    bool lists_all = output->format == FORMAT_JSON;
    add_names(list, names, false, lists_all ? names->len : MOST_NAMES);
    add_names(list, names, true, lists_all ? names->len : MOST_PATHS);
    if (names->len)
        output_warn(output, "Left out, as their re-use was not watched: %s.", list->str);
}

static const char *landmark(const MissCurve *curve, uint64_t pages) {
    for (unsigned i = 0; i < curve->knee_count; i++)
        if (curve->knee_pages[i] == pages)
            return pages == curve->enough_pages ? "knee, enough" : "knee";
    return pages == curve->enough_pages ? "enough" : "";
}

// Misses span many powers of ten, so a bar's length is the logarithm of their ratio to the fewest.
// A full bar is a ratio of at least SHORTEST_SCALE, so that a flat curve looks flat.
static double bar_length(const MissCurve *curve, uint64_t misses, uint64_t most) {
    double fewest = (double)curve->census.first_references;
    double scale = MAX(share_of(most, fewest), SHORTEST_SCALE);
    return misses ? log((double)misses / fewest) / log(scale) : 0;
}

static void write_points(Output *output, const Trace *trace, const MissCurve *curve,
                         const GArray *sizes) {
    static const TableColumn columns[] = {{"policy"},
                                          MEMORY_COLUMNS,
                                          {"references"},
                                          {"misses", "misses"},
                                          {"miss_ratio", "miss ratio"},
                                          {"landmark", ""},
                                          {NULL, ""},
                                          {0}};
    uint64_t most = miss_curve_at(curve, smallest_size(sizes));
    Table *table = table_begin_stream(output, "curve", columns);
    for (unsigned i = 0; i < sizes->len; i++) {
        uint64_t pages = g_array_index(sizes, uint64_t, i), misses = miss_curve_at(curve, pages);
        cell_text(table, policy_names[POLICY_lru]);
        cell_memory(table, trace, pages);
        cell_count(table, curve->census.references);
        cell_count(table, misses);
        cell_share(table, share_of(misses, curve->census.references));
        cell_text(table, landmark(curve, pages));
        cell_bar(table, bar_length(curve, misses, most));
    }
    table_end(table);
}

static void write_landmarks(Output *output, const MissCurve *curve, const Info *info) {
    for (unsigned i = 0; i < curve->knee_count; i++) {
        uint64_t pages = curve->knee_pages[i];
        output_line(output, "Knee at %s (%s pages): misses fall from %s to %s.",
                    pretty_bytes(pages * info->page_size).text, pretty_count(pages).text,
                    pretty_count(miss_curve_at(curve, MAX(pages * 2 / 3, curve->least_pages))).text,
                    pretty_count(miss_curve_at(curve, pages)).text);
    }
    g_autofree char *rest =
        g_strdup_printf(", plus up to %s that was left out",
                        pretty_bytes(curve->left_out_pages * info->page_size).text);
    output_line(output,
                "Enough: %s (%s pages)%s%s. Misses there are within %d%% of the %s that no memory "
                "avoids.",
                pretty_bytes(curve->enough_pages * info->page_size).text,
                pretty_count(curve->enough_pages).text,
                curve->enough_pages <= info->window ? " or less, which the window hides" : "",
                curve->left_out_pages ? rest : "", ENOUGH_PERCENT,
                pretty_count(curve->census.first_references).text);
    output_line(
        output,
        "A limit needs room above that: Linux's multi-generational LRU may take twice as much.");
}

// The sizes at which the misses change.
static GArray *steps_of(const MissCurve *curve) {
    GArray *sizes = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_vals(sizes, &curve->least_pages, 1);
    for (uint64_t pages = curve->least_pages; pages < curve->census.first_references;) {
        uint64_t misses = miss_curve_at(curve, pages);
        pages += curve->scale;
        if (miss_curve_at(curve, pages) != misses)
            g_array_append_val(sizes, pages);
    }
    return sizes;
}

static GArray *choose_sizes(const MissCurve *curve, Format format) {
    bool is_short = curve->census.first_references >> TEXT_DOUBLINGS < curve->least_pages;
    if (every_size)
        return steps_of(curve);
    return miss_curve_sizes(curve, format != FORMAT_TEXT ? DATA_PER_DOUBLING : is_short ? 2 : 1);
}

static bool write_curve(const Query *query, Output *output, GError **error) {
    g_autoptr(MissCurve) curve = miss_curve_new(query, error);
    if (!curve)
        return false;
    g_autoptr(GArray) sizes =
        memory_option ? memory_sizes(query, error) : choose_sizes(curve, output->format);
    if (!sizes)
        return false;
    write_left_out(output, curve->left_out);
    census_write(output, query->trace, &curve->census);
    warn_if_scaled(output, query->trace, &curve->census);
    if (memory_option)
        warn_below_window(output, query->trace, smallest_size(sizes));
    write_points(output, query->trace, curve, sizes);
    if (curve->census.references)
        write_landmarks(output, curve, tables_info(query->trace->tables));
    return true;
}

static const Option options[] = {
    MEMORY_OPTION,
    {"all", 0, NULL, "List every size at which the misses change", option_flag, &every_size},
    {0},
};

static const Report curve_report = {
    {"curve", "LRU's misses at every memory size, with the knees named", options},
    NEEDS_REUSE,
    write_curve};
REGISTER(simulations, curve_report);

#include "src/simulate/simulation.h"

#include <math.h>

DEFINE_REGISTRY(simulations, Report, simulation_at)

enum { MOST_DEFAULT_SIZES = 8, GOOD_SAMPLE = 4000, GOOD_SAMPLE_ERROR_PERCENT = 10 };

GArray *memory_option;
double wrong_cost = 0.1;

static void add_default_sizes(GArray *sizes, uint64_t window, uint64_t pages) {
    uint64_t size = 2;
    while (size <= window || size << (MOST_DEFAULT_SIZES - 1) < pages)
        size *= 2;
    for (; !sizes->len || size / 2 < pages; size *= 2)
        g_array_append_val(sizes, size);
}

GArray *memory_sizes(const Query *query, GError **error) {
    const Info *info = tables_info(query->trace->tables);
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = 0; memory_option && i < memory_option->len; i++) {
        uint64_t pages = size_in_pages(g_array_index(memory_option, Size, i), info->page_size);
        g_array_append_val(sizes, pages);
    }
    if (!memory_option) {
        Census census;
        if (!string_feed(&(ReferenceString){query, STRING_PLAIN}, NULL, NULL, &census, error))
            return NULL;
        add_default_sizes(sizes, MIN(info->window, MAX_REFERENCES),
                          MIN(census.first_references, query->trace->page_count) *
                              sample_scale(query->trace));
    }
    return g_steal_pointer(&sizes);
}

uint64_t smallest_size(const GArray *sizes) {
    uint64_t smallest = UINT64_MAX;
    for (unsigned i = 0; i < sizes->len; i++)
        smallest = MIN(smallest, g_array_index(sizes, uint64_t, i));
    return smallest;
}

void warn_below_window(Output *output, const Trace *trace, uint64_t pages) {
    uint64_t window = tables_info(trace->tables)->window;
    if (pages <= window)
        output_warn(output,
                    "A memory of %s pages is no larger than the window of %s, which hid some "
                    "references: its true misses are higher. Record with a smaller --window.",
                    pretty_count(pages).text, pretty_count(window).text);
}

uint64_t sample_scale(const Trace *trace) {
    return CLAMP(tables_info(trace->tables)->sample_one_in, 1, MAX_REFERENCES);
}

uint64_t sampled_frames(uint64_t memory_pages, uint64_t scale) {
    return MAX((memory_pages + scale / 2) / scale, 1);
}

void warn_if_scaled(Output *output, const Trace *trace, const Census *census) {
    uint64_t scale = sample_scale(trace), sampled = census->first_references / scale;
    if (scale == 1)
        return;
    output_warn(output, "Sizes and counts are scaled by %s, from %s sampled page%s.",
                pretty_count(scale).text, pretty_count(sampled).text, plural(sampled));
    // The error falls with the square root of the sample's size.
    if (sampled < GOOD_SAMPLE)
        output_warn(output,
                    "That is under %s, so the results are rough: they may be off by %.0f%% or so. "
                    "Record with a denser --sample.",
                    pretty_count(GOOD_SAMPLE).text,
                    GOOD_SAMPLE_ERROR_PERCENT * sqrt((double)GOOD_SAMPLE / MAX(sampled, 1)));
}

void warn_if_sampled(Output *output, const Trace *trace) {
    if (sample_scale(trace) > 1)
        output_warn(output, "These counts are of the sampled pages alone, and do not scale up to "
                            "the whole program. Record without --sample for that.");
}

bool check_unsampled(const Trace *trace, const char *model, GError **error) {
    if (sample_scale(trace) == 1)
        return true;
    g_autofree char *command = recording_command(trace, "--level references");
    return fail(error, "%s needs every page, and this trace is a sample. Record one with:\n  %s",
                model, command);
}

void cell_memory(Table *table, const Trace *trace, uint64_t pages) {
    uint64_t bytes;
    cell_count(table, pages);
    if (g_uint64_checked_mul(&bytes, pages, tables_info(trace->tables)->page_size))
        cell_bytes(table, bytes);
    else
        cell_none(table);
}

bool option_whole(const Option *option, const char *text, GError **error) {
    return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, option->target, NULL) ||
           fail(error, "'%s' is not a whole number of 0 or more", text);
}

void cells_none(Table *table, int count) {
    while (count--)
        cell_none(table);
}

bool check_limit(const char *option, uint64_t value, uint64_t limit, GError **error) {
    return value <= limit || fail(error, "%s is limited to %s", option, pretty_count(limit).text);
}

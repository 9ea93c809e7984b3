#include "src/report/windows.h"

enum { BY_TIME, BY_MARK, BY_REGIONS };
enum { USUAL_WINDOWS = 20, MOST_WINDOWS = 100000 };
// Pages are armed again every 10 ms, so a shorter window can miss a page that is in steady use.
enum { SHORTEST_USUAL_INTERVAL = 20 * 1000000 };
enum { MOST_NAMES = 5 };

static uint64_t interval;
static int by;

static const char *const by_names[] = {"time", "mark", "region", NULL};
static const Option options[] = {
    {"interval", 0, "TIME", "The length of a window (default: about a twentieth of the trace)",
     option_duration, &interval},
    {"by", 0, "KEY",
     "time (default); mark, for a window from each mark to the next; or region, for that table "
     "alone",
     option_choice, &by, by_names},
    {0},
};

// 1, 2 or 5 times a power of ten.
static uint64_t usual_interval(const Info *info) {
    uint64_t least = MAX(info->elapsed / USUAL_WINDOWS,
                         info->level == LEVEL_REFERENCES ? SHORTEST_USUAL_INTERVAL : 1);
    uint64_t power = 1;
    while (power * 5 < least)
        power *= 10;
    return power >= least ? power : power * 2 >= least ? power * 2 : power * 5;
}

static void add_window(GArray *windows, uint64_t start, uint64_t end, StringId mark) {
    Window window = {start, MAX(start, end), mark};
    g_array_append_val(windows, window);
}

static bool plan_windows(WorkingSet *set, GError **error) {
    const Info *info = tables_info(set->tables);
    set->windows = g_array_new(false, false, sizeof(Window));
    if (by == BY_MARK) {
        uint32_t count = tables_count(set->tables, TABLE_MARKS);
        for (uint32_t id = 0; id < count; id++)
            add_window(set->windows, tables_mark(set->tables, id)->time,
                       id + 1 < count ? tables_mark(set->tables, id + 1)->time : info->elapsed,
                       tables_mark(set->tables, id)->name);
        return count > 1 || fail(error, "this trace has no marks; 'ptrace mark NAME' sets one");
    }
    uint64_t length = interval ? interval : usual_interval(info);
    uint64_t count = info->elapsed ? (info->elapsed - 1) / length + 1 : 1;
    if (count > MOST_WINDOWS)
        return fail(error, "that interval gives more than %s windows; choose a longer one",
                    pretty_count(MOST_WINDOWS).text);
    for (uint64_t i = 0; i < count; i++)
        add_window(set->windows, i * length, i + 1 < count ? (i + 1) * length : info->elapsed, 0);
    return true;
}

static uint64_t scale_of(const Info *info) {
    return MAX(info->sample_one_in, 1);
}

static uint64_t peak_of(const WorkingSet *set) {
    uint64_t peak = 0;
    for (uint32_t i = 0; i < set->windows->len; i++)
        peak = MAX(peak, window_at(set, i)->touched);
    return peak;
}

static void write_windows(const WorkingSet *set, Output *output) {
    const Info *info = tables_info(set->tables);
    bool has_clock = !(info->traits & TRAIT_NO_CLOCK);
    const TableColumn columns[] = {{"start_ns", has_clock ? "from" : "from record"},
                                   {"end_ns"},
                                   {"mark", by == BY_MARK ? "mark" : NULL},
                                   {"references"},
                                   {"touched_pages", "touched"},
                                   {NULL, "size"},
                                   {"reused_pages", "again"},
                                   {"resident_pages", "resident"},
                                   {NULL, "size"},
                                   {NULL, ""},
                                   {0}};
    uint64_t scale = scale_of(info), peak = peak_of(set);
    output_gap(output);
    Table *table = table_begin(output, "working-set", columns);
    for (uint32_t i = 0; i < set->windows->len; i++) {
        const Window *window = window_at(set, i);
        (has_clock ? cell_duration : cell_count)(table, window->start);
        cell_duration(table, window->end);
        cell_text(table, tables_string(set->tables, window->mark));
        cell_count(table, window->references * scale);
        cell_count(table, window->touched * scale);
        cell_bytes(table, window->touched * scale * info->page_size);
        cell_count(table, window->reused * scale);
        cell_count(table, window->resident * scale);
        cell_bytes(table, window->resident * scale * info->page_size);
        cell_bar(table, share_of(window->touched, peak));
    }
    table_end(table);
    output_line(output, "Again: touched in an earlier window too. A scan has few such pages.");
}

static int by_peak(const void *a, const void *b) {
    const RegionUse *first = a, *second = b;
    return (first->peak < second->peak) - (first->peak > second->peak);
}

static void write_regions(const Query *query, const WorkingSet *set, Output *output) {
    static const TableColumn columns[] = {{"region", "region"},         {"space", "space"},
                                          {"peak_pages", "peak"},       {"mean_pages", "mean"},
                                          {"distinct_pages", "in all"}, {0}};
    uint64_t scale = scale_of(tables_info(set->tables)), rows = 0;
    while (rows < set->regions->len && g_array_index(set->regions, RegionUse, rows).peak)
        rows++;
    output_gap(output);
    Table *table = table_begin(output, "working-set-regions", columns);
    for (uint64_t i = 0; i < query_rows(query, rows); i++) {
        const RegionUse *use = &g_array_index(set->regions, RegionUse, i);
        const Region *region = tables_region(set->tables, use->region);
        cell_text(table, name_or_unknown(set->tables, region->name));
        cell_text(table, space_names[region->space]);
        cell_count(table, use->peak * scale);
        cell_real(table, share_of(use->sum * scale, set->windows->len), 1);
        cell_count(table, use->pages * scale);
    }
    table_end(table);
    note_rows_left_out(query, output, rows);
}

static void name_left_out(const WorkingSet *set, Output *output) {
    g_autoptr(GString) names = g_string_new(NULL);
    uint64_t count = 0;
    bool has_copies = false;
    for (uint32_t id = 0; id < set->regions->len; id++) {
        const char *name = name_or_unknown(set->tables, tables_region(set->tables, id)->name);
        if (!g_array_index(set->regions, RegionUse, id).is_left_out)
            continue;
        has_copies |= *name == '/';
        if (*name != '/' && ++count <= MOST_NAMES)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    if (count > MOST_NAMES)
        g_string_append_printf(names, ", %s more", pretty_count(count - MOST_NAMES).text);
    if (has_copies)
        g_string_append_printf(names, "%sthe bss and copied pages of files",
                               names->len ? ", and " : "");
    if (names->len)
        output_warn(output, "Left out, because their re-use was not watched: %s.", names->str);
}

static void write_gist(const WorkingSet *set, Output *output) {
    const Info *info = tables_info(set->tables);
    uint64_t peak = peak_of(set) * scale_of(info), resident = 0;
    for (uint32_t i = 0; i < set->windows->len; i++)
        resident = MAX(resident, window_at(set, i)->resident * scale_of(info));
    output_line(output,
                "At most %s pages (%s) were touched in one window, and %s (%s) were resident: "
                "touched so far, and neither paged out nor given back.",
                pretty_count(peak).text, pretty_bytes(peak * info->page_size).text,
                pretty_count(resident).text, pretty_bytes(resident * info->page_size).text);
    if (interval && interval < SHORTEST_USUAL_INTERVAL && info->level == LEVEL_REFERENCES &&
        by != BY_MARK)
        output_warn(output, "Windows shorter than %s can miss pages that stayed mapped: up to %s.",
                    pretty_duration(SHORTEST_USUAL_INTERVAL).text, pretty_count(info->window).text);
}

static bool write_working_set(const Query *query, Output *output, GError **error) {
    g_auto(WorkingSet) set = {query->trace->tables};
    if (!plan_windows(&set, error) || !working_set_measure(&set, query, error))
        return false;
    name_left_out(&set, output);
    write_gist(&set, output);
    if (by != BY_REGIONS)
        write_windows(&set, output);
    g_array_sort(set.regions, by_peak);
    write_regions(query, &set, output);
    return true;
}

static const Report working_set = {
    {"working-set", "Pages touched in each window of time, against pages resident", options},
    NEEDS_REUSE,
    write_working_set,
};
REGISTER(reports, working_set);

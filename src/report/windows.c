#include "src/report/windows.h"

#include "src/report/ahead.h"
#include "src/report/resident.h"

typedef struct {
    WorkingSet *set;
    Resident *resident;
    uint32_t *last_windows; // by page: 1 + the last in which it was touched, or 0
    uint32_t current;
} Pass;

void working_set_clear(WorkingSet *set) {
    g_clear_pointer(&set->windows, g_array_unref);
    g_clear_pointer(&set->regions, g_array_unref);
}

static void close_window(const Pass *pass) {
    Window *window = window_at(pass->set, pass->current);
    uint64_t resident = resident_count(pass->resident, window->start, window->end);
    window->resident = MAX(resident, window->touched);
}

static void touch(Pass *pass, uint32_t page, RegionUse *region) {
    Window *window = window_at(pass->set, pass->current);
    window->references++;
    if (pass->last_windows[page] == pass->current + 1)
        return;
    window->touched++;
    window->reused += pass->last_windows[page] != 0;
    region->pages += !pass->last_windows[page];
    region->touched = (region->window == pass->current ? region->touched : 0) + 1;
    region->window = pass->current;
    region->peak = MAX(region->peak, region->touched);
    region->sum++;
    pass->last_windows[page] = pass->current + 1;
}

static void add_record(Pass *pass, const Batch *batch, uint32_t i) {
    const WorkingSet *set = pass->set;
    uint32_t region_id = tables_mapping(set->tables, batch->mapping[i])->region;
    RegionUse *region = &g_array_index(set->regions, RegionUse, region_id);
    region->region = region_id;
    if (!reuse_is_watched(tables_info(set->tables), batch->flags[i])) {
        region->is_left_out = true;
        return;
    }
    resident_add(pass->resident, batch, i);
    if (flags_is_reference(batch->flags[i]))
        touch(pass, batch->page[i], region);
}

static void trim_windows(WorkingSet *set) {
    uint32_t first = 0;
    while (set->windows->len && !window_at(set, set->windows->len - 1)->references)
        g_array_set_size(set->windows, set->windows->len - 1);
    while (first < set->windows->len && !window_at(set, first)->references)
        first++;
    g_array_remove_range(set->windows, 0, first);
}

bool working_set_measure(WorkingSet *set, const Query *query, GError **error) {
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter,
                                    resident_columns(query->trace) | COLUMN_MAPPING, 0, error);
    if (!scan)
        return false;
    set->regions = g_array_new(false, true, sizeof(RegionUse));
    g_array_set_size(set->regions, tables_count(set->tables, TABLE_REGIONS));
    g_autoptr(Resident) resident = resident_new(query->trace);
    g_autofree uint32_t *last_windows = g_new0(uint32_t, query->trace->page_count + 1);
    Pass pass = {set, resident, last_windows};
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            for (; pass.current + 1 < set->windows->len &&
                   batch->time[i] >= window_at(set, pass.current)->end;
                 pass.current++)
                close_window(&pass);
            LOAD_AHEAD(last_windows, batch, i);
            if (flags_has_page(batch->flags[i]))
                add_record(&pass, batch, i);
        }
    }
    close_window(&pass);
    trim_windows(set);
    return scan_finish(scan, error);
}

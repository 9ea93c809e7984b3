#include "src/html/lanes.h"

#include "src/report/sort.h"

#include <math.h>
#include <stdlib.h>

// Every lane gets this share of the height, for its label. The rest goes by the root of its pages.
static const double LEAST_SHARE = 0.028;

typedef struct {
    StringId name;
    uint64_t records;
} Activity;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int busiest_first(const void *left, const void *right) {
    const Activity *a = left, *b = right;
    return a->records != b->records ? COMPARE(b->records, a->records) : COMPARE(a->name, b->name);
}

static StringId region_of(const Tables *tables, uint32_t page) {
    return tables_region(tables, tables_mapping(tables, tables_page(tables, page)->mapping)->region)
        ->name;
}

static bool count_uses(const Query *query, Lanes *lanes, uint64_t *uses, GError **error) {
    g_autoptr(Scan) scan =
        scan_new(query->trace, query->filter, COLUMN_PAGE | COLUMN_FLAGS | COLUMN_TIME, 0, error);
    if (!scan)
        return false;
    lanes->first_time = UINT64_MAX;
    for (const Batch *batch; (batch = scan_next(scan));) {
        lanes->first_time = MIN(lanes->first_time, batch->time[0]);
        lanes->last_time = MAX(lanes->last_time, batch->time[batch->count - 1]);
        for (uint32_t i = 0; i < batch->count; i++)
            uses[batch->page[i]] += flags_has_page(batch->flags[i]);
    }
    lanes->first_time = MIN(lanes->first_time, lanes->last_time);
    return scan_finish(scan, error);
}

// Returns the lane of each region's name.
static uint8_t *choose_lanes(Lanes *lanes, const Trace *trace, const uint64_t *uses) {
    const Tables *tables = trace->tables;
    uint32_t names = tables->strings->len;
    g_autofree Activity *ranking = g_new0(Activity, names);
    for (StringId name = 0; name < names; name++)
        ranking[name].name = name;
    for (uint32_t page = 0; page < trace->page_count; page++)
        ranking[region_of(tables, page)].records += uses[page];
    qsort(ranking, names, sizeof *ranking, busiest_first);
    uint8_t *lane_of_name = g_new0(uint8_t, names);
    for (uint32_t rank = 0; rank < names && ranking[rank].records; rank++) {
        lanes->count = MIN(rank + 1, MOST_LANES);
        Lane *lane = &lanes->lanes[lanes->count - 1];
        lane->name = rank < MOST_LANES ? tables_string(tables, ranking[rank].name) : "(other)";
        lane->records += ranking[rank].records;
        lane_of_name[ranking[rank].name] = lanes->count - 1;
    }
    return lane_of_name;
}

// The pages in use: by lane, then by file or process, then by number.
static Keyed *sort_pages(Lanes *lanes, const Trace *trace, const uint64_t *uses) {
    g_autofree uint8_t *lane_of_name = choose_lanes(lanes, trace, uses);
    Keyed *order = g_new(Keyed, trace->page_count);
    uint32_t count = 0;
    for (uint32_t id = 0; id < trace->page_count; id++) {
        if (!uses[id])
            continue;
        lanes->lane_of[id] = lane_of_name[region_of(trace->tables, id)];
        lanes->lanes[lanes->lane_of[id]].pages++;
        order[count++] = (Keyed){tables_page(trace->tables, id)->number, id};
    }
    sort_by_key(order, count);
    for (Keyed *entry = order; entry < order + count; entry++) {
        const Page *page = tables_page(trace->tables, entry->id);
        const Mapping *mapping = tables_mapping(trace->tables, page->mapping);
        uint64_t owner = page->is_private ? 1ULL << 32 | mapping->process : mapping->file;
        entry->key = (uint64_t)lanes->lane_of[entry->id] << 33 | owner;
    }
    sort_by_key(order, count);
    return order;
}

static void spread(Lanes *lanes, const Keyed *order, uint32_t height) {
    double roots = 0, shared = 1 - LEAST_SHARE * lanes->count;
    for (unsigned i = 0; i < lanes->count; i++)
        roots += sqrt(lanes->lanes[i].pages);
    for (uint32_t i = 0, top = 0, placed = 0; i < lanes->count; i++) {
        Lane *lane = &lanes->lanes[i];
        lane->top = top;
        lane->height = (uint32_t)(height * (LEAST_SHARE + shared * sqrt(lane->pages) / roots));
        top += lane->height;
        for (uint32_t rank = 0; rank < lane->pages; rank++)
            lanes->y_of[order[placed++].id] =
                top - 1 - (uint32_t)((rank + 0.5) / lane->pages * lane->height);
    }
}

Lanes *lanes_new(const Query *query, uint32_t height, GError **error) {
    Trace *trace = query->trace;
    g_autoptr(Lanes) lanes = g_new0(Lanes, 1);
    g_autofree uint64_t *uses = g_new0(uint64_t, trace->page_count + 1);
    if (!trace_pages(trace, error) || !count_uses(query, lanes, uses, error))
        return NULL;
    lanes->lane_of = g_new0(uint8_t, trace->page_count + 1);
    lanes->y_of = g_new0(uint32_t, trace->page_count + 1);
    g_autofree Keyed *order = sort_pages(lanes, trace, uses);
    spread(lanes, order, height);
    return g_steal_pointer(&lanes);
}

void lanes_free(Lanes *lanes) {
    if (!lanes)
        return;
    g_free(lanes->lane_of);
    g_free(lanes->y_of);
    g_free(lanes);
}

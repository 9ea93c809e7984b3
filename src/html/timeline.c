// A page cannot hold millions of points, and keeping every Nth would lose the lone major fault that
// the reader is looking for. So the plane is cut into cells, and a cell keeps its first record of
// each kind, with a count of the rest. Cells start too small to merge anything; whenever the points
// outgrow their budget, cells double, in height and width by turns, and the points so far merge.
#include "decode/idmap.h"
#include "src/html/drawings.h"
#include "src/html/lanes.h"
#include "src/report/ahead.h"

#include <inttypes.h>
#include <string.h>

// A plane that is full ends with 440 by 220 cells.
enum { MOST_POINTS = 100000, WIDTH = 440 << 16, HEIGHT = 220 << 16, COARSEST = 50 };
enum { MOST_MARKS = 1000 };

// In the order of drawing, as in page/timeline.js.
typedef enum { KIND_ASYNC, KIND_OUT, KIND_REUSE, KIND_FAULT, KIND_COPY, KIND_MAJOR } PointKind;

typedef struct {
    uint64_t time, address, duration, count;
    uint32_t x, y, flags, mapping, task, stack, datum;
    uint8_t lane, kind;
} Point;

typedef struct {
    const Tables *tables;
    const Lanes *lanes;
    GArray *points;
    IdMap cells;
    unsigned doublings, most_points;
    IdMap name_ids; // by StringId
    GString *names;
} Timeline;

static PointKind kind_of(uint32_t flags) {
    return flags_event(flags) == EVENT_OUT ? KIND_OUT
           : flags & FLAG_ASYN             ? KIND_ASYNC
           : flags & FLAG_MAJ              ? KIND_MAJOR
           : flags & FLAG_TRAN             ? KIND_COPY
           : flags & FLAG_REF              ? KIND_REUSE
                                           : KIND_FAULT;
}

static unsigned x_shift(const Timeline *timeline) {
    return timeline->doublings / 2;
}

static unsigned y_shift(const Timeline *timeline) {
    return (timeline->doublings + 1) / 2;
}

static void add_point(Timeline *timeline, const Point *point) {
    uint64_t cell = (uint64_t)(point->x >> x_shift(timeline)) << 24 | point->y >> y_shift(timeline);
    uint32_t *index = idmap_claim(&timeline->cells, cell << 8 | point->lane << 3 | point->kind);
    if (*index != IDMAP_NONE) {
        g_array_index(timeline->points, Point, *index).count += point->count;
        return;
    }
    *index = timeline->points->len;
    g_array_append_val(timeline->points, *point);
}

static void double_cells(Timeline *timeline) {
    g_autoptr(GArray) finer = timeline->points;
    timeline->points = g_array_new(false, false, sizeof(Point));
    timeline->doublings++;
    idmap_clear(&timeline->cells);
    for (unsigned i = 0; i < finer->len; i++)
        add_point(timeline, &g_array_index(finer, Point, i));
}

static void add_batch(Timeline *timeline, const Batch *batch) {
    const Lanes *lanes = timeline->lanes;
    double scale = (WIDTH - 1) / ((double)(lanes->last_time - lanes->first_time) + 1);
    for (uint32_t i = 0; i < batch->count; i++) {
        LOAD_AHEAD(lanes->y_of, batch, i);
        LOAD_AHEAD(lanes->lane_of, batch, i);
        if (!flags_has_page(batch->flags[i]))
            continue;
        Point point = {batch->time[i],
                       batch->address[i],
                       batch->duration[i],
                       1,
                       (uint32_t)((double)(batch->time[i] - lanes->first_time) * scale),
                       lanes->y_of[batch->page[i]],
                       batch->flags[i],
                       batch->mapping[i],
                       batch->task[i],
                       batch->stack[i],
                       batch->datum[i],
                       lanes->lane_of[batch->page[i]],
                       kind_of(batch->flags[i])};
        add_point(timeline, &point);
    }
    while (timeline->points->len > timeline->most_points && timeline->doublings < COARSEST)
        double_cells(timeline);
}

static uint32_t name_index(Timeline *timeline, StringId name) {
    uint32_t *index = idmap_claim(&timeline->name_ids, name);
    if (*index == IDMAP_NONE) {
        *index = timeline->name_ids.count - 1;
        append_name(timeline->names, tables_string(timeline->tables, name));
        g_string_append_c(timeline->names, ',');
    }
    return *index;
}

// A column to an array compresses far better than a point to an object.
static void append_points(Timeline *timeline, GString *json) {
    static const char *const columns[] = {"delay",  "y",           "lane",       "kind",
                                          "count",  "addressHigh", "addressLow", "duration",
                                          "flags",  "region",      "variable",   "function",
                                          "caller", "thread",      "pid",        "tid"};
    enum { COLUMN_COUNT = G_N_ELEMENTS(columns) };
    const Tables *tables = timeline->tables;
    g_autofree uint64_t(*rows)[COLUMN_COUNT] = g_malloc_n(timeline->points->len, sizeof *rows);
    uint64_t time = timeline->lanes->first_time;
    for (unsigned i = 0; i < timeline->points->len; i++) {
        const Point *point = &g_array_index(timeline->points, Point, i);
        const Task *task = tables_task(tables, point->task);
        const Region *region =
            tables_region(tables, tables_mapping(tables, point->mapping)->region);
        uint32_t function = tables_stack_function(tables, point->stack);
        uint32_t caller = tables_stack_caller(tables, point->stack);
        const uint64_t row[COLUMN_COUNT] = {
            point->time - time,
            point->y,
            point->lane,
            point->kind,
            point->count,
            point->address >> 32,
            point->address & UINT32_MAX,
            point->duration,
            point->flags / FLAG_OUT,
            name_index(timeline, region->name),
            name_index(timeline, tables_datum(tables, point->datum)->variable),
            name_index(timeline, tables_function(tables, function)->name),
            name_index(timeline, tables_function(tables, caller)->name),
            name_index(timeline, task->name),
            tables_process(tables, task->process)->pid,
            task->tid};
        memcpy(rows[i], row, sizeof row);
        time = point->time;
    }
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        g_string_append_printf(json, "%s\"%s\":[", column ? "," : "\"points\":{", columns[column]);
        for (unsigned i = 0; i < timeline->points->len; i++) {
            char digits[24] = {[22] = ','};
            g_string_append(json, decimal_before(digits + 22, rows[i][column]));
        }
        close_array(json);
    }
    g_string_append(json, "}");
}

static void append_timeline(Timeline *timeline, GString *json) {
    const Lanes *lanes = timeline->lanes;
    bool has_clock = !(tables_info(timeline->tables)->traits & TRAIT_NO_CLOCK);
    g_string_append_printf(
        json,
        "{\"start\":%" PRIu64 ",\"end\":%" PRIu64 ",\"hasClock\":%s,\"height\":%d,"
        "\"columns\":%g,\"cellHeight\":%u,\"lanes\":[",
        lanes->first_time, lanes->last_time + 1, has_clock ? "true" : "false", HEIGHT,
        (double)WIDTH / (1U << x_shift(timeline)), 1U << y_shift(timeline));
    for (const Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->count; lane++) {
        g_string_append_printf(json,
                               "{\"pages\":%u,\"top\":%u,\"height\":%u,\"name\":", lane->pages,
                               lane->top, lane->height);
        append_name(json, lane->name);
        g_string_append(json, "},");
    }
    close_array(json);
    g_string_append(json, ",\"marks\":[");
    for (uint32_t id = 1; id < MIN(tables_count(timeline->tables, TABLE_MARKS), MOST_MARKS); id++) {
        const Mark *mark = tables_mark(timeline->tables, id);
        g_string_append_printf(json, "{\"time\":%" PRIu64 ",\"name\":", mark->time);
        append_name(json, tables_string(timeline->tables, mark->name));
        g_string_append(json, "},");
    }
    close_array(json);
    g_autofree char *flags = g_strjoinv("\",\"", (char **)flag_names);
    g_string_append_printf(json, ",\"flagNames\":[\"%s\"],", flags);
    append_points(timeline, json);
    close_array(timeline->names);
    g_string_append_printf(json, ",\"names\":%s}", timeline->names->str);
}

bool timeline_data(const Query *query, unsigned thrift, GString *json, GError **error) {
    g_autoptr(Lanes) lanes = lanes_new(query, HEIGHT, error);
    g_autoptr(Scan) scan =
        lanes ? scan_new(query->trace, query->filter, COLUMNS_READ & ~COLUMN_SERIAL, 0, error)
              : NULL;
    if (!scan)
        return false;
    g_autoptr(GString) names = g_string_new("[");
    Timeline timeline = {query->trace->tables, lanes, g_array_new(false, false, sizeof(Point)),
                         .most_points = MOST_POINTS / thrift, .names = names};
    for (const Batch *batch; (batch = scan_next(scan));)
        add_batch(&timeline, batch);
    append_timeline(&timeline, json);
    g_array_unref(timeline.points);
    idmap_clear(&timeline.cells);
    idmap_clear(&timeline.name_ids);
    return scan_finish(scan, error);
}

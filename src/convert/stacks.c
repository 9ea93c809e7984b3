#include "src/convert/stacks.h"

#include "decode/idmap.h"

// Gives the keys of a map ids in the order in which they come.
static uint32_t dense_id(IdMap *map, uint32_t high, uint32_t low) {
    return idmap_number(map, (uint64_t)high << 32 | low);
}

typedef struct {
    const Tables *tables;
    IdMap places, contexts, rows; // each key is the id of the one before, and one more field
    GArray *counts;
} Counter;

static StackCount *find_count(Counter *counter, const Batch *batch, uint32_t i) {
    const Tables *tables = counter->tables;
    StackCount key = {tables_process(tables, tables_task(tables, batch->task[i])->process)->name,
                      tables_mapping(tables, batch->mapping[i])->region, batch->stack[i],
                      flags_event(batch->flags[i])};
    uint32_t place = dense_id(&counter->places, key.process, key.region);
    uint32_t row =
        dense_id(&counter->rows, dense_id(&counter->contexts, place, key.event), key.stack);
    if (row == counter->counts->len)
        g_array_append_val(counter->counts, key);
    return &g_array_index(counter->counts, StackCount, row);
}

GArray *stacks_count(const Query *query, GError **error) {
    Columns columns = COLUMN_FLAGS | COLUMN_TASK | COLUMN_MAPPING | COLUMN_STACK | COLUMN_DURATION;
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, columns, 0, error);
    if (!scan)
        return NULL;
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(StackCount));
    Counter counter = {query->trace->tables, .counts = counts};
    uint32_t unwanted = FLAG_ASYN & ~query->filter->flags;
    for (const Batch *batch; (batch = scan_next(scan));)
        for (uint32_t i = 0; i < batch->count; i++) {
            if (batch->flags[i] & unwanted && flags_event(batch->flags[i]) == EVENT_IN)
                continue;
            StackCount *count = find_count(&counter, batch, i);
            count->records++;
            count->major += (batch->flags[i] & FLAG_MAJ) != 0;
            count->duration += batch->duration[i];
        }
    idmap_clear(&counter.places);
    idmap_clear(&counter.contexts);
    idmap_clear(&counter.rows);
    return scan_finish(scan, error) ? g_steal_pointer(&counts) : NULL;
}

uint32_t stacks_main_events(const GArray *counts, const Filter *filter) {
    if (filter->events)
        return filter->events;
    uint32_t present = 0;
    for (unsigned i = 0; i < counts->len; i++)
        present |= 1U << g_array_index(counts, StackCount, i).event;
    static const EventKind preferred[] = {EVENT_SAMPLE, EVENT_IN, EVENT_ENTER};
    for (size_t i = 0; i < G_N_ELEMENTS(preferred); i++)
        if (present >> preferred[i] & 1)
            return 1U << preferred[i];
    return present;
}

uint32_t *kept_outer_frames(const Tables *tables) {
    uint32_t count = tables_count(tables, TABLE_FRAMES), *kept = g_new0(uint32_t, count);
    g_autofree uint32_t *depths = g_new0(uint32_t, count);
    for (uint32_t id = 1; id < count; id++) {
        uint32_t outer = tables_frame(tables, id)->outer;
        kept[id] = depths[outer] < MOST_EXPORTED_FRAMES ? outer : kept[outer];
        depths[id] = depths[kept[id]] + 1;
    }
    return kept;
}

const char *function_name(const Tables *tables, uint32_t function) {
    const char *name = tables_string(tables, tables_function(tables, function)->name);
    return *name ? name : "[unknown]";
}

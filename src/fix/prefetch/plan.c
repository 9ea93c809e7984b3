#include "src/fix/prefetch/plan.h"

#include "decode/selection.h"

enum { FAULT_AROUND = 64 << 10, HUGE_PAGE = 2 << 20 };

typedef struct {
    PrefetchList *list;
    const Tables *tables;
    uint32_t *listed; // for each File: 1 + its index in the list, or 0 before its first use
} Plan;

// What the run itself made or removed will not be there for the next one.
static bool outlasts_run(const Tables *tables, const File *file) {
    const Info *info = tables_info(tables);
    const char *path = tables_string(tables, file->path);
    bool made_by_run = file->modified - info->started <= info->elapsed;
    return *path == '/' && !g_str_has_suffix(path, " (deleted)") && !made_by_run;
}

static void add_range(Plan *plan, uint32_t id, uint64_t start, uint64_t end, uint64_t time) {
    const File *file = tables_file(plan->tables, id);
    if (start >= MIN(end, file->size) || (!plan->listed[id] && !outlasts_run(plan->tables, file)))
        return;
    if (!plan->listed[id])
        plan->listed[id] =
            1 + prefetch_list_intern(plan->list, tables_string(plan->tables, file->path),
                                     file->size, file->modified);
    Range range = {plan->listed[id] - 1, start, MIN(end, file->size), time};
    g_array_append_val(plan->list->ranges, range);
}

static void add_fault(Plan *plan, const Batch *batch, uint32_t i) {
    const Info *info = tables_info(plan->tables);
    const Mapping *mapping = tables_mapping(plan->tables, batch->mapping[i]);
    uint64_t span = batch->flags[i] & FLAG_HUGE   ? HUGE_PAGE
                    : info->level == LEVEL_FAULTS ? MAX(FAULT_AROUND, info->page_size)
                                                  : info->page_size;
    uint64_t start = batch->address[i] & ~(span - 1);
    add_range(plan, mapping->file, mapping_offset_of(mapping, MAX(start, mapping->start)),
              mapping_offset_of(mapping, MIN(start + span, mapping->end)), batch->time[i]);
}

static bool add_faults(Plan *plan, const Query *query, GError **error) {
    g_autoptr(Scan) scan =
        scan_new(query->trace, query->filter,
                 COLUMN_PAGE | COLUMN_FLAGS | COLUMN_MAPPING | COLUMN_ADDRESS | COLUMN_TIME,
                 SCAN_REFERENCES, error);
    if (!scan)
        return false;
    g_autofree bool *seen = g_new0(bool, query->trace->page_count);
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            if (seen[batch->page[i]] || !tables_mapping(plan->tables, batch->mapping[i])->file)
                continue;
            seen[batch->page[i]] = true;
            add_fault(plan, batch, i);
        }
    }
    return scan_finish(scan, error);
}

static bool add_reads(Plan *plan, const Filter *filter, GError **error) {
    Selection times;
    bool good = selection_init(&times, plan->tables, filter, error);
    for (uint32_t id = 1; good && id < tables_count(plan->tables, TABLE_READS); id++) {
        const Read *read = tables_read(plan->tables, id);
        if (read->time >= times.since && read->time <= times.until)
            add_range(plan, read->file, read->offset, read->offset + read->size, read->time);
    }
    selection_clear(&times);
    return good;
}

bool prefetch_plan_add(PrefetchList *list, const Query *query, GError **error) {
    const Tables *tables = query->trace->tables;
    if (tables_info(tables)->sample_one_in > 1)
        return fail(error, "%s holds only a sample of the pages; record one without --sample",
                    query->trace->path);
    g_autofree uint32_t *listed = g_new0(uint32_t, tables_count(tables, TABLE_FILES));
    Plan plan = {list, tables, listed};
    return trace_supports(query->trace, NEEDS_PROCESSES, "A prefetch list", error) &&
           add_faults(&plan, query, error) && add_reads(&plan, query->filter, error);
}

static int by_place(const void *left, const void *right) {
    const Range *a = left, *b = right;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->start > b->start) - (a->start < b->start);
}

static int by_first_use(const void *left, const void *right) {
    const Range *a = left, *b = right;
    return (a->first_use > b->first_use) - (a->first_use < b->first_use);
}

void prefetch_plan_finish(PrefetchList *list, uint64_t gap) {
    g_array_sort(list->ranges, by_place);
    Range *ranges = (Range *)list->ranges->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < list->ranges->len; i++) {
        Range *last = kept ? &ranges[kept - 1] : NULL;
        if (last && last->file == ranges[i].file && ranges[i].start <= last->end + gap) {
            last->end = MAX(last->end, ranges[i].end);
            last->first_use = MIN(last->first_use, ranges[i].first_use);
        } else {
            ranges[kept++] = ranges[i];
        }
    }
    g_array_set_size(list->ranges, kept);
    g_array_sort(list->ranges, by_first_use);
}

#include "src/simulate/huge_pages.h"

#include "src/simulate/faults.h"
#include "src/simulate/layout.h"
#include "src/simulate/simulation.h"

static const uint32_t huge_bytes[HUGE_SIZE_COUNT] = {16 << 10, 64 << 10, 2 << 20};

typedef struct {
    HugePages *models[HUGE_SIZE_COUNT];
    HugeCounts *counts[HUGE_SIZE_COUNT]; // by region
} Sweep;

static void feed(void *state, const uint32_t *changes, uint32_t count) {
    const Sweep *sweep = state;
    for (int size = 0; size < HUGE_SIZE_COUNT; size++)
        huge_pages_feed(sweep->models[size], changes, count, sweep->counts[size]);
}

static int by_faults(const void *a, const void *b) {
    return larger_first(((const HugeRegion *)a)->sizes->faults,
                        ((const HugeRegion *)b)->sizes->faults);
}

GArray *simulate_huge_pages(const Query *query, GError **error) {
    g_autoptr(Arena) arena = arena_new();
    NamedLayout named;
    if (!layout_build(&named, arena, query->trace, LAYOUT_MEMORY, error))
        return NULL;
    Sweep sweep;
    for (int size = 0; size < HUGE_SIZE_COUNT; size++) {
        uint32_t pages = huge_bytes[size] / tables_info(query->trace->tables)->page_size;
        sweep.models[size] = huge_pages_new(arena, &named.layout, MAX(pages, 1));
        sweep.counts[size] = ARENA_NEW(arena, HugeCounts, named.layout.region_count);
    }
    if (!faults_feed(&(Faults){query, NEVER_EVICTED}, feed, &sweep, NULL, error))
        return NULL;

    GArray *rows = g_array_new(false, false, sizeof(HugeRegion));
    for (uint32_t region = 0; region < named.layout.region_count; region++) {
        HugeRegion row = {named.region_names[region]};
        for (int size = 0; size < HUGE_SIZE_COUNT; size++)
            row.sizes[size] = sweep.counts[size][region];
        if (row.sizes->faults)
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, by_faults);
    return rows;
}

static void write_row(Table *table, const HugeRegion *row, uint32_t page_size) {
    cell_text(table, row->region);
    cell_count(table, row->sizes->faults);
    for (int size = 0; size < HUGE_SIZE_COUNT; size++) {
        cell_count(table, row->sizes[size].saved);
        cell_bytes(table, row->sizes[size].wasted * page_size);
    }
}

static void write_rows(const Query *query, Output *output, const GArray *rows, uint32_t page_size) {
    static const TableColumn columns[] = {{"region", "region"},
                                          {"faults", "faults"},
                                          {"saved_16k", "16K saves"},
                                          {"wasted_bytes_16k", "wastes"},
                                          {"saved_64k", "64K saves"},
                                          {"wasted_bytes_64k", "wastes"},
                                          {"saved_2m", "2M saves"},
                                          {"wasted_bytes_2m", "wastes"},
                                          {0}};
    Table *table = table_begin(output, "huge-pages", columns);
    HugeRegion total = {"total"};
    for (unsigned i = 0; i < rows->len; i++) {
        const HugeRegion *row = &g_array_index(rows, HugeRegion, i);
        if (i < query_rows(query, rows->len))
            write_row(table, row, page_size);
        for (int size = 0; size < HUGE_SIZE_COUNT; size++) {
            total.sizes[size].faults += row->sizes[size].faults;
            total.sizes[size].saved += row->sizes[size].saved;
            total.sizes[size].wasted += row->sizes[size].wasted;
        }
    }
    write_row(table, &total, page_size);
    table_end(table);
    note_rows_left_out(query, output, rows->len);
}

static bool write_huge_pages(const Query *query, Output *output, GError **error) {
    if (!check_unsampled(query->trace, "huge-pages", error))
        return false;
    const Info *info = tables_info(query->trace->tables);
    g_autoptr(GArray) rows = simulate_huge_pages(query, error);
    if (!rows)
        return false;
    output_line(output, "Faults saved and memory wasted with larger pages, wherever an aligned one "
                        "fits in its mapping:");
    write_rows(query, output, rows, info->page_size);
    if (info->level == LEVEL_FAULTS)
        output_line(output, "Files waste less than this: the pages that fault-around hid count as "
                            "unused.");
    return true;
}

static const Option options[] = {ROW_OPTIONS, {0}};

static const Report huge_pages = {
    {"huge-pages", "Faults saved and memory wasted by 16 KiB, 64 KiB and 2 MiB pages", options},
    .write = write_huge_pages};
REGISTER(simulations, huge_pages);

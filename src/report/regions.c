#include "src/report/group.h"

// The page-ins of each region whose name was only inferred, or NULL after an error.
static uint64_t *count_inferred(const Query *query, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autofree uint64_t *counts = g_new0(uint64_t, tables_count(tables, TABLE_REGIONS));
    if (!(query->trace->flags_seen & FLAG_INFERRED))
        return g_steal_pointer(&counts);
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, COLUMN_FLAGS | COLUMN_MAPPING,
                                    SCAN_REFERENCES, error);
    if (!scan)
        return NULL;
    for (const Batch *batch; (batch = scan_next(scan));)
        for (uint32_t i = 0; i < batch->count; i++)
            if (batch->flags[i] & FLAG_INFERRED)
                counts[tables_mapping(tables, batch->mapping[i])->region]++;
    return scan_finish(scan, error) ? g_steal_pointer(&counts) : NULL;
}

static bool write_regions(const Query *query, Output *output, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autoptr(GArray) groups = group_by(query, BY_REGION, error);
    g_autofree uint64_t *inferred = groups ? count_inferred(query, error) : NULL;
    if (!inferred)
        return false;
    const TableColumn columns[] = {
        {"region", "region"},
        {"space", "space"},
        GROUP_COLUMNS(trace_has_major(query->trace)),
        {"inferred", query->trace->flags_seen & FLAG_INFERRED ? "inferred" : NULL},
        {0}};
    uint64_t total = groups_page_ins(groups);
    Table *table = table_begin(output, "regions", columns);
    for (uint64_t i = 0; i < query_rows(query, groups->len); i++) {
        const Group *group = &g_array_index(groups, Group, i);
        const Region *region = tables_region(tables, group->id);
        cell_text(table, name_or_unknown(tables, region->name));
        cell_text(table, space_names[region->space]);
        group_cells(table, group, total);
        cell_count(table, inferred[group->id]);
    }
    table_end(table);
    note_rows_left_out(query, output, groups->len);
    return true;
}

static const Report regions = {
    {"regions", "Page-ins by region and space"},
    NEEDS_NOTHING,
    write_regions,
};
REGISTER(reports, regions);

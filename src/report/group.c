// Most pages belong to one group only. So each page remembers the first group that had it, and
// only a page that is met in another group costs an entry in a hash table.
#include "src/report/group.h"

#include "decode/idmap.h"
#include "src/report/ahead.h"

struct Grouping {
    GArray *groups;   // by id
    uint32_t *owners; // by page: 1 + the id of its first group, or 0
    IdMap shared;     // the other pairs of group and page
};

Columns grouping_columns(const Trace *trace) {
    return COLUMN_PAGE | COLUMN_FLAGS | (trace_has_major(trace) ? COLUMN_DURATION : 0);
}

Grouping *grouping_new(const Trace *trace) {
    Grouping *grouping = g_new0(Grouping, 1);
    grouping->groups = g_array_new(false, true, sizeof(Group));
    grouping->owners = g_new0(uint32_t, trace->page_count + 1);
    return grouping;
}

void grouping_free(Grouping *grouping) {
    if (!grouping)
        return;
    g_array_unref(grouping->groups);
    g_free(grouping->owners);
    idmap_clear(&grouping->shared);
    g_free(grouping);
}

static inline bool is_new_page(Grouping *grouping, uint32_t id, uint32_t page) {
    uint32_t *owner = &grouping->owners[page];
    if (*owner == id + 1)
        return false;
    if (!*owner) {
        *owner = id + 1;
        return true;
    }
    uint32_t *known = idmap_claim(&grouping->shared, (uint64_t)id << 32 | page);
    bool is_new = *known == IDMAP_NONE;
    *known = 0;
    return is_new;
}

void grouping_add(Grouping *grouping, const Batch *batch, const uint32_t *ids) {
    for (uint32_t i = 0; i < batch->count; i++) {
        LOAD_AHEAD(grouping->owners, batch, i);
        if (!flags_is_reference(batch->flags[i]))
            continue;
        if (ids[i] >= grouping->groups->len)
            g_array_set_size(grouping->groups, ids[i] + 1);
        Group *group = &g_array_index(grouping->groups, Group, ids[i]);
        group->page_ins++;
        group->pages += is_new_page(grouping, ids[i], batch->page[i]);
        if (batch->flags[i] & FLAG_MAJ) {
            group->major++;
            group->waited += batch->duration ? batch->duration[i] : 0;
        }
    }
}

Group grouping_at(const Grouping *grouping, uint32_t id) {
    Group group =
        id < grouping->groups->len ? g_array_index(grouping->groups, Group, id) : (Group){0};
    group.id = id;
    return group;
}

static int by_page_ins(const void *a, const void *b) {
    const Group *first = a, *second = b;
    return (first->page_ins < second->page_ins) - (first->page_ins > second->page_ins);
}

GArray *grouping_ranked(const Grouping *grouping) {
    GArray *ranked = g_array_new(false, false, sizeof(Group));
    for (uint32_t id = 0; id < grouping->groups->len; id++) {
        Group group = grouping_at(grouping, id);
        if (group.page_ins)
            g_array_append_val(ranked, group);
    }
    g_array_sort(ranked, by_page_ins);
    return ranked;
}

static uint32_t group_of(const Tables *tables, GroupKey key, uint32_t value) {
    switch (key) {
    case BY_REGION:
        return tables_mapping(tables, value)->region;
    case BY_FILE:
        return tables_mapping(tables, value)->file;
    case BY_PROCESS:
        return tables_task(tables, value)->process;
    case BY_FUNCTION:
        return tables_function(tables, tables_stack_function(tables, value))->name;
    default:
        return tables_function(tables, tables_stack_caller(tables, value))->name;
    }
}

static const struct {
    Columns column;
    TableId table;
} sources[] = {
    [BY_REGION] = {COLUMN_MAPPING, TABLE_MAPPINGS}, [BY_FILE] = {COLUMN_MAPPING, TABLE_MAPPINGS},
    [BY_PROCESS] = {COLUMN_TASK, TABLE_TASKS},      [BY_FUNCTION] = {COLUMN_STACK, TABLE_STACKS},
    [BY_CALLER] = {COLUMN_STACK, TABLE_STACKS},
};

uint32_t *group_ids(const Tables *tables, GroupKey key) {
    uint32_t count = tables_count(tables, sources[key].table);
    uint32_t *ids = g_new(uint32_t, count);
    for (uint32_t value = 0; value < count; value++)
        ids[value] = group_of(tables, key, value);
    return ids;
}

GArray *group_by_ids(const Query *query, Columns column, const uint32_t *ids, GError **error) {
    g_autoptr(Scan) scan =
        scan_new(query->trace, query->filter, grouping_columns(query->trace) | column, 0, error);
    if (!scan)
        return NULL;
    g_autoptr(Grouping) grouping = grouping_new(query->trace);
    g_autofree uint32_t *batch_ids = g_new(uint32_t, BATCH_CAPACITY);
    for (const Batch *batch; (batch = scan_next(scan));) {
        const uint32_t *values = column == COLUMN_MAPPING ? batch->mapping
                                 : column == COLUMN_TASK  ? batch->task
                                                          : batch->stack;
        for (uint32_t i = 0; i < batch->count; i++)
            batch_ids[i] = ids[values[i]];
        grouping_add(grouping, batch, batch_ids);
    }
    return scan_finish(scan, error) ? grouping_ranked(grouping) : NULL;
}

GArray *group_by(const Query *query, GroupKey key, GError **error) {
    g_autofree uint32_t *ids = group_ids(query->trace->tables, key);
    return group_by_ids(query, sources[key].column, ids, error);
}

uint64_t groups_page_ins(const GArray *groups) {
    uint64_t total = 0;
    for (unsigned i = 0; i < groups->len; i++)
        total += g_array_index(groups, Group, i).page_ins;
    return total;
}

void group_cells(Table *table, const Group *group, uint64_t all_page_ins) {
    cell_count(table, group->page_ins);
    cell_count(table, group->pages);
    cell_share(table, share_of(group->page_ins, all_page_ins));
    cell_count(table, group->major);
    cell_duration(table, group->waited);
}

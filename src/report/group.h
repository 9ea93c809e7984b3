// Counts page-ins and distinct pages by a key. Only the reference string counts: ASYN does not.
#pragma once

#include "src/report/report.h"

typedef struct {
    uint32_t id;
    uint64_t page_ins, pages, major;
    uint64_t waited; // nanoseconds, in the faults whose duration is known
} Group;

typedef enum {
    BY_REGION,   // id: a Region
    BY_FILE,     // id: a File, or 0
    BY_PROCESS,  // id: a Process
    BY_FUNCTION, // id: the StringId of the instruction's function, so equal names merge
    BY_CALLER,   // id: likewise, of the function to blame
} GroupKey;

// The Groups that have page-ins, the most first.
GArray *group_by(const Query *query, GroupKey key, GError **error);

// The rest is for other keys. This maps each value of the key's column to a group's id.
uint32_t *group_ids(const Tables *tables, GroupKey key);
// The same as group_by(), where `ids` does that for COLUMN_MAPPING, COLUMN_TASK or COLUMN_STACK.
GArray *group_by_ids(const Query *query, Columns column, const uint32_t *ids, GError **error);

typedef struct Grouping Grouping;

// What grouping_add() needs in a batch.
Columns grouping_columns(const Trace *trace);
Grouping *grouping_new(const Trace *trace);
void grouping_free(Grouping *grouping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grouping, grouping_free)

// ids[i] is the group of record i. Memory follows the highest id, so keep them dense.
void grouping_add(Grouping *grouping, const Batch *batch, const uint32_t *ids);
Group grouping_at(const Grouping *grouping, uint32_t id);
GArray *grouping_ranked(const Grouping *grouping);

uint64_t groups_page_ins(const GArray *groups);

// The columns that a table of Groups has after their names, and a row's cells for them.
#define GROUP_COLUMNS(timed)                                                                       \
    {"page_ins", "page-ins"}, {"distinct_pages", "pages"}, {"share", "share"},                     \
        {"major", (timed) ? "major" : NULL}, {                                                     \
        "waited_ns", (timed) ? "waited" : NULL                                                     \
    }
void group_cells(Table *table, const Group *group, uint64_t all_page_ins);

static inline bool trace_has_major(const Trace *trace) {
    return trace->flags_seen & FLAG_MAJ;
}

// Groups any records by any columns. A group is numbered a key at a time: the number so far and
// the next key's value give the next number. A histogram's bucket is one more key.
#include "src/report/group.h"
#include "src/report/keys.h"

#include <string.h>

enum { MAX_KEYS = 8, LINEAR_BUCKETS = 32 };

static const Key *histogram;

static bool parse_histogram(G_GNUC_UNUSED const Option *option, const char *text, GError **error) {
    return (histogram = key_named(text, error)) &&
           (histogram->type >= KEY_ID ||
            fail(error, "'%s' is no quantity; try duration, time, address or offset", text));
}

static const Option options[] = {
    {"histogram", 0, "COLUMN", "Split each group by duration, time, address, offset or pc",
     parse_histogram},
    {0},
};

typedef struct {
    uint64_t values[MAX_KEYS + 1];
    uint32_t group; // the same for all buckets of one histogram
    Group faults;
    uint64_t records, duration, group_records, fullest;
} Row;

typedef struct {
    const Query *query;
    const Key *keys[MAX_KEYS + 1]; // the histogram's comes last
    unsigned key_count, level_count;
    unsigned bucket_bits; // of a linear bucket's width; durations have doubling ones
    IdMap values[MAX_KEYS + 1], numbers[MAX_KEYS + 1];
    GArray *rows;
    uint64_t records;
} Groups;

static void groups_clear(Groups *groups) {
    for (unsigned level = 0; level < groups->level_count; level++) {
        idmap_clear(&groups->values[level]);
        idmap_clear(&groups->numbers[level]);
    }
    g_array_unref(groups->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Groups, groups_clear)

static bool read_keys(Groups *groups, const char *list, GError **error) {
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
    if (!*names && !histogram)
        return fail(error, "by needs columns, as in 'ptrace report by process,region'");
    for (char **name = names; *name; name++) {
        if (groups->key_count == MAX_KEYS)
            return fail(error, "by takes at most %d columns", MAX_KEYS);
        if (!(groups->keys[groups->key_count++] = key_named(g_strstrip(*name), error)))
            return false;
    }
    groups->keys[groups->key_count] = histogram;
    groups->level_count = groups->key_count + (histogram != NULL);
    return true;
}

static bool has_doubling_buckets(void) {
    return histogram->columns == COLUMN_DURATION;
}

static bool choose_bucket_width(Groups *groups, GError **error) {
    const Query *query = groups->query;
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, histogram->columns, 0, error);
    if (!scan)
        return false;
    uint64_t least = UINT64_MAX, most = 0;
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            uint64_t value = histogram->value(query->trace->tables, batch, i);
            least = MIN(least, value);
            most = MAX(most, value);
        }
    }
    while (least < most && (most - least) >> groups->bucket_bits >= LINEAR_BUCKETS)
        groups->bucket_bits++;
    return scan_finish(scan, error);
}

static uint64_t bucket_start(const Groups *groups, uint64_t value) {
    unsigned bits = has_doubling_buckets() ? g_bit_storage(value) - 1 : groups->bucket_bits;
    return value >> bits << bits;
}

static uint64_t bucket_end(const Groups *groups, uint64_t start) {
    return start + (has_doubling_buckets() ? MAX(start, 1) : UINT64_C(1) << groups->bucket_bits);
}

// `previous` is the row of the record before, which is often this one's too.
static uint32_t find_row(Groups *groups, const Batch *batch, uint32_t i, uint32_t previous) {
    uint64_t values[MAX_KEYS + 1] = {0};
    const Row *rows = (const Row *)groups->rows->data;
    bool is_same = groups->rows->len;
    for (unsigned level = 0; level < groups->level_count; level++) {
        values[level] = groups->keys[level]->value(groups->query->trace->tables, batch, i);
        if (level == groups->key_count)
            values[level] = bucket_start(groups, values[level]);
        is_same = is_same && rows[previous].values[level] == values[level];
    }
    if (is_same)
        return previous;
    uint32_t number = 0, group = 0;
    for (unsigned level = 0; level < groups->level_count; level++) {
        uint32_t value = idmap_number(&groups->values[level], values[level]);
        number =
            level ? idmap_number(&groups->numbers[level], (uint64_t)number << 32 | value) : value;
        group = level < groups->key_count ? number : group;
    }
    if (number == groups->rows->len) {
        Row row = {.group = group};
        memcpy(row.values, values, groups->level_count * sizeof *values);
        g_array_append_val(groups->rows, row);
    }
    return number;
}

static bool gather(Groups *groups, GError **error) {
    const Query *query = groups->query;
    Columns columns = grouping_columns(query->trace) | COLUMN_DURATION;
    for (unsigned level = 0; level < groups->level_count; level++)
        columns |= groups->keys[level]->columns;
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, columns, 0, error);
    if (!scan)
        return false;
    g_autoptr(Grouping) grouping = grouping_new(query->trace);
    g_autofree uint32_t *ids = g_new(uint32_t, BATCH_CAPACITY);
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            ids[i] = find_row(groups, batch, i, i ? ids[i - 1] : 0);
            Row *row = &g_array_index(groups->rows, Row, ids[i]);
            row->records++;
            row->duration += batch->duration[i];
        }
        groups->records += batch->count;
        grouping_add(grouping, batch, ids);
    }
    g_autoptr(GArray) faults = grouping_ranked(grouping);
    for (unsigned i = 0; i < faults->len; i++)
        g_array_index(groups->rows, Row, g_array_index(faults, Group, i).id).faults =
            g_array_index(faults, Group, i);
    return scan_finish(scan, error);
}

static int largest_group_first(const void *a, const void *b, void *data) {
    const Row *one = a, *other = b;
    unsigned last = ((const Groups *)data)->key_count;
    if (one->group_records != other->group_records)
        return one->group_records < other->group_records ? 1 : -1;
    if (one->group != other->group)
        return one->group < other->group ? -1 : 1;
    return (one->values[last] > other->values[last]) - (one->values[last] < other->values[last]);
}

// Returns the number of groups.
static uint32_t rank(Groups *groups) {
    g_autofree uint64_t *totals = g_new0(uint64_t, groups->rows->len);
    g_autofree uint64_t *fullest = g_new0(uint64_t, groups->rows->len);
    Row *rows = (Row *)groups->rows->data;
    uint32_t count = 0;
    for (unsigned i = 0; i < groups->rows->len; i++) {
        totals[rows[i].group] += rows[i].records;
        fullest[rows[i].group] = MAX(fullest[rows[i].group], rows[i].records);
        count = MAX(count, rows[i].group + 1);
    }
    for (unsigned i = 0; i < groups->rows->len; i++) {
        rows[i].group_records = totals[rows[i].group];
        rows[i].fullest = fullest[rows[i].group];
    }
    g_array_sort_with_data(groups->rows, largest_group_first, groups);
    return count;
}

static void write_row(Table *table, const Groups *groups, const Row *row) {
    const Tables *tables = groups->query->trace->tables;
    for (unsigned level = 0; level < groups->level_count; level++)
        cell_key(table, tables, groups->keys[level], row->values[level]);
    if (histogram)
        cell_key(table, tables, histogram, bucket_end(groups, row->values[groups->key_count]));
    cell_count(table, row->records);
    cell_share(table, share_of(row->records, histogram ? row->group_records : groups->records));
    cell_count(table, row->faults.page_ins);
    cell_count(table, row->faults.pages);
    cell_count(table, row->faults.major);
    cell_duration(table, row->duration);
    if (histogram)
        cell_bar(table, share_of(row->records, row->fullest));
}

static Table *begin_table(Output *output, const Groups *groups) {
    const Trace *trace = groups->query->trace;
    bool has_major = trace_has_major(trace);
    bool is_timed = has_major || trace->events_seen >> EVENT_SAMPLE;
    const TableColumn counts[] = {{"records", "records"},
                                  {"share", "share"},
                                  {"page_ins", histogram ? NULL : "page-ins"},
                                  {"distinct_pages", histogram ? NULL : "pages"},
                                  {"major", has_major && !histogram ? "major" : NULL},
                                  {"total_duration_ns", is_timed ? "duration" : NULL},
                                  {NULL, histogram ? "" : NULL},
                                  {0}};
    TableColumn columns[MAX_KEYS + 2 + G_N_ELEMENTS(counts)], *next = columns;
    for (unsigned level = 0; level < groups->key_count; level++)
        *next++ = (TableColumn){groups->keys[level]->name, groups->keys[level]->name};
    if (histogram) {
        *next++ = (TableColumn){"from", "from"};
        *next++ = (TableColumn){"below", "below"};
    }
    memcpy(next, counts, sizeof counts);
    return table_begin(output, "by", columns);
}

static bool write_by(const Query *query, Output *output, GError **error) {
    g_auto(Groups) groups = {query, .rows = g_array_new(false, false, sizeof(Row))};
    if (!read_keys(&groups, query->argument, error) ||
        (histogram && !has_doubling_buckets() && !choose_bucket_width(&groups, error)) ||
        !gather(&groups, error))
        return false;
    uint32_t count = rank(&groups);
    Table *table = begin_table(output, &groups);
    const Row *rows = (const Row *)groups.rows->data;
    for (unsigned i = 0, begun = 0; i < groups.rows->len; i++) {
        if ((!i || rows[i].group != rows[i - 1].group) && begun++ == query_rows(query, count))
            break;
        write_row(table, &groups, &rows[i]);
    }
    table_end(table);
    note_rows_left_out(query, output, count);
    return true;
}

static const Report by = {
    {"by", "Any records by any columns, as in 'by process,region'", options},
    NEEDS_NOTHING,
    write_by,
    .takes_argument = true,
};
REGISTER(reports, by);

// Groups any records by any columns. A group is numbered a key at a time: the number so far and
// the next key's value give the next number. A histogram's bucket is one more key.
#include "src/report/group.h"
#include "src/report/keys.h"
#include "src/report/sort.h"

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

// There may be a row for each page, so it is only as long as its keys need.
typedef struct {
    uint64_t records, duration;
    uint32_t group;    // the same for all buckets of one histogram
    uint64_t values[]; // by level
} Row;

typedef struct {
    const Query *query;
    const Key *keys[MAX_KEYS + 1]; // the histogram's comes last
    unsigned key_count, level_count;
    unsigned bucket_bits; // of a linear bucket's width; durations have doubling ones
    IdMap values[MAX_KEYS + 1], numbers[MAX_KEYS + 1];
    GArray *rows;
    size_t row_size;
    Grouping *faults; // by row
    uint64_t records;
} Groups;

static Row *row_at(const Groups *groups, uint32_t id) {
    return (Row *)(groups->rows->data + id * groups->row_size);
}

static void forget_numbers(Groups *groups) {
    for (unsigned level = 0; level < groups->level_count; level++) {
        idmap_clear(&groups->values[level]);
        idmap_clear(&groups->numbers[level]);
    }
}

static void groups_clear(Groups *groups) {
    g_clear_pointer(&groups->rows, g_array_unref);
    grouping_free(groups->faults);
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

static uint64_t value_at(const Groups *groups, unsigned level, const Batch *batch, uint32_t i) {
    uint64_t value = groups->keys[level]->value(groups->query->trace->tables, batch, i);
    return level == groups->key_count ? bucket_start(groups, value) : value;
}

// Replaces each key by its number. Neighbours are often equal.
static void number_all(IdMap *map, uint64_t *keys, uint32_t count) {
    uint64_t key = 0, number = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!i || keys[i] != key) {
            idmap_prefetch(map, keys[MIN(i + 16, count - 1)]);
            number = idmap_number(map, key = keys[i]);
        }
        keys[i] = number;
    }
}

// For each record of a batch.
typedef struct {
    uint32_t rows[BATCH_CAPACITY], groups[BATCH_CAPACITY];
    uint64_t keys[BATCH_CAPACITY];
} Numbers;

static void find_rows(Groups *groups, const Batch *batch, Numbers *found) {
    for (unsigned level = 0; level < groups->level_count; level++) {
        for (uint32_t i = 0; i < batch->count; i++)
            found->keys[i] = value_at(groups, level, batch, i);
        number_all(&groups->values[level], found->keys, batch->count);
        if (level) {
            for (uint32_t i = 0; i < batch->count; i++)
                found->keys[i] |= (uint64_t)found->rows[i] << 32;
            number_all(&groups->numbers[level], found->keys, batch->count);
        }
        for (uint32_t i = 0; i < batch->count; i++)
            found->rows[i] = found->keys[i];
        if (level + 1 == groups->key_count)
            memcpy(found->groups, found->rows, batch->count * sizeof *found->rows);
    }
}

static void add_batch(Groups *groups, const Batch *batch, const Numbers *found) {
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t id = found->rows[i];
        if (id == groups->rows->len) {
            g_array_set_size(groups->rows, id + 1);
            row_at(groups, id)->group = found->groups[i];
            for (unsigned level = 0; level < groups->level_count; level++)
                row_at(groups, id)->values[level] = value_at(groups, level, batch, i);
        }
        row_at(groups, id)->records++;
        row_at(groups, id)->duration += batch->duration[i];
    }
    groups->records += batch->count;
    grouping_add(groups->faults, batch, found->rows);
}

static bool gather(Groups *groups, GError **error) {
    const Query *query = groups->query;
    Columns columns = grouping_columns(query->trace) | COLUMN_DURATION;
    for (unsigned level = 0; level < groups->level_count; level++)
        columns |= groups->keys[level]->columns;
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, columns, 0, error);
    if (!scan)
        return false;
    groups->row_size = sizeof(Row) + groups->level_count * sizeof(uint64_t);
    groups->rows = g_array_new(false, true, groups->row_size);
    groups->faults = grouping_new(query->trace);
    g_autofree Numbers *found = g_new0(Numbers, 1);
    for (const Batch *batch; (batch = scan_next(scan));) {
        find_rows(groups, batch, found);
        add_batch(groups, batch, found);
    }
    forget_numbers(groups);
    return scan_finish(scan, error);
}

static void order_buckets(const Groups *groups, Keyed *order) {
    uint32_t count = groups->rows->len;
    for (uint32_t i = 0; i < count; i++)
        order[i].key = row_at(groups, order[i].id)->values[groups->key_count];
    sort_by_key(order, count);
    for (uint32_t i = 0; i < count; i++)
        order[i].key = row_at(groups, order[i].id)->group;
    sort_by_key(order, count);
}

// The rows of the largest group first. Each key is the complement of its group's records.
static Keyed *rank(const Groups *groups, uint32_t *group_count) {
    uint32_t count = groups->rows->len;
    g_autofree uint64_t *totals = g_new0(uint64_t, count);
    Keyed *order = g_new(Keyed, count);
    for (uint32_t id = 0; id < count; id++) {
        const Row *row = row_at(groups, id);
        totals[row->group] += row->records;
        *group_count = MAX(*group_count, row->group + 1);
        order[id].id = id;
    }
    if (histogram)
        order_buckets(groups, order);
    for (uint32_t i = 0; i < count; i++)
        order[i].key = ~totals[row_at(groups, order[i].id)->group];
    sort_by_key(order, count);
    return order;
}

static void write_row(Table *table, const Groups *groups, Keyed ranked, uint64_t fullest) {
    const Tables *tables = groups->query->trace->tables;
    const Row *row = row_at(groups, ranked.id);
    Group faults = grouping_at(groups->faults, ranked.id);
    for (unsigned level = 0; level < groups->level_count; level++)
        cell_key(table, tables, groups->keys[level], row->values[level]);
    if (histogram)
        cell_key(table, tables, histogram, bucket_end(groups, row->values[groups->key_count]));
    cell_count(table, row->records);
    cell_share(table, share_of(row->records, histogram ? ~ranked.key : groups->records));
    cell_count(table, faults.page_ins);
    cell_count(table, faults.pages);
    cell_count(table, faults.major);
    cell_duration(table, row->duration);
    if (histogram)
        cell_bar(table, share_of(row->records, fullest));
}

// Writes the group that begins there, and returns where the next does.
static uint32_t write_group(Table *table, const Groups *groups, const Keyed *order,
                            uint32_t first) {
    uint32_t group = row_at(groups, order[first].id)->group, end = first;
    uint64_t fullest = 0;
    for (; end < groups->rows->len && row_at(groups, order[end].id)->group == group; end++)
        fullest = MAX(fullest, row_at(groups, order[end].id)->records);
    for (uint32_t i = first; i < end; i++)
        write_row(table, groups, order[i], fullest);
    return end;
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
    return table_begin_stream(output, "by", columns);
}

static bool write_by(const Query *query, Output *output, GError **error) {
    g_auto(Groups) groups = {query};
    if (!read_keys(&groups, query->argument, error) ||
        (histogram && !has_doubling_buckets() && !choose_bucket_width(&groups, error)) ||
        !gather(&groups, error))
        return false;
    uint32_t count = 0;
    g_autofree Keyed *order = rank(&groups, &count);
    Table *table = begin_table(output, &groups);
    for (uint32_t i = 0, next = 0; i < query_rows(query, count) && !output->failure; i++)
        next = write_group(table, &groups, order, next);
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

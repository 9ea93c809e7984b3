// The program counter's places, in equal buckets. Addresses are those of the ELF file, as nm and
// objdump show them, so that they are the same in every process and in every run.
#include "src/report/costs.h"

#include <string.h>

enum { MOST_BUCKETS = 1 << 16, MOST_NAMES = 6 };

static uint64_t bucket_count = 32;
static const char *range_text;

static const Option options[] = {
    {"range", 0, "RANGE",
     "Zoom into a function, a file, or addresses as in 0x1100-0x1200 or libc.so.6:0x9000-0xa000",
     option_text, &range_text},
    {"buckets", 0, "N", "Use up to N buckets (default 32)", option_count, &bucket_count},
    {0},
};

typedef struct {
    uint32_t file;
    StringId name;
    uint64_t address, pc, count;
} Hit;

typedef struct {
    uint32_t file;
    uint64_t start, end;
    bool is_of_process; // addresses are the running program's, whatever their file
} Range;

static GArray *find_hits(const Query *query, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autoptr(Scan) scan =
        scan_new(query->trace, query->filter, COLUMN_FLAGS | COLUMN_STACK, 0, error);
    if (!scan)
        return NULL;
    g_autofree uint64_t *counts = g_new0(uint64_t, tables_count(tables, TABLE_STACKS));
    uint32_t events = main_events(query);
    for (const Batch *batch; (batch = scan_next(scan));)
        for (uint32_t i = 0; i < batch->count; i++)
            counts[batch->stack[i]] +=
                events >> flags_event(batch->flags[i]) & 1 && !(batch->flags[i] & FLAG_ASYN);
    if (!scan_finish(scan, error))
        return NULL;
    GArray *hits = g_array_new(false, false, sizeof(Hit));
    for (uint32_t stack = 0; stack < tables_count(tables, TABLE_STACKS); stack++) {
        const Function *function = tables_function(tables, tables_stack_function(tables, stack));
        uint64_t pc = tables_stack_pc(tables, stack);
        Hit hit = {function->file, function->name, pc - tables_stack(tables, stack)->bias, pc,
                   counts[stack]};
        if (hit.count)
            g_array_append_val(hits, hit);
    }
    return hits;
}

static const char *path_of(const Tables *tables, uint32_t file) {
    return file ? tables_string(tables, tables_file(tables, file)->path) : "code outside any file";
}

static bool is_named(const Tables *tables, const Hit *hit, const char *glob) {
    return hit->pc && (!*glob || name_matches(glob, tables_string(tables, hit->name)) ||
                       region_matches(glob, path_of(tables, hit->file)));
}

// All that the glob names in the file where it names the most. The end is 0 if there is nothing.
static Range range_of_name(const Tables *tables, const GArray *hits, const char *glob) {
    g_autofree uint64_t *counts = g_new0(uint64_t, tables_count(tables, TABLE_FILES));
    Range range = {.start = UINT64_MAX};
    for (const Hit *hit = (Hit *)hits->data; hit < (Hit *)hits->data + hits->len; hit++)
        if (is_named(tables, hit, glob) && (counts[hit->file] += hit->count) > counts[range.file])
            range.file = hit->file;
    for (const Hit *hit = (Hit *)hits->data; hit < (Hit *)hits->data + hits->len; hit++) {
        if (hit->file == range.file && is_named(tables, hit, glob)) {
            range.start = MIN(range.start, hit->address);
            range.end = MAX(range.end, hit->address + 1);
        }
    }
    return range;
}

static bool parse_addresses(const char *text, uint64_t *start, uint64_t *end) {
    char *rest;
    *start = g_ascii_strtoull(text, &rest, 16);
    if (!g_ascii_isxdigit(*text) || *rest != '-' || !g_ascii_isxdigit(rest[1]))
        return false;
    *end = g_ascii_strtoull(rest + 1, &rest, 16);
    return !*rest;
}

static bool find_range(const Tables *tables, const GArray *hits, Range *range, GError **error) {
    const char *text = range_text ? range_text : "", *colon = strrchr(text, ':');
    uint64_t start, end;
    bool has_addresses = parse_addresses(colon ? colon + 1 : text, &start, &end);
    g_autofree char *glob =
        has_addresses ? g_strndup(text, colon ? colon - text : 0) : g_strdup(text);
    *range = range_of_name(tables, hits, glob);
    if (!range->end && *glob)
        return fail(error,
                    "no record lies in a function or file named '%s'; give one that "
                    "'ptrace report buckets' lists, or addresses as in 0x1100-0x1200",
                    glob);
    if (!range->end)
        return fail(error,
                    "no record here has an instruction; 'ptrace profile -- COMMAND' samples them");
    if (!has_addresses)
        return true;
    *range = (Range){range->file, start, end};
    for (const Hit *hit = (Hit *)hits->data; !colon && hit < (Hit *)hits->data + hits->len; hit++)
        range->is_of_process |=
            hit->pc >= start && hit->pc < end && hit->pc != hit->address && start > UINT32_MAX;
    return start < end || fail(error, "the range '%s' ends before it starts", text);
}

static int by_address(const void *a, const void *b) {
    const Hit *one = a, *other = b;
    return (one->address > other->address) - (one->address < other->address);
}

static int by_count(const void *a, const void *b) {
    const Hit *one = a, *other = b;
    return (one->count < other->count) - (one->count > other->count);
}

// Leaves the hits within the range, in order. Returns the count of all, also those outside.
static uint64_t keep_range(GArray *hits, const Range *range) {
    uint64_t total = 0;
    for (unsigned i = hits->len; i--;) {
        Hit *hit = &g_array_index(hits, Hit, i);
        total += hit->count;
        hit->address = range->is_of_process ? hit->pc : hit->address;
        if (!hit->pc || (!range->is_of_process && hit->file != range->file) ||
            hit->address < range->start || hit->address >= range->end)
            g_array_remove_index_fast(hits, i);
    }
    g_array_sort(hits, by_address);
    return total;
}

typedef struct {
    uint64_t count;
    GArray *functions; // a Hit for each, or NULL
} Bucket;

static void add_hit(Bucket *bucket, const Hit *hit) {
    if (!bucket->functions)
        bucket->functions = g_array_new(false, false, sizeof(Hit));
    GArray *functions = bucket->functions;
    if (functions->len && g_array_index(functions, Hit, functions->len - 1).name == hit->name)
        g_array_index(functions, Hit, functions->len - 1).count += hit->count;
    else
        g_array_append_vals(functions, hit, 1);
    bucket->count += hit->count;
}

// The busiest first. Frees the list.
static void cell_functions(Table *table, const Tables *tables, GArray *list) {
    g_autoptr(GArray) functions = list;
    g_autoptr(GString) names = g_string_new(NULL);
    if (functions)
        g_array_sort(functions, by_count);
    for (unsigned i = 0; functions && i < functions->len; i++) {
        if (i == MOST_NAMES && table_output(table)->format == FORMAT_TEXT) {
            g_string_append_printf(names, " and %u more", functions->len - i);
            break;
        }
        g_string_append_printf(names, "%s%s", i ? "; " : "",
                               name_or_unknown(tables, g_array_index(functions, Hit, i).name));
    }
    cell_text(table, names->str);
}

static void write_rows(const Query *query, Output *output, GArray *hits, const Range *range) {
    const Tables *tables = query->trace->tables;
    bool is_sampled = main_events(query) == 1 << EVENT_SAMPLE;
    const TableColumn columns[] = {{"start", "start"},
                                   {"end", "end"},
                                   {"records", is_sampled ? "samples" : "records"},
                                   {"share", "share"},
                                   {NULL, ""},
                                   {"functions", "functions", .cut = CUT_END},
                                   {0}};
    uint64_t total = keep_range(hits, range), outside = total, fullest = 0;
    uint64_t last = range->end - range->start - 1;
    uint64_t width = MIN(last / bucket_count, UINT64_MAX - 1) + 1, count = last / width + 1;
    g_autofree Bucket *buckets = g_new0(Bucket, count);
    for (const Hit *hit = (Hit *)hits->data; hit < (Hit *)hits->data + hits->len; hit++) {
        Bucket *bucket = &buckets[(hit->address - range->start) / width];
        add_hit(bucket, hit);
        fullest = MAX(fullest, bucket->count);
        outside -= hit->count;
    }
    output_line(output, "Buckets of %s byte%s in %s:", pretty_count(width).text, plural(width),
                range->is_of_process ? "the process" : path_of(tables, range->file));
    Table *table = table_begin(output, "buckets", columns);
    for (uint64_t i = 0; i < count; i++) {
        cell_address(table, range->start + i * width);
        cell_address(table, i + 1 < count ? range->start + (i + 1) * width : range->end);
        cell_count(table, buckets[i].count);
        cell_share(table, share_of(buckets[i].count, total));
        cell_bar(table, share_of(buckets[i].count, fullest));
        cell_functions(table, tables, buckets[i].functions);
    }
    cell_none(table);
    cell_none(table);
    cell_count(table, outside);
    cell_share(table, share_of(outside, total));
    cell_bar(table, 0);
    cell_text(table, "[outside the range]");
    table_end(table);
}

static bool write_buckets(const Query *query, Output *output, GError **error) {
    if (bucket_count > MOST_BUCKETS)
        return fail(error, "--buckets may be at most %d", MOST_BUCKETS);
    g_autoptr(GArray) hits = find_hits(query, error);
    Range range;
    if (!hits || !find_range(query->trace->tables, hits, &range, error))
        return false;
    write_rows(query, output, hits, &range);
    if (!trace_has(query->trace, EVENT_SAMPLE) && !query->filter->events)
        output_line(output, "These are %s. For where the time goes, record with 'ptrace profile'.",
                    trace_has(query->trace, EVENT_ENTER) ? "calls"
                                                         : "the instructions that faulted");
    return true;
}

static const Report buckets = {
    {"buckets", "Samples by the address of their instruction", options},
    NEEDS_NOTHING,
    write_buckets,
};
REGISTER(reports, buckets);

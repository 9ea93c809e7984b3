// Reports on seeded random traces, against counts made the slow and obvious way.
#include "decode/writer.h"
#include "src/report/report.h"
#include "tests/unit/suite.h"

#include <jansson.h>
#include <unistd.h>

enum { RECORDS = 900, PAGES = 60, PAGE_SIZE = 16384, STEP = 1000000, SEEDS = 10 };
// The first half of the pages are a file's, mapped twice. The rest are the heap's.
enum { FILE_PAGES = PAGES / 2, LOW_MAPPING = 1, HIGH_MAPPING, HEAP_MAPPING };

typedef struct {
    Trace *trace;
    Batch *all;
} Sample;

static void sample_clear(Sample *sample) {
    trace_free(sample->trace);
    batch_free(sample->all);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static Tables *sample_tables(Info info) {
    Tables *tables = tables_new();
    info.page_size = PAGE_SIZE;
    *(Info *)tables_change(tables, TABLE_INFO, 0) = info;
    StringId path = tables_intern_string(tables, "/data");
    uint32_t file = tables_add(tables, TABLE_FILES,
                               &(File){path, .traits = FILE_SWEPT, .size = 40 * PAGE_SIZE - 1});
    for (uint64_t start = 1ULL << 30; start <= 2ULL << 30; start *= 2)
        tables_add(tables, TABLE_MAPPINGS,
                   &(Mapping){.region = tables_intern_region(tables, "/data", SPACE_FILE),
                              .file = file,
                              .start = start,
                              .end = start + 100 * PAGE_SIZE});
    tables_add(tables, TABLE_MAPPINGS,
               &(Mapping){.region = tables_intern_region(tables, "[heap]", SPACE_HEAP)});
    for (const char *const *name = (const char *[]){"first", "second", NULL}; *name; name++) {
        uint32_t function =
            tables_add(tables, TABLE_FUNCTIONS, &(Function){tables_intern_string(tables, *name)});
        tables_add(tables, TABLE_STACKS,
                   &(Stack){tables_add(tables, TABLE_FRAMES, &(Frame){0, function})});
    }
    return tables;
}

static Sample sample_new(uint32_t seed, Info info) {
    static const uint32_t kinds[] = {EVENT_IN, EVENT_IN, FLAG_MAJ, FLAG_ASYN, EVENT_OUT | FLAG_OUT};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree char *path = g_strdup_printf("/tmp/ptrace-reports-%d", getpid());
    g_autoptr(Tables) tables = sample_tables(info);
    g_autoptr(Writer) writer = writer_create(path, tables, NULL);
    for (uint32_t page = 0; page < PAGES; page++)
        writer_add_page(writer, &(Page){page < FILE_PAGES ? LOW_MAPPING : HEAP_MAPPING,
                                        page >= FILE_PAGES, page});
    Batch *all = batch_new(COLUMNS_WRITTEN & ~COLUMN_ADDRESS);
    all->count = RECORDS / (1 + seed % 2 * 9);
    for (uint32_t i = 0; i < all->count; i++) {
        all->page_number[i] = all->page[i] = g_rand_int_range(random, 0, PAGES);
        bool in_file = all->page[i] < FILE_PAGES;
        all->flags[i] =
            kinds[g_rand_int_range(random, 0, G_N_ELEMENTS(kinds))] | (in_file ? 0 : FLAG_PRIVATE);
        all->mapping[i] =
            in_file ? g_rand_int_range(random, LOW_MAPPING, HEAP_MAPPING) : HEAP_MAPPING;
        all->stack[i] = g_rand_int_range(random, 1, 3);
        all->time[i] = (uint64_t)i * STEP + 1;
    }
    ck_assert(writer_write(writer, all, NULL) && writer_finish(writer, NULL) &&
              writer_publish(writer, NULL));
    Sample sample = {trace_open(path, NULL), all};
    unlink(path);
    return sample;
}

static json_t *report_of(const Sample *sample, const char *name) {
    g_autoptr(Output) output = output_new(NULL, FORMAT_JSON);
    heading_write(output, sample->trace, NULL);
    ck_assert(
        report_write(report_named(name), &(Query){sample->trace, &(Filter){0}}, output, NULL));
    ck_assert(output_finish(output, NULL));
    json_t *document = json_loads(output->buffer->str, JSON_REJECT_DUPLICATES, NULL);
    ck_assert_ptr_nonnull(document);
    return document;
}

static uint64_t number(const json_t *row, const char *column) {
    ck_assert(json_is_integer(json_object_get(row, column)));
    return json_integer_value(json_object_get(row, column));
}

// The distinct pages among the references from `first` up to `end`; stack 0 stands for any.
static uint64_t pages_touched(const Batch *all, uint32_t first, uint32_t end, uint32_t stack,
                              uint32_t below) {
    uint64_t set = 0;
    for (uint32_t i = first; i < MIN(end, all->count); i++)
        if (flags_is_reference(all->flags[i]) && (!stack || all->stack[i] == stack) &&
            all->page[i] < below)
            set |= 1ULL << all->page[i];
    return set;
}

START_TEST(groups_count_a_shared_page_in_each) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_auto(Sample) sample = sample_new(seed, (Info){0});
        json_auto_t *functions = report_of(&sample, "functions"),
                    *summary = report_of(&sample, "summary");
        uint64_t page_ins = 0;
        size_t index;
        json_t *row;
        json_array_foreach(json_object_get(functions, "functions"), index, row) {
            uint32_t stack =
                strcmp(json_string_value(json_object_get(row, "function")), "first") ? 2 : 1;
            ck_assert_uint_eq(
                number(row, "distinct_pages"),
                __builtin_popcountll(pages_touched(sample.all, 0, RECORDS, stack, PAGES)));
            page_ins += number(row, "page_ins");
        }
        row = json_object_get(summary, "summary");
        ck_assert_uint_eq(number(row, "page_ins"), page_ins);
        ck_assert_uint_eq(page_ins + number(row, "async_ins") + number(row, "page_outs"),
                          sample.all->count);
    }
}
END_TEST

// The records between record i and the page-in or page-out that it follows; -1 if there is none.
static int64_t distance_back(const Batch *all, uint32_t i, bool from_page_out) {
    if (from_page_out ? flags_event(all->flags[i]) != EVENT_IN : !flags_is_reference(all->flags[i]))
        return -1;
    for (uint32_t before = i; before--;) {
        if (all->page[before] != all->page[i])
            continue;
        if (from_page_out)
            return all->flags[before] & FLAG_OUT ? (int64_t)(i - before - 1) : -1;
        if (flags_is_reference(all->flags[before]))
            return i - before - 1;
    }
    return -1;
}

static void check_distances(const Sample *sample, const char *name, bool from_page_out) {
    json_auto_t *report = report_of(sample, name);
    uint64_t unlisted = 0;
    for (uint32_t i = 0; i < sample->all->count; i++)
        unlisted += distance_back(sample->all, i, from_page_out) >= 0;
    ck_assert_uint_gt(unlisted, 0);
    size_t index;
    json_t *row;
    json_array_foreach(json_object_get(report, name), index, row) {
        uint64_t count = 0, least = number(row, "min_distance"), most = number(row, "max_distance");
        for (uint32_t i = 0; i < sample->all->count; i++) {
            uint64_t distance = distance_back(sample->all, i, from_page_out);
            count += distance >= least && distance <= most;
        }
        ck_assert_uint_eq(number(row, "count"), count);
        unlisted -= count;
    }
    ck_assert_uint_eq(unlisted, 0);
}

START_TEST(distances_equal_a_search_backward) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_auto(Sample) sample = sample_new(seed, (Info){0});
        check_distances(&sample, "refaults", false);
        check_distances(&sample, "thrashing", true);
    }
}
END_TEST

START_TEST(a_file_mapped_twice_counts_once) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_auto(Sample) sample = sample_new(seed, (Info){.level = LEVEL_TOUCHES});
        uint64_t touched = pages_touched(sample.all, 0, RECORDS, 0, FILE_PAGES), read = 0,
                 reads = 0;
        for (uint32_t i = 0; i < sample.all->count; i++) {
            if (sample.all->page[i] < FILE_PAGES && sample.all->flags[i] & (FLAG_MAJ | FLAG_ASYN)) {
                read |= 1ULL << sample.all->page[i];
                reads++;
            }
        }
        json_auto_t *report = report_of(&sample, "files");
        const json_t *row = json_array_get(json_object_get(report, "files"), 0);
        ck_assert_uint_eq(number(row, "mapped_pages"), 40);
        ck_assert_uint_eq(number(row, "touched_pages"), __builtin_popcountll(touched));
        ck_assert_uint_eq(number(row, "read_pages"), reads);
        ck_assert_uint_eq(number(row, "unused_pages"), __builtin_popcountll(read & ~touched));
    }
}
END_TEST

static uint64_t resident_before(const Batch *all, uint32_t end, uint32_t below) {
    uint64_t set = 0;
    for (uint32_t i = 0; i < MIN(end, all->count); i++) {
        if (all->page[i] < below && flags_is_reference(all->flags[i]))
            set |= 1ULL << all->page[i];
        else if (all->flags[i] & FLAG_OUT)
            set &= ~(1ULL << all->page[i]);
    }
    return set;
}

START_TEST(the_working_set_holds_only_watched_memory) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        bool sees_heap = seed % 3;
        uint32_t below = sees_heap ? PAGES : FILE_PAGES;
        g_auto(Sample) sample =
            sample_new(seed, (Info){LEVEL_REFERENCES, .traits = sees_heap ? TRAIT_ANON_REUSE : 0});
        json_auto_t *report = report_of(&sample, "working-set");
        ck_assert_uint_ge(json_array_size(json_object_get(report, "working-set")), 4);
        size_t index;
        json_t *row;
        json_array_foreach(json_object_get(report, "working-set"), index, row) {
            uint32_t first = number(row, "start_ns") / STEP,
                     end = (number(row, "end_ns") + STEP - 1) / STEP;
            int touched = __builtin_popcountll(pages_touched(sample.all, first, end, 0, below));
            ck_assert_uint_eq(number(row, "touched_pages"), touched);
            ck_assert_uint_eq(
                number(row, "resident_pages"),
                MAX(touched, __builtin_popcountll(resident_before(sample.all, end, below))));
        }
        g_autofree char *notes = json_dumps(json_object_get(report, "notes"), 0);
        ck_assert(sees_heap == !strstr(notes, "not watched: [heap]"));
        ck_assert(sees_heap == !strstr(notes, "--user-pager"));
    }
}
END_TEST

START_TEST(page_reports_say_what_the_trace_lacks) {
    g_auto(Sample) sample = sample_new(
        0, (Info){LEVEL_REFERENCES, .lost = 1234, .overwritten = 1, .sample_one_in = 16});
    static const char *const names[] = {"summary",   "regions", "functions",   "causes",
                                        "processes", "files",   "working-set", "refaults",
                                        "thrashing", "locality"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_auto_t *report = report_of(&sample, names[i]);
        g_autofree char *notes = json_dumps(json_object_get(report, "notes"), 0);
        ck_assert_ptr_nonnull(
            strstr(notes, "incomplete: 1,234 records lost; 1 older record overwritten"));
        ck_assert_ptr_nonnull(strstr(notes, "one page in 16"));
        ck_assert(json_is_false(json_object_get(json_object_get(report, "trace"), "complete")));
        ck_assert_ptr_nonnull(json_object_get(report, names[i]));
    }
}
END_TEST

SUITE(reports, groups_count_a_shared_page_in_each, distances_equal_a_search_backward,
      a_file_mapped_twice_counts_once, the_working_set_holds_only_watched_memory,
      page_reports_say_what_the_trace_lacks);

#include "decode/scan.h"
#include "decode/writer.h"
#include "tests/unit/suite.h"

#include <unistd.h>

enum { BLOCKS = 3, PER_BLOCK = 700, RECORDS = BLOCKS * PER_BLOCK, PAGES = 50, PAGE_SIZE = 16384 };

typedef struct {
    char *path;
    Batch *written; // all records, as the reader should give them
} Sample;

static void sample_clear(Sample *sample) {
    unlink(sample->path);
    g_free(sample->path);
    batch_free(sample->written);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static Tables *sample_tables(void) {
    Tables *tables = tables_new();
    ((Info *)tables_change(tables, TABLE_INFO, 0))->page_size = PAGE_SIZE;
    uint32_t process = tables_add(tables, TABLE_PROCESSES, &(Process){.pid = 7});
    tables_add(tables, TABLE_TASKS, &(Task){process, 7});
    tables_add(tables, TABLE_TASKS, &(Task){process, 8});
    uint32_t file = tables_add(tables, TABLE_FILES, &(File){tables_intern_string(tables, "/a/b")});
    tables_add(tables, TABLE_MAPPINGS,
               &(Mapping){.region = tables_intern_region(tables, "/a/b", SPACE_FILE),
                          .file = file,
                          .start = 1ULL << 40,
                          .offset = PAGE_SIZE});
    tables_add(tables, TABLE_MAPPINGS,
               &(Mapping){.region = tables_intern_region(tables, "[heap]", SPACE_HEAP)});
    return tables;
}

static Batch slice(const Batch *all, uint32_t first) {
    return (Batch){PER_BLOCK,
                   .page = all->page + first,
                   .flags = all->flags + first,
                   .mapping = all->mapping + first,
                   .task = all->task + first,
                   .time = all->time + first,
                   .address = all->address + first,
                   .duration = all->duration + first,
                   .page_number = all->page_number + first};
}

static Sample write_sample(uint32_t seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Sample sample = {g_strdup_printf("/tmp/ptrace-unit-%d", getpid()), batch_new(COLUMNS_WRITTEN)};
    g_autoptr(Tables) tables = sample_tables();
    g_autoptr(Writer) writer = writer_create(sample.path, tables, NULL);
    for (uint32_t page = 0; page < PAGES; page++)
        ck_assert_uint_eq(writer_add_page(writer, &(Page){1, false, page * 3}), page);
    Batch *all = sample.written;
    for (uint32_t i = 0; i < RECORDS; i++) {
        all->page[i] = g_rand_int_range(random, 0, PAGES);
        all->page_number[i] = all->page[i] * 3;
        all->flags[i] = i % 5                    ? EVENT_IN
                        : g_rand_boolean(random) ? FLAG_ASYN
                                                 : EVENT_OUT | FLAG_OUT;
        all->mapping[i] = g_rand_int_range(random, 1, 3);
        all->task[i] = g_rand_int_range(random, 1, 3);
        all->time[i] = (i ? all->time[i - 1] : 0) + 1 + (g_rand_int(random) >> seed);
        all->address[i] = (uint64_t)g_rand_int(random) << seed ^ g_rand_int(random);
        all->duration[i] = i % 9 ? 0 : UINT64_MAX >> seed;
    }
    for (uint32_t block = 0; block < BLOCKS; block++) {
        Batch part = slice(all, block * PER_BLOCK);
        ck_assert(writer_write(writer, &part, NULL));
    }
    tables_add(tables, TABLE_AMENDMENTS, &(Amendment){all->task[1], FLAG_MAJ, all->time[1], 99});
    all->flags[1] |= FLAG_MAJ;
    all->duration[1] = 99;
    ((Process *)tables_change(tables, TABLE_PROCESSES, 1))->end = 1234;
    ck_assert(writer_finish(writer, NULL) && writer_publish(writer, NULL));
    return sample;
}

// Checks each record that the scan gives against what was written, and returns their serials.
static GArray *read_serials(Trace *trace, const Filter *filter, ScanMode mode, const Batch *all) {
    GArray *serials = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(Scan) scan = scan_new(trace, filter, COLUMNS_READ, mode, NULL);
    for (const Batch *batch; (batch = scan_next(scan));) {
        bool same = true;
        for (uint32_t i = 0; i < batch->count; i++) {
            uint64_t at = batch->serial[i];
            same &= batch->page[i] == all->page[at] && batch->time[i] == all->time[at] &&
                    batch->address[i] == all->address[at] && batch->task[i] == all->task[at];
            if (trace->state == TRACE_WHOLE)
                same &=
                    batch->flags[i] == all->flags[at] && batch->duration[i] == all->duration[at];
        }
        ck_assert(same);
        g_array_append_vals(serials, batch->serial, batch->count);
    }
    ck_assert(scan_finish(scan, NULL));
    return serials;
}

START_TEST(reads_back_what_was_written) {
    for (uint32_t seed = 0; seed < 32; seed++) {
        g_auto(Sample) sample = write_sample(seed);
        g_autoptr(Trace) trace = trace_open(sample.path, NULL);
        ck_assert_int_eq(trace->state, TRACE_WHOLE);
        ck_assert_uint_eq(tables_process(trace->tables, 1)->end, 1234);
        g_autoptr(GArray) serials = read_serials(trace, NULL, seed % 2, sample.written);
        ck_assert_uint_eq(serials->len, RECORDS);
    }
}
END_TEST

START_TEST(filters_agree_with_a_plain_loop) {
    g_auto(Sample) sample = write_sample(20);
    const Batch *all = sample.written;
    g_autoptr(Trace) trace = trace_open(sample.path, NULL);
    g_autofree char *until = g_strdup_printf("%luns", all->time[1800]);
    char heap[] = "[heap]", eight[] = "8";
    Filter filter = {.regions = (char *[]){heap, NULL},
                     .tids = (char *[]){eight, NULL},
                     .until = until,
                     .last = 300};
    g_autoptr(GArray) serials = read_serials(trace, &filter, SCAN_REFERENCES, all);
    uint32_t next = serials->len;
    for (uint32_t i = 1800, passed = 0; passed < filter.last; i--) {
        if (all->mapping[i] != 2 || all->task[i] != 2)
            continue;
        passed++;
        if (flags_is_reference(all->flags[i]))
            ck_assert_uint_eq(g_array_index(serials, uint64_t, --next), i);
    }
    ck_assert_uint_eq(next, 0);
}
END_TEST

START_TEST(never_gives_a_wrong_record_from_a_harmed_file) {
    g_auto(Sample) sample = write_sample(24);
    g_autofree char *bytes = NULL;
    size_t size, salvaged = 0;
    ck_assert(g_file_get_contents(sample.path, &bytes, &size, NULL));
    for (size_t at = 0; at < size; at += at < 400 ? 3 : 211) {
        for (int cut = 0; cut < 2; cut++) {
            bytes[at] ^= 0x10;
            ck_assert(g_file_set_contents_full(sample.path, bytes, (gssize)size, 0, 0600, NULL));
            ck_assert_int_eq(truncate(sample.path, (off_t)(cut ? at : size)), 0);
            bytes[at] ^= 0x10;
            g_autoptr(Trace) trace = trace_open(sample.path, NULL);
            if (!trace)
                continue;
            ck_assert_int_eq(trace->state, cut ? TRACE_CUT_SHORT : TRACE_DAMAGED);
            g_autoptr(GArray) serials = read_serials(trace, NULL, 0, sample.written);
            ck_assert_uint_eq(serials->len, trace->records);
            salvaged += serials->len;
        }
    }
    ck_assert_uint_gt(salvaged, 0);
}
END_TEST

START_TEST(brackets_in_a_region_stand_for_themselves) {
    ck_assert(region_matches("[stack*", "[stack:12]") && region_matches("[heap]", "[heap]"));
    ck_assert(region_matches("lib[cm].so*", "/usr/lib/libm.so.6"));
    ck_assert(!region_matches("[heap]", "/tmp/a") && !region_matches("[heap]", "[anon]"));
}
END_TEST

SUITE(trace_file, reads_back_what_was_written, filters_agree_with_a_plain_loop,
      never_gives_a_wrong_record_from_a_harmed_file, brackets_in_a_region_stand_for_themselves);

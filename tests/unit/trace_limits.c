// Small traces that stand for much work.
#include "decode/block.h"
#include "decode/scan.h"
#include "decode/writer.h"
#include "tests/unit/suite.h"

#include <unistd.h>

static void strip_padding(const char *path) {
    g_autofree char *bytes = NULL;
    size_t size, kept = sizeof(FileHeader);
    ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
    BlockHeader header;
    for (size_t at = kept; at < size; at += sizeof header + header.size) {
        memcpy(&header, bytes + at, sizeof header);
        size_t length = header.type == BLOCK_PADDING ? 0 : sizeof header + header.size;
        memmove(bytes + kept, bytes + at, length);
        kept += length;
    }
    ck_assert(g_file_set_contents_full(path, bytes, (gssize)kept, 0, 0600, NULL));
}

static Trace *write_and_open(Tables *tables, const Batch *batch, bool is_padded, GError **error) {
    g_autofree char *path = g_strdup_printf("/tmp/ptrace-unit-%d", getpid());
    ((Info *)tables_change(tables, TABLE_INFO, 0))->page_size = 4096;
    g_autoptr(Writer) writer = writer_create(path, tables, NULL);
    writer_add_page(writer, &(Page){0});
    ck_assert(writer_write(writer, batch, NULL) && writer_finish(writer, NULL) &&
              writer_publish(writer, NULL));
    if (!is_padded)
        strip_padding(path);
    Trace *trace = trace_open(path, error);
    unlink(path);
    return trace;
}

static void assert_opens_only_with_padding(Tables *tables) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Trace) trace = write_and_open(tables, NULL, true, NULL);
    ck_assert(trace && trace->state == TRACE_WHOLE);
    ck_assert_ptr_null(write_and_open(tables, NULL, false, &error));
    ck_assert_ptr_nonnull(strstr(error->message, "beyond the format's limit"));
}

START_TEST(bounds_rows_by_the_size_of_the_file) {
    g_autoptr(Tables) tables = tables_new();
    g_array_set_size(tables->rows[TABLE_MAPPINGS], 1400000);
    assert_opens_only_with_padding(tables);
}
END_TEST

// Writers have not always padded.
START_TEST(opens_millions_of_small_rows_without_padding) {
    g_autoptr(Tables) tables = tables_new();
    g_array_set_size(tables->rows[TABLE_STACKS], 4000000);
    g_autoptr(Trace) trace = write_and_open(tables, NULL, false, NULL);
    ck_assert(trace && trace->state == TRACE_WHOLE);
}
END_TEST

START_TEST(bounds_text_by_the_size_of_the_file) {
    g_autofree char *name = g_strnfill(1000, 'x');
    g_autoptr(Tables) strings = tables_new();
    g_autoptr(Tables) marks = tables_new();
    Mark mark = {tables_intern_string(marks, name)};
    for (int i = 0; i < 200000; i++) {
        g_ptr_array_add(strings->strings, name);
        tables_add(marks, TABLE_MARKS, &mark);
    }
    assert_opens_only_with_padding(strings);
    assert_opens_only_with_padding(marks);
}
END_TEST

START_TEST(amends_many_records_of_one_time) {
    g_autoptr(Tables) tables = tables_new();
    g_autoptr(Batch) written = batch_new(COLUMN_TASK);
    g_array_set_size(tables->rows[TABLE_TASKS], 4);
    for (written->count = 0; written->count < BATCH_CAPACITY; written->count++)
        written->task[written->count] = written->count % 4;
    tables_add(tables, TABLE_AMENDMENTS, &(Amendment){3, FLAG_HUGE, 0, 1});
    for (uint32_t i = 0; i < 500000; i++)
        tables_add(tables, TABLE_AMENDMENTS, &(Amendment){i % 2 ? 1 : 3, FLAG_MAJ, 0, i});
    g_autoptr(Trace) trace = write_and_open(tables, written, true, NULL);
    g_autoptr(Scan) scan = scan_new(trace, NULL, COLUMN_FLAGS | COLUMN_DURATION, 0, NULL);
    const Batch *batch = scan_next(scan);
    const uint32_t flags[] = {0, FLAG_MAJ, 0, FLAG_MAJ | FLAG_HUGE};
    const uint64_t durations[] = {0, 499999, 0, 499998};
    ck_assert_mem_eq(batch->flags + BATCH_CAPACITY - 4, flags, sizeof flags);
    ck_assert_mem_eq(batch->duration + BATCH_CAPACITY - 4, durations, sizeof durations);
}
END_TEST

START_TEST(seeks_a_caller_only_so_far) {
    g_autoptr(Tables) tables = tables_new();
    uint32_t own = tables_add(tables, TABLE_FUNCTIONS, &(Function){0});
    uint32_t runtime = tables_add(tables, TABLE_FUNCTIONS, &(Function){.traits = FUNCTION_RUNTIME});
    for (uint32_t outer = 0; outer < 300; outer++)
        tables_add(
            tables, TABLE_STACKS,
            &(Stack){tables_add(tables, TABLE_FRAMES, &(Frame){outer, outer ? runtime : own})});
    ck_assert_uint_eq(tables_stack_caller(tables, 256), own);
    ck_assert_uint_eq(tables_stack_caller(tables, 257), runtime);
}
END_TEST

SUITE(trace_limits, opens_millions_of_small_rows_without_padding,
      bounds_rows_by_the_size_of_the_file, bounds_text_by_the_size_of_the_file,
      amends_many_records_of_one_time, seeks_a_caller_only_so_far);

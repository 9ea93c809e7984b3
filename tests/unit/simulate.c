// From a trace to the models: what only a recorded trace holds, written here by hand.
#include "decode/writer.h"
#include "src/simulate/eviction.h"
#include "src/simulate/faults.h"
#include "src/simulate/layout.h"
#include "src/simulate/miss_curve.h"
#include "src/simulate/simulation.h"
#include "tests/unit/suite.h"

#include <unistd.h>

enum { PAGE_BYTES = 4096, FILE_MAPPING = 1, HEAP_MAPPING, DATA_MAPPING, PARENT = 1, CHILD };
enum { RETAKEN = FLAG_PRIVATE | GIVEN_BACK_MUNMAP << RETAKEN_SHIFT, OUT = EVENT_OUT | FLAG_OUT };

// Ids 0 to 3. The child's heap page is at the parent's address; the last is a copy of the first.
static const Page pages[] = {{FILE_MAPPING, false, 5},
                             {HEAP_MAPPING, true, 0x200},
                             {HEAP_MAPPING, true, 0x200},
                             {DATA_MAPPING, true, 0x301}};

typedef struct {
    uint32_t page, flags;
} Step;

static Tables *make_tables(Info info) {
    Tables *tables = tables_new();
    info.page_size = PAGE_BYTES;
    *(Info *)tables_change(tables, TABLE_INFO, 0) = info;
    for (uint32_t pid = PARENT; pid <= CHILD; pid++)
        tables_add(tables, TABLE_TASKS,
                   &(Task){tables_add(tables, TABLE_PROCESSES, &(Process){pid}), pid});
    uint32_t file = tables_add(tables, TABLE_FILES, &(File){tables_intern_string(tables, "/f")});
    Mapping mappings[] = {
        {PARENT, tables_intern_region(tables, "/f", SPACE_FILE), file, .start = 0x100000,
         .end = 0x110000},
        {PARENT, tables_intern_region(tables, "[heap]", SPACE_HEAP), .start = 0x200000,
         .end = 0x210000},
        {PARENT, tables_intern_region(tables, "/f", SPACE_DATA), file, .start = 0x300000,
         .end = 0x302000, .offset = 0x4000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mappings); i++)
        tables_add(tables, TABLE_MAPPINGS, &mappings[i]);
    return tables;
}

static Trace *make_trace(Info info, const Step *steps, uint32_t count) {
    g_autofree char *path = g_strdup_printf("%s/ptrace-simulate-%d", g_get_tmp_dir(), getpid());
    g_autoptr(Tables) tables = make_tables(info);
    g_autoptr(Writer) writer = writer_create(path, tables, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        writer_add_page(writer, &pages[i]);
    g_autoptr(Batch) batch = batch_new(COLUMN_PAGE | COLUMN_FLAGS | COLUMN_MAPPING | COLUMN_TASK);
    for (batch->count = 0; batch->count < count; batch->count++) {
        Step step = steps[batch->count];
        batch->page[batch->count] = step.page;
        batch->flags[batch->count] = step.flags | (pages[step.page].is_private ? FLAG_PRIVATE : 0);
        batch->mapping[batch->count] = pages[step.page].mapping;
        batch->task[batch->count] = step.page == 2 ? CHILD : PARENT;
    }
    ck_assert(writer_write(writer, batch, NULL) && writer_finish(writer, NULL) &&
              writer_publish(writer, NULL));
    Trace *trace = trace_open(path, NULL);
    unlink(path);
    return trace;
}

#define TRACE_OF(info, ...)                                                                        \
    make_trace(info, (Step[]){__VA_ARGS__}, sizeof((Step[]){__VA_ARGS__}) / sizeof(Step))

static const Info REFERENCES = {.level = LEVEL_REFERENCES};

START_TEST(a_retaken_page_is_a_first_reference_and_readahead_is_none) {
    g_autoptr(Trace) trace = TRACE_OF(REFERENCES, {0, FLAG_ASYN}, {1}, {1}, {1, RETAKEN}, {1},
                                      {1, RETAKEN}, {1, OUT}, {1});
    PolicyRun runs[POLICY_COUNT];
    for (PolicyId policy = 0; policy < POLICY_COUNT; policy++)
        runs[policy] = (PolicyRun){policy, 100};
    Census census;
    ck_assert(simulate_policies(&(Query){trace, &(Filter){0}}, runs, POLICY_COUNT, &census, NULL));
    ck_assert_uint_eq(census.references, 6);
    ck_assert_uint_eq(census.first_references, 3);
    for (PolicyId policy = 0; policy < POLICY_COUNT; policy++)
        ck_assert_uint_eq(runs[policy].misses, 3);

    FaultTotals totals;
    ck_assert(faults_feed(&(Faults){&(Query){trace, &(Filter){0}}, UNTIL_PAGED_OUT}, NULL, NULL,
                          &totals, NULL));
    ck_assert_uint_eq(totals.faults, 4);
    ck_assert(faults_feed(&(Faults){&(Query){trace, &(Filter){0}}, 2}, NULL, NULL, &totals, NULL));
    ck_assert_uint_eq(totals.faults, 3);
}
END_TEST

START_TEST(pages_are_neighbours_only_within_a_file_or_an_address_space) {
    g_autoptr(Trace) trace = TRACE_OF(REFERENCES, {0}, {1}, {2}, {3});
    g_autoptr(Arena) arena = arena_new();
    NamedLayout named;
    const Layout *layout = &named.layout;
    ck_assert(layout_build(&named, arena, trace, LAYOUT_MEMORY, NULL));
    for (uint32_t page = 0; page < 4; page++) {
        const Extent *extent = &layout->extents[layout->places[page].extent];
        ck_assert_str_eq(named.region_names[extent->region], page % 3 ? "[heap]" : "/f");
        ck_assert_uint_eq(extent->length, page == 3 ? 2 : 16);
        ck_assert_uint_eq(layout->places[page].position % MAX_REACH, pages[page].number);
        for (uint32_t other = 0; other < 4; other++)
            ck_assert(extent_holds(extent, layout->places[other].position) == (other == page));
    }
    ck_assert(layout_build(&named, arena, trace, LAYOUT_FILES, NULL));
    ck_assert_uint_eq(layout->places[3].position, layout->places[0].position);
}
END_TEST

START_TEST(the_curve_leaves_out_what_was_not_watched) {
    g_autoptr(Trace) trace = TRACE_OF(REFERENCES, {0}, {1}, {2}, {0});
    g_autoptr(MissCurve) curve = miss_curve_new(&(Query){trace, &(Filter){0}}, NULL);
    ck_assert_uint_eq(curve->census.references, 2);
    ck_assert_uint_eq(miss_curve_at(curve, 1), 1);
    ck_assert_uint_eq(curve->left_out->len, 1);
    ck_assert_str_eq(curve->left_out->pdata[0], "[heap]");
}
END_TEST

START_TEST(a_sample_is_scaled_and_called_rough) {
    Info sampled = {.level = LEVEL_REFERENCES, .traits = TRAIT_ANON_REUSE, .sample_one_in = 16};
    g_autoptr(Trace) trace = TRACE_OF(sampled, {0}, {1}, {2}, {0}, {1}, {2});
    g_autoptr(MissCurve) curve = miss_curve_new(&(Query){trace, &(Filter){0}}, NULL);
    PolicyRun runs[] = {{POLICY_lru, 2 * 16}, {POLICY_lru, 3 * 16}};
    Census census;
    ck_assert(simulate_policies(&(Query){trace, &(Filter){0}}, runs, 2, &census, NULL));
    ck_assert_uint_eq(census.references, 6 * 16);
    ck_assert_uint_eq(curve->enough_pages, 3 * 16);
    for (int i = 0; i < 2; i++) {
        ck_assert_uint_eq(runs[i].misses, (i ? 3 : 6) * 16);
        ck_assert_uint_eq(miss_curve_at(curve, runs[i].memory_pages), runs[i].misses);
    }
    g_autoptr(Output) output = output_new(NULL, FORMAT_TEXT);
    warn_if_scaled(output, trace, &census);
    ck_assert_ptr_nonnull(strstr(output->buffer->str, "scaled by 16, from 3 sampled pages"));
    ck_assert_ptr_nonnull(strstr(output->buffer->str, "rough"));
}
END_TEST

SUITE(simulate, a_retaken_page_is_a_first_reference_and_readahead_is_none,
      pages_are_neighbours_only_within_a_file_or_an_address_space,
      the_curve_leaves_out_what_was_not_watched, a_sample_is_scaled_and_called_rough);

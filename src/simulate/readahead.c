#include "src/simulate/readahead.h"

#include "src/simulate/faults.h"
#include "src/simulate/layout.h"
#include "src/simulate/simulation.h"

enum { LINUX_READAHEAD_KB = 128 };
#define NOT_GIVEN UINT64_MAX

static uint64_t readahead_option = NOT_GIVEN;
static uint32_t shown_advice; // bit 1 << MapAdvice

typedef struct {
    Readahead *models[ADVICE_COUNT];
    ReadaheadCounts *counts[ADVICE_COUNT]; // by file
} Sweep;

uint64_t default_readahead_kb(const Trace *trace) {
    uint32_t recorded = tables_info(trace->tables)->readahead_kb;
    return recorded ? recorded : LINUX_READAHEAD_KB;
}

static ReadaheadFile *describe_files(Arena *arena, const Tables *tables) {
    uint32_t count = tables_count(tables, TABLE_FILES), page_size = tables_info(tables)->page_size;
    ReadaheadFile *files = ARENA_NEW(arena, ReadaheadFile, count);
    files[0].is_skipped = tables_info(tables)->level != LEVEL_IMPORTED || count > 1;
    for (uint32_t id = 1; id < count; id++)
        files[id].pages = size_in_pages((Size){tables_file(tables, id)->size, true}, page_size);
    for (uint32_t id = 1; id < tables_count(tables, TABLE_MAPPINGS); id++) {
        const Mapping *mapping = tables_mapping(tables, id);
        files[mapping->file].is_loaded |= mapping->file && mapping->image == mapping->file;
    }
    return files;
}

static void feed(void *state, const uint32_t *changes, uint32_t count) {
    const Sweep *sweep = state;
    for (MapAdvice advice = 0; advice < ADVICE_COUNT; advice++)
        readahead_feed(sweep->models[advice], changes, count, sweep->counts[advice]);
}

static int by_pages_read(const void *a, const void *b) {
    return larger_first(((const FileReads *)a)->advised->read,
                        ((const FileReads *)b)->advised->read);
}

static GArray *list_files(const Sweep *sweep, const NamedLayout *named) {
    GArray *rows = g_array_new(false, false, sizeof(FileReads));
    for (uint32_t file = 0; file < named->layout.region_count; file++) {
        FileReads row = {file, file ? named->region_names[file] : "[imported]"};
        for (MapAdvice advice = 0; advice < ADVICE_COUNT; advice++)
            row.advised[advice] = sweep->counts[advice][file];
        if (row.advised->touched)
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, by_pages_read);
    return rows;
}

GArray *simulate_readahead(const Query *query, uint64_t readahead_kb, GError **error) {
    uint64_t page_size = tables_info(query->trace->tables)->page_size;
    g_autoptr(Arena) arena = arena_new();
    NamedLayout named;
    if (!check_limit("read_ahead_kb", readahead_kb, MAX_READAHEAD_PAGES * page_size / 1024,
                     error) ||
        !layout_build(&named, arena, query->trace, LAYOUT_FILES, error))
        return NULL;
    const ReadaheadFile *files = describe_files(arena, query->trace->tables);
    Sweep sweep;
    for (MapAdvice advice = 0; advice < ADVICE_COUNT; advice++) {
        sweep.models[advice] =
            readahead_new(arena, &named.layout, files, advice, readahead_kb * 1024 / page_size);
        sweep.counts[advice] = ARENA_NEW(arena, ReadaheadCounts, named.layout.region_count);
    }
    return faults_feed(&(Faults){query, NEVER_EVICTED}, feed, &sweep, NULL, error)
               ? list_files(&sweep, &named)
               : NULL;
}

static void write_file(Table *table, const FileReads *file, uint32_t page_size) {
    for (MapAdvice advice = 0; advice < ADVICE_COUNT; advice++) {
        const ReadaheadCounts *counts = &file->advised[advice];
        if (shown_advice && !(shown_advice >> advice & 1))
            continue;
        cell_text(table, file->path);
        cell_text(table, map_advice_names[advice]);
        cell_count(table, counts->major_faults);
        cell_bytes(table, counts->read * page_size);
        cell_bytes(table, counts->touched * page_size);
        cell_share(table, share_of(counts->touched, counts->read));
    }
}

static bool write_readahead(const Query *query, Output *output, GError **error) {
    static const TableColumn columns[] = {{"file", "file"},
                                          {"advice", "advice"},
                                          {"major_faults", "major faults"},
                                          {"bytes_read", "read"},
                                          {"bytes_touched", "touched"},
                                          {"used_share", "used"},
                                          {0}};
    if (!check_unsampled(query->trace, "readahead", error))
        return false;
    uint32_t page_size = tables_info(query->trace->tables)->page_size;
    uint64_t kb =
        readahead_option == NOT_GIVEN ? default_readahead_kb(query->trace) : readahead_option;
    g_autoptr(GArray) files = simulate_readahead(query, kb, error);
    if (!files)
        return false;
    output_line(output, "What faults would read if every file started cold, with read_ahead_kb %s:",
                pretty_count(kb).text);
    Table *table = table_begin(output, "readahead", columns);
    FileReads total = {.path = "total"};
    for (unsigned i = 0; i < files->len; i++) {
        const FileReads *file = &g_array_index(files, FileReads, i);
        if (i < query_rows(query, files->len))
            write_file(table, file, page_size);
        for (MapAdvice advice = 0; advice < ADVICE_COUNT; advice++) {
            total.advised[advice].touched += file->advised[advice].touched;
            total.advised[advice].read += file->advised[advice].read;
            total.advised[advice].major_faults += file->advised[advice].major_faults;
        }
    }
    write_file(table, &total, page_size);
    table_end(table);
    note_rows_left_out(query, output, files->len);
    return true;
}

static const Option options[] = {
    {"readahead-kb", 0, "KB", "The disk's read_ahead_kb (default: as when recorded)", option_whole,
     &readahead_option},
    {"advice", 0, "ADVICE", "Show only this madvise advice: normal, random, sequential",
     option_choices, &shown_advice, map_advice_names},
    ROW_OPTIONS,
    {0},
};

static const Report readahead_report = {
    {"readahead", "Major faults and bytes read by Linux's readahead, per file and advice", options},
    NEEDS_TOUCHES,
    write_readahead};
REGISTER(simulations, readahead_report);

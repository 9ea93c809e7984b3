#include "src/convert/importer.h"
#include "src/convert/number.h"
#include "src/convert/perf_line.h"
#include "src/convert/rows.h"

#include <string.h>

#define HOW_TO_PRINT "record with 'perf record -d', and print with 'perf script -F +addr,+pid'"

enum { MAX_CHAIN = 4096 }; // perf stops at 127 unless told otherwise

typedef struct {
    uint32_t function, offset;
} ChainFrame;

// A sample is complete only when the next begins, since a call chain or a completion may follow.
typedef struct {
    Import *import;
    Rows *rows;
    ImportedRecord record;
    uint64_t record_line; // 0 while there is none
    uint64_t pc, epoch;
    GArray *chain;
    bool needs_chain; // its one address is a data address only if a call chain follows
    bool skips_chain; // the frames that follow belong to a sample that was left out
    bool saw_entries; // of page-faults, which minor-faults and major-faults then repeat
    bool saw_sample, saw_faults, lacks_pids;
} Reader;

static bool is_kernel_address(uint64_t address) {
    return address >> 63;
}

static bool is_runtime_file(const char *file) {
    const char *slash = strrchr(file, '/'), *name = slash ? slash + 1 : file;
    static const char *const prefixes[] = {"libc.so", "libc-2", "ld-", "libstdc++", "[kernel"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

static void add_frame(Reader *reader, const PerfPlace *place) {
    bool is_kernel = is_kernel_address(place->address);
    if (!reader->chain->len) {
        reader->pc = place->address;
        reader->record.flags |= is_kernel ? FLAG_KERN : 0;
    }
    bool is_named = *place->symbol && strcmp(place->symbol, "[unknown]") != 0;
    bool is_in_file = place->file[0] == '/' && place->file[1] != '/';
    const char *name = is_named ? place->symbol : is_in_file ? place->file : "[unknown]";
    ChainFrame frame = {rows_function(reader->rows, name, place->file,
                                      is_kernel || *name == '[' || is_runtime_file(place->file)),
                        place->offset};
    g_array_append_val(reader->chain, frame);
}

static bool finish_sample(Reader *reader, GError **error) {
    if (!reader->record_line)
        return true;
    if (reader->needs_chain && !reader->chain->len)
        return source_fail(&(Source){reader->import->source->name, .line = reader->record_line},
                           error, NULL, "the sample has no data address: " HOW_TO_PRINT);
    uint32_t frame = 0;
    for (unsigned i = reader->chain->len; i--;) {
        const ChainFrame *link = &g_array_index(reader->chain, ChainFrame, i);
        frame = rows_frame(reader->rows, frame, link->function, link->offset);
    }
    reader->record.stack = reader->chain->len ? rows_stack(reader->rows, frame, reader->pc) : 0;
    g_array_set_size(reader->chain, 0);
    return import_record(reader->import, &reader->record, error);
}

static uint32_t find_mapping(Reader *reader, uint32_t task, const char *file) {
    if (!*file || !strcmp(file, "[unknown]"))
        return rows_open_mapping(reader->rows, task, IMPORTED_REGION, SPACE_ANON);
    if (!strcmp(file, "//anon"))
        return rows_open_mapping(reader->rows, task, "[anon]", SPACE_ANON);
    Space space = *file == '/'                       ? SPACE_FILE
                  : !strcmp(file, "[heap]")          ? SPACE_HEAP
                  : g_str_has_prefix(file, "[stack") ? SPACE_STACK
                  : g_str_has_prefix(file, "[anon")  ? SPACE_ANON
                                                     : SPACE_KERNEL;
    return rows_open_mapping(reader->rows, task, file, space);
}

static void begin_sample(Reader *reader, const PerfLine *sample, uint32_t flags) {
    if (!reader->saw_sample && sample->has_time) {
        import_info(reader->import)->traits &= ~TRAIT_NO_CLOCK;
        reader->epoch = sample->time;
    }
    reader->saw_sample = true;
    reader->lacks_pids |= !sample->pid;
    const PerfPlace *data = &sample->places[0];
    uint32_t task = rows_task(reader->rows, sample->pid ? sample->pid : sample->tid, sample->tid,
                              sample->command);
    reader->record = (ImportedRecord){.address = data->address,
                                      .time = sample->time - MIN(sample->time, reader->epoch),
                                      .flags = flags | FLAG_PRIVATE,
                                      .mapping = find_mapping(reader, task, data->file),
                                      .task = task};
    reader->record_line = reader->import->source->line;
    reader->needs_chain = *data->symbol || *data->file;
    if (sample->place_count > 1)
        add_frame(reader, &sample->places[1]);
}

static bool read_sample(Reader *reader, char *line, GError **error) {
    const Source *source = reader->import->source;
    PerfLine sample;
    if (!perf_parse_sample(line, &sample))
        return source_fail(source, error, g_strstrip(line),
                           "is not a sample with an address: " HOW_TO_PRINT);
    bool is_major = g_str_has_prefix(sample.event, "major-faults");
    bool is_completion = is_major || g_str_has_prefix(sample.event, "minor-faults");
    bool is_fault = strstr(sample.event, "faults");
    reader->saw_faults |= is_fault;
    if (*sample.event && !is_fault && !sample.places[0].address)
        return source_fail(source, error, sample.event,
                           "gives no data addresses: record the event page-faults");
    reader->saw_entries |=
        g_str_has_prefix(sample.event, "page-faults") || g_str_has_prefix(sample.event, "faults");
    reader->skips_chain = is_completion && reader->saw_entries;
    if (reader->skips_chain) {
        if (is_major && sample.places[0].address == reader->record.address)
            reader->record.flags |= FLAG_MAJ;
        return true;
    }
    if (!finish_sample(reader, error))
        return false;
    begin_sample(reader, &sample, is_major ? FLAG_MAJ : 0);
    return true;
}

static bool read_line(Reader *reader, char *line, GError **error) {
    static const char lost_label[] = "PERF_RECORD_LOST lost ";
    const char *first = line + strspn(line, " \t"), *lost = strstr(line, lost_label);
    uint64_t count;
    if (lost && scan_number(lost + strlen(lost_label), 10, &count))
        import_info(reader->import)->lost += count;
    if (!*first || *first == '#' || strstr(line, "PERF_RECORD_"))
        return true;
    PerfPlace frame;
    if (*line != '\t' || !reader->record_line || !perf_parse_frame(line, &frame))
        return read_sample(reader, line, error);
    import_info(reader->import)->stacks = STACKS_FULL;
    if (!reader->skips_chain)
        add_frame(reader, &frame);
    return reader->chain->len <= MAX_CHAIN ||
           source_fail(reader->import->source, error, NULL,
                       "the call chain has more than %d frames", MAX_CHAIN);
}

static void add_note(Tables *tables, NoteKind kind, const char *text) {
    tables_add(tables, TABLE_NOTES, &(Note){kind, .text = tables_intern_string(tables, text)});
}

static bool read_perf_script(Import *import, GError **error) {
    g_autoptr(Rows) rows = rows_new(import->tables);
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(ChainFrame));
    Reader reader = {import, rows, .chain = chain};
    for (char *line; (line = source_raw_line(import->source));)
        if (!read_line(&reader, line, error))
            return false;
    if (reader.lacks_pids)
        add_note(import->tables, NOTE_REMARK,
                 "perf printed no pids (-F +pid), so threads and processes look alike");
    if (reader.saw_faults)
        add_note(import->tables, NOTE_UNWATCHED,
                 "the re-use of pages, since these are page faults");
    return finish_sample(&reader, error);
}

static const Importer perf_script = {{"perf-script", "the output of perf script -F +addr,+pid"},
                                     .columns = COLUMNS_OF_RECORD,
                                     .read = read_perf_script};
REGISTER(importers, perf_script);

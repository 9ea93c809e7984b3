#include "src/convert/csv_layout.h"
#include "src/convert/number.h"
#include "src/convert/ordering.h"
#include "src/convert/rows.h"

#include <string.h>

typedef struct {
    Import *import;
    Csv *csv;
    CsvLayout layout;
    Rows *rows;
    Ordering *ordering;
    unsigned radix;
    IdMap copied; // the file pages that a process has copied, by copy_key()
    uint64_t epoch;
    bool has_epoch;
} Reader;

static bool has(const Reader *reader, CsvField field) {
    return reader->layout.columns[field] >= 0;
}

static const char *text_of(const Reader *reader, CsvField field) {
    return csv_field(reader->csv, reader->layout.columns[field]);
}

// Without the apostrophe that keeps a spreadsheet from calculating it.
static const char *name_of(const Reader *reader, CsvField field) {
    const char *text = text_of(reader, field);
    if (*text != '\'')
        return text;
    char first = text[1 + strspn(text + 1, " ")];
    return text + (first && strchr("=+-@", first));
}

// An empty field is 0, unless the order of the rows depends on it.
static bool read_number(const Reader *reader, CsvField field, uint64_t limit, uint64_t *number,
                        GError **error) {
    const char *text = text_of(reader, field);
    *number = 0;
    bool is_optional = !has(reader, field) || (field != FIELD_SERIAL && field != FIELD_TIME);
    return (!*text && is_optional) || (parse_number(text, 10, number) && *number <= limit) ||
           source_fail(reader->csv->source, error, text, "is not a valid %s",
                       csv_field_names[field]);
}

// A word that is not among `names` is an error in our own listing, and -1 in anyone else's file.
static bool read_word(const Reader *reader, CsvField field, const char *word, size_t length,
                      const char *const *names, int *index, GError **error) {
    for (*index = 0; names[*index]; ++*index)
        if (!g_ascii_strncasecmp(word, names[*index], length) && !names[*index][length])
            return true;
    *index = -1;
    return !length || !reader->layout.is_listing ||
           source_fail(reader->csv->source, error, word, "is not valid in the column %s",
                       csv_field_names[field]);
}

static bool read_choice(const Reader *reader, CsvField field, const char *const *names, int *index,
                        GError **error) {
    const char *word = text_of(reader, field);
    return read_word(reader, field, word, strlen(word), names, index, error);
}

static bool read_flags(const Reader *reader, uint32_t *flags, GError **error) {
    int index;
    if (!read_choice(reader, FIELD_EVENT, event_names, &index, error))
        return false;
    *flags = index == EVENT_OUT ? EVENT_OUT | FLAG_OUT : MAX(index, EVENT_IN);
    *flags |= g_ascii_strcasecmp(text_of(reader, FIELD_INFERRED), "true") ? 0 : FLAG_INFERRED;
    for (const char *word = text_of(reader, FIELD_FLAGS); *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (!read_word(reader, FIELD_FLAGS, word, length, flag_names, &index, error))
            return false;
        *flags |= index < 0 ? 0 : FLAG_OUT << index;
        word += length;
    }
    return true;
}

static bool read_address(const Reader *reader, ImportedRecord *record, GError **error) {
    const Source *source = reader->csv->source;
    CsvField place = reader->layout.place;
    const char *text = text_of(reader, place);
    if (!*text)
        return !flags_has_page(record->flags) ||
               source_fail(source, error, NULL, "the %s is missing", csv_field_names[place]);
    if (!parse_place(source, text, reader->radix, &record->address, error))
        return false;
    return place == FIELD_ADDRESS ||
           !__builtin_mul_overflow(record->address, reader->import->options->page_size,
                                   &record->address) ||
           source_fail(source, error, text, "is a page beyond 64-bit addresses");
}

static bool read_task(const Reader *reader, ImportedRecord *record, GError **error) {
    uint64_t pid, tid;
    if (!read_number(reader, FIELD_PID, UINT32_MAX, &pid, error) ||
        !read_number(reader, FIELD_TID, UINT32_MAX, &tid, error))
        return false;
    record->task = rows_task(reader->rows, pid, tid, "");
    return true;
}

static bool read_mapping(const Reader *reader, ImportedRecord *record, GError **error) {
    int space;
    uint64_t offset;
    if (!read_choice(reader, FIELD_SPACE, space_names, &space, error) ||
        !read_number(reader, FIELD_OFFSET, UINT64_MAX, &offset, error))
        return false;
    const char *region = name_of(reader, FIELD_REGION);
    space = space >= 0 ? space : *region == '/' ? SPACE_FILE : SPACE_ANON;
    if (!*region && !flags_has_page(record->flags))
        record->mapping = 0;
    else if (!*region && !record->task)
        record->mapping = reader->import->everywhere;
    else if (!*text_of(reader, FIELD_OFFSET) || !strcmp(region, IMPORTED_REGION))
        record->mapping = rows_open_mapping(reader->rows, record->task,
                                            *region ? region : IMPORTED_REGION, space);
    else
        record->mapping =
            rows_placed_mapping(reader->rows, record->task, region, space, record->address, offset);
    return true;
}

static bool read_stack(const Reader *reader, ImportedRecord *record, GError **error) {
    uint64_t pc;
    if (!read_number(reader, FIELD_PC, UINT64_MAX, &pc, error))
        return false;
    Rows *rows = reader->rows;
    const char *name = name_of(reader, FIELD_FUNCTION), *caller = name_of(reader, FIELD_CALLER);
    if (!*name && !*caller && !pc)
        return true;
    bool passes_blame = *caller && strcmp(name, caller) != 0;
    uint32_t outer =
        passes_blame ? rows_frame(rows, 0, rows_function(rows, caller, "", false), 0) : 0;
    uint32_t function = rows_function(rows, name, "", passes_blame);
    record->stack = rows_stack(rows, rows_frame(rows, outer, function, 0), pc);
    return true;
}

static uint32_t read_datum(const Reader *reader) {
    Tables *tables = reader->import->tables;
    const char *section = name_of(reader, FIELD_SECTION),
               *variable = name_of(reader, FIELD_VARIABLE);
    if (!*section && !*variable)
        return 0;
    Datum datum = {tables_intern_string(tables, section), tables_intern_string(tables, variable)};
    return tables_intern(tables, TABLE_DATA, &datum);
}

// A process's number goes in the bits that a user address leaves free.
static uint64_t copy_key(const Reader *reader, const Mapping *mapping, uint64_t address) {
    return address / reader->import->options->page_size ^ (uint64_t)mapping->process << 44;
}

// What depends on earlier records is settled here, where they come oldest first.
static bool deliver(void *context, ImportedRecord *record, GError **error) {
    Reader *reader = context;
    const Mapping *mapping = tables_mapping(reader->import->tables, record->mapping);
    uint64_t key = copy_key(reader, mapping, record->address);
    if (mapping->file && record->flags & FLAG_TRAN)
        *idmap_claim(&reader->copied, key) = mapping->file;
    if (flags_has_page(record->flags) &&
        (!mapping->file || idmap_find(&reader->copied, key) == mapping->file))
        record->flags |= FLAG_PRIVATE;
    if (!reader->has_epoch && !reader->layout.is_listing)
        reader->epoch = record->time;
    reader->has_epoch = true;
    record->time -= reader->epoch;
    return import_record(reader->import, record, error);
}

static bool check_width(const Reader *reader, GError **error) {
    unsigned width = reader->csv->fields->len, expected = reader->layout.width;
    while (width > expected && !*csv_field(reader->csv, (int)width - 1))
        width--;
    // Some programs leave out empty fields at a row's end. We do not, so ours was cut short.
    return width == expected || (width < expected && !reader->layout.is_listing) ||
           source_fail(reader->csv->source, error, NULL,
                       "the row has %u fields, and the first has %u", width, expected);
}

static bool read_row(Reader *reader, GError **error) {
    ImportedRecord record = {.datum = read_datum(reader)};
    uint64_t serial;
    if (!check_width(reader, error) || !read_flags(reader, &record.flags, error) ||
        !read_address(reader, &record, error) || !read_task(reader, &record, error) ||
        !read_mapping(reader, &record, error) || !read_stack(reader, &record, error) ||
        !read_number(reader, FIELD_SERIAL, UINT64_MAX, &serial, error) ||
        !read_number(reader, FIELD_TIME, INT64_MAX, &record.time, error) ||
        !read_number(reader, FIELD_DURATION, INT64_MAX, &record.duration, error))
        return false;
    uint64_t key = has(reader, FIELD_SERIAL) ? serial
                   : has(reader, FIELD_TIME) ? record.time
                                             : reader->csv->source->line;
    return ordering_add(reader->ordering, key, &record, error);
}

static unsigned find_radix(const Reader *reader) {
    if (reader->import->options->radix)
        return reader->import->options->radix;
    if (reader->layout.place == FIELD_PAGE)
        return 10;
    g_autoptr(Source) preview = source_preview(reader->csv->source);
    g_autoptr(Csv) csv = csv_new(preview, reader->csv->separator);
    RadixEvidence evidence = {0};
    radix_observe(&evidence, reader->layout.lacks_header ? text_of(reader, FIELD_ADDRESS) : "");
    while (csv_next(csv))
        radix_observe(&evidence, csv_field(csv, reader->layout.columns[FIELD_ADDRESS]));
    return radix_conclude(&evidence);
}

static bool read_csv(Import *import, GError **error) {
    g_autoptr(Csv) csv = csv_new(import->source, 0);
    g_autoptr(Rows) rows = rows_new(import->tables);
    Reader reader = {import, csv, .rows = rows};
    g_autoptr(Ordering) ordering = reader.ordering = ordering_new(import->source, deliver, &reader);
    if (!csv_read_header(csv, import->options, &reader.layout, error))
        return false;
    if (has(&reader, FIELD_TIME))
        import_info(import)->traits &= ~TRAIT_NO_CLOCK;
    if (has(&reader, FIELD_CALLER))
        import_info(import)->stacks = STACKS_CALLER;
    reader.radix = find_radix(&reader);
    bool is_good = !reader.layout.lacks_header || read_row(&reader, error);
    while (is_good && csv_next(csv))
        is_good = read_row(&reader, error);
    is_good = is_good && ordering_finish(ordering, error);
    idmap_clear(&reader.copied);
    return is_good;
}

static const Importer csv = {{"csv", "a table with an address or page column, such as print's"},
                             .columns = COLUMNS_OF_RECORD,
                             .read = read_csv};
REGISTER(importers, csv);

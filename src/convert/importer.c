#include "src/convert/importer.h"

#include <string.h>

DEFINE_REGISTRY(importers, Importer, importer_at)

// How many look-ups ahead a slot is fetched: enough to hide a miss in every cache.
enum { PREFETCH_DISTANCE = 24 };

static IdMap *owned_pages(Import *import, uint32_t owner) {
    if (owner >= import->page_ids->len)
        g_array_set_size(import->page_ids, owner + 1);
    return &g_array_index(import->page_ids, IdMap, owner);
}

static void assign_page_ids(Import *import) {
    Batch *batch = import->batch;
    IdMap *maps = owned_pages(import, 0);
    const uint64_t *numbers = import->numbers;
    const uint32_t *owners = import->owners;
    for (uint32_t i = 0, count = batch->count; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            idmap_prefetch(&maps[owners[i + PREFETCH_DISTANCE]], numbers[i + PREFETCH_DISTANCE]);
        if (!flags_has_page(batch->flags[i]))
            continue;
        uint32_t *id = idmap_claim(&maps[owners[i]], numbers[i]);
        if (*id == IDMAP_NONE) {
            Page page = {batch->mapping[i], (batch->flags[i] & FLAG_PRIVATE) != 0, numbers[i]};
            *id = writer_add_page(import->writer, &page);
            import->pages++;
        }
        batch->page[i] = *id;
    }
}

static bool flush(Import *import, GError **error) {
    if (import->pages >= MAX_PAGES - 2 * BATCH_CAPACITY)
        return fail(error, "%s has more distinct pages than a trace can hold",
                    import->source->name);
    assign_page_ids(import);
    Batch written = *import->batch;
    written.page_number = written.address ? import->numbers : NULL;
    if (tables_info(import->tables)->traits & TRAIT_NO_CLOCK)
        written.time = NULL;
    import->records += written.count;
    import->batch->count = 0;
    return writer_write(import->writer, &written, error);
}

// The other columns keep the values that begin() gave them.
bool import_pages(Import *import, const uint64_t *numbers, size_t count, GError **error) {
    Batch *batch = import->batch;
    while (count) {
        size_t taken = MIN(count, BATCH_CAPACITY - batch->count);
        memcpy(import->numbers + batch->count, numbers, taken * sizeof *numbers);
        batch->count += taken;
        numbers += taken;
        count -= taken;
        if (batch->count == BATCH_CAPACITY && !flush(import, error))
            return false;
    }
    return true;
}

bool import_record(Import *import, const ImportedRecord *record, GError **error) {
    Batch *batch = import->batch;
    const Mapping *mapping = tables_mapping(import->tables, record->mapping);
    bool is_private = record->flags & FLAG_PRIVATE;
    uint64_t position = is_private ? record->address : mapping_offset_of(mapping, record->address);
    uint32_t i = batch->count++;
    import->numbers[i] = position >> __builtin_ctz(import->options->page_size);
    import->owners[i] = is_private ? mapping->process * 2 : mapping->file * 2 + 1;
    owned_pages(import, import->owners[i]);
    batch->flags[i] = record->flags;
    batch->mapping[i] = record->mapping;
    batch->address[i] = record->address;
    if (batch->time) {
        batch->time[i] = import->latest = MAX(import->latest, record->time);
        batch->duration[i] = record->duration;
        batch->task[i] = record->task;
        batch->stack[i] = record->stack;
        batch->datum[i] = record->datum;
    }
    return batch->count < BATCH_CAPACITY || flush(import, error);
}

bool import_address(Import *import, uint64_t address, uint32_t flags, GError **error) {
    ImportedRecord record = {
        .address = address, .flags = flags | FLAG_PRIVATE, .mapping = import->everywhere};
    return import_record(import, &record, error);
}

Info *import_info(Import *import) {
    return tables_change(import->tables, TABLE_INFO, 0);
}

static void describe(Import *import, const Importer *importer) {
    Tables *tables = import->tables;
    g_autofree char *sources = g_strconcat("import from ", importer->kind.name, NULL);
    Info info = {.level = LEVEL_IMPORTED,
                 .page_size = import->options->page_size,
                 .traits = TRAIT_NO_CLOCK,
                 .sources = tables_intern_string(tables, sources),
                 .command = tables_intern_string(tables, import->source->name),
                 .started = g_get_real_time() * 1000};
    *import_info(import) = info;
    Mapping everywhere = {.region = tables_intern_region(tables, IMPORTED_REGION, SPACE_ANON),
                          .traits = MAPPING_READ | MAPPING_WRITE,
                          .end = UINT64_MAX};
    import->everywhere = tables_add(tables, TABLE_MAPPINGS, &everywhere);
}

static void begin(Import *import, const Importer *importer) {
    import->batch = batch_new(COLUMN_PAGE | COLUMN_FLAGS | COLUMN_MAPPING | importer->columns);
    import->numbers = g_new(uint64_t, BATCH_CAPACITY);
    import->owners = g_new0(uint32_t, BATCH_CAPACITY);
    import->page_ids = g_array_new(false, true, sizeof(IdMap));
    g_array_set_clear_func(import->page_ids, (GDestroyNotify)idmap_clear);
    for (uint32_t i = 0; i < BATCH_CAPACITY; i++) {
        import->batch->flags[i] = EVENT_IN | FLAG_PRIVATE;
        import->batch->mapping[i] = import->everywhere;
    }
}

static void end(Import *import) {
    batch_free(import->batch);
    g_free(import->numbers);
    g_free(import->owners);
    g_array_unref(import->page_ids);
}

static bool convert(Import *import, const Importer *importer, GError **error) {
    bool is_good = importer->read(import, error);
    if (import->source->error) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&import->source->error));
        return false;
    }
    if (!is_good)
        return false;
    if (!import->records && !import->batch->count)
        return fail(error, "%s holds no records", import->source->name);
    import_info(import)->elapsed = import->latest;
    return flush(import, error) && writer_finish(import->writer, error) &&
           writer_publish(import->writer, error);
}

bool import_file(const Importer *importer, const ImportOptions *options, const char *path,
                 const char *trace_path, ImportTotals *totals, GError **error) {
    g_autoptr(Source) source = source_open(path, !importer->is_binary, error);
    if (!source)
        return false;
    g_autoptr(Tables) tables = tables_new();
    Import import = {.options = options, .source = source, .tables = tables};
    describe(&import, importer);
    g_autoptr(Writer) writer = import.writer = writer_create(trace_path, tables, error);
    if (!writer)
        return false;
    begin(&import, importer);
    bool is_done = convert(&import, importer, error);
    *totals = (ImportTotals){import.records, import.pages};
    end(&import);
    return is_done;
}

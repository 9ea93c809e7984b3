#include "src/report/file_use.h"

#include "src/report/group.h"

#include <string.h>

typedef struct {
    const Tables *tables;
    unsigned shift;
    FileUse *uses;  // by file
    uint8_t *known; // by page id: the WAS_* that its FileUse holds already, to spare most look-ups
} Counter;

static void add_page(Counter *counter, uint32_t file, uint64_t number, uint32_t news) {
    uint32_t *state = idmap_claim(&counter->uses[file].pages, number);
    uint32_t before = *state == IDMAP_NONE ? 0 : *state;
    FileUse *use = &counter->uses[file];
    *state = before | news;
    use->touched += (*state & WAS_TOUCHED) - (before & WAS_TOUCHED);
    use->unused += (*state == WAS_READ) - (before == WAS_READ);
}

static void add_batch(Counter *counter, const Batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        const Mapping *mapping = tables_mapping(counter->tables, batch->mapping[i]);
        uint32_t flags = batch->flags[i];
        if (!mapping->file || flags_event(flags) != EVENT_IN)
            continue;
        // A copy that comes back comes from swap, not from the file.
        bool is_swap_in = flags & FLAG_PRIVATE && flags & FLAG_RETURNED;
        bool is_read = flags & (FLAG_ASYN | FLAG_MAJ) && !is_swap_in;
        FileUse *use = &counter->uses[mapping->file];
        use->file = mapping->file;
        use->read += is_read;
        if (is_read && flags & FLAG_MAJ) {
            use->major++;
            use->waited += batch->duration ? batch->duration[i] : 0;
        }
        // A private page's id is its address, where another file may be mapped later.
        uint32_t news = (is_read ? WAS_READ : 0) | (flags & FLAG_ASYN ? 0 : WAS_TOUCHED);
        if (flags & FLAG_PRIVATE || news & ~counter->known[batch->page[i]])
            add_page(counter, mapping->file,
                     mapping_offset_of(mapping, batch->address[i]) >> counter->shift, news);
        counter->known[batch->page[i]] |= news;
    }
}

static int by_file_and_offset(const void *a, const void *b) {
    const Mapping *first = a, *second = b;
    if (first->file != second->file)
        return first->file < second->file ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

// The union of a file's mappings, as far as the file reaches. It may have grown since it was seen.
static void count_mapped(Counter *counter) {
    g_autoptr(GArray) mappings = g_array_copy(counter->tables->rows[TABLE_MAPPINGS]);
    g_array_sort(mappings, by_file_and_offset);
    uint64_t reached = 0;
    for (unsigned i = 1; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        uint64_t size = tables_file(counter->tables, mapping->file)->size;
        uint64_t end = mapping_offset_of(mapping, mapping->end) >> counter->shift;
        if (size)
            end = MIN(end, ((size - 1) >> counter->shift) + 1);
        reached =
            MAX(mapping[-1].file == mapping->file ? reached : 0, mapping->offset >> counter->shift);
        counter->uses[mapping->file].mapped += end - MIN(reached, end);
        reached = MAX(reached, end);
    }
}

static int by_touched(const void *a, const void *b) {
    const FileUse *first = a, *second = b;
    return (first->touched < second->touched) - (first->touched > second->touched);
}

static void clear_use(void *use) {
    idmap_clear(&((FileUse *)use)->pages);
}

// Whether the filter keeps each file whole or not at all.
static bool keeps_whole_files(const Filter *filter) {
    Filter others = *filter;
    others.regions = NULL;
    return !memcmp(&others, &(Filter){0}, sizeof others);
}

GArray *file_uses(const Query *query, GError **error) {
    Trace *trace = query->trace;
    Columns columns = grouping_columns(trace) | COLUMN_MAPPING | COLUMN_ADDRESS;
    g_autoptr(Scan) scan = scan_new(trace, query->filter, columns, 0, error);
    if (!scan)
        return NULL;
    uint32_t files = tables_count(trace->tables, TABLE_FILES);
    g_autofree FileUse *uses = g_new0(FileUse, files);
    g_autofree uint8_t *known = g_malloc0(trace->page_count);
    Counter counter = {trace->tables, __builtin_ctz(tables_info(trace->tables)->page_size), uses,
                       known};
    for (const Batch *batch; (batch = scan_next(scan));)
        add_batch(&counter, batch);
    count_mapped(&counter);

    g_autoptr(GArray) ranked = g_array_new(false, false, sizeof(FileUse));
    g_array_set_clear_func(ranked, clear_use);
    for (uint32_t file = 1; file < files; file++) {
        uses[file].mapped = MAX(uses[file].mapped, uses[file].touched);
        // A page that was read ahead and touched before the next sweep leaves no ASYN record.
        if (keeps_whole_files(query->filter) && tables_info(trace->tables)->sample_one_in <= 1)
            uses[file].read = MAX(uses[file].read, tables_file(trace->tables, file)->read_in);
        if (uses[file].file)
            g_array_append_val(ranked, uses[file]);
    }
    g_array_sort(ranked, by_touched);
    return scan_finish(scan, error) ? g_steal_pointer(&ranked) : NULL;
}

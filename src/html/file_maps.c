#include "src/html/drawings.h"
#include "src/report/file_use.h"

#include <inttypes.h>

enum { MOST_FILES = 128, MOST_BINS = 800 };

static uint64_t length_in_pages(const FileUse *use, const Tables *tables) {
    Size size = {tables_file(tables, use->file)->size, .in_bytes = true};
    uint64_t length = MAX(size_in_pages(size, tables_info(tables)->page_size), 1);
    for (size_t i = 0; i < use->pages.capacity; i++)
        if (use->pages.slots[i].id != IDMAP_NONE)
            length = MAX(length, use->pages.slots[i].key + 1);
    return length;
}

static void append_bins(GString *json, const uint64_t *bins, uint64_t count) {
    g_string_append_c(json, '[');
    for (uint64_t i = 0; i < count; i++)
        g_string_append_printf(json, "%" PRIu64 ",", bins[i]);
    close_array(json);
}

static void append_map(GString *json, const FileUse *use, const Tables *tables) {
    const File *file = tables_file(tables, use->file);
    uint64_t length = length_in_pages(use, tables), per_bin = (length - 1) / MOST_BINS + 1;
    uint64_t touched[MOST_BINS] = {0}, unused[MOST_BINS] = {0}, bins = (length - 1) / per_bin + 1;
    for (size_t i = 0; i < use->pages.capacity; i++) {
        const IdSlot *page = &use->pages.slots[i];
        if (page->id != IDMAP_NONE && page->id & (WAS_TOUCHED | WAS_READ))
            (page->id & WAS_TOUCHED ? touched : unused)[page->key / per_bin]++;
    }
    g_string_append(json, "{\"name\":");
    append_name(json, tables_string(tables, file->path));
    g_string_append_printf(
        json, ",\"pages\":%" PRIu64 ",\"pagesPerBin\":%" PRIu64 ",\"touched\":", length, per_bin);
    append_bins(json, touched, bins);
    g_string_append(json, ",\"unused\":");
    if (file->traits & FILE_SWEPT && tables_info(tables)->level >= LEVEL_TOUCHES)
        append_bins(json, unused, bins);
    else
        g_string_append(json, "null");
    g_string_append(json, "},");
}

bool file_map_data(const Query *query, unsigned thrift, GString *json, GError **error) {
    const Tables *tables = query->trace->tables;
    g_string_append_c(json, '[');
    if (tables_count(tables, TABLE_FILES) > 1) {
        g_autoptr(GArray) uses = file_uses(query, error);
        if (!uses)
            return false;
        for (unsigned i = 0; i < MIN(uses->len, MOST_FILES / thrift); i++)
            append_map(json, &g_array_index(uses, FileUse, i), tables);
    }
    close_array(json);
    return true;
}

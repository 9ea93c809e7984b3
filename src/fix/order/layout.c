#include "src/fix/order/layout.h"

#include "decode/search.h"

#include "decode/idmap.h"

#include <unistd.h>

enum { FUNCTION_ALIGNMENT = 16 };

// Static functions may share a name, so each leads to a GSList of entries, the highest first.
static GHashTable *entries_by_name(const Binary *binary) {
    GHashTable *table =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_slist_free);
    for (uint32_t i = binary->entries->len; i--;) {
        const Entry *entry = binary_entry(binary, i);
        for (uint32_t alias = 0; alias < entry->alias_count; alias++) {
            char *name = listed_name(entry->aliases[alias].name);
            GSList *earlier = g_hash_table_lookup(table, name);
            GSList *all = g_slist_append(earlier, GUINT_TO_POINTER(i));
            if (earlier)
                g_free(name);
            else
                g_hash_table_insert(table, name, all);
        }
    }
    return table;
}

// Patience sorting: `ends[n]` is the lowest entry that ends a rising sequence of n + 1.
static void extend_sequences(GArray *ends, uint32_t entry) {
    size_t at = FIRST_WHERE(i, 0, ends->len, g_array_index(ends, uint32_t, i) >= entry);
    g_array_set_size(ends, MAX(ends->len, at + 1));
    g_array_index(ends, uint32_t, at) = entry;
}

static void count_pages(Layout *layout, const Binary *binary, const bool *is_listed) {
    uint64_t page_size = getpagesize(), bytes = 0, next_page = 0;
    for (uint32_t i = 0; i < binary->entries->len; i++) {
        const Entry *entry = binary_entry(binary, i);
        if (!is_listed[i])
            continue;
        uint64_t size = CLAMP(entry->aliases->size, 1, (uint64_t)binary->file->status.st_size);
        uint64_t end = MAX(next_page, (entry->offset + size - 1) / page_size + 1);
        layout->pages += end - MAX(next_page, entry->offset / page_size);
        next_page = end;
        bytes += (size + FUNCTION_ALIGNMENT - 1) / FUNCTION_ALIGNMENT * FUNCTION_ALIGNMENT;
    }
    layout->packed = (bytes + page_size - 1) / page_size;
}

Layout layout_measure(const Binary *binary, const OrderList *list) {
    g_autoptr(GHashTable) by_name = entries_by_name(binary);
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(uint32_t));
    g_autofree bool *is_listed = g_new0(bool, binary->entries->len);
    Layout layout = {0};
    for (unsigned i = 0; i < list->names->len; i++) {
        const GSList *namesakes = g_hash_table_lookup(by_name, list->names->pdata[i]);
        bool is_new = false;
        for (const GSList *each = namesakes; each; each = each->next) {
            uint32_t entry = GPOINTER_TO_UINT(each->data);
            if (is_listed[entry])
                continue;
            is_new = is_listed[entry] = true;
            extend_sequences(ends, entry);
        }
        layout.missing += !namesakes;
        layout.functions += is_new;
    }
    layout.in_order = ends->len;
    count_pages(&layout, binary, is_listed);
    return layout;
}

bool layout_follows_list(const Layout *layout) {
    enum { START_UP_FUNCTIONS = 8, START_UP_PAGES = 3 };
    return layout->functions > layout->missing &&
           layout->in_order + START_UP_FUNCTIONS >= layout->functions * 9 / 10 &&
           layout->pages <= layout->packed * 5 / 4 + START_UP_PAGES;
}

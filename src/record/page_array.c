#include "src/record/page_array.h"

void page_array_clear(PageArray *array) {
    idmap_clear(&array->chunk_ids);
    if (array->chunks)
        g_ptr_array_unref(array->chunks);
    *array = (PageArray){0};
}

PageChunk *page_array_chunk(PageArray *array, uint64_t page) {
    if (!array->chunks)
        array->chunks = g_ptr_array_new_with_free_func(g_free);
    uint32_t *id = idmap_claim(&array->chunk_ids, page / CHUNK_PAGES);
    if (*id == IDMAP_NONE) {
        PageChunk *chunk = g_new0(PageChunk, 1);
        chunk->first = page - page % CHUNK_PAGES;
        *id = array->chunks->len;
        g_ptr_array_add(array->chunks, chunk);
    }
    return array->chunks->pdata[*id];
}

// Goes by the range or by the chunks, whichever are fewer: a range may span terabytes.
void page_array_visit(PageArray *array, uint64_t first, uint64_t end, CellVisitor *visit,
                      void *context) {
    if (!array->chunks || first >= end)
        return;
    uint64_t spanned = (end - 1) / CHUNK_PAGES - first / CHUNK_PAGES + 1;
    bool by_range = spanned < array->chunks->len;
    for (uint64_t i = 0; i < (by_range ? spanned : array->chunks->len); i++) {
        uint32_t id = by_range ? idmap_find(&array->chunk_ids, first / CHUNK_PAGES + i) : i;
        if (id == IDMAP_NONE)
            continue;
        PageChunk *chunk = array->chunks->pdata[id];
        uint64_t from = MAX(first, chunk->first), to = MIN(end, chunk->first + CHUNK_PAGES);
        if (from < to)
            visit(context, from, chunk->cells + (from - chunk->first), to - from);
    }
}

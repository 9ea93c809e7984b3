#include "decode/record_block.h"

#include "decode/cpu.h"

enum { STORED_COLUMNS = 9 };

VECTORISED static BlockSummary summarise_flags(const uint32_t *flags, uint32_t count) {
    BlockSummary summary = {.events = flags ? 0 : 1 << EVENT_IN};
    for (uint32_t i = 0; flags && i < count; i++) {
        summary.flags |= flags[i] & ~EVENT_MASK;
        summary.events |= 1U << flags_event(flags[i]);
        summary.retaken += (flags[i] & RETAKEN_MASK) != 0;
    }
    return summary;
}

// Only the distance from here is stored, which is the place within the page.
static inline uint64_t page_address(const Tables *tables, uint32_t flags, uint32_t mapping_id,
                                    uint64_t page_number) {
    const Mapping *mapping = tables_mapping(tables, mapping_id);
    bool in_file = mapping->file && !(flags & FLAG_PRIVATE);
    return page_number * tables_info(tables)->page_size +
           (in_file ? mapping->start - mapping->offset : 0);
}

static uint64_t *rising_times(const Batch *batch, uint64_t *latest) {
    uint64_t *times = batch->time ? g_new(uint64_t, batch->count) : NULL;
    uint64_t time = *latest;
    for (uint32_t i = 0; times && i < batch->count; i++)
        times[i] = time = MAX(time, batch->time[i]);
    *latest = time;
    return times;
}

static uint64_t *places_in_pages(const Tables *tables, const Batch *batch) {
    uint64_t *places = batch->address ? g_new(uint64_t, batch->count) : NULL;
    for (uint32_t i = 0; places && i < batch->count; i++) {
        uint32_t flags = batch->flags ? batch->flags[i] : 0;
        places[i] = batch->address[i];
        if (flags_has_page(flags))
            places[i] -= page_address(tables, flags, batch->mapping ? batch->mapping[i] : 0,
                                      batch->page_number[i]);
    }
    return places;
}

void record_block_append(Coder *coder, GByteArray *out, const Tables *tables, const Batch *batch,
                         uint64_t *latest) {
    uint32_t count = batch->count;
    g_autofree uint64_t *times = rising_times(batch, latest);
    BlockSummary summary = summarise_flags(batch->flags, count);
    bool has_pages = summary.events & (1 << EVENT_IN | 1 << EVENT_OUT);
    g_autofree uint64_t *places = has_pages ? places_in_pages(tables, batch) : NULL;
    const uint64_t head[] = {summary.flags,        summary.events,      summary.retaken,
                             times ? times[0] : 0, times ? *latest : 0, STORED_COLUMNS};
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        append_varint(out, head[i]);
    column_append(coder, out, batch->page, 4, count);
    column_append(coder, out, batch->flags, 4, count);
    column_append(coder, out, times, 8, count);
    column_append(coder, out, batch->mapping, 4, count);
    column_append(coder, out, has_pages ? places : batch->address, 8, count);
    column_append(coder, out, batch->task, 4, count);
    column_append(coder, out, batch->stack, 4, count);
    column_append(coder, out, batch->duration, 8, count);
    column_append(coder, out, batch->datum, 4, count);
}

BlockSummary record_block_summary(Cursor *payload) {
    BlockSummary summary;
    summary.flags = (uint32_t)cursor_varint(payload);
    summary.events = (uint32_t)cursor_varint(payload);
    summary.retaken = (uint32_t)cursor_varint(payload);
    summary.first_time = cursor_varint(payload);
    summary.last_time = cursor_varint(payload);
    payload->broken |= cursor_varint(payload) < STORED_COLUMNS || summary.events >> EVENT_COUNT ||
                       summary.flags >> FLAG_BITS || summary.first_time > summary.last_time;
    return summary;
}

Columns record_block_needs(Columns wanted) {
    return wanted | (wanted & COLUMN_ADDRESS ? COLUMN_PAGE | COLUMN_FLAGS | COLUMN_MAPPING : 0);
}

static void read_ids(Coder *coder, Cursor *payload, uint32_t *ids, uint32_t count, uint32_t bound) {
    column_read(coder, payload, ids, sizeof *ids, count);
    uint32_t beyond = 0;
    for (uint32_t i = 0; ids && i < count; i++)
        beyond |= ids[i] >= bound;
    payload->broken |= beyond;
}

// Callers size arrays by the summary, and index them by event and by GivenBack.
static bool flags_are_sound(const uint32_t *flags, uint32_t count, const BlockSummary *stated) {
    BlockSummary found = summarise_flags(flags, count);
    for (uint32_t i = 0; found.retaken && i < count; i++)
        if (flags_given_back(flags[i]) > GIVEN_BACK_MREMAP)
            return false;
    return found.flags == stated->flags && found.events == stated->events &&
           found.retaken == stated->retaken;
}

static bool times_are_sound(const uint64_t *times, uint32_t count, const BlockSummary *stated) {
    bool falls = false;
    for (uint32_t i = 1; i < count; i++)
        falls |= times[i] < times[i - 1];
    return !falls && times[0] == stated->first_time && times[count - 1] == stated->last_time;
}

bool record_block_read(Coder *coder, Cursor *payload, const Tables *tables, uint32_t page_count,
                       const RecordBlock *block, Columns columns, Batch *batch) {
    uint32_t count = batch->count = block->block.header.count;
    record_block_summary(payload);
#define IF_WANTED(NAME, name) (columns & COLUMN_##NAME ? batch->name : NULL)
    read_ids(coder, payload, IF_WANTED(PAGE, page), count, MAX(page_count, 1));
    column_read(coder, payload, IF_WANTED(FLAGS, flags), 4, count);
    column_read(coder, payload, IF_WANTED(TIME, time), 8, count);
    read_ids(coder, payload, IF_WANTED(MAPPING, mapping), count,
             tables_count(tables, TABLE_MAPPINGS));
    column_read(coder, payload, IF_WANTED(ADDRESS, address), 8, count);
    read_ids(coder, payload, IF_WANTED(TASK, task), count, tables_count(tables, TABLE_TASKS));
    read_ids(coder, payload, IF_WANTED(STACK, stack), count, tables_count(tables, TABLE_STACKS));
    column_read(coder, payload, IF_WANTED(DURATION, duration), 8, count);
    read_ids(coder, payload, IF_WANTED(DATUM, datum), count, tables_count(tables, TABLE_DATA));
    if (payload->broken ||
        (columns & COLUMN_FLAGS && !flags_are_sound(batch->flags, count, &block->summary)) ||
        (columns & COLUMN_TIME && !times_are_sound(batch->time, count, &block->summary)))
        return false;

    for (uint32_t i = 0; columns & COLUMN_SERIAL && i < count; i++)
        batch->serial[i] = block->first_serial + i;
    if (columns & COLUMN_TIME && tables_info(tables)->traits & TRAIT_NO_CLOCK)
        for (uint32_t i = 0; i < count; i++)
            batch->time[i] = block->first_serial + i;
    return true;
}

void record_block_add_addresses(const Tables *tables, Batch *batch, const uint64_t *page_numbers) {
    for (uint32_t i = 0; i < batch->count; i++)
        if (flags_has_page(batch->flags[i]))
            batch->address[i] +=
                page_address(tables, batch->flags[i], batch->mapping[i], page_numbers[i]);
}

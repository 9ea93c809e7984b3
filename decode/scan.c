#include "decode/scan.h"

#include "decode/page_numbers.h"
#include "decode/search.h"
#include "decode/selection.h"

void (*scan_progress)(double share);

// An amendment finds its record by these.
static const Columns AMENDED = COLUMN_FLAGS | COLUMN_DURATION,
                     AMENDED_BY = COLUMN_TIME | COLUMN_TASK;

struct Scan {
    const Trace *trace;
    Selection selection;
    Columns wanted;
    bool is_backward, failed;
    uint32_t blocks_done, block_count;
    uint64_t first_serial;
    Batch *batch;
    uint32_t *kept;
    PageNumbers *page_numbers; // with COLUMN_ADDRESS, as is the next
    uint64_t *numbers;         // of the batch's pages
    Coder *coder;
    GByteArray *buffer;
};

// The first amendment at or after `time`, or the table's length.
static uint32_t amendment_from(const Tables *tables, uint64_t time) {
    return FIRST_WHERE(id, 1, tables_count(tables, TABLE_AMENDMENTS),
                       tables_amendment(tables, id)->time >= time);
}

static void amend(const Tables *tables, uint32_t from, uint32_t end, Batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        Amendment key = {batch->task[i], .time = batch->time[i]};
        while (from < end && tables_amendment(tables, from)->time < key.time)
            from++;
        if (from == end || tables_amendment(tables, from)->time > key.time)
            continue;
        uint32_t next = from + 1;
        if (next < end && tables_amendment(tables, next)->time == key.time)
            next = FIRST_WHERE(id, next, end,
                               compare_amendments(tables_amendment(tables, id), &key) > 0);
        const Amendment *last = tables_amendment(tables, next - 1);
        if (last->task == key.task && flags_is_reference(batch->flags[i])) {
            batch->flags[i] |= last->flags & (FLAG_MAJ | FLAG_HUGE);
            batch->duration[i] = last->duration;
        }
    }
}

// Leaves in the batch what passes of one block, and in `kept` where those records stood.
static bool load(Scan *scan, const RecordBlock *block, Columns wanted) {
    const Tables *tables = scan->trace->tables;
    uint32_t count = block->block.header.count;
    BlockSummary summary = block->summary;
    uint32_t first_amendment = amendment_from(tables, summary.first_time);
    uint32_t end_amendment = amendment_from(tables, summary.last_time + 1);
    if (first_amendment < end_amendment)
        summary.flags |= FLAG_MAJ | FLAG_HUGE;
    if (tables_info(tables)->traits & TRAIT_NO_CLOCK) {
        summary.first_time = block->first_serial;
        summary.last_time = block->first_serial + count - 1;
    }
    scan->batch->count = 0;
    if (block->first_serial + count <= scan->first_serial ||
        !selection_may_pass(&scan->selection, &summary))
        return true;

    Columns tested = selection_needs(&scan->selection, &summary);
    Columns columns = record_block_needs(wanted | tested);
    bool is_amended = first_amendment < end_amendment && columns & AMENDED;
    Cursor payload;
    if (block_read_payload(scan->trace->fd, &block->block, scan->buffer, &payload) != READ_OK ||
        !record_block_read(scan->coder, &payload, tables, scan->trace->page_count, block,
                           columns | (is_amended ? AMENDED | AMENDED_BY : 0), scan->batch))
        return false;
    if (is_amended)
        amend(tables, first_amendment, end_amendment, scan->batch);

    uint32_t first = (uint32_t)(MAX(scan->first_serial, block->first_serial) - block->first_serial);
    if (tested || first)
        batch_keep(scan->batch, scan->kept,
                   selection_apply(&scan->selection, tested, scan->batch, first, scan->kept));
    if (!(wanted & COLUMN_ADDRESS))
        return true;
    if (!page_numbers_find(scan->page_numbers, scan->batch->page, scan->batch->count,
                           scan->numbers))
        return false;
    record_block_add_addresses(tables, scan->batch, scan->numbers);
    return true;
}

static const RecordBlock *block_at(const Scan *scan, uint32_t index) {
    return &g_array_index(scan->trace->record_blocks, RecordBlock, index);
}

static void skip_to_last(Scan *scan, uint64_t last) {
    for (uint32_t index = scan->block_count; index-- && !scan->failed;) {
        scan->failed = !load(scan, block_at(scan, index), COLUMN_SERIAL);
        if (!scan->failed && scan->batch->count >= last) {
            scan->first_serial = scan->batch->serial[scan->batch->count - last];
            return;
        }
        last -= scan->batch->count;
    }
}

static void keep_only_references(Selection *selection) {
    selection->events &= 1 << EVENT_IN;
    selection->no_flags |= FLAG_ASYN;
}

Scan *scan_new(Trace *trace, const Filter *filter, Columns columns, ScanMode mode, GError **error) {
    static const Filter everything;
    if (!filter)
        filter = &everything;
    g_autoptr(Scan) scan = g_new0(Scan, 1);
    scan->trace = trace;
    scan->wanted = columns;
    scan->is_backward = mode & SCAN_BACKWARD;
    scan->block_count = trace->record_blocks->len;
    scan->kept = g_new(uint32_t, BATCH_CAPACITY + 1);
    scan->coder = coder_new();
    scan->buffer = g_byte_array_new();
    if (!selection_init(&scan->selection, trace->tables, filter, error))
        return NULL;
    if (columns & COLUMN_ADDRESS) {
        scan->page_numbers = page_numbers_new(trace);
        scan->numbers = g_new(uint64_t, BATCH_CAPACITY);
    }

    bool is_amended = tables_count(trace->tables, TABLE_AMENDMENTS) > 1;
    scan->batch =
        batch_new(record_block_needs(columns) | selection_needs(&scan->selection, NULL) |
                  (mode & SCAN_REFERENCES ? COLUMN_FLAGS : 0) |
                  (is_amended ? AMENDED | AMENDED_BY : 0) | (filter->last ? COLUMN_SERIAL : 0));
    if (filter->last)
        skip_to_last(scan, filter->last);
    if (mode & SCAN_REFERENCES)
        keep_only_references(&scan->selection);
    return g_steal_pointer(&scan);
}

void scan_free(Scan *scan) {
    if (!scan)
        return;
    selection_clear(&scan->selection);
    batch_free(scan->batch);
    coder_free(scan->coder);
    g_byte_array_unref(scan->buffer);
    g_free(scan->kept);
    page_numbers_free(scan->page_numbers);
    g_free(scan->numbers);
    g_free(scan);
}

void scan_skip_to(Scan *scan, uint64_t serial) {
    scan->first_serial = MAX(scan->first_serial, serial);
}

const Batch *scan_next(Scan *scan) {
    while (scan->blocks_done < scan->block_count && !scan->failed) {
        if (scan_progress)
            scan_progress((double)scan->blocks_done / scan->block_count);
        uint32_t done = scan->blocks_done++;
        uint32_t index = scan->is_backward ? scan->block_count - 1 - done : done;
        scan->failed = !load(scan, block_at(scan, index), scan->wanted);
        if (!scan->failed && scan->batch->count)
            return scan->batch;
    }
    return NULL;
}

bool scan_finish(Scan *scan, GError **error) {
    if (scan_progress)
        scan_progress(1);
    return !scan->failed ||
           fail(error, "%s is corrupt: a block of its records makes no sense", scan->trace->path);
}

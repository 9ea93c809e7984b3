#include "decode/trace.h"

#include "decode/record_block.h"
#include "decode/schema.h"
#include "decode/table_block.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_PAGE_SIZE = 1 << 30 };

static bool read_file_header(Trace *trace, GError **error) {
    FileHeader header;
    ssize_t size = pread(trace->fd, &header, sizeof header, 0);
    if (size < 0)
        return fail_errno(error, "cannot read %s", trace->path);
    if (size == 0)
        return fail(error, "%s is empty", trace->path);
    if (memcmp(header.magic, TRACE_MAGIC, MIN((size_t)size, sizeof header.magic)) != 0)
        return fail(error, "%s is not a ptrace trace; 'ptrace import' reads other formats",
                    trace->path);
    if ((size_t)size < sizeof header)
        return fail(error, "%s is truncated within its header", trace->path);
    if (header.version > FORMAT_VERSION)
        return fail(error,
                    "%s has format version %u, newer than this ptrace reads (%d): upgrade it",
                    trace->path, header.version, FORMAT_VERSION);
    trace->read_to = sizeof header;
    return header.version || fail(error, "%s has a corrupt header", trace->path);
}

static bool take_records(Trace *trace, const Block *block, Cursor *payload) {
    RecordBlock entry = {*block, record_block_summary(payload), trace->records + trace->unreadable};
    bool has_pages = entry.summary.events & (1 << EVENT_IN | 1 << EVENT_OUT);
    if (payload->broken || !block->header.count || entry.summary.retaken > block->header.count ||
        (has_pages && !trace->page_count))
        return false;
    GArray *blocks = trace->record_blocks;
    if (blocks->len && entry.summary.first_time <
                           g_array_index(blocks, RecordBlock, blocks->len - 1).summary.last_time)
        return false;
    g_array_append_val(blocks, entry);
    trace->records += block->header.count;
    trace->retaken += entry.summary.retaken;
    trace->flags_seen |= entry.summary.flags;
    trace->events_seen |= entry.summary.events;
    return true;
}

static bool is_too_heavy(const Trace *trace) {
    return trace->weight > FREE_WEIGHT + WEIGHT_PER_FILE_BYTE * trace->read_to;
}

static bool take_block(Trace *trace, Coder *coder, const Block *block, Cursor *payload) {
    uint32_t count = block->header.count, table = block->header.type - BLOCK_FIRST_TABLE;
    if (block->header.type == BLOCK_RECORDS)
        return take_records(trace, block, payload);
    if (block->header.type == BLOCK_STRINGS)
        return strings_block_read(payload, trace->tables, count, &trace->weight);
    if (table == TABLE_PAGES) {
        // A page comes with the first record that uses it, so pages cannot run far ahead.
        if (trace->page_count > MIN(trace->records + trace->unreadable + 16 * BATCH_CAPACITY,
                                    MAX_PAGES - BATCH_CAPACITY))
            return false;
        g_array_append_val(trace->page_blocks, *block);
        trace->page_count += count;
        return true;
    }
    // A later release may add kinds of block that this one can do without.
    return table >= TABLE_COUNT ||
           table_block_read(coder, payload, trace->tables, table, count, &trace->weight);
}

// Nothing depends on a block of records, so reading goes on past a damaged one.
static TraceState read_blocks(Trace *trace) {
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    g_autoptr(Coder) coder = coder_new();
    while (!is_too_heavy(trace)) {
        Block block;
        Cursor payload;
        ReadResult result = block_read_header(trace->fd, trace->read_to, &block);
        if (result != READ_OK)
            return result == READ_SHORT ? TRACE_CUT_SHORT : TRACE_DAMAGED;
        if (block.header.type == BLOCK_END)
            return TRACE_WHOLE;
        result = block_read_payload(trace->fd, &block, buffer, &payload);
        if (result == READ_SHORT)
            return TRACE_CUT_SHORT;
        if (result != READ_OK || !take_block(trace, coder, &block, &payload)) {
            if (block.header.type != BLOCK_RECORDS)
                return TRACE_DAMAGED;
            trace->unreadable += block.header.count;
        }
        trace->read_to = block.offset + block.header.size;
    }
    return TRACE_DAMAGED;
}

int compare_amendments(const void *left, const void *right) {
    const Amendment *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->task > b->task) - (a->task < b->task);
}

// Makes true what users of the tables take for granted.
static void settle(Trace *trace) {
    GArray *amendments = trace->tables->rows[TABLE_AMENDMENTS], *blocks = trace->record_blocks;
    g_array_sort(amendments, compare_amendments);
    for (uint32_t id = 1; id < amendments->len; id++) {
        Amendment *row = &g_array_index(amendments, Amendment, id);
        row->flags |= compare_amendments(row - 1, row) ? 0 : row[-1].flags;
        trace->flags_seen |= row->flags & (FLAG_MAJ | FLAG_HUGE);
    }
    Info *info = tables_row(trace->tables, TABLE_INFO, 0);
    if (info->traits & TRAIT_NO_CLOCK)
        info->elapsed = trace->records + trace->unreadable;
    else if (blocks->len)
        info->elapsed = MAX(info->elapsed,
                            g_array_index(blocks, RecordBlock, blocks->len - 1).summary.last_time);
}

static bool is_locked(int fd) {
    bool locked = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return locked;
}

bool trace_is_live(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    bool is_live = is_locked(fd);
    close(fd);
    return is_live;
}

bool trace_refresh(Trace *trace, GError **error) {
    // Asked first: a recorder that has let go has also written all that it ever will.
    bool is_live = is_locked(trace->fd);
    TraceState state = read_blocks(trace);
    if (is_too_heavy(trace))
        return fail(error, "%s is beyond the format's limit: its tables expand over %d times",
                    trace->path, WEIGHT_PER_FILE_BYTE);
    trace->state = trace->unreadable                     ? TRACE_DAMAGED
                   : state == TRACE_CUT_SHORT && is_live ? TRACE_LIVE
                                                         : state;
    uint32_t page_size = tables_info(trace->tables)->page_size;
    if (!page_size || page_size & (page_size - 1) || page_size > MAX_PAGE_SIZE)
        return fail(error, "%s is %s before its first record", trace->path,
                    state == TRACE_CUT_SHORT ? "truncated" : "corrupt");
    settle(trace);
    return true;
}

Trace *trace_open(const char *path, GError **error) {
    g_autoptr(Trace) trace = g_new0(Trace, 1);
    trace->path = g_strdup(path);
    trace->tables = tables_new();
    trace->record_blocks = g_array_new(false, false, sizeof(RecordBlock));
    trace->page_blocks = g_array_new(false, false, sizeof(Block));
    trace->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (trace->fd < 0) {
        fail_errno(error, "cannot open %s", path);
        return NULL;
    }
    if (!read_file_header(trace, error) || !trace_refresh(trace, error))
        return NULL;
    return g_steal_pointer(&trace);
}

void trace_free(Trace *trace) {
    if (!trace)
        return;
    if (trace->fd >= 0)
        close(trace->fd);
    g_array_unref(trace->record_blocks);
    g_array_unref(trace->page_blocks);
    tables_free(trace->tables);
    g_free(trace->path);
    g_free(trace);
}

bool trace_pages(Trace *trace, GError **error) {
    GArray *waiting = trace->page_blocks;
    if (!waiting->len)
        return true;
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    g_autoptr(Coder) coder = coder_new();
    for (unsigned i = 0; i < waiting->len; i++) {
        const Block *block = &g_array_index(waiting, Block, i);
        Cursor payload;
        if (block_read_payload(trace->fd, block, buffer, &payload) != READ_OK ||
            !table_block_read(coder, &payload, trace->tables, TABLE_PAGES, block->header.count,
                              &(uint64_t){0}))
            return fail(error, "%s is corrupt: its table of pages cannot be read", trace->path);
    }
    g_array_set_size(waiting, 0);
    return true;
}

#include "src/record/reads.h"

#include "decode/address_space.h"
#include "src/record/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

enum { NO_ARGUMENT = -1 };

// Which argument holds what.
typedef struct {
    int number;
    int fd, length, offset;
    bool is_vector;        // `length` counts the iovecs that the argument before it points to
    bool points_to_offset; // NULL then means the file's position
} ReadingCall;

static const ReadingCall calls[] = {
    {SYS_read, 0, 2, NO_ARGUMENT},
    {SYS_pread64, 0, 2, 3},
    {SYS_readv, 0, 2, NO_ARGUMENT, .is_vector = true},
    {SYS_preadv, 0, 2, 3, .is_vector = true},
    {SYS_preadv2, 0, 2, 3, .is_vector = true},
    {SYS_sendfile, 1, 3, 2, .points_to_offset = true},
    {SYS_copy_file_range, 0, 4, 1, .points_to_offset = true},
    {SYS_splice, 0, 4, 1, .points_to_offset = true},
};

int reading_call_at(size_t index) {
    return index < G_N_ELEMENTS(calls) ? calls[index].number : -1;
}

static bool peek(pid_t tid, uint64_t address, void *bytes, size_t size) {
    struct iovec ours = {bytes, size}, theirs = {(void *)address, size};
    return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static uint64_t length_of(const ReadingCall *call, pid_t tid, const uint64_t arguments[6]) {
    uint64_t count = arguments[call->length], length = 0;
    if (!call->is_vector)
        return count;
    struct iovec parts[IOV_MAX];
    if (count > IOV_MAX || !peek(tid, arguments[call->length - 1], parts, count * sizeof *parts))
        return 0;
    for (uint64_t i = 0; i < count; i++)
        length += parts[i].iov_len;
    return length;
}

// Negative where the call reads at the file's position.
static int64_t offset_of(const ReadingCall *call, pid_t tid, const uint64_t arguments[6]) {
    int64_t offset = -1;
    if (call->points_to_offset)
        peek(tid, arguments[call->offset], &offset, sizeof offset);
    else if (call->offset != NO_ARGUMENT)
        offset = (int64_t)arguments[call->offset];
    return offset;
}

// False if the descriptor bypasses the page cache.
static bool cached_position(pid_t tid, int fd, int64_t *position) {
    g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
    g_autofree char *text = proc_read(tid, name, NULL);
    const char *flags = text ? strstr(text, "\nflags:") : NULL;
    if (!flags)
        return false;
    *position = strtoll(text + strlen("pos:"), NULL, 10);
    return !(strtol(flags + strlen("\nflags:"), NULL, 8) & O_DIRECT);
}

static MapEvent *event_for(const char *link, const struct statx *status) {
    g_autofree char *path = g_file_read_link(link, NULL);
    if (!path)
        return NULL;
    size_t size = (sizeof(MapEvent) + strlen(path) + 8) & ~7UL;
    MapEvent *event = g_malloc0(size);
    *event = (MapEvent){.event.size = size,
                        .device = makedev(status->stx_dev_major, status->stx_dev_minor),
                        .inode = status->stx_ino};
    memcpy(event->path, path, strlen(path) + 1);
    return event;
}

MapEvent *reading_call_describe(pid_t pid, pid_t tid, uint64_t number,
                                const uint64_t arguments[6]) {
    const ReadingCall *call = calls;
    while (call->number != (int)number)
        if (++call == calls + G_N_ELEMENTS(calls))
            return NULL;
    int fd = (int)arguments[call->fd];
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
    struct statx status;
    int64_t position;
    // A FUSE server that is being traced could not answer, hence no syncing.
    // Files in /proc and /sys have no blocks, and a file without a name cannot be opened again.
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) ||
        !S_ISREG(status.stx_mode) || !status.stx_blocks || !status.stx_nlink ||
        !cached_position(tid, fd, &position))
        return NULL;
    int64_t given = offset_of(call, tid, arguments), offset = given < 0 ? position : given;
    uint64_t length = length_of(call, tid, arguments);
    MapEvent *event =
        length && (uint64_t)offset < status.stx_size ? event_for(link, &status) : NULL;
    if (!event)
        return NULL;
    event->event.pid = pid;
    event->event.tid = tid;
    event->offset = offset;
    event->end = MIN(length, status.stx_size - offset);
    event->traits = MAPPING_READ;
    return event;
}

struct Reads {
    Tables *tables;
    GHashTable *seen; // for each file, an AddressSpace of the offsets that were read
};

Reads *reads_new(Tables *tables) {
    Reads *reads = g_new(Reads, 1);
    *reads = (Reads){tables,
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)address_space_free)};
    return reads;
}

void reads_free(Reads *reads) {
    if (!reads)
        return;
    g_hash_table_destroy(reads->seen);
    g_free(reads);
}

// Returns whether any of the range was new.
static bool mark_seen(Reads *reads, uint32_t file, uint64_t start, uint64_t end) {
    AddressSpace *seen = g_hash_table_lookup(reads->seen, GUINT_TO_POINTER(file));
    if (!seen)
        g_hash_table_insert(reads->seen, GUINT_TO_POINTER(file), seen = address_space_new());
    const Piece *before = address_space_find(seen, start ? start - 1 : 0);
    if (before && before->end >= end)
        return false;
    const Piece *after = address_space_find(seen, end);
    bool is_new = !after || after->start > start;
    address_space_set(seen, before ? before->start : start, after ? after->end : end, file);
    return is_new;
}

void reads_store(Reads *reads, Read read) {
    uint64_t in_page = tables_info(reads->tables)->page_size - 1;
    uint64_t end = (read.offset + read.size + in_page) & ~in_page;
    read.offset &= ~in_page;
    read.size = end - read.offset;
    if (read.file && mark_seen(reads, read.file, read.offset, end))
        tables_add(reads->tables, TABLE_READS, &read);
}

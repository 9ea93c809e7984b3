#include "src/record/supervise/read_only.h"

#include "decode/tables.h"
#include "src/record/supervise/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { NO_DESCRIPTOR = -1, NO_SAFE_DESCRIPTOR = -2 };

bool read_only_make_private(Thread *thread, const Call *mmap_call) {
    Call call = *mmap_call;
    call.arguments[0] = call.result;
    call.arguments[3] &= ~(uint64_t)(MAP_TYPE | MAP_FIXED_NOREPLACE | MAP_POPULATE);
    call.arguments[3] |= MAP_PRIVATE | MAP_FIXED;
    if (call.arguments[3] & MAP_SYNC || inject_one(thread, call) != call.result)
        return false;
    ranges_add(thread->memory->made_private, pages_holding(call.result, call.arguments[1]));
    return true;
}

void read_only_moved(Memory *memory, uint64_t from, Range to) {
    bool is_ours =
        !range_is_empty(ranges_first_within(memory->made_private, pages_holding(from, 1)));
    ranges_remove(memory->made_private, to);
    if (is_ours)
        ranges_add(memory->made_private, to);
}

void read_only_refuse_writing(Thread *thread, const Call *mprotect_call) {
    uint64_t protection = mprotect_call->arguments[2];
    if (!(protection & PROT_WRITE) || !thread->memory->made_private->len)
        return;
    g_autoptr(Ranges) ours = ranges_new();
    ranges_add(ours, pages_holding(mprotect_call->arguments[0], mprotect_call->arguments[1]));
    ranges_keep_only(ours, thread->memory->made_private);
    protection = (protection & ~PROT_WRITE) | PROT_READ;
    FOR_EACH_RANGE (range, ours)
        inject_one(thread, (Call){SYS_mprotect, {range->start, range_length(*range), protection}});
    Machine machine;
    if (ours->len && machine_get(thread->tid, &machine)) {
        machine_set_result(&machine, -EACCES);
        machine_set(thread->tid, &machine);
    }
}

// One of the program's read-only descriptors for the mapped file.
static int find_descriptor(const Thread *thread, const ProcMapping *mapping) {
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", thread->tid);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    int found = entries ? NO_DESCRIPTOR : NO_SAFE_DESCRIPTOR;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        struct statx file;
        struct stat access; // a link's own mode tells how the file was opened
        if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_INO, &file) ||
            file.stx_ino != mapping->inode)
            continue;
        g_autofree char *path = g_file_read_link(link, NULL);
        if (!g_strcmp0(path, mapping->path) && !lstat(link, &access) &&
            (access.st_mode & (S_IRUSR | S_IWUSR)) == S_IRUSR)
            return (int)strtol(name, NULL, 10);
        // Opening the file and closing it again would drop the process's locks on it.
        found = NO_SAFE_DESCRIPTOR;
    }
    return found;
}

// Maps parts of the mapping again, as MAP_SHARED or MAP_PRIVATE. Returns whether all were.
static bool map_again(Injection *injection, const ProcMapping *mapping, const Ranges *parts,
                      uint64_t type) {
    int fd = find_descriptor(injection->thread, mapping), opened = -1;
    if (fd == NO_DESCRIPTOR && (opened = inject_open(injection, mapping->path)) >= 0)
        fd = find_descriptor(injection->thread, mapping);
    uint64_t protection = mapping->traits & (MAPPING_READ | MAPPING_EXEC);
    bool is_done = fd >= 0;
    FOR_EACH_RANGE (part, parts) {
        uint64_t offset = part->start - mapping->start + mapping->offset;
        Call call = {SYS_mmap,
                     {part->start, range_length(*part), protection, type | MAP_FIXED, fd, offset}};
        is_done = is_done && inject(injection, call) == (int64_t)part->start;
    }
    if (opened >= 0)
        inject(injection, (Call){SYS_close, {opened}});
    return is_done;
}

static Ranges *whole_of(const ProcMapping *mapping) {
    Ranges *whole = ranges_new();
    ranges_add(whole, (Range){mapping->start, mapping->end});
    return whole;
}

bool read_only_make_inherited_private(Thread *thread, const ProcMapping *mapping) {
    g_autoptr(Ranges) whole = whole_of(mapping);
    Injection injection;
    if (!inject_begin(&injection, thread))
        return false;
    bool is_done = map_again(&injection, mapping, whole, MAP_PRIVATE);
    inject_end(&injection);
    if (is_done)
        ranges_add_all(thread->memory->made_private, whole);
    return is_done;
}

void read_only_share_again(Thread *thread) {
    Memory *memory = thread->memory;
    Injection injection;
    memory->sharing_due = false;
    if (!inject_begin(&injection, thread))
        return;
    memory_mappings_changed(memory);
    const GArray *mappings = memory_mappings(thread);
    for (unsigned i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (!mapping->inode || mapping->traits & (MAPPING_SHARED | MAPPING_WRITE))
            continue;
        g_autoptr(Ranges) parts = whole_of(mapping);
        ranges_keep_only(parts, memory->made_private);
        if (parts->len)
            map_again(&injection, mapping, parts, MAP_SHARED);
    }
    inject_end(&injection);
    memory_unwatch(memory);
}

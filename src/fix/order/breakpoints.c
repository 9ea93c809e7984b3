#include "src/fix/order/breakpoints.h"

#include "decode/tables.h"
#include "src/fix/order/cpu.h"
#include "src/record/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Code is patched in stretches, with one read and one write for many functions.
enum { STRETCH = 1 << 16, OPENING = 8 };

typedef struct {
    uint8_t opening[OPENING]; // the function's first bytes
    bool is_spent;
} Breakpoint;

struct Breakpoints {
    const Binary *binary;
    Breakpoint *of_entry;
    GArray *biases; // address minus file offset, for each Piece.mapping of a Code
    uint64_t device,
        inode; // as /proc/PID/maps shows them, which on overlayfs and btrfs stat may not
};

static void identify(Breakpoints *breakpoints, const void *mapped) {
    g_autoptr(GArray) mappings = proc_mappings(getpid());
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (mapping->start == (uint64_t)mapped) {
            breakpoints->device = mapping->device;
            breakpoints->inode = mapping->inode;
        }
    }
}

Breakpoints *breakpoints_new(const Binary *binary, GError **error) {
    const ElfFile *file = binary->file;
    size_t size = file->status.st_size;
    if (file->header.e_machine != NATIVE_MACHINE) {
        fail(error, "%s is built for another kind of CPU", binary->path);
        return NULL;
    }
    uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, 0);
    if (bytes == MAP_FAILED) {
        fail_errno(error, "cannot read %s", binary->path);
        return NULL;
    }
    Breakpoints *breakpoints = g_new(Breakpoints, 1);
    *breakpoints = (Breakpoints){binary, g_new0(Breakpoint, binary->entries->len),
                                 g_array_new(false, true, sizeof(uint64_t))};
    g_array_set_size(breakpoints->biases, 1);
    for (uint32_t i = 0; i < binary->entries->len; i++) {
        uint64_t offset = binary_entry(binary, i)->offset;
        memcpy(breakpoints->of_entry[i].opening, bytes + offset, MIN(OPENING, size - offset));
    }
    identify(breakpoints, bytes);
    munmap(bytes, size);
    return breakpoints;
}

void breakpoints_free(Breakpoints *breakpoints) {
    if (!breakpoints)
        return;
    g_array_unref(breakpoints->biases);
    g_free(breakpoints->of_entry);
    g_free(breakpoints);
}

Code code_open(pid_t pid, const Code *parent) {
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    return (Code){open(path, O_RDWR | O_CLOEXEC),
                  parent ? address_space_copy(parent->places) : address_space_new()};
}

void code_close(Code *code) {
    if (code->memory >= 0)
        close(code->memory);
    address_space_free(code->places);
}

bool breakpoints_are_for(const Breakpoints *breakpoints, pid_t tid, int fd) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
    // A FUSE server that we trace could not answer while we wait for it.
    struct statx theirs;
    return !statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &theirs) &&
           theirs.stx_ino == breakpoints->binary->file->status.st_ino;
}

static uint64_t bias_of(const Breakpoints *breakpoints, const Piece *place) {
    return g_array_index(breakpoints->biases, uint64_t, place->mapping);
}

// Places are never forgotten, since a program may move its code onto huge pages at the same
// address. So something else may lie there by now, as it may if the file was rewritten.
static bool is_same_function(const Breakpoint *breakpoint, const uint8_t *code, size_t size) {
    for (size_t i = 0; i < MIN(size, OPENING); i++)
        if (code[i] != breakpoint->opening[i] && code[i] != BREAKPOINT)
            return false;
    return true;
}

typedef enum { PLANT, REMOVE } Patch;

static bool patch_byte(const Breakpoint *breakpoint, Patch patch, uint8_t *code, size_t size) {
    bool is_due = patch == PLANT ? !breakpoint->is_spent : *code == BREAKPOINT;
    if (!is_due || !is_same_function(breakpoint, code, size))
        return false;
    *code = patch == PLANT ? BREAKPOINT : *breakpoint->opening;
    return true;
}

static bool patch_place(const Breakpoints *breakpoints, int memory, const Piece *place,
                        Patch patch) {
    const Binary *binary = breakpoints->binary;
    uint64_t bias = bias_of(breakpoints, place);
    uint32_t next = binary_entry_from(binary, place->start - bias);
    uint32_t end = binary_entry_from(binary, place->end - bias);
    uint8_t code[STRETCH + OPENING];
    while (next < end) {
        uint64_t first = binary_entry(binary, next)->offset, changed = 0, at;
        off_t address = (off_t)(first + bias);
        ssize_t size = pread(memory, code, MIN(sizeof code, place->end - address), address);
        do {
            at = binary_entry(binary, next)->offset - first;
            if ((ssize_t)at < size &&
                patch_byte(&breakpoints->of_entry[next], patch, code + at, size - at))
                changed = at + 1;
        } while (++next < end && size > 0 &&
                 binary_entry(binary, next)->offset - first < MIN(STRETCH, (uint64_t)size));
        if (changed && pwrite(memory, code, changed, address) != (ssize_t)changed && patch == PLANT)
            return false;
    }
    return memory >= 0;
}

// Adds the places to the code, and returns them too.
static GArray *find_places(Breakpoints *breakpoints, Code *code, pid_t tid, uint64_t start,
                           uint64_t end) {
    GArray *places = g_array_new(false, false, sizeof(Piece));
    g_autoptr(GArray) mappings = proc_mappings(tid);
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        Piece place = {MAX(start, mapping->start), MIN(end, mapping->end),
                       breakpoints->biases->len};
        if (mapping->inode != breakpoints->inode || mapping->device != breakpoints->device ||
            (mapping->traits & (MAPPING_EXEC | MAPPING_SHARED)) != MAPPING_EXEC ||
            place.start >= place.end)
            continue;
        uint64_t bias = mapping->start - mapping->offset;
        g_array_append_val(breakpoints->biases, bias);
        g_array_append_val(places, place);
        address_space_set(code->places, place.start, place.end, place.mapping);
    }
    return places;
}

void breakpoints_locate(Breakpoints *breakpoints, Code *code, pid_t tid) {
    g_array_unref(find_places(breakpoints, code, tid, 0, UINT64_MAX));
}

bool breakpoints_plant(Breakpoints *breakpoints, Code *code, pid_t tid, uint64_t start,
                       uint64_t end) {
    g_autoptr(GArray) places = find_places(breakpoints, code, tid, start, end);
    for (unsigned i = 0; i < places->len; i++)
        if (!patch_place(breakpoints, code->memory, &g_array_index(places, Piece, i), PLANT))
            return false;
    return true;
}

void breakpoints_remove_all(const Breakpoints *breakpoints, const Code *code) {
    for (const Piece *place = address_space_from(code->places, 0); place;
         place = address_space_from(code->places, place->end))
        patch_place(breakpoints, code->memory, place, REMOVE);
}

int64_t breakpoints_find(const Breakpoints *breakpoints, const Code *code, uint64_t address) {
    const Binary *binary = breakpoints->binary;
    const Piece *place = address_space_find(code->places, address);
    if (!place)
        return -1;
    uint64_t offset = address - bias_of(breakpoints, place);
    uint32_t entry = binary_entry_from(binary, offset);
    bool found = entry < binary->entries->len && binary_entry(binary, entry)->offset == offset &&
                 *breakpoints->of_entry[entry].opening != BREAKPOINT;
    return found ? (int64_t)entry : -1;
}

bool breakpoints_take(Breakpoints *breakpoints, const Code *code, uint32_t entry,
                      uint64_t address) {
    Breakpoint *breakpoint = &breakpoints->of_entry[entry];
    bool is_first = !breakpoint->is_spent;
    breakpoint->is_spent = true;
    // This fails only for a process that has just been killed.
    G_GNUC_UNUSED ssize_t written = pwrite(code->memory, breakpoint->opening, 1, (off_t)address);
    return is_first;
}

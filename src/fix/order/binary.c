#include "src/fix/order/binary.h"

#include "decode/elf/debug_file.h"
#include "decode/search.h"

#include <fcntl.h>
#include <string.h>

// A breakpoint is harmless only in code that is run where it lies, and never read. An untyped label
// may be a table, V8 copies its built-ins elsewhere, and unwinders know a signal frame by its code.
static bool may_hold_breakpoint(const Symbol *symbol) {
    return !symbol->is_untyped && !g_str_has_prefix(symbol->name, "Builtins_") &&
           strcmp(symbol->name, "__restore_rt") != 0;
}

static void add_entry(Binary *binary, const Symbol *aliases, uint32_t count) {
    const GElf_Phdr *segment = elf_file_segment_at(binary->file, aliases->address);
    bool wanted = false;
    for (uint32_t i = 0; i < count; i++)
        wanted |= may_hold_breakpoint(&aliases[i]);
    if (!wanted || !segment || !(segment->p_flags & PF_X))
        return;
    Entry entry = {aliases->address - segment->p_vaddr + segment->p_offset, aliases, count};
    unsigned earlier = binary->entries->len;
    if (entry.offset < (uint64_t)binary->file->status.st_size &&
        (!earlier || binary_entry(binary, earlier - 1)->offset < entry.offset))
        g_array_append_val(binary->entries, entry);
}

static void find_entries(Binary *binary) {
    const Symbol *symbols = (const Symbol *)binary->symbols->data;
    for (unsigned first = 0, end = 0; first < binary->symbols->len; first = end) {
        while (end < binary->symbols->len && symbols[end].address == symbols[first].address)
            end++;
        add_entry(binary, symbols + first, end - first);
    }
}

Binary *binary_open(const char *path, GError **error) {
    g_autoptr(Binary) binary = g_new0(Binary, 1);
    binary->path = g_strdup(path);
    binary->entries = g_array_new(false, false, sizeof(Entry));
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!(binary->file = elf_file_adopt(fd))) {
        fail(error, "%s is no ELF executable or library; name the one to order with --binary",
             path);
        return NULL;
    }
    if (!symbols_are_complete(binary->file)) {
        g_autofree char *real = realpath(path, NULL);
        binary->debug_file = debug_file_find(binary->file, real ?: path, binary->file->build_id, 0);
    }
    ElfFile *named = binary->debug_file ?: binary->file;
    binary->exports_only = !symbols_are_complete(named);
    binary->symbols = symbols_read(named, SYMBOLS_FUNCTIONS);
    find_entries(binary);
    if (!binary->entries->len) {
        fail(error, "%s has no function symbols: use a build that is not stripped", path);
        return NULL;
    }
    return g_steal_pointer(&binary);
}

void binary_free(Binary *binary) {
    if (!binary)
        return;
    g_clear_pointer(&binary->symbols, g_array_unref);
    g_array_unref(binary->entries);
    elf_file_free(binary->debug_file);
    elf_file_free(binary->file);
    g_free(binary->path);
    g_free(binary);
}

uint32_t binary_entry_from(const Binary *binary, uint64_t offset) {
    return FIRST_WHERE(i, 0, binary->entries->len, binary_entry(binary, i)->offset >= offset);
}

#include "decode/lines.h"

#include "decode/elf/debug_file.h"
#include "decode/elf/globs.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

// Addresses that one compilation unit covers.
typedef struct {
    uint64_t start, end;
    Dwarf_Die unit;
} UnitRange;

typedef struct {
    ElfFile *file;
    Dwarf *dwarf;
    GArray *ranges; // in order; gathered from the units, because clang writes no .debug_aranges
} Source;

struct Lines {
    const Tables *tables;
    GHashTable *sources; // by file
    GHashTable *answers; // SourceLines, by frame and whether it is a return address
    GStringChunk *paths;
};

static void free_source(void *opaque) {
    Source *source = opaque;
    g_array_unref(source->ranges);
    dwarf_end(source->dwarf);
    elf_file_free(source->file);
    g_free(source);
}

Lines *lines_new(const Tables *tables) {
    Lines *lines = g_new(Lines, 1);
    lines->tables = tables;
    lines->sources = g_hash_table_new_full(NULL, NULL, NULL, free_source);
    lines->answers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    lines->paths = g_string_chunk_new(1 << 12);
    return lines;
}

void lines_free(Lines *lines) {
    if (!lines)
        return;
    g_hash_table_unref(lines->sources);
    g_hash_table_unref(lines->answers);
    g_string_chunk_free(lines->paths);
    g_free(lines);
}

static ElfFile *open_recorded(const File *recorded, const char *path, const char *build_id) {
    int root = open("/", O_PATH | O_CLOEXEC);
    g_autoptr(ElfFile) file = elf_file_adopt(open_regular_in_root(root, path));
    close(root);
    if (!file || !g_str_equal(file->build_id, build_id))
        return NULL;
    struct timespec time = file->status.st_mtim;
    bool looks_the_same = recorded->size == (uint64_t)file->status.st_size &&
                          recorded->modified == time.tv_sec * 1000000000ULL + time.tv_nsec;
    return *build_id || looks_the_same ? g_steal_pointer(&file) : NULL;
}

static ElfFile *open_with_dwarf(const Tables *tables, const File *recorded) {
    const char *path = tables_string(tables, recorded->path);
    const char *build_id = tables_string(tables, recorded->build_id);
    g_autoptr(ElfFile) file = open_recorded(recorded, path, build_id);
    if (file && (elf_file_section(file, ".debug_info").handle ||
                 elf_file_section(file, ".zdebug_info").handle))
        return g_steal_pointer(&file);
    return debug_file_find(file, path, build_id, 0);
}

static int compare_starts(const void *left, const void *right) {
    const UnitRange *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void gather_ranges(Source *source) {
    UnitRange range;
    Dwarf_Addr base;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(source->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL);) {
        for (ptrdiff_t at = 0;
             (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;) {
            // Linkers leave the ranges of discarded functions at address 0 or 1.
            if (range.start > 1 && range.start < range.end)
                g_array_append_val(source->ranges, range);
        }
    }
    g_array_sort(source->ranges, compare_starts);
}

static Source *source_of(Lines *lines, uint32_t file) {
    Source *source = g_hash_table_lookup(lines->sources, GUINT_TO_POINTER(file));
    if (source)
        return source;
    source = g_new0(Source, 1);
    source->ranges = g_array_new(false, false, sizeof(UnitRange));
    source->file = open_with_dwarf(lines->tables, tables_file(lines->tables, file));
    if (source->file) {
        posix_fadvise(source->file->fd, 0, 0, POSIX_FADV_NORMAL);
        source->dwarf = dwarf_begin(source->file->fd, DWARF_C_READ);
    }
    if (source->dwarf)
        gather_ranges(source);
    g_hash_table_insert(lines->sources, GUINT_TO_POINTER(file), source);
    return source;
}

static int compare_with_range(const void *key, const void *element) {
    const uint64_t *address = key;
    const UnitRange *range = element;
    return (*address >= range->end) - (*address < range->start);
}

static bool is_system_header(const char *path) {
    return globs_match(GLOBS("/usr/include/*", "/usr/*/include/*", "/rustc/*"), path);
}

static SourceLine call_site_of(Dwarf_Die *unit, Dwarf_Die *inlined) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
        dwarf_getsrcfiles(unit, &files, NULL))
        return (SourceLine){0};
    return (SourceLine){dwarf_filesrc(files, file, NULL, NULL), line};
}

// The innermost place outside system headers where code at the address was inlined, if any.
static void find_own_call_site(Dwarf_Die *unit, Dwarf_Die *scope, uint64_t address, int depth,
                               SourceLine *found) {
    enum { MAX_DEPTH = 256 };
    Dwarf_Die child;
    if (depth > MAX_DEPTH || dwarf_child(scope, &child))
        return;
    do {
        if (dwarf_tag(&child) == DW_TAG_namespace) {
            find_own_call_site(unit, &child, address, depth + 1, found);
        } else if (dwarf_haspc(&child, address) > 0) {
            SourceLine site = call_site_of(unit, &child);
            if (site.path && site.line && !is_system_header(site.path))
                *found = site;
            find_own_call_site(unit, &child, address, depth + 1, found);
            return;
        }
    } while (!dwarf_siblingof(&child, &child));
}

static const char *keep_path(Lines *lines, Dwarf_Die *unit, const char *path) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    g_autofree char *whole = folder && g_path_is_absolute(folder)
                                 ? g_canonicalize_filename(path, folder)
                                 : g_strdup(path);
    return g_string_chunk_insert_const(lines->paths, whole);
}

static SourceLine look_up(Lines *lines, uint32_t file, uint64_t address) {
    const GArray *ranges = source_of(lines, file)->ranges;
    UnitRange *range = ranges->len ? bsearch(&address, ranges->data, ranges->len, sizeof *range,
                                             compare_with_range)
                                   : NULL;
    Dwarf_Line *row = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
    int number;
    if (!row || dwarf_lineno(row, &number))
        return (SourceLine){0};
    SourceLine found = {dwarf_linesrc(row, NULL, NULL), number};
    if (found.path && (!found.line || is_system_header(found.path)))
        find_own_call_site(&range->unit, &range->unit, address, 0, &found);
    if (!found.path || !found.line)
        return (SourceLine){0};
    return (SourceLine){keep_path(lines, &range->unit, found.path), found.line};
}

// A return address may already belong to the line after the call.
static SourceLine line_of_frame(Lines *lines, uint32_t id, bool is_return) {
    void *key = GSIZE_TO_POINTER((size_t)id << 1 | is_return);
    const SourceLine *known = g_hash_table_lookup(lines->answers, key);
    if (known)
        return *known;
    const Frame *frame = tables_frame(lines->tables, id);
    const Function *function = tables_function(lines->tables, frame->function);
    SourceLine found = {0};
    if (function->file)
        found = look_up(lines, function->file,
                        function->address + frame->offset - (is_return && frame->offset));
    g_hash_table_insert(lines->answers, key, g_memdup2(&found, sizeof found));
    return found;
}

SourceLine lines_of_instruction(Lines *lines, uint32_t stack) {
    return line_of_frame(lines, tables_stack(lines->tables, stack)->frame, false);
}

SourceLine lines_of_caller(Lines *lines, uint32_t stack) {
    uint32_t caller = tables_stack_caller(lines->tables, stack);
    uint32_t innermost = tables_stack(lines->tables, stack)->frame, frame = innermost;
    while (frame && tables_frame(lines->tables, frame)->function != caller)
        frame = tables_frame(lines->tables, frame)->outer;
    return line_of_frame(lines, frame, frame != innermost);
}

#include "decode/elf/demangle.h"
#include "decode/elf/gc.h"
#include "decode/elf/globs.h"
#include "src/record/namer_state.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static Image *image_new(ElfFile *elf, uint32_t file, const char *path, pid_t pid) {
    Image *image = g_new0(Image, 1);
    image->module = module_new(elf, path, pid);
    image->file = file;
    image->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return image;
}

static void image_free(void *opaque) {
    Image *image = opaque;
    if (!image)
        return;
    g_hash_table_unref(image->sites);
    module_free(image->module);
    g_free(image);
}

Namer *namer_new(Tables *tables, StackMode mode, char *const *scavengers) {
    Namer *namer = g_new0(Namer, 1);
    namer->tables = tables;
    namer->mode = mode;
    namer->scavengers = scavengers && *scavengers ? g_strdupv((char **)scavengers) : NULL;
    namer->page_size = getpagesize();
    namer->started = g_get_real_time();
    namer->unwinder = unwinder_new();
    namer->images = g_ptr_array_new_with_free_func(image_free);
    namer->cache = g_new0(CachedSite, 1 << SITE_CACHE_BITS);
    return namer;
}

void namer_free(Namer *namer) {
    if (!namer)
        return;
    g_strfreev(namer->scavengers);
    unwinder_free(namer->unwinder);
    g_ptr_array_unref(namer->images);
    image_free(namer->vdso);
    g_list_free(namer->jit_processes);
    idmap_clear(&namer->stacks);
    g_free(namer->cache);
    g_free(namer);
}

// Looking at the header of a data file would bring in a page that the program may fault on. A
// loader, though, has just read the header of what it maps.
static bool may_be_elf(int fd, const char *path) {
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return false;
    if (status.st_mode & S_IXUSR || globs_match(GLOBS("*.so", "*.so[. ]*"), path))
        return true;
    void *header = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (header == MAP_FAILED)
        return false;
    unsigned char is_resident = 0;
    mincore(header, 1, &is_resident);
    munmap(header, 1);
    return is_resident & 1;
}

bool namer_add_file(Namer *namer, uint32_t file, int fd, pid_t pid) {
    Tables *tables = namer->tables;
    if (namer_image(namer, file))
        return false;
    const char *path = tables_string(tables, tables_file(tables, file)->path);
    ElfFile *elf = may_be_elf(fd, path) ? elf_file_borrow(fd) : NULL;
    if (!elf)
        return false;
    if (file >= namer->images->len)
        g_ptr_array_set_size(namer->images, (int)file + 1);
    namer->images->pdata[file] = image_new(elf, file, path, pid);
    StringId build_id = tables_intern_string(tables, elf->build_id);
    ((File *)tables_change(tables, TABLE_FILES, file))->build_id = build_id;
    return true;
}

void namer_preload(Namer *namer, uint32_t file) {
    Image *image = namer_image(namer, file);
    if (image)
        module_preload(image->module, namer->mode != STACKS_NONE);
}

// Every 64-bit process has the same one as we do.
Image *namer_vdso(Namer *namer) {
    const Elf64_Ehdr *ours = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (namer->vdso || !ours)
        return namer->vdso;
    ElfFile *elf = elf_file_from_bytes(ours, ours->e_shoff + ours->e_shnum * sizeof(Elf64_Shdr));
    return namer->vdso = elf ? image_new(elf, 0, "[vdso]", 0) : NULL;
}

NamedProcess *namer_process_begin(Namer *namer, pid_t pid, AddressSpace *space) {
    NamedProcess *process = g_new(NamedProcess, 1);
    *process = (NamedProcess){namer, pid, space, .epoch = ++namer->last_epoch};
    return process;
}

void namer_code_changed(NamedProcess *process) {
    process->epoch = ++process->namer->last_epoch;
}

void namer_process_end(NamedProcess *process) {
    if (!process)
        return;
    namer_jit_end(process);
    g_free(process);
}

bool namer_is_scavenger_thread(const Namer *namer, const char *name) {
    return gc_owns_thread(name) || globs_match((const char *const *)namer->scavengers, name);
}

uint32_t namer_datum(Namer *namer, const Mapping *mapping, uint64_t address) {
    Image *image = namer_image(namer, mapping->image);
    if (!image)
        return 0;
    address -= mapping->bias;
    DatumRange *recent = &image->recent_data[(address >> RECENT_DATA_SHIFT) % RECENT_DATA];
    if (recent->start <= address && address < recent->end)
        return recent->id;
    ModuleDatum found = module_datum_at(image->module, address);
    g_autofree char *variable = demangle(found.variable, NULL);
    Datum row = {tables_intern_string(namer->tables, found.section),
                 tables_intern_string(namer->tables, variable)};
    *recent = (DatumRange){found.start, found.end,
                           row.section ? tables_intern(namer->tables, TABLE_DATA, &row) : 0};
    return recent->id;
}

// Names the places at which instrumented functions announce their entries.
#include "src/record/namer_state.h"

uint64_t namer_epoch(const NamedProcess *process) {
    return process->epoch;
}

static Recipe recipe_at(NamedProcess *process, uint64_t address) {
    Namer *namer = process->namer;
    const Piece *piece = address_space_find(process->space, address);
    const Mapping *mapping = tables_mapping(namer->tables, piece ? piece->mapping : 0);
    const Image *image = namer_image(namer, mapping->image);
    return image ? module_recipe_at(image->module, namer->unwinder, address - mapping->bias)
                 : (Recipe){0};
}

static uint32_t stack_at(NamedProcess *process, uint64_t address) {
    return namer_stack(process, &(Registers){address}, NULL, 0).stack;
}

NamedEntry namer_entry(NamedProcess *process, uint64_t function, uint64_t site) {
    const Tables *tables = process->namer->tables;
    uint32_t stack = stack_at(process, function);
    uint32_t host = tables_stack_function(tables, site ? stack_at(process, site - 1) : stack);
    NamedEntry entry = {tables_stack_function(tables, stack), tables_function(tables, host)->name};
    entry.bias = function - tables_function(tables, entry.function)->address;
    Recipe recipe = site ? recipe_at(process, site - 1) : (Recipe){0};
    entry.is_exact = recipe.sp.base == BASE_SP || recipe.sp.base == BASE_BP;
    // A frame that is aligned at run time keeps its true base in memory, but has a frame pointer.
    entry.is_from_bp = recipe_has_caller(&recipe) && recipe.sp.base != BASE_SP;
    entry.to_base = entry.is_exact ? recipe.sp.offset : (int32_t)sizeof(uint64_t);
    return entry;
}

static bool names_hook(ElfFile *file, uint32_t type, bool must_import) {
    Section table = elf_file_section_of_type(file, type);
    Elf_Data *entries = elf_file_contents(file, table.handle);
    GElf_Sym entry;
    for (int i = 0; entries && gelf_getsym(entries, i, &entry); i++)
        if ((!must_import || entry.st_shndx == SHN_UNDEF) &&
            !g_strcmp0(elf_strptr(file->elf, table.header.sh_link, entry.st_name),
                       "__cyg_profile_func_enter"))
            return true;
    return false;
}

// A library that defines the hook only offers it, as libc does. A static program has it if it
// calls it.
bool namer_is_instrumented(Namer *namer, uint32_t file, bool is_executable) {
    Image *image = namer_image(namer, file);
    if (image && image->hooks == HOOKS_UNKNOWN) {
        ElfFile *elf = (ElfFile *)module_file(image->module);
        bool is_called = names_hook(elf, SHT_DYNSYM, !is_executable) ||
                         (is_executable && names_hook(elf, SHT_SYMTAB, false));
        image->hooks = is_called ? HOOKS_CALLED : HOOKS_UNUSED;
    }
    return image && image->hooks == HOOKS_CALLED;
}

#include "decode/elf/module.h"

#include "decode/elf/debug_file.h"
#include "decode/elf/gc.h"
#include "decode/elf/globs.h"
#include "decode/elf/go.h"
#include "decode/elf/runtime.h"

#include <inttypes.h>

struct Module {
    ElfFile *file;
    char *path, *name;
    pid_t pid;
    bool is_runtime;

    ElfFile *symbol_file; // `file`, or its debug file
    ElfFile *embedded;
    GArray *functions, *variables;
    GoTable *go;
    EhFrame *eh_frame;
    Gc *collector;
    GHashTable *described; // ModuleFunctions by their start
};

static void free_function(void *function) {
    g_free((char *)((ModuleFunction *)function)->name);
    g_free(function);
}

Module *module_new(ElfFile *file, const char *path, pid_t pid) {
    Module *module = g_new0(Module, 1);
    module->file = file;
    module->path = g_strdup(path);
    if (g_str_has_suffix(path, " (deleted)"))
        module->path[strlen(path) - strlen(" (deleted)")] = 0;
    module->name = g_path_get_basename(module->path);
    module->pid = pid;
    module->is_runtime = runtime_is_library(module->name);
    module->eh_frame = eh_frame_new(file);
    module->described = g_hash_table_new_full(NULL, NULL, NULL, free_function);
    return module;
}

void module_free(Module *module) {
    if (!module)
        return;
    g_hash_table_unref(module->described);
    gc_free(module->collector);
    eh_frame_free(module->eh_frame);
    go_table_free(module->go);
    g_clear_pointer(&module->functions, g_array_unref);
    g_clear_pointer(&module->variables, g_array_unref);
    elf_file_free(module->embedded);
    if (module->symbol_file != module->file)
        elf_file_free(module->symbol_file);
    elf_file_free(module->file);
    g_free(module->path);
    g_free(module->name);
    g_free(module);
}

const ElfFile *module_file(const Module *module) {
    return module->file;
}

bool module_is_loader(const Module *module) {
    return runtime_is_loader(module->name);
}

static ElfFile *find_symbol_file(const Module *module) {
    ElfFile *file = module->file;
    if (symbols_are_complete(file))
        return file;
    g_autoptr(ElfFile) debug = debug_file_find(file, module->path, file->build_id, module->pid);
    return debug && symbols_are_complete(debug) ? g_steal_pointer(&debug) : file;
}

static GArray *read_symbols(Module *module, SymbolKind kind) {
    if (!module->functions && !module->variables) {
        module->symbol_file = find_symbol_file(module);
        if (!symbols_are_complete(module->symbol_file))
            module->embedded = debug_file_embedded(module->file);
    }
    GArray *symbols = symbols_read(module->symbol_file, kind);
    if (module->embedded) {
        g_autoptr(GArray) more = symbols_read(module->embedded, kind);
        g_array_append_vals(symbols, more->data, more->len);
        symbols_sort(symbols);
    }
    return symbols;
}

static void load_functions(Module *module) {
    if (module->functions)
        return;
    module->functions = read_symbols(module, SYMBOLS_FUNCTIONS);
    module->go = go_table_new(module->file);
    module->collector =
        module->go ? gc_of_go() : gc_find(module->file, module->functions, module->eh_frame);
    if (!module->is_runtime)
        runtime_mark_linked_in(module->functions);
    else if (!symbols_are_complete(module->symbol_file))
        runtime_add_ifunc_targets(module->file, module->functions);
}

static void load_variables(Module *module) {
    if (!module->variables)
        module->variables = read_symbols(module, SYMBOLS_VARIABLES);
}

void module_preload(Module *module, bool with_recipes) {
    load_functions(module);
    load_variables(module);
    if (with_recipes || !symbols_are_complete(module->symbol_file))
        eh_frame_preload(module->eh_frame);
}

// Where a function starts, and what there is to name it by.
typedef struct {
    uint64_t start;
    const char *go_name;
    const Symbol *symbol;
    bool is_plt;
} Origin;

static Origin origin_of(Module *module, uint64_t address) {
    GoFunction go;
    if (module->go && go_table_find(module->go, address, &go))
        return (Origin){go.start, .go_name = go.name};
    const Symbol *symbol = symbols_find(module->functions, address);
    if (symbol && symbol->size)
        return (Origin){symbol->address, .symbol = symbol};
    Section section = elf_file_section_at(module->file, address);
    if (globs_match(GLOBS(".plt", ".plt.*", ".iplt"), section.name))
        return (Origin){section.header.sh_addr, .is_plt = true};
    // A symbol without a size reaches as far as there is no sign of another function.
    Fde fde;
    bool has_fde = eh_frame_find(module->eh_frame, address, &fde);
    if (symbol && symbol->address >= (has_fde ? fde.start : section.header.sh_addr) &&
        (has_fde || symbols_are_complete(module->symbol_file)))
        return (Origin){symbol->address, .symbol = symbol};
    return (Origin){has_fde ? fde.start : address};
}

static char *name_of(const Module *module, const Origin *origin, Language *language) {
    *language = origin->go_name ? LANGUAGE_GO : LANGUAGE_C;
    if (origin->go_name)
        return g_strdup(origin->go_name);
    if (origin->is_plt)
        return g_strdup_printf("%s@plt", module->name);
    if (!origin->symbol)
        return g_strdup_printf("%s+0x%" PRIx64, module->name, origin->start);
    char *name = demangle(origin->symbol->name, language);
    if (module->is_runtime || origin->symbol->is_runtime)
        runtime_simplify_name(name);
    return name;
}

static ModuleFunction *describe(Module *module, const Origin *origin) {
    Language language;
    ModuleFunction *function = g_new0(ModuleFunction, 1);
    function->name = name_of(module, origin, &language);
    function->start = origin->start;
    function->is_runtime = module->is_runtime || origin->is_plt ||
                           (origin->symbol && origin->symbol->is_runtime) ||
                           runtime_is_function(function->name, language);
    function->is_collector =
        module->collector && gc_owns_function(module->collector, function->name, origin->start);
    return function;
}

const ModuleFunction *module_function_at(Module *module, uint64_t address) {
    load_functions(module);
    Origin origin = origin_of(module, address);
    ModuleFunction *function =
        g_hash_table_lookup(module->described, GSIZE_TO_POINTER(origin.start));
    if (!function) {
        function = describe(module, &origin);
        g_hash_table_insert(module->described, GSIZE_TO_POINTER(origin.start), function);
    }
    return function;
}

bool module_blames_collector(Module *module) {
    load_functions(module);
    return module->collector && !module->go;
}

Recipe module_recipe_at(Module *module, Unwinder *unwinder, uint64_t address) {
    load_functions(module);
    GoFunction go;
    if (module->go && go_table_find(module->go, address, &go))
        return go.frame_size < 0 ? (Recipe){0} : recipe_for_frame_size(go.frame_size);
    return unwinder_recipe(unwinder, module->file, module->eh_frame, address);
}

ModuleDatum module_datum_at(Module *module, uint64_t address) {
    Section section = elf_file_section_at(module->file, address);
    ModuleDatum datum = {section.name, "", address, address + 1};
    uint64_t section_end = section.header.sh_addr + section.header.sh_size;
    if (!section.handle)
        return datum;
    if (section.header.sh_flags & SHF_EXECINSTR)
        return (ModuleDatum){section.name, "", section.header.sh_addr, section_end};
    load_variables(module);
    const GArray *variables = module->variables;
    const Symbol *symbol = symbols_find(variables, address);
    unsigned next = symbols_rank(variables, address);
    datum.end = symbol ? symbol->address + symbol->size : section_end;
    if (next < variables->len)
        datum.end = MIN(datum.end, g_array_index(variables, Symbol, next).address);
    if (symbol) {
        datum.variable = symbol->name;
        if (symbol->address == g_array_index(variables, Symbol, next - 1).address)
            datum.start = symbol->address;
    }
    return datum;
}

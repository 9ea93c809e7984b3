// All that one executable or library can tell of its addresses, which are ELF virtual addresses
// here. Each table is read when it is first needed.
#pragma once

#include "decode/elf/recipe.h"

typedef struct Module Module;

typedef struct {
    const char *name; // lasts as long as the module
    uint64_t start;
    bool is_runtime;
    bool is_collector;
} ModuleFunction;

// What an address holds. The same is true from `start` to `end`.
typedef struct {
    const char *section;  // "" if none
    const char *variable; // its raw symbol, or ""
    uint64_t start, end;
} ModuleDatum;

// Takes the file over. It lies at `path` for process `pid`, under whose root its debug file may be.
Module *module_new(ElfFile *file, const char *path, pid_t pid);
void module_free(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)

const ElfFile *module_file(const Module *module);
bool module_is_loader(const Module *module);
// Reads everything, so that the file is not touched again.
void module_preload(Module *module, bool with_recipes);

// There always is one: code without a symbol is named for its file and its start.
const ModuleFunction *module_function_at(Module *module, uint64_t address);
// Whether it holds a collector that, unlike Go's, is not all runtime code.
bool module_blames_collector(Module *module);
Recipe module_recipe_at(Module *module, Unwinder *unwinder, uint64_t address);
ModuleDatum module_datum_at(Module *module, uint64_t address);

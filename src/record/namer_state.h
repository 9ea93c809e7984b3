// What the files of the namer share. Everyone else uses namer.h.
#pragma once

#include "decode/elf/module.h"
#include "decode/idmap.h"
#include "src/record/namer.h"

// All that a walk needs to know of one instruction or return address.
typedef struct {
    Recipe recipe;
    bool is_runtime, is_scavenger, is_loader;
    uint8_t scavenger_reach; // how many frames to search for a collector, if blame stops here
    uint32_t serial;         // never used again
    uint32_t function, offset;
    uint32_t frame; // of JIT code alone, which has no callers and may be renamed
} Site;

typedef struct {
    uint64_t start, end;
    uint32_t id;
} DatumRange;

enum { RECENT_DATA = 128, RECENT_DATA_SHIFT = 12 };

// An ELF file, and what has been named in it.
typedef struct {
    Module *module;
    uint32_t file;
    GHashTable *sites;                   // by site_key() of their ELF address
    DatumRange recent_data[RECENT_DATA]; // by page
    enum { HOOKS_UNKNOWN, HOOKS_CALLED, HOOKS_UNUSED } hooks;
} Image;

typedef struct {
    uint64_t key, epoch, bias;
    const Site *site;
} CachedSite;

struct Namer {
    Tables *tables;
    StackMode mode;
    char **scavengers;
    uint64_t page_size;
    int64_t started; // wall clock, in microseconds
    Unwinder *unwinder;
    GPtrArray *images; // by file; NULL for other files
    Image *vdso;
    GList *jit_processes;
    IdMap stacks;      // by a hash of their sites and bias
    CachedSite *cache; // by a hash of the key and epoch
    uint64_t last_epoch;
    uint32_t last_serial;
};

typedef struct Jit Jit;

struct NamedProcess {
    Namer *namer;
    pid_t pid;
    AddressSpace *space;
    uint64_t epoch; // stands for this process with its present code
    bool has_run_own_code;
    Jit *jit;
};

enum { SITE_CACHE_BITS = 13 };

// A return address is looked up one byte back, in its call, so it makes another site.
static inline uint64_t site_key(uint64_t address, bool is_return) {
    return address << 1 | is_return;
}

static inline Image *namer_image(const Namer *namer, uint32_t file) {
    return file < namer->images->len ? namer->images->pdata[file] : NULL;
}

Image *namer_vdso(Namer *namer);
// Gives the site its function, which starts at function.address, and what follows from its traits.
void namer_fill_site(Namer *namer, Site *site, Function function, uint64_t address);

// Code outside ELF files: namer_jit.c. `piece` is NULL where nothing is known to be mapped.
const Site *namer_jit_site(NamedProcess *process, const Piece *piece, uint64_t address,
                           bool is_return);
// Finds out where the process keeps its perf map, while it is still there to ask.
void namer_jit_begin(NamedProcess *process);
void namer_jit_end(NamedProcess *process);

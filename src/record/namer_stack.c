// A storm repeats a few stacks a million times, so a walk is table look-ups alone. An address leads
// through a small cache to its Site, which was worked out once for all processes. The site's recipe
// leads to the next address. A hash of the sites passed leads to the interned stack.
#include "decode/elf/globs.h"
#include "src/record/namer_state.h"

// A collector's helpers have names of every kind, so in a file that holds one the walk goes on a
// little beyond the frame to blame. The user's patterns are sought all the way.
enum { MAX_FRAMES = 255, COLLECTOR_REACH = 6 };

void namer_fill_site(Namer *namer, Site *site, Function function, uint64_t address) {
    if (globs_match((const char *const *)namer->scavengers,
                    tables_string(namer->tables, function.name)))
        function.traits |= FUNCTION_SCAVENGER;
    site->function = tables_intern(namer->tables, TABLE_FUNCTIONS, &function);
    site->offset = address - function.address;
    site->is_runtime = function.traits & FUNCTION_RUNTIME;
    site->is_scavenger = function.traits & FUNCTION_SCAVENGER;
}

static Site *site_new(Namer *namer, Image *image, uint64_t address, bool is_return) {
    const ModuleFunction *found = module_function_at(image->module, address - is_return);
    Function function = {
        .name = tables_intern_string(namer->tables, found->name),
        .file = image->file,
        .traits = (found->is_runtime ? FUNCTION_RUNTIME : 0) |
                  (found->is_collector ? FUNCTION_SCAVENGER : 0),
        .address = found->start,
    };
    Site *site = g_new0(Site, 1);
    site->serial = ++namer->last_serial;
    namer_fill_site(namer, site, function, address);
    site->is_loader = module_is_loader(image->module);
    site->scavenger_reach = namer->scavengers                        ? MAX_FRAMES
                            : module_blames_collector(image->module) ? COLLECTOR_REACH
                                                                     : 0;
    bool may_go_on = namer->mode == STACKS_FULL || site->is_runtime || site->scavenger_reach;
    if (namer->mode != STACKS_NONE && may_go_on)
        site->recipe = module_recipe_at(image->module, namer->unwinder, address - is_return);
    return site;
}

static const Site *site_in_image(Namer *namer, Image *image, uint64_t address, bool is_return) {
    void *key = GSIZE_TO_POINTER(site_key(address, is_return));
    Site *site = g_hash_table_lookup(image->sites, key);
    if (!site) {
        site = site_new(namer, image, address, is_return);
        g_hash_table_insert(image->sites, key, site);
    }
    return site;
}

static bool is_vdso(const Tables *tables, const Mapping *mapping) {
    return mapping->start > UINT32_MAX &&
           g_str_equal(tables_string(tables, tables_region(tables, mapping->region)->name),
                       "[vdso]");
}

// NULL for a return address that does not lead to code.
static const Site *find_site(NamedProcess *process, uint64_t ip, bool is_return, uint64_t *bias) {
    Namer *namer = process->namer;
    const Piece *piece = address_space_find(process->space, ip - is_return);
    const Mapping *mapping = tables_mapping(namer->tables, piece ? piece->mapping : 0);
    Image *image = namer_image(namer, mapping->image);
    *bias = mapping->bias;
    if (is_return && !(mapping->traits & MAPPING_EXEC))
        return NULL;
    if (!image && is_vdso(namer->tables, mapping)) {
        image = namer_vdso(namer);
        *bias = mapping->start - mapping->offset;
    }
    if (image)
        return site_in_image(namer, image, ip - *bias, is_return);
    *bias = 0;
    return namer_jit_site(process, piece, ip, is_return);
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    return (hash ^ hash >> 32 ^ value) * 0x9e3779b97f4a7c15;
}

static inline const CachedSite *look_up(NamedProcess *process, uint64_t ip, bool is_return) {
    uint64_t key = site_key(ip, is_return);
    CachedSite *cached =
        &process->namer->cache[mix(process->epoch << 20, key) >> (64 - SITE_CACHE_BITS)];
    if (G_UNLIKELY(cached->key != key || cached->epoch != process->epoch)) {
        cached->site = find_site(process, ip, is_return, &cached->bias);
        process->has_run_own_code |= !is_return && !cached->site->is_runtime;
        cached->key = key;
        cached->epoch = process->epoch;
    }
    return cached;
}

typedef struct {
    NamedProcess *process;
    const Site *site;
    Registers registers;
    StackCopy stack;
} Walk;

static inline bool step(Walk *walk) {
    const Recipe *recipe = &walk->site->recipe;
    if (!recipe_has_caller(recipe) || !recipe_follow(recipe, &walk->registers, &walk->stack))
        return false;
    walk->site = look_up(walk->process, walk->registers.ip, !recipe->is_signal_frame)->site;
    return walk->site;
}

static bool finds_scavenger_beyond(Walk *walk) {
    for (unsigned left = walk->site->scavenger_reach; left && step(walk); left--)
        if (walk->site->is_scavenger)
            return true;
    return false;
}

// The dynamic linker has large frames, but until the program starts no caller lies beyond them.
static bool is_loading_program(const NamedProcess *process, const Site *outermost) {
    return outermost->is_loader && !process->has_run_own_code &&
           process->namer->mode == STACKS_CALLER;
}

static uint32_t intern_stack(Tables *tables, const Site **sites, unsigned count, uint64_t bias) {
    uint32_t frame = 0;
    while (count--) {
        const Site *site = sites[count];
        frame = site->frame
                    ?: tables_intern(tables, TABLE_FRAMES,
                                     &(Frame){frame, site->function, site->offset});
    }
    return tables_intern(tables, TABLE_STACKS, &(Stack){frame, bias});
}

NamedStack namer_stack(NamedProcess *process, const Registers *registers, const uint8_t *copy,
                       size_t size) {
    Namer *namer = process->namer;
    const CachedSite *first = look_up(process, registers->ip, false);
    Walk walk = {process, first->site, *registers, {copy, registers->sp, size}};
    uint64_t bias = first->bias, hash = mix(0, bias);
    const Site *sites[MAX_FRAMES];
    unsigned count = 0;
    NamedStack named = {0};
    bool wants_caller;
    do {
        sites[count++] = walk.site;
        hash = mix(hash, walk.site->serial);
        named.scavenger |= walk.site->is_scavenger;
        wants_caller = count < MAX_FRAMES && (walk.site->is_runtime || namer->mode == STACKS_FULL);
    } while (wants_caller && step(&walk));
    named.cut_short = walk.stack.wanted > size && !is_loading_program(process, sites[count - 1]);
    if (!wants_caller && !named.scavenger)
        named.scavenger = finds_scavenger_beyond(&walk);
    named.bytes_used = MAX(walk.stack.wanted, recipe_has_caller(&sites[0]->recipe));

    uint32_t *stack = idmap_claim(&namer->stacks, hash);
    if (G_UNLIKELY(*stack == IDMAP_NONE))
        *stack = intern_stack(namer->tables, sites, count, bias);
    named.stack = *stack;
    return named;
}

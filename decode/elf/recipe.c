// libunwind takes microseconds and several system calls for a step, and a storm takes the same few
// steps a million times. So each step is taken once, over a make-believe process. Its code and
// unwind table lie at their ELF addresses. Its registers hold tokens: huge numbers, far apart, that
// still show which they are after an offset is added. Reading the stack at a token yields a fresh
// token. The registers that libunwind ends with then spell out how it got them, and that is the
// recipe. This covers the odd frames too: signal trampolines, PLT stubs and realigned stacks.
#include "decode/elf/recipe.h"

#include <libunwind.h>

// Exported for remote unwinders, but in no header.
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *context);

enum { TOKEN_SHIFT = 48, MAX_TOKENS = 32 };

// Where the make-believe process keeps an index with a single row, for the entry in question.
static const unw_word_t index_address = 1ULL << 62;

struct Unwinder {
    unw_addr_space_t space;
};

typedef struct {
    ElfFile *file;
    Fde fde;
    uint64_t ip;
    Term loaded_from[MAX_TOKENS];
    uint32_t token_count;
} Probe;

static unw_word_t token(uint32_t base) {
    return (unw_word_t)base << TOKEN_SHIFT;
}

static Term term_of(const Probe *probe, unw_word_t value) {
    uint32_t base = (value + token(1) / 2) >> TOKEN_SHIFT;
    int64_t offset = (int64_t)(value - token(base));
    bool is_token = base && base < probe->token_count && offset == (int32_t)offset;
    return is_token ? (Term){base, (int32_t)offset} : (Term){0};
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *context) {
    const Probe *probe = context;
    unw_dyn_info_t index = {
        .start_ip = probe->fde.start,
        .end_ip = probe->fde.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = probe->fde.entry, .table_data = index_address, .table_len = 1},
    };
    int status = search_unwind_table(space, ip, &index, info, need_unwind_info, context);
    // On UNW_ENOINFO libunwind would guess from the frame pointer.
    return status == -UNW_ENOINFO ? -UNW_EINVAL : status;
}

static int access_mem(G_GNUC_UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                      G_GNUC_UNUSED int write, void *context) {
    Probe *probe = context;
    Term term = term_of(probe, address);
    if (address == index_address) {
        *value = (uint32_t)INT32_MIN; // from the lowest address on, the entry at `segbase`
    } else if (term.base && probe->token_count < MAX_TOKENS) {
        probe->loaded_from[probe->token_count] = term;
        *value = token(probe->token_count++);
    } else if (!elf_file_read(probe->file, address, value, sizeof *value)) {
        *value = 0; // a personality routine's pointer may lie in the bss
    }
    return 0;
}

static int access_reg(G_GNUC_UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                      G_GNUC_UNUSED int write, void *context) {
    static const uint32_t bases[UNW_X86_64_RIP] = {
        [UNW_X86_64_RSP] = BASE_SP, [UNW_X86_64_RBP] = BASE_BP, [UNW_X86_64_RBX] = BASE_BX};
    if (number == UNW_X86_64_RIP)
        *value = ((const Probe *)context)->ip;
    else
        *value = number >= 0 && number < UNW_X86_64_RIP ? token(bases[number]) : 0;
    return 0;
}

static void put_unwind_info(G_GNUC_UNUSED unw_addr_space_t space,
                            G_GNUC_UNUSED unw_proc_info_t *info, G_GNUC_UNUSED void *context) {
}

static int get_dyn_info_list_addr(G_GNUC_UNUSED unw_addr_space_t space,
                                  G_GNUC_UNUSED unw_word_t *address, G_GNUC_UNUSED void *context) {
    return -UNW_ENOINFO;
}

Unwinder *unwinder_new(void) {
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    Unwinder *unwinder = g_new(Unwinder, 1);
    unwinder->space = unw_create_addr_space(&accessors, 0);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder) {
    if (!unwinder)
        return;
    unw_destroy_addr_space(unwinder->space);
    g_free(unwinder);
}

// Adds to the recipe the loads that a term of the probe rests on, and returns the recipe's term.
static Term adopt(Recipe *recipe, const Probe *probe, Term term) {
    if (term.base < BASE_LOADED)
        return term;
    Term address = adopt(recipe, probe, probe->loaded_from[term.base]);
    unsigned load = 0;
    while (load < recipe->load_count && memcmp(&recipe->loads[load], &address, sizeof address) != 0)
        load++;
    if (!address.base || load == MAX_LOADS)
        return (Term){0};
    recipe->loads[load] = address;
    recipe->load_count = MAX(recipe->load_count, load + 1);
    return (Term){BASE_LOADED + load, term.offset};
}

static Term caller_register(unw_cursor_t *cursor, const Probe *probe, unw_regnum_t number) {
    unw_word_t value;
    return unw_get_reg(cursor, number, &value) ? (Term){0} : term_of(probe, value);
}

// In an epilogue, the table still points below the stack at a register that was popped already.
static Term unless_popped(const Probe *probe, Term term, uint32_t base) {
    Term slot = probe->loaded_from[term.base];
    return slot.base == BASE_SP && slot.offset < 0 ? (Term){base} : term;
}

Recipe unwinder_recipe(Unwinder *unwinder, ElfFile *file, EhFrame *table, uint64_t address) {
    Probe probe = {.file = file, .ip = address, .token_count = BASE_LOADED};
    unw_cursor_t cursor;
    if (file->header.e_machine != EM_X86_64 || !eh_frame_find(table, address, &probe.fde) ||
        !eh_frame_is_harmless(table, &probe.fde) ||
        unw_init_remote(&cursor, unwinder->space, &probe) || unw_step(&cursor) <= 0)
        return (Recipe){0};
    Recipe recipe = {.is_signal_frame = unw_is_signal_frame(&cursor) > 0};
    recipe.ip = adopt(&recipe, &probe, caller_register(&cursor, &probe, UNW_REG_IP));
    recipe.sp = adopt(&recipe, &probe, caller_register(&cursor, &probe, UNW_REG_SP));
    Term bp = caller_register(&cursor, &probe, UNW_X86_64_RBP);
    Term bx = caller_register(&cursor, &probe, UNW_X86_64_RBX);
    recipe.bp = adopt(&recipe, &probe, unless_popped(&probe, bp, BASE_BP));
    recipe.bx = adopt(&recipe, &probe, unless_popped(&probe, bx, BASE_BX));
    return recipe.ip.base >= BASE_LOADED && recipe.sp.base ? recipe : (Recipe){0};
}

Recipe recipe_for_frame_size(int32_t size) {
    return (Recipe){
        .loads = {{BASE_SP, size}},
        .load_count = 1,
        .ip = {BASE_LOADED},
        .sp = {BASE_SP, size + (int32_t)sizeof(uint64_t)},
    };
}

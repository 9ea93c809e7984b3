// The namer is shown this very process.
#include "src/record/namer.h"
#include "src/record/proc.h"
#include "tests/unit/suite.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

static struct {
    Tables *tables;
    Namer *namer;
    AddressSpace *space;
    NamedProcess *process;
    GArray *descriptors;
} self;

static uint32_t add_file(const char *path) {
    File row = {.path = tables_intern_string(self.tables, path)};
    for (uint32_t old = 1; old < tables_count(self.tables, TABLE_FILES); old++)
        if (tables_file(self.tables, old)->path == row.path)
            return old;
    uint32_t file = tables_add(self.tables, TABLE_FILES, &row);
    int fd = open(path, O_RDONLY);
    g_array_append_val(self.descriptors, fd);
    namer_add_file(self.namer, file, fd, getpid());
    return file;
}

static void add_mapping(const ProcMapping *seen) {
    Mapping mapping = {.file = seen->inode ? add_file(seen->path) : 0,
                       .traits = seen->traits,
                       .start = seen->start,
                       .end = seen->end,
                       .offset = seen->offset};
    Space space = namer_place(self.process, &mapping);
    mapping.region = tables_intern_region(self.tables, seen->path, space);
    address_space_set(self.space, mapping.start, mapping.end,
                      tables_add(self.tables, TABLE_MAPPINGS, &mapping));
}

static void look_at_self(StackMode mode, char *const *scavengers) {
    self.tables = tables_new();
    self.namer = namer_new(self.tables, mode, scavengers);
    self.space = address_space_new();
    self.process = namer_process_begin(self.namer, getpid(), self.space);
    self.descriptors = g_array_new(false, false, sizeof(int));
    g_autoptr(GArray) mappings = proc_mappings(getpid());
    for (unsigned i = 0; i < mappings->len; i++)
        add_mapping(&g_array_index(mappings, ProcMapping, i));
}

static void look_away(void) {
    namer_process_end(self.process);
    namer_free(self.namer);
    address_space_free(self.space);
    tables_free(self.tables);
    for (unsigned i = 0; i < self.descriptors->len; i++)
        close(g_array_index(self.descriptors, int, i));
    g_array_unref(self.descriptors);
}

static const char *function_name(uint32_t function) {
    return tables_string(self.tables, tables_function(self.tables, function)->name);
}

static const Mapping *mapping_at(const void *address) {
    return tables_mapping(self.tables, address_space_find(self.space, (uintptr_t)address)->mapping);
}

static Space space_at(const void *address) {
    return tables_region(self.tables, mapping_at(address)->region)->space;
}

static struct {
    Registers registers;
    uint8_t stack[1 << 14];
    size_t size;
    const uint8_t *top;
} sample;

__attribute__((noinline, no_sanitize_address)) static void take_sample(void) {
    static ucontext_t context;
    getcontext(&context);
    const greg_t *saved = context.uc_mcontext.gregs;
    sample.registers = (Registers){saved[REG_RIP], saved[REG_RSP], saved[REG_RBP], saved[REG_RBX]};
    const volatile uint8_t *stack = (const uint8_t *)saved[REG_RSP];
    sample.size = MIN(sizeof sample.stack, (size_t)(sample.top - stack));
    for (size_t i = 0; i < sample.size; i++)
        sample.stack[i] = stack[i];
}

static volatile int depth; // keeps calls from becoming jumps

static void handle_signal(G_GNUC_UNUSED int number) {
    take_sample();
    depth++;
}

// An over-aligned local beside one of unknown size makes gcc find the frame through memory.
__attribute__((noinline)) static void realign_and_raise(size_t size) {
    _Alignas(64) volatile char aligned[64];
    volatile char *unknown = alloca(size);
    aligned[0] = unknown[0] = 0;
    raise(SIGUSR1);
    depth += aligned[0];
}

__attribute__((noinline)) static void sample_in_handler(void) {
    sample.top = (const uint8_t *)__builtin_frame_address(0) + 16;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, NULL);
    realign_and_raise(depth + 100);
    depth++;
}

// The functions outside the runtime, innermost first.
static char *own_frames(uint32_t stack) {
    GString *names = g_string_new(NULL);
    for (uint32_t id = tables_stack(self.tables, stack)->frame; id;) {
        const Frame *frame = tables_frame(self.tables, id);
        if (!(tables_function(self.tables, frame->function)->traits & FUNCTION_RUNTIME))
            g_string_append_printf(names, "%s ", function_name(frame->function));
        id = frame->outer;
    }
    return g_string_free(names, false);
}

static NamedStack name_sample(size_t size) {
    g_autofree uint8_t *exact = g_memdup2(sample.stack, size);
    return namer_stack(self.process, &sample.registers, exact, size);
}

START_TEST(walks_through_signal_frames_and_realigned_stacks) {
    sample_in_handler();
    look_at_self(STACKS_FULL, NULL);
    NamedStack named = name_sample(sample.size);
    g_autofree char *frames = own_frames(named.stack);
    ck_assert_msg(
        g_str_has_prefix(frames, "take_sample handle_signal realign_and_raise sample_in_handler "),
        "%s", frames);
    ck_assert_uint_eq(tables_stack_pc(self.tables, named.stack), sample.registers.ip);
    look_away();
}
END_TEST

START_TEST(a_shorter_copy_gives_fewer_frames_and_no_others) {
    sample_in_handler();
    look_at_self(STACKS_FULL, NULL);
    g_autofree char *all = own_frames(name_sample(sample.size).stack);
    for (size_t size = 0; size < sample.size; size += 20) {
        NamedStack named = name_sample(size);
        g_autofree char *some = own_frames(named.stack);
        ck_assert(g_str_has_prefix(all, some));
        ck_assert(named.cut_short);
        ck_assert_uint_gt(named.bytes_used, size);
    }
    look_away();
}
END_TEST

START_TEST(blame_passes_memset_and_needs_only_its_return_address) {
    look_at_self(STACKS_CALLER, NULL);
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    Registers registers = {.ip = (uintptr_t)dlsym(libc, "memset"), .sp = 1 << 20};
    uint64_t stack[] = {(uintptr_t)take_sample + 1, 0, 0};
    NamedStack named = namer_stack(self.process, &registers, (uint8_t *)stack, sizeof stack);
    ck_assert_str_eq(function_name(tables_stack_function(self.tables, named.stack)), "memset");
    ck_assert_str_eq(function_name(tables_stack_caller(self.tables, named.stack)), "take_sample");
    ck_assert_uint_eq(named.bytes_used, sizeof *stack);
    ck_assert(!named.cut_short);

    registers.ip = (uintptr_t)take_sample;
    named = namer_stack(self.process, &registers, NULL, 0);
    ck_assert_uint_eq(named.bytes_used, 0);
    ck_assert(!named.cut_short);
    look_away();
}
END_TEST

START_TEST(a_scavenger_is_found_beyond_the_caller) {
    sample_in_handler();
    look_at_self(STACKS_CALLER, (char *[]){(char *)"realign_*", NULL});
    NamedStack named = name_sample(sample.size);
    g_autofree char *frames = own_frames(named.stack);
    ck_assert_str_eq(frames, "take_sample ");
    ck_assert(named.scavenger);
    ck_assert(!name_sample(0).scavenger);
    ck_assert(namer_is_scavenger_thread(self.namer, "GC Thread#1"));
    ck_assert(!namer_is_scavenger_thread(self.namer, "worker"));
    look_away();
}
END_TEST

START_TEST(the_vdso_has_names) {
    look_at_self(STACKS_NONE, NULL);
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    Registers registers = {.ip = (uintptr_t)dlsym(vdso, "__vdso_time")};
    uint32_t stack = namer_stack(self.process, &registers, NULL, 0).stack;
    ck_assert_str_eq(function_name(tables_stack_function(self.tables, stack)), "time");
    look_away();
}
END_TEST

static void check_datum(const void *address, const char *section, const char *variable) {
    const Datum *datum =
        tables_datum(self.tables, namer_datum(self.namer, mapping_at(address), (uintptr_t)address));
    ck_assert_str_eq(tables_string(self.tables, datum->section), section);
    ck_assert_str_eq(tables_string(self.tables, datum->variable), variable);
}

static const char constants[1 << 13] = {1};
static char initialised[1 << 13] = {1};

START_TEST(places_and_names_the_parts_of_a_live_process) {
    look_at_self(STACKS_NONE, NULL);
    ck_assert_int_eq(space_at(take_sample), SPACE_TEXT);
    ck_assert_int_eq(space_at(constants), SPACE_RODATA);
    ck_assert_int_eq(space_at(initialised), SPACE_DATA);
    ck_assert_int_eq(space_at(&sample.stack[1 << 13]), SPACE_BSS);
    check_datum(take_sample, ".text", "");
    check_datum(&constants[9], ".rodata", "constants");
    check_datum(&initialised[sizeof initialised - 1], ".data", "initialised");
    check_datum(&sample.stack[1 << 13], ".bss", "sample");
    look_away();
}
END_TEST

SUITE(namer, walks_through_signal_frames_and_realigned_stacks,
      a_shorter_copy_gives_fewer_frames_and_no_others,
      blame_passes_memset_and_needs_only_its_return_address, a_scavenger_is_found_beyond_the_caller,
      the_vdso_has_names, places_and_names_the_parts_of_a_live_process);

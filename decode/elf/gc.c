#include "decode/elf/gc.h"

#include "decode/elf/fields.h"
#include "decode/elf/globs.h"
#include "decode/elf/symbols.h"

typedef struct {
    const char *marker; // a symbol that the runtime exports, so that stripping leaves it
    const char *const *functions;
    // Where those are stripped, a function is known by a probe in it or a message that it logs.
    const char *const *probes, *const *messages;
} Runtime;

static const Runtime runtimes[] = {
    {"PyGC_Collect",
     GLOBS("gc_collect_main", "gc_collect_region", "gc_collect_with_callback",
           "gc_collect_generations", "collect", "collect_with_callback", "collect_generations",
           "_PyGC_Collect*", "PyGC_Collect", "deduce_unreachable", "move_unreachable"),
     .probes = GLOBS("gc__start", "gc__done")},
    {"_ZN2v82V810GetVersionEv",
     GLOBS("v8::internal::*Scaveng[ei]*::*", "v8::internal::*MarkCompactCollector::*",
           "v8::internal::*MarkSweepCollector::*", "v8::internal::*MarkingVisitor*::*",
           "v8::internal::ConcurrentMarking::*", "v8::internal::IncrementalMarking::*Step*",
           "v8::internal::YoungGenerationMarking*", "v8::internal::*Evacuat*::*",
           "v8::internal::*UpdatingItem*::*", "v8::internal::PointersUpdatingJob::*",
           "v8::internal::Sweeper::*Sweep[Se]*", "v8::internal::Sweeper::RawSweep",
           "v8::internal::Heap::Collect*Garbage*", "v8::internal::Heap::PerformGarbageCollection",
           "v8::internal::Heap::Scavenge", "v8::internal::Heap::MarkCompact")},
    {"JVM_GC",
     GLOBS("VM_GenCollect*::doit", "VM_ParallelGC*::doit", "VM_G1Collect*::doit",
           "VM_G1PauseConcurrent::doit", "VM_ZOperation::doit", "GenCollectedHeap::*collect*",
           "SerialHeap::*collect*", "DefNewGeneration::collect", "DefNewGeneration::copy_to_*",
           "TenuredGeneration::collect", "*Generation::promote", "*ScanClosure*::do_oop*",
           "OopOopIterate*", "*Space::compact", "*Space::prepare_for_compaction", "*MarkSweep::*",
           "SerialFullGC::*", "PSScavenge::invoke*", "PSPromotionManager::*",
           "PSParallelCompact::invoke*", "G1ParScanThreadState::*", "G1FullCollector::*",
           "G1YoungCollector::*", "G1CollectedHeap::do_collection*")},
    {"GC_gcollect",
     GLOBS("GC_gcollect*", "GC_try_to_collect*", "GC_collect_a_little*", "GC_stopped_mark",
           "GC_finish_collection", "GC_mark_some", "GC_mark_from", "GC_mark_local",
           "GC_help_marker", "GC_reclaim_*", "GC_start_reclaim", "GC_continue_reclaim"),
     .messages = GLOBS("--> Marking for collection", "Complete collection took",
                       "Finalize plus initiate sweep took", "Starting mark helper")},
};

static const Runtime go = {
    .functions =
        GLOBS("runtime.gcBgMarkWorker*", "runtime.gcDrain*", "runtime.gcAssistAlloc*",
              "runtime.gcStart*", "runtime.gcMark*", "runtime.gcSweep", "runtime.markroot*",
              "runtime.scanobject", "runtime.scanblock", "runtime.scanstack", "runtime.greyobject",
              "runtime.wbBufFlush*", "runtime.getempty*", "runtime.bgsweep", "runtime.sweepone",
              "runtime.(\\*sweepLocked).sweep", "runtime.bgscavenge", "runtime.GC"),
};

struct Gc {
    const Runtime *runtime;
    GHashTable *starts; // of its functions that have no names
};

static void own_function_at(Gc *collector, EhFrame *table, uint64_t address) {
    Fde fde;
    if (eh_frame_find(table, address, &fde))
        g_hash_table_add(collector->starts, GSIZE_TO_POINTER(fde.start));
}

// A compiler that knows the profile moves a disabled probe out of line: a nop, and a jump back.
static uint64_t follow_probe(ElfFile *file, uint64_t address) {
    uint8_t code[6];
    int32_t distance;
    if (!elf_file_read(file, address, code, sizeof code) || code[0] != 0x90 || code[1] != 0xe9)
        return address;
    memcpy(&distance, code + 2, sizeof distance);
    return address + sizeof code + distance;
}

// A SystemTap note holds three addresses, the probe's first, and then its provider and name.
static void find_by_probes(Gc *collector, ElfFile *file, EhFrame *table) {
    Elf_Data *notes = elf_file_contents(file, elf_file_section(file, ".note.stapsdt").handle);
    GElf_Nhdr note;
    size_t name, value;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
        Cursor probe = {(const uint8_t *)notes->d_buf + value, note.n_descsz};
        uint64_t address = cursor_number(&probe, 8);
        cursor_take(&probe, 16);
        cursor_string(&probe);
        if (globs_match(collector->runtime->probes, cursor_string(&probe)))
            own_function_at(collector, table, follow_probe(file, address));
    }
}

// The address of the string that holds the message, or 0.
static uint64_t find_message(ElfFile *file, const char *message) {
    Section section = elf_file_section(file, ".rodata");
    Elf_Data *data = elf_file_contents(file, section.handle);
    const char *found = data ? memmem(data->d_buf, data->d_size, message, strlen(message)) : NULL;
    while (found && found > (const char *)data->d_buf && found[-1])
        found--;
    return found ? section.header.sh_addr + (found - (const char *)data->d_buf) : 0;
}

// Looks for `lea message(%rip), %register`.
static void find_by_message(Gc *collector, ElfFile *file, EhFrame *table, uint64_t message) {
    enum { LEA_BYTES = 6 };
    Section text = elf_file_section(file, ".text");
    Elf_Data *data = message ? elf_file_contents(file, text.handle) : NULL;
    for (size_t at = 0; data && at + LEA_BYTES <= data->d_size; at++) {
        const uint8_t *code = (const uint8_t *)data->d_buf + at;
        int32_t distance;
        memcpy(&distance, code + 2, sizeof distance);
        if (code[0] == 0x8d && (code[1] & 0xc7) == 0x05 &&
            text.header.sh_addr + at + LEA_BYTES + distance == message)
            own_function_at(collector, table, text.header.sh_addr + at);
    }
}

static Gc *gc_new(const Runtime *runtime) {
    Gc *collector = g_new(Gc, 1);
    *collector = (Gc){runtime, g_hash_table_new(NULL, NULL)};
    return collector;
}

Gc *gc_find(ElfFile *file, const GArray *functions, EhFrame *table) {
    const Runtime *runtime = runtimes;
    while (!symbols_named(functions, runtime->marker))
        if (++runtime == runtimes + G_N_ELEMENTS(runtimes))
            return NULL;
    Gc *collector = gc_new(runtime);
    if (symbols_are_complete(file) || file->header.e_machine != EM_X86_64)
        return collector;
    if (runtime->probes)
        find_by_probes(collector, file, table);
    for (const char *const *message = runtime->messages; message && *message; message++)
        find_by_message(collector, file, table, find_message(file, *message));
    return collector;
}

Gc *gc_of_go(void) {
    return gc_new(&go);
}

void gc_free(Gc *collector) {
    if (!collector)
        return;
    g_hash_table_unref(collector->starts);
    g_free(collector);
}

// A collector's objects are built when the runtime starts, long before it collects.
static bool is_constructor(const char *name) {
    const char *last = g_strrstr(name, "::");
    g_autofree char *scope = last ? g_strndup(name, last - name) : NULL;
    return scope && g_str_has_suffix(scope, last);
}

bool gc_owns_function(const Gc *collector, const char *name, uint64_t start) {
    return (globs_match(collector->runtime->functions, name) && !is_constructor(name)) ||
           g_hash_table_contains(collector->starts, GSIZE_TO_POINTER(start));
}

bool gc_owns_thread(const char *name) {
    return globs_match(GLOBS("GC Thread#*", "ParGC Thread#*", "G1 Conc#*", "G1 Main Marker",
                             "G1 Refine#*", "ZWorker*", "ZDriver*", "XWorker*", "XDriver",
                             "Shenandoah *", "GC-marker-*"),
                       name);
}

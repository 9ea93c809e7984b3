#include "tests/fuzz/fuzzer.h"

#include "decode/perf_map.h"
#include "decode/scan.h"
#include "src/convert/importer.h"
#include "src/fix/prefetch/list.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

static const char *target;
static int input_fd;
static char *input_path, *imported_path;

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *count, G_GNUC_UNUSED char ***arguments) {
    target = getenv("FUZZ_TARGET");
    g_assert(target);
    input_fd = memfd_create("input", 0);
    input_path = g_strdup_printf("/proc/self/fd/%d", input_fd);
    imported_path = g_build_filename(g_get_tmp_dir(), "imported", NULL);
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    // On one core, simulations start no threads.
    cpu_set_t core = {0};
    CPU_SET(sched_getcpu(), &core);
    return strcmp(target, "trace") ? 0 : sched_setaffinity(0, sizeof core, &core);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    return strcmp(target, "trace") ? LLVMFuzzerMutate(bytes, size, room)
                                   : mutate_trace(bytes, size, room, seed);
}

static void read_perf_map(void) {
    g_autoptr(PerfMap) map = perf_map_new(open(input_path, O_RDONLY));
    for (int is_final = 0; is_final < 2; is_final++) {
        perf_map_update(map, is_final);
        for (uint64_t address = 1; address; address <<= 1) {
            const JitFunction *function = perf_map_find(map, address);
            g_assert(!function || (function->start <= address && *function->name));
        }
    }
}

// Whatever an importer accepts must open whole. The input's size picks the options.
static void import_with(const Importer *importer, size_t size) {
    static const ImportOptions choices[] = {
        {4096}, {4096, 16}, {4096, 10}, {1, 16}, {4096, 0, "2"}, {1 << 30, 0, NULL, "1"}, {4096},
    };
    ImportTotals totals;
    if (!import_file(importer, &choices[size % G_N_ELEMENTS(choices)], input_path, imported_path,
                     &totals, NULL))
        return;
    g_autoptr(Trace) trace = trace_open(imported_path, NULL);
    g_assert(trace && trace->state == TRACE_WHOLE && trace->records == totals.records);
    g_autoptr(Scan) scan = scan_new(trace, NULL, COLUMNS_READ, 0, NULL);
    while (scan_next(scan))
        continue;
    g_assert(scan_finish(scan, NULL));
    unlink(imported_path);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    g_assert(pwrite(input_fd, bytes, size, 0) == (ssize_t)size && !ftruncate(input_fd, size));
    // The sum of a trace's last header, which a change to any other block leaves alone.
    uint32_t seed = 0;
    if (size >= sizeof seed)
        memcpy(&seed, bytes + size - sizeof seed, sizeof seed);
    if (!strcmp(target, "trace"))
        use_trace(input_path, seed);
    else if (!strcmp(target, "prefetch"))
        prefetch_list_free(prefetch_list_read(input_path, NULL));
    else if (!strcmp(target, "perf-map"))
        read_perf_map();
    for (size_t i = 0; importer_at(i); i++)
        if (!strcmp(target, importer_at(i)->kind.name))
            import_with(importer_at(i), size);
    return 0;
}

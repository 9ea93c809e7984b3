// One libFuzzer program for every reader of files that others may have written. FUZZ_TARGET picks
// the reader: trace, prefetch, perf-map, or an importer's name. scripts/fuzz builds and runs it.
#include "decode/block.h"
#include "decode/perf_map.h"
#include "src/convert/exporter.h"
#include "src/convert/importer.h"
#include "src/fix/advice.h"
#include "src/fix/prefetch/list.h"
#include "src/html/html.h"
#include "src/report/listing.h"
#include "src/simulate/simulation.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A few bytes can rightly hold millions of equal records, which only slow the search.
enum { MOST_RECORDS = 5000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static const char *target(void) {
    return getenv("FUZZ_TARGET");
}

// Without right checksums, no change would get past the framing.
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room,
                               G_GNUC_UNUSED unsigned seed) {
    size = LLVMFuzzerMutate(bytes, size, room);
    BlockHeader header;
    for (size_t at = sizeof(FileHeader); !strcmp(target(), "trace") && at + sizeof header <= size;
         at += sizeof header + header.size) {
        memcpy(&header, bytes + at, sizeof header);
        GByteArray payload = {bytes + at + sizeof header,
                              MIN(header.size, size - at - sizeof header)};
        header = block_header(header.type, header.count, &payload);
        memcpy(bytes + at, &header, sizeof header);
    }
    return size;
}

static void read_trace(const char *path) {
    g_autoptr(Trace) trace = trace_open(path, NULL);
    if (!trace || trace->records + trace->unreadable > MOST_RECORDS)
        return;
    Query query = {trace};
    FILE *nowhere = fopen("/dev/null", "w");
    g_autoptr(Output) output = output_new(nowhere, trace->read_to % 3);
    heading_write(output, trace, NULL);
    g_autoptr(Listing) listing = listing_begin(&query, (ListingStyle){0}, output);
    listing_add(listing, NULL);
    listing_end(listing);
    for (size_t i = 0; report_at(i); i++)
        report_write(report_at(i), &query, output, NULL);
    for (size_t i = 0; simulation_at(i); i++)
        report_write(simulation_at(i), &query, output, NULL);
    for (size_t i = 0; exporter_at(i); i++)
        exporter_at(i)->write(&query, nowhere, NULL);
    html_write(&query, nowhere, NULL);
    fclose(nowhere);
}

static void read_perf_map(const char *path) {
    g_autoptr(PerfMap) map = perf_map_new(open(path, O_RDONLY));
    for (int is_final = 0; is_final < 2; is_final++) {
        perf_map_update(map, is_final);
        for (uint64_t address = 1; address; address <<= 1)
            perf_map_find(map, address);
    }
}

// Whatever an importer accepts must open whole.
static void import_with(const Importer *importer, const char *path) {
    ImportTotals totals;
    if (!import_file(importer, &(ImportOptions){.page_size = 4096}, path, "imported", &totals,
                     NULL))
        return;
    g_autoptr(Trace) trace = trace_open("imported", NULL);
    g_assert(trace && trace->state == TRACE_WHOLE && trace->records == totals.records);
    g_autoptr(Scan) scan = scan_new(trace, NULL, COLUMNS_READ, 0, NULL);
    while (scan_next(scan))
        continue;
    g_assert(scan_finish(scan, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    int fd = memfd_create("input", 0);
    g_assert(write(fd, bytes, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    if (!strcmp(target(), "trace"))
        read_trace(path);
    else if (!strcmp(target(), "prefetch"))
        prefetch_list_free(prefetch_list_read(path, NULL));
    else if (!strcmp(target(), "perf-map"))
        read_perf_map(path);
    for (size_t i = 0; importer_at(i); i++)
        if (!strcmp(target(), importer_at(i)->kind.name))
            import_with(importer_at(i), path);
    close(fd);
    return 0;
}

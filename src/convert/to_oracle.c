#include "src/convert/exporter.h"
#include "src/convert/numbering.h"
#include "src/convert/oracle.h"

// For each reference, newest first, how many references later its page is used again; 0 for never.
static bool find_distances(Trace *trace, const Filter *filter, GArray *distances, GError **error) {
    g_autoptr(Scan) scan =
        scan_new(trace, filter, COLUMN_PAGE | COLUMN_FLAGS, SCAN_REFERENCES | SCAN_BACKWARD, error);
    if (!scan)
        return false;
    g_autofree uint32_t *next_use = g_new0(uint32_t, trace->page_count + 1); // from the end, from 1
    for (const Batch *batch; (batch = scan_next(scan));) {
        uint32_t position = distances->len;
        if (position > INT32_MAX)
            return fail(error, "oracle takes 2^31 references at most: cut the trace with --last");
        g_array_set_size(distances, position + batch->count);
        for (uint32_t i = batch->count; i--;) {
            uint32_t *next = &next_use[batch->page[i]];
            position++;
            g_array_index(distances, uint32_t, position - 1) = *next ? position - *next : 0;
            *next = flags_given_back(batch->flags[i]) ? 0 : position;
        }
    }
    return scan_finish(scan, error);
}

static bool write_oracle(Trace *trace, const Filter *filter, FILE *stream, GError **error) {
    g_autoptr(GArray) distances = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(Numbering) numbering = numbering_new(trace, filter, error);
    if (!numbering || !find_distances(trace, filter, distances, error))
        return false;
    g_autofree OracleRecord *records = g_new(OracleRecord, BATCH_CAPACITY);
    const uint64_t *numbers;
    uint32_t position = 0;
    for (uint32_t count; !ferror(stream) && (count = numbering_next(numbering, &numbers));) {
        if (count > distances->len - position)
            return fail(error, "%s changed while it was read", trace->path);
        for (uint32_t i = 0; i < count; i++) {
            int64_t distance = g_array_index(distances, uint32_t, distances->len - ++position);
            records[i] =
                (OracleRecord){GUINT32_TO_LE(position), GUINT64_TO_LE(numbers[i]), GUINT32_TO_LE(1),
                               GINT64_TO_LE(distance ? position + distance : -1)};
        }
        fwrite(records, sizeof *records, count, stream);
    }
    return numbering_finish(numbering, error);
}

static const Exporter oracle = {
    {"oracle", "the reference string, for libCacheSim"}, .is_binary = true, .write = write_oracle};
REGISTER(exporters, oracle);

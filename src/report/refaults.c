#include "src/report/ahead.h"
#include "src/report/distances.h"
#include "src/report/report.h"

static bool write_refaults(const Query *query, Output *output, GError **error) {
    const Trace *trace = query->trace;
    g_autoptr(Scan) scan =
        scan_new(query->trace, query->filter, COLUMN_PAGE | COLUMN_FLAGS, 0, error);
    if (!scan)
        return false;
    // Positions count from 1, so that 0 means "never".
    g_autofree uint64_t *last_in = g_new0(uint64_t, trace->page_count + 1);
    uint64_t position = 0, page_ins = 0;
    Distances distances = {0};
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            LOAD_AHEAD(last_in, batch, i);
            position++;
            if (!flags_is_reference(batch->flags[i]))
                continue;
            uint64_t *last = &last_in[batch->page[i]];
            if (*last)
                distances.counts[distance_bucket(position - *last - 1)]++;
            *last = position;
            page_ins++;
        }
    }
    if (!scan_finish(scan, error))
        return false;

    uint64_t refaults = distances_total(&distances);
    output_line(output, "%s of %s page-ins (%s) were of a page that had come in before.",
                pretty_count(refaults).text, pretty_count(page_ins).text,
                pretty_share(share_of(refaults, page_ins)).text);
    if (tables_info(trace->tables)->level < LEVEL_REFERENCES)
        output_line(
            output,
            "This level shows no re-use of a page that stays mapped; --level references does.");
    distances_write(&distances, output, "refaults");
    return true;
}

static const Report refaults = {
    {"refaults", "How many records lie between two page-ins of one page"},
    NEEDS_NOTHING,
    write_refaults,
};
REGISTER(reports, refaults);

#include "src/convert/exporter.h"
#include "src/convert/numbering.h"
#include "src/convert/oracle.h"

typedef struct {
    FILE *stream;
    GArray *next; // for each reference, the position from 1 of its page's next one, or 0
    uint32_t written;
} Oracle;

static void keep_ids(void *ids, const uint32_t *pages, uint32_t count) {
    g_array_append_vals(ids, pages, count);
}

static void replace_with_next_uses(GArray *ids, uint32_t page_count) {
    g_autofree uint32_t *next_use = g_new0(uint32_t, page_count + 1);
    for (uint32_t position = ids->len; position; position--) {
        uint32_t *entry = &g_array_index(ids, uint32_t, position - 1), page = *entry;
        *entry = next_use[page];
        next_use[page] = position;
    }
}

static void write_records(void *state, const uint64_t *numbers, uint32_t count) {
    Oracle *oracle = state;
    OracleRecord records[MOST_NUMBERS];
    count = MIN(count, oracle->next->len - oracle->written);
    for (uint32_t i = 0; i < count; i++) {
        int64_t next = g_array_index(oracle->next, uint32_t, oracle->written++);
        records[i] = (OracleRecord){GUINT32_TO_LE(oracle->written), GUINT64_TO_LE(numbers[i]),
                                    GUINT32_TO_LE(1), GINT64_TO_LE(next ? next : -1)};
    }
    fwrite(records, sizeof *records, count, oracle->stream);
}

static bool write_oracle(const Query *query, FILE *stream, GError **error) {
    uint64_t last = query->filter->last ?: UINT64_MAX;
    if (MIN(query->trace->records, last) > INT32_MAX)
        return fail(error, "oracle takes 2^31 records at most: cut the trace with --last");
    g_autoptr(GArray) next = g_array_new(false, false, sizeof(uint32_t));
    ReferenceString string = {query, STRING_FRESH_IDS};
    if (!string_feed(&string, keep_ids, next, NULL, error))
        return false;
    replace_with_next_uses(next, string_page_count(&string));
    return numbers_feed(query, write_records, &(Oracle){stream, next}, error);
}

static const Exporter oracle = {
    {"oracle", "the reference string, for libCacheSim"}, .is_binary = true, .write = write_oracle};
REGISTER(exporters, oracle);

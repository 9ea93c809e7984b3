#include "src/convert/importer.h"
#include "src/convert/oracle.h"

#include <inttypes.h>

enum { RUN_LENGTH = 4096 };

// With no header to go by, this is what tells the format from text or other bytes.
static bool is_position(int64_t next) {
    return next == INT64_MAX || (next >= -1 && next < INT64_C(1) << 48);
}

static bool read_oracle(Import *import, GError **error) {
    Source *source = import->source;
    uint64_t ids[RUN_LENGTH], done = 0;
    for (;;) {
        size_t count = MIN((source->end - source->at) / sizeof(OracleRecord), RUN_LENGTH);
        if (!count && !source_fill(source))
            break;
        const OracleRecord *records = (OracleRecord *)source->at;
        for (size_t i = 0; i < count; i++) {
            if (!is_position(GINT64_FROM_LE(records[i].next)))
                return fail(error, "%s, record %" PRIu64 ": this is not oracleGeneral data",
                            source->name, done + i + 1);
            ids[i] = GUINT64_FROM_LE(records[i].id);
        }
        if (!import_pages(import, ids, count, error))
            return false;
        source->at += count * sizeof *records;
        done += count;
    }
    return source->at == source->end ||
           fail(error, "%s, record %" PRIu64 ": the file ends after %td of its %zu bytes",
                source->name, done + 1, source->end - source->at, sizeof(OracleRecord));
}

static const Importer oracle = {
    {"oracle", "libCacheSim's oracleGeneral records"}, .is_binary = true, .read = read_oracle};
REGISTER(importers, oracle);

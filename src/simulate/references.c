#include "src/simulate/references.h"

#include <string.h>

// Below this share of repeats, eviction has next to nothing to work on.
static const double LITTLE_REUSE = 0.1;

typedef struct {
    const ReferenceString *string;
    const Info *info;
    uint32_t *fresh_ids; // by the trace's id; 0 for a page that has not been retaken
    uint32_t next_id, page_count;
    uint32_t *block;
    uint64_t *left_out; // a bit for each page
} Translation;

uint32_t string_page_count(const ReferenceString *string) {
    const Trace *trace = string->query->trace;
    uint64_t count = trace->page_count + (string->form == STRING_FRESH_IDS ? trace->retaken : 0);
    return MIN(count, MAX_REFERENCES);
}

static inline bool is_new(uint64_t *seen, uint32_t page) {
    if (G_LIKELY(seen[page / 64] >> page % 64 & 1))
        return false;
    seen[page / 64] |= UINT64_C(1) << page % 64;
    return true;
}

static inline uint32_t fresh_id(Translation *translation, uint32_t page, bool retaken) {
    // The bound matters only where a corrupt trace miscounts its retaken pages.
    if (retaken && translation->next_id < translation->page_count)
        translation->fresh_ids[page] = translation->next_id++;
    return translation->fresh_ids[page] ? translation->fresh_ids[page] : page;
}

// Fills translation->block, and returns its length.
static uint32_t translate(Translation *translation, const Batch *batch) {
    const ReferenceString *string = translation->string;
    uint32_t *out = translation->block;
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t page = batch->page[i], flags = batch->flags[i];
        bool retaken = flags_given_back(flags);
        if (!flags_is_reference(flags)) {
            if (flags_event(flags) == EVENT_OUT)
                *out++ = page | PAGE_LEAVES;
        } else if (string->unwatched && !reuse_is_watched(translation->info, flags)) {
            string->unwatched->mappings[batch->mapping[i]] = true;
            string->unwatched->pages += is_new(translation->left_out, page);
        } else if (string->form == STRING_FRESH_IDS) {
            *out++ = fresh_id(translation, page, retaken);
        } else {
            if (retaken && string->form != STRING_PLAIN)
                *out++ = page | PAGE_LEAVES;
            *out++ = page;
        }
    }
    return out - translation->block;
}

static void count_translated(const Translation *translation, const Batch *batch, uint64_t *seen,
                             Census *census) {
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t flags = batch->flags[i];
        if (!flags_is_reference(flags) ||
            (translation->string->unwatched && !reuse_is_watched(translation->info, flags)))
            continue;
        census->references++;
        census->first_references += is_new(seen, batch->page[i]) || flags_given_back(flags);
    }
}

static void count_plain(const Batch *batch, uint64_t *seen, Census *census) {
    for (const uint32_t *page = batch->page, *end = page + batch->count; page < end; page++)
        if (is_new(seen, *page))
            census->first_references++;
    census->references += batch->count;
}

// Every page of an import has a record, so where all records count, the trace has the census.
static bool census_is_known(const Query *query) {
    static const Filter everything;
    const Trace *trace = query->trace;
    return tables_info(trace->tables)->level == LEVEL_IMPORTED && trace->state == TRACE_WHOLE &&
           trace->events_seen == 1 << EVENT_IN && !(trace->flags_seen & FLAG_ASYN) &&
           !trace->retaken && !memcmp(query->filter, &everything, sizeof everything);
}

bool string_fits(const Trace *trace, GError **error) {
    return MAX(trace->records, trace->page_count + trace->retaken) <= MAX_REFERENCES ||
           fail(error, "%s has more than the %s records that a simulation can take", trace->path,
                pretty_count(MAX_REFERENCES).text);
}

static Scan *begin_scan(const Query *query, Columns columns, ScanMode mode, GError **error) {
    static GMutex lock;
    if (!string_fits(query->trace, error))
        return NULL;
    g_mutex_lock(&lock);
    Scan *scan = scan_new(query->trace, query->filter, columns, mode, error);
    g_mutex_unlock(&lock);
    return scan;
}

bool string_feed(const ReferenceString *string, Consumer *consume, void *state, Census *census,
                 GError **error) {
    const Trace *trace = string->query->trace;
    if (census && census_is_known(string->query)) {
        *census = (Census){trace->records, trace->page_count};
        return !consume || string_feed(string, consume, state, NULL, error);
    }
    bool has_outs = string->form == STRING_PAGE_OUTS && trace->events_seen & 1 << EVENT_OUT;
    bool translates = has_outs || trace->retaken || string->unwatched;
    Columns columns =
        COLUMN_PAGE | (translates ? COLUMN_FLAGS : 0) | (string->unwatched ? COLUMN_MAPPING : 0);
    g_autoptr(Scan) scan =
        begin_scan(string->query, columns, has_outs ? 0 : SCAN_REFERENCES, error);
    if (!scan)
        return false;

    g_autoptr(Arena) arena = arena_new();
    uint64_t *seen = ARENA_NEW(arena, uint64_t, trace->page_count / 64 + 1);
    Translation translation = {.string = string,
                               .info = tables_info(trace->tables),
                               .fresh_ids = ARENA_NEW(arena, uint32_t, trace->page_count),
                               .next_id = trace->page_count,
                               .page_count = string_page_count(string),
                               .block = ARENA_NEW(arena, uint32_t, 2 * BATCH_CAPACITY),
                               .left_out = ARENA_NEW(arena, uint64_t, trace->page_count / 64 + 1)};
    if (census)
        *census = (Census){0};
    for (const Batch *batch; (batch = scan_next(scan));) {
        if (census && translates)
            count_translated(&translation, batch, seen, census);
        else if (census)
            count_plain(batch, seen, census);
        if (consume && translates)
            consume(state, translation.block, translate(&translation, batch));
        else if (consume)
            consume(state, batch->page, batch->count);
    }
    return scan_finish(scan, error);
}

void census_write(Output *output, const Trace *trace, const Census *census) {
    double repeated = share_of(census->references - census->first_references, census->references);
    output_line(output, "%s reference%s to %s page%s; %s are repeats.",
                pretty_count(census->references).text, plural(census->references),
                pretty_count(census->first_references).text, plural(census->first_references),
                pretty_share(repeated).text);
    if (repeated < LITTLE_REUSE && tables_info(trace->tables)->level < LEVEL_REFERENCES) {
        g_autofree char *command = recording_command(trace, "--level references");
        output_warn(output, "This level hides re-use. To see it, record with: %s", command);
    }
}

#include "src/simulate/faults.h"

#include "sim/residency.h"

// So that memory follows the distinct pages, not the length of the string.
enum { KEPT_PER_PAGE = 4, ALWAYS_KEPT = 1 << 20 };

typedef struct {
    Residency *residency;
    Consumer *consume;
    void *state;
} Sieve;

static void sift(void *state, const uint32_t *pages, uint32_t count) {
    Sieve *sieve = state;
    const uint32_t *changes = residency_filter(sieve->residency, pages, &count);
    sieve->consume(sieve->state, changes, count);
}

// `counted`, if not NULL, gets the count and the census.
static bool pass(const Faults *faults, Consumer *consume, void *state, Faults *counted,
                 GError **error) {
    g_autoptr(Arena) arena = arena_new();
    uint32_t page_count = string_page_count(&faults->string);
    Sieve sieve = {residency_new(arena, page_count, faults->frames), consume, state};
    if (!string_feed(&faults->string, sift, &sieve, counted ? &counted->census : NULL, error))
        return false;
    if (counted)
        counted->count = residency_faults(sieve.residency);
    return true;
}

static void keep_while_few(void *state, const uint32_t *changes, uint32_t count) {
    Faults *faults = state;
    uint64_t most = ALWAYS_KEPT + (uint64_t)string_page_count(&faults->string) * KEPT_PER_PAGE;
    if (faults->kept && faults->kept->len + count <= MIN(most, INT32_MAX))
        g_array_append_vals(faults->kept, changes, count);
    else
        g_clear_pointer(&faults->kept, g_array_unref);
}

Faults *faults_new(const Query *query, uint64_t frames, bool keep, GError **error) {
    g_autoptr(Faults) faults = g_new0(Faults, 1);
    faults->string =
        (ReferenceString){query, frames == UNTIL_PAGED_OUT ? STRING_PAGE_OUTS : STRING_GIVEN_BACK};
    faults->frames = frames;
    faults->kept = keep ? g_array_new(false, false, sizeof(uint32_t)) : NULL;
    return pass(faults, keep_while_few, faults, faults, error) ? g_steal_pointer(&faults) : NULL;
}

void faults_free(Faults *faults) {
    if (faults && faults->kept)
        g_array_unref(faults->kept);
    g_free(faults);
}

bool faults_feed(const Faults *faults, Consumer *consume, void *state, GError **error) {
    if (!faults->kept)
        return pass(faults, consume, state, NULL, error);
    consume(state, (const uint32_t *)faults->kept->data, faults->kept->len);
    if (scan_progress)
        scan_progress(1);
    return true;
}

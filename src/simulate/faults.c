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
    if (sieve->consume)
        sieve->consume(sieve->state, changes, count);
}

static bool scan_faults(const Faults *faults, Consumer *consume, void *state, FaultTotals *totals,
                        GError **error) {
    ReferenceString string = {faults->query, faults->frames == UNTIL_PAGED_OUT ? STRING_PAGE_OUTS
                                                                               : STRING_GIVEN_BACK};
    g_autoptr(Arena) arena = arena_new();
    Sieve sieve = {residency_new(arena, string_page_count(&string), faults->frames), consume,
                   state};
    if (!string_feed(&string, sift, &sieve, totals ? &totals->census : NULL, error))
        return false;
    if (totals)
        totals->faults = residency_faults(sieve.residency);
    return true;
}

static void keep_while_few(void *state, const uint32_t *changes, uint32_t count) {
    Faults *faults = state;
    uint64_t most = ALWAYS_KEPT + (uint64_t)faults->query->trace->page_count * KEPT_PER_PAGE;
    if (faults->kept && faults->kept->len + count <= MIN(most, MAX_REFERENCES))
        g_array_append_vals(faults->kept, changes, count);
    else
        faults_clear(faults);
}

bool faults_keep(Faults *faults, GError **error) {
    faults->kept = g_array_new(false, false, sizeof(uint32_t));
    return scan_faults(faults, keep_while_few, faults, &faults->totals, error);
}

void faults_clear(Faults *faults) {
    g_clear_pointer(&faults->kept, g_array_unref);
}

bool faults_feed(const Faults *faults, Consumer *consume, void *state, FaultTotals *totals,
                 GError **error) {
    if (!faults->kept)
        return scan_faults(faults, consume, state, totals, error);
    if (consume)
        consume(state, (const uint32_t *)faults->kept->data, faults->kept->len);
    if (totals)
        *totals = faults->totals;
    if (scan_progress)
        scan_progress(1);
    return true;
}

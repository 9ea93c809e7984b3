#include "src/simulate/faults.h"

#include "sim/residency.h"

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

bool faults_feed(const Faults *faults, Consumer *consume, void *state, FaultTotals *totals,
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

#include "src/simulate/eviction.h"

#include "src/simulate/jobs.h"
#include "src/simulate/simulation.h"

#include <string.h>

typedef struct {
    ReferenceString string;
    uint64_t scale;
    PolicyRun *runs;
    Census *census;      // for the first run to take, unless `next_uses` was made
    uint32_t *next_uses; // the whole string, for clairvoyant policies
    uint32_t length;
} Sweep;

typedef struct {
    const Policy *policy;
    void *state;
    uint64_t misses;
} Running;

static void feed_policy(void *state, const uint32_t *pages, uint32_t count) {
    Running *running = state;
    running->misses += running->policy->feed(running->state, pages, count);
}

static void feed_next_uses(const Sweep *sweep, Running *running) {
    for (uint64_t at = 0; at < sweep->length; at += BATCH_CAPACITY) {
        uint32_t count = MIN(sweep->length - at, BATCH_CAPACITY);
        feed_policy(running, sweep->next_uses + at, count);
        if (scan_progress)
            scan_progress((double)(at + count) / sweep->length);
    }
}

static bool run_policy(void *shared, unsigned index, GError **error) {
    const Sweep *sweep = shared;
    PolicyRun *run = &sweep->runs[index];
    const Policy *policy = policies[run->policy];
    uint32_t id_count = policy->clairvoyant ? sweep->length : string_page_count(&sweep->string);
    g_autoptr(Arena) arena = arena_new();
    uint64_t frames = sampled_frames(run->memory_pages, sweep->scale);
    Running running = {policy, policy_create(policy, arena, id_count, frames)};
    Census *census = index == 0 && !sweep->next_uses ? sweep->census : NULL;
    if (policy->clairvoyant)
        feed_next_uses(sweep, &running);
    else if (!string_feed(&sweep->string, feed_policy, &running, census, error))
        return false;
    run->misses = running.misses * sweep->scale;
    return true;
}

static void store(void *state, const uint32_t *pages, uint32_t count) {
    Sweep *sweep = state;
    memcpy(sweep->next_uses + sweep->length, pages, count * sizeof *pages);
    sweep->length += count;
}

static bool foresee(Sweep *sweep, Arena *arena, GError **error) {
    const Trace *trace = sweep->string.query->trace;
    if (!string_fits(trace, error))
        return false;
    sweep->next_uses = ARENA_NEW(arena, uint32_t, trace->records);
    if (!string_feed(&sweep->string, store, sweep, sweep->census, error))
        return false;
    opt_next_uses(sweep->next_uses, sweep->length, string_page_count(&sweep->string));
    return true;
}

bool simulate_policies(const Query *query, PolicyRun *runs, unsigned count, Census *census,
                       GError **error) {
    g_autoptr(Arena) arena = arena_new();
    Sweep sweep = {{query, STRING_FRESH_IDS}, sample_scale(query->trace), runs, census};
    for (unsigned i = 0; i < count && !sweep.next_uses; i++)
        if (policies[runs[i].policy]->clairvoyant && !foresee(&sweep, arena, error))
            return false;
    if (!jobs_run(count, run_policy, &sweep, error))
        return false;
    *census = (Census){census->references * sweep.scale, census->first_references * sweep.scale};
    return true;
}

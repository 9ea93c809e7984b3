// A program that holds far more memory than it needs, or has been given too little.
#include "src/fix/advice/adviser.h"
#include "src/simulate/miss_curve.h"

#include <inttypes.h>

enum { MEBIBYTE = 1 << 20, LEAST_SAVING = 32 * MEBIBYTE, FEWEST_REFAULTS = 1000 };

// A limit also counts page tables and readahead.
static uint64_t limit_for(const Survey *survey, uint64_t pages) {
    uint64_t bytes = pages * survey->info->page_size;
    return (bytes + bytes / 4) / MEBIBYTE * MEBIBYTE + 8 * MEBIBYTE;
}

// Memory whose re-use was not watched has to stay.
static uint64_t unwatched_pages(const Survey *survey) {
    return reuse_is_watched(survey->info, FLAG_PRIVATE)
               ? 0
               : survey->private_pages * MAX(survey->info->sample_one_in, 1);
}

static char *action_for(const Survey *survey, uint64_t limit, const char *condition) {
    return g_strdup_printf("Set memory.max, or the container's limit, to %" PRIu64 "M%s: "
                           "systemd-run --scope -p MemoryMax=%" PRIu64 "M -- %s",
                           limit / MEBIBYTE, condition, limit / MEBIBYTE, survey_command(survey));
}

static uint64_t refaults_of(const Survey *survey) {
    return survey->by_cause[CAUSE_EVICTED] + survey->by_cause[CAUSE_SWAP_IN];
}

static bool is_starved(const Survey *survey) {
    return refaults_of(survey) >= MAX(FEWEST_REFAULTS, survey->page_ins / 10);
}

static bool examine_excess(const Survey *survey, GArray *findings, GError **error) {
    uint64_t scale = MAX(survey->info->sample_one_in, 1);
    uint64_t held = survey->pages * scale * survey->info->page_size;
    if (held < LEAST_SAVING || is_starved(survey))
        return true;
    g_autoptr(MissCurve) curve = miss_curve_new(survey->query, error);
    if (!curve)
        return false;
    uint64_t needed = curve->enough_pages + unwatched_pages(survey);
    // The kernel is no exact LRU, so what is used again gets twice the room.
    uint64_t limit = limit_for(survey, needed + curve->enough_pages);
    if (limit > held / 2 || held - limit < LEAST_SAVING)
        return true;
    Finding finding = {
        .kind = "memory-limit",
        .subject = "",
        .title = g_strdup_printf("Limit memory to %s", pretty_bytes(limit).text),
        .evidence = g_strdup_printf(
            "It touches %s, but with %s it would miss at most %d%% more often than with all of it.",
            pretty_bytes(held).text, pretty_pages(survey, needed).text, ENOUGH_PERCENT),
        .gain =
            g_strdup_printf("up to %s of memory left to other work. The pages in use may be read "
                            "again once or twice, until the kernel has learnt to keep them.",
                            pretty_bytes(held - limit).text),
        .action = action_for(survey, limit,
                             survey->private_pages * scale > needed
                                 ? ", but only with swap, as its own data would not fit"
                                 : ""),
        .measure = "memory_bytes",
        .before = held,
        .after = limit,
        .worth = (held - limit) / survey->info->page_size * COST_OF_FAULT,
    };
    g_array_append_val(findings, finding);
    return true;
}

// Evictions are part of the trace, and so of its curve. All that it touches is sure to be enough.
static bool examine_want(const Survey *survey, GArray *findings, G_GNUC_UNUSED GError **error) {
    if (!is_starved(survey))
        return true;
    uint64_t pages = survey->pages * MAX(survey->info->sample_one_in, 1);
    uint64_t limit = limit_for(survey, pages), refaults = refaults_of(survey);
    Finding finding = {
        .kind = "more-memory",
        .subject = "",
        .title = g_strdup_printf("Give it %s of memory", pretty_bytes(limit).text),
        .evidence = g_strdup_printf(
            "%s page-ins (%s) brought back a page that had been evicted. It touches %s.",
            pretty_count(refaults).text, pretty_share(share_of(refaults, survey->page_ins)).text,
            pretty_pages(survey, pages).text),
        .gain = g_strdup("none of those page-ins."),
        .action = action_for(survey, limit, ""),
        .measure = "refaults",
        .before = refaults,
        .worth = refaults * COST_OF_READ_PAGE,
    };
    g_array_append_val(findings, finding);
    return true;
}

static const Adviser excess = {"a memory limit", NEEDS_REUSE, examine_excess,
                               .takes_samples = true};
static const Adviser want = {"a want of memory", NEEDS_TOUCHES, examine_want,
                             .takes_samples = true};
REGISTER(advisers, excess);
REGISTER(advisers, want);

#include "src/simulate/groups.h"

#include "src/simulate/jobs.h"
#include "src/simulate/simulation.h"

#include <string.h>

// Each size upward, around the fault, and downward as a stack grows.
static const Group candidates[] = {
    {2, 0},  {2, 1},   {4, 0},  {4, 2},   {4, 3},   {8, 0},  {8, 4},   {8, 7},   {16, 0},
    {16, 8}, {16, 15}, {32, 0}, {32, 16}, {32, 31}, {64, 0}, {64, 32}, {64, 63},
};
enum { CANDIDATES = G_N_ELEMENTS(candidates) };
// FIFOs longer than this are tried one at a time: side by side they would take much memory.
enum { LONGEST_SHARING_FIFO = 4096 };

static bool parse_group(const char *rule, Group *group, GError **error) {
    const char *equals = strrchr(rule, '=');
    g_auto(GStrv) words = g_strsplit(equals ? equals + 1 : rule, ":", 2);
    gint64 size, offset = 0;
    if (equals == rule || !words[0] ||
        !g_ascii_string_to_signed(words[0], 10, 1, MAX_GROUP_SIZE, &size, NULL))
        return fail(error, "'%s' is not [GLOB=]G[:OFFSET] with a G from 1 to %d", rule,
                    MAX_GROUP_SIZE);
    if (words[1] && !g_ascii_string_to_signed(words[1], 10, 1 - size, 0, &offset, NULL))
        return fail(error, "the offset in '%s' is not a whole number from %d to 0", rule,
                    (int)(1 - size));
    *group = (Group){size, -offset};
    return true;
}

bool option_group(const Option *option, const char *text, GError **error) {
    Group group;
    return parse_group(text, &group, error) && option_texts(option, text, error);
}

static uint32_t apply_rule(Group *groups, const char *rule, const NamedLayout *layout,
                           Output *output) {
    const char *equals = strrchr(rule, '=');
    g_autofree char *glob = equals ? g_strndup(rule, equals - rule) : NULL;
    Group group = {0};
    parse_group(rule, &group, NULL);
    bool matched = false;
    for (uint32_t region = 0; region < layout->layout.region_count; region++) {
        if (!glob || region_matches(glob, layout->region_names[region])) {
            groups[region] = group;
            matched = true;
        }
    }
    if (!matched)
        output_warn(output, "No region matches '%s'.", glob);
    return group.size;
}

uint32_t groups_from_rules(Group *groups, char **rules, const NamedLayout *layout, Output *output) {
    uint32_t largest = 0;
    for (int with_glob = 0; with_glob <= 1; with_glob++) {
        for (char **rule = rules; *rule; rule++) {
            if ((strchr(*rule, '=') != NULL) != with_glob)
                continue;
            uint32_t size = apply_rule(groups, *rule, layout, output);
            largest = MAX(largest, size);
        }
    }
    return largest;
}

static void feed_default(void *swap, const uint32_t *changes, uint32_t count) {
    group_swap_feed(swap, changes, count);
}

static void feed_classic(void *swaps, const uint32_t *pages, uint32_t count) {
    for (ClassicSwap **swap = swaps; *swap; swap++)
        classic_swap_feed(*swap, pages, count);
}

bool groups_try(const GroupSetting *setting, GroupTrial *trials, unsigned count,
                FaultTotals *totals, GError **error) {
    g_autoptr(Arena) arena = arena_new();
    if (setting->faults)
        return faults_feed(setting->faults, feed_default,
                           group_swap_new(arena, setting->layout, setting->fifo, trials, count),
                           totals, error);
    ClassicSwap **swaps = ARENA_NEW(arena, ClassicSwap *, count + 1);
    for (unsigned i = 0; i < count; i++)
        swaps[i] = classic_swap_new(arena, setting->layout, &trials[i]);
    return string_feed(&(ReferenceString){setting->query, STRING_PLAIN}, feed_classic, swaps,
                       totals ? &totals->census : NULL, error);
}

typedef struct {
    const GroupSetting *setting;
    unsigned count, shares;
    double (*gains)[CANDIDATES]; // by region
} Search;

// Larger groups cost more, so a share is every so-manyth candidate.
static bool try_share(void *shared, unsigned share, GError **error) {
    const Search *search = shared;
    uint32_t region_count = search->setting->layout->region_count;
    g_autoptr(Arena) arena = arena_new();
    GroupTrial trials[CANDIDATES] = {0};
    unsigned count = 0;
    for (unsigned i = share; i < search->count; i += search->shares) {
        Group *groups = ARENA_NEW(arena, Group, region_count);
        for (uint32_t region = 0; region < region_count; region++)
            groups[region] = candidates[i];
        trials[count++] =
            (GroupTrial){groups, false, {ARENA_NEW(arena, GroupCounts, region_count)}};
    }
    if (!groups_try(search->setting, trials, count, NULL, error))
        return false;
    for (unsigned i = 0; i < count; i++) {
        const GroupCounts *counts = trials[i].result.regions;
        for (uint32_t region = 0; region < region_count; region++)
            search->gains[region][share + i * search->shares] =
                net_gain(counts[region].saved, counts[region].prepaged);
    }
    return true;
}

bool groups_find_best(const GroupSetting *setting, Group *groups, GError **error) {
    unsigned count = 0;
    while (count < CANDIDATES && candidates[count].size <= setting->fifo)
        count++;
    g_autoptr(Arena) arena = arena_new();
    Search search = {setting, count,
                     setting->fifo > LONGEST_SHARING_FIFO ? count : MIN(count, usable_cores())};
    search.gains = arena_allocate(arena, setting->layout->region_count, sizeof *search.gains);
    if (!jobs_run(search.shares, try_share, &search, error))
        return false;
    for (uint32_t region = 0; region < setting->layout->region_count; region++) {
        double best = 0;
        for (unsigned i = 0; i < count; i++) {
            if (search.gains[region][i] > best) {
                best = search.gains[region][i];
                groups[region] = candidates[i];
            }
        }
    }
    return true;
}

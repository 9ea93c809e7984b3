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

typedef struct {
    void *model;
    GroupResult *result;
} Trial;

static void feed_default(void *state, const uint32_t *changes, uint32_t count) {
    Trial *trial = state;
    group_swap_feed(trial->model, changes, count, trial->result);
}

static void feed_classic(void *state, const uint32_t *pages, uint32_t count) {
    Trial *trial = state;
    classic_swap_feed(trial->model, pages, count, trial->result);
}

bool groups_try(const GroupSetting *setting, const Group *groups, Arena *arena, GroupResult *result,
                FaultTotals *totals, GError **error) {
    const Layout *layout = setting->layout;
    *result = (GroupResult){ARENA_NEW(arena, GroupCounts, layout->region_count)};
    if (setting->faults)
        return faults_feed(setting->faults, feed_default,
                           &(Trial){group_swap_new(arena, layout, groups, setting->fifo), result},
                           totals, error);
    return string_feed(&(ReferenceString){setting->query, STRING_PLAIN}, feed_classic,
                       &(Trial){classic_swap_new(arena, layout, groups), result},
                       totals ? &totals->census : NULL, error);
}

typedef struct {
    GroupSetting setting;
    double (*gains)[CANDIDATES]; // by region
} Search;

static bool try_candidate(void *shared, unsigned index, GError **error) {
    Search *search = shared;
    uint32_t region_count = search->setting.layout->region_count;
    g_autoptr(Arena) arena = arena_new();
    Group *groups = ARENA_NEW(arena, Group, region_count);
    for (uint32_t region = 0; region < region_count; region++)
        groups[region] = candidates[index];
    GroupResult result;
    if (!groups_try(&search->setting, groups, arena, &result, NULL, error))
        return false;
    for (uint32_t region = 0; region < region_count; region++)
        search->gains[region][index] =
            net_gain(result.regions[region].saved, result.regions[region].prepaged);
    return true;
}

bool groups_find_best(const GroupSetting *setting, Group *groups, GError **error) {
    unsigned count = 0;
    while (count < CANDIDATES && candidates[count].size <= setting->fifo)
        count++;
    g_autoptr(Arena) arena = arena_new();
    Search search = {*setting};
    search.gains = arena_allocate(arena, setting->layout->region_count, sizeof *search.gains);
    if (!jobs_run(count, try_candidate, &search, error))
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

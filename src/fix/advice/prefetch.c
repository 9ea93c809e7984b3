// A start that waits for the disk again and again, for the program and its libraries.
#include "src/fix/advice/adviser.h"
#include "src/fix/prefetch/plan.h"
#include "src/record/proc.h"

static char *action_for(const Survey *survey) {
    const char *command = survey_command(survey);
    if (!(survey->info->traits & TRAIT_READS))
        return g_strdup_printf("ptrace run --level touches --cold -- %s && ptrace prefetch -o "
                               "start.list; then start with: ptrace prefetch start.list -- %s",
                               command, command);
    g_autofree char *trace = quote_words((char *[]){survey->query->trace->path, NULL});
    return g_strdup_printf(
        "ptrace prefetch -i %s -o start.list; then start with: ptrace prefetch start.list -- %s",
        trace, command);
}

static bool examine(const Survey *survey, GArray *findings, GError **error) {
    uint64_t in_images = 0, major = survey->by_cause[CAUSE_FILE_READ];
    uint32_t worst = 0;
    for (uint32_t id = 1; id < survey->mapping_count; id++) {
        if (!tables_mapping(survey->tables, id)->image)
            continue;
        in_images += survey->mappings[id].read;
        if (!worst || survey->mappings[id].read > survey->mappings[worst].read)
            worst = id;
    }
    if (in_images < FEWEST_MAJOR_FAULTS)
        return true;
    g_autoptr(PrefetchList) list = prefetch_list_new();
    if (!prefetch_plan_add(list, survey->query, error))
        return false;
    prefetch_plan_finish(list, DEFAULT_GAP);
    const char *path = survey_path(survey, tables_mapping(survey->tables, worst)->image);
    Finding finding = {
        .kind = "prefetch",
        .subject = path,
        .title = g_strdup("Prefetch what the start needs"),
        .evidence = g_strdup_printf(
            "%s major faults waited for the disk one after another, the most in %s.",
            pretty_count(major).text, path),
        .gain = g_strdup_printf("one batch of reads, %s from %s file%s, in their place.",
                                pretty_bytes(prefetch_list_bytes(list)).text,
                                pretty_count(list->files->len).text, plural(list->files->len)),
        .action = action_for(survey),
        .measure = "major_faults",
        .before = major,
        .worth = major * COST_OF_MAJOR,
    };
    g_array_append_val(findings, finding);
    return true;
}

static const Adviser prefetch = {"prefetching", NEEDS_NOTHING, examine};
REGISTER(advisers, prefetch);

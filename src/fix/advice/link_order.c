// A cold binary whose used code lies scattered among the unused.
#include "src/fix/advice/adviser.h"
#include "src/record/proc.h"
#include "src/simulate/readahead.h"

// Faults do not show which functions of a page ran, so the prediction only moves whole pages
// together. Ordering functions does better.
static void examine_binary(const Survey *survey, const FileReads *model, uint64_t major,
                           GArray *findings) {
    const ReadaheadCounts *now = &model->advised[ADVICE_NORMAL];
    uint64_t window =
        MAX(default_readahead_kb(survey->query->trace) * 1024 / survey->info->page_size, 1);
    uint64_t packed_major = (now->touched + window - 1) / window, packed = packed_major * window;
    if (packed * 2 > now->read || packed_major >= major)
        return;
    g_autofree char *path = quote_words((char *[]){(char *)model->path, NULL});
    Finding finding = {
        .kind = "link-order",
        .subject = model->path,
        .title = g_strdup_printf("Link %s in the order of use", model->path),
        .evidence = g_strdup_printf(
            "The %s of code that ran lie so far apart that a cold start reads %s. It took %s major "
            "faults there.",
            pretty_pages(survey, now->touched).text, pretty_pages(survey, now->read).text,
            pretty_count(major).text),
        .gain = g_strdup_printf("at most %s of code read, in about %s major fault%s. This takes "
                                "its source, and a build with symbols.",
                                pretty_pages(survey, packed).text, pretty_count(packed_major).text,
                                plural(packed_major)),
        .action = g_strdup_printf(
            "ptrace order --binary %s -o link.order -- %s; then compile with -ffunction-sections "
            "and link with: -fuse-ld=lld -Wl,--symbol-ordering-file=link.order",
            path, survey_command(survey)),
        .measure = "major_faults",
        .before = major,
        .after = packed_major,
        .worth = (major - packed_major) * COST_OF_MAJOR,
    };
    g_array_append_val(findings, finding);
}

static bool examine(const Survey *survey, GArray *findings, GError **error) {
    g_autofree uint64_t *major = g_new0(uint64_t, tables_count(survey->tables, TABLE_FILES));
    bool any = false;
    for (uint32_t id = 1; id < survey->mapping_count; id++)
        if (survey_region(survey, id)->space == SPACE_TEXT)
            any |= (major[tables_mapping(survey->tables, id)->file] += survey->mappings[id].read) >=
                   FEWEST_MAJOR_FAULTS;
    if (!any)
        return true;
    Filter code = *survey->query->filter;
    code.spaces = 1 << SPACE_TEXT;
    Trace *trace = survey->query->trace;
    g_autoptr(GArray) models =
        simulate_readahead(&(Query){trace, &code}, default_readahead_kb(trace), error);
    for (unsigned i = 0; models && i < models->len; i++) {
        const FileReads *model = &g_array_index(models, FileReads, i);
        if (major[model->file] >= FEWEST_MAJOR_FAULTS)
            examine_binary(survey, model, major[model->file], findings);
    }
    return models;
}

static const Adviser link_order = {"link order", NEEDS_TOUCHES, examine};
REGISTER(advisers, link_order);

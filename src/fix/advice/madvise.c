// A mapped data file that readahead serves badly.
#include "src/fix/advice/adviser.h"
#include "src/report/file_use.h"
#include "src/simulate/readahead.h"

enum { LEAST_WORTH = 10000 };
// The model is not exact, so it must promise a clear gain.
static const double MOST_COST_LEFT = 0.7;

static uint64_t cost_of(ReadaheadCounts counts) {
    return counts.read * COST_OF_READ_PAGE + counts.major_faults * COST_OF_MAJOR;
}

// Which advice the program gives already. The trace's own counts cannot stand for an untraced run:
// without fault-around the kernel sees fewer hits, and gives up on readahead sooner.
static MapAdvice advice_in_use(const Survey *survey, const FileUse *use, const FileReads *model) {
    enum { STRAY_PAGES = 32 };
    const ReadaheadCounts *normal = &model->advised[ADVICE_NORMAL];
    bool is_swept = tables_file(survey->tables, use->file)->traits & FILE_SWEPT;
    bool all_missed = share_of(use->major, use->touched) > 0.95;
    if (all_missed &&
        (is_swept ? use->unused < STRAY_PAGES : share_of(normal->major_faults, use->touched) < 0.8))
        return ADVICE_RANDOM;
    double of_sequential =
        share_of(use->touched + use->unused, model->advised[ADVICE_SEQUENTIAL].read);
    return is_swept && of_sequential > 0.95 && of_sequential < 1.05 &&
                   share_of(use->touched + use->unused, normal->read) < 0.8
               ? ADVICE_SEQUENTIAL
               : ADVICE_NORMAL;
}

static void examine_file(const Survey *survey, const FileUse *use, const FileReads *model,
                         GArray *findings) {
    bool is_random =
        cost_of(model->advised[ADVICE_RANDOM]) < cost_of(model->advised[ADVICE_SEQUENTIAL]);
    ReadaheadCounts now = model->advised[advice_in_use(survey, use, model)];
    ReadaheadCounts then = model->advised[is_random ? ADVICE_RANDOM : ADVICE_SEQUENTIAL];
    if (share_of(cost_of(then), cost_of(now)) > MOST_COST_LEFT ||
        cost_of(then) + LEAST_WORTH > cost_of(now))
        return;
    const char *advice = is_random ? "MADV_RANDOM" : "MADV_SEQUENTIAL";
    bool saves_bytes = then.read < now.read && share_of(then.read, now.read) < 0.9;
    Finding finding = {
        .kind = is_random ? "madv-random" : "madv-sequential",
        .subject = model->path,
        .title = g_strdup_printf("Use %s for %s", advice, model->path),
        .evidence = g_strdup_printf(
            "From a cold cache, its accesses read %s in %s major faults to use %s.",
            pretty_pages(survey, now.read).text, pretty_count(now.major_faults).text,
            pretty_pages(survey, now.touched).text),
        .gain = g_strdup_printf("about %s read in %s major fault%s.",
                                pretty_pages(survey, then.read).text,
                                pretty_count(then.major_faults).text, plural(then.major_faults)),
        .action =
            g_strdup_printf("Call madvise(start, length, %s) after mapping the file.", advice),
        .measure = saves_bytes ? "bytes_read" : "major_faults",
        .before = saves_bytes ? now.read * survey->info->page_size : now.major_faults,
        .after = saves_bytes ? then.read * survey->info->page_size : then.major_faults,
        .worth = cost_of(now) - cost_of(then),
    };
    g_array_append_val(findings, finding);
}

static bool examine(const Survey *survey, GArray *findings, GError **error) {
    uint32_t count = tables_count(survey->tables, TABLE_FILES);
    g_autofree uint64_t *major = g_new0(uint64_t, count);
    bool any = false;
    for (uint32_t id = 1; id < survey->mapping_count; id++) {
        const Mapping *mapping = tables_mapping(survey->tables, id);
        if (!mapping->image)
            any |= (major[mapping->file] += survey->mappings[id].read) >= FEWEST_MAJOR_FAULTS;
    }
    if (!any)
        return true;
    g_autoptr(GArray) uses = file_uses(survey->query, error);
    g_autoptr(GArray) models =
        uses ? simulate_readahead(survey->query, default_readahead_kb(survey->query->trace), error)
             : NULL;
    if (!models)
        return false;
    g_autofree const FileUse **use_of = g_new0(const FileUse *, count);
    for (unsigned i = 0; i < uses->len; i++)
        use_of[g_array_index(uses, FileUse, i).file] = &g_array_index(uses, FileUse, i);
    for (unsigned i = 0; i < models->len; i++) {
        const FileReads *model = &g_array_index(models, FileReads, i);
        if (major[model->file] >= FEWEST_MAJOR_FAULTS && use_of[model->file])
            examine_file(survey, use_of[model->file], model, findings);
    }
    return true;
}

static const Adviser madvise_adviser = {"readahead", NEEDS_TOUCHES, examine};
REGISTER(advisers, madvise_adviser);

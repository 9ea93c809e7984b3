// Memory that is given back to the kernel, only to be taken and faulted in again.
#include "src/fix/advice/adviser.h"

typedef struct {
    uint64_t retaken;
    StringId caller; // behind the most of them
} Churn;

static Churn measure(const Survey *survey, bool by_malloc) {
    g_autofree uint64_t *by_caller = g_new0(uint64_t, survey->tables->strings->len);
    Churn churn = {0};
    for (uint32_t id = 0; id < survey->mapping_count; id++) {
        const MappingSurvey *mapping = &survey->mappings[id];
        if (mallocs_may_own(&survey->mallocs, survey->info, id) != by_malloc)
            continue;
        churn.retaken += mapping->retaken;
        if ((by_caller[mapping->caller] += mapping->retaken) > by_caller[churn.caller])
            churn.caller = mapping->caller;
    }
    return churn;
}

static Cause main_cause(const Survey *survey) {
    Cause most = CAUSE_GIVEN_BACK;
    for (Cause cause = most; cause < CAUSE_COUNT; cause++)
        if (survey->by_cause[cause] > survey->by_cause[most])
            most = cause;
    return most;
}

static void examine_one(const Survey *survey, bool by_malloc, GArray *findings) {
    Churn churn = measure(survey, by_malloc);
    if (!faults_matter(survey, churn.retaken))
        return;
    Cause cause = main_cause(survey);
    const char *caller = name_or_unknown(survey->tables, churn.caller);
    Finding finding = {
        .kind = by_malloc ? "malloc-churn" : "mapping-churn",
        .subject = caller,
        .title = g_strdup(by_malloc ? "Stop malloc from giving back memory that is needed again"
                                    : "Keep the memory that is mapped again and again"),
        .evidence = g_strdup_printf(
            "%s of %s page-ins (%s) were on memory %s and taken again, the most in %s.",
            pretty_count(churn.retaken).text, pretty_count(survey->page_ins).text,
            pretty_share(share_of(churn.retaken, survey->page_ins)).text, cause_texts[cause].name,
            caller),
        .gain = g_strdup_printf("about %s page-ins instead of %s. Memory stays at its peak.",
                                pretty_count(survey->page_ins - churn.retaken).text,
                                pretty_count(survey->page_ins).text),
        .action = g_strdup(cause_remedy(cause, by_malloc)),
        .measure = "page_ins",
        .before = survey->page_ins,
        .after = survey->page_ins - churn.retaken,
        .worth = churn.retaken * COST_OF_FAULT,
    };
    g_array_append_val(findings, finding);
}

static bool examine(const Survey *survey, GArray *findings, G_GNUC_UNUSED GError **error) {
    examine_one(survey, true, findings);
    examine_one(survey, false, findings);
    return true;
}

static const Adviser churn = {"churn", NEEDS_NOTHING, examine};
REGISTER(advisers, churn);

#include "src/fix/advice/survey.h"

#include "src/report/group.h"

// Boyer and Moore's majority vote.
static void vote(MappingSurvey *mapping, StringId caller) {
    if (!mapping->lead)
        mapping->caller = caller;
    mapping->lead += mapping->caller == caller ? 1 : -1;
}

static void count(Survey *survey, MappingSurvey *mapping, Cause cause) {
    survey->by_cause[cause]++;
    survey->page_ins += cause != CAUSE_TRACING;
    mapping->fresh += cause == CAUSE_FIRST_TOUCH;
    mapping->retaken += cause >= CAUSE_GIVEN_BACK;
    mapping->read += cause == CAUSE_FILE_READ;
}

static bool scan_records(Survey *survey, GError **error) {
    Trace *trace = survey->query->trace;
    g_autoptr(Scan) scan = scan_new(trace, survey->query->filter,
                                    COLUMN_PAGE | COLUMN_FLAGS | COLUMN_MAPPING | COLUMN_STACK,
                                    SCAN_REFERENCES, error);
    if (!scan)
        return false;
    g_autofree uint32_t *callers = group_ids(trace->tables, BY_CALLER);
    g_autofree bool *seen = g_new0(bool, trace->page_count);
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            MappingSurvey *mapping = &survey->mappings[batch->mapping[i]];
            bool is_repeat = seen[batch->page[i]];
            seen[batch->page[i]] = true;
            count(survey, mapping,
                  cause_of(batch->flags[i], tables_mapping(trace->tables, batch->mapping[i]),
                           is_repeat));
            survey->pages += !is_repeat;
            survey->private_pages += !is_repeat && batch->flags[i] & FLAG_PRIVATE;
            mallocs_note(&survey->mallocs, batch->mapping[i], batch->stack[i]);
            vote(mapping, callers[batch->stack[i]]);
        }
    }
    return scan_finish(scan, error);
}

Survey *survey_new(const Query *query, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autoptr(Survey) survey = g_new(Survey, 1);
    *survey = (Survey){query, tables, tables_info(tables),
                       .mapping_count = tables_count(tables, TABLE_MAPPINGS),
                       .mallocs = mallocs_new(tables)};
    survey->mappings = g_new0(MappingSurvey, survey->mapping_count);
    return scan_records(survey, error) ? g_steal_pointer(&survey) : NULL;
}

void survey_free(Survey *survey) {
    if (!survey)
        return;
    g_free(survey->mappings);
    mallocs_clear(&survey->mallocs);
    g_free(survey);
}

const char *survey_command(const Survey *survey) {
    bool was_run = survey->info->traits & TRAIT_USAGE && survey->info->command;
    return was_run ? tables_string(survey->tables, survey->info->command) : "COMMAND";
}

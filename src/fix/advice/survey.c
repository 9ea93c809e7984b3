#include "src/fix/advice/survey.h"

#include "decode/elf/globs.h"
#include "src/report/group.h"

// By stack: whether it is inside malloc, which touches each block that it maps to write a header.
static bool *find_malloc_stacks(const Tables *tables) {
    const char *const *names = GLOBS("malloc", "calloc", "realloc", "*memalign", "aligned_alloc",
                                     "sysmalloc*", "_int_*alloc", "operator new*");
    g_autofree bool *functions = g_new0(bool, tables_count(tables, TABLE_FUNCTIONS));
    for (uint32_t id = 1; id < tables_count(tables, TABLE_FUNCTIONS); id++)
        functions[id] =
            globs_match(names, tables_string(tables, tables_function(tables, id)->name));
    g_autofree bool *frames = g_new0(bool, tables_count(tables, TABLE_FRAMES));
    for (uint32_t id = 1; id < tables_count(tables, TABLE_FRAMES); id++)
        frames[id] = functions[tables_frame(tables, id)->function] ||
                     frames[tables_frame(tables, id)->outer];
    bool *stacks = g_new(bool, tables_count(tables, TABLE_STACKS));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_STACKS); id++)
        stacks[id] = frames[tables_stack(tables, id)->frame];
    return stacks;
}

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

static bool scan_records(Survey *survey, const bool *in_malloc, GError **error) {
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
            mapping->is_from_malloc |= in_malloc[batch->stack[i]];
            vote(mapping, callers[batch->stack[i]]);
        }
    }
    return scan_finish(scan, error);
}

Survey *survey_new(const Query *query, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autoptr(Survey) survey = g_new(Survey, 1);
    *survey = (Survey){query, tables, tables_info(tables),
                       .mapping_count = tables_count(tables, TABLE_MAPPINGS)};
    survey->mappings = g_new0(MappingSurvey, survey->mapping_count);
    g_autofree bool *in_malloc = find_malloc_stacks(tables);
    for (uint32_t id = 1; id < survey->mapping_count; id++)
        survey->mappings[id].is_from_malloc = survey_region(survey, id)->space == SPACE_HEAP ||
                                              in_malloc[tables_mapping(tables, id)->creator];
    return scan_records(survey, in_malloc, error) ? g_steal_pointer(&survey) : NULL;
}

void survey_free(Survey *survey) {
    if (!survey)
        return;
    g_free(survey->mappings);
    g_free(survey);
}

const char *survey_command(const Survey *survey) {
    bool was_run = survey->info->traits & TRAIT_USAGE && survey->info->command;
    return was_run ? tables_string(survey->tables, survey->info->command) : "COMMAND";
}

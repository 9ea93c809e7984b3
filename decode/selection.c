#include "decode/selection.h"

#include <string.h>

enum { ALL_EVENTS = (1 << EVENT_COUNT) - 1 };

static bool any_matches(char **globs, const char *name,
                        bool (*matches)(const char *, const char *)) {
    while (*globs && !matches(*globs, name))
        globs++;
    return *globs;
}

static bool *select_mappings(const Tables *tables, const Filter *filter) {
    if (!filter->regions && !filter->spaces)
        return NULL;
    g_autofree bool *regions = g_new(bool, tables_count(tables, TABLE_REGIONS));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_REGIONS); id++) {
        const Region *region = tables_region(tables, id);
        regions[id] =
            (!filter->spaces || (id && filter->spaces >> region->space & 1)) &&
            (!filter->regions ||
             any_matches(filter->regions, tables_string(tables, region->name), region_matches));
    }
    bool *mappings = g_new(bool, tables_count(tables, TABLE_MAPPINGS));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_MAPPINGS); id++)
        mappings[id] = regions[tables_mapping(tables, id)->region];
    return mappings;
}

static bool is_listed(char **numbers, uint32_t number) {
    for (char **text = numbers; text && *text; text++)
        if (g_ascii_strtoull(*text, NULL, 10) == number)
            return true;
    return !numbers;
}

static bool *select_tasks(const Tables *tables, const Filter *filter) {
    if (!filter->pids && !filter->tids)
        return NULL;
    bool *tasks = g_new(bool, tables_count(tables, TABLE_TASKS));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_TASKS); id++) {
        const Task *task = tables_task(tables, id);
        tasks[id] = is_listed(filter->pids, tables_process(tables, task->process)->pid) &&
                    is_listed(filter->tids, task->tid);
    }
    return tasks;
}

static bool *select_functions(const Tables *tables, char **globs) {
    bool *functions = g_new(bool, tables_count(tables, TABLE_FUNCTIONS));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_FUNCTIONS); id++) {
        const char *name = tables_string(tables, tables_function(tables, id)->name);
        functions[id] = !globs || (id && any_matches(globs, name, name_matches));
    }
    return functions;
}

static bool *select_stacks(const Tables *tables, const Filter *filter) {
    if (!filter->functions && !filter->within)
        return NULL;
    g_autofree bool *blamed = select_functions(tables, filter->functions);
    g_autofree bool *enclosing = select_functions(tables, filter->within);
    g_autofree bool *is_within = g_new0(bool, tables_count(tables, TABLE_FRAMES));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_FRAMES); id++) {
        const Frame *frame = tables_frame(tables, id);
        is_within[id] = enclosing[frame->function] || is_within[frame->outer];
    }
    bool *stacks = g_new(bool, tables_count(tables, TABLE_STACKS));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_STACKS); id++)
        stacks[id] =
            is_within[tables_stack(tables, id)->frame] &&
            (blamed[tables_stack_function(tables, id)] || blamed[tables_stack_caller(tables, id)]);
    return stacks;
}

// The first mark of that name at or after `earliest`, or else a time.
static bool find_time(const Tables *tables, const char *text, uint64_t earliest, uint64_t *time,
                      GError **error) {
    bool is_mark = false;
    for (uint32_t id = tables_count(tables, TABLE_MARKS) - 1; id; id--) {
        const Mark *mark = tables_mark(tables, id);
        if (!strcmp(tables_string(tables, mark->name), text) &&
            (!is_mark || mark->time >= earliest)) {
            *time = mark->time;
            is_mark = true;
        }
    }
    return is_mark || parse_duration(text, time) ||
           fail(error, "'%s' is neither a mark in this trace nor a time such as 20ms or 1.5s",
                text);
}

bool selection_init(Selection *selection, const Tables *tables, const Filter *filter,
                    GError **error) {
    *selection = (Selection){
        .events = filter->events ? filter->events : ALL_EVENTS,
        .flags = filter->flags,
        .no_flags = filter->no_flags,
        .until = UINT64_MAX,
        .mappings = select_mappings(tables, filter),
        .tasks = select_tasks(tables, filter),
        .stacks = select_stacks(tables, filter),
    };
    return (!filter->since || find_time(tables, filter->since, 0, &selection->since, error)) &&
           (!filter->until ||
            find_time(tables, filter->until, selection->since, &selection->until, error));
}

void selection_clear(Selection *selection) {
    g_free(selection->mappings);
    g_free(selection->tasks);
    g_free(selection->stacks);
}

bool selection_may_pass(const Selection *selection, const BlockSummary *block) {
    return selection->events & block->events && !(selection->flags & ~block->flags) &&
           selection->since <= block->last_time && selection->until >= block->first_time;
}

Columns selection_needs(const Selection *selection, const BlockSummary *block) {
    static const BlockSummary any = {UINT32_MAX, ALL_EVENTS, .last_time = UINT64_MAX};
    if (!block)
        block = &any;
    bool by_flags = block->events & ~selection->events || selection->flags ||
                    block->flags & selection->no_flags;
    bool by_time = selection->since > block->first_time || selection->until < block->last_time;
    return (by_flags ? COLUMN_FLAGS : 0) | (by_time ? COLUMN_TIME : 0) |
           (selection->mappings ? COLUMN_MAPPING : 0) | (selection->tasks ? COLUMN_TASK : 0) |
           (selection->stacks ? COLUMN_STACK : 0);
}

uint32_t selection_apply(const Selection *selection, Columns columns, const Batch *batch,
                         uint32_t first, uint32_t *kept) {
    uint32_t count = 0, tested_flags = selection->flags | selection->no_flags;
    for (uint32_t i = first; i < batch->count; i++) {
        bool passes = true;
        if (columns & COLUMN_FLAGS)
            passes = (selection->events >> flags_event(batch->flags[i]) & 1) &
                     ((batch->flags[i] & tested_flags) == selection->flags) &
                     !(selection->flags & selection->no_flags);
        if (columns & COLUMN_TIME)
            passes &= batch->time[i] >= selection->since && batch->time[i] <= selection->until;
        if (columns & COLUMN_MAPPING)
            passes &= selection->mappings[batch->mapping[i]];
        if (columns & COLUMN_TASK)
            passes &= selection->tasks[batch->task[i]];
        if (columns & COLUMN_STACK)
            passes &= selection->stacks[batch->stack[i]];
        kept[count] = i;
        count += passes;
    }
    return count;
}

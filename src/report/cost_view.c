#include "src/report/cost_view.h"

#include <string.h>

// A share is of whichever cost is the view's weight.
enum { SHARE = COST_COUNT };

struct CostColumn {
    const char *name;
    const char *title, *plain_title; // the second where no inclusive cost stands beside it
    int kind;                        // a CostKind, or SHARE
    bool is_inclusive;
};

static const CostColumn all_columns[] = {
    {"inclusive_share", "share", NULL, SHARE, true},
    {"share", "own share", "share", SHARE},
    {"calls", "calls", "calls", COST_CALLS},
    {"inclusive_real_ns", "real", NULL, COST_REAL, true},
    {"real_ns", "own real", "real", COST_REAL},
    {"inclusive_run_ns", "run", NULL, COST_RUN, true},
    {"run_ns", "own run", "run", COST_RUN},
    {"error_ns", "error", NULL, COST_HOOKS, true},
    {"inclusive_samples", "samples", NULL, COST_SAMPLES, true},
    {"samples", "own samples", "samples", COST_SAMPLES},
    {"inclusive_page_ins", "page-ins", NULL, COST_PAGE_INS, true},
    {"page_ins", "own page-ins", "page-ins", COST_PAGE_INS},
    {"inclusive_major", "major", NULL, COST_MAJOR, true},
    {"major", "own major", "major", COST_MAJOR},
    {0},
};

CostChoice cost_choice;

bool option_cost_column(const Option *option, const char *text, GError **error) {
    g_autofree char *name = g_strdelimit(g_strstrip(g_ascii_strdown(text, -1)), "-", '_');
    g_autofree char *with_unit = g_strconcat(name, "_ns", NULL);
    for (const CostColumn *column = all_columns; column->name; column++) {
        if (!strcmp(column->name, name) || !strcmp(column->name, with_unit)) {
            *(const CostColumn **)option->target = column;
            return true;
        }
    }
    return fail(error,
                "'%s' is not one of calls, error, share, real, run, samples, page-ins and major; "
                "'inclusive-' may stand before the last six",
                text);
}

bool option_cost_columns(const Option *option, const char *text, GError **error) {
    const CostColumn **columns = option->target;
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    if (!*names || g_strv_length(names) > MAX_COST_COLUMNS)
        return fail(error, "name 1 to %d columns", MAX_COST_COLUMNS);
    for (char **name = names; *name; name++)
        if (!option_cost_column(&(Option){.target = columns++}, *name, error))
            return false;
    *columns = NULL;
    return true;
}

static const CostColumn *find_column(CostKind kind, bool is_inclusive) {
    const CostColumn *column = all_columns;
    while (column->kind != (int)kind ||
           (kind != COST_CALLS && column->is_inclusive != is_inclusive))
        column++;
    return column;
}

static Needs needs_of(const Trace *trace, const CostColumn *column) {
    if (column->kind == COST_SAMPLES ||
        (column->kind == COST_RUN && !trace_has(trace, EVENT_ENTER)))
        return NEEDS_SAMPLES;
    return column->kind <= COST_RUN || column->kind == COST_HOOKS ? NEEDS_CALLS : NEEDS_NOTHING;
}

static bool check_choice(const Trace *trace, const CostColumn *column, GError **error) {
    g_autofree char *analysis = g_strconcat("the column ", column->name, NULL);
    return trace_supports(trace, needs_of(trace, column), analysis, error);
}

static bool is_usual(const CostView *view, const CostColumn *column, Showing showing) {
    bool is_weight = column->kind == (int)view->weight;
    if (column->kind == SHARE)
        return showing == SHOW_BOTH
                   ? column->is_inclusive == view->sort->is_inclusive || !view->whole.of[COST_CALLS]
                   : column->is_inclusive == (showing != SHOW_OWN);
    if (!is_weight &&
        (!view->whole.of[column->kind] || (column->kind == COST_RUN && !view->whole.of[COST_REAL])))
        return false;
    if (column->kind == COST_CALLS || column->kind == COST_HOOKS)
        return column->kind == COST_CALLS || showing == SHOW_BOTH;
    return column->is_inclusive ? showing != SHOW_OWN : showing != SHOW_INCLUSIVE || is_weight;
}

static void choose_columns(CostView *view, const Trace *trace, Format format, Showing showing) {
    memcpy(view->shown, cost_choice.columns, sizeof view->shown);
    const CostColumn **next = view->shown;
    for (const CostColumn *column = all_columns; !*cost_choice.columns && column->name; column++)
        if (format == FORMAT_TEXT
                ? is_usual(view, column, showing)
                : trace_supports(trace, needs_of(trace, column), "", NULL) &&
                      (!column->is_inclusive || trace_supports(trace, NEEDS_STACKS, "", NULL)))
            *next++ = column;
}

static void add_columns(GArray *columns, const TableColumn *list) {
    for (; list && (list->name || list->title); list++)
        g_array_append_vals(columns, list, 1);
}

static TableColumn *table_columns(const CostView *view, const CostLayout *layout) {
    static const TableColumn of_thread[] = {{"pid"}, {"tid", "tid"}, {0}};
    bool has_inclusive = false;
    for (const CostColumn *const *column = view->shown; *column; column++)
        has_inclusive |= (*column)->is_inclusive;
    GArray *columns = g_array_new(true, false, sizeof(TableColumn));
    add_columns(columns, layout->before);
    add_columns(columns, cost_choice.by_thread ? of_thread : NULL);
    for (const CostColumn *const *column = view->shown; *column; column++)
        add_columns(columns,
                    (TableColumn[2]){{(*column)->name,
                                      has_inclusive ? (*column)->title : (*column)->plain_title}});
    add_columns(columns, layout->after);
    return (TableColumn *)g_array_free(columns, false);
}

bool cost_view_init(CostView *view, const Query *query, const Output *output, const Cost *whole,
                    const CostLayout *layout, GError **error) {
    const CostColumn *sort = cost_choice.sort;
    if (sort && !check_choice(query->trace, sort, error))
        return false;
    for (const CostColumn *const *column = cost_choice.columns; *column; column++)
        if (!check_choice(query->trace, *column, error))
            return false;
    CostKind weight = sort && sort->kind < COST_HOOKS ? (CostKind)sort->kind
                      : whole->of[COST_REAL]          ? COST_REAL
                      : whole->of[COST_SAMPLES]       ? COST_SAMPLES
                                                      : COST_PAGE_INS;
    *view = (CostView){query->trace->tables, weight, *whole};
    view->sort = find_column(weight, layout->ranks_inclusive || (sort && sort->is_inclusive));
    choose_columns(view, query->trace, output->format, layout->showing);
    view->columns = table_columns(view, layout);
    return true;
}

void cost_view_clear(CostView *view) {
    g_free(view->columns);
}

static uint64_t value_of(const CostView *view, const CostColumn *column, const CallNode *node) {
    const Cost *cost = column->is_inclusive ? &node->inclusive : &node->own;
    return cost->of[column->kind == SHARE ? (int)view->weight : column->kind];
}

int cost_view_compare(const void *first, const void *second, void *data) {
    const CostView *view = data;
    const CallNode *a = first, *b = second;
    uint64_t one = value_of(view, view->sort, a), other = value_of(view, view->sort, b);
    if (one == other) {
        one = a->own.of[COST_PAGE_INS];
        other = b->own.of[COST_PAGE_INS];
    }
    return one != other
               ? (one < other) - (one > other)
               : strcmp(tables_string(view->tables, a->name), tables_string(view->tables, b->name));
}

static uint64_t for_hooks(uint64_t hooks, uint64_t picoseconds) {
    return hooks * picoseconds / 1000;
}

void cost_view_cells(const CostView *view, Table *table, const CallNode *node) {
    const Task *task = tables_task(view->tables, node->task);
    if (cost_choice.by_thread && node->task) {
        cell_id(table, tables_process(view->tables, task->process)->pid);
        cell_id(table, task->tid);
    } else if (cost_choice.by_thread) {
        cell_none(table);
        cell_none(table);
    }
    for (const CostColumn *const *column = view->shown; *column; column++) {
        uint64_t value = value_of(view, *column, node);
        int kind = (*column)->kind;
        if (kind == SHARE)
            cell_share(table, share_of(value, view->whole.of[view->weight]));
        else if (kind == COST_HOOKS)
            cell_duration(table, for_hooks(value, tables_info(view->tables)->hook_error));
        else
            (kind == COST_REAL || kind == COST_RUN ? cell_duration : cell_count)(table, value);
    }
}

void cost_view_notes(const CostView *view, Output *output) {
    static const char *const nouns[] = {"calls",   "of real time", "of run time",
                                        "samples", "page-ins",     "major faults"};
    const Info *info = tables_info(view->tables);
    const uint64_t *whole = view->whole.of;
    bool is_time = view->weight == COST_REAL || view->weight == COST_RUN;
    output_line(output, "Shares are of %s %s%s.",
                (is_time ? pretty_duration : pretty_count)(whole[view->weight]).text,
                nouns[view->weight], is_time ? ", summed over threads" : "");
    if (whole[COST_HOOKS])
        output_line(output,
                    "Each entry and exit cost %.1f ± %.1f ns to record. That is taken off the "
                    "times: %s ± %s in all.",
                    (double)info->hook_cost / 1000, (double)info->hook_error / 1000,
                    pretty_duration(for_hooks(whole[COST_HOOKS], info->hook_cost)).text,
                    pretty_duration(for_hooks(whole[COST_HOOKS], info->hook_error)).text);
}

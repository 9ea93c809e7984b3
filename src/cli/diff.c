#include "src/cli/input.h"
#include "src/fix/compare.h"
#include "src/fix/warnings.h"

#include <math.h>
#include <string.h>

// As diff(1) has them.
enum { STATUS_EXCEEDED = 1, STATUS_TROUBLE = 2 };
enum { ROWS_IN_TEXT = 10, DEFAULT_NOISE = 32 };

typedef struct {
    const char *text; // as typed; NULL if there is no limit
    double amount;
    bool is_percentage;
} Limit;

static Limit total_limit, row_limit;
static uint32_t parts;
static int metric;
static uint64_t top;
static double noise = DEFAULT_NOISE;

static bool parse_limit(const Option *option, const char *text, GError **error) {
    Limit *limit = option->target;
    char *unit;
    *limit = (Limit){text, g_ascii_strtod(text, &unit), g_str_has_suffix(text, "%")};
    return (g_ascii_isdigit(*text) && isfinite(limit->amount) && (!*unit || !strcmp(unit, "%"))) ||
           fail(error, "'%s' is neither a count (500) nor a percentage (10%%)", text);
}

static const Option options[] = {
    {"by", 0, "PARTS", "Compare by region, function or file (default: all three)", option_choices,
     &parts, part_names},
    {"metric", 0, "METRIC", "page-ins (default), pages for distinct pages, or major", option_choice,
     &metric, metric_names},
    {"max-increase", 0, "LIMIT", "Fail if the total grows by more: a count, or such as 10%",
     parse_limit, &total_limit},
    {"max-row-increase", 0, "LIMIT", "Fail if any one region, function or file grows by more",
     parse_limit, &row_limit},
    {"noise", 0, "N", "Growth up to N breaks no percentage (default 32)", option_number, &noise},
    {"top", 'n', "N", "List the N largest changes of each part (default in text: 10)", option_count,
     &top},
    {0},
};

static const Limit *limit_of(Part part) {
    return part == PART_TOTAL ? &total_limit : &row_limit;
}

static bool exceeds(Part part, const Change *change) {
    const Limit *limit = limit_of(part);
    double allowed = limit->amount;
    if (limit->is_percentage)
        allowed = MAX(noise, allowed * (double)change_value(change, BEFORE, metric) / 100);
    return limit->text && (double)change_growth(change, metric) > allowed;
}

static void write_row(Table *table, Part part, const Change *change) {
    uint64_t before = change_value(change, BEFORE, metric);
    int64_t growth = change_growth(change, metric);
    cell_text(table, part_names[part]);
    cell_text(table, part == PART_TOTAL ? metric_names[metric] : change->name);
    cell_text(table, change->space);
    cell_count(table, before);
    cell_count(table, change_value(change, AFTER, metric));
    cell_signed(table, growth);
    if (before)
        cell_share(table, (double)growth / (double)before);
    else
        cell_none(table);
    if (limit_of(part)->text)
        cell_bool(table, exceeds(part, change));
    else
        cell_none(table);
}

// Text leaves out what has not changed. A row that breaks a limit is never left out.
static uint64_t write_rows(Table *table, Part part, const GArray *changes, bool is_text) {
    uint64_t most = top ? top : is_text ? ROWS_IN_TEXT : UINT64_MAX, left_out = 0;
    for (unsigned i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (is_text && part != PART_TOTAL && !change_growth(change, metric))
            break;
        if (i < most || exceeds(part, change))
            write_row(table, part, change);
        else
            left_out++;
    }
    return left_out;
}

static void write_changes(Output *output, GPtrArray *changes) {
    const TableColumn columns[] = {
        {"by", "by"},
        {"name", "name"},
        {"space", "space"},
        {"before", "before"},
        {"after", "after"},
        {"change", "change"},
        {"relative_change", "relative"},
        {"over_limit", total_limit.text || row_limit.text ? "over limit" : NULL},
        {0}};
    Table *table = table_begin(output, "diff", columns);
    uint64_t left_out = 0;
    for (Part part = 0; part < PART_COUNT; part++)
        if (changes->pdata[part])
            left_out +=
                write_rows(table, part, changes->pdata[part], output->format == FORMAT_TEXT);
    table_end(table);
    if (left_out)
        output_line(output, "%s smaller change%s not shown; --top lists more.",
                    pretty_count(left_out).text, plural(left_out));
}

static int judge(GPtrArray *changes) {
    int status = STATUS_OK;
    for (Part part = 0; part < PART_COUNT; part++) {
        const GArray *rows = changes->pdata[part];
        for (unsigned i = 0; rows && i < rows->len; i++) {
            const Change *change = &g_array_index(rows, Change, i);
            if (!exceeds(part, change))
                continue;
            status = STATUS_EXCEEDED;
            say("over the limit of %s: %s%s%s%s%s went from %s to %s %s", limit_of(part)->text,
                part_names[part], part ? " " : "", part ? change->name : "",
                *change->space ? ", " : "", change->space,
                pretty_count(change_value(change, BEFORE, metric)).text,
                pretty_count(change_value(change, AFTER, metric)).text,
                metric == METRIC_MAJOR ? "major faults" : metric_names[metric]);
        }
    }
    return status;
}

static void write_side(Output *output, const char *side, const Trace *trace) {
    const Info *info = tables_info(trace->tables);
    const char *command = tables_string(trace->tables, info->command);
    output_line(output, "%s: %s, level %s%s%.200s", side, trace->path, level_names[info->level],
                *command ? ", of " : "", command);
    g_autoptr(GPtrArray) warnings = heading_warnings(trace);
    for (unsigned i = 0; i < warnings->len; i++)
        output_warn(output, "%s: %s", trace->path, (const char *)warnings->pdata[i]);
}

static void write_heading(Output *output, const Trace *before, const Trace *after) {
    const Info *a = tables_info(before->tables), *b = tables_info(after->tables);
    write_side(output, "Before", before);
    write_side(output, "After", after);
    if (a->traits & b->traits & TRAIT_USAGE && a->exit_status != b->exit_status)
        output_warn(output, "The runs ended differently: with status %u before and %u after.",
                    a->exit_status, b->exit_status);
    if ((a->stacks == STACKS_NONE) != (b->stacks == STACKS_NONE))
        output_warn(output, "Only one trace has stacks, so the two blame different functions.");
    if ((a->traits ^ b->traits) & TRAIT_KERNEL_FAULTS)
        output_warn(output, "Only one trace has the faults inside system calls; "
                            "--no-flag KERN leaves them out.");
    output_gap(output);
}

static void free_changes(void *changes) {
    if (changes)
        g_array_unref(changes);
}

// For each Part its Changes, or NULL if it was not asked for.
static GPtrArray *compare(Trace *before, Trace *after, GError **error) {
    const Query queries[] = {{before, &input.filter}, {after, &input.filter}};
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(free_changes);
    g_ptr_array_set_size(changes, PART_COUNT);
    for (Part part = 0; part < PART_COUNT; part++)
        if ((part == PART_TOTAL || !parts || parts >> part & 1) &&
            !(changes->pdata[part] = compare_traces(queries, part, metric, error)))
            return NULL;
    return g_steal_pointer(&changes);
}

// Missing records would let a regression pass, or make one up.
static bool can_be_judged(const Trace *trace, GError **error) {
    const Info *info = tables_info(trace->tables);
    return (!total_limit.text && !row_limit.text) ||
           (trace->state == TRACE_WHOLE && !info->lost && !info->overwritten) ||
           fail(error, "%s lacks records, so it cannot be held to a limit", trace->path);
}

static int run(const Invocation *invocation, GError **error) {
    if (invocation->argument_count != 2) {
        fail(error, "diff needs two traces, such as: ptrace diff ptrace.data.old ptrace.data");
        return STATUS_USAGE;
    }
    g_autoptr(Trace) before = input_open(invocation->arguments[0], error);
    g_autoptr(Trace) after = before ? input_open(invocation->arguments[1], error) : NULL;
    if (!after || !traces_are_comparable(before, after, error))
        return STATUS_TROUBLE;
    g_autoptr(GPtrArray) changes = compare(before, after, error);
    if (!changes)
        return STATUS_TROUBLE;
    g_autoptr(Output) output = output_new(stdout, input.format);
    write_heading(output, before, after);
    write_changes(output, changes);
    if (input_finish(before, output, error) || input_finish(after, NULL, error) ||
        !can_be_judged(before, error) || !can_be_judged(after, error))
        return STATUS_TROUBLE;
    return judge(changes);
}

static const Command command = {
    .name = "diff",
    .group = GROUP_FIX,
    .usage = "BEFORE AFTER",
    .summary = "Compare two traces by region, function and file",
    .details =
        "The exit status is 1 if a limit is exceeded, and 2 if the traces cannot be compared.",
    .options = {options, format_options, filter_options},
    .run = run,
};
REGISTER(commands, command);

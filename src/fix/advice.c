#include "src/fix/advice.h"

#include "src/fix/advice/adviser.h"

DEFINE_REGISTRY(advisers, Adviser, adviser_at)

enum { MOST_FINDINGS = 5 };

static void clear_finding(void *pointer) {
    Finding *finding = pointer;
    g_free(finding->title);
    g_free(finding->evidence);
    g_free(finding->gain);
    g_free(finding->action);
}

static int by_worth(const void *left, const void *right) {
    const Finding *a = left, *b = right;
    return (a->worth < b->worth) - (a->worth > b->worth);
}

static bool has_level_for(const Adviser *adviser, const Trace *trace) {
    return trace_supports(trace, adviser->needs | NEEDS_PROCESSES, "", NULL);
}

static bool is_sampled(const Trace *trace) {
    return tables_info(trace->tables)->sample_one_in > 1;
}

static bool can_examine(const Adviser *adviser, const Trace *trace) {
    return has_level_for(adviser, trace) && (adviser->takes_samples || !is_sampled(trace));
}

static GArray *find_all(const Query *query, GError **error) {
    g_autoptr(GArray) findings = g_array_new(false, false, sizeof(Finding));
    g_array_set_clear_func(findings, clear_finding);
    if (!trace_supports(query->trace, NEEDS_PROCESSES, "", NULL))
        return g_steal_pointer(&findings);
    g_autoptr(Survey) survey = survey_new(query, error);
    if (!survey)
        return NULL;
    for (size_t i = 0; adviser_at(i); i++)
        if (can_examine(adviser_at(i), query->trace) &&
            !adviser_at(i)->examine(survey, findings, error))
            return NULL;
    g_array_sort(findings, by_worth);
    return g_steal_pointer(&findings);
}

static void write_table(Output *output, const Finding *findings, uint64_t count) {
    static const TableColumn columns[] = {{"rank"},     {"kind"},  {"subject"}, {"title"},
                                          {"evidence"}, {"gain"},  {"action"},  {"measure"},
                                          {"before"},   {"after"}, {0}};
    Table *table = table_begin(output, "advice", columns);
    for (const Finding *finding = findings; finding < findings + count; finding++) {
        cell_count(table, finding - findings + 1);
        const char *texts[] = {finding->kind, finding->subject, finding->title,  finding->evidence,
                               finding->gain, finding->action,  finding->measure};
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            cell_text(table, texts[i]);
        cell_count(table, finding->before);
        cell_count(table, finding->after);
    }
    table_end(table);
}

static void write_prose(Output *output, const Finding *findings, uint64_t count) {
    if (!count)
        output_line(output, "No advice: nothing in this trace is worth changing.");
    for (uint64_t i = 0; i < count; i++) {
        output_gap(output);
        output_line(output, "%u. %s", (unsigned)i + 1, findings[i].title);
        output_line(output, "Evidence: %s", findings[i].evidence);
        output_line(output, "Gain: %s", findings[i].gain);
        output_line(output, "Do: %s", findings[i].action);
    }
}

static void write_unexamined(Output *output, const Trace *trace, Needs needs, const char *options) {
    g_autoptr(GString) topics = g_string_new(NULL);
    for (size_t i = 0; adviser_at(i); i++)
        if (adviser_at(i)->needs == needs && !has_level_for(adviser_at(i), trace))
            g_string_append_printf(topics, "%s%s", topics->len ? ", " : "", adviser_at(i)->topic);
    if (topics->len)
        output_line(output, "Not examined: %s. For that, record with %s.", topics->str, options);
}

bool advice_write(const Query *query, Output *output, GError **error) {
    g_autoptr(GArray) findings = find_all(query, error);
    if (!findings)
        return false;
    uint64_t count = MIN(findings->len, query->top ?: MOST_FINDINGS);
    (output->format == FORMAT_TEXT ? write_prose
                                   : write_table)(output, (const Finding *)findings->data, count);
    output_gap(output);
    if (count < findings->len)
        output_line(output, "%s more, which --top shows.",
                    pretty_count(findings->len - count).text);
    write_unexamined(output, query->trace, NEEDS_TOUCHES, "--level touches --cold");
    write_unexamined(output, query->trace, NEEDS_REUSE, "--level references");
    const Info *info = tables_info(query->trace->tables);
    if (info->level == LEVEL_REFERENCES && !reuse_is_watched(info, FLAG_PRIVATE))
        output_line(output, "Not examined: how much of its anonymous memory it needs. For that, "
                            "record with swap or --user-pager.");
    if (is_sampled(query->trace))
        output_line(
            output,
            "Only the need for memory was examined. For the rest, record without --sample.");
    return true;
}

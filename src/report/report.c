#include "src/report/report.h"

#include <string.h>

DEFINE_REGISTRY(reports, Report, report_at)

const Report *report_named(const char *name) {
    size_t index = 0;
    while (report_at(index) && strcmp(report_at(index)->kind.name, name) != 0)
        index++;
    return report_at(index);
}

bool report_write(const Report *report, const Query *query, Output *output, GError **error) {
    return trace_supports(query->trace, report->needs, report->kind.name, error) &&
           report->write(query, output, error);
}

uint64_t query_rows(const Query *query, uint64_t rows) {
    return query->top ? MIN(query->top, rows) : rows;
}

void note_rows_left_out(const Query *query, Output *output, uint64_t rows) {
    uint64_t left_out = rows - query_rows(query, rows);
    if (left_out)
        output_line(output, "(%s more; --all lists them)", pretty_count(left_out).text);
}

const char *name_or_unknown(const Tables *tables, StringId name) {
    return name ? tables_string(tables, name) : "[unknown]";
}

const char *short_name(const char *path) {
    return *path == '/' ? strrchr(path, '/') + 1 : path;
}

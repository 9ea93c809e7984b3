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

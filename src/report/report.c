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

RowChoice row_choice;

uint64_t rows_to_list(const Output *output, bool brief) {
    enum { ROWS_IF_BRIEF = 6, ROWS_ON_TERMINAL = 20 };
    if (row_choice.top || row_choice.all || output->format != FORMAT_TEXT)
        return row_choice.top;
    return brief ? ROWS_IF_BRIEF : output->width ? ROWS_ON_TERMINAL : 0;
}

uint64_t query_rows(const Query *query, uint64_t rows) {
    return query->top ? MIN(query->top, rows) : rows;
}

void note_rows_left_out(const Query *query, Output *output, uint64_t rows) {
    note_more_rows(output, rows - query_rows(query, rows));
}

void note_more_rows(Output *output, uint64_t left_out) {
    if (left_out)
        output_line(output, "(%s more; --all lists them)", pretty_count(left_out).text);
}

const char *name_or_unknown(const Tables *tables, StringId name) {
    return name ? tables_string(tables, name) : "[unknown]";
}

const char *short_name(const char *path) {
    return *path == '/' ? strrchr(path, '/') + 1 : path;
}

uint32_t files_with(const Tables *tables, uint32_t traits) {
    g_autofree bool *counted = g_new0(bool, tables_count(tables, TABLE_FILES));
    uint32_t count = 0;
    for (uint32_t id = 1; id < tables_count(tables, TABLE_MAPPINGS); id++) {
        uint32_t file = tables_mapping(tables, id)->file;
        count += file && !counted[file] && (tables_file(tables, file)->traits & traits) == traits;
        counted[file] = true;
    }
    return count;
}

void note_unknown_residency(Output *output, const Tables *tables) {
    uint32_t files = files_with(tables, 0);
    uint32_t unknown = files - files_with(tables, FILE_SWEPT);
    if (unknown)
        output_line(
            output,
            "Residency is unknown for %s of %s file%s, so their readahead and page-outs are "
            "not counted: the kernel tells only a file's owner or writer.",
            pretty_count(unknown).text, pretty_count(files).text, plural(files));
}

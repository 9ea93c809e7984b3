#include "src/report/file_use.h"
#include "src/report/group.h"

static void cell_if_known(Table *table, bool is_known, uint64_t count) {
    if (is_known)
        cell_count(table, count);
    else
        cell_none(table);
}

static bool write_files(const Query *query, Output *output, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autoptr(GArray) uses = file_uses(query, error);
    if (!uses)
        return false;
    bool timed = trace_has_major(query->trace);
    bool sees_touches = tables_info(tables)->level >= LEVEL_TOUCHES;
    const TableColumn columns[] = {{"file", "file"},
                                   {"touched_pages", "touched"},
                                   {"mapped_pages", "mapped"},
                                   {"touched_share", "share"},
                                   {"read_pages", "read"},
                                   {"unused_pages", sees_touches ? "unused" : NULL},
                                   {"major", timed ? "major" : NULL},
                                   {"waited_ns", timed ? "waited" : NULL},
                                   {"residency"},
                                   {0}};
    Table *table = table_begin(output, "files", columns);
    for (uint64_t i = 0; i < query_rows(query, uses->len); i++) {
        const FileUse *use = &g_array_index(uses, FileUse, i);
        const File *file = tables_file(tables, use->file);
        bool is_swept = file->traits & FILE_SWEPT;
        cell_text(table, tables_string(tables, file->path));
        cell_count(table, use->touched);
        cell_count(table, use->mapped);
        cell_share(table, share_of(use->touched, use->mapped));
        cell_if_known(table, is_swept, use->read);
        cell_if_known(table, is_swept && sees_touches, use->unused);
        cell_count(table, use->major);
        cell_duration(table, use->waited);
        cell_text(table, is_swept ? "known" : "unknown");
    }
    table_end(table);
    note_rows_left_out(query, output, uses->len);
    output_gap(output);
    if (sees_touches)
        output_line(
            output,
            "In pages. Read: from disk. Unused: read but never touched. At this level the kernel "
            "gives up readahead sooner; 'ptrace sim readahead' predicts an untraced run.");
    else
        output_warn(output,
                    "In pages. Read: from disk. Touched is too low at this level, and the pages "
                    "read but never used cannot be told: record with --level touches.");
    note_unknown_residency(output, tables);
    return true;
}

static const Report files = {
    {"files", "Pages of each file: touched, mapped, read, and never used"},
    NEEDS_PROCESSES,
    write_files,
};
REGISTER(reports, files);

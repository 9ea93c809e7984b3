#include "src/report/group.h"

typedef struct {
    uint64_t records, page_ins, async_ins, page_outs, pages;
    uint64_t major, waited, copied, scavenged, both, retaken, reused;
} Totals;

// A gap to getrusage of up to this many faults for each program is what starting it costs.
enum { FAULTS_OF_EXEC = 32 };

static void add_batch(Totals *totals, const Batch *batch, uint8_t *seen) {
    Totals sum = *totals;
    sum.records += batch->count;
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t flags = batch->flags[i];
        if (!flags_is_reference(flags)) {
            sum.async_ins += flags_event(flags) == EVENT_IN;
            sum.page_outs += flags_event(flags) == EVENT_OUT;
            continue;
        }
        sum.page_ins++;
        sum.pages += !seen[batch->page[i]];
        seen[batch->page[i]] = true;
        sum.copied += (flags & FLAG_TRAN) != 0;
        sum.scavenged += (flags & FLAG_SCAV) != 0;
        sum.both += flags & FLAG_TRAN && flags & FLAG_SCAV;
        sum.retaken += flags_given_back(flags) != GIVEN_BACK_NEVER;
        sum.reused += (flags & FLAG_REF) != 0;
        if (flags & FLAG_MAJ) {
            sum.major++;
            sum.waited += batch->duration ? batch->duration[i] : 0;
        }
    }
    *totals = sum;
}

static bool count(const Query *query, Totals *totals, GError **error) {
    g_autoptr(Scan) scan =
        scan_new(query->trace, query->filter, grouping_columns(query->trace), 0, error);
    if (!scan)
        return false;
    g_autofree uint8_t *seen = g_malloc0(query->trace->page_count);
    for (const Batch *batch; (batch = scan_next(scan));)
        add_batch(totals, batch, seen);
    return scan_finish(scan, error);
}

// The kernel's count speaks of the whole run, so it says nothing about a part.
static bool can_compare(const Trace *trace, const Totals *totals) {
    const Info *info = tables_info(trace->tables);
    return (info->traits & (TRAIT_USAGE | TRAIT_SWEEPS_ONLY)) == TRAIT_USAGE &&
           totals->records == trace->records && !trace->unreadable && !info->overwritten &&
           info->sample_one_in <= 1;
}

static int64_t gap_to_usage(const Info *info, const Totals *totals) {
    return (int64_t)(info->usage_minor + info->usage_major - totals->page_ins - info->lost);
}

static void write_data(Output *output, const Trace *trace, const Totals *totals) {
    static const TableColumn columns[] = {{"level"},
                                          {"records"},
                                          {"lost"},
                                          {"overwritten"},
                                          {"page_ins"},
                                          {"async_ins"},
                                          {"page_outs"},
                                          {"major"},
                                          {"distinct_pages"},
                                          {"waited_ns"},
                                          {"tran"},
                                          {"scav"},
                                          {"tran_and_scav"},
                                          {"retaken"},
                                          {"ref"},
                                          {"stacks_dropped"},
                                          {"elapsed_ns"},
                                          {"residency"},
                                          {"getrusage_faults"},
                                          {"getrusage_gap"},
                                          {0}};
    const Info *info = tables_info(trace->tables);
    const uint64_t counts[] = {
        totals->records,   info->lost,        info->overwritten,    totals->page_ins,
        totals->async_ins, totals->page_outs, totals->major,        totals->pages,
        totals->waited,    totals->copied,    totals->scavenged,    totals->both,
        totals->retaken,   totals->reused,    info->stacks_dropped, info->elapsed};
    uint32_t swept = files_with(trace->tables, FILE_SWEPT);
    bool all_swept = swept && swept == files_with(trace->tables, 0);
    Table *table = table_begin_single(output, "summary", columns);
    cell_text(table, level_names[info->level]);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        cell_count(table, counts[i]);
    cell_text(table, info->traits & TRAIT_COLD ? "cold" : all_swept ? "known" : "unknown");
    if (can_compare(trace, totals)) {
        cell_count(table, info->usage_minor + info->usage_major);
        cell_signed(table, gap_to_usage(info, totals));
    } else {
        cell_none(table);
        cell_none(table);
    }
    table_end(table);
}

static void write_text(Output *output, const Query *query, const Totals *totals) {
    static const TableColumn columns[] = {
        {NULL, "kind"}, {NULL, "count"}, {NULL, "share"}, {NULL, "meaning"}, {0}};
    uint64_t bytes = totals->pages * tables_info(query->trace->tables)->page_size;
    output_line(output, "%s page-in%s on %s distinct page%s (%s), and %s page-out%s.",
                pretty_count(totals->page_ins).text, plural(totals->page_ins),
                pretty_count(totals->pages).text, plural(totals->pages), pretty_bytes(bytes).text,
                pretty_count(totals->page_outs).text, plural(totals->page_outs));
    g_autofree char *major =
        g_strdup_printf("waited for a disk%s%s", totals->waited ? ", in all " : "",
                        !totals->waited ? "" : pretty_duration(totals->waited).text);
    const struct {
        const char *kind;
        uint64_t count, whole;
        const char *meaning;
    } rows[] = {
        {"MAJ", totals->major, totals->page_ins, major},
        {"TRAN", totals->copied, totals->page_ins, "copied on write"},
        {"SCAV", totals->scavenged, totals->page_ins, "taken by a garbage collector"},
        {"TRAN+SCAV", totals->both, totals->page_ins, "both"},
        {"retaken", totals->retaken, totals->page_ins,
         "given back and taken again: see report causes"},
        {"REF", totals->reused, totals->page_ins, "re-use, which faulted only because of tracing"},
        {"ASYN", totals->async_ins, totals->page_ins + totals->async_ins,
         "came in besides, with no fault: readahead"},
    };
    Table *table = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (query->brief && !rows[i].count)
            continue;
        table = table ? table : table_begin(output, "summary", columns);
        cell_text(table, rows[i].kind);
        cell_count(table, rows[i].count);
        cell_share(table, share_of(rows[i].count, rows[i].whole));
        cell_text(table, rows[i].meaning);
    }
    if (table)
        table_end(table);
    if (!query->brief)
        output_gap(output);
}

static void explain_gap(Output *output, const Query *query, const Totals *totals) {
    const Tables *tables = query->trace->tables;
    const Info *info = tables_info(tables);
    int64_t gap = gap_to_usage(info, totals);
    bool is_small = ABS(gap) <= FAULTS_OF_EXEC * (int64_t)tables_count(tables, TABLE_PROCESSES);
    if (is_small && query->brief)
        return;
    Pretty usage = pretty_count(info->usage_minor + info->usage_major);
    const char *hidden =
        info->traits & TRAIT_KERNEL_FAULTS
            ? ""
            : ", or faults inside system calls such as read(), which only root sees";
    if (gap > 0)
        output_line(
            output,
            "getrusage counted %s faults, a gap of %s without an address. Likely cause: %s%s.",
            usage.text, pretty_count(gap).text,
            is_small                     ? "exec's set-up"
            : info->traits & TRAIT_CALLS ? "the buffers of --calls, or MAP_POPULATE"
                                         : "MAP_POPULATE, mlock or O_DIRECT",
            hidden);
    else if (gap < 0)
        output_line(output,
                    "getrusage counted %s faults, %s fewer: it leaves out faults that end in a "
                    "signal, and children that nobody waited for.",
                    usage.text, pretty_count(-gap).text);
    else
        output_line(output, "getrusage counted %s faults, which agrees.", usage.text);
}

static void explain_residency(Output *output, const Tables *tables) {
    if (tables_info(tables)->traits & TRAIT_COLD)
        output_line(output, "A cold start: the program's files were evicted first.");
    else if (files_with(tables, FILE_EVICTED))
        output_line(output, "Eviction was asked for, but not all of the program's files are known "
                            "to have left memory.");
    note_unknown_residency(output, tables);
}

static bool write_summary(const Query *query, Output *output, GError **error) {
    Totals totals = {0};
    if (!count(query, &totals, error))
        return false;
    if (output->format == FORMAT_TEXT)
        write_text(output, query, &totals);
    else
        write_data(output, query->trace, &totals);
    if (can_compare(query->trace, &totals))
        explain_gap(output, query, &totals);
    explain_residency(output, query->trace->tables);
    return true;
}

static const Report summary = {
    {"summary", "Totals, shares of each flag, and the gap to getrusage"},
    NEEDS_NOTHING,
    write_summary,
};
REGISTER(reports, summary);

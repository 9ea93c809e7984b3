// libptrac-read: decode/scan.h, a record at a time, behind an interface that can stay as it is.
#include "ptrac/read.h"

#include "decode/scan.h"

enum { FLAG_SHIFT = 4, PUBLIC_FLAGS = 2 * PTRAC_INFERRED - 1 };
G_STATIC_ASSERT(PTRAC_OUT << FLAG_SHIFT == FLAG_OUT &&
                PTRAC_INFERRED << FLAG_SHIFT == FLAG_INFERRED);

struct PtracTrace {
    Trace *file;
    PtracSummary summary;
    GArray *marks, *notes; // of PtracText
    Scan *scan;            // NULL before the first record
    const Batch *batch;
    uint32_t next;  // in the batch
    uint32_t stack; // of `record`
    PtracRecord record;
};

static _Thread_local char reason[512];

static void keep_reason(GError *error) {
    g_strlcpy(reason, error->message, sizeof reason);
    g_error_free(error);
}

const char *ptrac_trace_error(void) {
    return reason;
}

static PtracSummary summarise(const Trace *file) {
    static const char *const states[] = {[TRACE_WHOLE] = "whole",
                                         [TRACE_LIVE] = "live",
                                         [TRACE_CUT_SHORT] = "cut short",
                                         [TRACE_DAMAGED] = "damaged"};
    const Info *info = tables_info(file->tables);
    return (PtracSummary){
        .level = level_names[info->level],
        .command = tables_string(file->tables, info->command),
        .state = states[file->state],
        .page_size = info->page_size,
        .elapsed_ns = info->elapsed,
        .records = file->records,
        .pages = file->page_count,
        .lost = info->lost,
        .overwritten = info->overwritten,
        .unreadable = file->unreadable,
        .sample_one_in = MAX(info->sample_one_in, 1),
    };
}

static void add_text(GArray *texts, const Tables *tables, uint64_t time, StringId text) {
    g_array_append_vals(texts, &(PtracText){time, tables_string(tables, text)}, 1);
}

PtracTrace *ptrac_trace_open(const char *path) {
    GError *error = NULL;
    Trace *file = trace_open(path, &error);
    if (!file) {
        keep_reason(error);
        return NULL;
    }
    PtracTrace *trace = g_new(PtracTrace, 1);
    *trace = (PtracTrace){file, summarise(file), g_array_new(false, false, sizeof(PtracText)),
                          g_array_new(false, false, sizeof(PtracText))};
    const Tables *tables = file->tables;
    for (uint32_t id = 1; id < tables_count(tables, TABLE_MARKS); id++)
        add_text(trace->marks, tables, tables_mark(tables, id)->time,
                 tables_mark(tables, id)->name);
    for (uint32_t id = 1; id < tables_count(tables, TABLE_NOTES); id++)
        add_text(trace->notes, tables, tables_note(tables, id)->time,
                 tables_note(tables, id)->text);
    return trace;
}

void ptrac_trace_close(PtracTrace *trace) {
    if (!trace)
        return;
    scan_free(trace->scan);
    g_array_unref(trace->marks);
    g_array_unref(trace->notes);
    trace_free(trace->file);
    g_free(trace);
}

const PtracSummary *ptrac_trace_summary(const PtracTrace *trace) {
    return &trace->summary;
}

static const PtracText *text_at(const GArray *texts, size_t index) {
    return index < texts->len ? &g_array_index(texts, PtracText, index) : NULL;
}

const PtracText *ptrac_trace_mark(const PtracTrace *trace, size_t index) {
    return text_at(trace->marks, index);
}

const PtracText *ptrac_trace_note(const PtracTrace *trace, size_t index) {
    return text_at(trace->notes, index);
}

static const char *function_name(const Tables *tables, uint32_t function) {
    return tables_string(tables, tables_function(tables, function)->name);
}

static void decode_stack(PtracRecord *record, const Tables *tables, uint32_t stack) {
    record->pc = tables_stack_pc(tables, stack);
    record->function = function_name(tables, tables_stack_function(tables, stack));
    record->caller = function_name(tables, tables_stack_caller(tables, stack));
}

static void decode_page(PtracRecord *record, const Tables *tables, const Batch *batch,
                        uint32_t at) {
    bool has_page = flags_has_page(batch->flags[at]);
    const Mapping *mapping = tables_mapping(tables, has_page ? batch->mapping[at] : 0);
    const Region *region = tables_region(tables, mapping->region);
    record->page = has_page ? batch->page[at] : PTRAC_NO_PAGE;
    record->address = has_page ? batch->address[at] : 0;
    record->region = tables_string(tables, region->name);
    record->space = has_page ? space_names[region->space] : "";
    record->offset = mapping_offset_of(mapping, record->address);
}

static void decode(PtracTrace *trace, uint32_t at) {
    const Tables *tables = trace->file->tables;
    const Batch *batch = trace->batch;
    const Task *task = tables_task(tables, batch->task[at]);
    PtracRecord *record = &trace->record;
    record->serial = batch->serial[at];
    record->time_ns = batch->time[at];
    record->duration_ns = batch->duration[at];
    record->pid = tables_process(tables, task->process)->pid;
    record->tid = task->tid;
    record->event = event_names[flags_event(batch->flags[at])];
    record->flags = batch->flags[at] >> FLAG_SHIFT & PUBLIC_FLAGS;
    decode_page(record, tables, batch, at);
    if (!record->function || trace->stack != batch->stack[at])
        decode_stack(record, tables, trace->stack = batch->stack[at]);
}

// Returns as ptrac_trace_next() does.
static int load_batch(PtracTrace *trace) {
    GError *error = NULL;
    if (!trace->scan)
        trace->scan = scan_new(trace->file, NULL, COLUMNS_READ & ~COLUMN_DATUM, 0, &error);
    trace->next = 0;
    trace->batch = trace->scan ? scan_next(trace->scan) : NULL;
    if (trace->batch || (trace->scan && scan_finish(trace->scan, &error)))
        return trace->batch != NULL;
    keep_reason(error);
    return -1;
}

int ptrac_trace_next(PtracTrace *trace, const PtracRecord **record) {
    int result = trace->batch && trace->next < trace->batch->count ? 1 : load_batch(trace);
    if (result > 0)
        decode(trace, trace->next++);
    *record = result > 0 ? &trace->record : NULL;
    return result;
}

const char *ptrac_trace_frame(const PtracTrace *trace, size_t depth) {
    const Tables *tables = trace->file->tables;
    uint32_t frame = trace->batch ? tables_stack(tables, trace->stack)->frame : 0;
    for (; frame && depth; depth--)
        frame = tables_frame(tables, frame)->outer;
    return frame ? function_name(tables, tables_frame(tables, frame)->function) : NULL;
}

void ptrac_trace_rewind(PtracTrace *trace) {
    g_clear_pointer(&trace->scan, scan_free);
    trace->batch = NULL;
}

// The Trace Event Format: calls are slices, a fault with a duration is a slice, and every other
// record is an instant.
#include "src/base/escape.h"
#include "src/base/number.h"
#include "src/convert/exporter.h"
#include "src/convert/stacks.h"

enum { FLUSH_SIZE = 1 << 16 };

typedef struct {
    const Tables *tables;
    GString *text;
    GPtrArray *quoted; // each of the trace's strings as JSON, once it has been needed
    bool has_event;
} Events;

static void put(Events *events, const char *text) {
    g_string_append(events->text, text);
}

static void begin_event(Events *events, const char *category) {
    put(events, events->has_event ? ",\n{\"cat\":\"" : "\n{\"cat\":\"");
    put(events, category);
    put(events, "\"");
    events->has_event = true;
}

static void put_number(Events *events, const char *label, uint64_t number) {
    char digits[24] = "";
    put(events, label);
    put(events, decimal_before(digits + sizeof digits - 1, number));
}

static void put_microseconds(Events *events, const char *label, uint64_t nanoseconds) {
    put_number(events, label, nanoseconds / 1000);
    put_number(events, "", 1000 + nanoseconds % 1000);
    events->text->str[events->text->len - 4] = '.';
}

static void put_string(Events *events, const char *label, StringId id) {
    if (!events->quoted->pdata[id]) {
        GString *quoted = g_string_new(NULL);
        escape_for_json(quoted, id ? tables_string(events->tables, id) : "[unknown]");
        events->quoted->pdata[id] = g_string_free(quoted, false);
    }
    put(events, label);
    put(events, events->quoted->pdata[id]);
}

static void put_function(Events *events, const char *label, uint32_t function) {
    put_string(events, label, tables_function(events->tables, function)->name);
}

static void put_task(Events *events, const Task *task) {
    put_number(events, ",\"pid\":", tables_process(events->tables, task->process)->pid);
    put_number(events, ",\"tid\":", task->tid);
}

static void put_name(Events *events, const char *what, const Task *task, StringId name) {
    if (!name)
        return;
    begin_event(events, "__metadata");
    g_string_append_printf(events->text, ",\"ph\":\"M\",\"ts\":0,\"name\":\"%s\"", what);
    put_task(events, task);
    put_string(events, ",\"args\":{\"name\":", name);
    put(events, "}}");
}

static void put_names_and_marks(Events *events) {
    const Tables *tables = events->tables;
    for (uint32_t id = 1; id < tables_count(tables, TABLE_TASKS); id++) {
        const Task *task = tables_task(tables, id);
        put_name(events, "process_name", task, tables_process(tables, task->process)->name);
        put_name(events, "thread_name", task, task->name);
    }
    for (uint32_t id = 1; id < tables_count(tables, TABLE_MARKS); id++) {
        begin_event(events, "mark");
        put_string(events, ",\"ph\":\"I\",\"s\":\"g\",\"name\":", tables_mark(tables, id)->name);
        put_microseconds(events, ",\"ts\":", tables_mark(tables, id)->time);
        put_task(events, tables_task(tables, tables_count(tables, TABLE_TASKS) > 1));
        put(events, "}");
    }
}

static void put_page_details(Events *events, const Batch *batch, uint32_t i) {
    char digits[24] = "";
    put(events, "\"address\":\"0x");
    put(events, hexadecimal_before(digits + sizeof digits - 1, batch->address[i]));
    put(events, "\",\"flags\":\"");
    const char *gap = "";
    for (unsigned bit = 0; flag_names[bit]; bit++)
        if (batch->flags[i] & FLAG_OUT << bit) {
            put(events, gap);
            put(events, flag_names[bit]);
            gap = " ";
        }
    put(events, "\",");
}

static void put_record(Events *events, const Batch *batch, uint32_t i) {
    const Tables *tables = events->tables;
    EventKind event = flags_event(batch->flags[i]);
    uint32_t function = tables_stack_function(tables, batch->stack[i]);
    bool is_call = event == EVENT_ENTER || event == EVENT_EXIT;
    bool has_page = flags_has_page(batch->flags[i]);
    begin_event(events, is_call ? "call" : event_names[event]);
    if (is_call)
        put(events, event == EVENT_ENTER ? ",\"ph\":\"B\"" : ",\"ph\":\"E\"");
    else if (has_page && batch->duration[i])
        put_microseconds(events, ",\"ph\":\"X\",\"dur\":", batch->duration[i]);
    else
        put(events, ",\"ph\":\"I\",\"s\":\"t\"");
    if (has_page)
        put_string(events, ",\"name\":",
                   tables_region(tables, tables_mapping(tables, batch->mapping[i])->region)->name);
    else
        put_function(events, ",\"name\":", function);
    put_microseconds(events, ",\"ts\":", batch->time[i]);
    put_task(events, tables_task(tables, batch->task[i]));
    put(events, ",\"args\":{");
    if (has_page)
        put_page_details(events, batch, i);
    if (!is_call) {
        put_function(events, "\"function\":", function);
        put_function(events, ",\"caller\":", tables_stack_caller(tables, batch->stack[i]));
    }
    put(events, "}}");
}

static void flush(Events *events, FILE *stream) {
    fwrite(events->text->str, 1, events->text->len, stream);
    g_string_truncate(events->text, 0);
}

static bool write_chrome(const Query *query, FILE *stream, GError **error) {
    Columns columns = COLUMN_FLAGS | COLUMN_TIME | COLUMN_MAPPING | COLUMN_ADDRESS | COLUMN_TASK |
                      COLUMN_STACK | COLUMN_DURATION;
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, columns, 0, error);
    if (!scan)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(quoted, (int)query->trace->tables->strings->len);
    Events events = {query->trace->tables, text, quoted};
    put(&events, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    put_names_and_marks(&events);
    for (const Batch *batch; !ferror(stream) && (batch = scan_next(scan));)
        for (uint32_t i = 0; i < batch->count; i++) {
            put_record(&events, batch, i);
            if (text->len >= FLUSH_SIZE)
                flush(&events, stream);
        }
    put(&events, "\n]}\n");
    flush(&events, stream);
    return scan_finish(scan, error);
}

static const Exporter chrome = {{"chrome", "a timeline for Perfetto and chrome://tracing"},
                                .write = write_chrome};
REGISTER(exporters, chrome);

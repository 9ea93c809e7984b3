#include "src/report/record_rows.h"

static uint32_t pid_of(const Tables *tables, uint32_t task) {
    return tables_process(tables, tables_task(tables, task)->process)->pid;
}

// Whether a record differs from the last one listed only in when and where it happened.
static bool is_like_last(const RecordRows *rows, const Record *record) {
    const Record *last = &rows->last;
    return record->flags == last->flags && record->mapping == last->mapping &&
           record->task == last->task && record->stack == last->stack &&
           record->datum == last->datum && record->mark == last->mark;
}

static void write_text(RecordRows *rows, const Record *record, uint64_t delta) {
    Table *table = rows->table;
    Describer *describer = rows->describer;
    cell_milliseconds(table, delta);
    cell_address(table, record->address);
    if (table_ditto(table, is_like_last(rows, record)))
        return;
    cell_part(table, describer, PART_PLACE,
              place_key(record->mapping, record->datum, record->flags));
    cell_part(table, describer, PART_SPACE, record->mapping);
    cell_part(table, describer, PART_FLAGS, flags_key(record->flags));
    if (output_is_narrow(rows->output)) {
        cell_part(table, describer, PART_CODE, record->stack);
    } else {
        cell_part(table, describer, PART_INSTRUCTION, record->stack);
        cell_part(table, describer, PART_CALLER, record->stack);
    }
    if (rows->shows_pid)
        cell_id(table, pid_of(describer->tables, record->task));
    if (rows->lines)
        cell_part(table, describer, PART_CALLER_LINE, record->stack);
}

static void write_data(RecordRows *rows, const Record *record) {
    Table *table = rows->table;
    Describer *describer = rows->describer;
    const Tables *tables = describer->tables;
    cell_id(table, record->serial);
    cell_id(table, record->time);
    cell_id(table, record->duration);
    cell_id(table, pid_of(tables, record->task));
    cell_id(table, tables_task(tables, record->task)->tid);
    cell_part(table, describer, PART_EVENT, flags_event(record->flags));
    cell_address(table, record->address);
    cell_part(table, describer, PART_REGION, record->mapping);
    cell_part(table, describer, PART_SPACE, record->mapping);
    cell_id(table, mapping_offset_of(tables_mapping(tables, record->mapping), record->address));
    if (table_ditto(table, is_like_last(rows, record)))
        return;
    cell_part(table, describer, PART_FLAGS, flags_key(record->flags));
    cell_address(table, tables_stack_pc(tables, record->stack));
    cell_part(table, describer, PART_FUNCTION, record->stack);
    cell_part(table, describer, PART_CALLER, record->stack);
    cell_bool(table, record->flags & FLAG_INFERRED);
    cell_part(table, describer, PART_SECTION, record->datum);
    cell_part(table, describer, PART_VARIABLE, record->datum);
    cell_part(table, describer, PART_CREATOR, record->mapping);
    cell_part(table, describer, PART_MARK, record->mark);
    if (rows->lines) {
        cell_part(table, describer, PART_LINE, record->stack);
        cell_part(table, describer, PART_CALLER_LINE, record->stack);
    }
}

static void write_quickfix(RecordRows *rows, const Record *record) {
    const Describer *describer = rows->describer;
    bool has_caller = lines_of_caller(rows->lines, record->stack).path;
    g_autofree char *source =
        describe(describer, has_caller ? PART_CALLER_LINE : PART_LINE, record->stack);
    if (!*source) {
        rows->without_line++;
        return;
    }
    g_autofree char *place =
        describe(describer, PART_PLACE, place_key(record->mapping, record->datum, record->flags));
    g_autofree char *space = describe(describer, PART_SPACE, record->mapping);
    g_autofree char *flags = describe(describer, PART_FLAGS, flags_key(record->flags));
    g_autofree char *instruction = describe(describer, PART_INSTRUCTION, record->stack);
    g_autofree char *caller = describe(describer, PART_CALLER, record->stack);
    g_autofree char *line =
        g_strdup_printf("%s: %s: 0x%" G_GINT64_MODIFIER "x %s %s%s%s at %s", source, caller,
                        record->address, place, space, *flags ? " " : "", flags, instruction);
    output_verbatim(rows->output, line);
}

static bool has_several_pids(const Tables *tables) {
    for (uint32_t id = 2; id < tables_count(tables, TABLE_PROCESSES); id++)
        if (tables_process(tables, id)->pid != tables_process(tables, 1)->pid)
            return true;
    return false;
}

static Table *begin_text(RecordRows *rows) {
    const Trace *trace = rows->trace;
    Output *output = rows->output;
    bool is_narrow = output_is_narrow(output);
    rows->shows_pid = !is_narrow && has_several_pids(trace->tables);
    TableColumn columns[10] = {{NULL, "delta ms"},
                               {NULL, "address", 14},
                               {NULL, "region", -12, is_narrow ? CUT_END : CUT_MIDDLE},
                               {NULL, "space", -6},
                               {NULL, "flags", -10, CUT_NEVER}};
    TableColumn *next = columns + 5;
    if (is_narrow) {
        *next++ = (TableColumn){NULL, "instruction < caller", rows->lines ? -20 : -34};
    } else {
        *next++ = (TableColumn){NULL, "instruction", -20};
        *next++ = (TableColumn){NULL, "caller", -20};
    }
    if (rows->shows_pid)
        *next++ = (TableColumn){NULL, "pid"};
    if (rows->lines)
        *next = (TableColumn){NULL, "source", -16};
    output_line(output, "Listed %s first; delta is the time since the record %s.%s",
                rows->style.oldest_first ? "oldest" : "newest",
                rows->style.oldest_first ? "above" : "below",
                trace->flags_seen & FLAG_INFERRED ? " A ? marks an inferred region." : "");
    output_gap(output);
    return table_begin_stream(output, "records", columns);
}

static Table *begin_data(const RecordRows *rows) {
    const TableColumn columns[] = {{"serial"},        {"time_ns"},
                                   {"duration_ns"},   {"pid"},
                                   {"tid"},           {"event"},
                                   {"address"},       {"region"},
                                   {"space"},         {"offset"},
                                   {"flags"},         {"pc"},
                                   {"function"},      {"caller"},
                                   {"inferred"},      {"section"},
                                   {"variable"},      {"mapped_by"},
                                   {"mark"},          {rows->lines ? "source" : NULL},
                                   {"caller_source"}, {0}};
    return table_begin_stream(rows->output, "records", columns);
}

RecordRows record_rows_begin(const Trace *trace, ListingStyle style, Output *output) {
    RecordRows rows = {trace, style, output};
    if (style.lines || style.quickfix)
        rows.lines = lines_new(trace->tables);
    if (!style.quickfix)
        rows.table = output->format == FORMAT_TEXT ? begin_text(&rows) : begin_data(&rows);
    return rows;
}

void record_rows_clear(RecordRows *rows) {
    g_clear_pointer(&rows->table, table_end);
    describer_free(rows->describer);
    lines_free(rows->lines);
}

void record_rows_refresh(RecordRows *rows) {
    describer_free(rows->describer);
    rows->describer = describer_new(rows->trace->tables, rows->output, rows->lines);
}

void record_rows_add(RecordRows *rows, const Record *record, uint64_t before) {
    if (rows->style.quickfix)
        write_quickfix(rows, record);
    else if (rows->output->format == FORMAT_TEXT)
        write_text(rows, record, record->time - before);
    else
        write_data(rows, record);
    rows->last = *record;
    rows->listed++;
}

void record_rows_end(RecordRows *rows) {
    g_clear_pointer(&rows->table, table_end);
    if (rows->without_line)
        g_ptr_array_add(rows->output->warnings,
                        g_strdup_printf("%s of %s records have no source line and are left out; "
                                        "code built with -g has them",
                                        pretty_count(rows->without_line).text,
                                        pretty_count(rows->listed).text));
}

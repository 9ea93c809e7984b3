#include "src/report/listing.h"

#include "src/report/describe.h"

typedef struct {
    uint64_t serial, time, duration, address;
    uint32_t flags, mapping, task, stack, datum;
} Record;

struct Listing {
    Query query;
    ListingStyle style;
    Output *output;
    Table *table; // NULL for quickfix
    Lines *lines;
    Describer *describer;
    bool shows_pid;
    Record last;
    uint64_t listed, without_line;
    uint64_t next_serial;           // where the next listing_add() begins
    uint32_t mark;                  // the newest one at or before the last record listed
    uint64_t mark_from, mark_until; // the times for which that holds
};

static void write_mark(Listing *listing, uint32_t id) {
    const Tables *tables = listing->query.trace->tables;
    const Mark *mark = tables_mark(tables, id);
    g_autofree char *line =
        g_strdup_printf("--- mark %s, at %s ---", tables_string(tables, mark->name),
                        pretty_duration(mark->time).text);
    if (listing->table)
        table_interject(listing->table, line);
}

static void move_to_mark(Listing *listing, uint64_t time, bool shows_passed) {
    const Tables *tables = listing->query.trace->tables;
    uint32_t last = tables_count(tables, TABLE_MARKS) - 1;
    while (listing->mark < last && tables_mark(tables, listing->mark + 1)->time <= time) {
        listing->mark++;
        if (shows_passed)
            write_mark(listing, listing->mark);
    }
    for (; tables_mark(tables, listing->mark)->time > time; listing->mark--)
        if (shows_passed)
            write_mark(listing, listing->mark);
    listing->mark_from = tables_mark(tables, listing->mark)->time;
    listing->mark_until =
        listing->mark < last ? tables_mark(tables, listing->mark + 1)->time : UINT64_MAX;
}

static uint32_t pid_of(const Tables *tables, uint32_t task) {
    return tables_process(tables, tables_task(tables, task)->process)->pid;
}

// Whether a record differs from the last one listed only in when and where it happened.
static bool is_like_last(const Listing *listing, const Record *record) {
    const Record *last = &listing->last;
    return record->flags == last->flags && record->mapping == last->mapping &&
           record->task == last->task && record->stack == last->stack &&
           record->datum == last->datum;
}

static void write_text(Listing *listing, const Record *record, uint64_t delta) {
    Table *table = listing->table;
    Describer *describer = listing->describer;
    cell_milliseconds(table, delta);
    cell_address(table, record->address);
    if (table_ditto(table, is_like_last(listing, record)))
        return;
    cell_part(table, describer, PART_PLACE,
              place_key(record->mapping, record->datum, record->flags));
    cell_part(table, describer, PART_SPACE, record->mapping);
    cell_part(table, describer, PART_FLAGS, flags_key(record->flags));
    if (output_is_narrow(listing->output)) {
        cell_part(table, describer, PART_CODE, record->stack);
    } else {
        cell_part(table, describer, PART_INSTRUCTION, record->stack);
        cell_part(table, describer, PART_CALLER, record->stack);
    }
    if (listing->shows_pid)
        cell_id(table, pid_of(describer->tables, record->task));
    if (listing->lines)
        cell_part(table, describer, PART_CALLER_LINE, record->stack);
}

static void write_data(Listing *listing, const Record *record) {
    Table *table = listing->table;
    Describer *describer = listing->describer;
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
    if (table_ditto(table, is_like_last(listing, record)))
        return;
    cell_part(table, describer, PART_FLAGS, flags_key(record->flags));
    cell_address(table, tables_stack_pc(tables, record->stack));
    cell_part(table, describer, PART_FUNCTION, record->stack);
    cell_part(table, describer, PART_CALLER, record->stack);
    cell_bool(table, record->flags & FLAG_INFERRED);
    cell_part(table, describer, PART_SECTION, record->datum);
    cell_part(table, describer, PART_VARIABLE, record->datum);
    cell_part(table, describer, PART_CREATOR, record->mapping);
    cell_part(table, describer, PART_MARK, listing->mark);
    if (listing->lines) {
        cell_part(table, describer, PART_LINE, record->stack);
        cell_part(table, describer, PART_CALLER_LINE, record->stack);
    }
}

static void write_quickfix(Listing *listing, const Record *record) {
    const Describer *describer = listing->describer;
    bool has_caller = lines_of_caller(listing->lines, record->stack).path;
    g_autofree char *source =
        describe(describer, has_caller ? PART_CALLER_LINE : PART_LINE, record->stack);
    if (!*source) {
        listing->without_line++;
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
    output_verbatim(listing->output, line);
}

// `before` is the time of the next older record that passes the filters.
static void write_record(Listing *listing, const Record *record, uint64_t before) {
    if (record->time < listing->mark_from || record->time >= listing->mark_until)
        move_to_mark(listing, record->time, true);
    if (listing->style.quickfix)
        write_quickfix(listing, record);
    else if (listing->output->format == FORMAT_TEXT)
        write_text(listing, record, record->time - before);
    else
        write_data(listing, record);
    listing->last = *record;
    listing->listed++;
}

static inline Record record_at(const Batch *batch, uint32_t i) {
    return (Record){batch->serial[i],  batch->time[i],  batch->duration[i],
                    batch->address[i], batch->flags[i], batch->mapping[i],
                    batch->task[i],    batch->stack[i], batch->datum[i]};
}

// Marks beyond the first or last record belong to a listing only if it reaches that far.
static bool reaches_start(const Listing *listing) {
    const Filter *filter = listing->query.filter;
    return !filter->since && !filter->last;
}

static bool reaches_end(const Listing *listing) {
    return !listing->query.filter->until;
}

static void list_forward(Listing *listing, Scan *scan) {
    for (const Batch *batch; !listing->output->failure && (batch = scan_next(scan));) {
        if (!listing->listed) {
            listing->last.time = batch->time[0];
            move_to_mark(listing, batch->time[0], reaches_start(listing) && !listing->query.top);
        }
        for (uint32_t i = 0; i < batch->count && !listing->output->failure; i++) {
            Record record = record_at(batch, i);
            write_record(listing, &record, listing->last.time);
        }
    }
}

// A record waits until the next older one is known, which may lie in another batch.
static void list_backward(Listing *listing, Scan *scan) {
    Record waiting;
    bool waits = false;
    move_to_mark(listing, UINT64_MAX, false);
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = batch->count; i--;) {
            if (waits)
                write_record(listing, &waiting, batch->time[i]);
            else
                move_to_mark(listing, batch->time[i], reaches_end(listing));
            if (listing->output->failure || (waits && listing->listed == listing->query.top))
                return;
            waiting = record_at(batch, i);
            waits = true;
        }
    }
    if (waits)
        write_record(listing, &waiting, waiting.time);
    move_to_mark(listing, 0, reaches_start(listing));
}

bool listing_add(Listing *listing, GError **error) {
    Trace *trace = listing->query.trace;
    Filter filter = *listing->query.filter;
    uint64_t top = listing->query.top;
    if (listing->next_serial)
        filter.last = 0;
    else if (listing->style.oldest_first && top)
        filter.last = filter.last ? MIN(filter.last, top) : top;
    ScanMode mode = listing->style.oldest_first ? 0 : SCAN_BACKWARD;
    g_autoptr(Scan) scan = scan_new(trace, &filter, COLUMNS_READ, mode, error);
    if (!scan)
        return false;
    scan_skip_to(scan, listing->next_serial);
    listing->next_serial = trace->records + trace->unreadable;
    // A live trace may have gained marks, and names for JIT code.
    listing->mark_until = 0;
    describer_free(listing->describer);
    listing->describer = describer_new(trace->tables, listing->output, listing->lines);
    (listing->style.oldest_first ? list_forward : list_backward)(listing, scan);
    if (!listing->table)
        output_flush(listing->output);
    else if (listing->listed)
        table_flush(listing->table);
    return scan_finish(scan, error);
}

static bool has_several_pids(const Tables *tables) {
    for (uint32_t id = 2; id < tables_count(tables, TABLE_PROCESSES); id++)
        if (tables_process(tables, id)->pid != tables_process(tables, 1)->pid)
            return true;
    return false;
}

static Table *begin_text(Listing *listing) {
    const Trace *trace = listing->query.trace;
    Output *output = listing->output;
    bool is_narrow = output_is_narrow(output);
    listing->shows_pid = !is_narrow && has_several_pids(trace->tables);
    TableColumn columns[10] = {{NULL, "delta ms"},
                               {NULL, "address", 14},
                               {NULL, "region", -12, is_narrow ? CUT_END : CUT_MIDDLE},
                               {NULL, "space", -6},
                               {NULL, "flags", -10, CUT_NEVER}};
    TableColumn *next = columns + 5;
    if (is_narrow) {
        *next++ = (TableColumn){NULL, "instruction < caller", listing->lines ? -20 : -34};
    } else {
        *next++ = (TableColumn){NULL, "instruction", -20};
        *next++ = (TableColumn){NULL, "caller", -20};
    }
    if (listing->shows_pid)
        *next++ = (TableColumn){NULL, "pid"};
    if (listing->lines)
        *next = (TableColumn){NULL, "source", -16};
    output_line(output, "Listed %s first; delta is the time since the record %s.%s",
                listing->style.oldest_first ? "oldest" : "newest",
                listing->style.oldest_first ? "above" : "below",
                trace->flags_seen & FLAG_INFERRED ? " A ? marks an inferred region." : "");
    output_gap(output);
    return table_begin_stream(output, "records", columns);
}

static Table *begin_data(const Listing *listing) {
    const TableColumn columns[] = {{"serial"},        {"time_ns"},
                                   {"duration_ns"},   {"pid"},
                                   {"tid"},           {"event"},
                                   {"address"},       {"region"},
                                   {"space"},         {"offset"},
                                   {"flags"},         {"pc"},
                                   {"function"},      {"caller"},
                                   {"inferred"},      {"section"},
                                   {"variable"},      {"mapped_by"},
                                   {"mark"},          {listing->lines ? "source" : NULL},
                                   {"caller_source"}, {0}};
    return table_begin_stream(listing->output, "records", columns);
}

Listing *listing_begin(const Query *query, ListingStyle style, Output *output) {
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){*query, style, output};
    if (style.lines || style.quickfix)
        listing->lines = lines_new(query->trace->tables);
    if (!style.quickfix)
        listing->table = output->format == FORMAT_TEXT ? begin_text(listing) : begin_data(listing);
    return listing;
}

void listing_free(Listing *listing) {
    if (!listing)
        return;
    if (listing->table)
        table_end(listing->table);
    describer_free(listing->describer);
    lines_free(listing->lines);
    g_free(listing);
}

static void write_marks(Output *output, const Tables *tables) {
    static const TableColumn columns[] = {{"name"}, {"time_ns"}, {0}};
    Table *table = table_begin(output, "marks", columns);
    for (uint32_t id = 1; id < tables_count(tables, TABLE_MARKS); id++) {
        cell_text(table, tables_string(tables, tables_mark(tables, id)->name));
        cell_duration(table, tables_mark(tables, id)->time);
    }
    table_end(table);
}

void listing_end(Listing *listing) {
    if (listing->style.oldest_first)
        move_to_mark(listing, UINT64_MAX, reaches_end(listing));
    g_clear_pointer(&listing->table, table_end);
    if (listing->output->format == FORMAT_JSON)
        write_marks(listing->output, listing->query.trace->tables);
    if (listing->without_line)
        g_ptr_array_add(listing->output->warnings,
                        g_strdup_printf("%s of %s records have no source line and are left out; "
                                        "code built with -g has them",
                                        pretty_count(listing->without_line).text,
                                        pretty_count(listing->listed).text));
}

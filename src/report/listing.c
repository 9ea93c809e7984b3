#include "src/report/listing.h"

struct Listing {
    Query query;
    RecordRows rows;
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
    if (listing->rows.table)
        table_interject(listing->rows.table, line);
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

static void write_record(Listing *listing, Record *record, uint64_t before) {
    if (record->time < listing->mark_from || record->time >= listing->mark_until)
        move_to_mark(listing, record->time, true);
    record->mark = listing->mark;
    record_rows_add(&listing->rows, record, before);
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
    for (const Batch *batch; !listing->rows.output->failure && (batch = scan_next(scan));) {
        if (!listing->rows.listed) {
            listing->rows.last.time = batch->time[0];
            move_to_mark(listing, batch->time[0], reaches_start(listing) && !listing->query.top);
        }
        for (uint32_t i = 0; i < batch->count && !listing->rows.output->failure; i++) {
            Record record = record_at(batch, i);
            write_record(listing, &record, listing->rows.last.time);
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
            if (listing->rows.output->failure ||
                (waits && listing->rows.listed == listing->query.top))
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
    else if (listing->rows.style.oldest_first && top)
        filter.last = filter.last ? MIN(filter.last, top) : top;
    ScanMode mode = listing->rows.style.oldest_first ? 0 : SCAN_BACKWARD;
    g_autoptr(Scan) scan = scan_new(trace, &filter, COLUMNS_READ, mode, error);
    if (!scan)
        return false;
    scan_skip_to(scan, listing->next_serial);
    listing->next_serial = trace->records + trace->unreadable;
    // A live trace may have gained marks, and names for JIT code.
    listing->mark_until = 0;
    record_rows_refresh(&listing->rows);
    (listing->rows.style.oldest_first ? list_forward : list_backward)(listing, scan);
    if (!listing->rows.table)
        output_flush(listing->rows.output);
    else if (listing->rows.listed)
        table_flush(listing->rows.table);
    return scan_finish(scan, error);
}

Listing *listing_begin(const Query *query, ListingStyle style, Output *output) {
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){*query, record_rows_begin(query->trace, style, output)};
    return listing;
}

void listing_free(Listing *listing) {
    if (!listing)
        return;
    record_rows_clear(&listing->rows);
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
    if (listing->rows.style.oldest_first)
        move_to_mark(listing, UINT64_MAX, reaches_end(listing));
    record_rows_end(&listing->rows);
    if (listing->rows.output->format == FORMAT_JSON)
        write_marks(listing->rows.output, listing->query.trace->tables);
}

#include "src/report/describe.h"
#include "src/report/distances.h"
#include "src/report/report.h"

static bool show;

static const Option options[] = {
    {"show", 0, NULL, "List each page-out with its return", option_flag, &show},
    {0},
};

typedef struct {
    uint64_t position; // among the records that pass the filters, from 1; 0 if the page is not out
    uint64_t serial, time;
} Departure;

typedef struct {
    Departure *departures; // by page
    uint64_t position, page_outs, read_ahead;
    Distances distances;
    Table *pairs; // with --show
    Describer *describer;
} Returns;

static const TableColumn pair_columns[] = {
    {"out_serial", "out"}, {"in_serial", "back"},  {"distance", "between"},
    {"away_ns", "away"},   {"address", "address"}, {"region", "region"},
    {"flags", "flags"},    {"caller", "caller"},   {0}};

static void write_pair(Returns *returns, const Departure *departure, const Batch *batch,
                       uint32_t i) {
    Table *table = returns->pairs;
    cell_id(table, departure->serial);
    cell_id(table, batch->serial[i]);
    cell_count(table, returns->position - departure->position - 1);
    cell_duration(table, batch->time[i] - departure->time);
    cell_address(table, batch->address[i]);
    cell_part(table, returns->describer, PART_REGION, batch->mapping[i]);
    cell_part(table, returns->describer, PART_FLAGS, flags_key(batch->flags[i]));
    cell_part(table, returns->describer, PART_CALLER, batch->stack[i]);
}

static void add_batch(Returns *returns, const Batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        returns->position++;
        if (!flags_has_page(batch->flags[i]))
            continue;
        Departure *departure = &returns->departures[batch->page[i]];
        if (flags_event(batch->flags[i]) == EVENT_OUT) {
            *departure = (Departure){returns->position, batch->serial[i], batch->time[i]};
            returns->page_outs++;
        } else if (departure->position) {
            returns->distances
                .counts[distance_bucket(returns->position - departure->position - 1)]++;
            returns->read_ahead += (batch->flags[i] & FLAG_ASYN) != 0;
            if (returns->pairs)
                write_pair(returns, departure, batch, i);
            departure->position = 0;
        }
    }
}

static void write_totals(const Returns *returns, const Tables *tables, Output *output) {
    uint64_t back = distances_total(&returns->distances);
    output_gap(output);
    if (returns->page_outs)
        output_line(
            output,
            "%s of %s page-outs (%s) were followed by the page's return: %s by a fault, "
            "%s by readahead. Sweeps miss a page that leaves and returns between two of them.",
            pretty_count(back).text, pretty_count(returns->page_outs).text,
            pretty_share(share_of(back, returns->page_outs)).text,
            pretty_count(back - returns->read_ahead).text, pretty_count(returns->read_ahead).text);
    else
        output_line(output, "No page was seen to leave memory.");
    note_unknown_residency(output, tables);
}

static bool write_thrashing(const Query *query, Output *output, GError **error) {
    Columns columns = COLUMN_PAGE | COLUMN_FLAGS | COLUMN_SERIAL | COLUMN_TIME |
                      (show ? COLUMN_ADDRESS | COLUMN_MAPPING | COLUMN_STACK : 0);
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, columns, 0, error);
    if (!scan)
        return false;
    g_autofree Departure *departures = g_new0(Departure, query->trace->page_count);
    g_autoptr(Describer) describer = describer_new(query->trace->tables, output, NULL);
    Returns returns = {.departures = departures, .describer = describer};
    if (show)
        returns.pairs = table_begin_stream(output, "pairs", pair_columns);
    for (const Batch *batch; !output->failure && (batch = scan_next(scan));)
        add_batch(&returns, batch);
    if (show)
        table_end(returns.pairs);
    if (!scan_finish(scan, error))
        return false;
    write_totals(&returns, query->trace->tables, output);
    distances_write(&returns.distances, output, "thrashing");
    return true;
}

static const Report thrashing = {
    {"thrashing", "How many records lie between a page-out and the page's return", options},
    NEEDS_NOTHING,
    write_thrashing,
};
REGISTER(reports, thrashing);

// Each page-in is compared with those 1, 2, 4 ... 1,024 page-ins before it. Distances in pages go
// into signed powers of two, so the plot has a fixed size and the work is linear.
#include "src/report/distances.h"
#include "src/report/report.h"

enum {
    LAGS = 11,
    HISTORY = 1 << LAGS,
    FARTHEST = 13,                // the bucket that also takes all greater distances
    SAME_PAGE = FARTHEST,         // rows run from the farthest forward to the farthest back
    ELSEWHERE = 2 * FARTHEST + 1, // the pair lies in two regions
    ROWS,
};

typedef struct {
    uint64_t area; // distances mean something only within one
    int64_t page;
} Place;

typedef struct {
    uint64_t counts[LAGS][ROWS];
    uint64_t seen;
    Place history[HISTORY];
} Plot;

// A file's page lies at its offset, wherever it is mapped; any other at its address.
static Place place_of(const Tables *tables, const Batch *batch, uint32_t i, unsigned shift) {
    const Mapping *mapping = tables_mapping(tables, batch->mapping[i]);
    uint64_t name = tables_region(tables, mapping->region)->name;
    if (mapping->file)
        return (Place){name, mapping_offset_of(mapping, batch->address[i]) >> shift};
    uint64_t process = tables_task(tables, batch->task[i])->process;
    return (Place){(process + 1) << 32 | name, batch->address[i] >> shift};
}

static void add_place(Plot *plot, Place place) {
    for (unsigned lag = 0; lag < LAGS && plot->seen >> lag; lag++) {
        const Place *earlier = &plot->history[(plot->seen - (1U << lag)) % HISTORY];
        int64_t distance = place.page - earlier->page;
        int bucket = MIN(distance_bucket(ABS(distance)), FARTHEST);
        int row = SAME_PAGE + (distance > 0 ? -bucket : bucket);
        plot->counts[lag][earlier->area == place.area ? row : ELSEWHERE]++;
    }
    plot->history[plot->seen++ % HISTORY] = place;
}

static double share_in(const Plot *plot, unsigned lag, int row) {
    return plot->counts[lag][row] ? share_of(plot->counts[lag][row], plot->seen - (1U << lag)) : 0;
}

// The end of a row's range that is nearer to zero, or the other, which the outermost rows lack.
static void cell_bound(Table *table, int row, bool nearer) {
    unsigned bucket = ABS(row - SAME_PAGE);
    int64_t size = (int64_t)(nearer ? bucket_least(bucket) : bucket_most(bucket));
    if (row == ELSEWHERE || (bucket == FARTHEST && !nearer))
        cell_none(table);
    else
        cell_signed(table, row > SAME_PAGE ? -size : size);
}

static void write_points(const Plot *plot, Output *output) {
    static const TableColumn columns[] = {{"record_distance"},
                                          {"same_region"},
                                          {"min_page_distance"},
                                          {"max_page_distance"},
                                          {"count"},
                                          {"share"},
                                          {0}};
    Table *table = table_begin(output, "locality", columns);
    for (unsigned lag = 0; lag < LAGS; lag++) {
        for (int row = 0; row < ROWS; row++) {
            if (!plot->counts[lag][row])
                continue;
            cell_count(table, 1U << lag);
            cell_bool(table, row != ELSEWHERE);
            cell_bound(table, row, row <= SAME_PAGE);
            cell_bound(table, row, row > SAME_PAGE);
            cell_count(table, plot->counts[lag][row]);
            cell_share(table, share_in(plot, lag, row));
        }
    }
    table_end(table);
}

static char *row_name(int row) {
    if (row == ELSEWHERE)
        return g_strdup("other region");
    unsigned bucket = ABS(row - SAME_PAGE);
    const char *sign = row < SAME_PAGE ? "+" : row > SAME_PAGE ? "-" : "";
    Pretty least = pretty_count(bucket_least(bucket));
    if (bucket < 2 || bucket == FARTHEST)
        return g_strconcat(sign, least.text, bucket == FARTHEST ? " or more" : "", NULL);
    return g_strconcat(sign, least.text, "..", pretty_count(bucket_most(bucket)).text, NULL);
}

static char dot_for(double share) {
    return share >= 0.5    ? '#'
           : share >= 0.15 ? 'O'
           : share >= 0.05 ? 'o'
           : share >= 0.01 ? '.'
                           : ' ';
}

static bool row_shows(const Plot *plot, int row) {
    for (unsigned lag = 0; lag < LAGS; lag++)
        if (dot_for(share_in(plot, lag, row)) != ' ')
            return true;
    return row == SAME_PAGE;
}

static void draw_row(const Plot *plot, int row, Output *output) {
    g_autofree char *name = row_name(row);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%14s |", name);
    for (unsigned lag = 0; lag < LAGS; lag++)
        g_string_append_printf(line, "%5c", dot_for(share_in(plot, lag, row)));
    output_verbatim(output, g_strchomp(line->str));
}

static void draw(const Plot *plot, Output *output) {
    int first = 0, last = ELSEWHERE - 1;
    while (!row_shows(plot, first))
        first++;
    while (!row_shows(plot, last))
        last--;
    output_verbatim(output, "   pages apart");
    for (int row = first; row <= last; row++)
        draw_row(plot, row, output);
    draw_row(plot, ELSEWHERE, output);
    g_autoptr(GString) axis = g_string_new("               +");
    g_autoptr(GString) labels = g_string_new(" records apart  ");
    for (unsigned lag = 0; lag < LAGS; lag++) {
        g_string_append(axis, "-----");
        g_string_append_printf(labels, "%5u", 1U << lag);
    }
    output_verbatim(output, axis->str);
    output_verbatim(output, labels->str);
    output_gap(output);
    output_line(output, "Share of each column's pairs:  . 1%%  o 5%%  O 15%%  # 50%% or more");
}

static bool write_locality(const Query *query, Output *output, GError **error) {
    const Tables *tables = query->trace->tables;
    g_autoptr(Scan) scan =
        scan_new(query->trace, query->filter, COLUMN_ADDRESS | COLUMN_MAPPING | COLUMN_TASK,
                 SCAN_REFERENCES, error);
    if (!scan)
        return false;
    g_autofree Plot *plot = g_new0(Plot, 1);
    unsigned shift = __builtin_ctz(tables_info(tables)->page_size);
    for (const Batch *batch; (batch = scan_next(scan));)
        for (uint32_t i = 0; i < batch->count; i++)
            add_place(plot, place_of(tables, batch, i, shift));
    if (!scan_finish(scan, error))
        return false;
    if (output->format == FORMAT_TEXT)
        draw(plot, output);
    else
        write_points(plot, output);
    output_line(output, "%s of page-ins step one page up from the last, and %s one page down.",
                pretty_share(share_in(plot, 0, SAME_PAGE - 1)).text,
                pretty_share(share_in(plot, 0, SAME_PAGE + 1)).text);
    return true;
}

static const Report locality = {
    {"locality", "Distance in pages against distance in records, as a plot"},
    NEEDS_NOTHING,
    write_locality,
};
REGISTER(reports, locality);

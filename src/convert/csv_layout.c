#include "src/convert/csv_layout.h"

#include "src/convert/number.h"

#include <string.h>

enum { MAX_TITLE_ROWS = 20, NONE = -1, SEVERAL = -2 };

const char *const csv_field_names[FIELD_COUNT] = {
    "address", "page",     "serial", "time_ns",  "duration_ns", "pid",
    "tid",     "event",    "region", "space",    "offset",      "flags",
    "pc",      "function", "caller", "inferred", "section",     "variable",
};

static const char *const other_names[FIELD_COUNT][8] = {
    [FIELD_ADDRESS] = {"addr", "vaddr", "virtual_address", "fault_address"},
    [FIELD_PAGE] = {"page_number", "page_no", "page_id", "vpn", "pfn"},
};

// "Page Number", "page-number" and "# page_number" are one name.
static bool same_name(const char *a, const char *b) {
    static const char ignored[] = " _-#";
    for (;; a++, b++) {
        a += strspn(a, ignored);
        b += strspn(b, ignored);
        if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return !*a && !*b;
    }
}

static int find_column(const Csv *csv, const char *name, const char *const *others) {
    int found = NONE;
    for (int i = 0; i < (int)csv->fields->len; i++) {
        bool matches = same_name(csv_field(csv, i), name);
        for (const char *const *other = others; other && *other; other++)
            matches |= same_name(csv_field(csv, i), *other);
        if (matches)
            found = found == NONE ? i : SEVERAL;
    }
    return found;
}

static int find_chosen_column(const Csv *csv, const char *choice, CsvLayout *layout) {
    uint64_t position, number;
    if (!parse_number(choice, 10, &position))
        return find_column(csv, choice, NULL);
    if (!position || position > csv->fields->len)
        return NONE;
    const char *field = csv_field(csv, (int)position - 1);
    layout->lacks_header = g_ascii_isdigit(*field) || parse_number(field, 16, &number);
    return (int)position - 1;
}

static CsvLayout take_as_header(const Csv *csv, const ImportOptions *options) {
    CsvLayout layout = {.width = csv->fields->len};
    int *columns = layout.columns;
    for (int i = 0; i < FIELD_COUNT; i++)
        columns[i] = find_column(csv, csv_field_names[i], other_names[i]);
    const char *choice = options->page_column ? options->page_column : options->address_column;
    bool has_pages = choice ? options->page_column != NULL : columns[FIELD_ADDRESS] == NONE;
    layout.place = has_pages ? FIELD_PAGE : FIELD_ADDRESS;
    if (choice)
        columns[layout.place] = find_chosen_column(csv, choice, &layout);
    layout.is_listing = !has_pages && columns[FIELD_SERIAL] >= 0 && columns[FIELD_EVENT] >= 0 &&
                        columns[FIELD_REGION] >= 0;
    // Elsewhere these words may mean anything.
    if (!layout.is_listing)
        columns[FIELD_SERIAL] = columns[FIELD_OFFSET] = columns[FIELD_PC] = NONE;
    return layout;
}

static bool check_header(const Csv *csv, const CsvLayout *layout, GError **error) {
    for (int i = 0; i < FIELD_COUNT; i++)
        if (layout->columns[i] == SEVERAL && (i > FIELD_PAGE || i == (int)layout->place))
            return source_fail(
                csv->source, error, NULL, "several columns could be the %s%s", csv_field_names[i],
                i > FIELD_PAGE ? "" : ": choose with --address-column or --page-column");
    return true;
}

bool csv_read_header(Csv *csv, const ImportOptions *options, CsvLayout *layout, GError **error) {
    uint64_t first_line = 0;
    for (int i = 0; i < MAX_TITLE_ROWS && csv_next(csv); i++) {
        first_line = first_line ? first_line : csv->source->line;
        *layout = take_as_header(csv, options);
        if (layout->columns[layout->place] != NONE) {
            csv->separator = csv->used;
            return check_header(csv, layout, error);
        }
    }
    csv->source->line = MAX(first_line, 1);
    const char *choice = options->page_column ? options->page_column : options->address_column;
    if (choice)
        return source_fail(csv->source, error, choice, "is not a column");
    return source_fail(csv->source, error, NULL,
                       "no column is called address or page: name one with --address-column or "
                       "--page-column");
}

#include "src/convert/exporter.h"
#include "src/convert/numbering.h"

enum { LONGEST_LINE = 21 };

static void write_lines(void *stream, const uint64_t *numbers, uint32_t count) {
    char text[MOST_NUMBERS * LONGEST_LINE], *end = text + sizeof text, *start = end;
    while (count--) {
        *--start = '\n';
        start = decimal_before(start, numbers[count]);
    }
    fwrite(start, 1, end - start, stream);
}

static bool write_pages(const Query *query, FILE *stream, GError **error) {
    return numbers_feed(query, write_lines, stream, error);
}

static const Exporter pages = {{"pages", "the reference string, one page number to a line"},
                               .write = write_pages};
REGISTER(exporters, pages);

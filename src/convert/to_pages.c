#include "src/base/number.h"
#include "src/convert/exporter.h"
#include "src/convert/numbering.h"

enum { LONGEST_LINE = 21, TEXT_CAPACITY = BATCH_CAPACITY * LONGEST_LINE };

static bool write_pages(Trace *trace, const Filter *filter, FILE *stream, GError **error) {
    g_autoptr(Numbering) numbering = numbering_new(trace, filter, error);
    if (!numbering)
        return false;
    g_autofree char *text = g_malloc(TEXT_CAPACITY);
    const uint64_t *numbers;
    for (uint32_t count; !ferror(stream) && (count = numbering_next(numbering, &numbers));) {
        char *end = text + TEXT_CAPACITY, *start = end;
        while (count--) {
            *--start = '\n';
            start = decimal_before(start, numbers[count]);
        }
        fwrite(start, 1, end - start, stream);
    }
    return numbering_finish(numbering, error);
}

static const Exporter pages = {{"pages", "the reference string, one page number to a line"},
                               .write = write_pages};
REGISTER(exporters, pages);

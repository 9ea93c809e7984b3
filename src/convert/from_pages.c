#include "src/convert/importer.h"
#include "src/convert/number.h"

#include <string.h>

enum { RUN_LENGTH = 4096 };

static const uint64_t EACH_BYTE = 0x0101010101010101;

// Reads up to 8 digits at once, with no branch on their count, and returns that count.
static inline unsigned scan_digits(const char *text, uint64_t *number) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = GUINT64_FROM_LE(word) ^ '0' * EACH_BYTE;
    uint64_t others = (word | (word + 0x76 * EACH_BYTE)) & 0x80 * EACH_BYTE;
    unsigned count = others ? __builtin_ctzll(others) / 8 : 8;
    word = count ? word << (64 - 8 * count) : 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *number = (word * 10000 + (word >> 32)) & 0xffffffff;
    return count;
}

// Consumes buffered lines for as long as they are nothing but 1 to 16 decimal digits.
static size_t scan_plain_lines(Source *source, uint64_t numbers[RUN_LENGTH]) {
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    char *at = source->at;
    size_t count = 0;
    for (; count < RUN_LENGTH; count++) {
        uint64_t number, rest;
        unsigned length = scan_digits(at, &number);
        if (length == 8) {
            unsigned more = scan_digits(at + 8, &rest);
            number = number * powers[more] + rest;
            length += more;
        }
        if (!length)
            break;
        if (at[length] != '\n' && (at[length++] != '\r' || at[length] != '\n'))
            break;
        numbers[count] = number;
        at += length + 1;
    }
    source->at = at;
    source->line += count;
    return count;
}

static bool read_pages(Import *import, GError **error) {
    Source *source = import->source;
    unsigned radix = import->options->radix ? import->options->radix : 10;
    uint64_t numbers[RUN_LENGTH];
    for (char *line = next_listed(source, true); line; line = next_listed(source, false)) {
        if (!parse_place(source, line, radix, numbers, error))
            return false;
        for (size_t count = 1; count; count = radix == 10 ? scan_plain_lines(source, numbers) : 0)
            if (!import_pages(import, numbers, count, error))
                return false;
    }
    return true;
}

static const Importer pages = {{"pages", "one page number to a line"}, .read = read_pages};
REGISTER(importers, pages);

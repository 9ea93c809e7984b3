#include "src/convert/number.h"

#include <string.h>

enum {
    MAX_HEADING_LINES = 5,
    // Most hexadecimal addresses have a letter. Fewer than one in this many look like typing slips.
    RAREST_LETTERS = 20,
    // This many different addresses without a letter are decimal.
    ENOUGH_CHANGES = 100,
};

static bool has_hex_prefix(const char *text) {
    return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

static unsigned digit_value(char character) {
    unsigned digit = (unsigned char)character - '0', letter = (character | 0x20) - 'a';
    return digit < 10 ? digit : letter < 6 ? letter + 10 : UINT_MAX;
}

const char *scan_number(const char *text, unsigned radix, uint64_t *number) {
    if (has_hex_prefix(text)) {
        text += 2;
        radix = 16;
    }
    const char *at = text;
    uint64_t value = 0;
    for (unsigned digit; (digit = digit_value(*at)) < radix; at++)
        if (__builtin_mul_overflow(value, radix, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return NULL;
    *number = value;
    return at > text ? at : NULL;
}

bool parse_number(const char *text, unsigned radix, uint64_t *number) {
    const char *end = scan_number(text, radix, number);
    return end && (!*end || !strcmp(end, ".0"));
}

bool parse_place(const Source *source, const char *text, unsigned radix, uint64_t *number,
                 GError **error) {
    if (parse_number(text, radix, number))
        return true;
    if (!radix && parse_number(text, 10, number))
        return source_fail(source, error, text,
                           "could be decimal or hexadecimal: give --radix 10 or --radix 16");
    if (!parse_number(text, 10, number) && parse_number(text, 16, number))
        return source_fail(source, error, text,
                           "is not decimal; if the file is hexadecimal, give --radix 16");
    return source_fail(source, error, text, "is not one whole number from 0 to 2^64-1");
}

void radix_observe(RadixEvidence *evidence, const char *text) {
    uint64_t number, decimal;
    if (has_hex_prefix(text) || !parse_number(text, 16, &number))
        return;
    evidence->bare++;
    evidence->lettered += !parse_number(text, 10, &decimal);
    // Leading zeros are a habit of hexadecimal, so such a number is no sign of decimal.
    evidence->changes += number != evidence->previous && *text != '0';
    evidence->previous = number;
}

unsigned radix_conclude(const RadixEvidence *evidence) {
    if (evidence->lettered && evidence->lettered * RAREST_LETTERS >= evidence->bare)
        return 16;
    return !evidence->lettered && evidence->changes >= ENOUGH_CHANGES ? 10 : 0;
}

// A heading is words. Anything nearer to a number might be a damaged record, and is not skipped.
static bool is_heading(const char *line) {
    uint64_t number;
    return !g_ascii_isdigit(*line) && !parse_number(line, 16, &number) &&
           g_regex_match_simple("[[:alpha:]\\x80-\\xff]{2}", line, G_REGEX_RAW, 0);
}

static char *strip_cell(char *line) {
    char *end = line + strlen(line);
    while (end > line && strchr(",; \t", end[-1]))
        end--;
    if (end - line >= 2 && *line == '"' && end[-1] == '"') {
        line++;
        end--;
    }
    *end = 0;
    return line;
}

char *next_listed(Source *source, bool is_first) {
    unsigned headings = is_first ? MAX_HEADING_LINES : 0;
    for (char *line; (line = source_line(source));) {
        line = strip_cell(line);
        if (headings && is_heading(line))
            headings--;
        else if (*line)
            return line;
    }
    return NULL;
}

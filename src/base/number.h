// Numbers as people read them. Each result is a temporary, for use within one statement:
//
//     output_line(output, "%s pages", pretty_count(pages).text);
#pragma once

#include <stdint.h>

typedef struct {
    char text[32];
} Pretty;

Pretty pretty_count(uint64_t count);              // 1,234,567
Pretty pretty_bytes(uint64_t bytes);              // 1.50 MiB
Pretty pretty_duration(uint64_t nanoseconds);     // 12.3 ms
Pretty pretty_real(double real, unsigned places); // 1.25, with 6 places at most
Pretty pretty_share(double share);                // 12.3%

// Zero where the whole is.
static inline double share_of(double part, double whole) {
    return whole ? part / whole : 0;
}

// The "s" of "%s page%s".
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

// For hot loops: these write exactly `length` digits, and no NUL.
void write_decimal(char *to, unsigned length, uint64_t number);
void write_hexadecimal(char *to, unsigned length, uint64_t number);
unsigned decimal_length(uint64_t number);

static inline unsigned hexadecimal_length(uint64_t number) {
    return (67 - __builtin_clzll(number | 1)) / 4;
}

// These write the digits that end before `end`, and return the first.
static inline char *decimal_before(char *end, uint64_t number) {
    unsigned length = decimal_length(number);
    write_decimal(end - length, length, number);
    return end - length;
}

static inline char *hexadecimal_before(char *end, uint64_t number) {
    unsigned length = hexadecimal_length(number);
    write_hexadecimal(end - length, length, number);
    return end - length;
}

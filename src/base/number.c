#include "src/base/number.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define TENS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
#define SIXTEENS(d) TENS(d) d "a" d "b" d "c" d "d" d "e" d "f"
#define EACH_DIGIT(X) X("0") X("1") X("2") X("3") X("4") X("5") X("6") X("7") X("8") X("9")

unsigned decimal_length(uint64_t number) {
    unsigned length = 1;
    for (; number >= 10000; number /= 10000)
        length += 4;
    return length + (number >= 10) + (number >= 100) + (number >= 1000);
}

static inline void write_digits(char *to, unsigned length, uint64_t number, const char *pairs,
                                unsigned pair_count) {
    for (; length >= 2; length -= 2, number /= pair_count)
        memcpy(to + length - 2, pairs + number % pair_count * 2, 2);
    if (length)
        *to = pairs[number % pair_count * 2 + 1];
}

void write_decimal(char *to, unsigned length, uint64_t number) {
    write_digits(to, length, number, EACH_DIGIT(TENS), 100);
}

void write_hexadecimal(char *to, unsigned length, uint64_t number) {
    write_digits(to, length, number,
                 EACH_DIGIT(SIXTEENS) SIXTEENS("a") SIXTEENS("b") SIXTEENS("c") SIXTEENS("d")
                     SIXTEENS("e") SIXTEENS("f"),
                 256);
}

Pretty pretty_count(uint64_t count) {
    char digits[20] = {0};
    unsigned length = decimal_length(count);
    write_decimal(digits, length, count);
    Pretty pretty = {0};
    char *to = pretty.text;
    for (unsigned i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return pretty;
}

// Three significant digits, in the largest unit that the amount fills.
static Pretty in_units(double amount, double step, const char *const *units) {
    for (; amount >= step && units[1]; units++)
        amount /= step;
    int decimals = amount >= 99.95 || amount == (double)(int)amount ? 0 : amount >= 9.995 ? 1 : 2;
    Pretty pretty;
    snprintf(pretty.text, sizeof pretty.text, "%.*f %s", decimals, amount, *units);
    return pretty;
}

Pretty pretty_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    return in_units((double)bytes, 1024, units);
}

Pretty pretty_duration(uint64_t nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return nanoseconds ? in_units((double)nanoseconds, 1000, units) : (Pretty){"0"};
}

// printf is slow, and is needed only where scaling might have rounded across a half.
Pretty pretty_real(double real, unsigned places) {
    static const unsigned scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000};
    Pretty pretty = {0};
    double scaled = real * scales[places];
    uint64_t rounded = scaled >= 0 && scaled < 1e9 ? (uint64_t)(scaled + 0.5) : 0;
    if (fabs(real) >= 1e15) {
        snprintf(pretty.text, sizeof pretty.text, "%g", real);
    } else if (signbit(real) || !(fabs(scaled - (double)rounded) < 0.4999)) {
        snprintf(pretty.text, sizeof pretty.text, "%.*f", (int)places, real);
    } else {
        unsigned length = decimal_length(rounded / scales[places]);
        write_decimal(pretty.text, length, rounded / scales[places]);
        pretty.text[length] = places ? '.' : 0;
        write_decimal(pretty.text + length + 1, places, rounded % scales[places]);
    }
    return pretty;
}

Pretty pretty_share(double share) {
    Pretty pretty = pretty_real(share * 100, 1);
    g_strlcat(pretty.text, "%", sizeof pretty.text);
    return pretty;
}

// Whole numbers in imported text, where 0x may or may not mark the hexadecimal ones.
#pragma once

#include "src/convert/source.h"

// Reads digits up to the first other character, which it returns; NULL if there is no digit or the
// number needs more than 64 bits. A leading 0x overrides `radix`.
const char *scan_number(const char *text, unsigned radix, uint64_t *number);
// The same, for text that must hold nothing else but the ".0" that data frames append.
bool parse_number(const char *text, unsigned radix, uint64_t *number);

// Reads a page number or an address, and explains a failure. With radix 0 it must have 0x.
bool parse_place(const Source *source, const char *text, unsigned radix, uint64_t *number,
                 GError **error);

// Gathers what a sample of addresses shows of their radix. Starts as zeros.
typedef struct {
    uint64_t bare, lettered, changes, previous;
} RadixEvidence;

void radix_observe(RadixEvidence *evidence, const char *text);
// 16 or 10, or 0 where the sample could be either.
unsigned radix_conclude(const RadixEvidence *evidence);

// The next line of a list with one number to a line, without quotes or a trailing separator.
// Skips a heading if `is_first`.
char *next_listed(Source *source, bool is_first);

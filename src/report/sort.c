// A radix sort, from the lowest digit up, that skips the bits in which all keys agree.
#include "src/report/sort.h"

#include <glib.h>
#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void distribute(const Keyed *from, Keyed *to, size_t count, unsigned shift) {
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].key >> shift) % DIGITS + 1]++;
    for (unsigned digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void sort_by_key(Keyed *entries, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= entries[i].key ^ entries[0].key;
    g_autofree Keyed *spare = g_new(Keyed, count);
    Keyed *sorted = entries;
    while (varying) {
        unsigned shift = __builtin_ctzll(varying);
        Keyed *other = sorted == entries ? spare : entries;
        distribute(sorted, other, count, shift);
        sorted = other;
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    if (sorted != entries)
        memcpy(entries, sorted, count * sizeof *entries);
}

// Sets of addresses, as arrays of disjoint ranges in rising order.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

typedef struct {
    uint64_t start, end;
} Range;

typedef GArray Ranges;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranges, g_array_unref)

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_RANGE(range, ranges)                                                              \
    for (const Range *range = (const Range *)(ranges)->data,                                       \
                     *range##_end = (ranges)->len ? (range) + (ranges)->len : (range);             \
         (range) < range##_end; (range)++)
// NOLINTEND(bugprone-macro-parentheses)

static inline uint64_t page_bytes(void) {
    return getpagesize();
}

// The whole pages that hold these bytes.
Range pages_holding(uint64_t address, uint64_t length);

static inline uint64_t range_length(Range range) {
    return range.end - range.start;
}

// Empty, with start >= end, if they do not meet.
static inline Range range_common(Range a, Range b) {
    return (Range){MAX(a.start, b.start), MIN(a.end, b.end)};
}

static inline bool range_is_empty(Range range) {
    return range.start >= range.end;
}

Ranges *ranges_new(void);
void ranges_add(Ranges *ranges, Range range);
void ranges_add_all(Ranges *ranges, const Ranges *more);
void ranges_remove(Ranges *ranges, Range range);
void ranges_remove_all(Ranges *ranges, const Ranges *unwanted);
void ranges_keep_only(Ranges *ranges, const Ranges *wanted);
// The lowest part of `range` that is in the set, or an empty range.
Range ranges_first_within(const Ranges *ranges, Range range);
uint64_t ranges_page_count(const Ranges *ranges);

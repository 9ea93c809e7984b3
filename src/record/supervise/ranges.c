#include "src/record/supervise/ranges.h"

#include "decode/search.h"

Range pages_holding(uint64_t address, uint64_t length) {
    uint64_t mask = page_bytes() - 1, limit = UINT64_MAX - mask;
    uint64_t end = address > limit || length > limit - address ? limit : address + length;
    return (Range){address & ~mask, (end + mask) & ~mask};
}

Ranges *ranges_new(void) {
    return g_array_new(false, false, sizeof(Range));
}

static Range at(const Ranges *ranges, unsigned index) {
    return g_array_index(ranges, Range, index);
}

static unsigned first_ending_after(const Ranges *ranges, uint64_t address) {
    if (ranges->len && at(ranges, ranges->len - 1).end <= address)
        return ranges->len;
    return FIRST_WHERE(index, 0, ranges->len, at(ranges, index).end > address);
}

void ranges_add(Ranges *ranges, Range range) {
    if (range_is_empty(range))
        return;
    unsigned first = range.start ? first_ending_after(ranges, range.start - 1) : 0, last = first;
    for (; last < ranges->len && at(ranges, last).start <= range.end; last++) {
        range.start = MIN(range.start, at(ranges, last).start);
        range.end = MAX(range.end, at(ranges, last).end);
    }
    if (last > first)
        g_array_remove_range(ranges, first, last - first);
    g_array_insert_val(ranges, first, range);
}

void ranges_remove(Ranges *ranges, Range range) {
    if (range_is_empty(ranges_first_within(ranges, range)))
        return;
    unsigned first = first_ending_after(ranges, range.start), last = first;
    while (last < ranges->len && at(ranges, last).start < range.end)
        last++;
    Range below = {at(ranges, first).start, range.start};
    Range above = {range.end, at(ranges, last - 1).end};
    g_array_remove_range(ranges, first, last - first);
    ranges_add(ranges, below);
    ranges_add(ranges, above);
}

// These three make one pass, since both sets may be large.
void ranges_add_all(Ranges *ranges, const Ranges *more) {
    g_autoptr(Ranges) before = g_array_copy(ranges);
    g_array_set_size(ranges, 0);
    for (unsigned i = 0, j = 0; i < before->len || j < more->len;) {
        bool is_ours =
            j == more->len || (i < before->len && at(before, i).start < at(more, j).start);
        ranges_add(ranges, is_ours ? at(before, i++) : at(more, j++));
    }
}

void ranges_remove_all(Ranges *ranges, const Ranges *unwanted) {
    g_autoptr(Ranges) others = ranges_new();
    uint64_t start = 0;
    FOR_EACH_RANGE (range, unwanted) {
        ranges_add(others, (Range){start, range->start});
        start = range->end;
    }
    ranges_add(others, (Range){start, UINT64_MAX});
    ranges_keep_only(ranges, others);
}

void ranges_keep_only(Ranges *ranges, const Ranges *wanted) {
    g_autoptr(Ranges) before = g_array_copy(ranges);
    g_array_set_size(ranges, 0);
    FOR_EACH_RANGE (range, before) {
        Range rest = *range;
        for (Range part; !range_is_empty(part = ranges_first_within(wanted, rest));) {
            ranges_add(ranges, part);
            rest.start = part.end;
        }
    }
}

Range ranges_first_within(const Ranges *ranges, Range range) {
    unsigned first = first_ending_after(ranges, range.start);
    return first < ranges->len ? range_common(at(ranges, first), range) : (Range){0};
}

uint64_t ranges_page_count(const Ranges *ranges) {
    uint64_t bytes = 0;
    FOR_EACH_RANGE (range, ranges)
        bytes += range_length(*range);
    return bytes / page_bytes();
}

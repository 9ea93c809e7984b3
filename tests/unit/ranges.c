#include "src/record/supervise/ranges.h"
#include "tests/unit/suite.h"

enum { ADDRESSES = 64 };

static uint64_t bits_of(Range range) {
    uint64_t bits = 0;
    for (uint64_t address = range.start; address < range.end; address++)
        bits |= 1ULL << address;
    return bits;
}

// Also checks that the ranges rise, and that none is empty or touches the one before.
static uint64_t bits_in(const Ranges *ranges) {
    uint64_t bits = 0;
    FOR_EACH_RANGE(range, ranges) {
        ck_assert(!range_is_empty(*range));
        ck_assert(!bits || (range->start && !(bits >> (range->start - 1))));
        bits |= bits_of(*range);
    }
    return bits;
}

static Range random_range(GRand *random) {
    int start = g_rand_int_range(random, 0, ADDRESSES);
    return (Range){start, g_rand_int_range(random, start, MIN(start + 12, ADDRESSES) + 1)};
}

START_TEST(agree_with_a_bitmap) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Ranges) ranges = ranges_new();
    for (int step = 0; step < 2000; step++) {
        g_autoptr(Ranges) others = ranges_new();
        for (int i = 0; i < step % 9; i++)
            ranges_add(others, random_range(random));
        Range one = random_range(random);
        uint64_t before = bits_in(ranges), other = bits_in(others), expected;
        switch (g_rand_int_range(random, 0, 5)) {
        case 0:
            ranges_add(ranges, one);
            expected = before | bits_of(one);
            break;
        case 1:
            ranges_remove(ranges, one);
            expected = before & ~bits_of(one);
            break;
        case 2:
            ranges_add_all(ranges, others);
            expected = before | other;
            break;
        case 3:
            ranges_remove_all(ranges, others);
            expected = before & ~other;
            break;
        default:
            ranges_keep_only(ranges, others);
            expected = before & other;
        }
        ck_assert_uint_eq(bits_in(ranges), expected);
    }
}
END_TEST

START_TEST(pages_stop_short_of_wrapping) {
    Range range = pages_holding(page_bytes() + 1, UINT64_MAX);
    ck_assert_uint_eq(range.start, page_bytes());
    ck_assert_uint_eq(range.end, -page_bytes());
}
END_TEST

SUITE(ranges, agree_with_a_bitmap, pages_stop_short_of_wrapping);

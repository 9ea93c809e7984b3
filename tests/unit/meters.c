#include "src/meter/shell.h"
#include "src/shared/events.h"
#include "src/shared/statistic.h"
#include "tests/unit/suite.h"

#include <linux/perf_event.h>
#include <math.h>

START_TEST(a_multiplexed_count_is_scaled_to_the_whole_time) {
    ck_assert_uint_eq(ptrac_scaled_count((CounterReading){1000, 400, 400}), 1000);
    ck_assert_uint_eq(ptrac_scaled_count((CounterReading){1000, 400, 100}), 4000);
    ck_assert_uint_eq(ptrac_scaled_count((CounterReading){1, 5, 3}), 2);
    ck_assert_uint_eq(ptrac_scaled_count((CounterReading){0, 400, 0}), 0);
    // An hour of cycles, times an hour of nanoseconds, is far beyond 64 bits.
    ck_assert_uint_eq(
        ptrac_scaled_count((CounterReading){5400000000000, 3600000000000, 1800000000000}),
        10800000000000);
    ck_assert_uint_eq(ptrac_scaled_count((CounterReading){UINT64_MAX / 2, 3, 1}), UINT64_MAX);
}

START_TEST(events_are_read_with_their_modes) {
    CounterEvent events[MAX_COUNTER_EVENTS];
    const char *wrong;
    ck_assert_int_eq(ptrac_events_parse("cycles:u, Page-Faults:k ,r1c0:uk,cs", events, &wrong), 4);
    ck_assert(events[0].type == PERF_TYPE_HARDWARE && events[0].modes == MODE_USER);
    ck_assert(events[1].config == PERF_COUNT_SW_PAGE_FAULTS && events[1].modes == MODE_KERNEL);
    ck_assert(events[2].type == PERF_TYPE_RAW && events[2].config == 0x1c0);
    ck_assert(events[2].modes == MODE_BOTH && !events[3].modes);
}

START_TEST(the_wrong_event_is_pointed_out) {
    static const char *const names[] = {"",
                                        "cycle",
                                        "cycles:",
                                        "cycles:x",
                                        ":u",
                                        "r",
                                        "rxyz",
                                        "r11111111111111111",
                                        "a-name-that-is-longer-than-any-event"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        CounterEvent events[MAX_COUNTER_EVENTS];
        g_autofree char *list = g_strconcat("cs,", names[i], NULL);
        const char *wrong;
        ck_assert_int_eq(ptrac_events_parse(list, events, &wrong), -1);
        ck_assert_str_eq(wrong, names[i]);
    }
}

START_TEST(statistics_equal_those_of_two_passes) {
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < 200; round++) {
        uint64_t values[20], base = UINT64_C(1) << g_rand_int_range(random, 0, 36);
        int count = g_rand_int_range(random, 2, G_N_ELEMENTS(values));
        Statistic statistic = {0};
        double mean = 0, squares = 0;
        for (int i = 0; i < count; i++) {
            statistic_add(&statistic, values[i] = base + g_rand_int_range(random, 0, 1 + round));
            mean += (double)(values[i] - base) / count;
        }
        for (int i = 0; i < count; i++) {
            squares += pow((double)(values[i] - base) - mean, 2);
            ck_assert(statistic.least <= values[i] && values[i] <= statistic.most);
        }
        ck_assert_double_eq_tol(statistic.mean - (double)base, mean, 1e-3);
        ck_assert_double_eq_tol(statistic_deviation(&statistic), sqrt(squares / (count - 1)), 1e-3);
    }
}

START_TEST(a_shell_may_have_any_name_and_decimal_point) {
    g_autofree char *line = shell_line(
        "100,250000 7 (a) 1 (b) S 1 7 7 0 -1 0 10 20 1 2 0 0 0 0 20 0\nread_bytes: 0\nwrite_bytes: "
        "0",
        "101,750000 7 (a) 1 (b) S 1 7 7 0 -1 0 11 1020 1 5 0 0 0 0 20 0\nread_bytes: 4096\n"
        "write_bytes: 8192\ncancelled_write_bytes: 1",
        NULL);
    ck_assert(g_str_has_prefix(line, "1.50 s elapsed"));
    ck_assert(g_str_has_suffix(line, "1,001 minor and 3 major faults; 4 KiB read, 8 KiB written"));
    ck_assert_ptr_null(shell_line("1 2 (x) 3", "", NULL));
}

SUITE(meters, a_multiplexed_count_is_scaled_to_the_whole_time, events_are_read_with_their_modes,
      the_wrong_event_is_pointed_out, statistics_equal_those_of_two_passes,
      a_shell_may_have_any_name_and_decimal_point);

#include "decode/perf_map.h"
#include "tests/unit/suite.h"

#include <sys/mman.h>
#include <unistd.h>

static void append(int fd, const char *text) {
    ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
}

static const char *name_at(PerfMap *map, uint64_t address) {
    const JitFunction *function = perf_map_find(map, address);
    return function ? function->name : "none";
}

START_TEST(reads_the_forms_that_compilers_write) {
    int fd = memfd_create("map", 0);
    g_autoptr(PerfMap) map = perf_map_new(fd);
    g_autofree char *endless = g_strnfill(200000, '1');
    append(fd, "1000 10 JS:*f a.js:1\n\nnonsense\n0x0000000000002A00 0x20 void A.b(int)\r\n");
    append(fd, endless);
    append(fd, " 10 long\n3000 10\n4000\t10\ttabs\n");
    ck_assert(perf_map_update(map, false));
    ck_assert_str_eq(name_at(map, 0x100f), "JS:*f a.js:1");
    ck_assert_str_eq(name_at(map, 0x1010), "none");
    ck_assert_str_eq(name_at(map, 0x2a1f), "void A.b(int)");
    ck_assert_str_eq(name_at(map, 0x3000), "none");
    ck_assert_str_eq(name_at(map, 0x4000), "tabs");
}
END_TEST

START_TEST(waits_for_whole_lines_and_prefers_later_ones) {
    int fd = memfd_create("map", 0);
    g_autoptr(PerfMap) map = perf_map_new(fd);
    append(fd, "1000 100 old\n1010 10 ne");
    ck_assert(perf_map_update(map, false));
    ck_assert_str_eq(name_at(map, 0x1010), "old");
    ck_assert(!perf_map_update(map, false));
    append(fd, "w\n2000 10 last");
    ck_assert(perf_map_update(map, true));
    ck_assert_str_eq(name_at(map, 0x1010), "new");
    ck_assert_str_eq(name_at(map, 0x2000), "last");
}
END_TEST

SUITE(perf_map, reads_the_forms_that_compilers_write, waits_for_whole_lines_and_prefers_later_ones);

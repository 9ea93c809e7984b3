#include "src/base/table.h"
#include "src/base/escape.h"
#include "tests/unit/suite.h"

#include <jansson.h>

static const TableColumn columns[] = {{"name", "name"}, {"count", "count"}, {0}};

static Output *write_names(Format format, unsigned width, const char *const *names) {
    Output *output = output_new(NULL, format);
    output->width = width;
    Table *table = table_begin_stream(output, "rows", columns);
    for (uint64_t count = 999; *names; names++) {
        cell_text(table, *names);
        cell_count(table, count++);
    }
    table_end(table);
    ck_assert(output_finish(output, NULL));
    return output;
}

START_TEST(aligns_text_by_columns_of_the_terminal) {
    g_autoptr(Output) output =
        write_names(FORMAT_TEXT, 0, (const char *[]){"日本語", "\033[2J\xff", NULL});
    ck_assert_str_eq(output->buffer->str, "name         count\n"
                                          "日本語         999\n"
                                          "\\x1b[2J\\xff  1,000\n");
}
END_TEST

START_TEST(shortens_names_only_for_a_terminal) {
    const char *names[] = {"/usr/lib/x86_64-linux-gnu/libc.so.6", NULL};
    g_autoptr(Output) narrow = write_names(FORMAT_TEXT, 25, names);
    ck_assert_str_eq(narrow->buffer->str, "name                count\n/usr/li…/libc.so.6    999\n");
    g_autoptr(Output) piped = write_names(FORMAT_TEXT, 0, names);
    ck_assert_ptr_nonnull(strstr(piped->buffer->str, names[0]));
}
END_TEST

START_TEST(keeps_names_text_in_a_spreadsheet) {
    g_autoptr(Output) output = write_names(
        FORMAT_CSV, 0, (const char *[]){"=1+1", " @x", "a,\"b\"", "\t-1\n", "a-b", NULL});
    ck_assert_str_eq(output->buffer->str, "name,count\n'=1+1,999\n' @x,1000\n\"a,\"\"b\"\"\",1001\n"
                                          "\\x09-1\\x0a,1002\na-b,1003\n");
}
END_TEST

START_TEST(any_bytes_give_valid_output) {
    static const char *const pieces[] = {
        "\"", "\\", "\n",        "\033",      "\xc2\x9b", "\xe2\x80", "\xff", "\xed\xa0\x80",
        "é",  "語", "e\xcc\x81", "</script>", ",",        " ",        "name"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) name = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, 30); left; left--)
            g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        const char *names[] = {name->str, NULL};

        g_autoptr(Output) json = write_names(FORMAT_JSON, 0, names);
        json_auto_t *document = json_loads(json->buffer->str, 0, NULL);
        const char *read = NULL;
        ck_assert(!json_unpack(document, "{s:[{s:s}]}", "rows", "name", &read));
        ck_assert(!g_utf8_validate(name->str, -1, NULL) || !strcmp(read, name->str));
        ck_assert_ptr_null(strchr(json->buffer->str, '<'));

        g_autoptr(Output) text = write_names(FORMAT_TEXT, 30, names);
        g_auto(GStrv) lines = g_strsplit(text->buffer->str, "\n", -1);
        ck_assert_uint_eq(g_strv_length(lines), 3);
        ck_assert(g_utf8_validate(lines[1], -1, NULL));
        ck_assert(!strchr(lines[1], '\033') && !strstr(lines[1], "\xc2\x9b"));
        ck_assert_uint_le(terminal_width(lines[1], strlen(lines[1])), 30);
    }
}
END_TEST

START_TEST(json_stays_valid_across_flushes) {
    for (unsigned rows = 0; rows < 6000; rows = rows * 3 + 1) {
        g_autofree char *text = NULL;
        size_t length;
        FILE *stream = open_memstream(&text, &length);
        g_autoptr(Output) output = output_new(stream, FORMAT_JSON);
        Table *table = table_begin_stream(output, "rows", columns);
        for (unsigned i = 0; i < rows; i++) {
            cell_address(table, UINT64_MAX - i);
            cell_real(table, i % 2 ? 1e300 : __builtin_nan(""), 1);
            if (i == 0 || i == 3)
                table_flush(table);
        }
        table_end(table);
        ck_assert(output_finish(output, NULL) && !fclose(stream));
        json_auto_t *document = json_loads(text, 0, NULL);
        ck_assert(json_is_array(json_object_get(document, "rows")));
        ck_assert_uint_eq(json_array_size(json_object_get(document, "rows")), rows);
    }
}
END_TEST

START_TEST(numbers_equal_printf) {
    static const TableColumn numbers[] = {{NULL, "a"}, {NULL, "b"}, {NULL, "c"}, {0}};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (unsigned shift = 0; shift <= 64; shift++) {
        uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
        unsigned long long number = shift < 64 ? bits >> shift : 0;
        g_autoptr(Output) output = output_new(NULL, FORMAT_TEXT);
        Table *table = table_begin_single(output, "numbers", numbers);
        cell_id(table, number);
        cell_address(table, number);
        cell_milliseconds(table, number / 1000 * 1000);
        table_end(table);
        ck_assert(output_finish(output, NULL));
        g_autofree char *expected = g_strdup_printf("a  %llu\nb  0x%llx\nc  %llu.%03llu\n", number,
                                                    number, number / 1000000, number / 1000 % 1000);
        ck_assert_str_eq(output->buffer->str, expected);
    }
    ck_assert_str_eq(pretty_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    ck_assert_str_eq(pretty_bytes(1536).text, "1.50 KiB");
    ck_assert_str_eq(pretty_duration(20000000).text, "20 ms");
}
END_TEST

START_TEST(prose_goes_where_the_format_has_room) {
    g_autoptr(Output) text = output_new(NULL, FORMAT_TEXT), csv = output_new(NULL, FORMAT_CSV);
    text->width = 10;
    output_warn(text, "one two three four-and-a-half five");
    output_warn(csv, "lost");
    output_line(csv, "remark");
    ck_assert_str_eq(text->buffer->str, "one two\nthree\nfour-and-a-half\nfive\n");
    ck_assert_str_eq(csv->buffer->str, "");
    ck_assert_uint_eq(csv->warnings->len, 1);
}
END_TEST

START_TEST(reals_round_as_printf_does) {
    for (int i = -100; i < 30000; i++) {
        double real = i % 3 ? i / 2000.0 : i * (i / 7.0);
        g_autofree char *expected = g_strdup_printf("%.*f", abs(i) % 7, real);
        if (strcmp(pretty_real(real, abs(i) % 7).text, expected) != 0)
            ck_abort_msg("%s is not %s", pretty_real(real, abs(i) % 7).text, expected);
    }
}
END_TEST

SUITE(table, reals_round_as_printf_does, aligns_text_by_columns_of_the_terminal,
      shortens_names_only_for_a_terminal, keeps_names_text_in_a_spreadsheet,
      any_bytes_give_valid_output, json_stays_valid_across_flushes, numbers_equal_printf,
      prose_goes_where_the_format_has_room);

#include "datasets/text.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/random.h"
#include "tests/support/testing.h"

static vn_text text_of(const char *contents)
{
    vn_error error;
    vn_text text;
    assert_ok(vn_text_open("a.txt", &(vn_bytes){(char *)contents, strlen(contents)}, &text, &error));
    return text;
}

/* `expected` is each line's number, then its fields in brackets. */
static void assert_splits(const char *contents, const char *expected)
{
    char actual[256] = "";
    FILE *stream = fmemopen(actual, sizeof actual, "w");
    for (vn_text text = text_of(contents); vn_text_next_line(&text);) {
        fprintf(stream, "%zu", text.line_number);
        for (vn_field field; vn_text_next_field(&text, &field);)
            fprintf(stream, "[%.*s]", VN_FIELD_QUOTE(field));
    }
    fclose(stream);
    assert_string_equal(actual, expected);
}

static vn_status first_number(const char *contents, double *value, vn_error *error)
{
    vn_text text = text_of(contents);
    vn_field field = {0};
    assert_true(vn_text_next_line(&text) && vn_text_next_field(&text, &field));
    return vn_text_number(&text, field, value, error);
}

static double number_in(const char *contents)
{
    vn_error error;
    double value = 0;
    assert_ok(first_number(contents, &value, &error));
    return value;
}

TEST(lines_keep_their_numbers_whatever_ends_them)
{
    assert_splits("a\nb\r\nc\rd", "1[a]2[b]3[c]4[d]");
    assert_splits("\xEF\xBB\xBFz\n\n \t\n,,;\n\"\",\"\"\n# note\nb\n", "1[z]7[b]");
    assert_splits("", "");
}

TEST(a_spreadsheet_error_is_not_lost_as_a_comment)
{
    assert_splits("#N/A,2\n#DIV/0!,3\n#Name of the scan", "1[#N/A][2]2[#DIV/0!][3]");
}

TEST(each_separator_gives_the_same_fields)
{
    const char *lines[] = {"1 2.5 c",       " 1 \t2.5\tc ", "1,2.5,c",
                           "1, 2.5 ,\tc,,", "1;2.5;c;",     "\"1\",\"2.5\",\"c\",\"\""};
    for (size_t i = 0; i < VN_COUNT(lines); i++)
        assert_splits(lines[i], "1[1][2.5][c]");
}

TEST(fields_keep_their_places_and_their_contents)
{
    assert_splits(",1,,traffic cone", "1[][1][][traffic cone]");
    assert_splits("1 \"traffic cone\" 2", "1[1][traffic cone][2]");
    assert_splits("\"a;b\",\"say \"\"c,d\"\"\",e", "1[a;b][say \"\"c,d\"\"][e]");
    assert_splits("1,5;2,5\n1,5 2,5\n1,5\t2\n1,5", "1[1,5][2,5]2[1,5][2,5]3[1,5][2]4[1][5]");
}

TEST(the_first_separator_is_the_one_of_its_line)
{
    assert_splits("1,2,3,a;b\n1,a; b", "1[1][2][3][a;b]2[1][a; b]");
    assert_splits("1,5;2,5;3,5;a, b, c\na, b;2; 3", "1[1,5][2,5][3,5][a, b, c]2[a][b;2; 3]");
}

TEST(files_that_were_joined_lose_each_byte_order_mark)
{
    assert_splits("\xEF\xBB\xBFx\n\xEF\xBB\xBFy\n\xEF\xBB\xBF\n", "1[x]2[y]");
}

TEST(tabs_that_line_up_words_make_no_empty_fields)
{
    vn_text text = text_of("x\t\ty\tz");
    assert_true(vn_text_next_line(&text));
    assert_int_equal(vn_text_width(vn_text_prefer_tabs(text)), 3);
}

TEST(tabs_alone_can_separate)
{
    vn_text text = text_of("\tpoint id\t \tx");
    vn_field fields[2];
    assert_true(vn_text_next_line(&text));
    text = vn_text_prefer_tabs(text);
    assert_int_equal(vn_text_fields(&text, fields, 2), 4);
    assert_true(vn_field_is(fields[0], "") && vn_field_is(fields[1], "Point ID"));
    assert_false(vn_field_is(fields[1], "point") || vn_field_is(fields[1], "point ids"));
}

TEST(utf_16_is_refused_by_name)
{
    char marked[] = {'\xFF', '\xFE', '1', 0};
    vn_error error;
    vn_text text;
    assert_fails(vn_text_open("a.txt", &(vn_bytes){marked, 4}, &text, &error), VN_BAD_INPUT, "a.txt: is UTF-16");
    assert_fails(vn_text_open("a.txt", &(vn_bytes){marked + 2, 2}, &text, &error), VN_BAD_INPUT, "UTF-8");
}

TEST(numbers_are_read_in_their_usual_spellings)
{
    assert_true(number_in("+.5") == 0.5 && number_in("5.") == 5 && number_in("-1E+3") == -1000);
    assert_true(number_in("\xE2\x88\x92"
                          "2") == -2);
    assert_true(isnan(number_in("-NaN")) && number_in("-inf") == -INFINITY &&
                number_in("1e99999999999999999999") == INFINITY);
    assert_true(signbit(number_in("-0")) && number_in("1e-999") == 0);
}

TEST(a_number_is_the_whole_field)
{
    const char *fields[] = {"1m", "1e", "-", ".", "0x10", "1.2.3", "1-2", "--1", "\"1,234.5\"", ".nan", "\"1 2\""};
    for (size_t i = 0; i < VN_COUNT(fields); i++) {
        vn_error error;
        double value;
        assert_fails(first_number(fields[i], &value, &error), VN_BAD_INPUT, "a.txt: line 1: \"");
    }
}

TEST(a_decimal_comma_is_read_only_where_it_cannot_be_thousands)
{
    assert_true(number_in("1,25 0") == 1.25 && number_in("0,125 0") == 0.125 && number_in("1,125;0") == 1.125);
    assert_true(number_in("1,125 2\n3 4,5") == 1.125);

    vn_error error;
    double value;
    assert_fails(first_number("1,125 2\n3 4,500", &value, &error), VN_BAD_INPUT, "decimals or thousands");
    assert_fails(first_number("\"1,125\",2,5", &value, &error), VN_BAD_INPUT, "decimals or thousands");
}

TEST(numbers_have_the_bits_that_strtod_gives)
{
    vn_random random = vn_random_stream(1, "numbers", 0);
    for (int i = 0; i < 200000; i++) {
        double value = vn_random_normal(&random) * pow(10, vn_random_uniform(&random, -30, 30));
        long double halfway = ((long double)value + nextafter(value, 0)) / 2;
        char digits[128];
        snprintf(digits, sizeof digits, i % 3 ? "%.*Le" : "%.*Lf", (int)vn_random_below(&random, 22),
                 i % 2 ? halfway : value);
        if (number_in(digits) != strtod(digits, NULL))
            fail_msg("%s is read as %.17g", digits, number_in(digits));
    }
}

TEST(a_host_with_decimal_commas_reads_the_same)
{
    if (!setlocale(LC_ALL, "de_DE.UTF-8")) {
        print_message("skipped: the locale de_DE.UTF-8 is not installed\n");
        skip();
    }
    const double numbers[] = {strtod("1,25e1", NULL), number_in("1.25e1"), number_in("1,25e1;"), number_in("12.5")};
    setlocale(LC_ALL, "C");
    for (size_t i = 0; i < VN_COUNT(numbers); i++)
        assert_near(numbers[i], 12.5, 0);
}

TEST(a_count_is_whole_and_not_negative)
{
    vn_text text = text_of("12 1.5 -1 1e30 nan");
    vn_field fields[5];
    vn_error error;
    size_t count;
    assert_true(vn_text_next_line(&text));
    assert_int_equal(vn_text_fields(&text, fields, 5), 5);
    assert_ok(vn_text_count(&text, fields[0], &count, &error));
    assert_int_equal(count, 12);
    for (size_t i = 1; i < 5; i++)
        assert_fails(vn_text_count(&text, fields[i], &count, &error), VN_BAD_INPUT, "is not a count");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_keep_their_numbers_whatever_ends_them),
        cmocka_unit_test(a_spreadsheet_error_is_not_lost_as_a_comment),
        cmocka_unit_test(each_separator_gives_the_same_fields),
        cmocka_unit_test(fields_keep_their_places_and_their_contents),
        cmocka_unit_test(the_first_separator_is_the_one_of_its_line),
        cmocka_unit_test(files_that_were_joined_lose_each_byte_order_mark),
        cmocka_unit_test(tabs_that_line_up_words_make_no_empty_fields),
        cmocka_unit_test(tabs_alone_can_separate),
        cmocka_unit_test(utf_16_is_refused_by_name),
        cmocka_unit_test(numbers_are_read_in_their_usual_spellings),
        cmocka_unit_test(a_number_is_the_whole_field),
        cmocka_unit_test(a_decimal_comma_is_read_only_where_it_cannot_be_thousands),
        cmocka_unit_test(numbers_have_the_bits_that_strtod_gives),
        cmocka_unit_test(a_host_with_decimal_commas_reads_the_same),
        cmocka_unit_test(a_count_is_whole_and_not_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <math.h>
#include <string.h>

#include "datasets/table.h"
#include "tests/support/clouds.h"

/* Text that must give the points (1.5, 2, 3, 4) and (5, 6, 7, 8), or those without intensity. */
static void assert_gives_the_points(const char *text, bool has_intensity, const char *notice)
{
    cloud_file file = {
        .name = "a.csv",
        .points = {{1.5F, 2, 3, has_intensity ? 4 : 0}, {5, 6, 7, has_intensity ? 8 : 0}},
        .count = 2,
        .has_intensity = has_intensity,
    };
    put_text(&file, "%s", text);
    assert_reads(&file, notice);
}

TEST(any_columns_come_back_with_any_separator_and_line_end)
{
    const char *separators[] = {" ", "\t", ",", ", ", ";"};
    const char *line_ends[] = {"\n", "\r\n", "\r", "\n\n"};
    const char *preambles[] = {"", "\xEF\xBB\xBF", "Survey of 5 May 2020\n\n", "# ", "//", "# by x, y and z\n"};
    for (uint64_t seed = 0; seed < 600; seed++) {
        cloud_file file;
        vn_random random = vn_random_stream(seed, "table", 0);
        random_table table = random_table_for(&file, "a.txt", &random, false);
        const char *separator = separators[vn_random_below(&random, VN_COUNT(separators))];
        const char *line_end = line_ends[vn_random_below(&random, VN_COUNT(line_ends))];

        put_text(&file, "%s", preambles[seed % VN_COUNT(preambles)]);
        for (size_t i = 0; i < table.width; i++)
            put_text(&file, "%s%s", table.names[i], i + 1 < table.width ? separator : line_end);
        put_rows(&file, &table, separator, line_end);
        assert_reads(&file, NULL);
    }
}

TEST(tables_are_read_as_tools_and_people_write_them)
{
    const char *texts[] = {
        "1.5 2 3 4\n5 6 7 8",
        "2\n1.5e0 2 3 4\n# half way\n// on\n5 6 7 8\n",
        "1,5;2;3;4\n;;;\n5;6;7;8;\n",
        "1,5 2 3 4\n5 6 7 8\n",
        "Yard,,,\n,,,\n\"1.5\",\"2\",\"3\",\"4\"\n5,6,7,8\n",
        "\"intensity\",\"Points:0\",\"Points:1\",\"Points:2\"\n4,1.5,2,3\n8,5,6,7\n",
        "Points_m_XYZ:0,Points_m_XYZ:1,Points_m_XYZ:2,reflectivity\n1.5,2,3,4\n5,6,7,8\n",
        "//X Y Z Intensity Scalar field\n2\n1.5 2 3 4 0\n5 6 7 8 0\n",
        "# columns: x y z i\n1.5 2 3 4\n5 6 7 8\n",
        ",x,y,z,intensity\n0,1.5,2,3,4\n1,5,6,7,8\n",
        "\tpoint id\tx\ty\tz\tintensity\n0\t\t1.5\t2\t3\t4\n1\tb c\t5\t6\t7\t8\n",
        "x,y,z,intensity,note\n1.5,2,3,4\n5,6,7,8,a;b\n",
        "x\ty\tz\tintensity\tnote\n1.5\t2\t3\t4\ta, b\n5\t6\t7\t8\t5\" pipe\n",
        "Sensor at x=0.5 y=0.0 z=1.7\n25.12.2026 10:30:00.5\n1.5 2 3 4\n5 6 7 8\n",
        "\"Sensor at 0.5, 0.0, 1.7\",,,\nx,y,z,intensity\n1.5,2,3,4\n5,6,7,8\n",
        "== Sensor at x=0.5 y=0.0 z=1.7 ==\n1.5 2 3 4\n5 6 7 8\n",
        "X [m] Y (m) Z[m] Intensity [0-255]\n1.5 2 3 4\n5 6 7 8\n",
        "x (mm),y_cm,z/m,intensity\n1500,200,3,4\n5000,600,7,8\n",
        "# columns: x_mm,y,z,intensity\n1500,2,3,4\n5000,6,7,8\n",
        "# y x z intensity\n# mm mm mm -\n2000 1500 3000 4\n6000 5000 7000 8\n",
        "#\ty\t\tx\t\tz\t\tintensity\n2\t1.5\t3\t4\n6\t5\t7\t8\n",
        "x,y,z,intensity\nmm,[mm],m,-\n1500,2000,3,4\n5000,6000,7,8\n",
    };
    for (size_t i = 0; i < VN_COUNT(texts); i++)
        assert_gives_the_points(texts[i], true, NULL);

    assert_gives_the_points("1.5 2 3\n5 6 7\n", false, NULL);
    assert_gives_the_points("i,x,y,z,r,g,b\n0,1.5,2,3,9,9,9\n1,5,6,7,9,9,9\n", false, NULL);
}

TEST(a_guess_about_columns_gets_a_notice)
{
    assert_gives_the_points("1.5 2 3 4 9 9\n5 6 7 8 9 9\n", true, "taken as x, y, z and intensity");
    assert_gives_the_points("1.5 2 3 road\n5 6 7 car\n", false, "taken as x, y, z;");
    assert_gives_the_points("1.5,2,3,a;b\n5,6,7,c\n", false, "taken as x, y, z;");
    assert_gives_the_points("a b c\n1.5 2 3\n5 6 7\n", false, "taken as x, y, z;");
    assert_gives_the_points("# a b c\n1.5 2 3\n5 6 7\n", false, "taken as x, y, z;");
    assert_gives_the_points("# z up x forward y left\n1.5 2 3\n5 6 7\n", false, "line 1 is not taken as the header");
    assert_gives_the_points("0,1,2,3\n1.5,2,3,4\n5,6,7,8\n", true, "line 1 is taken for the columns' numbers");
}

TEST(an_empty_cell_is_nan_and_gets_a_notice)
{
    cloud_file file = {.name = "a.csv", .points = {{NAN, 2, 3, 0}, {4, 5, NAN, 0}}, .count = 2};
    put_text(&file, "x,y,z\n,2,3\n4,5,\n");
    assert_reads(&file, "line 2: an empty cell is read as NaN (rows with one: 2)");
}

TEST(a_table_with_no_rows_has_no_points)
{
    const char *texts[] = {"\n", "x,y,z\n", "# nothing was seen\n", "//X Y Z\n0\n"};
    for (size_t i = 0; i < VN_COUNT(texts); i++) {
        cloud_file file = {.name = "a.xyz"};
        put_text(&file, "%s", texts[i]);
        assert_reads(&file, NULL);
    }
}

TEST(what_could_be_misread_is_refused_with_its_line)
{
    const char *cases[][2] = {
        {"1 2 3\n4 5\n6 7 8\n", "line 2: has 2 fields, but the first row has 3"},
        {"1 2 3\n4 5", "cut short"},
        {"x,y,z,ring\n1,2,3,4\n5,6,7", "cut short"},
        {"x,y,z\n1,2\n", "line 2: has 2 fields, but the header has 3"},
        {"x,y,z\n1,5,2,5,3,5\n", "commas cannot both"},
        {"x y z\n1,234 5,678 9\n", "decimals or thousands"},
        {"1 2.O 3\n4 5 6\n", "line 1: \"2.O\" is not a number"},
        {"x,y,z\n#REF!,2,3\n", "line 2: \"#REF!\" is not a number"},
        {"1 2\n3 4\n", "line 1: does not start with x, y and z"},
        {",0,1,2\n0,1.5,2,3\n", "line 1: does not start with x, y and z"},
        {"id,a,b,c\n1,2,3,4\n", "line 1: \"id,a,b,c\" is no row of numbers, nor a header such as x y z"},
        {"x y range\n1 2 3\n", "has no field named z"},
        {"point id x y z\n1 2 3 4\n", "has 4 fields, but the header has 5"},
        {"x,y,z,x\n1,2,3,4\n", "two fields for x"},
        {"x [deg],y [deg],z\n1,2,3\n", "line 1: the unit \"deg\""},
        {"1.5 (2.5) (3.5) 0.5\n1 2 3 4\n", "line 1: \"(2.5)\" is not a number"},
        {"1.5m 2.5m 3.5m\n1 2 3\n", "line 1: \"1.5m\" is not a number"},
        {"[1.5m 2.5m 3.5m]\n1 2 3\n", "line 1: \"[1.5m\" is not a number"},
        {"x,y,z\nkm,km,km\n1,2,3\n", "the unit \"km\""},
        {"x,y,z,note\n1,2,3,\"two\nlines\"\n", "line 2: a quotation does not end"},
        {"1m 2m 3m\n", "line 1: \"1m\" is not a number"},
        {"Not Found\n", "line 1: \"Not Found\" is no row"},
        {"x,y,z\nYard\n1,2,3\n", "the unit \"Yard\""},
        {"note,x,y,z\n\"two\nlines\",1,2,3\n", "line 2: a quotation does not end"},
        {"1.5 n/a 3.5 0.5 a b c\n1 2 3 4 a b c\n", "line 1: \"1.5 n/a 3.5 0.5 a b c\" is no row"},
        {"Time, s;x;y;z\n1;2;3;4\n", "line 1: \"Time, s;x;y;z\" is no row"},
        {"Scan 1 of 2 on 5 May 2020 with 64 beams at 10 Hz\n1 2 3\n", "line 1: \"Scan\" is not a number"},
        {"\xFF\xFEx", "UTF-16"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_text_refused("a.csv", cases[i][0], cases[i][1]);
}

TEST(a_header_may_be_as_wide_as_the_limit_and_unnamed_rows_wider)
{
    cloud_file file = {.name = "a.csv", .points = {{1, 2, 3, 0}}, .count = 1};
    for (size_t i = 3; i < VN_MAX_TABLE_COLUMNS; i++)
        put_text(&file, "a,");
    put_text(&file, "x,y,z\n");
    for (size_t i = 3; i < VN_MAX_TABLE_COLUMNS; i++)
        put_text(&file, "0,");
    put_text(&file, "1,2,3\n");
    assert_reads(&file, NULL);

    char text[3 * VN_MAX_TABLE_COLUMNS] = "x,y,z";
    file = (cloud_file){.name = "a.csv", .points = {{1, 2, 3, 0}}, .count = 1, .has_intensity = true};
    put_text(&file, "1,2,3");
    for (size_t i = 3; i <= VN_MAX_TABLE_COLUMNS; i++) {
        memcpy(text + 2 * i - 1, ",a", 3);
        put_text(&file, ",0");
    }
    assert_reads(&file, "the first of its 257 columns");
    assert_text_refused("a.csv", text, "more columns than the limit of 256");
}

TEST(a_failed_allocation_leaves_nothing_behind)
{
    cloud_file file = {.name = "a.xyz"};
    put_text(&file, "1 2 3\n");
    assert_int_equal(fail_each_allocation(&file), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_columns_come_back_with_any_separator_and_line_end),
        cmocka_unit_test(tables_are_read_as_tools_and_people_write_them),
        cmocka_unit_test(a_guess_about_columns_gets_a_notice),
        cmocka_unit_test(an_empty_cell_is_nan_and_gets_a_notice),
        cmocka_unit_test(a_table_with_no_rows_has_no_points),
        cmocka_unit_test(what_could_be_misread_is_refused_with_its_line),
        cmocka_unit_test(a_header_may_be_as_wide_as_the_limit_and_unnamed_rows_wider),
        cmocka_unit_test(a_failed_allocation_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

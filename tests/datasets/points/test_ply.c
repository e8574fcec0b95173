#include "tests/support/clouds.h"

#define XYZ "property float x\nproperty float y\nproperty float z\n"

typedef enum {
    ASCII,
    LITTLE,
    BIG,
    ENCODINGS
} encoding;

static const char faces[] = "element face 2\nproperty list uchar int vertex_indices\nproperty uchar flags\n";

static void put_faces(cloud_file *file, encoding format)
{
    if (format == ASCII)
        put_text(file, "0 7\n2 0 1 7\n");
    else
        put_bytes(file, (char[]){0, 7, 2, 0, 0, 0, 0, 1, 1, 1, 1, 7}, 12);
}

static cloud_file random_ply(uint64_t seed)
{
    encoding format = (encoding)(seed % ENCODINGS);
    bool faces_first = seed % 2;
    cloud_file file;
    vn_random random = vn_random_stream(seed, "ply", 0);
    random_table table = random_table_for(&file, "a.ply", &random, format == BIG);

    put_text(&file, "ply\nformat %s 1.0\ncomment one, \"two; three\nobj_info a, b\n%selement vertex %zu\n",
             (const char *[]){"ascii", "binary_little_endian", "binary_big_endian"}[format], faces_first ? faces : "",
             file.count);
    for (size_t i = 0; i < table.width; i++) {
        vn_scalar type = table.types[i];
        put_text(&file, "property %s%s%zu %s\n", type.kind == 'u' ? "u" : "", type.kind == 'f' ? "float" : "int",
                 8 * type.size, table.names[i]);
    }
    put_text(&file, "%selement empty 99999999999\nend_header\n", faces_first ? "" : faces);

    if (faces_first)
        put_faces(&file, format);
    if (format == ASCII)
        put_rows(&file, &table, " ", " \r\n");
    else
        put_records(&file, &table);
    if (!faces_first)
        put_faces(&file, format);
    return file;
}

TEST(any_properties_come_back_from_each_encoding_before_or_after_faces)
{
    for (uint64_t seed = 0; seed < 600; seed++) {
        cloud_file file = random_ply(seed);
        assert_reads(&file, NULL);
    }
}

TEST(a_file_cut_at_any_byte_says_so)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        cloud_file file = random_ply(seed);
        size_t last_number = seed % ENCODINGS == ASCII ? 18 : 0; /* a cut within it leaves another number */
        assert_cuts_are_noticed(&file, file.size - last_number);
    }
}

TEST(a_vertex_may_hold_lists)
{
    const char *bodies[][2] = {{"ascii", "1 2 9 9 2 3 4\n5 0 6 7 8\n"},
                               {"binary_big_endian", "\1\2\t\t\2\3\4\5\1\t\6\7\10"}};
    for (size_t i = 0; i < VN_COUNT(bodies); i++) {
        cloud_file file = {.name = "a.ply", .points = {{1, 2, 3, 4}, {5, 6, 7, 8}}, .count = 2, .has_intensity = true};
        put_text(&file,
                 "ply\r\nformat %s 1.0\r\nelement vertex 2\r\nproperty char x\r\nproperty list char char views\r\n"
                 "property char y\r\nproperty char z\r\nproperty uchar scalar_Intensity\r\nend_header\r\n%s",
                 bodies[i][0], bodies[i][1]);
        assert_reads(&file, NULL);
    }
}

TEST(rows_past_the_count_get_a_notice)
{
    cloud_file file = {.name = "a.ply", .points = {{1, 2, 3, 0}}, .count = 1};
    put_text(&file, "ply\nformat ascii 1.0\nelement vertex 1\n" XYZ "end_header\n1 2 3\n4 5 6\n");
    assert_reads(&file, "line 9 and any after it are left out");
}

TEST(a_fault_is_named_with_its_line)
{
    const char *cases[][2] = {
        {"solid cube\n", "no PLY file"},
        {"ply\nformat binary 1.0\n", "line 2: the format is \"binary\""},
        {"ply\nelement vertex 1\n", "line 2: \"element\" is out of place"},
        {"ply\nformat ascii 1.0\nproperty float x\n", "line 3: \"property\" is out of place"},
        {"ply\nformat ascii 1.0\nelement vertex -1\n", "line 3: \"-1\" is not a count"},
        {"ply\nformat ascii 1.0\nelement vertex 1\nproperty real x\n", "line 4: \"real\" is no PLY type"},
        {"ply\nformat ascii 1.0\nelement camera 1\n" XYZ "end_header\n", "no field named x"},
        {"ply\nformat ascii 1.0\nelement vertex 1\n" XYZ "end_header\n1 2\n", "line 8: has fewer values"},
        {"ply\nformat ascii 1.0\nelement vertex 1\n" XYZ "end_header\n1 2 3 4\n", "line 8: has more values"},
        {"ply\nformat ascii 1.0\nelement vertex 1\n" XYZ "property list int int a\nend_header\n1 2 3 -1\n",
         "length -1"},
        {"ply\nformat ascii 1.0\nelement vertex 16777217\n" XYZ "end_header\n", "limit of 16777216"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_text_refused("a.ply", cases[i][0], cases[i][1]);
}

TEST(too_many_elements_or_properties_are_refused)
{
    const char *cases[][2] = {{"element a 0\n", "more elements than"}, {"property int a\n", "more properties than"}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        cloud_file file = {.name = "a.ply"};
        put_text(&file, "ply\nformat ascii 1.0\nelement vertex 0\n");
        for (int line = 0; line < 513; line++)
            put_text(&file, "%s", cases[i][0]);
        assert_refused(&file, cases[i][1]);
    }
}

TEST(a_failed_allocation_leaves_nothing_behind)
{
    cloud_file file = random_ply(1);
    assert_int_equal(fail_each_allocation(&file), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_properties_come_back_from_each_encoding_before_or_after_faces),
        cmocka_unit_test(a_file_cut_at_any_byte_says_so),
        cmocka_unit_test(a_vertex_may_hold_lists),
        cmocka_unit_test(rows_past_the_count_get_a_notice),
        cmocka_unit_test(a_fault_is_named_with_its_line),
        cmocka_unit_test(too_many_elements_or_properties_are_refused),
        cmocka_unit_test(a_failed_allocation_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

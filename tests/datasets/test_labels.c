#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/labels/labels.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

#define CAR "Car 0.1 1 -1.2 500 150 600 220 1.5 2 4 -2 1.75 10 -1.5707963"
#define DONT_CARE "DontCare -1 -1 -10 10 20 30 40 -1 -1 -1 -1000 -1000 -1000 -10"
#define SUSTECH(scale_x, rotation)                                                                  \
    "{\"obj_type\": \"Car\", \"psr\": {\"position\": {\"x\": 10, \"y\": 2, \"z\": -1}, \"scale\": " \
    "{\"z\": 1.5, \"y\": 2, \"x\": " scale_x "}, \"rotation\": {\"y\": 0, " rotation "}}}"
#define LABELCLOUD(yaw)                                                                                      \
    "{\"name\": \" Car \", \"centroid\": {\"x\": 10, \"y\": 2, \"z\": -1}, \"dimensions\": {\"length\": 4, " \
    "\"width\": 2, \"height\": 1.5}, \"rotations\": {\"x\": 0, \"y\": 0, \"z\": " yaw "}}"
#define SPARE_COLUMNS ",a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a"
#define OBJECTS(list) "{\"objects\": [" list "]}"

static vn_status parse(const char *name, const char *text, vn_angle_unit angles, vn_labels *labels, vn_error *error)
{
    const vn_camera camera = vn_camera_ideal();
    return vn_labels_parse(name, &(vn_bytes){(char *)text, strlen(text)},
                           &(vn_label_context){.camera = &camera, .angles = angles}, labels, error);
}

static void assert_box(const vn_box *box, vn_box expected)
{
    assert_near(hypotf(hypotf(box->x - expected.x, box->y - expected.y), box->z - expected.z), 0, 1e-5);
    assert_near(box->length, expected.length, 1e-6);
    assert_near(box->width, expected.width, 1e-6);
    assert_near(box->height, expected.height, 1e-6);
    assert_near(box->yaw, expected.yaw, 1e-6);
}

TEST(every_format_and_spelling_gives_the_same_box)
{
    const struct {
        const char *name, *text;
        vn_label_format format;
        vn_angle_unit angles;
    } cases[] = {
        {"a.txt", "Car 0 0 0 1 2 3 4 1.5 2 4 -2 1.75 10 0", VN_LABELS_KITTI, 0},
        {"a.txt", "\xEF\xBB\xBF\r\nCar\t0 0 0 1 2 3 4\t1.5 2  4 -2 1.75 1e1 0 \r\n\r\n", VN_LABELS_KITTI, 0},
        {"a.txt", "10 2 -1 4 2 1.5 -1.5707963 Car\n", VN_LABELS_OPENPCDET, 0},
        {"a.txt", "# x y z l w h yaw name\n10;2;-1;4;2;1,5;4,712389;\"Car\"\n;;;\n", VN_LABELS_OPENPCDET, 0},
        {"a.txt", "Yard, frame 12\n1\n10 2 -1 4 2 1.5 -1.5707963 Car\n", VN_LABELS_OPENPCDET, 0},
        {"a.txt", "x y z dx dy dz heading_angle category_name\n10 2 -1 4 2 1.5 -1.5707963 Car", VN_LABELS_OPENPCDET, 0},
        {"a.txt", "# x y z l w h yaw name score\n10 2 -1 4 2 1.5 -1.5707963 Car", VN_LABELS_OPENPCDET, 0},
        {"a.txt", "# class x y z w l h yaw\nCar 10 2 -1 2 4 1.5 -1.5707963", VN_LABELS_OPENPCDET, 0},
        {"a.txt", "# columns: x y z w l h yaw name id\n10 2 -1 2 4 1.5 -1.5707963 Car 7", VN_LABELS_OPENPCDET, 0},
        {"a.csv", "Yard;;;\r\nClass;X (m);Y (m);Z (m);H;W;L;Yaw [rad];Note\r\nCar;10;2;-1;1,5;2;4;-1,5707963;\r\n",
         VN_LABELS_OPENPCDET, 0},
        {"a.csv", "0,1,2,3,4,5,6,7\n10,2,-1,4,2,1.5,-1.5707963,Car", VN_LABELS_OPENPCDET, 0},
        {"a.csv", "x,y,z,l,w,h,yaw,name\nm,m,m,m,m,[m],rad,-\n10,2,-1,4,2,1.5,-1.5707963,Car", VN_LABELS_OPENPCDET, 0},
        {"a.csv", "x,y,z,l,w,h,yaw,name,note\n10,2,-1,4,2,1.5,-1.5707963,Car,red;old", VN_LABELS_OPENPCDET, 0},
        {"a.csv", ",x,y,z,l,w,h,yaw,name\n0,10,2,-1,4,2,1.5,-1.5707963,Car", VN_LABELS_OPENPCDET, 0},
        {"a.txt", "Note\tClass name\tx\ty\tz\tl\tw\th\tyaw\n\tCar\t10\t2\t-1\t4\t2\t1.5\t-1.5707963",
         VN_LABELS_OPENPCDET, 0},
        {"a.txt",
         "type truncated occluded alpha x1 y1 x2 y2 l w h x y z rotation_y\nCar 0 0 0 1 2 3 4 4 2 1.5 -2 1.75 10 0",
         VN_LABELS_KITTI, 0},
        {"a.json", "[" SUSTECH("4", "\"x\": 0.05, \"z\": 4.712389") "]", VN_LABELS_SUSTECHPOINTS, 0},
        {"a.JSON", "\xEF\xBB\xBF{\"objs\": [" SUSTECH("4", "\"x\": 0, \"z\": 4.712389") "]}", VN_LABELS_SUSTECHPOINTS,
         0},
        {"a.json", OBJECTS(LABELCLOUD("270")), VN_LABELS_LABELCLOUD, VN_ANGLES_DEGREES},
        {"a.json", OBJECTS(LABELCLOUD("270")), VN_LABELS_LABELCLOUD, VN_ANGLES_UNKNOWN},
        {"a.json", OBJECTS(LABELCLOUD("-1.5707963")), VN_LABELS_LABELCLOUD, VN_ANGLES_RADIANS},
    };
    vn_error error;
    vn_labels labels = {0};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        assert_ok(parse(cases[i].name, cases[i].text, cases[i].angles, &labels, &error));
        assert_int_equal(labels.count, 1);
        assert_int_equal(labels.format, cases[i].format);
        assert_string_equal(labels.items[0].name, "Car");
        assert_false(labels.scored || labels.items[0].dont_care);
        assert_near(labels.items[0].score, 1, 0);
        assert_box(&labels.items[0].box, (vn_box){10, 2, -1, 4, 2, 1.5F, (float)-M_PI_2});
    }
    vn_labels_free(&labels);
}

TEST(kitti_rows_keep_their_numbers_and_need_no_camera)
{
    char text[] = DONT_CARE "\n" CAR " 0.25\n"
                            "Car -1 -1 -10 1 2 3 4 -1 -1 -1 -1000 -1000 -1000 -10 -7\n";
    vn_error error;
    vn_labels labels = {0};
    assert_ok(vn_labels_parse("a.txt", &(vn_bytes){text, strlen(text)}, NULL, &labels, &error));
    assert_int_equal(labels.count, 3);
    assert_true(labels.scored && labels.items[0].dont_care && !labels.items[1].dont_care && labels.items[2].dont_care);

    const vn_kitti_row row = {0.1, 1, -1.2, 500, 150, 600, 220, 1.5, 2, 4, -2, 1.75, 10, -1.5707963};
    assert_memory_equal(&labels.items[1].kitti, &row, sizeof row);
    assert_near(labels.items[1].score, 0.25, 0);
    assert_box(&labels.items[1].box, (vn_box){0});
    vn_labels_free(&labels);
}

TEST(openpcdet_rows_may_have_a_score_and_a_number_for_a_name)
{
    vn_error error;
    vn_labels labels = {0};
    assert_ok(parse("a.txt", "1 2 3 4 5 6 0 7 0.5\n1 2 3 4 5 6 0 \"traffic cone\" 0.25\n", 0, &labels, &error));
    assert_true(labels.scored);
    assert_string_equal(labels.items[0].name, "7");
    assert_string_equal(labels.items[1].name, "traffic cone");
    assert_near(labels.items[1].score, 0.25, 0);

    assert_ok(parse("a.txt", "1\t2\t3\t4\t5\t6\t0\tcone 2\n", 0, &labels, &error));
    assert_string_equal(labels.items[0].name, "cone 2");
    vn_labels_free(&labels);
}

TEST(files_without_objects_are_frames_without_objects)
{
    const char *cases[][2] = {{"a.txt", ""},    {"a.txt", " \r\n\n"}, {"a.csv", "x,y,z,l,w,h,yaw,name\n"},
                              {"a.json", "\n"}, {"a.json", "[]"},     {"a.json", OBJECTS("")}};
    vn_error error;
    vn_labels labels = {0};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        assert_ok(parse("before.txt", CAR, 0, &labels, &error));
        assert_ok(parse(cases[i][0], cases[i][1], 0, &labels, &error));
        assert_int_equal(labels.count, 0);
    }
    vn_labels_free(&labels);
}

static void assert_refused(const char *name, const char *text, vn_angle_unit angles, const char *words)
{
    vn_error error;
    vn_labels labels = {0};
    assert_fails(parse(name, text, angles, &labels, &error), VN_BAD_INPUT, words);
    assert_contains(error.message, name);
    assert_int_equal(labels.count, 0);
    vn_labels_free(&labels);
}

TEST(faulty_rows_are_refused_with_their_line_and_cause)
{
    const char *cases[][2] = {
        {CAR "\n\nCar 0 0 0 1 2 3 4", "line 3: has 8 fields"},
        {CAR " 0.5 7", "line 1: has 17 fields"},
        {CAR " 0.5\n" CAR, "line 2: has 15 fields, unlike the rows above"},
        {DONT_CARE "\n1 2 3 4 5 6 0 Car", "line 2: has 8 fields, unlike"},
        {"0 1 " CAR, "tracking"},
        {"0\n", "line 1: \"0\" is no row"},
        {"Not Found", "line 1: \"Not Found\" is no row"},
        {"a,b,c,d,e,f,g,i\n1,2,3,4,5,6,0,Car", "line 1: \"a,b,c,d,e,f,g,i\" is no row of numbers, nor a header"},
        {"x y z l w h yaw_deg name\n1 2 3 4 5 6 90 Car", "line 1: the header has no column for \"yaw\""},
        {"x y z l w h ry name\n1 2 3 4 5 6 0 Car", "no column for \"truncation\""},
        {"x y z l w h yaw name class\n1 2 3 4 5 6 0 Car 1", "more than one column for \"name\""},
        {"frame x y z l w h yaw name\n7 1 2 3 4 5 6 0 Car", "a column of frames"},
        {"x y z l w h yaw name\n1 2 3 4 5 6 0 Car 0.5", "line 2: has 9 fields, but the header has 8"},
        {"x,y,z,l,w,h,name,yaw\n1,2,3,4,5,6,Car,", "line 2: a field is empty"},
        {"1m 2m 3m 4m 5m 6m 0 Car\n1 2 3 4 5 6 0 Car", "line 1: \"1m\" is not a number"},
        {"1.5|2.5|3.5|4|5|6|0.5|Car\n1 2 3 4 5 6 0 Car", "line 1: has 1 fields"},
        {"1.5 2.5 3.5 4 5 6 0.5 Car;red\n1 2 3 4 5 6 0 Car", "line 1: has 2 fields"},
        {"Car 1 2 3 4 5 6 0", "name other columns in a header"},
        {"x,y,z,l,w,h,yaw,name\nmm,mm,mm,mm,mm,mm,deg,-\n1,2,3,4,5,6,0,Car", "line 1: the unit \"mm\""},
        {"# x_mm y_mm z_mm l w h yaw name\n1 2 3 4 5 6 0 Car", "line 1: the unit \"mm\""},
        {"# x y z w l h yaw name score\n1 2 3 4 5 6 0 Car", "line 2: has 8 fields, but the header has 9"},
        {"name,x,y,z,l,w,h,yaw\n\"Big\ncar\",1,2,3,4,5,6,0", "line 2: a quotation does not end"},
        {"a;b,0,0,0,1,2,3,4,1.5,2,4,-2,1.75,10,0", "line 1: has 2 fields"},
        {"x,y,z,l,w,h,yaw,name,score\n1,2,3,4,5,6,0,Car,", "line 2: a field is empty"},
        {"1,2,3,4,5,6,0,\"Big\ncar\"", "line 1: a quotation does not end"},
        {"x,y,z,l,w,h,yaw,name" SPARE_COLUMNS SPARE_COLUMNS ",score", "more columns than the limit of 64"},
        {"Car 0 0\n" CAR, "line 1: has 3 fields"},
        {CAR "\nThe end", "line 2: has 2 fields"},
        {"Big " CAR, "underscores"},
        {"1 2 3 4 5 6 0 traffic cone", "underscores"},
        {"n/a 2 3 4 5 6 0 Car", "\"n/a\" is not a number"},
        {CAR " nan", "\"nan\" is not a finite"},
        {"1e39 2 3 4 5 6 0 Car", "\"1e39\" is not a finite"},
        {"1 2 3 4 0 6 0 Car", "line 1: the length, width and height are 4, 0 and 6"},
        {"1 2 3 4 1e-60 6 0 Car", "must be positive"},
        {"Car 0 0 0 1 2 3 4 -1 -1 -1 0 0 0 0", "must be positive"},
        {"1 2 3 4 5 6 0 0123456789012345678901234567890123456789012345678901234567890abc", "longer than 63"},
        {"1 2 3 4 5 6 0 Fu\xDFg\xE4nger", "UTF-8"},
        {"\xFF\xFE", "UTF-16"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_refused("a.txt", cases[i][0], 0, cases[i][1]);
}

TEST(faulty_json_is_refused_with_its_place_and_cause)
{
    const char *cases[][2] = {
        {"[\n{\"obj_type\":", "line 2: the JSON is cut short"},
        {"[NaN]", "line 1: not JSON"},
        {"{\"objects\": [], \"objects\": []}", "duplicate"},
        {"{\"boxes\": []}", "neither"},
        {"[3]", "object 1: needs \"obj_type\""},
        {"[{\"obj_type\": \"\"}]", "name is empty"},
        {"[{\"obj_type\": \"Car\"}]", "needs \"psr\""},
        {"[" SUSTECH("4", "\"x\": 0, \"z\": 0") "," SUSTECH("-4", "\"x\": 0, \"z\": 0") "]", "object 2: the length"},
        {"[" SUSTECH("\"4\"", "\"x\": 0, \"z\": 0") "]", "needs \"x\" in \"scale\""},
        {"[" SUSTECH("1e300", "\"x\": 0, \"z\": 0") "]", "a number below"},
        {"[" SUSTECH("4", "\"x\": 1.57, \"z\": 0") "]", "leans"},
        {OBJECTS("{\"name\": \"Car\", \"vertices\": []}"), "vertices"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_refused("a.json", cases[i][0], 0, cases[i][1]);
}

TEST(labelcloud_angles_are_never_guessed)
{
    assert_refused("a.json", OBJECTS(LABELCLOUD("1.5")), VN_ANGLES_UNKNOWN, "_classes.json");
    assert_refused("a.json", OBJECTS(LABELCLOUD("90")), VN_ANGLES_RADIANS, "cannot be the radians");

    vn_error error;
    vn_labels labels = {0};
    assert_ok(parse("a.json", OBJECTS(LABELCLOUD("0")), VN_ANGLES_UNKNOWN, &labels, &error));
    assert_ok(parse("a.json", OBJECTS(LABELCLOUD("1.5") "," LABELCLOUD("90")), VN_ANGLES_UNKNOWN, &labels, &error));
    assert_near(labels.items[0].box.yaw, 1.5 * M_PI / 180, 1e-7);
    vn_labels_free(&labels);
}

static vn_status unit_of(const char *text, vn_angle_unit *angles, vn_error *error)
{
    vn_label_context context = {0};
    VN_TRY(vn_labelcloud_parse_classes("_classes.json", &(vn_bytes){(char *)text, strlen(text)}, &context, error));
    *angles = context.angles;
    return VN_OK;
}

TEST(the_classes_file_names_the_unit)
{
    vn_error error;
    vn_angle_unit angles = VN_ANGLES_UNKNOWN;
    assert_ok(unit_of("{\"format\": \"centroid_abs\"}", &angles, &error));
    assert_int_equal(angles, VN_ANGLES_DEGREES);
    assert_ok(unit_of("{\"format\": \"centroid_rel\"}", &angles, &error));
    assert_int_equal(angles, VN_ANGLES_RADIANS);
    assert_ok(unit_of("{\"classes\": []}", &angles, &error));
    assert_int_equal(angles, VN_ANGLES_UNKNOWN);
    assert_fails(unit_of("{\"format\": \"yolo\"}", &angles, &error), VN_BAD_INPUT, "none of labelCloud's");
}

TEST(frames_up_to_the_limits_are_read_and_larger_ones_refused)
{
    static const char row[] = "1 2 3 4 5 6 0 a\n";
    static char text[VN_MAX_LABEL_BYTES + 2];
    for (size_t i = 0; i < VN_MAX_OBJECTS; i++)
        memcpy(text + i * strlen(row), row, sizeof row);

    vn_error error;
    vn_labels labels = {0};
    assert_ok(parse("a.txt", text, 0, &labels, &error));
    assert_int_equal(labels.count, VN_MAX_OBJECTS);
    vn_labels_free(&labels);

    memcpy(text + strlen(text), row, sizeof row);
    assert_refused("a.txt", text, 0, "line 4097: a frame may have at most 4096");
    memset(text, ' ', VN_MAX_LABEL_BYTES + 1);
    assert_refused("a.json", text, 0, "limit of 4 MiB");
}

TEST(class_names_match_in_any_case_and_with_underscores_for_spaces)
{
    const vn_class_list classes = {{"Car", "traffic cone"}, 2};
    assert_int_equal(vn_class_find(&classes, "CAR"), 0);
    assert_int_equal(vn_class_find(&classes, "Traffic_Cone"), 1);
    assert_int_equal(vn_class_find(&classes, "Cart"), 2);
    assert_int_equal(vn_class_find(&classes, "Ca"), 2);
}

static vn_status parse_named(void *file, vn_error *error)
{
    const char **name_and_text = file;
    vn_labels labels = {0};
    vn_status status = parse(name_and_text[0], name_and_text[1], 0, &labels, error);
    vn_labels_free(&labels);
    return status;
}

TEST(failed_allocations_are_reported)
{
    const char *files[][2] = {{"a.txt", CAR}, {"a.json", OBJECTS(LABELCLOUD("90"))}};
    for (size_t i = 0; i < VN_COUNT(files); i++)
        assert_true(fail_each(FAULT_ALLOCATION, parse_named, NULL, (void *)files[i]) > 0);
}

TEST(real_files_of_every_tool_load)
{
    const struct {
        const char *name;
        vn_label_format format;
    } files[] = {
        {"formats/label_openpcdet.txt", VN_LABELS_OPENPCDET},
        {"formats/label_sustechpoints.json", VN_LABELS_SUSTECHPOINTS},
        {"formats/label_labelcloud.json", VN_LABELS_LABELCLOUD},
    };
    for (size_t i = 0; i < VN_COUNT(files); i++) {
        vn_error error;
        vn_bytes bytes;
        vn_labels labels = {0};
        assert_ok(vn_file_load(shared_path(files[i].name).text, VN_MAX_LABEL_BYTES, &bytes, &error));
        assert_ok(vn_labels_parse(files[i].name, &bytes, NULL, &labels, &error));
        assert_int_equal(labels.format, files[i].format);

        size_t objects = files[i].format == VN_LABELS_SUSTECHPOINTS ? 0 : 1;
        for (const char *at = bytes.data; (at = strstr(at, "\"psr\"")); at++)
            objects++;
        assert_int_equal(labels.count, objects);
        assert_true(labels.items[0].box.length > labels.items[0].box.width);
        vn_labels_free(&labels);
        free(bytes.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_and_spelling_gives_the_same_box),
        cmocka_unit_test(kitti_rows_keep_their_numbers_and_need_no_camera),
        cmocka_unit_test(openpcdet_rows_may_have_a_score_and_a_number_for_a_name),
        cmocka_unit_test(files_without_objects_are_frames_without_objects),
        cmocka_unit_test(faulty_rows_are_refused_with_their_line_and_cause),
        cmocka_unit_test(faulty_json_is_refused_with_its_place_and_cause),
        cmocka_unit_test(labelcloud_angles_are_never_guessed),
        cmocka_unit_test(the_classes_file_names_the_unit),
        cmocka_unit_test(frames_up_to_the_limits_are_read_and_larger_ones_refused),
        cmocka_unit_test(class_names_match_in_any_case_and_with_underscores_for_spaces),
        cmocka_unit_test(failed_allocations_are_reported),
        cmocka_unit_test(real_files_of_every_tool_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

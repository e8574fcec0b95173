#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/labels/class_map.h"
#include "tests/support/datasets.h"

static vn_label renamed(const char *rules, const char *name)
{
    vn_error error;
    vn_class_map map;
    vn_label label = vn_label_of(name, &(vn_box){0}, 1);
    label.dont_care = strcmp(name, "DontCare") == 0;
    assert_ok(vn_class_map_parse(rules, &map, &error));
    vn_class_map_apply(&map, &label);
    return label;
}

TEST(the_first_rule_that_fits_renames_a_label_once)
{
    const char *rules = " van = Car,Car=Auto,vehicle.bus.*=Truck,vehicle.*=ignore,tow truck=Truck,D*=Dog";
    const char *const cases[][2] = {
        {"VAN", "Car"},         {"Car", "Auto"},        {"vans", "vans"},       {"Vehicle.bus.rigid", "Truck"},
        {"vehicle.", "ignore"}, {"vehicle", "vehicle"}, {"Tow_Truck", "Truck"}, {"DontCare", "DontCare"}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const vn_label label = renamed(rules, cases[i][0]);
        assert_string_equal(label.name, cases[i][1]);
    }

    const vn_label any = renamed("*=IGNORE", "x");
    const vn_label kept = renamed(NULL, "x");
    assert_true(vn_label_is_ignored(&any) && !vn_label_is_object(&any) && vn_label_is_object(&kept));
}

TEST(a_rule_that_is_malformed_or_past_a_limit_is_refused)
{
    vn_error error;
    vn_class_map map;
    const char *const wrong[] = {"van", "=Car", "van=", "van= ", "a=b=c", "a=b,,c=d", ","};
    for (size_t i = 0; i < VN_COUNT(wrong); i++)
        assert_fails(vn_class_map_parse(wrong[i], &map, &error), VN_BAD_INPUT, "is not FROM=TO");

    char text[4 * VN_MAX_CLASS_RULES + 8];
    snprintf(text, sizeof text, "%0*d=b", VN_NAME_SIZE - 1, 0);
    assert_ok(vn_class_map_parse(text, &map, &error));
    snprintf(text, sizeof text, "%0*d=b", VN_NAME_SIZE, 0);
    assert_fails(vn_class_map_parse(text, &map, &error), VN_BAD_INPUT, "1 to 63 bytes");

    for (size_t rule = 0; rule <= VN_MAX_CLASS_RULES; rule++)
        snprintf(text + 4 * rule, 5, "a=b,");
    assert_ok(vn_class_map_parse(text + 4, &map, &error));
    assert_fails(vn_class_map_parse(text, &map, &error), VN_BAD_INPUT, "more rules than the limit");
}

TEST(a_data_set_is_renamed_as_it_is_read_and_its_cache_is_not)
{
    const vn_path root = put_kitti("kitti", 1);
    const char *const cases[][2] = {{"car=Auto", "Auto"}, {NULL, "Car"}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_error error;
        vn_dataset *dataset = NULL;
        vn_split *split = NULL;
        vn_labelled_scan scan;
        vn_dataset_options options = test_options();
        options.class_map = cases[i][0];
        assert_ok(vn_dataset_open(SOURCES(root.text), 1, &options, &dataset, &error));
        assert_ok(vn_dataset_select(dataset, &TRAINING, &split, &error));
        vn_dataset_close(dataset);
        assert_ok(vn_split_load(split, 0, &scan, &error));
        assert_string_equal(scan.boxes[0].name, cases[i][1]);
        vn_labelled_scan_free(&scan);
        vn_split_close(split);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_rule_that_fits_renames_a_label_once),
        cmocka_unit_test(a_rule_that_is_malformed_or_past_a_limit_is_refused),
        cmocka_unit_test(a_data_set_is_renamed_as_it_is_read_and_its_cache_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <math.h>

#include "tests/support/command.h"
#include "tests/support/testing.h"
#include "voxelnet/detect/ego.h"

enum {
    POINTS = 20000
};

static vn_prediction person_at(float x, float y)
{
    return (vn_prediction){.detection.box = {x, y, -0.9F, 0.7F, 0.7F, 1.7F, 0}};
}

TEST(a_box_beside_the_sensor_needs_the_points_that_so_near_an_object_would_have)
{
    /* The sensor is 0.4 m up, and its x is the model's y. */
    const vn_mounting mounting = vn_mounting_of(&(vn_sensor){1, 0.4, {0, 0, 90}});
    static vn_point points[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        points[i] = i < 5 ? (vn_point){1.2F, 1, 1, 0} : i < 200 ? (vn_point){-2, 0, 1, 0} : (vn_point){9, NAN, 0, 0};

    vn_prediction kept[] = {person_at(-1, 1.2F), person_at(0, -2), person_at(2, 0), person_at(3, 0)};
    vn_nms found = {.kept = kept, .count = VN_COUNT(kept)};
    vn_drop_ego_clutter(&found, &mounting, &(vn_points){.data = points, .count = POINTS});
    assert_int_equal(found.count, 2);
    assert_near(kept[0].detection.box.y, -2, 0);
    assert_near(kept[1].detection.box.x, 3, 0);
}

TEST(the_shipped_model_puts_no_box_on_kittis_own_car)
{
    const char *const scans[] = {"kitti/full/000000.bin", "kitti/full/000001.bin", "kitti/full/000002.bin"};
    for (size_t i = 0; i < VN_COUNT(scans); i++) {
        const command_result result = voxelnet("detect", shared_path(scans[i]).text, "--json");
        const json_t *boxes = json_at(command_json(&result, 0), "boxes");
        assert_true(json_array_size(boxes) > 0);
        for (size_t box = 0; box < json_array_size(boxes); box++)
            assert_true(hypot(json_number_at(json_array_get(boxes, box), "center.0"),
                              json_number_at(json_array_get(boxes, box), "center.1")) > 2.5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_beside_the_sensor_needs_the_points_that_so_near_an_object_would_have),
        cmocka_unit_test(the_shipped_model_puts_no_box_on_kittis_own_car),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

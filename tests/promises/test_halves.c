/* What must never change: the boxes of a model that was trained ahead and looks behind in halves. 0.1.0 stored the
 * model and wrote halves.txt, a box a line: its centre, size, yaw and score. */
#include <stdlib.h>

#include "core/memory.h"
#include "tests/support/testing.h"
#include "voxelnet/detector.h"

#define STORED "tests/promises/0.1.0/"

enum {
    GROUND_POINTS = 600,
    CAR_POINTS = 100,
    CARS = 4,
    POINTS = GROUND_POINTS + CARS * CAR_POINTS,
};

/* Cars ahead, behind, across the divide, and about the sensor. Every value is exact in binary. */
static vn_points the_scan(void)
{
    static const float corners[CARS][2] = {{6.5F, 0.625F}, {-11.5F, -2.375F}, {-1.5F, 4.625F}, {-1.75F, -0.875F}};
    static vn_point points[POINTS];
    for (size_t i = 0; i < POINTS; i++) {
        const float u = (float)(i * 37 % 128) / 128;
        const float v = (float)(i * 59 % 251) / 256;
        points[i] = (vn_point){32 * u - 16, 16 * v - 8, -1.75F, 0.25F};
        if (i >= GROUND_POINTS) {
            const float *corner = corners[(i - GROUND_POINTS) / CAR_POINTS];
            points[i] = (vn_point){corner[0] + 4 * u, corner[1] + 1.75F * v, (float)(i % 7) / 4 - 1.75F, 0.75F};
        }
    }
    return (vn_points){points, .count = POINTS};
}

static void assert_stored_boxes(const vn_detections *found)
{
    vn_bytes stored = load_file((vn_path){STORED "halves.txt"});
    char *expected = stored.data;
    for (size_t i = 0; i < found->count; i++) {
        const vn_box *box = &found->boxes[i].box;
        const float now[] = {box->x,     box->y,      box->z,   box->length,
                             box->width, box->height, box->yaw, found->boxes[i].score};
        for (size_t value = 0; value < VN_COUNT(now); value++)
            assert_near(now[value], strtod(expected, &expected), 1e-4);
    }
    assert_string_equal(expected, "\n");
    free(stored.data);
}

TEST(a_model_that_looks_behind_in_halves_finds_the_same_boxes)
{
    vn_error error;
    vn_model *model = NULL;
    vn_detector *detector = NULL;
    const vn_model_options all_round = {.area = {-16, -8, 16, 8}};
    const vn_detector_options options = {.max_points = POINTS, .min_score = &(double){0.1}};
    assert_ok(vn_model_load(STORED "command-run/best.safetensors", &all_round, &model, &error));
    assert_ok(vn_detector_create(model, &options, &detector, &error));

    vn_detection boxes[32];
    vn_detections found = {boxes, .capacity = VN_COUNT(boxes)};
    const vn_points scan = the_scan();
    assert_ok(vn_detector_run(detector, &scan, &found, &error));
    assert_stored_boxes(&found);
    assert_int_equal(found.points.read, POINTS);

    vn_detector_free(detector);
    vn_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_that_looks_behind_in_halves_finds_the_same_boxes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

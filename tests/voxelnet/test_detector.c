#include <math.h>
#include <string.h>

#include "tests/support/faults.h"
#include "tests/support/toys.h"

static vn_detector *detector_of(const vn_model *model, vn_detector_options options)
{
    vn_error error;
    vn_detector *detector = NULL;
    assert_ok(vn_detector_create(model, &options, &detector, &error));
    return detector;
}

static vn_detections found_in(vn_detector *detector, toy_scene scene)
{
    vn_error error;
    vn_detections found;
    const vn_cloud cloud = cloud_of(scene);
    assert_ok(vn_detector_run(detector, &cloud, &found, &error));

    const vn_point_counts *points = &found.points;
    assert_int_equal(points->read, scene.count);
    assert_int_equal(points->read,
                     points->used + points->not_finite + points->out_of_range + points->voxel_full + points->thinned);
    return found;
}

static void assert_same_boxes(vn_detections a, vn_detections b)
{
    assert_true(a.count > 0);
    assert_int_equal(a.count, b.count);
    assert_memory_equal(a.boxes, b.boxes, a.count * sizeof *a.boxes);
}

TEST(boxes_come_best_first_whatever_the_threads_or_the_budget_and_nothing_is_allocated)
{
    vn_model *model = toy_model("{" EAGER "}");
    vn_detector *plain = detector_of(model, (vn_detector_options){.max_points = 900});
    vn_detector *other = detector_of(model, (vn_detector_options){5000, .threads = 3, .memory = 64 * VN_MIB});
    const toy_scene scene = toy_street(1, 900);

    const size_t allocations = fault_calls(FAULT_ALLOCATION);
    const vn_detections found = found_in(plain, scene);
    assert_same_boxes(found, found_in(other, scene));
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
    for (size_t i = 1; i < found.count; i++)
        assert_true(found.boxes[i].score <= found.boxes[i - 1].score);

    vn_detector_free(plain);
    vn_detector_free(other);
    vn_model_free(model);
}

TEST(every_dropped_point_is_counted_by_its_reason)
{
    vn_point points[14] = {{NAN, 0, 0, 0}, {1, 0, 0, INFINITY}, {-1, 0, 0, 0}, {1, 0, 1, 0}};
    for (size_t i = 4; i < VN_COUNT(points); i++)
        points[i] = (vn_point){1, 1, 0, 0};

    vn_model *model = toy_model("{}");
    vn_detector *detector = detector_of(model, (vn_detector_options){.max_points = 14});
    const vn_point_counts counts = found_in(detector, (toy_scene){.points = points, .count = 14}).points;
    const vn_point_counts expected = {.read = 14, .used = 8, .not_finite = 2, .out_of_range = 2, .voxel_full = 2};
    assert_memory_equal(&counts, &expected, sizeof counts);
    vn_detector_free(detector);
    vn_model_free(model);
}

TEST(more_points_than_the_limit_are_refused_and_the_detector_goes_on)
{
    vn_error error;
    vn_model *model = toy_model("{" EAGER "}");
    vn_detector *detector = NULL;
    assert_fails(vn_detector_create(model, &(vn_detector_options){.max_points = SIZE_MAX}, &detector, &error),
                 VN_BAD_INPUT, "max_points");

    vn_detections found;
    detector = detector_of(model, (vn_detector_options){.max_points = 100});
    const vn_cloud cloud = cloud_of(toy_street(1, 101));
    assert_fails(vn_detector_run(detector, &cloud, &found, &error), VN_BAD_INPUT, "101 points");
    assert_int_equal(found.count, 0);
    assert_true(found_in(detector, toy_street(1, 100)).count > 0);
    vn_detector_free(detector);
    vn_model_free(model);
}

TEST(the_least_memory_runs_an_empty_scan_and_a_little_more_thins_a_full_one)
{
    vn_error error;
    vn_model *model = toy_model("{" WIDE ", " EAGER "}");
    vn_detector_options options = {.max_points = 60000};
    size_t least = 0;
    assert_ok(vn_detector_memory_for(model, &options, &(vn_cloud){NULL, 0}, &least, &error));

    vn_detector *detector = NULL;
    options.memory = least - 1;
    assert_fails(vn_detector_create(model, &options, &detector, &error), VN_NO_MEMORY, "even an empty scan needs");

    vn_detections found;
    const toy_scene full = toy_scatter(1, options.max_points, 64);
    options.memory = least;
    detector = detector_of(model, options);
    assert_int_equal(found_in(detector, toy_street(1, 0)).count, 0);
    assert_fails(vn_detector_run(detector, &(vn_cloud){full.points, full.count}, &found, &error), VN_NO_MEMORY,
                 "does not fit, even thinned");
    vn_detector_free(detector);

    options.memory = least + 2 * VN_MIB;
    detector = detector_of(model, options);
    found = found_in(detector, full);
    assert_true(found.points.thinned > 0 && found.points.used >= 1000 && found.count > 0);
    vn_detector_free(detector);
    vn_model_free(model);
}

TEST(with_no_budget_only_the_models_limit_thins_a_scan)
{
    vn_model *model = toy_model("{\"voxels\": {\"max_count\": 300, \"max_points\": 1}}");
    vn_detector *detector = detector_of(model, (vn_detector_options){.max_points = 20000});
    for (size_t points = 1; points <= 300; points += 23)
        assert_int_equal(found_in(detector, toy_scatter(points, points, 16)).points.thinned, 0);
    assert_int_equal(found_in(detector, toy_scatter(0, 20000, 16)).points.used, 300);
    vn_detector_free(detector);
    vn_model_free(model);
}

static vn_status measure_and_create(void *model, vn_error *error)
{
    vn_detector_options options = {.max_points = 100};
    vn_detector *detector = NULL;
    VN_TRY(vn_detector_memory_for(model, &options, &(vn_cloud){NULL, 0}, &options.memory, error));
    VN_TRY(vn_detector_create(model, &options, &detector, error));
    vn_detector_free(detector);
    return VN_OK;
}

TEST(each_failed_allocation_is_a_clean_error)
{
    vn_model *model = toy_model("{}");
    assert_true(fail_each(FAULT_ALLOCATION, measure_and_create, NULL, model) > 20);
    vn_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_come_best_first_whatever_the_threads_or_the_budget_and_nothing_is_allocated),
        cmocka_unit_test(every_dropped_point_is_counted_by_its_reason),
        cmocka_unit_test(more_points_than_the_limit_are_refused_and_the_detector_goes_on),
        cmocka_unit_test(the_least_memory_runs_an_empty_scan_and_a_little_more_thins_a_full_one),
        cmocka_unit_test(with_no_budget_only_the_models_limit_thins_a_scan),
        cmocka_unit_test(each_failed_allocation_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

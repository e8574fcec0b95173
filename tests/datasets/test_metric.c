/* The lidar frame's metric, and what both metrics share. */
#include <math.h>
#include <stdio.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/labels/kitti.h"
#include "datasets/metrics/metric.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

#define FRAME(rows) (&(vn_labels){.items = (rows), .count = VN_COUNT(rows)})

static const vn_metric_settings any_class = {.kind = VN_METRIC_LIDAR};

/* 10 metres long: a shift by s overlaps (10 - s) / (10 + s). */
static vn_label at(const char *name, float x, double score)
{
    return vn_label_of(name, &(vn_box){x, 0, 0, 10, 2, 2, 0}, score);
}

static vn_status evaluate(const vn_metric_settings *settings, const vn_labels *labels, const vn_labels *results,
                          vn_scores *scores, vn_error *error)
{
    vn_metric *metric;
    *scores = (vn_scores){0};
    VN_TRY(vn_metric_create(settings, &metric, error));
    vn_status status = vn_metric_add(metric, labels, results, error);
    if (status == VN_OK)
        vn_metric_finish(metric, scores);
    vn_metric_free(metric);
    return status;
}

static vn_scores scores_of(const vn_metric_settings *settings, const vn_labels *labels, const vn_labels *results)
{
    vn_error error;
    vn_scores scores;
    assert_ok(evaluate(settings, labels, results, &scores, &error));
    return scores;
}

TEST(precision_is_interpolated_over_all_points)
{
    /* Right, a duplicate, right, right, wrong, wrong, and one object missed. */
    vn_label labels[] = {at("boat", 0, 1), at("boat", 20, 1), at("boat", 40, 1), at("boat", 60, 1)};
    vn_label results[] = {at("Boat", 90, 0.2), at("Boat", 1, 0.9),  at("Boat", 0, 0.8),
                          at("Boat", 20, 0.7), at("Boat", 43, 0.6), at("Boat", 64, 0.5)};
    vn_scores scores = scores_of(&any_class, FRAME(labels), FRAME(results));
    assert_int_equal(scores.class_count, 1);
    assert_int_equal(scores.classes[0].lidar.objects, 4);
    assert_int_equal(scores.classes[0].detections, 6);

    const vn_lidar_ap *volume = &scores.classes[0].lidar.volume;
    assert_near(volume->ap, (100 + 75 + 75) / 4.0, 1e-9);
    assert_near(volume->threshold, 0.6, 0);
    assert_near(volume->precision, 75, 1e-9);
    assert_near(volume->recall, 75, 1e-9);
    for (size_t step = 0; step <= VN_RECALL_STEPS; step++)
        assert_near(volume->curve.precision[step], step <= 10 ? 100 : 75 * (step <= 30), 0);
}

TEST(equal_scores_are_one_step_in_any_order)
{
    vn_label labels[] = {at("boat", 0, 1)};
    vn_label right_first[] = {at("boat", 0, 0.5), at("boat", 50, 0.5)};
    vn_label right_last[] = {at("boat", 50, 0.5), at("boat", 0, 0.5)};
    assert_near(scores_of(&any_class, FRAME(labels), FRAME(right_first)).mean_ap, 50, 1e-9);
    assert_near(scores_of(&any_class, FRAME(labels), FRAME(right_last)).mean_ap, 50, 1e-9);
}

TEST(each_listed_class_has_its_own_overlap_and_others_are_ignored)
{
    const vn_metric_settings settings = {VN_METRIC_LIDAR, {{"boat", "buoy", "gull"}, 3}, .iou = {0.7}};
    vn_label labels[] = {at("boat", 0, 1), at("buoy", 0, 1), at("pier", 0, 1), {"buoy", .dont_care = 1}};
    vn_label results[] = {at("boat", 2, 1), at("buoy", 2, 1), at("gull", 0, 1)};
    vn_scores scores = scores_of(&settings, FRAME(labels), FRAME(results));
    assert_int_equal(scores.class_count, 3);
    assert_near(scores.classes[0].lidar.bev.ap, 0, 0);
    assert_near(scores.classes[1].lidar.bev.ap, 100, 0);
    assert_near(scores.classes[2].lidar.bev.ap, 0, 0);
    assert_near(scores.mean_ap, 50, 0);

    results[1].box.z = 1;
    scores = scores_of(&settings, FRAME(labels), FRAME(results));
    assert_near(scores.classes[1].lidar.bev.ap, 100, 0);
    assert_near(scores.classes[1].lidar.volume.ap, 0, 0);
}

TEST(labels_scored_against_themselves_give_100)
{
    vn_random random = vn_random_stream(1, "piles", 0);
    for (size_t distinct_scores = 1; distinct_scores <= 100; distinct_scores *= 10) {
        vn_label pile[100];
        for (size_t i = 0; i < VN_COUNT(pile); i++) {
            float x = (float)vn_random_below(&random, 12);
            pile[i] = at(i % 3 ? "boat" : "buoy", x, (double)vn_random_below(&random, distinct_scores));
            pile[i].box.yaw = 0.1F * (float)vn_random_below(&random, 4);
        }

        vn_scores scores = scores_of(&any_class, FRAME(pile), FRAME(pile));
        assert_near(scores.mean_ap, 100, 0);
        assert_near(scores.classes[1].lidar.bev.ap, 100, 0);
        assert_near(scores.classes[1].lidar.bev.precision, 100, 0);
        assert_near(scores.classes[1].lidar.bev.recall, 100, 0);
    }
}

TEST(a_frame_at_the_limit_is_scored)
{
    static vn_label fleet[VN_MAX_OBJECTS];
    for (size_t i = 0; i < VN_MAX_OBJECTS; i++)
        fleet[i] = at(i % 2 ? "boat" : "buoy", 20 * (float)i, 1);
    assert_near(scores_of(&any_class, FRAME(fleet), FRAME(fleet)).mean_ap, 100, 0);
}

TEST(what_a_metric_cannot_read_is_refused)
{
    vn_error error;
    vn_scores scores;
    const vn_labels none = {0};
    vn_label boxes[] = {at("Car", 10, 1)};
    vn_label rows[] = {{"Car", .kitti.length = 4}};
    vn_label unscored[] = {at("Car", 10, NAN)};
    vn_label zoo[VN_MAX_CLASSES + 1];
    for (size_t i = 0; i < VN_COUNT(zoo); i++) {
        zoo[i] = at("", 0, 1);
        snprintf(zoo[i].name, VN_NAME_SIZE, "kind%zu", i);
    }

    const vn_metric_settings kitti = {.kind = VN_METRIC_KITTI};
    assert_fails(evaluate(&kitti, &none, FRAME(boxes), &scores, &error), VN_BAD_INPUT, "KITTI's format");
    assert_fails(evaluate(&any_class, FRAME(rows), &none, &scores, &error), VN_BAD_INPUT, "calibration");
    assert_fails(evaluate(&any_class, &none, FRAME(unscored), &scores, &error), VN_BAD_INPUT, "not finite");
    assert_fails(evaluate(&any_class, FRAME(zoo), &none, &scores, &error), VN_BAD_INPUT,
                 "\"kind32\" is one class more");
    assert_fails(evaluate(&(vn_metric_settings){.iou = {50}}, &none, &none, &scores, &error), VN_BAD_INPUT,
                 "IoU of 50");
}

TEST(kittis_metric_scores_only_those_of_its_classes_that_are_listed)
{
    const vn_metric_settings settings = {VN_METRIC_KITTI, .classes = {{"tram", "cyclist"}, 2}};
    vn_scores scores = scores_of(&settings, &(vn_labels){0}, &(vn_labels){0});
    assert_int_equal(scores.class_count, 1);
    assert_string_equal(scores.classes[0].name, "Cyclist");
    assert_true(vn_kitti_scores_any(&settings.classes));
    assert_false(vn_kitti_scores_any(&(vn_class_list){{"tram"}, 1}));
}

/* 50 frames of one car, which is found in the first `found`. */
static vn_status validate(vn_metric *metric, size_t found, vn_scores *scores, vn_error *error)
{
    const vn_camera camera = vn_camera_ideal();
    vn_label car[] = {at("Car", 20, 1)};
    assert_true(vn_kitti_project(car, &camera));

    vn_metric_reset(metric);
    for (size_t i = 0; i < 50; i++)
        VN_TRY(vn_metric_add(metric, FRAME(car), &(vn_labels){.items = car, .count = i < found}, error));
    vn_metric_finish(metric, scores);
    return VN_OK;
}

TEST(a_reset_metric_forgets_its_frames_and_allocates_no_more)
{
    for (vn_metric_kind kind = VN_METRIC_KITTI; kind <= VN_METRIC_LIDAR; kind++) {
        vn_error error;
        vn_metric *metric;
        vn_scores scores = {0};
        assert_ok(vn_metric_create(&(vn_metric_settings){.kind = kind}, &metric, &error));
        assert_ok(validate(metric, 50, &scores, &error));
        assert_near(scores.mean_ap, 100, 1e-9);

        size_t allocations = fault_calls(FAULT_ALLOCATION);
        assert_ok(validate(metric, 25, &scores, &error));
        assert_near(scores.mean_ap, 50, 1e-9);
        assert_int_equal(scores.frame_count, 50);
        assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
        vn_metric_free(metric);
    }
}

static vn_status create_and_validate(void *kind, vn_error *error)
{
    vn_metric *metric;
    vn_scores scores;
    VN_TRY(vn_metric_create(&(vn_metric_settings){.kind = *(vn_metric_kind *)kind}, &metric, error));
    vn_status status = validate(metric, 50, &scores, error);
    vn_metric_free(metric);
    return status;
}

TEST(failed_allocations_are_reported)
{
    for (vn_metric_kind kind = VN_METRIC_KITTI; kind <= VN_METRIC_LIDAR; kind++)
        assert_true(fail_each(FAULT_ALLOCATION, create_and_validate, NULL, &kind) > 1);
}

TEST(an_ignored_box_counts_neither_for_nor_against)
{
    /* The first two detections lie on the ignored box, and the third only touches it. The last is right. */
    vn_label labels[] = {at("boat", 0, 1), at("ignore", 50, 1), at("Ignore", 200, 1), at("ignore", 0, 1)};
    vn_label results[] = {at("boat", 50, 0.9), at("boat", 54, 0.8), at("boat", 56, 0.7), at("boat", 0, 0.6)};
    const vn_scores scores = scores_of(&any_class, FRAME(labels), FRAME(results));
    assert_int_equal(scores.class_count, 1);
    assert_int_equal(scores.classes[0].lidar.objects, 1);
    assert_near(scores.classes[0].lidar.bev.ap, 50, 1e-9);
    assert_near(scores.classes[0].lidar.volume.precision, 50, 1e-9);
    assert_near(scores.classes[0].lidar.volume.threshold, 0.6, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(precision_is_interpolated_over_all_points),
        cmocka_unit_test(equal_scores_are_one_step_in_any_order),
        cmocka_unit_test(each_listed_class_has_its_own_overlap_and_others_are_ignored),
        cmocka_unit_test(labels_scored_against_themselves_give_100),
        cmocka_unit_test(a_frame_at_the_limit_is_scored),
        cmocka_unit_test(what_a_metric_cannot_read_is_refused),
        cmocka_unit_test(kittis_metric_scores_only_those_of_its_classes_that_are_listed),
        cmocka_unit_test(a_reset_metric_forgets_its_frames_and_allocates_no_more),
        cmocka_unit_test(failed_allocations_are_reported),
        cmocka_unit_test(an_ignored_box_counts_neither_for_nor_against),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

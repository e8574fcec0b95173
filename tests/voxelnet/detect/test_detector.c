#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/faults.h"
#include "tests/support/toys.h"
#include "voxelnet/detect/guest.h"

enum {
    MAX_BOXES = 500
};

static vn_detector *detector_of(const vn_model *model, vn_detector_options options)
{
    vn_error error;
    vn_detector *detector = NULL;
    assert_ok(vn_detector_create(model, &options, &detector, &error));
    return detector;
}

/* The boxes last for three more calls. */
static vn_status run(vn_detector *detector, vn_points points, vn_detections *found, vn_error *error)
{
    static vn_detection boxes[4][MAX_BOXES];
    static size_t calls;
    *found = (vn_detections){.boxes = boxes[calls++ % VN_COUNT(boxes)], .capacity = MAX_BOXES};
    return vn_detector_run(detector, &points, found, error);
}

static vn_detections found_among(vn_detector *detector, vn_points scan)
{
    vn_error error;
    vn_detections found;
    assert_ok(run(detector, scan, &found, &error));

    const vn_point_counts *points = &found.points;
    assert_int_equal(points->read, scan.count);
    assert_int_equal(points->read,
                     points->used + points->not_finite + points->out_of_range + points->voxel_full + points->thinned);
    return found;
}

static vn_detections found_in(vn_detector *detector, toy_scene scene)
{
    return found_among(detector, points_of(scene));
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
    vn_detector *other = detector_of(model, (vn_detector_options){5000, .threads = 3, .workspace_size = 64 * VN_MIB});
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
    assert_fails(run(detector, points_of(toy_street(1, 101)), &found, &error), VN_BAD_INPUT, "101 points");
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
    assert_ok(vn_detector_workspace_size(model, &options, &(vn_points){0}, &least, &error));

    vn_detector *detector = NULL;
    options.workspace_size = least - 1;
    assert_fails(vn_detector_create(model, &options, &detector, &error), VN_NO_MEMORY, "even an empty scan needs");

    vn_detections found;
    const toy_scene full = toy_scatter(1, options.max_points, 64);
    options.workspace_size = least;
    detector = detector_of(model, options);
    assert_int_equal(found_in(detector, toy_street(1, 0)).count, 0);
    assert_fails(run(detector, points_of(full), &found, &error), VN_NO_MEMORY, "does not fit, even thinned");
    vn_detector_free(detector);

    options.workspace_size = least + 2 * VN_MIB;
    detector = detector_of(model, options);
    found = found_in(detector, full);
    assert_true(found.points.thinned > 0 && found.points.used >= 1000 && found.count > 0);
    vn_detector_free(detector);
    vn_model_free(model);
}

TEST(in_a_tight_workspace_threads_are_given_up_before_points_are)
{
    vn_error error;
    vn_model *model = toy_model("{" WIDE ", " EAGER "}");
    vn_detector_options options = {.max_points = 60000};
    const toy_scene full = toy_scatter(1, options.max_points, 64);
    assert_ok(vn_detector_workspace_size(model, &options, &(vn_points){0}, &options.workspace_size, &error));
    options.workspace_size += 2 * VN_MIB;
    vn_detector *alone = detector_of(model, options);
    options.threads = 16;
    vn_detector *many = detector_of(model, options);

    assert_true(found_in(alone, full).points.thinned > 0);
    assert_same_boxes(found_in(alone, full), found_in(many, full));
    assert_same_boxes(found_in(alone, toy_street(1, 900)), found_in(many, toy_street(1, 900)));
    vn_detector_free(alone);
    vn_detector_free(many);
    vn_model_free(model);
}

TEST(a_guest_keeps_nothing_in_its_hosts_arena)
{
    vn_error error;
    vn_model *model = toy_model("{" EAGER "}");
    const vn_detector_options options = {.max_points = 900};
    const vn_arena arena = {aligned_alloc(64, 16 * VN_MIB), .bytes = 16 * VN_MIB};
    vn_detector *guest = NULL;
    assert_ok(vn_detector_create_guest(model, &options, arena, &guest, &error));

    const vn_detections first = found_in(guest, toy_street(1, 900));
    memset(arena.buffer, 0xff, arena.bytes);
    assert_same_boxes(first, found_in(guest, toy_street(1, 900)));
    vn_detector_free(guest);
    free(arena.buffer);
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

TEST(a_supplied_workspace_at_any_alignment_and_with_any_contents_is_all_the_memory_that_is_used)
{
    vn_error error;
    vn_model *model = toy_model("{" EAGER "}");
    vn_detector_options options = {.max_points = 3000, .max_voxels = 3000};
    vn_detector *plain = detector_of(model, options);
    assert_ok(vn_detector_workspace_size(model, &options, NULL, &options.workspace_size, &error));

    for (size_t shift = 0; shift < 70; shift += 23) {
        const toy_scene scene = toy_scatter(shift, 3000 - 40 * shift, 16);
        char *memory = vn_allocate(shift + options.workspace_size, 1, &error);
        options.workspace = memset(memory + shift, 0xFF, options.workspace_size);

        const size_t allocations = fault_calls(FAULT_ALLOCATION);
        vn_detector *detector = detector_of(model, options);
        const vn_detections found = found_in(detector, scene);
        vn_detector_free(detector);
        assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);

        assert_int_equal(found.points.thinned, 0);
        assert_same_boxes(found, found_in(plain, scene));
        free(memory);
    }

    vn_detector *refused = NULL;
    options.workspace = &error;
    options.workspace_size = 0;
    assert_fails(vn_detector_create(model, &options, &refused, &error), VN_NO_MEMORY, "even an empty scan needs");
    assert_null(refused);
    vn_detector_free(plain);
    vn_model_free(model);
}

TEST(fewer_voxels_need_less_workspace_and_a_scan_with_more_is_thinned_to_them)
{
    vn_error error;
    vn_model *model = toy_model("{" WIDE "}");
    vn_detector_options options = {.max_points = 9000};
    size_t unlimited = 0;
    assert_ok(vn_detector_workspace_size(model, &options, NULL, &unlimited, &error));
    options.max_voxels = 50;
    assert_ok(vn_detector_workspace_size(model, &options, NULL, &options.workspace_size, &error));
    assert_true(options.workspace_size < unlimited);

    vn_detector *detector = detector_of(model, options);
    assert_in_range(found_in(detector, toy_scatter(1, 9000, 64)).points.used, 50, 100);
    vn_detector_free(detector);
    vn_model_free(model);
}

/* 23 bytes a point: a spare one, z as a double, the intensity, then y and x. */
static vn_points scrambled(toy_scene scene, vn_number_type intensity, unsigned char *data)
{
    for (size_t i = 0; i < scene.count; i++) {
        const vn_point *point = &scene.points[i];
        unsigned char *record = memset(data + 23 * i, 0xAB, 23);
        memcpy(record + 1, &(double){point->z}, 8);
        memcpy(record + 15, &point->y, 4);
        memcpy(record + 19, &point->x, 4);
        if (intensity == VN_UINT8)
            record[9] = (uint8_t)point->intensity;
        else if (intensity == VN_UINT16)
            memcpy(record + 9, &(uint16_t){(uint16_t)point->intensity}, 2);
        else
            memcpy(record + 9, &point->intensity, 4);
    }
    return (vn_points){
        data, scene.count, 23, {19, VN_FLOAT32}, {15, VN_FLOAT32}, {1, VN_FLOAT64}, .intensity = {9, intensity}};
}

TEST(strided_unaligned_points_with_any_intensity_give_the_boxes_of_packed_ones)
{
    static const struct {
        vn_number_type type;
        double scale;
    } kinds[] = {{VN_FLOAT32, 100}, {VN_UINT8, 255}, {VN_UINT16, 60000}, {VN_ABSENT, 1}};
    static unsigned char data[900 * 23];
    vn_model *model = toy_model("{" EAGER "}");

    for (size_t kind = 0; kind < VN_COUNT(kinds); kind++) {
        const toy_scene scene = toy_street(kind, 900);
        for (vn_point *point = scene.points; point < scene.points + scene.count; point++)
            point->intensity = floorf(point->intensity * (float)(kinds[kind].scale - 1));

        vn_sensor sensor = vn_model_sensor(model);
        sensor.intensity_scale = kinds[kind].scale;
        vn_detector *detector = detector_of(model, (vn_detector_options){.max_points = 900, .sensor = &sensor});
        assert_same_boxes(found_in(detector, scene), found_among(detector, scrambled(scene, kinds[kind].type, data)));
        vn_detector_free(detector);
    }
    vn_model_free(model);
}

TEST(points_that_would_be_misread_are_refused)
{
    static const char data[64];
    const vn_point_field x = {0, VN_FLOAT32};
    const struct {
        vn_points points;
        const char *words;
    } cases[] = {
        {{.count = 1}, "NULL"},
        {{data, 1, .stride = 32}, "need the fields x, y and z"},
        {{data, 1, .x = x}, "stride of 0"},
        {{data, 1, 12, x, x, .z = {9, VN_FLOAT32}}, "z, at offset 9"},
        {{data, 1, 12, x, x, .z = {SIZE_MAX, VN_FLOAT32}}, "stride of 12"},
        {{data, 1, 12, x, x, .z = {0, VN_INT16}}, "as floats"},
        {{data, 1, 12, x, x, x, .intensity = {0, (vn_number_type)9}}, "unknown type 9"},
        {{data, 1, 12, x, x, x, .intensity = {0, VN_UINT8}}, "intensity_scale is 1"},
        {{data, 1, .reserved[1] = 1}, "reserved"},
    };

    vn_error error;
    vn_detections found;
    vn_model *model = toy_model("{}");
    vn_detector *detector = detector_of(model, (vn_detector_options){.max_points = 1});
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_fails(run(detector, cases[i].points, &found, &error), VN_BAD_INPUT, cases[i].words);
    vn_detector_free(detector);
    vn_model_free(model);
}

TEST(impossible_options_and_those_of_a_later_version_are_refused)
{
    const struct {
        vn_detector_options options;
        const char *words;
    } cases[] = {
        {{.threads = SIZE_MAX}, "threads"},
        {{.sensor = &(vn_sensor){.height = 1}}, "intensity_scale"},
        {{.sensor = &(vn_sensor){1, .height = NAN}}, "finite"},
        {{.min_score = &(double){50}}, "from 0 to 1"},
        {{.reserved[0] = 1}, "upgrade"},
    };

    vn_error error;
    vn_detector *detector = NULL;
    vn_model *model = toy_model("{}");
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_fails(vn_detector_create(model, &cases[i].options, &detector, &error), VN_BAD_INPUT, cases[i].words);
    vn_model_free(model);
}

TEST(a_short_array_gets_the_best_boxes_and_a_count_of_the_rest)
{
    vn_error error;
    vn_model *model = toy_model("{}");
    vn_detector *detector = detector_of(model, (vn_detector_options){.max_points = 900, .min_score = &(double){0}});
    const vn_points points = points_of(toy_street(1, 900));
    const vn_detections all = found_among(detector, points);
    assert_true(all.count > 2 && all.dropped == 0);

    vn_detection boxes[2];
    vn_detections best = {.boxes = boxes, .capacity = 2};
    assert_ok(vn_detector_run(detector, &points, &best, &error));
    assert_true(best.count == 2 && best.dropped == all.count - 2);
    assert_memory_equal(boxes, all.boxes, sizeof boxes);
    vn_detector_free(detector);
    vn_model_free(model);
}

typedef struct {
    vn_detector *detector;
    const vn_points *points;
    vn_detection boxes[MAX_BOXES];
    vn_detections found;
    vn_status status;
} worker;

static void *work(void *context)
{
    worker *w = context;
    vn_error error;
    w->found = (vn_detections){.boxes = w->boxes, .capacity = MAX_BOXES};
    for (size_t round = 0; round < 3 && w->status == VN_OK; round++)
        w->status = vn_detector_run(w->detector, w->points, &w->found, &error);
    return NULL;
}

/* The threads come first, so that they meet whatever is done on first use. */
TEST(four_threads_with_a_detector_each_share_a_model_and_find_what_one_does)
{
    static worker workers[4];
    pthread_t threads[VN_COUNT(workers)];
    vn_model *model = toy_model("{" EAGER "}");
    const vn_points points = points_of(toy_street(1, 900));
    for (size_t i = 0; i < VN_COUNT(workers); i++) {
        workers[i] = (worker){detector_of(model, (vn_detector_options){.max_points = 900}), .points = &points};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < VN_COUNT(workers); i++)
        pthread_join(threads[i], NULL);

    vn_detector *alone = detector_of(model, (vn_detector_options){.max_points = 900});
    for (size_t i = 0; i < VN_COUNT(workers); i++) {
        assert_int_equal(workers[i].status, VN_OK);
        assert_same_boxes(workers[i].found, found_among(alone, points));
        vn_detector_free(workers[i].detector);
    }
    vn_detector_free(alone);
    vn_model_free(model);
}

static vn_status measure_and_create(void *model, vn_error *error)
{
    vn_detector_options options = {.max_points = 100};
    vn_detector *detector = NULL;
    VN_TRY(vn_detector_workspace_size(model, &options, &(vn_points){0}, &options.workspace_size, error));
    VN_TRY(vn_detector_create(model, &options, &detector, error));
    vn_detector_free(detector);
    return VN_OK;
}

TEST(each_failed_allocation_is_a_clean_error)
{
    vn_model *model = toy_model("{}");
    assert_true(fail_each(FAULT_ALLOCATION, measure_and_create, NULL, model) >= 3);
    vn_model_free(model);
}

static vn_model *toy_model_in(vn_path file, double least_x, double least_y, double most_x, double most_y)
{
    vn_error error;
    vn_model *model = NULL;
    assert_ok(
        vn_model_load(file.text, &(vn_model_options){.area = {least_x, least_y, most_x, most_y}}, &model, &error));
    return model;
}

TEST(a_model_trained_ahead_finds_the_same_boxes_in_a_scan_and_a_range_that_are_turned_about)
{
    const vn_path file = toy_model_file("{\"suppression\": {\"min_score\": 0, \"candidates\": 100}}");
    vn_model *models[] = {toy_model_in(file, -6, -5, 16, 8), toy_model_in(file, -16, -8, 6, 5)};
    toy_scene scene = toy_scatter(1, 3000, 30);
    for (size_t i = 0; i < scene.count; i++)
        scene.points[i].x -= 10;
    scene.points[0].x = NAN;

    vn_detections found[2];
    for (size_t turn = 0; turn < 2; turn++) {
        vn_detector_options options = {.max_points = scene.count};
        vn_points points = points_of(scene);
        vn_error error;
        assert_ok(vn_detector_workspace_size(models[turn], &options, &points, &options.workspace_size, &error));
        vn_detector *detector = detector_of(models[turn], options);
        found[turn] = found_in(detector, scene);
        assert_int_equal(found[turn].points.thinned, 0);
        assert_int_equal(found[turn].points.not_finite, 1);
        vn_detector_free(detector);
        vn_model_free(models[turn]);
        for (vn_point *point = scene.points; point < scene.points + scene.count; point++)
            *point = (vn_point){-point->x, -point->y, point->z, point->intensity};
    }

    size_t behind = 0;
    assert_int_equal(found[0].count, found[1].count);
    for (const vn_detection *one = found[0].boxes; one < found[0].boxes + found[0].count; one++) {
        size_t twins = 0;
        for (const vn_detection *other = found[1].boxes; other < found[1].boxes + found[1].count; other++)
            twins += hypotf(one->box.x + other->box.x, one->box.y + other->box.y) < 1e-4 &&
                     cosf(one->box.yaw - other->box.yaw) < -0.999 && one->score == other->score;
        assert_int_equal(twins, 1);
        behind += one->box.x < -1;
    }
    assert_in_range(behind, 1, found[0].count - 1);
}

TEST(a_model_that_was_trained_all_round_takes_a_scan_whole)
{
    vn_model *model = toy_model_in(toy_model_file("{\"range\": [-8, -8, -3, 8, 8, 1]}"), -16, -8, 16, 8);
    assert_false(model->config.in_halves);
    vn_model_free(model);
}

TEST(a_model_that_is_saved_with_a_range_all_round_remembers_that_it_was_trained_ahead)
{
    vn_error error;
    const vn_path saved = scratch_path("all-round.safetensors");
    vn_model *model = toy_model_in(toy_model_file("{}"), -16, -8, 16, 8);
    assert_ok(vn_model_save(model, saved.text, NULL, &error));
    vn_model_free(model);

    for (size_t behind = 0; behind < 2; behind++) {
        model = toy_model_in(saved, behind ? -16 : 0, -8, 16, 8);
        assert_int_equal(model->config.in_halves, behind);
        vn_model_free(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_threads_with_a_detector_each_share_a_model_and_find_what_one_does),
        cmocka_unit_test(boxes_come_best_first_whatever_the_threads_or_the_budget_and_nothing_is_allocated),
        cmocka_unit_test(every_dropped_point_is_counted_by_its_reason),
        cmocka_unit_test(more_points_than_the_limit_are_refused_and_the_detector_goes_on),
        cmocka_unit_test(the_least_memory_runs_an_empty_scan_and_a_little_more_thins_a_full_one),
        cmocka_unit_test(in_a_tight_workspace_threads_are_given_up_before_points_are),
        cmocka_unit_test(a_guest_keeps_nothing_in_its_hosts_arena),
        cmocka_unit_test(with_no_budget_only_the_models_limit_thins_a_scan),
        cmocka_unit_test(a_supplied_workspace_at_any_alignment_and_with_any_contents_is_all_the_memory_that_is_used),
        cmocka_unit_test(fewer_voxels_need_less_workspace_and_a_scan_with_more_is_thinned_to_them),
        cmocka_unit_test(strided_unaligned_points_with_any_intensity_give_the_boxes_of_packed_ones),
        cmocka_unit_test(points_that_would_be_misread_are_refused),
        cmocka_unit_test(impossible_options_and_those_of_a_later_version_are_refused),
        cmocka_unit_test(a_short_array_gets_the_best_boxes_and_a_count_of_the_rest),
        cmocka_unit_test(each_failed_allocation_is_a_clean_error),
        cmocka_unit_test(a_model_trained_ahead_finds_the_same_boxes_in_a_scan_and_a_range_that_are_turned_about),
        cmocka_unit_test(a_model_that_was_trained_all_round_takes_a_scan_whole),
        cmocka_unit_test(a_model_that_is_saved_with_a_range_all_round_remembers_that_it_was_trained_ahead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

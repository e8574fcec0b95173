/* What the device does at both ends of a pass, against the host; and what travels between them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/gpu/gpu.h"
#include "core/random.h"
#include "tests/support/gpus.h"
#include "tests/support/learners.h"
#include "voxelnet/detect/decoder.h"

enum {
    SCANS = 3,
    MOST_POINTS = 3000,
};

static streets data;

typedef struct {
    vn_model *model;
    vn_runner runner;
    vn_arena arena;
} side;

static void open_side(side *s, vn_device_kind kind, const vn_config *config, size_t samples, bool training)
{
    vn_error error;
    const vn_runner_options options = {vn_voxeliser_limits_of(config, samples, MOST_POINTS),
                                       {.intensity_scale = 255, .height = 1.4, .rotation = {3, -5, 20}},
                                       .training = training,
                                       .by_courier = true};
    *s = (side){.model = model_on(kind, config)};
    assert_ok(vn_runner_create(&s->runner, s->model, &options, &error));
}

static void close_side(side *s)
{
    vn_arena_destroy(&s->runner.executor.device, &s->arena);
    vn_runner_destroy(&s->runner);
    vn_model_free(s->model);
}

static void survey(side *s, const vn_points *scans, size_t count, size_t max_voxels)
{
    vn_error error;
    vn_executor *executor = &s->runner.executor;
    vn_voxeliser_clear(&s->runner.voxeliser);
    for (size_t i = 0; i < count; i++)
        assert_true(vn_runner_add(&s->runner, &scans[i], max_voxels));

    const size_t bytes = vn_schedule_plan(&executor->schedule, vn_runner_survey(&s->runner), 0);
    vn_arena_destroy(&executor->device, &s->arena);
    assert_ok(vn_arena_create(&executor->device, bytes, 0, &s->arena, &error));
}

static const float *features_of(side *s, vn_view *view)
{
    const vn_kernels *kernels = s->runner.executor.device.kernels;
    *view = vn_executor_begin(&s->runner.executor, s->arena);
    if (s->runner.courier)
        kernels->courier->describe(s->runner.courier, *view);
    else
        vn_voxeliser_features(&s->runner.voxeliser, kernels, *view);
    return kernels->read(*view);
}

/* Some crowd into one voxel, and some are out of range or not finite. */
static vn_points draw_scan(vn_random *random, size_t count, vn_point *points, float *extras)
{
    for (size_t i = 0; i < count; i++) {
        const double spread = i % 4 ? 1 : 0.01;
        points[i] = (vn_point){(float)(10 + vn_random_uniform(random, -14, 24) * spread),
                               (float)(vn_random_uniform(random, -14, 14) * spread),
                               (float)(vn_random_uniform(random, -3, 2) * spread), (float)vn_random_below(random, 256)};
        points[i].y = i % 97 == 5 ? NAN : points[i].y;
        extras[i] = i % 89 == 7 ? INFINITY : (float)vn_random_uniform(random, 0, 1);
    }
    return (vn_points){.data = points, .count = count, .extras = extras, .extra_count = 1};
}

static vn_config config_for(size_t round)
{
    vn_config config = small_config();
    config.voxels.size[0] = 0.25; /* so that a line has several words */
    config.encoder.kind = round % 4;
    config.encoder.padded = round / 4 % 2;
    config.encoder.intensity = round % 3;
    config.encoder.lift = 0.3;
    if (round % 5 < 2)
        strcpy(config.extra_features, "time");
    return config;
}

TEST(the_device_finds_the_hosts_voxels_sites_counts_and_features)
{
    static vn_point points[SCANS][MOST_POINTS];
    static float extras[SCANS][MOST_POINTS];
    vn_random random = vn_random_stream(1, "courier", 0);
    size_t thinned = 0;
    for (size_t round = 0; round < 10; round++) {
        const vn_config config = config_for(round);
        const size_t samples = 1 + round % SCANS;
        vn_points scans[SCANS];
        for (size_t i = 0; i < samples; i++)
            scans[i] = draw_scan(&random, i == 1 && round % 2 ? 0 : MOST_POINTS - vn_random_below(&random, 2000),
                                 points[i], extras[i]);

        side sides[2];
        vn_view views[2];
        const float *features[2];
        for (size_t i = 0; i < 2; i++) {
            open_side(&sides[i], i ? VN_DEVICE_CPU : gpu_kind(), &config, SCANS, round % 3 == 0);
            sides[i].runner.voxeliser.crop = round % 4 == 1 ? (vn_crop){4, 9} : VN_NO_CROP;
            survey(&sides[i], scans, samples, round % 2 ? SIZE_MAX : 300);
            features[i] = features_of(&sides[i], &views[i]);
        }

        const vn_runner *ours = &sides[0].runner;
        const vn_runner *theirs = &sides[1].runner;
        assert_memory_equal(ours->counts, theirs->counts, samples * sizeof *ours->counts);
        assert_memory_equal(ours->executor.rows, theirs->executor.rows,
                            ours->executor.graph->layout_count * sizeof(size_t));
        assert_true(theirs->counts->voxel_full > 0 || theirs->counts->thinned > 0);
        for (size_t i = 0; i < views[1].rows * views[1].columns; i++)
            assert_near(features[0][i], features[1][i], 4e-6);
        thinned += theirs->counts->thinned;
        close_side(&sides[0]);
        close_side(&sides[1]);
    }
    assert_true(thinned > 0);
}

/* An untrained map's background is all ties. */
static void assert_picks_suffice(const vn_config *config)
{
    static vn_point points[MOST_POINTS];
    static float extras[MOST_POINTS];
    vn_random random = vn_random_stream(2, "courier", 0);
    const vn_points scan = draw_scan(&random, 40, points, extras);
    side s;
    open_side(&s, gpu_kind(), config, 1, false);
    survey(&s, &scan, 1, SIZE_MAX);
    const vn_view map = vn_runner_forward(&s.runner, s.arena);

    vn_pool pool = {0};
    vn_decoder picked;
    vn_decoder whole;
    const vn_head head = vn_network_head(&s.model->network, config);
    vn_decoder_reserve(&picked, &head, &pool);
    vn_decoder_reserve(&whole, &head, &pool);
    const vn_kernels *kernels = s.model->device.kernels;
    const vn_cell_choice choice = vn_decoder_choice(&picked);
    memset(kernels->draft(map), 0xff, map.rows * map.columns * sizeof(float));
    vn_decode_picked(&picked, kernels->courier->pick(s.runner.courier, map, &choice));

    assert_int_equal(picked.nms.count, vn_decode(&whole, kernels->read(map)));
    assert_true((whole.nms.count > 0) == (config->nms.min_score < 0.5));
    for (size_t i = 0; i < whole.nms.count; i++) {
        assert_memory_equal(&picked.nms.kept[i].detection.box, &whole.nms.kept[i].detection.box, sizeof(vn_box));
        assert_int_equal(picked.nms.kept[i].detection.class_index, whole.nms.kept[i].detection.class_index);
    }
    vn_pool_free(&pool);
    close_side(&s);
}

TEST(the_cells_that_are_picked_give_the_whole_maps_boxes)
{
    const char *const heads[] = {"anchor", "centre", "centerpoint"};
    for (size_t round = 0; round < 7; round++) {
        vn_config config = small_config();
        snprintf(config.head, sizeof config.head, "%s", heads[round % 3]);
        config.tasks.channels = 6;
        config.class_count = 3;
        for (size_t i = 1; i < config.class_count; i++) {
            config.classes[i] = config.classes[0];
            config.classes[i].name[0] = (char)('C' + i);
            config.classes[i].task = i == 1 ? 2 : 0;
        }
        config.nms = (vn_nms_config){round < 6 ? 0 : 0.9, round < 3 ? 30 : 400, 0.9, 800, .merge_iou = 1};
        assert_picks_suffice(&config);
    }
}

static vn_gpu_traffic take_traffic(const vn_model *model)
{
    vn_gpu *gpu = vn_gpu_of(model->device.kernels);
    const vn_gpu_traffic traffic = gpu->traffic;
    gpu->traffic = (vn_gpu_traffic){0};
    return traffic;
}

static void print_traffic(vn_gpu_traffic traffic)
{
    print_message("%zu launches, %zu waits, %zu bytes in and %zu out\n", traffic.launches, traffic.waits,
                  traffic.bytes_in, traffic.bytes_out);
}

/* All of its layers, over a range about one car that a processor can stand in for. */
static vn_config paper_in_little(void)
{
    vn_config config = paper_config();
    const vn_scene *scene = data.scenes;
    const vn_object *nearest = scene->objects;
    for (const vn_object *car = scene->objects; car < scene->objects + scene->object_count; car++)
        nearest = car->box.x < nearest->box.x ? car : nearest;
    const double x = roundf(nearest->box.x);
    const double y = roundf(nearest->box.y);
    memcpy(config.range, (double[]){x - 3.2, y - 3.2, -3, x + 3.2, y + 3.2, 1}, sizeof config.range);
    config.nms.candidates = 16;
    return config;
}

TEST(a_detection_waits_twice_and_copies_only_points_in_and_candidates_out)
{
    vn_error error;
    const vn_config config = paper_in_little();
    vn_model *model = model_on(gpu_kind(), &config);
    vn_detector *detector = NULL;
    const vn_points points = {data.scenes[0].points, .count = data.scenes[0].point_count};
    assert_ok(vn_detector_create(model, &(vn_detector_options){.max_points = points.count}, &detector, &error));

    vn_gpu_traffic traffic;
    for (size_t round = 0; round < 2; round++) { /* the first makes the arena */
        vn_detections found = {0};
        assert_ok(vn_detector_run(detector, &points, &found, &error));
        assert_true(found.points.used > 0);
        traffic = take_traffic(model);
    }

    const size_t for_counts = 256;
    const size_t for_a_candidate = (1 + vn_head_channel_count(&config)) * sizeof(float);
    print_traffic(traffic);
    assert_int_equal(traffic.waits, 2);
    assert_in_range(traffic.bytes_in, 0, points.count * sizeof(vn_point) + for_counts);
    assert_in_range(traffic.bytes_out, 1, config.nms.candidates * for_a_candidate + for_counts);
    vn_detector_free(detector);
    vn_model_free(model);
}

TEST(a_step_of_paper_waits_three_times_and_has_at_most_330_launches)
{
    vn_error error;
    const vn_config config = paper_in_little();
    learner l;
    vn_step_result result;
    start_learner(&l, gpu_kind(), &config, &data.source);
    take_traffic(l.model);
    assert_ok(vn_trainer_step(&l.trainer, 0, 100, &result, &error));
    assert_true(result.parts == 1 && result.loss.box > 0 && result.gradient_norm > 0 && !result.diverged);

    const vn_gpu_traffic traffic = take_traffic(l.model);
    print_traffic(traffic);
    assert_in_range(traffic.waits, 1, 3);
    assert_in_range(traffic.launches, 1, 330);
    stop_learner(&l);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_finds_the_hosts_voxels_sites_counts_and_features),
        cmocka_unit_test(the_cells_that_are_picked_give_the_whole_maps_boxes),
        cmocka_unit_test(a_detection_waits_twice_and_copies_only_points_in_and_candidates_out),
        cmocka_unit_test(a_step_of_paper_waits_three_times_and_has_at_most_330_launches),
    };
    streets_make(&data, 16);
    int failed = run_on_gpu(tests, VN_COUNT(tests));
    streets_free(&data);
    return failed;
}

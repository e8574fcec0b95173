#include "tests/support/learners.h"

#include <math.h>
#include <string.h>

#include "tests/support/gpus.h"

vn_config small_config(void)
{
    vn_config config = paper_config();
    memcpy(config.range, (double[]){0, -12.8, -3, 32, 12.8, 1}, sizeof config.range);
    config.voxels = (vn_voxel_config){.size = {0.8, 0.8, 1}, .max_points = 4, .max_count = 4000};
    config.encoder = (vn_encoder_config){VN_LEARNED_ENCODER, {4, 8}, 2, .intensity = true};
    config.middle[0].channels = 8;
    config.middle_count = 1;
    config.bev_blocks[0] = (vn_bev_block_config){12, 2, 2, {8, 3, .stride = 1}};
    config.bev_blocks[1] = (vn_bev_block_config){18, 1, 2, {8, 2, .stride = 2}};
    config.bev_block_count = 2;
    config.nms = (vn_nms_config){0, 20, 0.01, 5, .merge_iou = 1};
    return config;
}

void start_learner(learner *l, vn_device_kind kind, const vn_config *config, const vn_frame_source *source)
{
    vn_error error;
    l->model = model_on(kind, config);
    vn_plan_request request = {.batch = 2, .threads = 1, .budget = 512 * VN_MIB};
    assert_ok(vn_plan_make(l->model, source, &request, &l->plan, &error));
    assert_ok(vn_trainer_create(&l->trainer, l->model, source, &l->plan, NULL, &error));
}

void stop_learner(learner *l)
{
    vn_trainer_destroy(&l->trainer);
    vn_model_free(l->model);
}

static double distance(const vn_model *a, vn_view of_a, const vn_model *b, vn_view of_b)
{
    const float *first = a->device.kernels->read(of_a);
    const float *second = b->device.kernels->read(of_b);
    double squares = 0;
    for (size_t i = 0; i < of_a.columns; i++)
        squares += pow((double)first[i] - second[i], 2);
    return sqrt(squares);
}

/* Rounding flips a few ReLUs, so the two drift apart, but by little beside the way that they go. */
void assert_trains_alike(const vn_config *config, const vn_frame_source *source, size_t steps)
{
    vn_error error;
    learner gpu;
    learner cpu;
    start_learner(&gpu, gpu_kind(), config, source);
    start_learner(&cpu, VN_DEVICE_CPU, config, source);
    for (size_t step = 0; step < steps; step++) {
        vn_step_result ours;
        vn_step_result theirs;
        assert_ok(vn_trainer_step(&gpu.trainer, step, steps, &ours, &error));
        assert_ok(vn_trainer_step(&cpu.trainer, step, steps, &theirs, &error));
        const double tolerance = step ? 1e-2 : 1e-4;
        assert_true(theirs.loss.box > 0);
        assert_near(ours.loss.score / theirs.loss.score, 1, tolerance);
        assert_near(ours.loss.box / theirs.loss.box, 1, tolerance);
        assert_near(ours.loss.direction / theirs.loss.direction, 1, tolerance);
        assert_near(ours.gradient_norm / theirs.gradient_norm, 1, 10 * tolerance);
    }

    vn_model *untrained = model_on(VN_DEVICE_CPU, config);
    const vn_weights *expected = &cpu.model->weights;
    assert_near(distance(gpu.model, gpu.model->weights.parameters, cpu.model, expected->parameters), 0,
                0.02 * distance(untrained, untrained->weights.parameters, cpu.model, expected->parameters));
    assert_near(distance(gpu.model, gpu.model->weights.statistics, cpu.model, expected->statistics), 0,
                0.01 * distance(untrained, untrained->weights.statistics, cpu.model, expected->statistics));
    vn_model_free(untrained);
    stop_learner(&gpu);
    stop_learner(&cpu);
}

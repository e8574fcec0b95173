#include "voxelnet/train/trainer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    FEWEST_POINTS = 32
};

size_t vn_trainer_bytes(const vn_model *model, const vn_frame_source *source, const vn_voxeliser_limits *limits)
{
    const vn_head head = vn_network_head(&model->network, &model->config);
    return vn_runner_bytes(model, limits) + vn_teacher_bytes(&head, limits->samples) +
           limits->samples * (source->max_objects * sizeof(vn_object) + sizeof(vn_scan_name));
}

vn_status vn_trainer_create(vn_trainer *trainer, vn_model *model, const vn_frame_source *source, const vn_plan *plan,
                            const vn_reporter *reporter, vn_error *error)
{
    *trainer = (vn_trainer){
        .model = model,
        .source = *source,
        .plan = plan,
        .reporter = reporter,
        .arena_used = plan->arena,
    };
    vn_runner_options options = {plan->limits, VN_KITTI_SENSOR, plan->request.threads, .training = true,
                                 .by_courier = true};
    VN_TRY(vn_runner_create(&trainer->runner, model, &options, error));

    trainer->objects = vn_pool_take(&trainer->pool, plan->request.batch * source->max_objects, sizeof(vn_object));
    trainer->names = vn_pool_take(&trainer->pool, plan->request.batch, sizeof *trainer->names);
    VN_TRY(vn_pool_status(&trainer->pool, error));
    vn_pool_touch(&trainer->pool);

    const vn_device *device = &trainer->runner.executor.device;
    const vn_head head = vn_network_head(&model->network, &model->config);
    VN_TRY(vn_teacher_create(&trainer->teacher, &head, device, plan->request.batch, error));
    VN_TRY(vn_optimiser_create(&trainer->optimiser, &model->config.optimiser, device, &model->network.graph, error));
    return vn_arena_create(device, plan->reserve, plan->arena, &trainer->arena, error);
}

void vn_trainer_destroy(vn_trainer *trainer)
{
    vn_arena_destroy(&trainer->runner.executor.device, &trainer->arena);
    vn_optimiser_destroy(&trainer->optimiser);
    vn_teacher_destroy(&trainer->teacher, &trainer->runner.executor.device);
    vn_runner_destroy(&trainer->runner);
    vn_pool_free(&trainer->pool);
}

void vn_trainer_join(vn_trainer *trainer, const vn_ranks *ranks, bool sync_norms)
{
    trainer->ranks = ranks;
    trainer->shared.ranks = sync_norms ? ranks : NULL;
    trainer->runner.executor.shared = trainer->shared.ranks ? &trainer->shared : NULL;
    trainer->told_of_splitting = trainer->told_of_thinning = !vn_leads(ranks);

    const vn_weights *weights = &trainer->model->weights;
    vn_optimiser *optimiser = &trainer->optimiser;
    const vn_view views[] = {weights->parameters, weights->statistics, optimiser->velocity, optimiser->squares};
    for (size_t i = 0; i < VN_COUNT(views); i++)
        vn_ranks_copy_view(ranks, &optimiser->device, views[i]);
    vn_ranks_copy(ranks, &optimiser->updates, sizeof optimiser->updates);
}

static size_t whole_batch(const vn_trainer *trainer)
{
    return trainer->plan->request.batch * vn_rank_count(trainer->ranks);
}

/* Some of a batch's draws, which go through the network together. They are numbered among this rank's. */
typedef struct {
    uint64_t first;
    size_t count;
    bool fits;
} part;

static vn_status load_part(vn_trainer *trainer, part *scans, vn_error *error)
{
    size_t max_voxels = vn_config_training_voxels(&trainer->model->config);
    vn_voxeliser_clear(&trainer->runner.voxeliser);
    scans->fits = true;

    for (size_t i = 0; scans->fits && i < scans->count; i++) {
        vn_frame frame;
        uint64_t draw = (scans->first + i) * vn_rank_count(trainer->ranks) + vn_rank_of(trainer->ranks);
        VN_TRY(trainer->source.take(trainer->source.context, draw, &frame, error));
        vn_object *objects = trainer->objects + i * trainer->source.max_objects;
        for (size_t object = 0; object < frame.object_count; object++)
            objects[object] = frame.objects[object];
        trainer->teacher.lessons[i].scan =
            (vn_scan_loss){objects, frame.object_count, 1 / (double)whole_batch(trainer), frame.labelled};
        snprintf(trainer->names[i], sizeof *trainer->names, "%s", frame.name);

        const vn_points points = vn_points_of(frame.cloud);
        scans->fits = vn_runner_add(&trainer->runner, &points, max_voxels);
    }
    return VN_OK;
}

static void tell_of_thinning(vn_trainer *trainer, size_t scans)
{
    for (size_t i = 0; i < scans && !trainer->told_of_thinning; i++) {
        trainer->told_of_thinning = trainer->runner.counts[i].thinned > 0;
        if (trainer->told_of_thinning)
            vn_notice(
                trainer->reporter,
                "scan %s has more than the %zu voxels that the configuration trains on. Such scans are thinned evenly",
                trainer->names[i], trainer->runner.max_voxels);
    }
}

/* Placement is greedy, so a smaller batch can need a larger arena. The plan's own placement then serves. */
static bool schedule_part(vn_trainer *trainer)
{
    const vn_plan *plan = trainer->plan;
    vn_schedule *schedule = &trainer->runner.executor.schedule;
    const size_t *rows = vn_runner_survey(&trainer->runner);
    if (vn_schedule_fit(schedule, rows, plan->request.checkpointing, plan->arena))
        return true;

    vn_rows roomy = plan->largest;
    for (size_t layout = 0; layout < schedule->graph->layout_count; layout++)
        roomy.of[layout] = vn_max(roomy.of[layout], rows[layout]);
    return vn_schedule_fit(schedule, roomy.of, plan->request.checkpointing, plan->arena);
}

/* For a scan that does not fit the planned arena even alone. */
static bool schedule_in_reserve(vn_trainer *trainer, const char *name, size_t step)
{
    vn_executor *executor = &trainer->runner.executor;
    vn_schedule_fit(&executor->schedule, executor->rows, trainer->plan->request.checkpointing, 0);
    size_t bytes = executor->schedule.arena_bytes;

    if (bytes > trainer->arena.bytes)
        vn_notice(trainer->reporter, "step %zu: scan %s is skipped: even alone it needs %zu MiB more memory", step + 1,
                  name, vn_divide_up(bytes - trainer->arena.bytes, VN_MIB));
    else if (bytes > trainer->arena_used)
        vn_notice(trainer->reporter,
                  "step %zu: scan %s is larger than any planned for. It takes %zu MiB more, within the budget",
                  step + 1, name, vn_divide_up(bytes - trainer->plan->arena, VN_MIB));

    trainer->arena_used = vn_max(trainer->arena_used, vn_min(bytes, trainer->arena.bytes));
    return bytes <= trainer->arena.bytes;
}

/* Counts what the norms will span: this rank's part, and those of the ranks that they are synchronised with. */
static void count_shared(vn_trainer *trainer, size_t scans)
{
    const vn_executor *executor = &trainer->runner.executor;
    vn_shared_batch *shared = &trainer->shared;
    shared->samples = (double)(scans * vn_rank_count(shared->ranks));
    for (size_t layout = 0; layout < executor->graph->layout_count; layout++)
        shared->rows[layout] = (double)executor->rows[layout];
    vn_ranks_sum(shared->ranks, shared->rows, executor->graph->layout_count);
}

/* `teacher`, unless NULL, has a loss to add. It is read second, when the device has nothing left to wait for. */
static void judge_gradients(const vn_trainer *trainer, const vn_teacher *teacher, const vn_ranks *ranks,
                            vn_step_result *result)
{
    const bool sound = vn_optimiser_judge(&trainer->optimiser, 0, &result->gradient_norm);
    if (teacher)
        result->loss = vn_loss_sum(result->loss, vn_teacher_loss(teacher, &trainer->optimiser.device));
    result->diverged = vn_ranks_any(ranks, !sound || !isfinite(vn_loss_total(result->loss)));
}

static void accumulate_gradients(vn_trainer *trainer, size_t scans, vn_step_result *result)
{
    vn_executor *executor = &trainer->runner.executor;
    count_shared(trainer, scans);
    vn_view maps = vn_runner_forward(&trainer->runner, trainer->arena);
    vn_teach(&trainer->teacher, &executor->device, scans, maps, vn_executor_output_gradient(executor, 0).rows);

    /* The statistics of next to no points say nothing of real scans, and the gradient through them is wild. */
    const size_t rows_of_a_point = vn_max(trainer->runner.voxeliser.padding, 1);
    bool teaches = trainer->shared.rows[VN_POINTS_LAYOUT] >= (double)(FEWEST_POINTS * rows_of_a_point);
    if (teaches)
        vn_executor_backward(executor, trainer->optimiser.gradients);

    result->scans += scans;
    result->parts++;
    result->flops += vn_schedule_total_cost(&executor->schedule, executor->rows).flops;
    judge_gradients(trainer, &trainer->teacher, trainer->shared.ranks, result);
    if (teaches && !result->diverged)
        vn_executor_track(executor);
}

/* Takes the batch whole if it fits. If not, it takes the next scans in halves until they do.
 *
 * Ranks whose norms are synchronised meet in every norm, so they split and skip alike. Each may recompute what it
 * likes: statistics are gathered only once. */
static vn_status run_batch(vn_trainer *trainer, size_t step, vn_step_result *result, vn_error *error)
{
    const vn_ranks *in_step = trainer->shared.ranks;
    size_t batch = trainer->plan->request.batch;
    uint64_t end = (uint64_t)(step + 1) * batch;

    for (part scans = {.first = end - batch, .count = batch}; scans.first < end;) {
        VN_TRY(vn_ranks_agree(in_step, load_part(trainer, &scans, error), error));
        bool fits = scans.fits && schedule_part(trainer);
        if (scans.fits)
            tell_of_thinning(trainer, scans.count);
        if (scans.count > 1 && vn_ranks_any(in_step, !fits)) {
            scans.count = vn_divide_up(scans.count, 2);
            continue;
        }

        fits = fits || schedule_in_reserve(trainer, trainer->names[0], step);
        if (!vn_ranks_any(in_step, !fits))
            accumulate_gradients(trainer, scans.count, result);
        scans.first += scans.count;
        scans.count = (size_t)(end - scans.first);
    }
    return vn_device_check(&trainer->optimiser.device, error);
}

static void average_statistics(const vn_trainer *trainer)
{
    const vn_device *device = &trainer->optimiser.device;
    const vn_view view = trainer->model->weights.statistics;
    vn_ranks_sum_view(trainer->ranks, device, view);

    float *values = device->kernels->map(view);
    for (size_t i = 0; i < view.columns; i++)
        values[i] /= (float)trainer->ranks->count;
    device->kernels->unmap(view);
}

/* After this the ranks hold the same gradients and statistics, so each makes the same update by itself. A device
 * that fails meanwhile gives its NaNs to them all, so none may go on to save. */
static vn_status combine_ranks(vn_trainer *trainer, vn_step_result *result, vn_error *error)
{
    const vn_ranks *ranks = trainer->ranks;
    double sums[] = {result->loss.score, result->loss.box, result->loss.direction, (double)result->scans,
                     result->flops};
    vn_ranks_sum(ranks, sums, VN_COUNT(sums));
    result->loss = (vn_loss){sums[0], sums[1], sums[2]};
    result->scans = (size_t)sums[3];
    result->flops = sums[4];
    result->parts = (size_t)vn_ranks_maximum(ranks, (double)result->parts);

    vn_ranks_sum_view(ranks, &trainer->optimiser.device, trainer->optimiser.gradients);
    judge_gradients(trainer, NULL, ranks, result);
    if (!trainer->shared.ranks && !trainer->runner.executor.norms_frozen)
        average_statistics(trainer);
    return vn_ranks_agree(ranks, vn_device_check(&trainer->optimiser.device, error), error);
}

/* Running statistics must forget their starting values, and the weights' early ones, before the run ends. So in a short
 * run a slow momentum is raised until they span a twentieth of it. */
static float norm_momentum(const vn_config *config, size_t steps)
{
    double momentum = config->norm.momentum;
    return (float)(momentum > 0 ? fmax(momentum, fmin(20 / (double)steps, 0.1)) : 0);
}

vn_status vn_trainer_step(vn_trainer *trainer, size_t step, size_t steps, vn_step_result *result, vn_error *error)
{
    vn_optimiser *optimiser = &trainer->optimiser;
    vn_lr_step lr = vn_lr_schedule_at(&optimiser->options, step, steps);
    *result = (vn_step_result){.rate = lr.rate};
    trainer->runner.executor.momentum = norm_momentum(&trainer->model->config, steps);
    trainer->runner.executor.norms_frozen =
        (double)(steps - step) <= trainer->model->config.norm.freeze * (double)steps;
    vn_optimiser_clear(optimiser);
    VN_TRY(vn_ranks_agree(trainer->ranks, run_batch(trainer, step, result, error), error));
    if (trainer->ranks)
        VN_TRY(combine_ranks(trainer, result, error));

    if (result->parts > 1 && !trainer->told_of_splitting) {
        vn_notice(
            trainer->reporter,
            "step %zu: the batch is larger than planned for, and is split into %zu with accumulated gradients. Its "
            "norm statistics differ from the whole batch's. The log counts the parts of later steps",
            step + 1, result->parts);
        trainer->told_of_splitting = true;
    }

    double scale = result->scans ? (double)whole_batch(trainer) / (double)result->scans : NAN;
    result->loss = (vn_loss){scale * result->loss.score, scale * result->loss.box, scale * result->loss.direction};
    result->gradient_norm *= scale;
    if (result->gradient_norm > 0 && !result->diverged)
        vn_optimiser_step(optimiser, trainer->model->weights.parameters, lr, scale, result->gradient_norm);
    return VN_OK;
}

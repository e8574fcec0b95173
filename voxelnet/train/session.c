/* Joins what the command line joins, with scans in memory for a data set: a loader, a plan, a trainer and a run. */
#include "voxelnet/training.h"

#include <stdlib.h>
#include <string.h>

#include "datasets/borrowed.h"
#include "voxelnet/train/feeding.h"
#include "voxelnet/train/run.h"

struct vn_training {
    vn_reporter reporter;
    vn_run run;
    vn_model *model;
    vn_split *split;
    vn_loader *loader;
    vn_frame_source source;
    vn_plan plan;
    vn_trainer trainer;
};

static vn_status check_options(const vn_training_options *options, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(options, error));
    VN_TRY(vn_check_threads(options->threads, error));
    if (options->batch > VN_MAX_BATCH)
        return VN_FAIL(error, VN_BAD_INPUT, "batch is %zu; the limit is %d", options->batch, VN_MAX_BATCH);
    if (options->steps && options->epochs)
        return VN_FAIL(error, VN_BAD_INPUT, "steps and epochs both give the run's length; set one of them");
    if (options->steps > VN_MAX_STEPS || options->epochs > VN_MAX_EPOCHS)
        return VN_FAIL(error, VN_BAD_INPUT, "a run has at most %d steps or %d epochs", VN_MAX_STEPS, VN_MAX_EPOCHS);
    return VN_OK;
}

static vn_status lay_over(const char *json, vn_config *config, vn_error *error)
{
    vn_status status = json ? vn_config_parse(json, strlen(json), config, error) : VN_OK;
    if (status != VN_OK)
        vn_error_prefix(error, "in the configuration");
    return status;
}

static vn_status start_model(vn_training *training, const vn_training_options *options, vn_error *error)
{
    vn_config stored;
    bool found = false;
    VN_TRY(vn_config_preset(VN_USUAL_PRESET, &stored, error));
    if (options->model)
        VN_TRY(vn_model_read_config(vn_on_disk(options->model), &stored, &found, error));

    vn_config config = stored;
    VN_TRY(lay_over(options->config, &config, error));
    VN_TRY(vn_model_create(&config, &vn_cpu_kernels, &training->model, error));
    VN_TRY(vn_model_initialise(training->model, options->seed, error));
    if (!options->model)
        return VN_OK;
    return vn_model_inherit(training->model, vn_on_disk(options->model), found ? &stored : &config, &training->reporter,
                            error);
}

static vn_status resume_model(vn_training *training, const vn_training_options *options, vn_error *error)
{
    vn_config asked = training->run.config;
    VN_TRY(lay_over(options->config, &asked, error));
    VN_TRY(vn_run_check_config(&training->run, &asked, error));
    return vn_model_create(&training->run.config, &vn_cpu_kernels, &training->model, error);
}

static vn_status settle(vn_run *run, const vn_training_options *options, const vn_config *config, vn_error *error)
{
    vn_run_state *state = &run->state;
    if (!run->has_checkpoint)
        *state = (vn_run_state){.seed = options->seed,
                                .batch = options->batch ? options->batch : config->training.batch,
                                .augment = !options->no_augment,
                                .precision = options->precision,
                                .budget = VN_LARGEST_BUDGET};
    if (options->memory) {
        state->budget = vn_min(options->memory, VN_LARGEST_BUDGET);
        state->budget_stated = true;
    }

    if (options->seed && options->seed != state->seed)
        return vn_run_refuse_change(run, "seed", error);
    if (options->batch && options->batch != state->batch)
        return vn_run_refuse_change(run, "batch", error);
    if (options->no_augment && state->augment)
        return vn_run_refuse_change(run, "augmentation", error);
    if (options->precision && options->precision != state->precision)
        return vn_run_refuse_change(run, "precision", error);
    if (run->has_checkpoint && !options->steps && !options->epochs)
        return VN_OK;

    size_t draws = (options->epochs ? options->epochs : config->training.epochs) * options->scan_count;
    return vn_run_set_steps(run, options->steps ? options->steps : vn_divide_up(draws, state->batch), error);
}

static vn_status load(vn_training *training, const vn_training_options *options, vn_error *error)
{
    vn_run *run = &training->run;
    const vn_config *config = &training->model->config;
    VN_TRY(vn_split_of_scans(options->scans, options->scan_count, &config->sensor, &training->split, error));

    vn_loader_options loader = vn_feeding_of(config, &run->state, training->split);
    VN_TRY(vn_loader_start(&loader, &(vn_donors){0}, &training->reporter, &training->loader, error));
    training->source = vn_loader_source(training->loader);

    if (run->has_checkpoint && run->state.data != training->source.fingerprint)
        return vn_run_refuse_change(run, "set of scans", error);
    run->state.data = training->source.fingerprint;
    return VN_OK;
}

static vn_status plan(vn_training *training, const vn_training_options *options, vn_error *error)
{
    vn_run *run = &training->run;
    training->reporter = (vn_reporter){.notice = options->notice, .context = options->context};
    VN_TRY(check_options(options, error));
    if (options->folder)
        VN_TRY(vn_run_find(options->folder, options->resume, run, error));
    VN_TRY(run->has_checkpoint ? resume_model(training, options, error) : start_model(training, options, error));
    VN_TRY(settle(run, options, &training->model->config, error));
    VN_TRY(vn_model_set_precision(training->model, run->state.precision, error));
    VN_TRY(vn_model_move(training->model, options->device, error));
    VN_TRY(load(training, options, error));

    vn_plan_request request = {
        .batch = run->state.batch,
        .checkpointing = run->state.checkpointing,
        .threads = vn_max(options->threads, 1),
        .budget = run->state.budget,
        .program = sizeof *training,
    };
    const vn_kernels *kernels = training->model->device.kernels;
    if (!kernels->on_host && !run->state.budget_stated)
        request.budget = vn_min(request.budget, vn_default_device_budget(kernels));
    VN_TRY(vn_plan_make(training->model, &training->source, &request, &training->plan, error));
    return vn_plan_check(&training->plan, &training->reporter, error);
}

void vn_training_free(vn_training *training)
{
    if (!training)
        return;

    vn_run_close(&training->run);
    vn_trainer_destroy(&training->trainer);
    vn_loader_free(training->loader);
    vn_split_close(training->split);
    vn_model_free(training->model);
    free(training);
}

vn_status vn_training_plan(const vn_training_options *options, vn_training_forecast *forecast, vn_error *error)
{
    *forecast = (vn_training_forecast){0};
    vn_training *training = vn_allocate(1, sizeof *training, error);
    if (!training)
        return VN_NO_MEMORY;

    vn_status status = plan(training, options, error);
    *forecast = (vn_training_forecast){
        .peak_bytes = training->plan.peak,
        .minimum_bytes = training->plan.minimum,
        .largest_batch = training->plan.largest_batch,
        .batch = training->run.state.batch,
        .steps = training->run.state.steps,
        .flops = training->plan.flops,
        .recomputed_flops = training->plan.recomputed_flops,
    };
    vn_training_free(training);
    return status;
}

static vn_status start(vn_training *training, const vn_training_options *options, vn_error *error)
{
    if (!options->folder || !options->folder[0])
        return VN_FAIL(error, VN_BAD_INPUT, "training needs a folder, for its checkpoint and its model");

    VN_TRY(plan(training, options, error));
    VN_TRY(vn_trainer_create(&training->trainer, training->model, &training->source, &training->plan,
                             &training->reporter, error));
    VN_TRY(vn_run_open(&training->run, &training->trainer, error));
    return training->run.unsaved ? vn_training_save(training, error) : VN_OK;
}

vn_status vn_training_start(const vn_training_options *options, vn_training **training, vn_error *error)
{
    *training = vn_allocate(1, sizeof **training, error);
    vn_status status = *training ? start(*training, options, error) : VN_NO_MEMORY;
    if (status != VN_OK) {
        vn_training_free(*training);
        *training = NULL;
    }
    return status;
}

size_t vn_training_steps_left(const vn_training *training)
{
    return training->run.state.steps - training->run.state.step;
}

vn_status vn_training_step(vn_training *training, vn_training_report *report, vn_error *error)
{
    vn_run *run = &training->run;
    *report = (vn_training_report){0};
    if (vn_training_steps_left(training) == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: has had its %zu steps; resume it with more", run->folder.text,
                       run->state.steps);

    vn_step_result result;
    VN_TRY(vn_run_step(run, &result, &report->seconds, error));
    report->step = run->state.step;
    report->loss = vn_loss_total(result.loss);
    report->rate = result.rate;
    report->skipped = result.diverged || result.scans == 0;

    VN_TRY(vn_run_check_divergence(run, error));
    return vn_training_steps_left(training) ? VN_OK : vn_training_save(training, error);
}

/* Weights that have diverged must not replace a sound checkpoint. */
vn_status vn_training_save(vn_training *training, vn_error *error)
{
    VN_TRY(vn_run_check_divergence(&training->run, error));
    return vn_run_save(&training->run, error);
}

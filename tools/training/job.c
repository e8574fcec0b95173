#include "tools/training/job.h"

#include <strings.h>

#include "core/system.h"
#include "tools/budget.h"
#include "tools/data.h"
#include "tools/pictures/loss_curve.h"
#include "tools/scoring/validation.h"
#include "tools/training/settings.h"
#include "voxelnet/train/check/fit.h"

typedef struct {
    vn_training_job *training;
    const vn_options *options;
    vn_console *console;
    vn_dataset *data, *paste_data;
} preparation;

/* What --classes would make of `asked`, with the anchors that were fitted when the run began. */
static vn_status resume_classes(const preparation *p, const vn_config *stored, vn_config *asked, vn_error *error)
{
    const vn_class_list *names = &p->options->classes;
    bool same = names->count == stored->class_count;
    for (size_t i = 0; same && i < names->count; i++)
        same = vn_same_class(names->names[i], stored->classes[i].name);
    if (!same)
        return vn_run_refuse_change(&p->training->run, "list of classes", error);

    vn_config_take_classes(asked, stored->classes, stored->class_count);
    return VN_OK;
}

/* A resumed run has its own configuration. The options that it was started with may be given again, or left out. */
static vn_status resume_model(const preparation *p, vn_error *error)
{
    const vn_options *options = p->options;
    const vn_run *run = &p->training->run;
    const vn_config *stored = &run->config;

    vn_config asked = *stored;
    if (options->config)
        VN_TRY(vn_config_load(options->config, &asked, error));
    if (options->classes.count)
        VN_TRY(resume_classes(p, stored, &asked, error));
    VN_TRY(vn_config_adjust(options, &asked, error));
    VN_TRY(vn_run_check_config(run, &asked, error));
    if (options->preset && !options->model && strcasecmp(options->preset, stored->name) != 0)
        return vn_run_refuse_change(run, "--preset", error);
    return vn_model_create(stored, &vn_cpu_kernels, &p->training->model, error);
}

/* The model file is to say that it does without, or else it would be given intensities that it has never seen. */
static void warn_of_no_intensity(const preparation *p, const vn_sensor *sensor)
{
    const vn_split *split = p->training->split;
    bool as_expected = sensor->intensity_scale == VN_NO_INTENSITY;
    for (size_t frame = 0; frame < vn_split_about(split)->frame_count; frame++)
        as_expected |= vn_split_frame(split, frame).has_intensity;
    if (!as_expected)
        vn_notice(&p->console->reporter, "the scans have no intensity; give --intensity-scale none, so that the model "
                                         "will neither ask for it nor read it");
}

static vn_status start_model(const preparation *p, vn_model_choice *choice, vn_error *error)
{
    warn_of_no_intensity(p, &choice->config.sensor);
    if (p->options->classes.count)
        VN_TRY(vn_fit_new_classes(p->training->split, &p->options->classes, &choice->config, error));
    return vn_model_start(choice, p->options->seed, p->console, &p->training->model, error);
}

static vn_status select_splits(const preparation *p, vn_error *error)
{
    const vn_options *options = p->options;
    vn_training_job *training = p->training;
    vn_split_request request = {options->split, VN_SPLIT_TRAIN,          .scans = true,
                                .labels = true, .skip_unreadable = true, .memory = vn_reading_room(options)};
    VN_TRY(vn_dataset_select(p->data, &request, &training->split, error));

    const vn_run *run = &training->run;
    if (!vn_leads(run->ranks))
        return VN_OK;

    bool wanted = options->given[OPTION_VAL_EVERY]
                      ? options->val_every > 0
                      : !run->has_checkpoint || run->state.validate_every || options->val_split;
    if (wanted && !options->val_split && !vn_dataset_has_list(p->data, "val"))
        vn_notice(
            &p->console->reporter,
            "there is no val split, so the model will not be scored; a score on the training frames would "
            "mislead. List frame ids in ImageSets/train.txt and ImageSets/val.txt, or give --split and --val-split%s",
            vn_split_frame(training->split, 0).has_camera
                ? ". KITTI's standard lists, of 3,712 and 3,769 frames, come with OpenPCDet, in data/kitti/ImageSets"
                : "");
    else if (wanted)
        VN_TRY(vn_validation_select(p->data, training->split, options, p->console, &training->val, error));
    return VN_OK;
}

static vn_status open_all(preparation *p, vn_error *error)
{
    const vn_options *options = p->options;
    bool resumed = p->training->run.has_checkpoint;
    vn_model_choice choice;
    if (!resumed)
        VN_TRY(vn_model_choose(options, p->console, &choice, error));

    VN_TRY(vn_data_open(options, p->console, &p->data, error));
    VN_TRY(select_splits(p, error));
    VN_TRY(resumed ? resume_model(p, error) : start_model(p, &choice, error));
    VN_TRY(vn_model_move(p->training->model, options->device, error));
    VN_TRY(vn_settle_run(p->training, options, error));

    if (options->paste_from.count && !p->training->run.state.augment)
        vn_notice(&p->console->reporter, "--paste-from has no effect with --no-augment");
    else if (options->paste_from.count)
        VN_TRY(vn_data_open_sources(options->paste_from.paths, options->paste_from.count, options, p->console,
                                    &p->paste_data, error));
    return VN_OK;
}

/* What the machine, or its GPU, now has for the run. */
static size_t room_for(const preparation *p)
{
    const vn_kernels *kernels = p->training->model->device.kernels;
    return vn_machine_share(p->options, kernels) + (kernels->on_host ? vn_resident_size() : 0);
}

/* A budget that was never stated cannot be more than that. */
static size_t budget_of(const preparation *p)
{
    const vn_run_state *state = &p->training->run.state;
    return state->budget_stated ? state->budget : vn_min(state->budget, room_for(p));
}

static vn_status load_and_plan(const preparation *p, const vn_reporter *reporter, vn_error *error)
{
    vn_training_job *training = p->training;
    vn_run *run = &training->run;
    const vn_config *config = &training->model->config;
    vn_loader_options loader = vn_feeding_of(config, &run->state, training->split);
    loader.stride = vn_rank_count(run->ranks);
    loader.data = p->data;
    loader.paste_data = p->paste_data;
    VN_TRY(vn_loader_create(&loader, reporter, &training->loader, error));
    training->source = vn_loader_source(training->loader);

    if (run->has_checkpoint && run->state.data != training->source.fingerprint)
        return vn_run_refuse_change(run, "set of frames (DATA, --split and --paste-from)", error);
    run->state.data = training->source.fingerprint;

    size_t validation = training->val ? vn_validation_bytes(training->model, training->val) : 0;
    size_t messages = run->ranks ? 8 * VN_MIB : 0; /* the buffers that MPI takes as the run goes */
    size_t accounted = vn_model_bytes(training->model) + training->source.bytes;
    vn_plan_request request = {
        .batch = run->state.batch / vn_rank_count(run->ranks),
        .checkpointing = run->state.checkpointing,
        .threads = p->options->threads,
        .budget = budget_of(p),
        .program = validation + messages + vn_loss_curve_bytes() + vn_program_bytes(p->options, accounted),
    };
    return vn_plan_make(training->model, &training->source, &request, &training->plan, error);
}

static bool skip_huge_scans(const preparation *p)
{
    const char *reason = "it is far larger than the rest, and does not fit in --memory";
    vn_training_job *training = p->training;
    vn_loader_free(training->loader); /* its thread reads the split */
    training->loader = NULL;

    size_t skipped = vn_split_drop_outliers(training->split, reason, &p->console->reporter);
    return skipped + (training->val ? vn_split_drop_outliers(training->val, reason, &p->console->reporter) : 0) > 0;
}

/* The loader and the voxeliser have room for the largest scan. If that alone breaks the budget, the run goes without.
 */
static vn_status plan_run(const preparation *p, vn_error *error)
{
    const vn_training_job *training = p->training;
    const vn_run_state *state = &training->run.state;
    size_t copies = vn_feeding_slots(state) + 3; /* for pasting, sorting and keeping */
    size_t to_plan = copies * vn_split_about(training->split)->max_points * sizeof(vn_point);
    if (training->model->device.kernels->on_host && vn_resident_size() + to_plan > budget_of(p)) {
        skip_huge_scans(p);
        return load_and_plan(p, &p->console->reporter, error);
    }

    VN_TRY(load_and_plan(p, &p->console->reporter, error));
    bool refused = training->plan.request.budget < training->plan.least;
    return refused && skip_huge_scans(p) ? load_and_plan(p, NULL, error) : VN_OK;
}

vn_status vn_training_job_prepare(vn_training_job *training, const vn_options *options, vn_console *console,
                                  vn_error *error)
{
    preparation p = {.training = training, .options = options, .console = console};
    vn_status status = open_all(&p, error);
    if (status == VN_OK)
        status = plan_run(&p, error);
    vn_dataset_close(p.data);
    vn_dataset_close(p.paste_data);

    const size_t room = status == VN_OK ? room_for(&p) : 0;
    if (status == VN_OK && training->plan.peak > room && training->run.state.budget_stated)
        vn_notice(&console->reporter, "the run takes %s, and this machine has only about %s to give; lower --memory",
                  vn_size_text(training->plan.peak).text, vn_size_text(room).text);
    return status;
}

void vn_training_job_free(vn_training_job *training)
{
    vn_loader_free(training->loader);
    vn_split_close(training->split);
    vn_split_close(training->val);
    vn_model_free(training->model);
}

/* All that comes before a run takes its memory: the model, the frames, the settings and the plan. */
#include <unistd.h>

#include "core/wording.h"
#include "datasets/preflight.h"
#include "voxelnet/train/check/fit.h"
#include "voxelnet/train/choice.h"
#include "voxelnet/train/settings.h"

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
    if (!(options->save_every >= 0))
        return VN_FAIL(error, VN_BAD_INPUT, "save_every is %g, and must be 0 or more", options->save_every);
    if ((unsigned)options->recompute > VN_RECOMPUTE_BLOCKS)
        return VN_FAIL(error, VN_BAD_INPUT, "recompute %d is unknown to voxelnet " VN_VERSION, (int)options->recompute);

    const vn_training_data *data = options->data;
    if (!data)
        return VN_OK;
    VN_TRY(VN_CHECK_RESERVED(data, error));
    VN_TRY(vn_sets_check(data, error));
    if (options->scan_count)
        return VN_FAIL(error, VN_BAD_INPUT, "data takes the place of scans");
    if (data->val_every > VN_MAX_STEPS)
        return VN_FAIL(error, VN_BAD_INPUT, "val_every is %zu; the limit is %d", data->val_every, VN_MAX_STEPS);
    return vn_check_ious(data->ious, data->iou_count, error);
}

/* Rank 0 gives all the warnings. */
static const vn_reporter *reporter_of(const vn_training *training)
{
    return vn_leads(training->run.ranks) ? &training->reporter : NULL;
}

static vn_split_request request_for(const vn_training *training, const vn_training_options *options,
                                    const vn_config *config, const char *name, vn_usual_split usual)
{
    const size_t room = vn_budget_for_reading(&training->host.budget, options->device == VN_DEVICE_CPU);
    return (vn_split_request){name,
                              usual,
                              .scans = true,
                              .labels = true,
                              .skip_unreadable = true,
                              .memory = room,
                              .extra_features = config->extra_features,
                              .sweeps = config->sweeps};
}

static vn_status select_val(vn_training *training, const vn_training_options *options, const vn_config *config,
                            vn_error *error)
{
    const vn_training_data *data = options->data;
    const vn_reporter *reporter = &training->reporter;
    if (!data->val_split && !vn_dataset_has_list(training->sets.items[0].data, "val")) {
        vn_notice(
            reporter,
            "there is no val split, so the model will not be scored; a score on the training frames would "
            "mislead. List frame ids in ImageSets/train.txt and ImageSets/val.txt, or give --split and --val-split%s",
            vn_split_frame(training->sets.splits[0], 0).has_camera
                ? ". KITTI's standard lists, of 3,712 and 3,769 frames, come with OpenPCDet, in data/kitti/ImageSets"
                : "");
        return VN_OK;
    }

    vn_split_request request = request_for(training, options, config, data->val_split, VN_SPLIT_VAL);
    request.may_be_empty = !data->val_split;
    VN_TRY(vn_dataset_select(training->sets.items[0].data, &request, &training->val, error));

    size_t shared = 0;
    VN_TRY(vn_sets_overlap(&training->sets, training->val, &shared, error));
    if (shared > 0)
        vn_notice(reporter,
                  "%zu of the val frames %s too. A score on them would mislead, so the model will not be scored; "
                  "train on a --split that leaves them out",
                  shared, shared == 1 ? "is a training frame" : "are training frames");
    else if (vn_split_count(training->val) == 0)
        vn_notice(reporter, "the data has none of the val list's frames, so the model will not be scored");
    else
        return VN_OK;

    vn_split_close(training->val);
    training->val = NULL;
    return VN_OK;
}

/* The model file is to say that it does without, or else it would be given intensities that it has never seen. */
static void warn_of_no_intensity(const vn_training *training)
{
    bool as_expected = false;
    for (size_t frame = 0; frame < vn_split_count(training->sets.splits[0]); frame++)
        as_expected |= vn_split_frame(training->sets.splits[0], frame).has_intensity;
    if (!as_expected)
        vn_notice(reporter_of(training), "the scans have no intensity; give --intensity-scale none, so that the model "
                                         "will neither ask for it nor read it");
}

static vn_status select_frames(vn_training *training, const vn_training_options *options, const vn_config *config,
                               vn_error *error)
{
    const vn_training_data *data = options->data;
    const vn_run *run = &training->run;
    bool samples_objects = false;
    for (size_t i = 0; i < config->class_count; i++)
        samples_objects |= config->classes[i].paste_up_to > 0 || options->class_count > 0;
    samples_objects &= run->has_checkpoint ? run->state.augment : !options->no_augment;

    const vn_split_request request = request_for(training, options, config, NULL, VN_SPLIT_TRAIN);
    VN_TRY(vn_sets_open(options, config, request, samples_objects, &training->sets, error));
    if (!data)
        return VN_OK;
    VN_TRY(vn_preflight_class_maps(training->sets.splits, training->sets.count, &training->reporter, error));
    if (!run->has_checkpoint && vn_config_uses_intensity(config))
        warn_of_no_intensity(training);
    if (data->val_split && (!run->has_checkpoint || run->state.revision > 0))
        VN_TRY(vn_sets_withhold(&training->sets, data->val_split, error));

    const bool wanted = !run->has_checkpoint || run->state.validate_every || data->val_every || data->val_split;
    return wanted && !data->no_validation && vn_leads(run->ranks) ? select_val(training, options, config, error)
                                                                  : VN_OK;
}

static vn_status make_model(vn_training *training, const vn_training_options *options, vn_error *error)
{
    const vn_run *run = &training->run;
    vn_class_list classes;
    VN_TRY(vn_class_list_of(options->classes, options->class_count, &classes, error));
    if (run->has_checkpoint) {
        VN_TRY(vn_check_resumed_config(run, options, &classes, error));
        VN_TRY(select_frames(training, options, &run->config, error));
        return vn_model_create(&run->config, &vn_cpu_kernels, &training->model, error);
    }

    const char *name = options->model || !options->model_data ? options->model : "the model in memory";
    const vn_config_request request = {
        {name, options->model_data, options->model_size}, options->preset, options->config_file, options->config};
    vn_model_choice choice;
    VN_TRY(vn_config_choose(&request, reporter_of(training), &choice, error));
    VN_TRY(select_frames(training, options, &choice.config, error));
    const vn_dataset *data = training->sets.items[0].data;
    if (data && vn_dataset_sweeps(data))
        choice.config.sweeps = vn_dataset_sweeps(data);
    if (classes.count)
        VN_TRY(vn_fit_new_classes(&training->sets.items[0], &classes, &choice.config, error));
    return vn_model_begin(&choice, options->seed, reporter_of(training), &training->model, error);
}

/* What the machine, or its GPU, now has for the run. */
static size_t room_for(const vn_training *training)
{
    const vn_budget *budget = &training->host.budget;
    const vn_kernels *kernels = training->model->device.kernels;
    return vn_budget_room(budget, kernels) + (vn_budgets_host(kernels) ? vn_budget_resident(budget) : 0);
}

/* A budget that was never stated cannot be more than that. */
static size_t budget_of(const vn_training *training)
{
    const vn_run_state *state = &training->run.state;
    return state->budget_stated ? state->budget : vn_min(state->budget, room_for(training));
}

static size_t loader_slots(const vn_run_state *state)
{
    return vn_min(state->batch, 4) + 1;
}

static vn_status load_and_plan(vn_training *training, const vn_training_data *data, const vn_reporter *reporter,
                               vn_error *error)
{
    vn_run *run = &training->run;
    const vn_model *model = training->model;
    const vn_loader_options loader = {
        .sets = training->sets.items,
        .set_count = training->sets.count,
        .classes = vn_classes_of(&model->config),
        .augmentation =
            run->state.augment ? vn_config_augmentation(&model->config) : (vn_augmentation){.mirror = false},
        .seed = run->state.seed,
        .slots = loader_slots(&run->state),
        .stride = vn_rank_count(run->ranks),
        .threads = training->host.budget.threads,
    };
    VN_TRY(vn_loader_create(&loader, reporter, &training->loader, error));
    training->source = vn_loader_source(training->loader);

    if (run->has_checkpoint && run->state.data != training->source.fingerprint)
        return vn_refuse_change(run, data ? "set of frames, to train on or to paste from" : "set of scans", error);
    run->state.data = training->source.fingerprint;

    const vn_training_host *host = &training->host;
    const vn_split *val = training->val;
    const size_t validation = val ? vn_detection_guest_bytes(model, val) + vn_scoring_bytes(model, val) : 0;
    const size_t program = vn_budget_program(&host->budget, vn_model_bytes(model) + training->source.bytes);
    const size_t shared = vn_min(host->fleeting, model->network.catalogue.largest * sizeof(float));
    const vn_plan_request request = {
        .batch = run->state.batch / vn_rank_count(run->ranks),
        .checkpointing = run->state.checkpointing,
        .threads = host->budget.threads,
        .budget = budget_of(training),
        .program = validation + host->held - shared + program,
        .only_to_run = host->trains,
    };
    return vn_plan_make(model, &training->source, &request, &training->plan, error);
}

static bool skip_huge_scans(vn_training *training)
{
    const char *reason = "it is far larger than the rest, and does not fit in --memory";
    vn_loader_free(training->loader); /* its thread reads the split */
    training->loader = NULL;

    size_t skipped = 0;
    for (size_t i = 0; i < training->sets.count; i++)
        if (training->sets.items[i].weight > 0)
            skipped += vn_split_drop_outliers(training->sets.splits[i], reason, reporter_of(training));
    return skipped + (training->val ? vn_split_drop_outliers(training->val, reason, reporter_of(training)) : 0) > 0;
}

/* Planning takes the loader and the voxeliser, which have room for the largest scan. Only that of a scan with more than
 * `excused` bytes must fit the budget. */
static vn_status check_room_to_plan(const vn_training *training, size_t excused, vn_error *error)
{
    const size_t copies = loader_slots(&training->run.state) + 3; /* for pasting, sorting and keeping */
    const size_t room = vn_room_after(budget_of(training), vn_budget_resident(&training->host.budget));
    for (size_t i = 0; i < training->sets.count && vn_budgets_host(training->model->device.kernels); i++) {
        const vn_split *split = training->sets.splits[i];
        if (vn_split_scan_bytes(split) > excused)
            VN_TRY(vn_split_check_room(split, training->sets.items[i].weight > 0 ? copies : 1, room, error));
    }
    return VN_OK;
}

/* If a few huge scans break the budget, a data set's run goes without them. */
static vn_status plan_run(vn_training *training, const vn_training_data *data, vn_error *error)
{
    const bool too_large_to_plan = data && check_room_to_plan(training, 0, &(vn_error){""}) != VN_OK;
    if (too_large_to_plan) {
        skip_huge_scans(training);
        VN_TRY(check_room_to_plan(training, VN_USUAL_SCAN_BYTES, error));
    }
    VN_TRY(load_and_plan(training, data, reporter_of(training), error));

    const bool refused = training->plan.request.budget < training->plan.least;
    if (data && refused && !too_large_to_plan && skip_huge_scans(training))
        return load_and_plan(training, data, NULL, error);
    return VN_OK;
}

static vn_status prepare_rank(vn_training *training, const vn_training_options *options, vn_error *error)
{
    VN_TRY(make_model(training, options, error));
    if (training->host.model_made)
        training->host.model_made();
    VN_TRY(vn_model_move(training->model, options->device, error));
    VN_TRY(vn_settle_run(training, options, error));
    if (options->data && options->data->paste_from && !training->run.state.augment)
        vn_notice(reporter_of(training), "the run has no augmentation, so nothing is pasted from the other data set");
    VN_TRY(plan_run(training, options->data, error));

    const size_t room = room_for(training);
    if (training->plan.peak > room && training->run.state.budget_stated)
        vn_notice(reporter_of(training), "the run takes %s, and this machine has only about %s to give; lower --memory",
                  vn_size_text(training->plan.peak).text, vn_size_text(room).text);
    return VN_OK;
}

/* Rank 0 goes first. It alone needs the run's folder, and it fills a cache that the others may share. */
vn_status vn_training_prepare(const vn_training_options *options, const vn_training_host *host, vn_training **training,
                              vn_error *error)
{
    const vn_ranks *ranks = host->ranks;
    const bool leads = vn_leads(ranks);
    vn_training *made = *training = vn_allocate(1, sizeof *made, error);
    if (!made)
        return vn_ranks_agree(ranks, VN_NO_MEMORY, error);
    made->process = getpid();
    VN_TRY(vn_ranks_agree(ranks, check_options(options, error), error));
    made->host = *host;
    made->reporter = (vn_reporter){options->notice, options->progress, options->context};
    made->should_stop = options->should_stop;

    vn_status status =
        leads && options->folder ? vn_run_find(options->folder, options->resume, &made->run, error) : VN_OK;
    vn_run_share(&made->run, ranks);
    VN_TRY(vn_ranks_agree(ranks, leads && status == VN_OK ? prepare_rank(made, options, error) : status, error));
    VN_TRY(vn_ranks_agree(ranks, leads ? VN_OK : prepare_rank(made, options, error), error));
    return vn_compare_ranks(made, options, error);
}

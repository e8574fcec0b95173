#include "voxelnet/train/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/random.h"
#include "voxelnet/train/check/fit.h"
#include "voxelnet/train/choice.h"

vn_status vn_refuse_change(const vn_run *run, const char *what, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s: was started with another %s, and cannot change it. Resume it as it was started, or begin a new "
                   "run from its weights with --model",
                   run->folder.text, what);
}

static vn_status hash_config(const vn_config *config, uint64_t *hash, vn_error *error)
{
    char *text = vn_config_print(config, false, error);
    if (!text)
        return VN_NO_MEMORY;

    *hash = vn_hash(0, text, strlen(text));
    free(text);
    return VN_OK;
}

vn_status vn_check_resumed_config(const vn_run *run, const vn_training_options *options, const vn_class_list *classes,
                                  vn_error *error)
{
    const vn_config *stored = &run->config;
    vn_config asked = *stored;
    VN_TRY(vn_config_change(options->config_file, options->config, &asked, error));
    if (!stored->encoder.intensity)
        vn_config_settle_intensity(&asked);

    /* Their anchors are those that were fitted when the run began. */
    for (size_t i = 0; i < classes->count; i++)
        if (classes->count != stored->class_count || !vn_same_class(classes->names[i], stored->classes[i].name))
            return vn_refuse_change(run, "list of classes", error);
    if (classes->count)
        vn_config_take_classes(&asked, stored->classes, stored->class_count);

    uint64_t then = 0;
    uint64_t now = 0;
    VN_TRY(hash_config(stored, &then, error));
    VN_TRY(hash_config(&asked, &now, error));
    if (now != then)
        return vn_refuse_change(run, "configuration", error);
    if (options->preset && !options->model && !options->model_data && strcasecmp(options->preset, stored->name) != 0)
        return vn_refuse_change(run, "preset", error);
    return VN_OK;
}

/* Scores compare only if they are of the same frames, at the same overlaps. */
static uint64_t scoring_fingerprint(const vn_training *training, const vn_training_data *data)
{
    const vn_class_list classes = vn_classes_of(&training->model->config);
    const bool by_class = training->run.state.revision > 0;
    double others = 0;
    double named[VN_MAX_CLASSES + 1] = {0};
    size_t count = by_class ? classes.count : 0;
    for (size_t i = 0; i < data->iou_count; i++) {
        const vn_class_iou *given = &data->ious[i];
        if (given->name)
            named[by_class ? vn_class_find(&classes, given->name) : count++] = given->iou;
        else
            others = given->iou;
    }

    const uint64_t frames = vn_split_about(training->val)->fingerprint;
    return vn_hash(vn_hash(frames, &others, sizeof others), named, count * sizeof *named);
}

/* The whole batch is what a run keeps to. Any number of ranks that divides it may resume. */
static vn_status check_batch(const vn_run *run, size_t given, vn_error *error)
{
    const size_t ranks = vn_rank_count(run->ranks);
    const size_t whole = run->state.batch;
    if (whole > VN_MAX_BATCH)
        return VN_FAIL(error, VN_BAD_INPUT, "%zu ranks would take %zu scans a step, and the limit is %d; lower --batch",
                       ranks, whole, VN_MAX_BATCH);
    if (whole % ranks != 0)
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: takes %zu scan%s a step, which %zu ranks cannot share evenly. Resume it on a number of ranks "
            "that divides %zu, or begin a new run from its weights with --model",
            run->folder.text, whole, vn_plural(whole), ranks, whole);
    if (given && given != whole / ranks)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: was started with another --batch or number of ranks, and must keep to %zu scan%s a step. "
                       "Give --batch %zu, or begin a new run from its weights with --model",
                       run->folder.text, whole, vn_plural(whole), whole / ranks);
    return VN_OK;
}

static vn_status settle_fixed(vn_training *training, const vn_training_options *options, vn_error *error)
{
    vn_run *run = &training->run;
    vn_run_state *state = &run->state;
    if (!run->has_checkpoint) {
        const size_t each = options->batch ? options->batch : training->model->config.training.batch;
        *state = (vn_run_state){.revision = VN_RUN_REVISION,
                                .seed = options->seed,
                                .batch = each * vn_rank_count(run->ranks),
                                .augment = !options->no_augment,
                                .fine_tunes = options->model || options->model_data,
                                .precision = options->precision};
    }

    if ((options->seed || training->host.seed_given) && options->seed != state->seed)
        return vn_refuse_change(run, "seed", error);
    VN_TRY(check_batch(run, options->batch, error));
    if (options->no_augment && state->augment)
        return vn_refuse_change(run, "augmentation", error);
    if ((options->precision || training->host.precision_given) && options->precision != state->precision)
        return vn_refuse_change(run, "precision", error);

    uint64_t val_data = training->val ? scoring_fingerprint(training, options->data) : state->val_data;
    if (state->val_data && val_data != state->val_data)
        return vn_refuse_change(run, "val split or IoU", error);
    state->val_data = val_data;
    return vn_model_set_precision(training->model, state->precision, error);
}

/* Whole epochs, and enough that scoring takes about a tenth of the time at most, though only one of the ranks does it.
 * Training on a frame takes three times as long as detecting in it, or more. */
static size_t validation_interval(const vn_training *training)
{
    const size_t frames = vn_sets_epoch_frames(&training->sets);
    const size_t epochs = vn_divide_up(3 * vn_rank_count(training->run.ranks) * vn_split_count(training->val), frames);
    return vn_divide_up(epochs * frames, training->run.state.batch);
}

/* What is settled here may be given anew on resuming. */
vn_status vn_settle_run(vn_training *training, const vn_training_options *options, vn_error *error)
{
    vn_run_state *state = &training->run.state;
    const bool fresh = !training->run.has_checkpoint;
    VN_TRY(settle_fixed(training, options, error));

    const size_t epochs = options->epochs ? options->epochs : training->model->config.training.epochs;
    if (options->steps)
        state->steps = options->steps;
    else if (options->epochs || fresh)
        state->steps = vn_divide_up(epochs * vn_sets_epoch_frames(&training->sets), state->batch);
    if (state->steps < state->step)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is at step %zu already, and --steps or --epochs is the total",
                       training->run.folder.text, state->step);

    /* A command remembers what the machine gave it, but not what a GPU had free. */
    const vn_budget *budget = &training->host.budget;
    const vn_kernels *kernels = training->model->device.kernels;
    if (budget->stated || fresh || !(state->budget_stated || vn_budgets_host(kernels)))
        state->budget = budget->stated || budget->whole_process ? vn_budget_bytes(budget, kernels) : VN_LARGEST_BUDGET;
    state->budget_stated |= budget->stated > 0;
    state->sync_norms |= training->host.sync_norms;
    if (options->recompute)
        state->checkpointing = (vn_checkpointing)(options->recompute - VN_RECOMPUTE_AUTO + VN_CHECKPOINT_AUTO);

    const vn_training_data *data = options->data;
    if (data && (data->val_every || data->no_validation))
        state->validate_every = data->no_validation ? 0 : data->val_every;
    else if (training->val && !state->validate_every)
        state->validate_every = validation_interval(training);
    return VN_OK;
}

static uint64_t hash_weights(const vn_model *model)
{
    const vn_view view = model->weights.parameters;
    uint64_t hash = vn_hash(0, model->device.kernels->map(view), view.columns * sizeof(float));
    model->device.kernels->unmap(view);
    return hash;
}

vn_status vn_compare_ranks(const vn_training *training, const vn_training_options *options, vn_error *error)
{
    const vn_ranks *ranks = training->run.ranks;
    const vn_run_state *state = &training->run.state;
    if (!ranks)
        return VN_OK;

    uint64_t config = 0;
    VN_TRY(vn_ranks_agree(ranks, hash_config(&training->model->config, &config, error), error));
    const struct {
        uint64_t value;
        const char *what;
    } facts[] = {
        {state->seed, "--seed"},
        {state->batch, "--batch"},
        {state->augment, "--no-augment"},
        {state->precision, "--precision"},
        {state->sync_norms, "--sync-norms"},
        {options->resume, "--resume"},
        {config, "its configuration"},
        {options->model && !training->run.has_checkpoint ? hash_weights(training->model) : 0, "--model"},
        {state->data, "its frames (DATA, --split and --paste-from); every rank needs all of them"},
        {training->source.frame_count, "the scans that are too large for it; give every rank the same --memory"},
        {state->steps, "--steps or --epochs"},
    };
    for (size_t i = 0; i < VN_COUNT(facts); i++)
        VN_TRY(vn_ranks_require_same(ranks, facts[i].value, facts[i].what, error));
    return VN_OK;
}

#include "tools/training/request.h"

#include <float.h>
#include <math.h>

#include "tools/budget.h"
#include "tools/data.h"
#include "tools/pictures/loss_curve.h"
#include "tools/shipped.h"
#include "tools/training/mix.h"

static vn_status translate(vn_training_request *request, const vn_options *options, const vn_reporter *reporter,
                           vn_error *error)
{
    const bool *given = options->given;
    vn_origin model = {0};
    if (options->model)
        VN_TRY(vn_model_origin(options->model, &model, error));

    request->changes = vn_config_changes(options);
    request->data = (vn_training_data){
        .split = options->split,
        .val_split = options->val_split,
        .val_every = options->val_every,
        .no_validation = given[OPTION_VAL_EVERY] && options->val_every == 0,
        .ious = options->iou.items,
        .iou_count = options->iou.count,
    };
    request->options = (vn_training_options){
        .folder = request->options.folder,
        .should_stop = request->options.should_stop,
        .data = &request->data,
        .model = model.path,
        .model_data = model.data,
        .model_size = model.size,
        .preset = options->preset,
        .config_file = options->config,
        .config = request->changes.text,
        .classes = options->class_names,
        .class_count = options->classes.count,
        .resume = given[OPTION_RESUME],
        .no_augment = given[OPTION_NO_AUGMENT],
        .precision = options->precision,
        .device = options->device,
        .seed = options->seed,
        .batch = options->batch,
        .steps = options->steps,
        .epochs = options->epochs,
        .recompute = given[OPTION_CHECKPOINT] ? VN_RECOMPUTE_AUTO + options->checkpoint : VN_RECOMPUTE_DEFAULT,
        .save_every = fmax(options->save_every, DBL_MIN), /* the library's 0 is never */
        .notice = reporter->notice,
        .progress = reporter->progress,
        .context = reporter->context,
    };
    return VN_OK;
}

/* Opening an archive can take minutes, so what is wrong with the folder or the model is said first. */
static vn_status look_ahead(const char *folder, const vn_options *options, vn_error *error)
{
    vn_run run = {0};
    vn_model_choice choice;
    if (folder)
        VN_TRY(vn_run_find(folder, options->given[OPTION_RESUME], &run, error));
    return run.has_checkpoint ? VN_OK : vn_model_choose(options, &(vn_console){0}, &choice, error);
}

static vn_status open_data(vn_dataset *sets[2], vn_mix_of_sets *mix, const vn_options *options, vn_console *console,
                           vn_error *error)
{
    const vn_path_list *more = &options->paste_from;
    VN_TRY(vn_is_mix_file(options) ? vn_mix_open(options, console, mix, error)
                                   : vn_data_open(options, console, &sets[0], error));
    if (more->count && options->given[OPTION_NO_AUGMENT])
        vn_notice(&console->reporter, "--paste-from has no effect with --no-augment");
    else if (more->count)
        VN_TRY(vn_data_open_sources(more->paths, more->count, options, console, &sets[1], error));
    return VN_OK;
}

vn_status vn_training_request_prepare(vn_training_request *request, const vn_options *options, const vn_ranks *ranks,
                                      vn_console *console, vn_error *error)
{
    const bool leads = vn_leads(ranks);
    VN_TRY(vn_ranks_agree(ranks, leads ? look_ahead(request->options.folder, options, error) : VN_OK, error));
    VN_TRY(vn_ranks_agree(ranks, translate(request, options, &console->reporter, error), error));

    /* Rank 0 fills a cache that the others may share, and gives all the warnings. */
    vn_dataset *sets[2] = {NULL, NULL};
    vn_mix_of_sets mix = {0};
    vn_status status = vn_ranks_agree(ranks, leads ? open_data(sets, &mix, options, console, error) : VN_OK, error);
    if (status == VN_OK)
        status = vn_ranks_agree(ranks, leads ? VN_OK : open_data(sets, &mix, options, &(vn_console){0}, error), error);
    request->data.dataset = sets[0];
    request->data.paste_from = sets[1];
    request->data.sets = mix.sets;
    request->data.set_count = mix.count;

    const vn_training_host host = {
        .budget = vn_budget_of(options),
        .trains = request->trains,
        .held = vn_loss_curve_bytes() + (ranks ? 8 * VN_MIB : 0), /* MPI takes buffers as the run goes */
        .fleeting = vn_loss_curve_pixel_bytes(),
        .ranks = ranks,
        .sync_norms = options->given[OPTION_SYNC_NORMS],
        .seed_given = options->given[OPTION_SEED],
        .precision_given = options->given[OPTION_PRECISION],
        .model_made = vn_shipped_release,
    };
    if (status == VN_OK)
        status = vn_training_prepare(&request->options, &host, &request->training, error);
    vn_dataset_close(sets[0]);
    vn_dataset_close(sets[1]);
    vn_mix_close(&mix);
    return status;
}

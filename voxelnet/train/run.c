#include "voxelnet/train/run.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/wording.h"

static const char log_header[] = "step,loss,score_loss,box_loss,direction_loss,gradient_norm,rate,scans,parts,seconds";

static bool has_contents(const vn_path *path)
{
    struct stat about;
    return stat(path->text, &about) == 0 && about.st_size > 0;
}

static vn_status read_checkpoint(vn_run *run, const vn_path *path, vn_error *error)
{
    bool found = false;
    VN_TRY(vn_checkpoint_read_state(path->text, &run->state, error));
    VN_TRY(vn_model_read_config(vn_on_disk(path->text), &run->config, &found, error));
    if (!found)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is damaged: it has no configuration", path->text);
    return VN_OK;
}

/* If neither is sound, the error is the last one's. */
static vn_status read_sound_checkpoint(vn_run *run, vn_error *error)
{
    const vn_status last = read_checkpoint(run, &run->checkpoint, &run->damage);
    if (last == VN_OK)
        return VN_OK;

    const vn_status previous = last == VN_NO_MEMORY ? last : read_checkpoint(run, &run->previous, error);
    if (previous == VN_OK || (previous == VN_NO_MEMORY && last != VN_NO_MEMORY))
        return previous;
    *error = run->damage;
    return last;
}

static bool falls_back(const vn_run *run)
{
    return run->damage.message[0];
}

vn_status vn_run_find(const char *folder, bool resume, vn_run *run, vn_error *error)
{
    *run = (vn_run){0};
    VN_TRY(vn_path_format(&run->folder, error, "%s", folder));
    VN_TRY(vn_path_format(&run->checkpoint, error, "%s/" VN_CHECKPOINT_FILE, folder));
    VN_TRY(vn_path_format(&run->previous, error, "%s/checkpoint.previous.safetensors", folder));
    VN_TRY(vn_path_format(&run->model, error, "%s/model.safetensors", folder));
    VN_TRY(vn_path_format(&run->best, error, "%s/best.safetensors", folder));
    VN_TRY(vn_path_format(&run->log, error, "%s/log.csv", folder));

    struct stat about;
    if (stat(folder, &about) == 0 && !S_ISDIR(about.st_mode))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is a file, and a run needs a folder", folder);

    /* A run's first act is to save a checkpoint, so other files without one are not ours to replace. */
    run->has_checkpoint =
        access(run->checkpoint.text, F_OK) == 0 || (has_contents(&run->previous) && has_contents(&run->log));
    if (run->has_checkpoint && !resume)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: already holds a run; add --resume to go on with it, or name another folder", folder);
    if (run->has_checkpoint)
        return read_sound_checkpoint(run, error);
    if (has_contents(&run->model) || has_contents(&run->best) || has_contents(&run->log))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: holds a model or a log, but no checkpoint to resume; name another folder, and start from "
                       "the weights with --model",
                       folder);
    return VN_OK;
}

void vn_run_share(vn_run *run, const vn_ranks *ranks)
{
    vn_ranks_copy(ranks, run, sizeof *run);
    run->ranks = ranks;
}

static vn_status append_to_log(vn_run *run, const char *text, vn_error *error)
{
    VN_TRY(vn_write_all(run->log_descriptor, run->log.text, text, strlen(text), error));
    run->state.log_bytes += strlen(text);
    return VN_OK;
}

/* A row's last cell is its step's score. That may come only once the run is resumed, so it is written by itself. */
static vn_status begin_row(vn_run *run, const char *cells, vn_error *error)
{
    run->row_is_open = run->state.revision > 0;
    VN_TRY(append_to_log(run, cells, error));
    return append_to_log(run, run->row_is_open ? "," : "\n", error);
}

static vn_status end_row(vn_run *run, const char *cell, vn_error *error)
{
    if (!run->row_is_open)
        return VN_OK;

    run->row_is_open = false;
    return append_to_log(run, cell, error);
}

static bool validation_is_due(const vn_run *run)
{
    const vn_run_state *state = &run->state;
    if (!vn_leads(run->ranks) || !run->hooks.validate || !state->validate_every)
        return false;
    if (state->step == 0)
        return state->fine_tunes && !state->start_scored;
    return state->step > state->validated_step &&
           (state->step % state->validate_every == 0 || state->step == state->steps);
}

/* The rows after the checkpoint will be written again. */
static vn_status rewind_log(vn_run *run, vn_error *error)
{
    const off_t size = lseek(run->log_descriptor, 0, SEEK_END);
    run->state.log_bytes = vn_min(run->state.log_bytes, (size_t)size);
    const off_t end = (off_t)run->state.log_bytes;
    char last = '\n';
    if (size < 0 || ftruncate(run->log_descriptor, end) != 0 ||
        (end && pread(run->log_descriptor, &last, 1, end - 1) < 0))
        return vn_io_error(run->log.text, "write", error);
    run->row_is_open = last == ',';

    if (end == 0) {
        VN_TRY(begin_row(run, log_header, error));
        VN_TRY(end_row(run, "val_ap\n", error));
    }
    if (run->state.step == 0 && !run->row_is_open && validation_is_due(run))
        return begin_row(run, "0,nan,nan,nan,nan,nan,0,0,0,0", error);
    return VN_OK;
}

static vn_status check_divergence(const vn_run *run, vn_error *error)
{
    const vn_run_state *state = &run->state;
    if (state->diverged_steps >= VN_MAX_DIVERGED_STEPS)
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: %zu steps in a row were not finite, so the run stops; its last checkpoint is whole. Look at "
            "the data with `voxelnet check`, or start anew with a lower optimiser.rate",
            run->folder.text, state->diverged_steps);
    return VN_OK;
}

/* With a hard link the checkpoint never leaves its place. Without one, as on FAT, it is missing until the next. */
static vn_status keep_as_previous(const vn_run *run, vn_error *error)
{
    unlink(run->previous.text);
    if (link(run->checkpoint.text, run->previous.text) == 0 || errno == ENOENT ||
        rename(run->checkpoint.text, run->previous.text) == 0)
        return VN_OK;
    return vn_io_error(run->previous.text, "write", error);
}

/* Weights that have diverged must not replace a sound checkpoint. The log reaches the disk before the checkpoint that
 * counts its bytes. */
vn_status vn_run_save(vn_run *run, vn_error *error)
{
    VN_TRY(check_divergence(run, error));
    if (!vn_leads(run->ranks))
        return VN_OK;
    if (fsync(run->log_descriptor) != 0)
        return vn_io_error(run->log.text, "write", error);

    run->state.updates = (size_t)run->trainer->optimiser.updates;
    if (!falls_back(run))
        VN_TRY(keep_as_previous(run, error));
    VN_TRY(vn_checkpoint_save(run->checkpoint.text, run->trainer, &run->state, error));
    run->damage = (vn_error){""};
    VN_TRY(vn_model_save(run->trainer->model, run->model.text, NULL, error));
    run->saved_at = vn_now();
    run->unsaved = false;
    return VN_OK;
}

/* Another process may have trained here between vn_run_find and the lock. */
static vn_status lock_folder(vn_run *run, vn_error *error)
{
    VN_TRY(vn_lock_take(run->log.text, false, &run->lock, error));
    if (run->lock.held) {
        vn_run now;
        VN_TRY(vn_run_find(run->folder.text, run->has_checkpoint, &now, error));
        if (now.state.step == run->state.step)
            return VN_OK;
    }
    return VN_FAIL(error, VN_IO_FAILED, "%s: another process is training in this folder", run->folder.text);
}

static vn_status open_folder(vn_run *run, vn_trainer *trainer, vn_error *error)
{
    VN_TRY(vn_folder_make(run->folder.text, error));
    run->log_descriptor = vn_descriptor_create(run->log.text, O_RDWR | O_APPEND);
    if (run->log_descriptor < 0)
        return vn_io_error(run->log.text, "create", error);

    run->trainer = trainer;
    VN_TRY(lock_folder(run, error));
    if (falls_back(run))
        vn_notice(trainer->reporter, "%.800s. So the run goes on from the previous checkpoint, after step %zu",
                  run->damage.message, run->state.step);
    if (run->has_checkpoint) {
        VN_TRY(vn_checkpoint_restore(falls_back(run) ? run->previous.text : run->checkpoint.text, trainer, error));
        run->trainer->optimiser.updates = run->state.updates;
    }
    VN_TRY(vn_run_save(run, error)); /* the last run may have died between its checkpoint and its model */
    return rewind_log(run, error);
}

size_t vn_run_steps_left(const vn_run *run)
{
    return run->stopped ? 0 : run->state.steps - run->state.step;
}

static vn_status validate(vn_run *run, double *score, vn_error *error)
{
    vn_run_state *state = &run->state;
    vn_status status = run->hooks.validate(run->hooks.context, score, error);
    if (status != VN_OK && run->unsaved)
        vn_run_save(run, &(vn_error){""}); /* what has been learnt can still be kept */
    if (status != VN_OK || isnan(*score))
        return status;

    char cell[32];
    vn_format(cell, sizeof cell, "%.6g\n", *score);
    VN_TRY(end_row(run, cell, error));

    const bool is_worse = vn_run_has_best(state) && *score < state->best_score;
    state->validated_step = state->step;
    state->start_scored |= state->step == 0;
    run->unsaved = true;
    if (is_worse)
        return VN_OK;

    /* Saved at once, or a resumed run would not know how good the best model is. */
    state->best_step = state->step;
    state->best_score = *score;
    VN_TRY(vn_model_save(run->trainer->model, run->best.text, NULL, error));
    return vn_run_save(run, error);
}

/* All that comes between one step and the next. */
static vn_status follow_step(vn_run *run, vn_training_report *report, vn_error *error)
{
    const vn_run_hooks *hooks = &run->hooks;
    const vn_status scoring =
        validation_is_due(run) ? validate(run, &report->mean_ap, error) : end_row(run, "nan\n", error);
    VN_TRY(vn_ranks_agree(run->ranks, scoring, error));
    report->best_step = run->state.best_step;
    run->stopped = vn_ranks_any(run->ranks, hooks->should_stop && hooks->should_stop(hooks->context));

    /* Not while the weights are diverging. */
    bool is_time = hooks->save_every > 0 && !run->state.diverged_steps && vn_now() - run->saved_at >= hooks->save_every;
    bool due = run->unsaved && (is_time || vn_run_steps_left(run) == 0);
    return vn_ranks_agree(run->ranks, due ? vn_run_save(run, error) : VN_OK, error);
}

vn_status vn_run_open(vn_run *run, vn_trainer *trainer, const vn_run_hooks *hooks, vn_training_report *report,
                      vn_error *error)
{
    *report = (vn_training_report){run->state.step, .mean_ap = NAN};
    run->hooks = *hooks;
    VN_TRY(vn_ranks_agree(run->ranks, vn_leads(run->ranks) ? open_folder(run, trainer, error) : VN_OK, error));
    run->trainer = trainer;
    vn_trainer_join(trainer, run->ranks, run->state.sync_norms);
    return follow_step(run, report, error);
}

void vn_run_close(vn_run *run)
{
    if (run->trainer && vn_leads(run->ranks))
        close(run->log_descriptor);
    vn_lock_release(&run->lock);
    run->trainer = NULL;
}

static vn_status take_step(vn_run *run, vn_training_report *report, vn_error *error)
{
    vn_run_state *state = &run->state;
    vn_step_result result;
    double start = vn_now();
    VN_TRY(vn_trainer_step(run->trainer, state->step, state->steps, &result, error));

    state->step++;
    run->unsaved = true;
    state->diverged_steps = result.diverged ? state->diverged_steps + 1 : 0;
    *report = (vn_training_report){
        .step = state->step,
        .loss = vn_loss_total(result.loss),
        .rate = result.rate,
        .seconds = vn_now() - start,
        .skipped = result.diverged || result.scans == 0,
        .mean_ap = NAN,
        .scans = result.scans,
        .parts = result.parts,
    };
    if (!vn_leads(run->ranks))
        return VN_OK;

    if (result.diverged)
        vn_notice(run->trainer->reporter, "step %zu is skipped: its loss or gradient is not finite", state->step);

    char row[256];
    vn_format(row, sizeof row, "%zu,%.9g,%.6g,%.6g,%.6g,%.6g,%.6g,%zu,%zu,%.4f", state->step, report->loss,
              result.loss.score, result.loss.box, result.loss.direction, result.gradient_norm, result.rate,
              result.scans, result.parts, report->seconds);
    return begin_row(run, row, error);
}

vn_status vn_run_step(vn_run *run, vn_training_report *report, vn_error *error)
{
    *report = (vn_training_report){.mean_ap = NAN};
    if (run->stopped)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: was told to stop; resume it to go on", run->folder.text);
    if (vn_run_steps_left(run) == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: has had its %zu steps; resume it with more", run->folder.text,
                       run->state.steps);

    VN_TRY(vn_ranks_agree(run->ranks, take_step(run, report, error), error));
    VN_TRY(check_divergence(run, error));
    return follow_step(run, report, error);
}

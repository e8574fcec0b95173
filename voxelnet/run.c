#include "voxelnet/run.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/clock.h"

static const char log_header[] =
    "step,loss,score_loss,box_loss,direction_loss,gradient_norm,rate,scans,parts,seconds\n";

static bool has_contents(const vn_path *path)
{
    struct stat about;
    return stat(path->text, &about) == 0 && about.st_size > 0;
}

vn_status vn_run_find(const char *folder, bool resume, vn_run *run, vn_error *error)
{
    *run = (vn_run){0};
    VN_TRY(vn_path_format(&run->folder, error, "%s", folder));
    VN_TRY(vn_path_format(&run->checkpoint, error, "%s/" VN_CHECKPOINT_FILE, folder));
    VN_TRY(vn_path_format(&run->model, error, "%s/model.safetensors", folder));
    VN_TRY(vn_path_format(&run->best, error, "%s/best.safetensors", folder));
    VN_TRY(vn_path_format(&run->log, error, "%s/log.csv", folder));

    struct stat about;
    if (stat(folder, &about) == 0 && !S_ISDIR(about.st_mode))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is a file, and a run needs a folder", folder);

    /* A run's first act is to save a checkpoint, so other files without one are not ours to replace. */
    run->has_checkpoint = access(run->checkpoint.text, F_OK) == 0;
    if (run->has_checkpoint && !resume)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: already holds a run; add --resume to go on with it, or name another folder", folder);
    if (run->has_checkpoint)
        return vn_checkpoint_read_state(run->checkpoint.text, &run->state, error);
    if (has_contents(&run->model) || has_contents(&run->best) || has_contents(&run->log))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: holds a model or a log, but no checkpoint to resume; name another folder, and start from "
                       "the weights with --model",
                       folder);
    return VN_OK;
}

typedef struct {
    vn_run *run;
    vn_run_state *state;
    vn_trainer *trainer;
    const vn_run_hooks *hooks;
    int log; /* open, and locked for as long as the run goes */
    double saved_at;
    bool unsaved;
} loop;

static vn_status append_to_log(loop *s, const char *text, vn_error *error)
{
    VN_TRY(vn_write_all(s->log, s->run->log.text, text, strlen(text), error));
    s->state->log_bytes += strlen(text);
    return VN_OK;
}

/* The log reaches the disk before the checkpoint that counts its bytes. */
static vn_status save(loop *s, vn_error *error)
{
    if (fsync(s->log) != 0)
        return vn_io_error(s->run->log.text, "write", error);

    s->state->updates = (size_t)s->trainer->optimiser.updates;
    VN_TRY(vn_checkpoint_save(s->run->checkpoint.text, s->trainer, s->state, error));
    VN_TRY(vn_model_save(s->trainer->model, s->run->model.text, NULL, error));
    s->saved_at = vn_now();
    s->unsaved = false;
    return VN_OK;
}

/* A hook fails between steps, so what has been learnt can still be kept. Ctrl-C on `train | tee` comes this way. */
static vn_status save_if_failed(loop *s, vn_status hook_status)
{
    vn_error ignored;
    if (hook_status != VN_OK && s->unsaved)
        save(s, &ignored);
    return hook_status;
}

/* Another process may have trained here between vn_run_find and the lock. */
static vn_status lock_folder(const loop *s, vn_error *error)
{
    if (flock(s->log, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
        vn_run now;
        VN_TRY(vn_run_find(s->run->folder.text, s->run->has_checkpoint, &now, error));
        if (now.state.step == s->state->step)
            return VN_OK;
    }
    return VN_FAIL(error, VN_IO_FAILED, "%s: another process is training in this folder", s->run->folder.text);
}

static vn_status begin(loop *s, vn_error *error)
{
    VN_TRY(lock_folder(s, error));
    if (s->run->has_checkpoint) {
        VN_TRY(vn_checkpoint_restore(s->run->checkpoint.text, s->trainer, error));
        s->trainer->optimiser.updates = s->state->updates;
    } else {
        VN_TRY(save(s, error));
    }

    /* The rows after the checkpoint will be written again. */
    off_t size = lseek(s->log, 0, SEEK_END);
    s->state->log_bytes = vn_min(s->state->log_bytes, (size_t)size);
    if (size < 0 || ftruncate(s->log, (off_t)s->state->log_bytes) != 0)
        return vn_io_error(s->run->log.text, "write", error);
    return s->state->log_bytes ? VN_OK : append_to_log(s, log_header, error);
}

static vn_status take_step(loop *s, vn_error *error)
{
    vn_run_state *state = s->state;
    vn_step_result result;
    double start = vn_now();
    VN_TRY(vn_trainer_step(s->trainer, state->step, state->steps, &result, error));
    double seconds = vn_now() - start;

    state->step++;
    s->unsaved = true;
    state->diverged_steps = result.diverged ? state->diverged_steps + 1 : 0;
    if (result.diverged)
        vn_notice(s->trainer->reporter, "step %zu is skipped: its loss or gradient is not finite", state->step);

    char row[256];
    snprintf(row, sizeof row, "%zu,%.9g,%.6g,%.6g,%.6g,%.6g,%.6g,%zu,%zu,%.4f\n", state->step,
             vn_loss_total(result.loss), result.loss.score, result.loss.box, result.loss.direction,
             result.gradient_norm, result.rate, result.scans, result.parts, seconds);
    VN_TRY(append_to_log(s, row, error));
    if (s->hooks->report)
        VN_TRY(save_if_failed(s, s->hooks->report(s->hooks->context, state, &result, seconds, error)));

    if (state->diverged_steps >= VN_MAX_DIVERGED_STEPS)
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: %zu steps in a row were not finite, so the run stops; its last checkpoint is whole. Look at "
            "the data with `voxelnet check`, or start anew with a lower optimiser.rate",
            s->run->folder.text, state->diverged_steps);
    return VN_OK;
}

static bool validation_is_due(const loop *s)
{
    const vn_run_state *state = s->state;
    return s->hooks->validate && state->validate_every && state->step > state->validated_step &&
           (state->step % state->validate_every == 0 || state->step == state->steps);
}

static vn_status validate(loop *s, vn_error *error)
{
    vn_run_state *state = s->state;
    double score = NAN;
    VN_TRY(save_if_failed(s, s->hooks->validate(s->hooks->context, state, &score, error)));
    if (isnan(score))
        return VN_OK;

    state->validated_step = state->step;
    s->unsaved = true;
    if (state->best_step && score < state->best_score)
        return VN_OK;

    /* Saved at once, or a resumed run would not know how good the best model is. */
    state->best_step = state->step;
    state->best_score = score;
    VN_TRY(vn_model_save(s->trainer->model, s->run->best.text, NULL, error));
    return save(s, error);
}

static vn_status train(loop *s, vn_error *error)
{
    const vn_run_hooks *hooks = s->hooks;
    VN_TRY(begin(s, error));

    while (!hooks->should_stop || !hooks->should_stop(hooks->context)) {
        if (validation_is_due(s))
            VN_TRY(validate(s, error));
        else if (s->state->step < s->state->steps)
            VN_TRY(take_step(s, error));
        else
            break;

        /* Weights that are diverging must not replace a sound checkpoint. */
        if (s->unsaved && !s->state->diverged_steps && vn_now() - s->saved_at >= hooks->save_every)
            VN_TRY(save(s, error));
    }
    return s->unsaved ? save(s, error) : VN_OK;
}

vn_status vn_run_train(vn_run *run, vn_trainer *trainer, const vn_run_hooks *hooks, vn_error *error)
{
    VN_TRY(vn_folder_make(run->folder.text, error));

    /* It counts as unsaved from the start: the last run may have died between its checkpoint and its model. */
    loop s = {
        .run = run, .state = &run->state, .trainer = trainer, .hooks = hooks, .saved_at = vn_now(), .unsaved = true};
    s.log = open(run->log.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (s.log < 0)
        return vn_io_error(run->log.text, "create", error);

    vn_status status = train(&s, error);
    close(s.log);
    return status;
}

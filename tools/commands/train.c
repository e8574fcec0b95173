/* voxelnet train: a run, with progress, scoring, and a checkpoint when it is told to stop. */
#include <math.h>

#include "core/clock.h"
#include "core/system.h"
#include "tools/commands.h"
#include "tools/pictures/loss_curve.h"
#include "tools/scoring/validation.h"
#include "tools/training/job.h"
#include "tools/training/launch.h"

static volatile sig_atomic_t stop_signal;

/* The handler is for once: a second signal ends the process at once, and the last checkpoint stands. */
static void note_signal(int number)
{
    stop_signal = number;
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    for (size_t i = 0; i < VN_COUNT(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) /* as nohup leaves it */
            sigaction(numbers[i], &action, NULL);
    }
}

typedef struct {
    const vn_options *options;
    vn_console *console;
    vn_console quiet; /* for ranks other than 0 */
    vn_launch launch;
    vn_training_job training;
    vn_trainer trainer;
    vn_detection_job detection;
    vn_scoring *scoring;
    double smoothed_loss;
    bool scored;
    double curve_due; /* by vn_now */
} train_state;

static bool should_stop(void *context)
{
    (void)context;
    return stop_signal != 0;
}

/* A picture is not worth a run, so a failure is a warning, and only the first. */
static void draw_curve(train_state *state)
{
    const double seconds_between = 60;
    vn_error error;
    if (state->curve_due == INFINITY)
        return;

    const bool drawn = vn_loss_curve_save(&state->training.run, &error) == VN_OK;
    state->curve_due = drawn ? vn_now() + seconds_between : INFINITY;
    if (!drawn)
        vn_notice(&state->console->reporter, "the run goes on without its loss curve: %s", error.message);
}

static json_t *step_json(size_t step, const vn_step_result *result, double seconds)
{
    json_t *json = vn_json_set(json_object(), "step", vn_json_count(step));
    json = vn_json_set(json, "loss", vn_json_float((float)vn_loss_total(result->loss)));
    json = vn_json_set(json, "seconds", vn_json_float((float)seconds));
    json = vn_json_set(json, "rate", vn_json_float((float)result->rate));
    json = vn_json_set(json, "scans", vn_json_count(result->scans));
    json = vn_json_set(json, "parts", vn_json_count(result->parts));
    return vn_json_set(json, "skipped", json_boolean(result->diverged || !result->scans));
}

static vn_status report(void *context, const vn_run_state *run, const vn_step_result *result, double seconds,
                        vn_error *error)
{
    train_state *state = context;
    double loss = vn_loss_total(result->loss);
    if (isfinite(loss))
        state->smoothed_loss = isnan(state->smoothed_loss) ? loss : 0.9 * state->smoothed_loss + 0.1 * loss;

    if (state->options->given[OPTION_JSON])
        VN_TRY(vn_print_json(state->console, step_json(run->step, result, seconds), error));

    if (vn_now() >= state->curve_due && run->step < run->steps)
        draw_curve(state);

    char tail[64];
    snprintf(tail, sizeof tail, "loss %.3f", state->smoothed_loss);
    vn_console_progress(state->console, "training", run->step, run->steps, tail);
    return VN_OK;
}

static vn_status validate(void *context, const vn_run_state *run, double *score, vn_error *error)
{
    train_state *state = context;
    VN_TRY(
        vn_validation_run(&state->detection, state->training.val, state->scoring, state->console, &stop_signal, error));

    /* The warnings about too few objects and the like would be the same each time. */
    vn_scores scores;
    vn_scoring_finish(state->scoring, state->scored || stop_signal ? NULL : &state->console->reporter, &scores);
    state->scored = true;
    state->detection.reporter = NULL;

    *score = stop_signal ? NAN : scores.mean_ap;
    if (!stop_signal)
        vn_console_note(state->console, "step %zu: 3D AP %.2f on the %zu val frame%s%s", run->step, *score,
                        scores.frame_count, vn_plural(scores.frame_count),
                        run->best_step && *score > run->best_score ? ", the best so far" : "");
    return VN_OK;
}

static vn_status prepare_scoring(train_state *state, vn_error *error)
{
    const vn_training_job *training = &state->training;
    const vn_reporter *reporter = &state->console->reporter;
    vn_class_list classes = vn_classes_of(&training->model->config);
    VN_TRY(vn_scoring_create(training->val, &classes, state->options, reporter, &state->scoring, error));

    state->detection = (vn_detection_job){.options = state->options, .reporter = reporter, .model = training->model};
    state->detection.warnings = (vn_sensor_warnings){true, true}; /* the training frames have brought those */
    return vn_detection_prepare_guest(&state->detection, training->val, state->trainer.arena, error);
}

static void announce(const train_state *state)
{
    const vn_training_job *training = &state->training;
    const vn_run *run = &training->run;
    vn_console_note(state->console, "%s on %zu frame%s: %zu step%s of batch %zu, in at most %s of memory",
                    training->model->config.name, training->source.frame_count, vn_plural(training->source.frame_count),
                    run->state.steps, vn_plural(run->state.steps), run->state.batch,
                    vn_size_text(training->plan.peak).text);
    if (run->ranks)
        vn_console_note(
            state->console, "on %zu ranks, each with batch %zu%s. Rank 0 has %zu thread%s and a budget of %s",
            run->ranks->count, training->plan.request.batch,
            run->state.sync_norms ? ", and synchronised norms" : " and its own norms", state->options->threads,
            vn_plural(state->options->threads), vn_size_text(training->plan.request.budget).text);
    if (run->has_checkpoint)
        vn_console_note(state->console, "resuming after step %zu%s", run->state.step,
                        state->options->model ? ", from the run's own weights rather than --model" : "");
    else if (state->options->given[OPTION_RESUME])
        vn_console_note(state->console, "%s has no checkpoint yet, so the run starts at step 1", run->folder.text);
}

static void conclude(const train_state *state)
{
    const vn_run *run = &state->training.run;
    if (stop_signal) {
        vn_console_note(state->console, "stopped and saved after step %zu of %zu; add --resume to go on",
                        run->state.step, run->state.steps);
        return;
    }

    /* A GPU's plan is of other memory than the process's. */
    if (state->training.model->device.kernels->on_host && vn_peak_resident_size())
        vn_console_note(state->console, "peak memory: %s measured, %s planned",
                        vn_size_text(vn_peak_resident_size()).text, vn_size_text(state->training.plan.peak).text);
    vn_console_note(state->console, "%s: the model after step %zu", run->model.text, run->state.step);
    if (run->state.best_step)
        vn_console_note(state->console, "%s: the best on the val frames, with 3D AP %.2f after step %zu",
                        run->best.text, run->state.best_score, run->state.best_step);
}

static vn_status prepare(train_state *state, vn_console *console, vn_error *error)
{
    VN_TRY(vn_training_job_prepare(&state->training, state->options, console, error));
    return vn_plan_check(&state->training.plan, &console->reporter, error);
}

/* Rank 0 has given all the warnings already. */
static vn_status prepare_quietly(train_state *state, vn_error *error)
{
    FILE *nowhere = fopen("/dev/null", "we");
    if (!nowhere)
        return vn_io_error("/dev/null", "open", error);

    vn_console_open(&state->quiet, nowhere);
    return prepare(state, &state->quiet, error);
}

/* Rank 0 goes first. It alone needs the run's folder, and it fills a cache that the others may share. */
static vn_status prepare_ranks(train_state *state, vn_error *error)
{
    const vn_options *options = state->options;
    const vn_ranks *ranks = state->launch.ranks;
    const bool leads = vn_leads(ranks);
    vn_run *run = &state->training.run;

    vn_status status = leads ? vn_run_find(options->output, options->given[OPTION_RESUME], run, error) : VN_OK;
    vn_run_share(run, ranks);
    if (leads && status == VN_OK)
        status = prepare(state, state->console, error);
    VN_TRY(vn_ranks_agree(ranks, status, error));
    VN_TRY(vn_ranks_agree(ranks, leads ? VN_OK : prepare_quietly(state, error), error));
    return vn_launch_compare(&state->training, options, error);
}

static vn_status take_memory(train_state *state, vn_error *error)
{
    vn_training_job *training = &state->training;
    VN_TRY(vn_trainer_create(&state->trainer, training->model, &training->source, &training->plan,
                             &state->console->reporter, error));
    return training->val ? prepare_scoring(state, error) : VN_OK;
}

static vn_status train(train_state *state, vn_error *error)
{
    const vn_ranks *ranks = state->launch.ranks;
    vn_training_job *training = &state->training;
    VN_TRY(prepare_ranks(state, error));
    VN_TRY(vn_ranks_agree(ranks, take_memory(state, error), error));

    catch_signals();
    if (vn_leads(ranks))
        announce(state);
    vn_run_hooks hooks = {report, training->val ? validate : NULL, should_stop, state, state->options->save_every};
    VN_TRY(vn_run_train(&training->run, &state->trainer, &hooks, error));

    const sig_atomic_t anyones = (sig_atomic_t)vn_ranks_maximum(ranks, stop_signal);
    if (anyones)
        stop_signal = anyones;
    if (vn_leads(ranks)) {
        draw_curve(state);
        conclude(state);
    }
    return VN_OK;
}

static vn_status run(const vn_options *given, vn_console *console, vn_error *error)
{
    vn_options options = *given;
    train_state state = {.options = &options, .console = console, .smoothed_loss = NAN};
    vn_status status = vn_launch_join(&state.launch, &options, error);
    if (status == VN_OK)
        status = train(&state, error);
    vn_scoring_free(state.scoring);
    vn_detection_release(&state.detection);
    vn_trainer_destroy(&state.trainer);
    vn_training_job_free(&state.training);
    if (state.quiet.stream)
        fclose(state.quiet.stream);
    vn_launch_leave(&state.launch);

    /* Rank 0 speaks for them all. Were another to fail first, mpirun might kill rank 0 before it had. */
    if (!vn_leads(state.launch.ranks))
        return VN_OK;

    /* The run is not done, and the shell or the scheduler should see why. */
    if (status == VN_OK && stop_signal) {
        signal(stop_signal, SIG_DFL);
        raise(stop_signal);
    }
    return status;
}

const vn_command vn_train_command = {
    .usage.name = "train",
    .usage.operands = "DATA...",
    .usage.summary = "train a model",
    .usage.help = "RUN/model.safetensors is the last step's model, and RUN/best.safetensors the\n"
                  "best on the val split. Ctrl-C saves and stops; --resume goes on to the same\n"
                  "result. --model fine-tunes, from a file or from `shipped`. RUN/loss.png shows\n"
                  "how it goes. `voxelnet plan` predicts memory and time. The usual preset is lite.\n\n"
                  "  voxelnet train kitti/ -o run --batch 4 --memory 1G\n",
    .usage.output = {"RUN", "the folder for the run's models, checkpoint and log"},
    .usage.required = {OPTION_OUTPUT},
    .usage.optional = {VN_TRAINING_OPTIONS},
    .run = run,
};

/* voxelnet train: a run, with progress, scoring, and a checkpoint when it is told to stop. */
#include <math.h>
#include <signal.h>

#include "core/clock.h"
#include "core/system.h"
#include "tools/commands.h"
#include "tools/pictures/loss_curve.h"
#include "tools/training/launch.h"
#include "tools/training/request.h"

static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
    stop_signal = number;
}

/* A second Ctrl-C ends the process at once, and the last checkpoint stands. The other signals come twice with no such
 * meaning: from a closing terminal and its shell, or from `timeout`. */
static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < VN_COUNT(numbers); i++) {
        const int once = numbers[i] == SIGINT ? (int)SA_RESETHAND : 0;
        const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART | once};
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) /* as nohup leaves it */
            sigaction(numbers[i], &action, NULL);
    }
}

typedef struct {
    const vn_options *options;
    vn_console *console;
    vn_training *training;
    double smoothed_loss;
    double best_score; /* NAN until there is one */
    double curve_due;  /* by vn_now */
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

    const bool drawn = vn_loss_curve_save(&state->training->run, &error) == VN_OK;
    state->curve_due = drawn ? vn_now() + seconds_between : INFINITY;
    if (!drawn)
        vn_notice(&state->console->reporter, "the run goes on without its loss curve: %s", error.message);
}

static json_t *step_json(const vn_training_report *report)
{
    return json_pack("{sI so so so sI sI sb}", "step", (json_int_t)report->step, "loss",
                     vn_json_float((float)report->loss), "seconds", vn_json_float((float)report->seconds), "rate",
                     vn_json_float((float)report->rate), "scans", (json_int_t)report->scans, "parts",
                     (json_int_t)report->parts, "skipped", report->skipped);
}

static void show_score(train_state *state, const vn_training_report *report)
{
    if (isnan(report->mean_ap))
        return;

    const size_t frames = vn_split_count(state->training->val);
    const char *remark = report->mean_ap > state->best_score ? ", the best so far" : "";
    vn_console_note(state->console, "step %zu: 3D AP %.2f on the %zu val frame%s%s", report->step, report->mean_ap,
                    frames, vn_plural(frames), report->step == 0 ? ", before fine-tuning" : remark);
    state->best_score = fmax(state->best_score, report->mean_ap);
}

static vn_status show_step(train_state *state, const vn_training_report *report, vn_error *error)
{
    const size_t steps = state->training->run.state.steps;
    if (isfinite(report->loss))
        state->smoothed_loss =
            isnan(state->smoothed_loss) ? report->loss : 0.9 * state->smoothed_loss + 0.1 * report->loss;

    if (state->options->given[OPTION_JSON])
        VN_TRY(vn_print_json(state->console, step_json(report), error));
    if (vn_now() >= state->curve_due && report->step < steps)
        draw_curve(state);

    char tail[64];
    snprintf(tail, sizeof tail, "loss %.3f", state->smoothed_loss);
    vn_console_progress(state->console, "training", report->step, steps, tail);
    show_score(state, report);
    return VN_OK;
}

static void announce(const train_state *state)
{
    const vn_training *training = state->training;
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
    const vn_run *run = &state->training->run;
    if (stop_signal) {
        vn_console_note(state->console, "stopped and saved after step %zu of %zu; add --resume to go on",
                        run->state.step, run->state.steps);
        return;
    }

    /* A GPU's plan is of other memory than the process's. */
    if (state->options->device == VN_DEVICE_CPU && vn_peak_resident_size())
        vn_console_note(state->console, "peak memory: %s measured, %s planned",
                        vn_size_text(vn_peak_resident_size()).text, vn_size_text(state->training->plan.peak).text);
    vn_console_note(state->console, "%s: the model after step %zu", run->model.text, run->state.step);
    if (run->state.best_step)
        vn_console_note(state->console, "%s: the best on the val frames, with 3D AP %.2f after step %zu",
                        run->best.text, run->state.best_score, run->state.best_step);
    else if (run->state.start_scored)
        vn_console_note(state->console,
                        "%s: still the starting model, as no step reached its 3D AP of %.2f. Look at the labels with "
                        "`voxelnet check`, or train for longer or at a lower optimiser.rate",
                        run->best.text, run->state.best_score);
}

/* Output fails between steps, so what has been learnt can still be kept. Ctrl-C on `train | tee` comes this way. */
static vn_status take_steps(train_state *state, vn_error *error)
{
    const vn_ranks *ranks = state->training->run.ranks;
    while (vn_training_steps_left(state->training) > 0) {
        vn_training_report report;
        vn_error shown;
        vn_status status = vn_training_step(state->training, &report, error);
        vn_status showing = report.step && vn_leads(ranks) ? show_step(state, &report, &shown) : VN_OK;
        VN_TRY(status);
        if (showing != VN_OK) {
            vn_training_save(state->training, error);
            *error = shown;
        }
        VN_TRY(vn_ranks_agree(ranks, showing, error));
    }
    return VN_OK;
}

static vn_status train(train_state *state, const vn_training_options *options, vn_error *error)
{
    vn_training *training = state->training;
    const vn_ranks *ranks = training->run.ranks;
    const vn_reporter *reporter = vn_leads(ranks) ? &state->console->reporter : NULL;
    VN_TRY(vn_ranks_agree(ranks, vn_plan_check(&training->plan, reporter, error), error));

    catch_signals();
    if (vn_leads(ranks))
        announce(state);
    vn_training_report report;
    state->best_score = vn_run_has_best(&training->run.state) ? training->run.state.best_score : NAN;
    VN_TRY(vn_training_open(training, options, &report, error));
    show_score(state, &report);
    VN_TRY(take_steps(state, error));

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
    vn_launch launch;
    vn_training_request request = {.options = {.folder = options.output, .should_stop = should_stop}, .trains = true};
    vn_status status = vn_launch_join(&launch, &options, error);
    if (status == VN_OK)
        status = vn_training_request_prepare(&request, &options, launch.ranks, console, error);
    if (status == VN_OK)
        status =
            train(&(train_state){&options, console, request.training, .smoothed_loss = NAN}, &request.options, error);
    vn_training_free(request.training);
    vn_launch_leave(&launch);

    /* Rank 0 speaks for them all. Were another to fail first, mpirun might kill rank 0 before it had. */
    if (!vn_leads(launch.ranks))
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
                  "DATA may be one mix file, NAME.json, that lists several data sets to train on\n"
                  "at once: {\"sets\": [{\"data\": [\"site/\"], \"weight\": 2}, {\"data\": [\"kitti/\"]}]}.\n"
                  "A set may also have a split, class_map, sector, sensor and what it gives.\n\n"
                  "  voxelnet train kitti/ -o run --batch 4 --memory 1G\n"
                  "  voxelnet train mix.json --preset lite-360 -o run\n",
    .usage.output = {"RUN", "the folder for the run's models, checkpoint and log"},
    .usage.required = {OPTION_OUTPUT},
    .usage.optional = {VN_TRAINING_OPTIONS},
    .run = run,
};

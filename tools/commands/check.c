/* voxelnet check: whether a data set is fit to train on, and a configuration that suits it. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/checking/plots.h"
#include "tools/checking/report.h"
#include "tools/commands.h"
#include "tools/data.h"
#include "tools/models.h"
#include "voxelnet/train/check/config_file.h"
#include "voxelnet/train/check/fit.h"

static vn_status select_splits(const vn_options *options, vn_console *console, vn_examination *e, vn_error *error)
{
    vn_dataset *data = NULL;
    VN_TRY(vn_data_open(options, console, &data, error));

    vn_split_request request = {options->split, VN_SPLIT_TRAIN, .scans = true, .labels = true, .skip_unreadable = true};
    vn_status status = vn_dataset_select(data, &request, &e->split, error);

    request.name = options->val_split;
    request.usual = VN_SPLIT_VAL;
    request.may_be_empty = true;
    if (status == VN_OK && (options->val_split || vn_dataset_has_list(data, "val")))
        status = vn_dataset_select(data, &request, &e->val, error);
    vn_dataset_close(data);
    return status;
}

/* Of the report's splits. `classes` is as --classes. */
static vn_status examine(const vn_config *config, const vn_class_list *classes, const vn_reporter *reporter,
                         vn_check_report *report, vn_error *error)
{
    vn_examination *e = &report->examination;
    e->config = *config;
    e->stated = config->sensor;
    VN_TRY(vn_survey_sensor(e->split, &e->stated, config->range, &e->sensor, error));
    e->config.sensor = e->sensor.fitted;
    if (classes->count)
        VN_TRY(vn_fit_new_classes(e->split, classes, &e->config, error));

    const vn_class_list wanted = vn_classes_of(&e->config);
    VN_TRY(vn_census_take(e->split, &wanted, &e->config.sensor, &e->census, error));
    VN_TRY(vn_survey_frames(e->split, &e->config, reporter, &e->survey, error));
    vn_diagnose(e, &report->findings);
    return VN_OK;
}

static size_t count_findings(const vn_check_report *report, vn_severity least, bool fittable_too)
{
    const vn_findings *findings = &report->findings;
    size_t count = 0;
    for (const vn_finding *finding = findings->items; finding < findings->items + findings->count; finding++)
        count += finding->severity >= least && (fittable_too || !finding->fittable);
    return count;
}

static void pass_verdict(const vn_options *options, vn_check_report *report)
{
    size_t problems = count_findings(report, VN_PROBLEM, true);
    const char *advice = "";
    if (options->output)
        advice = " No configuration was written.";
    else if (count_findings(report, VN_PROBLEM, false) < problems)
        advice = " `check -o FILE` writes a configuration that fits the data.";

    report->trainable = count_findings(report, VN_FATAL, true) == 0;
    if (!report->trainable)
        vn_error_set(&report->verdict, "Cannot be trained on as it is.%s", advice);
    else if (problems)
        vn_error_set(&report->verdict, "Can be trained on, but mend %zu problem%s first.%s", problems,
                     vn_plural(problems), advice);
    else
        vn_error_set(&report->verdict, "Fit to train on.");
}

static void mark_mended(vn_findings *before, const vn_findings *after)
{
    for (vn_finding *finding = before->items; finding < before->items + before->count; finding++) {
        finding->mended = finding->fittable;
        for (size_t i = 0; i < after->count; i++)
            finding->mended &= strcmp(after->items[i].kind, finding->kind) != 0;
    }
}

/* Writes the fitted configuration, and passes the verdict on the data with it. What options state is not fitted. */
static vn_status fit(const vn_options *options, vn_console *console, vn_check_report *report, vn_check_report *after,
                     vn_error *error)
{
    vn_config config = report->examination.config;
    config.sensor = vn_options_sensor(options, config.sensor);
    VN_TRY(vn_fit_all(report->examination.split, &options->classes, &config, error));
    VN_TRY(vn_config_adjust(options, &config, error));

    after->examination.split = report->examination.split;
    after->examination.val = report->examination.val;
    VN_TRY(examine(&config, &(vn_class_list){.count = 0}, &console->reporter, after, error));
    VN_TRY(vn_config_file_save(&config, options->output, error));
    mark_mended(&report->findings, &after->findings);

    const char *path = report->written = options->output;
    size_t problems = count_findings(after, VN_PROBLEM, true);
    report->trainable = count_findings(after, VN_FATAL, true) == 0;
    if (problems)
        vn_error_set(&report->verdict, "Wrote %s, which leaves %zu problem%s; see `check --config %s`.", path, problems,
                     vn_plural(problems), path);
    else
        vn_error_set(&report->verdict,
                     "Fit to train on with --config %s, which has the fitted sensor, range and classes.", path);
    return VN_OK;
}

static vn_status check_data(const vn_options *options, vn_console *console, vn_check_report *report,
                            vn_check_report *after, vn_error *error)
{
    vn_model_choice choice;
    VN_TRY(vn_model_choose(options, console, &choice, error));
    report->examination.fine_tuning = options->model != NULL;
    VN_TRY(select_splits(options, console, &report->examination, error));
    VN_TRY(examine(&choice.config, &options->classes, &console->reporter, report, error));
    if (options->plot)
        VN_TRY(vn_check_plots_draw(&report->examination, &report->findings, options->plot, console, error));
    if (options->output && count_findings(report, VN_FATAL, false) == 0)
        VN_TRY(fit(options, console, report, after, error));
    else
        pass_verdict(options, report);

    vn_console_clear(console);
    if (options->given[OPTION_JSON])
        VN_TRY(vn_print_json(console, vn_check_report_json(report), error));
    else
        vn_check_report_print(report);
    VN_TRY(vn_flush_output(error));
    return report->trainable ? VN_OK
                             : VN_FAIL(error, VN_BAD_INPUT, "%s: cannot be trained on as it is", options->operands[0]);
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    struct stat about;
    if (options->output && lstat(options->output, &about) == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is there already, and is not overwritten; remove it or name another",
                       options->output);

    /* With the configuration that is given, and with the fitted one. */
    vn_check_report *reports = vn_allocate(2, sizeof *reports, error);
    if (!reports)
        return VN_NO_MEMORY;

    vn_status status = check_data(options, console, &reports[0], &reports[1], error);
    vn_split_close(reports[0].examination.split);
    vn_split_close(reports[0].examination.val);
    free(reports[0].examination.census);
    free(reports[1].examination.census);
    free(reports);
    return status;
}

const vn_command vn_check_command = {
    .usage.name = "check",
    .usage.operands = "DATA...",
    .usage.summary = "say whether a data set is fit to train on",
    .usage.help = "Holds the training frames against a configuration, and names each problem with\n"
                  "its remedy. The last line is the verdict. The exit status is 1 only if there is\n"
                  "nothing to learn. --plot draws the frames with their labels.\n\n"
                  "  voxelnet check site/ -o site.json --plot frames.png\n"
                  "  voxelnet train site/ --config site.json -o run\n",
    .usage.output = {"FILE", "a new file for a configuration fitted to the data"},
    .usage.optional = {OPTION_OUTPUT, OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_CLASSES, OPTION_SPLIT,
                       OPTION_VAL_SPLIT, OPTION_PLOT, VN_SPACE_OPTIONS, OPTION_JSON, OPTION_CACHE},
    .run = run,
};

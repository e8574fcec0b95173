/* voxelnet check: whether a data set is fit to train on, and a configuration that suits it. */
#include <stdlib.h>
#include <sys/stat.h>

#include "tools/check_report.h"
#include "tools/commands.h"
#include "tools/data.h"
#include "tools/fit.h"
#include "tools/models.h"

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

static vn_status examine(const vn_options *options, vn_console *console, vn_examination *e, vn_error *error)
{
    vn_model_choice choice;
    VN_TRY(vn_model_choose(options, console, &choice, error));
    VN_TRY(select_splits(options, console, e, error));

    vn_config *config = &e->config;
    *config = choice.config;
    e->stated = config->sensor;
    VN_TRY(vn_survey_sensor(e->split, &e->stated, config->range, &e->sensor, error));
    config->sensor = e->sensor.fitted;
    if (options->classes.count)
        VN_TRY(vn_fit_new_classes(e->split, &options->classes, config, error));

    const vn_class_list classes = vn_classes_of(config);
    VN_TRY(vn_census_take(e->split, &classes, &config->sensor, &e->census, error));
    return vn_survey_frames(e->split, config, &console->reporter, &e->survey, error);
}

static size_t count_findings(const vn_findings *findings, vn_severity least, bool once_fitted)
{
    size_t count = 0;
    for (const vn_finding *finding = findings->items; finding < findings->items + findings->count; finding++)
        count += finding->severity >= least && !(once_fitted && finding->fittable);
    return count;
}

/* What the command line states is written as it is stated. */
static vn_status write_fitted(const vn_options *options, const vn_examination *e, vn_error *error)
{
    vn_config config = e->config;
    VN_TRY(vn_config_adjust(options, &config, error));
    VN_TRY(vn_fit_all(e->split, &options->classes, &config, error));
    VN_TRY(vn_config_adjust(options, &config, error));
    return vn_fit_save(&config, options->output, error);
}

static void pass_verdict(const vn_options *options, vn_check_report *report)
{
    size_t problems = count_findings(&report->findings, VN_PROBLEM, false);
    size_t lasting = count_findings(&report->findings, VN_PROBLEM, true);
    const char *plural = problems == 1 ? "" : "s";
    const char *offer =
        lasting < problems && !options->output ? " `check -o FILE` writes a configuration that fits the data." : "";
    report->trainable = count_findings(&report->findings, VN_FATAL, report->written) == 0;

    if (!report->trainable)
        vn_error_set(&report->verdict, "Cannot be trained on as it is.%s%s", offer,
                     options->output ? " No configuration was written." : "");
    else if (report->written && lasting)
        vn_error_set(&report->verdict,
                     "Wrote %s, but %zu of the %zu problem%s must be mended in the data. Then fit again.",
                     report->written, lasting, problems, plural);
    else if (report->written)
        vn_error_set(&report->verdict,
                     "Fit to train on with --config %s, which has the fitted sensor, range and classes.",
                     report->written);
    else if (problems)
        vn_error_set(&report->verdict, "Can be trained on, but mend the %zu problem%s first.%s", problems, plural,
                     offer);
    else
        vn_error_set(&report->verdict, "Fit to train on.");
}

static vn_status check_data(const vn_options *options, vn_console *console, vn_check_report *report, vn_error *error)
{
    VN_TRY(examine(options, console, &report->examination, error));
    vn_diagnose(&report->examination, &report->findings);
    if (options->output && count_findings(&report->findings, VN_FATAL, true) == 0) {
        VN_TRY(write_fitted(options, &report->examination, error));
        report->written = options->output;
    }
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

    vn_check_report *report = vn_allocate(1, sizeof *report, error);
    if (!report)
        return VN_NO_MEMORY;

    vn_status status = check_data(options, console, report, error);
    vn_split_close(report->examination.split);
    vn_split_close(report->examination.val);
    free(report->examination.census);
    free(report);
    return status;
}

const vn_command vn_check_command = {
    .usage.name = "check",
    .usage.operands = "DATA...",
    .usage.summary = "say whether a data set is fit to train on",
    .usage.help = "Holds the training frames against a configuration, and names each problem with\n"
                  "its remedy. The last line is the verdict. The exit status is 1 only if there is\n"
                  "nothing to learn.\n\n"
                  "  voxelnet check site/ -o site.json\n"
                  "  voxelnet train site/ --config site.json -o run\n",
    .usage.output = {"FILE", "a new file for a configuration with the sensor, range and anchors fitted to the data"},
    .usage.optional = {OPTION_OUTPUT, OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_CLASSES, OPTION_SPLIT,
                       OPTION_VAL_SPLIT, OPTION_RANGE, OPTION_INTENSITY_SCALE, OPTION_SENSOR_HEIGHT,
                       OPTION_SENSOR_ROTATION, OPTION_JSON, OPTION_CACHE},
    .run = run,
};

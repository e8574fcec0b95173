/* Examines a data set with the configuration that is given, and again with the fitted one. */
#include <stdlib.h>
#include <string.h>

#include "datasets/preflight.h"
#include "voxelnet/train/check/config_file.h"
#include "voxelnet/train/check/fit.h"
#include "voxelnet/train/check/report.h"
#include "voxelnet/train/choice.h"

static vn_status select_splits(const vn_dataset *dataset, const vn_check_options *options, vn_examination *e,
                               vn_error *error)
{
    vn_split_request request = {options->split,
                                VN_SPLIT_TRAIN,
                                .scans = true,
                                .labels = true,
                                .skip_unreadable = true,
                                .extra_features = e->config.extra_features,
                                .sweeps = e->config.sweeps};
    vn_split_request val = request;
    val.name = options->val_split;
    val.usual = VN_SPLIT_VAL;
    val.may_be_empty = true;
    if (val.name || vn_dataset_has_list(dataset, "val"))
        VN_TRY(vn_dataset_select(dataset, &val, &e->val, error));

    e->asked_val = request.name && strcmp(request.name, val.name ? val.name : "val") == 0;
    request.may_be_empty = !request.name && e->val && vn_split_count(e->val) > 0;
    VN_TRY(vn_dataset_select(dataset, &request, &e->split, error));

    const vn_split_summary *about = vn_split_about(e->split);
    if (about->frame_count > 0)
        return VN_OK;

    const bool lost_frames = about->absent + about->scanless + about->unlabelled + about->unreadable > 0;
    vn_split_close(e->split);
    e->split = e->val;
    e->val = NULL;
    e->only_val = true;
    return lost_frames ? VN_FAIL(error, VN_BAD_INPUT, "every training frame was left out; the warnings say why")
                       : VN_OK;
}

/* `e` has its splits and its configuration. The classes, if there are any, replace that one's. */
static vn_status examine(vn_examination *e, const vn_class_list *classes, const vn_reporter *reporter, vn_error *error)
{
    e->stated = e->config.sensor;
    VN_TRY(vn_survey_sensor(e->split, &e->stated, e->config.range, &e->sensor, error));
    if (!e->config.encoder.intensity || e->config.estimate.intensity_scale)
        e->sensor.fitted.intensity_scale = e->stated.intensity_scale;
    e->config.sensor = e->sensor.fitted;

    const vn_sample_set set = vn_set_for(e->split, &e->config);
    if (classes->count)
        VN_TRY(vn_fit_new_classes(&set, classes, &e->config, error));

    const vn_class_list wanted = vn_classes_of(&e->config);
    VN_TRY(vn_census_take(&set, &wanted, &e->census, error));
    VN_TRY(vn_survey_frames(e->split, &e->config, reporter, &e->survey, error));
    vn_diagnose(e, &e->findings);
    return VN_OK;
}

static size_t count_findings(const vn_examination *e, vn_severity least, bool fittable_too)
{
    size_t count = 0;
    for (const vn_finding *finding = e->findings.items; finding < e->findings.items + e->findings.count; finding++)
        count += finding->severity >= least && (fittable_too || !finding->fittable);
    return count;
}

/* Once the verdict is passed on `judged`. */
static vn_status publish(vn_check *check, const vn_examination *judged, const char *written, vn_error *error)
{
    vn_check_report *report = &check->report;
    report->trainable = count_findings(judged, VN_FATAL, true) == 0;
    report->verdict = check->verdict.message;
    report->findings = check->examination.findings.items;
    report->finding_count = check->examination.findings.count;
    free((void *)report->json);
    report->json = vn_check_json(report, written, error);
    return report->json ? VN_OK : VN_NO_MEMORY;
}

static vn_status pass_verdict(vn_check *check, const char *advice, vn_error *error)
{
    size_t problems = count_findings(&check->examination, VN_PROBLEM, true);
    if (count_findings(&check->examination, VN_FATAL, true))
        vn_error_set(&check->verdict, "Cannot be trained on as it is.%s", advice);
    else if (problems)
        vn_error_set(&check->verdict, "Can be trained on, but mend %zu problem%s first.%s", problems,
                     vn_plural(problems), advice);
    else
        vn_error_set(&check->verdict, "Fit to train on.");
    return publish(check, &check->examination, NULL, error);
}

static vn_status check_dataset(vn_check *check, const vn_dataset *dataset, vn_error *error)
{
    const vn_check_options *options = &check->options;
    VN_TRY(VN_CHECK_RESERVED(options, error));
    VN_TRY(vn_class_list_of(options->classes, options->class_count, &check->classes, error));
    if (options->reporter)
        check->reporter = *options->reporter;

    const char *model = options->model || !options->model_data ? options->model : "the model";
    const vn_config_request request = {
        {model, options->model_data, options->model_size}, options->preset, options->config_file, options->config};
    vn_model_choice choice;
    VN_TRY(vn_config_choose(&request, &check->reporter, &choice, error));

    vn_examination *e = &check->examination;
    e->config = choice.config;
    e->fine_tuning = model != NULL;
    VN_TRY(select_splits(dataset, options, e, error));
    VN_TRY(vn_preflight_class_maps((vn_split *[]){e->split, e->val}, e->val ? 2 : 1, &check->reporter, error));
    VN_TRY(examine(e, &check->classes, &check->reporter, error));

    bool fittable = count_findings(e, VN_PROBLEM, false) < count_findings(e, VN_PROBLEM, true);
    return pass_verdict(check, fittable ? " `check -o FILE` writes a configuration that fits the data." : "", error);
}

vn_status vn_dataset_check(const vn_dataset *dataset, const vn_check_options *options, vn_check_report **report,
                           vn_error *error)
{
    VN_ENTER(error, report);
    *report = NULL;
    VN_REQUIRE(error, dataset);

    vn_check *check = vn_allocate(1, sizeof *check, error);
    if (check && options)
        check->options = *options;

    vn_status status = check ? check_dataset(check, dataset, error) : VN_NO_MEMORY;
    *report = status == VN_OK ? &check->report : NULL;
    if (status != VN_OK)
        vn_check_free((vn_check_report *)check);
    return status;
}

void vn_check_free(vn_check_report *report)
{
    if (!report)
        return;

    const vn_examination *e = vn_examination_of(report);
    vn_split_close(e->split);
    vn_split_close(e->val);
    free(e->census);
    free((void *)report->json);
    free(report);
}

static vn_status fit_config(const vn_check *check, vn_config *config, vn_error *error)
{
    const vn_examination *e = &check->examination;
    *config = e->config;
    if (check->options.keep_intensity_scale)
        config->sensor.intensity_scale = e->stated.intensity_scale;
    if (check->options.keep_height)
        config->sensor.height = e->stated.height;
    if (check->options.keep_rotation)
        memcpy(config->sensor.rotation, e->stated.rotation, sizeof e->stated.rotation);

    const vn_fit_request request = {&check->classes, e->fine_tuning, check->options.keep_range};
    VN_TRY(vn_fit_all(e->split, &request, config, error));
    return vn_config_check(config, error);
}

static void mark_mended(vn_findings *before, const vn_findings *after)
{
    for (vn_finding *finding = before->items; finding < before->items + before->count; finding++) {
        finding->mended = finding->fittable;
        for (size_t i = 0; i < after->count; i++)
            finding->mended &= strcmp(after->items[i].kind, finding->kind) != 0;
    }
}

static vn_status fit(vn_check *check, vn_examination *after, const char *path, vn_error *error)
{
    after->split = check->examination.split;
    after->val = check->examination.val;
    after->asked_val = check->examination.asked_val;
    after->only_val = check->examination.only_val;
    after->fine_tuning = check->examination.fine_tuning;
    VN_TRY(fit_config(check, &after->config, error));
    VN_TRY(vn_config_file_text(&after->config, check->config, sizeof check->config, error));
    VN_TRY(examine(after, &(vn_class_list){.count = 0}, &check->reporter, error));
    if (path)
        VN_TRY(vn_file_save(path, check->config, strlen(check->config), error));
    check->report.config = check->config;
    mark_mended(&check->examination.findings, &after->findings);

    vn_error *verdict = &check->verdict;
    size_t problems = count_findings(after, VN_PROBLEM, true);
    if (problems && path)
        vn_error_set(verdict, "Wrote %s, which leaves %zu problem%s; check again with `--config %s` in place of `-o`.",
                     path, problems, vn_plural(problems), path);
    else if (problems)
        vn_error_set(verdict, "The fitted configuration leaves %zu problem%s.", problems, vn_plural(problems));
    else
        vn_error_set(verdict, "Fit to train on with %s%s, which has the fitted sensor, range and classes.",
                     path ? "--config " : "the configuration", path ? path : "");
    return publish(check, after, path, error);
}

vn_status vn_check_fit(vn_check_report *report, const char *path, vn_error *error)
{
    VN_ENTER(error, report);
    vn_check *check = (vn_check *)report;
    if (count_findings(&check->examination, VN_FATAL, false))
        return pass_verdict(check, " No configuration was written.", error);

    vn_examination *after = vn_allocate(1, sizeof *after, error);
    if (!after)
        return VN_NO_MEMORY;

    vn_status status = fit(check, after, path, error);
    free(after->census);
    free(after);
    return status;
}

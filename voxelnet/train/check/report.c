#include "voxelnet/train/check/report.h"

#include <float.h>

#include "core/json.h"

const char *vn_severity_name(vn_severity severity)
{
    return (const char *[]){"note", "problem", "fatal"}[severity];
}

static json_t *number(double value)
{
    return vn_json_float((float)value);
}

static json_t *split_json(const vn_split *split)
{
    if (!split)
        return json_null();

    const vn_split_summary *about = vn_split_about(split);
    return json_pack("{so so so so}", "frames", vn_json_count(about->frame_count), "unlabelled",
                     vn_json_count(about->unlabelled), "unreadable", vn_json_count(about->unreadable), "absent",
                     vn_json_count(about->absent + about->scanless));
}

static json_t *class_json(const vn_examination *e, size_t index)
{
    const vn_census_row *row = &e->census->rows[index];
    json_t *json = vn_json_set(json_object(), "name", vn_json_text(row->name));
    json = vn_json_set(json, "objects", vn_json_count(row->count));
    json = vn_json_set(json, "size",
                       vn_json_triple((float)vn_median(&row->size[0]), (float)vn_median(&row->size[1]),
                                      (float)vn_median(&row->size[2])));
    json = vn_json_set(json, "known", json_boolean(index < e->config.class_count));
    if (index >= e->config.class_count)
        return json;

    const vn_class_survey *seen = &e->survey.classes[index];
    json = vn_json_set(json, "points", number(vn_median(&seen->points)));
    json = vn_json_set(json, "empty", vn_json_count(seen->empty.count));
    json = vn_json_set(json, "out_of_range", vn_json_count(seen->out_of_range.count));
    return vn_json_set(json, "no_anchor", vn_json_count(seen->unmatched.count));
}

static json_t *finding_json(const vn_finding *finding)
{
    json_t *frames = json_array();
    for (size_t i = 0; finding->frames[i]; i++)
        frames = vn_json_append(frames, vn_json_text(finding->frames[i]));
    return json_pack("{ss ss so so}", "severity", vn_severity_name(finding->severity), "kind", finding->kind, "message",
                     vn_json_text(finding->message), "frames", frames);
}

char *vn_check_json(const vn_check_report *report, const char *written, vn_error *error)
{
    const vn_examination *e = vn_examination_of(report);
    json_t *classes = json_array();
    for (size_t i = 0; i < e->census->row_count; i++)
        classes = vn_json_append(classes, class_json(e, i));
    json_t *findings = json_array();
    for (size_t i = 0; i < report->finding_count; i++)
        findings = vn_json_append(findings, finding_json(&report->findings[i]));

    const vn_point_counts *counts = &e->survey.points;
    json_t *points =
        json_pack("{so so so}", "read", vn_json_count(counts->read), "in_range",
                  vn_json_count(vn_points_in_range(counts)), "not_finite", vn_json_count(counts->not_finite));
    json_t *ground = json_pack("{so so so}", "sensor_height", number(e->sensor.height), "tilt", number(e->sensor.tilt),
                               "box_gap", number(vn_median(&e->survey.gaps)));

    json_t *json = vn_json_set(json_object(), "train", split_json(e->only_val ? NULL : e->split));
    json = vn_json_set(json, "val", split_json(e->only_val ? e->split : e->val));
    json = vn_json_set(json, "empty_scans", vn_json_count(e->survey.empty_scans.count));
    json = vn_json_set(json, "background_frames", vn_json_count(e->survey.without_objects.count));
    json = vn_json_set(json, "points", points);
    json = vn_json_set(json, "ground", ground);
    json = vn_json_set(json, "max_intensity", number(e->sensor.peak));
    json = vn_json_set(json, "classes", classes);
    json = vn_json_set(json, "findings", findings);
    json = vn_json_set(json, "output", written ? vn_json_text(written) : json_null());
    json = vn_json_set(json, "trainable", json_boolean(report->trainable));
    json = vn_json_set(json, "verdict", vn_json_text(report->verdict));
    return vn_json_print(json, JSON_REAL_PRECISION(DBL_DIG), error);
}

#include "voxelnet/train/check/diagnosis.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/box.h"
#include "core/memory.h"
#include "core/wording.h"
#include "voxelnet/heads/learning.h"
#include "voxelnet/train/check/fit.h"

static VN_PRINTF(3) void add(vn_findings *findings, vn_finding finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vn_format_list(finding.message, sizeof finding.message, format, arguments);
    va_end(arguments);

    assert(findings->count < VN_COUNT(findings->items));
    findings->items[findings->count++] = finding;
}

#define FINDING(level, ...) ((vn_finding){.severity = (level), .kind = __VA_ARGS__})
#define SEE(cases) .frames = {(cases).frames[0], (cases).frames[1], (cases).frames[2]}

/* A few odd frames or boxes are in every data set. */
static vn_severity by_share(size_t count, size_t total, double share)
{
    return (double)count > share * (double)total && (count > 2 || count == total) ? VN_PROBLEM : VN_NOTE;
}

static void judge_splits(const vn_examination *e, vn_findings *out)
{
    const vn_split_summary *train = vn_split_about(e->split);
    const vn_split_summary *val = e->val ? vn_split_about(e->val) : &(vn_split_summary){0};
    size_t frames = train->frame_count + val->frame_count;
    size_t unreadable = train->unreadable + val->unreadable;
    size_t absent = train->absent + train->scanless + val->absent + val->scanless;
    size_t unlabelled = train->unlabelled + val->unlabelled;
    size_t shared = e->val && !e->asked_val ? vn_split_overlap(e->split, e->val) : 0;

    if (unreadable)
        add(out, FINDING(VN_PROBLEM, "unreadable"),
            "frames left out as unreadable: %zu. Mend the files that the warnings name", unreadable);
    if (absent)
        add(out, FINDING(VN_PROBLEM, "absent"),
            "frames that are listed or labelled but have no scan: %zu. Give the folder or archive with their scans "
            "too, or correct the names; the warnings give the first",
            absent);
    if (unlabelled)
        add(out, FINDING(by_share(unlabelled, frames + unlabelled, 0.5), "unlabelled"),
            "scans left out for having no label file: %zu. Label them, with an empty file where there is nothing to "
            "find; the warnings give the first",
            unlabelled);
    if (shared || train->held_out)
        add(out, FINDING(VN_PROBLEM, "split_overlap"),
            "frames in both the training and the val list: %zu, so %s. List each frame once", shared + train->held_out,
            shared ? "the model will not be scored" : "training leaves them out");
    if (e->only_val)
        add(out, FINDING(VN_PROBLEM, "no_train"),
            "every frame is in the val list, so those were checked. To train, move about four fifths of the ids to "
            "ImageSets/train.txt");
    else if (val->frame_count == 0)
        add(out, FINDING(VN_NOTE, "no_val"),
            "there are no val frames, so training will not score the model. List about a fifth of the ids, from "
            "recordings of their own, in ImageSets/val.txt");
}

/* Returns whether the numbers are such that the rest is worth judging. */
static bool judge_numbers(const vn_examination *e, vn_findings *out)
{
    const vn_point_counts *points = &e->survey.points;
    const double radius = e->sensor.radius;
    const double height = vn_median(&e->survey.heights);
    const size_t before = out->count;

    if (points->read == points->not_finite)
        add(out, FINDING(VN_FATAL, "no_points", SEE(e->survey.empty_scans)),
            "no scan has a point%s. See what `voxelnet info` reads in one",
            vn_split_frame(e->split, 0).has_camera ? " in the camera's view" : "");
    else if (radius > 100)
        add(out, FINDING(VN_FATAL, "scan_units"),
            "the scans are not in metres: half of a scan's points lie over %.0f from its middle, which is %.1f m in "
            "centimetres and %.1f m in millimetres. Divide x, y and z by 100 or 1000",
            radius, radius / 100, radius / 1000);
    else if (e->sensor.offset > 200)
        add(out, FINDING(VN_FATAL, "origin"),
            "the scans lie %.0f m from their origin, as in a map's coordinates. Give points and labels from the "
            "sensor's place in each frame",
            e->sensor.offset);

    if (e->census->objects == 0)
        add(out, FINDING(VN_FATAL, "no_objects", SEE(e->survey.without_objects)),
            "no label file holds an object. Export the labels again, in a format of docs/data.md");
    else if (height > 20)
        add(out, FINDING(VN_FATAL, "label_units"),
            "the labels are not in metres: the median box is %.0f high, which is %.2f m in centimetres and %.2f m in "
            "millimetres. Divide positions and sizes by 100 or 1000",
            height, height / 100, height / 1000);
    return out->count == before;
}

static void judge_sensor(const vn_examination *e, vn_findings *out)
{
    const vn_sensor *stated = &e->stated;
    const vn_sensor *fitted = &e->sensor.fitted;
    const double *turn = fitted->rotation;
    const vn_sensor_parts *estimated = &e->config.estimate;

    const bool levelled = estimated->tilt && !e->sensor.upset;
    if (!levelled && (turn[0] != stated->rotation[0] || turn[1] != stated->rotation[1]))
        add(out, FINDING(VN_PROBLEM, "sensor_tilt", .fittable = true),
            "the ground is %.0f degrees from level. Give --sensor-rotation %g,%g,%g", e->sensor.tilt, turn[0], turn[1],
            turn[2]);
    if (e->sensor.bearing != 0)
        add(out, FINDING(VN_PROBLEM, "sensor_facing", .fittable = true),
            "the objects lie %s, so the sensor's x does not seem to point forward. Give --sensor-rotation %g,%g,%g",
            fabs(e->sensor.bearing) > 90 ? "behind the sensor" : "to one side", turn[0], turn[1], turn[2]);

    if (isnan(e->sensor.height))
        add(out, FINDING(VN_NOTE, "no_ground"),
            "no ground was found within 10 m under the sensor, so its height and tilt are unchecked. Measure them, and "
            "give --sensor-height and --sensor-rotation");
    else if (!estimated->height && fitted->height != stated->height)
        add(out,
            FINDING(fabs(fitted->height - stated->height) > VN_GROUND_TOLERANCE ? VN_PROBLEM : VN_NOTE, "sensor_height",
                    .fittable = true),
            "the sensor is %.2f m above the ground, not %.2f m. Give --sensor-height %.2f", fitted->height,
            stated->height, fitted->height);

    if (fitted->intensity_scale == stated->intensity_scale)
        return;
    if (fitted->intensity_scale == VN_NO_INTENSITY)
        add(out, FINDING(e->sensor.peak > 0 ? VN_PROBLEM : VN_NOTE, "no_intensity", .fittable = true),
            "the scans have no intensity%s. Give --intensity-scale none, so that the model does without",
            e->sensor.peak > 0 ? ", only the same number at every point" : "");
    else
        add(out, FINDING(VN_PROBLEM, "intensity_scale", .fittable = true),
            "intensities reach %g, but are read on a scale of 0 to %g. Give --intensity-scale %g", e->sensor.peak,
            stated->intensity_scale, fitted->intensity_scale);
}

static void judge_scans(const vn_examination *e, vn_findings *out)
{
    const vn_survey *survey = &e->survey;
    size_t frames = vn_split_about(e->split)->frame_count;

    const vn_cases *empty = &survey->empty_scans;
    if (empty->count)
        add(out, FINDING(by_share(empty->count, frames, 0.05), "empty_scans", SEE(*empty)),
            "scans without a point: %zu. Record them again, or take them off the list", empty->count);

    const vn_cases *outside = &survey->scans_out_of_range;
    if (outside->count)
        add(out, FINDING(by_share(outside->count, frames, 0.05), "scans_out_of_range", .fittable = true, SEE(*outside)),
            "scans without a point in range: %zu. Give a --range that holds them", outside->count);

    const vn_cases *thinned = &survey->thinned_scans;
    if (thinned->count)
        add(out, FINDING(by_share(survey->points.thinned, survey->points.used, 0.25), "thinned", SEE(*thinned)),
            "scans that are thinned to %zu voxels: %zu. Raise voxels.max_count or voxels.size in the configuration, or "
            "narrow the range",
            e->config.voxels.max_count, thinned->count);

    const vn_cases *bare = &survey->without_objects;
    if (2 * bare->count > frames)
        add(out, FINDING(VN_NOTE, "background", SEE(*bare)),
            "frames that have no objects, and train as background: %zu. If they are only not labelled yet, remove "
            "their label files",
            bare->count);
}

/* Barriers and benches may well be wider than long. What is as large as a bicycle with its rider is not. */
static bool is_vehicle(const vn_census_row *row)
{
    return fmax(vn_median(&row->size[0]), vn_median(&row->size[1])) > 1.5 && vn_median(&row->size[2]) > 1.2;
}

/* The commonest class of vehicles, or if there are none of any oblong objects; or NULL. */
static const vn_census_row *clearest_heading(const vn_census *census)
{
    const vn_census_row *clearest = NULL;
    size_t most = 0;
    for (const vn_census_row *row = census->rows; row < census->rows + census->row_count; row++) {
        const size_t say = row->count + (is_vehicle(row) ? census->objects : 0);
        if (say > most && vn_is_oblong(vn_median(&row->size[0]), vn_median(&row->size[1]))) {
            most = say;
            clearest = row;
        }
    }
    return clearest;
}

/* Returns whether the labels follow our conventions, as far as they and the points show. */
static bool judge_convention(const vn_examination *e, vn_severity severity, vn_findings *out)
{
    const size_t enough_boxes = 10;
    const vn_survey *survey = &e->survey;
    const double yaw = vn_quantile(&survey->yaws, 0);
    if (survey->yaws.count >= enough_boxes && yaw == vn_quantile(&survey->yaws, 1)) {
        add(out, FINDING(severity, "yaw_zero", SEE(survey->oblong)),
            "every yaw is %g, as when boxes are converted without their rotation, so no heading can be learnt. Export "
            "the labels again with it",
            vn_rounded(yaw, 2));
        return false;
    }

    const vn_census_row *row = clearest_heading(e->census);
    const bool wider_than_long = row && vn_median(&row->size[1]) > vn_median(&row->size[0]);
    const size_t found = vn_misreading_found(survey->evidence);
    if (found < VN_MISREADINGS) {
        const vn_misreading_words words = vn_misreading_words_of(found, wider_than_long);
        add(out, FINDING(severity, words.kind, SEE(survey->misread[found])),
            "%s: of %zu boxes, %zu hold more points once that is corrected, and %zu fewer. %s", words.cause,
            survey->evidence[found].tried, survey->evidence[found].better, survey->evidence[found].worse, words.remedy);
        return false;
    }
    if (wider_than_long && is_vehicle(row)) {
        add(out, FINDING(severity, "length_and_width", SEE(survey->oblong)),
            "length and width seem to be swapped, and yaw turned a quarter to match: the median %s is %.1f m long and "
            "%.1f m wide. Swap them, and add or subtract pi/2 so that yaw is the heading",
            row->name, vn_median(&row->size[0]), vn_median(&row->size[1]));
        return false;
    }
    return true;
}

/* Labels that were made for a camera cover only its view. */
static void judge_sector(const vn_examination *e, vn_findings *out)
{
    const vn_survey *survey = &e->survey;
    size_t start = 0; /* of the longest run of bearings that have no boxes but strays */
    size_t length = 0;
    for (size_t i = 0, run = 0; i < (size_t)2 * VN_BEARINGS; i++) {
        run = survey->boxes_towards[i % VN_BEARINGS] > e->census->objects / 300 ? 0 : run + 1;
        start = run > length ? i + 1 - run : start;
        length = vn_max(length, run);
    }

    size_t points = 0;
    size_t unlabelled = 0;
    for (size_t i = 0; i < VN_BEARINGS; i++) {
        const size_t these = survey->points_towards[(start + i) % VN_BEARINGS];
        points += these;
        unlabelled += i < length ? these : 0;
    }

    const double step = 360.0 / VN_BEARINGS;
    if (e->census->objects >= 100 && 2 * length >= VN_BEARINGS && 4 * unlabelled > points)
        add(out, FINDING(VN_NOTE, "sector"),
            "the labels lie to one side, and %zu%% of the points in range elsewhere, where any object trains as "
            "background. If only that side was labelled, train from a mix file that gives the set \"sector\": [%g, %g]",
            100 * unlabelled / points, vn_wrap_angle((double)(start + length) * step, -180, 360),
            vn_wrap_angle((double)start * step, -180, 360));
}

/* Returns whether the boxes are on their objects. */
static bool judge_boxes(const vn_examination *e, vn_findings *out)
{
    const vn_survey *survey = &e->survey;
    const vn_severity severity = survey->filled.count ? VN_PROBLEM : VN_FATAL;
    if (!judge_convention(e, severity, out))
        return false;
    if (severity == VN_FATAL) {
        add(out, FINDING(severity, "no_points_in_boxes"),
            "no box holds a point. Give labels in their scans' frame and units, in files of the same names");
        return false;
    }

    const double gap = vn_median(&survey->gaps);
    if (fabs(gap) > VN_GROUND_TOLERANCE)
        add(out, FINDING(VN_PROBLEM, "off_ground", SEE(survey->off_ground)),
            "the median box's bottom is %.2f m %s the ground. Unless the objects are so, correct z: it is the box's "
            "centre, in the scan's frame",
            fabs(gap), gap > 0 ? "above" : "under");
    if (survey->doubled.count)
        add(out, FINDING(by_share(survey->doubled.count, e->census->objects, 0.05), "doubled", SEE(survey->doubled)),
            "boxes that repeat another of their frame: %zu. Label each object once", survey->doubled.count);
    judge_sector(e, out);
    return true;
}

static void judge_names(const vn_examination *e, vn_findings *out)
{
    const vn_census *census = e->census;
    const size_t matched = census->wanted;
    const vn_error others = vn_census_listing(census, e->config.class_count);
    if (matched == 0)
        add(out, FINDING(VN_FATAL, "no_class_matches", .fittable = true),
            "no label matches a class of the configuration; the labels are %s. Rename them to its classes with "
            "--class-map FROM=TO, or name those to learn with --classes A,B,C",
            others.message);
    else if (matched < census->objects)
        add(out, FINDING(VN_NOTE, "other_classes"),
            "labels that match no class train as background: %s. Rename or ignore them with --class-map FROM=TO, or to "
            "learn them, name all with --classes A,B,C",
            others.message);

    for (size_t i = 0; matched && i < e->config.class_count; i++)
        if (census->rows[i].count == 0)
            add(out, FINDING(VN_PROBLEM, "class_without_objects", .fittable = true),
                "%s: no label has this name. Leave the class out with --classes A,B,C", census->rows[i].name);
}

static void judge_anchor(const vn_examination *e, size_t index, vn_findings *out)
{
    const vn_class_config *class = &e->config.classes[index];
    const vn_census_row *row = &e->census->rows[index];
    const vn_class_survey *seen = &e->survey.classes[index];
    const double size[3] = {vn_median(&row->size[0]), vn_median(&row->size[1]), vn_median(&row->size[2])};
    const double z = vn_rounded(vn_median(&row->centre[2]), 2);
    bool many_unmatched = by_share(seen->unmatched.count, seen->in_range, 0.25) == VN_PROBLEM;
    if (!vn_anchor_suits(class, row, many_unmatched && !e->fine_tuning ? 1.2 : VN_ANCHOR_RATIO))
        add(out, FINDING(VN_PROBLEM, "anchors", .fittable = true, SEE(seen->unmatched)),
            "%s: the anchors are %g x %g x %g m at z = %g, but the median box is %.2f x %.2f x %.2f m at z = %.2f. "
            "Fit them with `check -o FILE`",
            class->name, class->size[0], class->size[1], class->size[2], class->z, size[0], size[1], size[2], z);
    else if (many_unmatched)
        add(out, FINDING(VN_NOTE, "weak_matches", SEE(seen->unmatched)),
            "%s: %zu of %zu boxes overlap no anchor by %g, and each is learnt by its best anchor alone. For small "
            "objects, lower voxels.size in the configuration; for objects of many sizes, split the class",
            class->name, seen->unmatched.count, seen->in_range, class->negative_iou);
}

static void judge_class(const vn_examination *e, size_t index, vn_severity none_in_range, vn_findings *out)
{
    const vn_census_row *row = &e->census->rows[index];
    const vn_class_survey *seen = &e->survey.classes[index];

    if (by_share(seen->out_of_range.count, row->count, 0.1) == VN_PROBLEM)
        add(out,
            FINDING(seen->in_range ? VN_PROBLEM : none_in_range, "out_of_range", .fittable = true,
                    SEE(seen->out_of_range)),
            "%s: %zu of %zu boxes are out of range, %zu of them behind the sensor, and are not learnt. Widen --range, "
            "or fit it with `check -o FILE`",
            row->name, seen->out_of_range.count, row->count, seen->behind.count);

    if (seen->empty.count && vn_split_frame(e->split, 0).has_sample)
        add(out, FINDING(VN_NOTE, "empty_boxes", SEE(seen->empty)),
            "%s: %zu of %zu boxes hold no point, as nuScenes also labels what the lidar did not see. More hold some "
            "with --sweeps 10",
            row->name, seen->empty.count, row->count);
    else if (seen->empty.count)
        add(out, FINDING(by_share(seen->empty.count, row->count, 0.2), "empty_boxes", SEE(seen->empty)),
            "%s: %zu of %zu boxes hold no point. Remove boxes that the lidar did not see, and if there are many, see "
            "that each label file is that of its scan",
            row->name, seen->empty.count, row->count);
    if (vn_head_has_anchors(&e->config))
        judge_anchor(e, index, out);

    if (row->count < 100)
        add(out, FINDING(VN_NOTE, "few_objects"), "%s: has only %zu box%s. Label some hundreds%s", row->name,
            row->count, row->count == 1 ? "" : "es",
            e->fine_tuning ? " for a model to rely on" : ", or start from a trained model, as with --model shipped");
}

void vn_diagnose(const vn_examination *examination, vn_findings *findings)
{
    judge_splits(examination, findings);
    if (!judge_numbers(examination, findings))
        return;

    judge_sensor(examination, findings);
    judge_scans(examination, findings);
    judge_names(examination, findings);
    if (!judge_boxes(examination, findings))
        return;

    size_t in_range = 0;
    for (size_t i = 0; i < examination->config.class_count; i++)
        in_range += examination->survey.classes[i].in_range;
    for (size_t i = 0; i < examination->config.class_count; i++)
        if (examination->census->rows[i].count)
            judge_class(examination, i, in_range ? VN_PROBLEM : VN_FATAL, findings);
}

#include "tools/checking/checking.h"

#include <math.h>

#include "voxelnet/heads/learning.h"

static void print_split(const char *name, const vn_split *split)
{
    const vn_split_summary *about = vn_split_about(split);
    printf("%-10s %zu frame%s", name, about->frame_count, vn_plural(about->frame_count));
    if (about->unlabelled + about->unreadable + about->absent + about->scanless)
        printf("; left out: %zu unlabelled, %zu unreadable, %zu with no scan", about->unlabelled, about->unreadable,
               about->absent + about->scanless);
    printf("\n");
}

static void print_scans(const vn_examination *e)
{
    const vn_point_counts *points = &e->survey.points;
    size_t frames = vn_split_about(e->split)->frame_count;
    printf("objects    %zu; frames with none: %zu\n", e->census->objects, e->survey.without_objects.count);
    printf("points     %zu a scan, %zu of them in range", points->read / frames, vn_points_in_range(points) / frames);
    if (points->not_finite)
        printf("; %zu in all are not finite", points->not_finite);
    printf("\nrange      %s\n", vn_range_text(e->config.range).text);

    if (!isnan(e->sensor.height))
        printf("ground     %.2f m under the sensor, %.1f degrees from level%s\n", e->sensor.height, e->sensor.tilt,
               e->config.estimate.height || e->config.estimate.tilt ? "; estimated from each scan" : "");
    if (e->survey.gaps.count)
        printf("boxes      the median one's bottom is %+.2f m from the ground\n",
               vn_rounded(vn_median(&e->survey.gaps), 2));
    if (e->sensor.peak > 0 && (e->stated.intensity_scale == VN_NO_INTENSITY || !e->config.encoder.intensity))
        printf("intensity  up to %g, which the configuration ignores\n", e->sensor.peak);
    else if (e->sensor.peak > 0 && e->sensor.fitted.intensity_scale == VN_NO_INTENSITY)
        printf("intensity  the same at every point\n");
    else if (e->sensor.peak > 0 && e->config.estimate.intensity_scale)
        printf("intensity  up to %g, on a scale that is estimated from each scan\n", e->sensor.peak);
    else if (e->sensor.peak > 0)
        printf("intensity  up to %g, on a scale of 0 to %g\n", e->sensor.peak, e->stated.intensity_scale);
}

static void print_classes(const vn_examination *e)
{
    const bool has_anchors = vn_head_has_anchors(&e->config);
    printf("\n%-16s %7s  %-20s %7s %6s %12s%s\n", "class", "objects", "median size, m", "points", "empty",
           "out of range", has_anchors ? " no anchor" : "");
    for (size_t i = 0; i < e->census->row_count; i++) {
        const vn_census_row *row = &e->census->rows[i];
        vn_print("%-16s %7zu", row->name, row->count);
        if (row->count)
            printf("  %6.2f %6.2f %6.2f", vn_median(&row->size[0]), vn_median(&row->size[1]), vn_median(&row->size[2]));

        if (i >= e->config.class_count) {
            printf("  not in the configuration");
        } else if (row->count) {
            const vn_class_survey *seen = &e->survey.classes[i];
            printf(" %7.0f %6zu %12zu", vn_median(&seen->points), seen->empty.count, seen->out_of_range.count);
            if (has_anchors)
                printf(" %9zu", seen->unmatched.count);
        }
        printf("\n");
    }
    printf("\n");
}

static void print_finding(const vn_finding *finding, const char *written)
{
    const char *const *frames = finding->frames;
    if (finding->mended)
        vn_print("mended in %s: %s.", written, finding->message);
    else
        vn_print("%s: %s.", vn_severity_name(finding->severity), finding->message);
    for (size_t i = 0; frames[i]; i++)
        vn_print("%s %s", i ? "," : " See", frames[i]);
    printf("%s\n", frames[0] ? "." : "");
}

void vn_check_report_print(const vn_check_report *report, const char *written)
{
    const vn_examination *e = vn_examination_of(report);
    print_split(e->only_val ? "val" : "train", e->split);
    if (e->val)
        print_split("val", e->val);
    print_scans(e);
    print_classes(e);

    for (vn_severity severity = VN_NOTE; severity <= VN_FATAL; severity++)
        for (size_t i = 0; i < report->finding_count; i++)
            if (report->findings[i].severity == severity)
                print_finding(&report->findings[i], written);
    vn_print("%s%s\n", report->finding_count ? "\n" : "", report->verdict);
}

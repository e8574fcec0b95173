#include "datasets/borrowed.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/points.h"
#include "core/random.h"
#include "datasets/labels/formats.h"
#include "datasets/split.h"

typedef struct {
    vn_split split;
    const vn_labelled_scan *scans;
    char ids[][24];
} borrowed_split;

static const borrowed_split *borrowed(const vn_split *split)
{
    return (const borrowed_split *)split;
}

static vn_frame_summary frame_of(const vn_split *split, size_t frame)
{
    const vn_labelled_scan *scan = &borrowed(split)->scans[frame];
    return (vn_frame_summary){.id = borrowed(split)->ids[frame],
                              .point_count = scan->points.count,
                              .label_count = scan->box_count,
                              .has_intensity = vn_points_have_intensity(&scan->points),
                              .labelled = true};
}

static vn_status read_points(const vn_split *split, size_t frame, vn_point *points, vn_error *error)
{
    (void)error;
    vn_points_unpack(&borrowed(split)->scans[frame].points, points);
    return VN_OK;
}

static vn_status read_extras(const vn_split *split, size_t frame, float *extras, vn_error *error)
{
    (void)error;
    const vn_points *points = &borrowed(split)->scans[frame].points;
    for (size_t i = 0; i < points->count * split->summary.extra_count; i++)
        extras[i] = points->extras[i];
    return VN_OK;
}

static vn_status label_of(const vn_labelled_box *given, vn_label *label, vn_error *error)
{
    const vn_box *box = &given->box;
    if (!isfinite((double)box->x + box->y + box->z + box->length + box->width + box->height + box->yaw))
        return VN_FAIL(error, VN_BAD_INPUT, "a value is not finite; correct or remove the object");

    VN_TRY(vn_label_from_name(vn_field_of(given->name ? given->name : ""), label, error));
    const vn_stated_box stated = {{box->x, box->y, box->z}, {box->length, box->width, box->height}, {0, 0, box->yaw}};
    return vn_label_set_box(label, &stated, error);
}

static vn_status read_labels(const vn_split *split, size_t frame, vn_label *labels, vn_error *error)
{
    const vn_labelled_scan *scan = &borrowed(split)->scans[frame];
    for (size_t i = 0; i < scan->box_count; i++)
        VN_TRY(label_of(&scan->boxes[i], &labels[i], error));
    return VN_OK;
}

static void close_split(vn_split *split)
{
    free(split);
}

static const vn_split_kind borrowed_kind = {frame_of, read_points, read_extras, read_labels, close_split};

static vn_status check_scan(const vn_labelled_scan *scan, const vn_sensor *sensor, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(scan, error));
    VN_TRY(vn_points_check(&scan->points, error));
    if (sensor)
        VN_TRY(vn_points_check_scale(&scan->points, sensor, error));
    if (scan->box_count > VN_MAX_OBJECTS)
        return VN_FAIL(error, VN_BAD_INPUT, "it has %zu boxes; the limit is %d", scan->box_count, VN_MAX_OBJECTS);
    if (scan->box_count && !scan->boxes)
        return VN_FAIL(error, VN_BAD_INPUT, "it has %zu boxes, but no array of them", scan->box_count);
    return VN_OK;
}

static vn_status add_scan(vn_split_summary *summary, const vn_labelled_scan *scan, const vn_sensor *sensor,
                          vn_error *error)
{
    VN_TRY(check_scan(scan, sensor, error));
    VN_TRY(vn_points_check_extras(&scan->points, summary->extra_features, error));
    uint64_t hash = vn_mix(summary->fingerprint + scan->points.count);
    for (size_t i = 0; i < scan->points.count; i++) {
        vn_point point = vn_points_at(&scan->points, i);
        hash = vn_hash(hash, &point, sizeof point);
        for (size_t extra = 0; extra < summary->extra_count; extra++)
            hash = vn_hash(hash, &scan->points.extras[i * summary->extra_count + extra], sizeof(float));
    }

    for (size_t i = 0; i < scan->box_count; i++) {
        vn_label label;
        if (label_of(&scan->boxes[i], &label, error) != VN_OK) {
            vn_error_prefix(error, "box %zu", i);
            return VN_BAD_INPUT;
        }
        hash = vn_hash(hash, &label, sizeof label);
    }

    summary->fingerprint = hash;
    summary->max_points = vn_max(summary->max_points, scan->points.count);
    summary->max_labels = vn_max(summary->max_labels, scan->box_count);
    return VN_OK;
}

vn_status vn_split_of_scans(const vn_labelled_scan *scans, size_t count, const vn_sensor *sensor,
                            const char *extra_features, vn_split **split, vn_error *error)
{
    *split = NULL;
    if (!scans || count == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "there are no scans to train on");
    if (count > INT32_MAX)
        return VN_FAIL(error, VN_BAD_INPUT, "there are %zu scans; the limit is %d", count, INT32_MAX);

    borrowed_split *made = NULL;
    vn_split_summary summary = {.frame_count = count, .bytes = sizeof *made + count * sizeof *made->ids};
    VN_TRY(vn_split_name_extras(&summary, extra_features, error));
    for (size_t i = 0; i < count; i++) {
        if (add_scan(&summary, &scans[i], sensor, error) != VN_OK) {
            vn_error_prefix(error, "scan %zu", i);
            return VN_BAD_INPUT;
        }
    }

    made = vn_allocate(summary.bytes, 1, error);
    if (!made)
        return VN_NO_MEMORY;
    made->split = (vn_split){&borrowed_kind, .summary = summary};
    made->scans = scans;
    for (size_t i = 0; i < count; i++)
        snprintf(made->ids[i], sizeof *made->ids, "%zu", i);
    *split = &made->split;
    return VN_OK;
}

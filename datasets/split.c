#include "datasets/split.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "datasets/points/points.h"
#include "datasets/store/ids.h"

vn_status vn_split_name_extras(vn_split_summary *summary, const char *names, vn_error *error)
{
    const int length = snprintf(summary->extra_features, sizeof summary->extra_features, "%s", names ? names : "");
    summary->extra_count = vn_extra_count(names);
    if ((size_t)length >= sizeof summary->extra_features || summary->extra_count > VN_MAX_EXTRAS)
        return VN_FAIL(error, VN_BAD_INPUT, "extra_features may have %d names in %zu bytes", VN_MAX_EXTRAS,
                       sizeof summary->extra_features - 1);
    return VN_OK;
}

void vn_split_close(vn_split *split)
{
    if (split)
        split->kind->close(split);
}

const vn_split_summary *vn_split_about(const vn_split *split)
{
    return &split->summary;
}

size_t vn_split_scan_bytes(const vn_split *split)
{
    return split->summary.max_points * (sizeof(vn_point) + split->summary.extra_count * sizeof(float));
}

vn_status vn_split_check_room(const vn_split *split, size_t copies, size_t room, vn_error *error)
{
    for (size_t frame = 0; frame < vn_split_count(split); frame++) {
        if (vn_split_frame(split, frame).point_count < split->summary.max_points)
            continue;

        vn_error name;
        vn_error_set(&name, "scan %s, of %zu points", vn_split_id(split, frame), split->summary.max_points);
        return vn_check_room(name.message, (uint64_t)copies * vn_split_scan_bytes(split), room, error);
    }
    return VN_OK;
}

vn_frame_summary vn_split_frame(const vn_split *split, size_t frame)
{
    return split->kind->frame(split, frame);
}

vn_status vn_split_read_points(const vn_split *split, size_t frame, vn_point *points, vn_error *error)
{
    return split->kind->read_points(split, frame, points, error);
}

vn_status vn_split_read_extras(const vn_split *split, size_t frame, float *extras, vn_error *error)
{
    return split->summary.extra_count ? split->kind->read_extras(split, frame, extras, error) : VN_OK;
}

vn_status vn_split_read_labels(const vn_split *split, size_t frame, vn_label *labels, vn_error *error)
{
    VN_TRY(split->kind->read_labels(split, frame, labels, error));
    for (size_t i = 0; i < vn_split_frame(split, frame).label_count; i++)
        vn_class_map_apply(&split->class_map, &labels[i]);
    return VN_OK;
}

size_t vn_split_count(const vn_split *split)
{
    return split ? split->summary.frame_count : 0;
}

const char *vn_split_id(const vn_split *split, size_t frame)
{
    return frame < vn_split_count(split) ? vn_split_frame(split, frame).id : NULL;
}

size_t vn_split_shared_ids(const vn_split *split, const vn_split *other, bool *shared)
{
    size_t count = 0;
    for (size_t i = 0, j = 0; i < vn_split_count(split) && j < vn_split_count(other);) {
        const int order = vn_id_compare(vn_split_id(split, i), vn_split_id(other, j));
        if (order == 0 && shared)
            shared[j] = true;
        count += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return count;
}

static vn_status load(const vn_split *split, size_t frame, vn_labelled_scan *scan, vn_error *error)
{
    if (frame >= vn_split_count(split))
        return VN_FAIL(error, VN_BAD_INPUT, "there is no frame %zu in a split of %zu", frame, vn_split_count(split));
    const vn_frame_summary about = vn_split_frame(split, frame);
    if (about.label_format == VN_LABELS_KITTI && !about.has_camera)
        return VN_FAIL(error, VN_BAD_INPUT, "frame %s: KITTI's labels give no boxes without calib/ID.txt", about.id);

    /* The labels, which hold the boxes' names, lie after the boxes. */
    vn_scan cloud = {.has_intensity = about.has_intensity};
    const vn_status allocated = vn_scan_allocate(&cloud, about.point_count, split->summary.extra_count, error);
    vn_labelled_box *boxes = vn_allocate(about.label_count, sizeof *boxes + sizeof(vn_label), error);
    scan->points = vn_scan_points(&cloud);
    scan->boxes = boxes;
    if (allocated != VN_OK || !boxes)
        return VN_NO_MEMORY;

    vn_label *labels = (vn_label *)(boxes + about.label_count);
    VN_TRY(vn_split_read_points(split, frame, cloud.points, error));
    VN_TRY(vn_split_read_extras(split, frame, cloud.extras, error));
    VN_TRY(vn_split_read_labels(split, frame, labels, error));
    for (size_t i = 0; i < about.label_count; i++)
        if (!labels[i].dont_care)
            boxes[scan->box_count++] = (vn_labelled_box){labels[i].box, labels[i].name};
    return VN_OK;
}

vn_status vn_split_load(const vn_split *split, size_t frame, vn_labelled_scan *scan, vn_error *error)
{
    VN_ENTER(error, scan);
    *scan = (vn_labelled_scan){0};
    VN_REQUIRE(error, split);

    vn_status status = load(split, frame, scan, error);
    if (status != VN_OK)
        vn_labelled_scan_free(scan);
    return status;
}

void vn_labelled_scan_free(vn_labelled_scan *scan)
{
    if (!scan)
        return;

    vn_points_free(&scan->points);
    free((void *)scan->boxes);
    *scan = (vn_labelled_scan){0};
}

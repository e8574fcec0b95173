/* From tracklets to frames. In KITTI's own files l, w and h are the length, width and height, and tz is the bottom. In
 * CVAT's they are w, h and l, and tz is the centre. */
#include "datasets/labels/formats.h"
#include "datasets/labels/tables.h"

/* The number of poses in earlier frames. */
static size_t poses_before(const vn_tracklets *tracklets, size_t frame)
{
    size_t low = 0;
    for (size_t high = tracklets->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (tracklets->poses[middle].frame < frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static vn_status add_pose(const vn_tracklets *tracklets, const vn_tracklet_pose *pose, vn_labels *labels,
                          vn_error *error)
{
    /* CVAT fills the gaps in a track with such poses. */
    if (pose->out_of_image && !tracklets->from_kitti)
        return VN_OK;

    const float *t = pose->translation;
    const float *r = pose->rotation;
    const vn_stated_box kittis = {{t[0], t[1], t[2] + pose->h / 2.0}, {pose->l, pose->w, pose->h}, {r[0], r[1], r[2]}};
    const vn_stated_box cvats = {{t[0], t[1], t[2]}, {pose->w, pose->h, pose->l}, {r[0], r[1], r[2]}};

    vn_label label;
    VN_TRY(vn_label_from_name(vn_field_of(tracklets->names[pose->name]), &label, error));
    VN_TRY(vn_label_set_box(&label, tracklets->from_kitti ? &kittis : &cvats, error));
    return vn_labels_add(labels, &label, error);
}

vn_status vn_tracklets_give(const vn_tracklets *tracklets, const char *name, size_t frame, vn_field path,
                            const vn_frame_sink *sink, vn_error *error)
{
    vn_labels labels = {0};
    vn_error problem;
    vn_status status = VN_OK;
    const size_t end = poses_before(tracklets, frame + 1);
    for (size_t i = poses_before(tracklets, frame); i < end && status == VN_OK; i++) {
        status = add_pose(tracklets, &tracklets->poses[i], &labels, &problem);
        if (status != VN_OK)
            vn_error_prefix(&problem, "%s: tracklet %zu in frame %zu", name, (size_t)tracklets->poses[i].tracklet + 1,
                            frame);
    }

    if (status == VN_NO_MEMORY)
        *error = problem;
    else
        status = sink->take(sink->context, path, &labels, status == VN_OK ? NULL : &problem, error);
    vn_labels_free(&labels);
    return status;
}

vn_status vn_tracklets_give_listed(const vn_tracklets *tracklets, const char *name, vn_text list,
                                   const vn_frame_sink *sink, vn_error *error)
{
    size_t given = 0;
    while (vn_text_next_line(&list)) {
        size_t frame;
        vn_field path = list.line;
        VN_TRY(vn_text_count(&list, vn_field_trim(vn_field_take_word(&path, " \t,;"), "\""), &frame, error));
        path = vn_field_trim(path, " \t,;\"");
        if (!path.length)
            return VN_TEXT_FAIL(&list, error, "needs a frame's number and then its name");

        given += poses_before(tracklets, frame + 1) - poses_before(tracklets, frame);
        if (given > tracklets->count)
            return VN_TEXT_FAIL(&list, error, "a frame's number is listed twice; keep one");
        VN_TRY(vn_tracklets_give(tracklets, name, frame, path, sink, error));
    }
    if (given < tracklets->count)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: lacks frames that have tracklets; it is cut short, or another export's", list.name);
    return VN_OK;
}

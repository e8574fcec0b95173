#include "datasets/store/annotations.h"

#include <stdlib.h>

static vn_status copy_labels(const vn_bytes *bytes, vn_labels *labels, vn_error *error)
{
    labels->format = VN_LABELS_BOXES;
    for (size_t i = 0; i < bytes->size / sizeof(vn_label); i++)
        VN_TRY(vn_labels_add(labels, (const vn_label *)(const void *)bytes->data + i, error));
    return VN_OK;
}

static vn_status parse(const vn_entry *entry, const char *name, const vn_bytes *bytes, vn_annotations *into,
                       vn_error *error)
{
    switch (entry->role) {
    case VN_ROLE_CALIBRATION:
        return vn_calibration_parse(name, bytes, &into->calibration, error);
    case VN_ROLE_IMAGE:
        memcpy(&into->calibration.camera.width, bytes->data, sizeof(uint32_t));
        memcpy(&into->calibration.camera.height, bytes->data + sizeof(uint32_t), sizeof(uint32_t));
        return VN_OK;
    case VN_ROLE_CLASSES:
        return vn_labelcloud_parse_classes(name, bytes, &into->context, error);
    default:
        return entry->derived ? copy_labels(bytes, &into->labels, error)
                              : vn_labels_parse(name, bytes, &into->context, &into->labels, error);
    }
}

static vn_status parse_if_any(const vn_catalog *catalog, const vn_entry *entry, vn_annotations *into, vn_error *error)
{
    if (!entry)
        return VN_OK;

    vn_bytes bytes;
    VN_TRY(vn_catalog_load(catalog, entry, &bytes, error));
    const vn_path name = vn_catalog_name(catalog, entry);
    into->context.memory = vn_catalog_room(catalog);
    vn_status status = parse(entry, name.text, &bytes, into, error);
    free(bytes.data);
    return status;
}

static vn_status parse_labels(const vn_catalog *catalog, const vn_frame_files *frame, vn_annotations *into,
                              vn_error *error)
{
    VN_TRY(parse_if_any(catalog, frame->of[VN_ROLE_CLASSES], into, error));
    return parse_if_any(catalog, frame->of[VN_ROLE_LABELS], into, error);
}

vn_status vn_frame_parse(const vn_catalog *catalog, const vn_frame_files *frame, bool labels, vn_annotations *stated,
                         vn_error *error)
{
    *stated = (vn_annotations){.labels = stated->labels};
    vn_labels_clear(&stated->labels);
    if (labels)
        VN_TRY(parse_labels(catalog, frame, stated, error));

    const vn_entry *label_file = frame->of[VN_ROLE_LABELS];
    if (label_file && label_file->layout == VN_LAYOUT_WAYMO)
        stated->context.rows = VN_ROWS_WAYMO;

    /* In the other layouts labels go all around, so a calibration that lies by is only for placing KITTI's rows. */
    const bool kitti = vn_frame_is_kitti(frame);
    if (!frame->of[VN_ROLE_CALIBRATION] || (!kitti && stated->labels.format != VN_LABELS_KITTI))
        return VN_OK;

    vn_calibration *calibration = &stated->calibration;
    VN_TRY(parse_if_any(catalog, frame->of[VN_ROLE_CALIBRATION], stated, error));
    stated->has_camera = !calibration->is_dummy;
    if (stated->has_camera && kitti && calibration->projects && stated->context.rows != VN_ROWS_WAYMO)
        return parse_if_any(catalog, frame->of[VN_ROLE_IMAGE], stated, error);

    calibration->camera.width = calibration->camera.height = 0;
    return VN_OK;
}

vn_status vn_frame_parse_labels(const vn_catalog *catalog, const vn_frame_files *frame, const vn_camera *camera,
                                vn_labels *labels, vn_error *error)
{
    vn_annotations into = {.context.camera = camera, .labels = *labels};
    const vn_status status = parse_labels(catalog, frame, &into, error);
    *labels = into.labels;
    return status;
}

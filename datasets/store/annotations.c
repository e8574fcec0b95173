#include "datasets/store/annotations.h"

#include <stdlib.h>

/* What the files of one frame add up to. */
typedef struct {
    vn_camera *camera;
    vn_label_context context;
    vn_labels *labels;
} annotations;

static vn_status parse(vn_role role, const char *name, const vn_bytes *bytes, annotations *into, vn_error *error)
{
    switch (role) {
    case VN_ROLE_CALIBRATION:
        return vn_camera_parse(name, bytes, into->camera, error);
    case VN_ROLE_IMAGE:
        return vn_camera_fit_image(name, bytes, into->camera, error);
    case VN_ROLE_CLASSES:
        return vn_labelcloud_parse_classes(name, bytes, &into->context.angles, error);
    default:
        return vn_labels_parse(name, bytes, &into->context, into->labels, error);
    }
}

static vn_status parse_if_any(const vn_catalog *catalog, const vn_entry *entry, annotations *into, vn_error *error)
{
    if (!entry)
        return VN_OK;

    vn_bytes bytes;
    VN_TRY(vn_catalog_load(catalog, entry, &bytes, error));
    const vn_path name = vn_catalog_name(catalog, entry);
    vn_status status = parse((vn_role)entry->role, name.text, &bytes, into, error);
    free(bytes.data);
    return status;
}

vn_status vn_frame_parse_camera(const vn_catalog *catalog, const vn_frame_files *frame, vn_camera *camera,
                                vn_error *error)
{
    annotations into = {.camera = camera};
    VN_TRY(parse_if_any(catalog, frame->of[VN_ROLE_CALIBRATION], &into, error));
    return parse_if_any(catalog, frame->of[VN_ROLE_IMAGE], &into, error);
}

vn_status vn_frame_parse_labels(const vn_catalog *catalog, const vn_frame_files *frame, const vn_camera *camera,
                                vn_labels *labels, vn_error *error)
{
    annotations into = {.context.camera = camera, .labels = labels};
    VN_TRY(parse_if_any(catalog, frame->of[VN_ROLE_CLASSES], &into, error));
    return parse_if_any(catalog, frame->of[VN_ROLE_LABELS], &into, error);
}

/* A scene of SUSTechPOINTS. It takes boxes with one id for one object, so boxes that were not tracked never share one.
 */
#include <inttypes.h>

#include "tools/export/export.h"

static json_t *object_json(const vn_box *box, const char *name, uint64_t id)
{
    return json_pack("{so so s{so so so}}", "obj_id", json_sprintf("%" PRIu64, id), "obj_type", vn_json_text(name),
                     "psr", "position", vn_export_xyz(box->x, box->y, box->z), "rotation",
                     vn_export_xyz(0, 0, box->yaw), "scale", vn_export_xyz(box->length, box->width, box->height));
}

static vn_status add(vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    VN_TRY(vn_export_pcd(export, "lidar", frame->scan, error));

    json_t *objects = json_array();
    for (size_t i = 0; objects && i < frame->count; i++) {
        const vn_detection *found = &frame->boxes[i];
        const uint64_t id = frame->tracks ? frame->tracks[i].id : export->boxes + i + 1;
        objects = vn_json_append(objects, object_json(&found->box, export->classes->names[found->class_index], id));
    }
    return vn_export_save_json(export, "label", frame->scan->name, objects, error);
}

const vn_export_format vn_sustechpoints_export = {"model-labelled frame", vn_export_open_empty, add,
                                                  .advice = "put that folder in SUSTechPOINTS' data/, as a scene"};

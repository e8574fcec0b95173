/* labelCloud's centroid_abs, in the folders of its default configuration. It takes the rotations by their order. */
#include "tools/export/export.h"
#include "tools/outputs.h"

static json_t *classes_json(const vn_class_list *classes)
{
    static const char *const colours[] = {"#ffb000", "#ff5c93", "#3ddc84", "#40c4ff", "#b388ff", "#ff6e40"};
    json_t *list = json_array();
    for (size_t i = 0; list && i < classes->count; i++)
        list = vn_json_append(list, json_pack("{so si ss}", "name", vn_json_text(classes->names[i]), "id", (int)i,
                                              "color", colours[i % VN_COUNT(colours)]));
    return json_pack("{so si ss ss}", "classes", list, "default", 0, "type", "object_detection", "format",
                     "centroid_abs");
}

static json_t *object_json(const vn_box *box, const char *name)
{
    const float degrees = (float)fmod(box->yaw * 180 / M_PI + 360, 360);
    return json_pack("{so so s{so so so} so}", "name", vn_json_text(name), "centroid",
                     vn_export_xyz(box->x, box->y, box->z), "dimensions", "length", vn_json_float(box->length), "width",
                     vn_json_float(box->width), "height", vn_json_float(box->height), "rotations",
                     vn_export_xyz(0, 0, degrees));
}

static vn_status add(vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    if (export->frames == 0)
        VN_TRY(vn_export_save_json(export, "labels", "_classes", classes_json(export->classes), error));
    VN_TRY(vn_export_pcd(export, "pointclouds", frame->scan, error));

    const vn_path file = vn_output_name(frame->scan->name, ".pcd");
    vn_path path;
    VN_TRY(vn_path_format(&path, error, "pointclouds/%s", file.text));

    json_t *objects = json_array();
    for (const vn_detection *found = frame->boxes; objects && found < frame->boxes + frame->count; found++)
        objects = vn_json_append(objects, object_json(&found->box, export->classes->names[found->class_index]));
    return vn_export_save_json(export, "labels", frame->scan->name,
                               json_pack("{ss so so so}", "folder", "pointclouds", "filename", vn_json_text(file.text),
                                         "path", vn_json_text(path.text), "objects", objects),
                               error);
}

const vn_export_format vn_labelcloud_export = {"model-labelled frame", vn_export_open_empty, add,
                                               .advice = "start labelCloud in that folder"};

/* Datumaro's own format, which CVAT calls Datumaro 3D. One file has every frame's boxes, and grows as they come. */
#include "tools/export/export.h"
#include "tools/outputs.h"

static json_t *categories_json(const vn_class_list *classes)
{
    json_t *labels = json_array();
    for (size_t i = 0; labels && i < classes->count; i++)
        labels = vn_json_append(
            labels, json_pack("{so ss s[]}", "name", vn_json_text(classes->names[i]), "parent", "", "attributes"));
    return json_pack("{s{so s[s]}}", "label", "labels", labels, "attributes", "occluded");
}

/* CVAT joins boxes into a track only if they have both of its attributes. */
static json_t *cuboid_json(const vn_detection *found, const vn_track *track, size_t id)
{
    const vn_box *box = &found->box;
    json_t *attributes = json_pack("{sb}", "occluded", false);
    if (track)
        attributes =
            vn_json_set(vn_json_set(attributes, "track_id", vn_json_count(track->id)), "keyframe", json_true());
    return json_pack("{so ss so si si so so so}", "id", vn_json_count(id), "type", "cuboid_3d", "attributes",
                     attributes, "group", 0, "label_id", (int)found->class_index, "position",
                     vn_json_triple(box->x, box->y, box->z), "rotation", vn_json_triple(0, 0, box->yaw), "scale",
                     vn_json_triple(box->length, box->width, box->height));
}

static json_t *item_json(const vn_export *export, const vn_export_frame *frame)
{
    json_t *cuboids = json_array();
    for (size_t i = 0; cuboids && i < frame->count; i++)
        cuboids = vn_json_append(
            cuboids, cuboid_json(&frame->boxes[i], frame->tracks ? &frame->tracks[i] : NULL, export->boxes + i));
    return json_pack("{so so s{so} s{so}}", "id", vn_json_text(vn_output_name(frame->scan->name, "").text),
                     "annotations", cuboids, "attr", "frame", vn_json_count(export->frames), "point_cloud", "path",
                     vn_json_text(vn_output_name(frame->scan->name, ".pcd").text));
}

/* Media type 6 is point clouds. Older versions look for "info", and newer ones for "infos". */
static vn_status begin(vn_export *export, vn_error *error)
{
    VN_TRY(vn_export_open_index(export, "annotations", "default", ".json", error));
    VN_TRY(vn_export_put_text(&export->index,
                              "{\"dm_format_version\": \"1.0\", \"media_type\": 6, \"info\": {}, \"infos\": {},\n"
                              "\"categories\": ",
                              error));
    VN_TRY(vn_export_put_json(&export->index, categories_json(export->classes), 0, error));
    return vn_export_put_text(&export->index, ",\n\"items\": [\n", error);
}

static vn_status add(vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    VN_TRY(vn_export_pcd(export, "point_clouds/default", frame->scan, error));
    VN_TRY(export->has_index ? vn_export_put_text(&export->index, ",\n", error) : begin(export, error));
    return vn_export_put_json(&export->index, item_json(export, frame), 0, error);
}

const vn_export_format vn_datumaro_export = {
    "model-labelled frame", vn_export_open_empty, add, .index_end = "\n]}\n",
    .advice = "for CVAT, zip what is in that folder, and import it into a project as Datumaro 3D"};

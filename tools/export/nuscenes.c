/* nuScenes' results file, as its benchmark takes it. It has every sample's boxes, and grows as they come. */
#include "datasets/labels/nuscenes.h"

#include "tools/export/export.h"

static bool is_among_best(const vn_export_frame *frame, size_t index)
{
    const float score = frame->boxes[index].score;
    size_t better = 0;
    for (size_t i = 0; i < frame->count; i++)
        better += frame->boxes[i].score > score || (frame->boxes[i].score == score && i < index);
    return better < VN_MAX_NUSCENES_RESULTS;
}

static json_t *sample_json(const vn_export *export, const vn_export_frame *frame)
{
    json_t *boxes = json_array();
    for (size_t i = 0; boxes && i < frame->count; i++) {
        const vn_detection *found = &frame->boxes[i];
        const vn_label label = vn_label_of(export->classes->names[found->class_index], &found->box, found->score);
        vn_nuscenes_result result;
        if (is_among_best(frame, i) &&
            vn_nuscenes_result_of(&label, frame->velocities ? frame->velocities[i] : NULL, frame->sample, &result))
            boxes = vn_json_append(boxes, vn_nuscenes_result_json(&result, frame->sample));
    }
    return vn_json_set(json_object(), frame->sample->token, boxes);
}

static vn_status begin(vn_export *export, vn_error *error)
{
    VN_TRY(vn_export_open_index(export, ".", "results", ".json", error));
    return vn_export_put_text(&export->index,
                              "{\"meta\": {\"use_camera\": false, \"use_lidar\": true, \"use_radar\": false, "
                              "\"use_map\": false, \"use_external\": false},\n\"results\": {\n",
                              error);
}

static vn_status add(vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    if (!frame->sample)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%.700s: is in none of nuScenes' tables, which --format nuscenes needs; give the data as it is "
                       "downloaded, with a folder such as v1.0-trainval",
                       frame->scan->name);

    VN_TRY(export->has_index ? vn_export_put_text(&export->index, ",\n", error) : begin(export, error));
    return vn_export_put_json(&export->index, sample_json(export, frame), JSON_EMBED, error);
}

const vn_export_format vn_nuscenes_export = {
    "sample", vn_export_open_empty, add, .index_end = "\n}}\n",
    .advice = "results.json has the boxes of nuScenes' ten classes. Before you submit it, set its use_external if the "
              "model has learnt from other data, as the shipped one has"};

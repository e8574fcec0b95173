/* nuScenes' results file: {"meta": {...}, "results": {SAMPLE TOKEN: [BOX, ...], ...}}. */
#include <math.h>
#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "datasets/labels/nuscenes.h"
#include "datasets/labels/rows.h"

json_t *vn_nuscenes_result_json(const vn_nuscenes_result *result, const vn_nuscenes_sample *sample)
{
    const vn_nuscenes_box *box = &result->box;
    const float *q = box->rotation;
    return json_pack("{ss s[fff] so so s[oo] ss so ss}", "sample_token", sample->token, "translation", box->centre[0],
                     box->centre[1], box->centre[2], "size", vn_json_triple(box->size[0], box->size[1], box->size[2]),
                     "rotation", vn_json_append(vn_json_triple(q[0], q[1], q[2]), vn_json_float(q[3])), "velocity",
                     vn_json_float(box->velocity[0]), vn_json_float(box->velocity[1]), "detection_name",
                     vn_nuscenes_class_name(box->kind), "detection_score", vn_json_float((float)result->score),
                     "attribute_name", vn_nuscenes_attribute_name(box->attribute));
}

bool vn_is_nuscenes_results(const char *path)
{
    vn_error ignored;
    vn_file file;
    if (vn_file_open(path, &file, &ignored) != VN_OK)
        return false;

    char start[4096] = "";
    const size_t size = file.size < sizeof start ? (size_t)file.size : sizeof start - 1;
    const vn_status status = vn_file_read(&file, 0, start, size, &ignored);
    vn_file_close(&file);
    return status == VN_OK && (strstr(start, "\"results\"") || strstr(start, "\"meta\"")) && !strstr(start, "\"scan\"");
}

static vn_status read_velocity(const json_t *array, float velocity[2], vn_error *error)
{
    for (size_t i = 0; i < 2; i++) {
        const json_t *number = json_array_get(array, i);
        if (json_array_size(array) != 2 || !(json_is_number(number) || json_is_null(number)) ||
            fabs(json_number_value(number)) > VN_MAX_MAGNITUDE)
            return VN_FAIL(error, VN_BAD_INPUT, "needs \"velocity\": two numbers, in m/s along the global x and y");
        velocity[i] = json_is_null(number) ? NAN : (float)json_number_value(number);
    }
    return VN_OK;
}

static vn_status read_result(const json_t *object, const char *token, vn_nuscenes_result *result, vn_error *error)
{
    vn_nuscenes_box *box = &result->box;
    VN_TRY(vn_nuscenes_read_box(object, box, error));
    VN_TRY(read_velocity(json_object_get(object, "velocity"), box->velocity, error));

    const char *own_token = json_string_value(json_object_get(object, "sample_token"));
    const char *name = json_string_value(json_object_get(object, "detection_name"));
    const char *attribute = json_string_value(json_object_get(object, "attribute_name"));
    const json_t *score = json_object_get(object, "detection_score");
    const json_t *points = json_object_get(object, "num_pts");
    box->kind = (uint8_t)vn_nuscenes_class_of(name ? name : "");
    box->attribute = (uint8_t)vn_nuscenes_attribute_of(attribute ? attribute : "");
    box->is_empty = json_is_number(points) && json_number_value(points) == 0;
    result->score = json_number_value(score);

    if (own_token && strcmp(own_token, token) != 0)
        return VN_FAIL(error, VN_BAD_INPUT, "its \"sample_token\" is that of another sample");
    if (box->kind >= VN_NUSCENES_CLASSES)
        return VN_FAIL(error, VN_BAD_INPUT, "needs a \"detection_name\" among nuScenes' ten classes, such as \"car\"");
    if (box->attribute == VN_UNKNOWN_ATTRIBUTE)
        return VN_FAIL(error, VN_BAD_INPUT, "needs an \"attribute_name\" such as \"vehicle.parked\", or an empty one");
    if (!json_is_number(score) || fabs(result->score) > VN_MAX_MAGNITUDE)
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"detection_score\": a number, without quotes");
    return VN_OK;
}

typedef struct {
    vn_nuscenes_take *take;
    void *context;
    vn_nuscenes_result results[VN_MAX_NUSCENES_RESULTS];
} results_reader;

static vn_status read_sample(void *context, const json_t *member, vn_error *error)
{
    results_reader *reader = context;
    const char *token = json_string_value(json_array_get(member, 0));
    const json_t *boxes = json_array_get(member, 1);
    if (!token || !json_is_array(boxes) || json_array_size(boxes) > VN_MAX_NUSCENES_RESULTS)
        return VN_FAIL(error, VN_BAD_INPUT, "a sample's token must be followed by an array of up to %d boxes",
                       VN_MAX_NUSCENES_RESULTS);

    for (size_t i = 0; i < json_array_size(boxes); i++) {
        const vn_status status = read_result(json_array_get(boxes, i), token, &reader->results[i], error);
        if (status != VN_OK) {
            vn_error_prefix(error, "box %zu", i + 1);
            return status;
        }
    }
    return reader->take(reader->context, token, reader->results, json_array_size(boxes), error);
}

vn_status vn_nuscenes_read_results(vn_excerpt text, vn_nuscenes_take *take, void *context, vn_error *error)
{
    if (text.size > VN_MAX_TABLE_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is larger than the limit of %d GiB", text.name,
                       (int)(VN_MAX_TABLE_BYTES >> 30));

    results_reader *reader = vn_allocate(1, sizeof *reader, error);
    if (!reader)
        return VN_NO_MEMORY;
    reader->take = take;
    reader->context = context;

    const vn_status status = vn_json_walk_members(text, "results", read_sample, reader, error);
    free(reader);
    return status;
}

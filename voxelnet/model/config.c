#include "voxelnet/model/config.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/file.h"
#include "core/schema.h"
#include "voxelnet/model/presets.h"

#define WITHIN(least, most) .low = (least), .high = (most)
#define LIST(type, length, fewest) .length_offset = offsetof(type, length), .least = (fewest)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

static const vn_key sensor_fields[] = {
    {VN_KEY(vn_sensor, intensity_scale, VN_KEY_NUMBER), WITHIN(1e-6, 1e12)},
    {VN_KEY(vn_sensor, height, VN_KEY_NUMBER), WITHIN(-100, 100)},
    {VN_ARRAY_KEY(vn_sensor, rotation, VN_KEY_NUMBER), WITHIN(-360, 360)},
    {0},
};

static const vn_key estimate_fields[] = {
    {VN_KEY(vn_sensor_parts, height, VN_KEY_FLAG)},
    {VN_KEY(vn_sensor_parts, tilt, VN_KEY_FLAG)},
    {VN_KEY(vn_sensor_parts, intensity_scale, VN_KEY_FLAG)},
    {0},
};

static const vn_key voxel_fields[] = {
    {VN_ARRAY_KEY(vn_voxel_config, size, VN_KEY_NUMBER), WITHIN(0.001, 100)},
    {VN_KEY(vn_voxel_config, max_points, VN_KEY_COUNT), WITHIN(1, 65536)},
    {VN_KEY(vn_voxel_config, max_count, VN_KEY_COUNT), WITHIN(1, VN_MAX_POINTS)},
    {VN_KEY(vn_voxel_config, max_training_count, VN_KEY_COUNT), WITHIN(0, VN_MAX_POINTS)},
    {VN_KEY(vn_voxel_config, extra_z_layers, VN_KEY_COUNT), WITHIN(0, 64)},
    {0},
};

static const vn_class_config blank_class = {.positive_iou = 0.5, .negative_iou = 0.35};
static const vn_key class_fields[] = {
    {VN_KEY(vn_class_config, name, VN_KEY_TEXT)},
    {VN_ARRAY_KEY(vn_class_config, size, VN_KEY_NUMBER), WITHIN(0.001, 1000)},
    {VN_KEY(vn_class_config, z, VN_KEY_NUMBER), WITHIN(-1e4, 1e4)},
    {VN_KEY(vn_class_config, positive_iou, VN_KEY_NUMBER), WITHIN(0.01, 1), .optional = true},
    {VN_KEY(vn_class_config, negative_iou, VN_KEY_NUMBER), WITHIN(0.01, 1), .optional = true},
    {VN_KEY(vn_class_config, paste_up_to, VN_KEY_COUNT), WITHIN(0, 100), .optional = true},
    {VN_KEY(vn_class_config, task, VN_KEY_COUNT), WITHIN(0, VN_MAX_TASKS - 1), .optional = true},
    {0},
};

static const vn_key encoder_fields[] = {
    {VN_KEY(vn_encoder_config, kind, VN_KEY_CHOICE), CHOICES("learned", "mean", "local", "pillar")},
    {VN_ARRAY_KEY(vn_encoder_config, widths, VN_KEY_COUNT), WITHIN(1, VN_MAX_CHANNELS),
     LIST(vn_encoder_config, layers, 1)},
    {VN_KEY(vn_encoder_config, intensity, VN_KEY_FLAG)},
    {VN_KEY(vn_encoder_config, padded, VN_KEY_FLAG)},
    {VN_KEY(vn_encoder_config, lift, VN_KEY_NUMBER), WITHIN(-200, 200)},
    {0},
};

static const vn_middle_config blank_middle = {
    .kernel_zyx = {3, 3, 3}, .stride_zyx = {1, 1, 1}, .padding_zyx = {1, 1, 1}};
static const vn_key middle_fields[] = {
    {VN_KEY(vn_middle_config, kind, VN_KEY_CHOICE), CHOICES("exact", "regular", "submanifold"), .optional = true},
    {VN_KEY(vn_middle_config, channels, VN_KEY_COUNT), WITHIN(1, VN_MAX_CHANNELS)},
    {VN_ARRAY_KEY(vn_middle_config, kernel_zyx, VN_KEY_COUNT), WITHIN(1, 7), .optional = true},
    {VN_ARRAY_KEY(vn_middle_config, stride_zyx, VN_KEY_COUNT), WITHIN(1, 4), .optional = true},
    {VN_ARRAY_KEY(vn_middle_config, padding_zyx, VN_KEY_COUNT), WITHIN(0, 3), .optional = true},
    {VN_KEY(vn_middle_config, residual, VN_KEY_FLAG), .optional = true},
    {0},
};

static const vn_key deconv_fields[] = {
    {VN_KEY(vn_deconv_config, channels, VN_KEY_COUNT), WITHIN(1, VN_MAX_CHANNELS)},
    {VN_KEY(vn_deconv_config, kernel, VN_KEY_COUNT), WITHIN(1, 16)},
    {VN_KEY(vn_deconv_config, stride, VN_KEY_COUNT), WITHIN(1, 16)},
    {VN_KEY(vn_deconv_config, shrinks, VN_KEY_FLAG), .optional = true},
    {0},
};

static const vn_key bev_block_fields[] = {
    {VN_KEY(vn_bev_block_config, channels, VN_KEY_COUNT), WITHIN(1, VN_MAX_CHANNELS)},
    {VN_KEY(vn_bev_block_config, layers, VN_KEY_COUNT), WITHIN(1, 32)},
    {VN_KEY(vn_bev_block_config, stride, VN_KEY_COUNT), WITHIN(1, 3)},
    {VN_NAMED_KEY("up", vn_bev_block_config, deconv, VN_KEY_OBJECT), .fields = deconv_fields},
    {0},
};

static const vn_key norm_fields[] = {
    {VN_KEY(vn_norm_config, epsilon, VN_KEY_NUMBER), WITHIN(1e-12, 1)},
    {VN_KEY(vn_norm_config, momentum, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_norm_config, freeze, VN_KEY_NUMBER), WITHIN(0, 1)},
    {0},
};

static const vn_key task_fields[] = {
    {VN_KEY(vn_task_config, channels, VN_KEY_COUNT), WITHIN(1, VN_MAX_CHANNELS)},
    {VN_KEY(vn_task_config, heatmap_layers, VN_KEY_COUNT), WITHIN(1, 8)},
    {VN_KEY(vn_task_config, box_layers, VN_KEY_COUNT), WITHIN(1, 8)},
    {VN_KEY(vn_task_config, velocity, VN_KEY_FLAG)},
    {VN_KEY(vn_task_config, velocity_weight, VN_KEY_NUMBER), WITHIN(0, 1000)},
    {VN_KEY(vn_task_config, overlap, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_task_config, min_radius, VN_KEY_COUNT), WITHIN(0, 64)},
    {VN_ARRAY_KEY(vn_task_config, margins, VN_KEY_NUMBER), WITHIN(-1e4, 1e4)},
    {0},
};

static const vn_key loss_fields[] = {
    {VN_KEY(vn_loss_config, kind, VN_KEY_CHOICE), CHOICES("second", "paper", "quality")},
    {VN_KEY(vn_loss_config, box_weight, VN_KEY_NUMBER), WITHIN(0, 1000)},
    {VN_KEY(vn_loss_config, direction_weight, VN_KEY_NUMBER), WITHIN(0, 1000)},
    {0},
};

static const vn_key optimiser_fields[] = {
    {VN_KEY(vn_optimiser_options, kind, VN_KEY_CHOICE), CHOICES("adamw", "sgd", "muon")},
    {VN_KEY(vn_optimiser_options, schedule, VN_KEY_CHOICE), CHOICES("one_cycle", "step_down")},
    {VN_KEY(vn_optimiser_options, rate, VN_KEY_NUMBER), WITHIN(0, 100)},
    {VN_KEY(vn_optimiser_options, momentum, VN_KEY_NUMBER), WITHIN(0, 0.999)},
    {VN_KEY(vn_optimiser_options, beta2, VN_KEY_NUMBER), WITHIN(0, 0.99999)},
    {VN_KEY(vn_optimiser_options, weight_decay, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_optimiser_options, clip, VN_KEY_NUMBER), WITHIN(0, 1e9)},
    {0},
};

static const vn_key augmentation_fields[] = {
    {VN_KEY(vn_augmentation, paste_min_points, VN_KEY_COUNT), WITHIN(1, 1e6)},
    {VN_KEY(vn_augmentation, paste_anywhere, VN_KEY_FLAG)},
    {VN_KEY(vn_augmentation, mirror, VN_KEY_FLAG)},
    {VN_KEY(vn_augmentation, turn, VN_KEY_NUMBER), WITHIN(0, 3.1416)},
    {VN_KEY(vn_augmentation, scale, VN_KEY_NUMBER), WITHIN(0, 0.5)},
    {VN_KEY(vn_augmentation, lift, VN_KEY_NUMBER), WITHIN(0, 10)},
    {VN_KEY(vn_augmentation, brighten, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_augmentation, shuffle, VN_KEY_FLAG)},
    {VN_KEY(vn_augmentation, tilt, VN_KEY_NUMBER), WITHIN(0, 0.2)},
    {VN_KEY(vn_augmentation, drop_beams, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_augmentation, drop_intensity, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_augmentation, paste_thinned, VN_KEY_FLAG)},
    {VN_KEY(vn_augmentation, min_points, VN_KEY_COUNT), WITHIN(0, 1e6)},
    {0},
};

static const vn_key training_fields[] = {
    {VN_KEY(vn_training_config, batch, VN_KEY_COUNT), WITHIN(1, VN_MAX_BATCH)},
    {VN_KEY(vn_training_config, epochs, VN_KEY_COUNT), WITHIN(1, 1e6)},
    {0},
};

static const vn_key nms_fields[] = {
    {VN_KEY(vn_nms_config, min_score, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_nms_config, candidates, VN_KEY_COUNT), WITHIN(1, 16384)},
    {VN_KEY(vn_nms_config, iou, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_nms_config, max_boxes, VN_KEY_COUNT), WITHIN(1, VN_MAX_OBJECTS)},
    {VN_KEY(vn_nms_config, merge_iou, VN_KEY_NUMBER), WITHIN(0, 1)},
    {VN_KEY(vn_nms_config, drop_ego, VN_KEY_FLAG)},
    {0},
};

static const vn_key config_fields[] = {
    {VN_KEY(vn_config, name, VN_KEY_TEXT)},
    {VN_ARRAY_KEY(vn_config, range, VN_KEY_NUMBER), WITHIN(-1e4, 1e4)},
    {VN_KEY(vn_config, in_halves, VN_KEY_FLAG)},
    {VN_KEY(vn_config, sensor, VN_KEY_OBJECT), .fields = sensor_fields},
    {VN_KEY(vn_config, estimate, VN_KEY_OBJECT), .fields = estimate_fields},
    {VN_KEY(vn_config, extra_features, VN_KEY_TEXT), .optional = true},
    {VN_KEY(vn_config, sweeps, VN_KEY_COUNT), WITHIN(0, VN_MAX_SWEEPS)},
    {VN_KEY(vn_config, voxels, VN_KEY_OBJECT), .fields = voxel_fields},
    {VN_ARRAY_KEY(vn_config, classes, VN_KEY_OBJECT), LIST(vn_config, class_count, 1), .fields = class_fields,
     .blank = &blank_class},
    {VN_ARRAY_KEY(vn_config, anchor_yaws, VN_KEY_NUMBER), LIST(vn_config, yaw_count, 1), WITHIN(-6.2832, 6.2832)},
    {VN_KEY(vn_config, anchor_spacing, VN_KEY_CHOICE), CHOICES("centres", "end_to_end")},
    {VN_KEY(vn_config, encoder, VN_KEY_OBJECT), .fields = encoder_fields},
    {VN_ARRAY_KEY(vn_config, middle, VN_KEY_OBJECT), LIST(vn_config, middle_count, 0), .fields = middle_fields,
     .blank = &blank_middle},
    {VN_NAMED_ARRAY_KEY("stages", vn_config, bev_blocks, VN_KEY_OBJECT), LIST(vn_config, bev_block_count, 1),
     .fields = bev_block_fields},
    {VN_KEY(vn_config, norm, VN_KEY_OBJECT), .fields = norm_fields},
    {VN_KEY(vn_config, head, VN_KEY_TEXT)},
    {VN_KEY(vn_config, tasks, VN_KEY_OBJECT), .fields = task_fields},
    {VN_KEY(vn_config, loss, VN_KEY_OBJECT), .fields = loss_fields},
    {VN_KEY(vn_config, optimiser, VN_KEY_OBJECT), .fields = optimiser_fields},
    {VN_KEY(vn_config, augmentation, VN_KEY_OBJECT), .fields = augmentation_fields},
    {VN_KEY(vn_config, training, VN_KEY_OBJECT), .fields = training_fields},
    {VN_NAMED_KEY("suppression", vn_config, nms, VN_KEY_OBJECT), .fields = nms_fields},
    {0},
};

vn_status vn_config_preset(const char *name, vn_config *config, vn_error *error)
{
    char names[200] = "";
    for (const vn_preset *preset = vn_presets; preset->name; preset++) {
        if (strcasecmp(name, preset->name) == 0) {
            memset(config, 0, sizeof *config);
            return vn_config_parse(preset->json, strlen(preset->json), config, error);
        }
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", names[0] ? ", " : "", preset->name);
    }
    return VN_FAIL(error, VN_BAD_INPUT, "there is no preset \"%.100s\"; the presets are: %s", name, names);
}

static vn_status apply(json_t *json, vn_config *config, vn_error *error)
{
    const char *key = vn_json_key(json, "preset");
    const json_t *preset = json_object_get(json, key);
    if (preset) {
        VN_TRY(vn_config_preset(json_is_string(preset) ? json_string_value(preset) : "", config, error));
        json_object_del(json, key);
    }
    VN_TRY(vn_schema_read(config_fields, json, config, error));
    const json_t *encoder = json_object_get(json, vn_json_key(json, "encoder"));
    if (!vn_encoder_learns(&config->encoder) && vn_json_key(encoder, "widths") && !vn_json_key(encoder, "kind"))
        return VN_FAIL(error, VN_BAD_INPUT, "encoder.widths is for the learned encoder; add \"kind\": \"learned\"");
    return vn_config_check(config, error);
}

vn_status vn_config_parse(const char *text, size_t size, vn_config *config, vn_error *error)
{
    json_t *json = NULL;
    VN_TRY(vn_json_parse(text, size, &json, error));
    vn_status status = apply(json, config, error);
    json_decref(json);
    return status;
}

vn_status vn_config_load(const char *path, vn_config *config, vn_error *error)
{
    vn_bytes bytes;
    VN_TRY(vn_file_load(path, VN_MIB, &bytes, error));
    vn_status status = vn_config_parse(bytes.data, bytes.size, config, error);
    if (status != VN_OK)
        vn_error_prefix(error, "%s", path);
    free(bytes.data);
    return status;
}

char *vn_config_print(const vn_config *config, bool for_people, vn_error *error)
{
    size_t flags = for_people ? JSON_INDENT(2) | JSON_REAL_PRECISION(15) : JSON_COMPACT;
    return vn_json_print(vn_schema_write(config_fields, config), flags, error);
}

/* A detector as data: its space, classes, network and recipe. docs/configuration.md describes the JSON. */
#ifndef VN_VOXELNET_MODEL_CONFIG_H
#define VN_VOXELNET_MODEL_CONFIG_H

#include "core/frame.h"
#include "core/sensor_estimate.h"
#include "layers/graph.h"
#include "layers/optimiser.h"

enum {
    VN_MAX_YAWS = 8,
    VN_MAX_ENCODER_LAYERS = 8,
    VN_MAX_MIDDLE_LAYERS = 32,
    VN_MAX_BEV_BLOCKS = 8,
    VN_MAX_TASKS = 12,
};

typedef struct {
    char name[VN_NAME_SIZE];
    double size[3]; /* of its anchors: length, width, height */
    double z;       /* of their centres */
    double positive_iou, negative_iou;
    size_t paste_up_to;
    size_t task; /* the classes of one are decoded and suppressed together, and apart from the others */
} vn_class_config;

typedef struct {
    vn_reach kind;
    size_t channels;
    size_t kernel_zyx[VN_AXES], stride_zyx[VN_AXES], padding_zyx[VN_AXES];
    bool residual; /* it is two such layers, with its input added before the last ReLU */
} vn_middle_config;

typedef struct {
    size_t channels, kernel, stride;
    bool shrinks; /* it is an ordinary strided convolution */
} vn_deconv_config;

typedef struct {
    size_t channels, layers;
    size_t stride; /* of the first layer */
    vn_deconv_config deconv;
} vn_bev_block_config;

typedef struct {
    double size[3];            /* x, y, z */
    size_t max_points;         /* in a voxel */
    size_t max_count;          /* of voxels in a scan */
    size_t max_training_count; /* a lower limit for training, or 0 */
    size_t extra_z_layers;     /* of the grid, above the range and always empty */
} vn_voxel_config;

typedef struct {
    enum {
        VN_LEARNED_ENCODER,
        VN_MEAN_ENCODER,
        VN_LOCAL_ENCODER,
        VN_PILLAR_ENCODER
    } kind;
    size_t widths[VN_MAX_ENCODER_LAYERS], layers;
    bool intensity; /* if not, it reads 0 in its place */
    bool padded;    /* a voxel that is not full is filled up with rows of zeros, as in PyTorch */
    double lift;    /* added to the z that it reads, for weights that were trained in another frame */
} vn_encoder_config;

/* Whether it has layers, which take a row for each point. */
static inline bool vn_encoder_learns(const vn_encoder_config *encoder)
{
    return encoder->kind == VN_LEARNED_ENCODER || encoder->kind == VN_PILLAR_ENCODER;
}

/* For the centerpoint head. */
typedef struct {
    size_t channels;
    size_t heatmap_layers, box_layers; /* in a branch, with the last */
    bool velocity;
    double velocity_weight;
    double overlap;    /* that decides a peak's radius */
    size_t min_radius; /* in cells */
    double margins[6]; /* by which a box's centre may lie beyond the range */
} vn_task_config;

typedef struct {
    double epsilon, momentum;
    double freeze; /* for this last share of the steps, training uses the running statistics too */
} vn_norm_config;

typedef enum {
    VN_SECOND_LOSS,
    VN_PAPER_LOSS,
    VN_QUALITY_LOSS
} vn_loss_kind;

typedef struct {
    vn_loss_kind kind;
    double box_weight, direction_weight;
} vn_loss_config;

typedef struct {
    size_t batch, epochs;
} vn_training_config;

typedef struct {
    double min_score;
    size_t candidates;
    double iou;
    size_t max_boxes;
    double merge_iou; /* 1 merges nothing */
    bool drop_ego;    /* the boxes on the vehicle that carries the sensor */
} vn_nms_config;

typedef struct {
    char name[VN_NAME_SIZE];
    double range[6]; /* lower x, y, z, then upper, in the model's frame */
    bool in_halves;  /* the range reaches behind, and the weights were trained ahead alone. vn_model_read sets it */
    vn_sensor sensor;
    vn_sensor_parts estimate; /* from each scan. Those parts of `sensor` then serve only where that fails */
    char extra_features[2 * VN_NAME_SIZE]; /* of a point, after its intensity: their names, with commas between */
    size_t sweeps;                         /* that a frame joins, where the data has them. 0: scans as they are */
    vn_voxel_config voxels;
    vn_class_config classes[VN_MAX_CLASSES];
    double anchor_yaws[VN_MAX_YAWS];
    size_t class_count, yaw_count;
    enum {
        VN_ANCHORS_AT_CENTRES,
        VN_ANCHORS_END_TO_END
    } anchor_spacing;

    vn_encoder_config encoder;
    vn_middle_config middle[VN_MAX_MIDDLE_LAYERS];
    vn_bev_block_config bev_blocks[VN_MAX_BEV_BLOCKS];
    size_t middle_count, bev_block_count;
    vn_norm_config norm;
    char head[VN_NAME_SIZE]; /* one of voxelnet/heads/heads.c */
    vn_task_config tasks;

    vn_loss_config loss;
    vn_optimiser_options optimiser;
    vn_augmentation augmentation; /* but for paste_up_to, which each class has: see vn_config_augmentation */
    vn_training_config training;
    vn_nms_config nms;
} vn_config;

/* Keys that a stored configuration lacks have this preset's values, so there a new key must mean the old behaviour. */
#define VN_BASE_PRESET "paper"

/* For a new model, where no configuration is given at all. */
#define VN_USUAL_PRESET "lite"

vn_status vn_config_preset(const char *name, vn_config *config, vn_error *error);

/* Lays JSON over `config`, or over the preset that its key "preset" names, and checks the result. */
vn_status vn_config_parse(const char *text, size_t size, vn_config *config, vn_error *error);
vn_status vn_config_load(const char *path, vn_config *config, vn_error *error);

/* What no single key shows to be wrong. */
vn_status vn_config_check(const vn_config *config, vn_error *error);

/* The whole configuration as JSON, for free(), or NULL. For people it is indented and has 15 digits; otherwise it is
 * exact. */
char *vn_config_print(const vn_config *config, bool for_people, vn_error *error);

/* Cells along z, y and x: those that cover the range, and those of the grid, which is padded to fit the strides. */
typedef struct {
    size_t covered[VN_AXES], padded[VN_AXES];
} vn_grid;

vn_grid vn_config_grid(const vn_config *config);
size_t vn_config_training_voxels(const vn_config *config);
vn_augmentation vn_config_augmentation(const vn_config *config);

/* The parts to estimate, less the scale of intensities that are not used. */
vn_sensor_parts vn_config_estimated(const vn_config *config);
bool vn_config_uses_intensity(const vn_config *config);

/* An intensity scale of none becomes a fact of the network, so that no other sensor can undo it. */
void vn_config_settle_intensity(vn_config *config);

/* A bit for each task that has a class. */
uint32_t vn_config_tasks(const vn_config *config);

/* In any letter case; class_count if there is none. */
size_t vn_config_find_class(const vn_config *config, const char *name);

/* Objects that are not, by their centre from above and by any part in height, are not trained on. */
bool vn_box_is_in_range(const vn_config *config, const vn_box *box);

#endif

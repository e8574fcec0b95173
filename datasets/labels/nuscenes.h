/* nuScenes: its tables, its classes and its results file. Its boxes are in the global frame, which is a map's. */
#ifndef VN_DATASETS_NUSCENES_H
#define VN_DATASETS_NUSCENES_H

#include "datasets/labels/tables.h"

enum {
    VN_MAX_NUSCENES_ROWS = 1 << 24, /* that are kept of one table */
    VN_MAX_NUSCENES_RESULTS = 500,  /* in a sample, by the benchmark's rules */
};

/* The ten detection classes come first. */
typedef enum {
    VN_NUSCENES_CAR,
    VN_NUSCENES_TRUCK,
    VN_NUSCENES_BUS,
    VN_NUSCENES_TRAILER,
    VN_NUSCENES_CONSTRUCTION_VEHICLE,
    VN_NUSCENES_PEDESTRIAN,
    VN_NUSCENES_MOTORCYCLE,
    VN_NUSCENES_BICYCLE,
    VN_NUSCENES_TRAFFIC_CONE,
    VN_NUSCENES_BARRIER,
    VN_NUSCENES_CLASSES,
    VN_NUSCENES_BICYCLE_RACK,
    VN_NUSCENES_OTHER,
} vn_nuscenes_class;

typedef enum {
    VN_NO_ATTRIBUTE,
    VN_VEHICLE_MOVING,
    VN_VEHICLE_PARKED,
    VN_VEHICLE_STOPPED,
    VN_CYCLE_WITH_RIDER,
    VN_CYCLE_WITHOUT_RIDER,
    VN_PEDESTRIAN_MOVING,
    VN_PEDESTRIAN_STANDING,
    VN_PEDESTRIAN_SITTING,
    VN_UNKNOWN_ATTRIBUTE,
} vn_nuscenes_attribute;

const char *vn_nuscenes_class_name(vn_nuscenes_class kind);
const char *vn_nuscenes_attribute_name(vn_nuscenes_attribute attribute);

/* By a class's name or a category's, in any letter case. A Cyclist is a bicycle. */
vn_nuscenes_class vn_nuscenes_class_of(const char *name);
vn_nuscenes_attribute vn_nuscenes_attribute_of(const char *name);

/* These three have no padding, so that their bytes can be stored and hashed. */
typedef struct vn_nuscenes_box {
    double centre[3];
    float size[3];           /* width, length, height */
    float rotation[4];       /* a unit quaternion: w, x, y, z */
    float velocity[2];       /* m/s; NaN if it is not known */
    uint8_t kind, attribute; /* a vn_nuscenes_class and a vn_nuscenes_attribute */
    uint16_t is_empty;       /* neither the lidar nor a radar has a point in it */
} vn_nuscenes_box;

/* A key frame. */
typedef struct vn_nuscenes_sample {
    char token[VN_NAME_SIZE];
    double time;       /* seconds */
    double pose[3][4]; /* from the lidar's frame to the global one */
    double vehicle[2]; /* its global x and y */
    uint32_t box_count, sweep_count;
} vn_nuscenes_sample;

/* One turn of the lidar: a key frame's own, or one before it. */
typedef struct {
    uint64_t file;     /* vn_sweep_key of its path */
    double lag;        /* seconds before the key frame */
    double pose[3][4]; /* as above */
} vn_sweep;

uint64_t vn_sweep_key(const char *path);

/* Reads "translation" and "rotation" as a matrix; or, with "size", as a box. */
vn_status vn_nuscenes_read_pose(const json_t *row, double pose[3][4], vn_error *error);
vn_status vn_nuscenes_read_box(const json_t *row, vn_nuscenes_box *box, vn_error *error);

double vn_nuscenes_yaw(const vn_nuscenes_box *box);
bool vn_nuscenes_box_holds(const vn_nuscenes_box *box, const double point[3]);

/* In the lidar's frame, where it is stood upright. */
vn_box vn_nuscenes_box_seen(const vn_nuscenes_box *box, const vn_nuscenes_sample *sample);

typedef enum {
    VN_TABLE_SENSOR,
    VN_TABLE_CALIBRATED_SENSOR,
    VN_TABLE_SCENE,
    VN_TABLE_SAMPLE,
    VN_TABLE_SAMPLE_DATA,
    VN_TABLE_EGO_POSE,
    VN_TABLE_CATEGORY,
    VN_TABLE_ATTRIBUTE,
    VN_TABLE_INSTANCE,
    VN_TABLE_SAMPLE_ANNOTATION,
    VN_NUSCENES_TABLES,
} vn_nuscenes_table;

/* Their files, in that order. */
#define VN_NUSCENES_FILES                                                                                     \
    "sensor.json calibrated_sensor.json scene.json sample.json sample_data.json ego_pose.json category.json " \
    "attribute.json instance.json sample_annotation.json"

typedef struct {
    const char *scan, *scene; /* their names */
    vn_bytes record;          /* a vn_nuscenes_sample, then its boxes, then its sweeps from the latest back */
    const vn_labels *labels;  /* one for each box; or NULL if the tables have no annotations, as the test set's */
} vn_nuscenes_frame;

typedef vn_status vn_nuscenes_visit(void *context, const vn_nuscenes_frame *frame, vn_error *error);

/* Visits each sample. A table with no file is taken to be empty. */
vn_status vn_nuscenes_read(const vn_excerpt tables[VN_NUSCENES_TABLES], vn_nuscenes_visit *visit, void *context,
                           vn_error *error);

typedef struct {
    vn_nuscenes_box box;
    double score;
} vn_nuscenes_result;

/* A box in the lidar's frame, with its velocity there or NULL. Its attribute is guessed from its speed. False if its
 * name is none of the ten. */
bool vn_nuscenes_result_of(const vn_label *found, const float *velocity, const vn_nuscenes_sample *sample,
                           vn_nuscenes_result *result);

/* NULL if memory ran out. */
json_t *vn_nuscenes_result_json(const vn_nuscenes_result *result, const vn_nuscenes_sample *sample);

/* Whether a file starts as nuScenes' results do. */
bool vn_is_nuscenes_results(const char *path);

typedef vn_status vn_nuscenes_take(void *context, const char *token, const vn_nuscenes_result *results, size_t count,
                                   vn_error *error);

/* Hands over the samples of a results file, in its order. */
vn_status vn_nuscenes_read_results(vn_excerpt text, vn_nuscenes_take *take, void *context, vn_error *error);

#endif

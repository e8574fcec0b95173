/* Finding objects in scans.
 *
 *     vn_model_load("lite.safetensors", NULL, &model, &error);
 *     vn_detector_create(model, &(vn_detector_options){.max_points = 200000, .threads = 2}, &detector, &error);
 *
 *     vn_detection boxes[100];
 *     vn_detections found = {.boxes = boxes, .capacity = 100};
 *     vn_detector_run(detector, &(vn_points){.data = floats, .count = count}, &found, &error);
 *     for (size_t i = 0; i < found.count; i++)
 *         puts(vn_model_class_name(model, boxes[i].class_index));
 */
#ifndef VOXELNET_DETECTOR_H
#define VOXELNET_DETECTOR_H

#include "voxelnet/geometry.h"
#include "voxelnet/status.h"

VN_BEGIN_PUBLIC

/* A configuration and its weights. Nothing changes it, so detectors on any threads may share one. */
typedef struct vn_model vn_model;

/* Of the values between layers. Weights and sums are float32 in both. */
typedef enum {
    VN_PRECISION_F32,
    VN_PRECISION_BF16, /* activations take half the memory */
} vn_precision;

/* A GPU needs a library that was built for it. Files are the same on all. */
typedef enum {
    VN_DEVICE_CPU,
    VN_DEVICE_CUDA,
    VN_DEVICE_OPENCL,
} vn_device_kind;

typedef struct {
    double area[4]; /* in which to look: the least x and y, then the greatest. All 0: that which it was trained in */
    vn_precision precision;
    vn_device_kind device; /* that holds the weights, and runs the model's detectors */
    uint64_t reserved[8];
} vn_model_options;

/* From a file, or from a file's contents, which are not needed afterwards. `options` may be NULL. */
vn_status vn_model_load(const char *path, const vn_model_options *options, vn_model **model, vn_error *error);
vn_status vn_model_load_memory(const void *data, size_t size, const vn_model_options *options, vn_model **model,
                               vn_error *error);
void vn_model_free(vn_model *model);

size_t vn_model_class_count(const vn_model *model);
const char *vn_model_class_name(const vn_model *model, size_t class_index); /* NULL if there is no such class */
vn_sensor vn_model_sensor(const vn_model *model);                           /* that it was trained with */

/* The features that it takes of a point after its intensity, such as "time,elongation"; for most models, "". */
const char *vn_model_extra_features(const vn_model *model);

/* The number of sweeps that it was trained to see joined, with their ages in seconds as the feature "time"; or 0. A
 * scan that comes without that feature is taken as a single sweep. */
size_t vn_model_sweeps(const vn_model *model);

/* On a GPU a detector takes no workspace. Its workspace_size bounds the device's memory, of which it takes more when a
 * scan is larger than any before.
 *
 * For one thread at a time. Its model must outlast it, and so must its workspace, which nothing else may write to. */
typedef struct vn_detector vn_detector;

/* The parts of the sensor that are estimated from each scan, joined with |. The others are as they are stated. */
typedef enum {
    VN_ESTIMATE_DEFAULT = 0, /* what the model says; but nothing, if the options give a sensor */
    VN_ESTIMATE_NOTHING = 1,
    VN_ESTIMATE_HEIGHT = 2,
    VN_ESTIMATE_TILT = 4, /* the roll and the pitch, within 35 degrees of those that are stated */
    VN_ESTIMATE_INTENSITY_SCALE = 8,
} vn_estimate;

/* What the command line takes, for any `threads` option: OMP_NUM_THREADS, or else the processors that the process may
 * use, within its container's quota. */
size_t vn_default_threads(void);

typedef struct {
    size_t max_points;       /* a scan with more is refused */
    size_t max_voxels;       /* a scan with more is thinned. 0, or more than the model's limit: that limit */
    size_t threads;          /* 0: one. Any number gives the same boxes */
    const vn_sensor *sensor; /* NULL: the model's */
    const double *min_score; /* NULL: the model's */

    void *workspace;       /* all of the detector's memory, at any alignment. NULL: the library allocates it */
    size_t workspace_size; /* a scan that needs more is thinned. 0, with no workspace: what any scan needs */
    uint64_t estimate;     /* a vn_estimate, or several */
    uint64_t reserved[15];
} vn_detector_options;

/* The least workspace that takes `points` whole or, for NULL, any scan within the options' limits. Real scans need a
 * fraction of that, and what they do not need is never touched. */
vn_status vn_detector_workspace_size(const vn_model *model, const vn_detector_options *options, const vn_points *points,
                                     size_t *size, vn_error *error);

/* Given a workspace, it allocates nothing. It copies the options, with their sensor and score. */
vn_status vn_detector_create(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                             vn_error *error);
void vn_detector_free(vn_detector *detector);

/* What became of a scan's points: `read` is the sum of the others. */
typedef struct {
    size_t read, used;
    size_t not_finite;
    size_t out_of_range;
    size_t voxel_full; /* its voxel had all the points that it takes */
    size_t thinned;    /* there were too many voxels for the limit or the workspace, and some were left out, evenly */
} vn_point_counts;

/* What the estimate made of the ground. Without one, the height and the tilt are the stated ones. */
typedef enum {
    VN_MOUNTING_STATED, /* it was not looked for */
    VN_MOUNTING_FOUND,
    VN_MOUNTING_INDOORS, /* found, as a floor under a ceiling or within walls */
    VN_MOUNTING_TOO_FEW_POINTS,
    VN_MOUNTING_NO_GROUND, /* nothing is level, as in a scan of walls */
} vn_mounting_outcome;

/* The caller sets the first two, and vn_detector_run the rest. */
typedef struct {
    vn_detection *boxes; /* best first, in the sensor's frame */
    size_t capacity;
    size_t count;
    size_t dropped; /* weaker boxes, for which there was no room */
    vn_point_counts points;
    vn_sensor sensor; /* as it was used */
    vn_mounting_outcome mounting;

    /* [count] over the ground, in m/s along the sensor's x and y; or NULL, unless the model predicts them. They lie in
     * the detector, until its next run. */
    float (*velocities)[2];
    uint64_t reserved[1];
} vn_detections;

/* Allocates nothing. The result depends on this scan alone, and after a failure the detector is as good as before. */
vn_status vn_detector_run(vn_detector *detector, const vn_points *points, vn_detections *found, vn_error *error);

/* For start-up, as it allocates. Fails with VN_BAD_INPUT, and the value to give, if the scan's ground or intensities do
 * not fit what is stated of the detector's sensor, if no ground is found for the estimate, or if no point is in range.
 * Such scans run, but little may be found in them. */
vn_status vn_detector_check_sensor(const vn_detector *detector, const vn_points *points, vn_error *error);

VN_END_PUBLIC

#endif

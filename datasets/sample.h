/* A training frame while it is being made, and reading one from a split into the model's frame. */
#ifndef VN_DATASETS_SAMPLE_H
#define VN_DATASETS_SAMPLE_H

#include "core/memory.h"
#include "core/sensor_estimate.h"
#include "datasets/dataset.h"

/* An object whose name is none of the classes has the class index VN_NO_CLASS. */
enum {
    VN_NO_CLASS = VN_MAX_CLASSES
};

typedef struct {
    vn_point *points;
    float *extras; /* as in a vn_cloud */
    size_t point_count, max_points, extra_count;
    vn_object *objects;
    size_t object_count, max_objects;
    vn_sector labelled;
    float sensor_z; /* above the origin */
} vn_sample;

/* An empty sample whose memory is resident, unless the pool has failed. */
vn_sample vn_sample_take(vn_pool *pool, size_t max_points, size_t extra_count, size_t max_objects);

static inline vn_cloud vn_sample_cloud(const vn_sample *sample)
{
    return (vn_cloud){sample->points, sample->point_count, sample->extras, sample->extra_count};
}

/* These two move a point with all of its features. */
static inline void vn_sample_copy_point(vn_sample *to, size_t place, const vn_sample *from, size_t index)
{
    to->points[place] = from->points[index];
    for (size_t i = 0; i < to->extra_count; i++)
        to->extras[place * to->extra_count + i] = from->extras[index * to->extra_count + i];
}

void vn_sample_swap_points(vn_sample *sample, size_t a, size_t b);

/* One of the data sets that are trained on. */
typedef struct {
    const vn_split *split;  /* with scans and labels */
    const vn_dataset *data; /* that the split is from, for its val list; or NULL */
    vn_sensor sensor;
    vn_sensor_parts estimated; /* from each scan */
    double sector[2];          /* the bearings that are labelled, in degrees in the sensor's frame. Equal: all */
    double weight;             /* how often each frame is seen in an epoch */
    bool gives_objects;        /* to the ground-truth database */
    bool own_sensor;           /* rather than the configuration's */
    const vn_split *withheld;  /* frames with these ids give no objects; or NULL */
} vn_sample_set;

/* The set's sensor as it is for one frame. If any part is estimated, this reads the scan, and allocates for that. */
vn_status vn_set_sensor_at(const vn_sample_set *set, size_t frame, vn_sensor *sensor, vn_error *error);

/* The set's labelled bearings, in the frame that `sensor` leads to. */
vn_sector vn_set_sector(const vn_sample_set *set, const vn_sensor *sensor);

/* Rounded up, so one that has a weight has a frame in each epoch. In binary, 1.1 * 100 is a little over 110. */
static inline size_t vn_share_of_epoch(const vn_sample_set *set)
{
    return (size_t)ceil(set->weight * (double)vn_split_count(set->split) * (1 - 1e-14));
}

/* For one thread at a time. */
typedef struct {
    vn_sample_set set;
    const vn_class_list *classes;
    vn_label *labels;              /* room for any frame's */
    vn_sensor *estimates;          /* [frame] zeros, until it is first read */
    struct vn_nuscenes_box *boxes; /* likewise room, for their velocities; or NULL */
} vn_sample_reader;

/* The split and the classes must outlast the reader. */
vn_sample_reader vn_sample_reader_take(vn_pool *pool, const vn_sample_set *set, const vn_class_list *classes);

/* `sample` must have room for the split's largest frame. DontCare rows are left out. */
vn_status vn_sample_read(const vn_sample_reader *reader, size_t frame, vn_sample *sample, vn_error *error);

#endif

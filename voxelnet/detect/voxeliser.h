/* Sorts scans' points into voxels, and gathers them into a batch. Only vn_voxeliser_reserve allocates. */
#ifndef VN_VOXELNET_DETECT_VOXELISER_H
#define VN_VOXELNET_DETECT_VOXELISER_H

#include "core/courier.h"
#include "core/points.h"
#include "layers/sites.h"
#include "voxelnet/detector.h"
#include "voxelnet/model/config.h"

typedef struct {
    size_t samples;
    size_t scan_points;  /* in a scan, as it comes */
    size_t scan_voxels;  /* beyond which a scan is thinned */
    size_t batch_points; /* that the batch keeps in all */
    size_t extra_count;  /* features of a point, beyond its intensity */
    size_t full_voxel;   /* if the encoder is padded, the points of one; or else 0 */
} vn_voxeliser_limits;

/* Limits under which any batch of such scans fits. */
vn_voxeliser_limits vn_voxeliser_limits_of(const vn_config *config, size_t samples, size_t scan_points);

/* The most rows that the encoder has for a batch in inference. */
size_t vn_voxeliser_most_rows(const vn_voxeliser_limits *limits);

/* Along x in the model's frame, points are taken from beyond `taken`, and counted from `counted` on. Those between are
 * a margin, which only gives the others their surroundings. */
typedef struct {
    float taken, counted;
} vn_crop;

#define VN_NO_CROP ((vn_crop){-INFINITY, -INFINITY})

typedef struct {
    vn_voxels voxels; /* the batch so far */

    const vn_config *config;
    vn_grid grid;
    vn_mounting mounting;
    vn_crop crop;
    size_t threads; /* at first 1 */
    vn_voxeliser_limits limits;

    /* The most rows of zeros that follow a voxel's points, which is at first 1 for a padded encoder. They are all
     * alike, so one gives the same maximum as many. Only training's norms count them. */
    size_t padding;

    uint32_t *first_voxel, *cells, *first_point;
    uint32_t *first_row; /* of the encoder's. Without padding it is `first_point` itself */
    vn_point *points;    /* in the model's frame */
    float *extras;
    struct vn_placed_point *placed, *spare;
} vn_voxeliser;

size_t vn_voxeliser_bytes(const vn_voxeliser_limits *limits);

/* Scans come in the frame of `sensor`. The configuration must outlast the voxeliser. */
void vn_voxeliser_reserve(vn_voxeliser *voxeliser, const vn_config *config, const vn_sensor *sensor,
                          const vn_voxeliser_limits *limits, vn_pool *pool);

void vn_voxeliser_clear(vn_voxeliser *voxeliser);

/* Adds a scan to the batch, unless there is no room for its points. A voxel keeps its first points, in the scan's
 * order. Of more than `max_voxels`, a sample is kept that depends on the voxels' places alone. Adds
 * the points to `counts`. */
bool vn_voxeliser_add_points(vn_voxeliser *voxeliser, const vn_points *cloud, size_t max_voxels,
                             vn_point_counts *counts);

static inline bool vn_voxeliser_add(vn_voxeliser *voxeliser, const vn_cloud *cloud, size_t max_voxels,
                                    vn_point_counts *counts)
{
    vn_points points = vn_points_of(*cloud);
    *counts = (vn_point_counts){0};
    return vn_voxeliser_add_points(voxeliser, &points, max_voxels, counts);
}

/* All that a courier needs to do as this voxeliser would. */
vn_voxel_recipe vn_voxeliser_recipe(const vn_voxeliser *voxeliser, size_t max_voxels);

/* Writes the network's input, with a row for each point or for each voxel, as its encoder takes it. The extra
 * features come last: a point's own, or a voxel's means. */
void vn_voxeliser_features(const vn_voxeliser *voxeliser, const vn_kernels *kernels, vn_view features);

#endif

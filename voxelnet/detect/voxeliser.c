#include "voxelnet/detect/voxeliser.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/random.h"
#include "voxelnet/model/network.h"

enum {
    TASKS = 32
};

typedef struct vn_placed_point {
    uint32_t cell;
    uint32_t index : 31; /* in its scan */
    uint32_t counted : 1;
} placed_point;

vn_voxeliser_limits vn_voxeliser_limits_of(const vn_config *config, size_t samples, size_t scan_points)
{
    size_t voxels = vn_min(config->voxels.max_count, scan_points);
    return (vn_voxeliser_limits){
        .samples = samples,
        .scan_points = scan_points,
        .scan_voxels = voxels,
        .batch_points = samples * vn_min(scan_points, voxels * config->voxels.max_points),
        .extra_count = vn_extra_count(config->extra_features),
        .full_voxel = vn_encoder_learns(&config->encoder) && config->encoder.padded ? config->voxels.max_points : 0,
    };
}

static size_t batch_voxels(const vn_voxeliser_limits *limits)
{
    return vn_min(limits->samples * limits->scan_voxels, limits->batch_points);
}

size_t vn_voxeliser_most_rows(const vn_voxeliser_limits *limits)
{
    return limits->batch_points + (limits->full_voxel ? batch_voxels(limits) : 0);
}

size_t vn_voxeliser_bytes(const vn_voxeliser_limits *limits)
{
    const size_t first_rows = limits->full_voxel ? batch_voxels(limits) + 1 : 0;
    return (limits->samples + 2 * batch_voxels(limits) + 2 + first_rows) * sizeof(uint32_t) +
           limits->batch_points * (sizeof(vn_point) + limits->extra_count * sizeof(float)) +
           2 * limits->scan_points * sizeof(placed_point);
}

void vn_voxeliser_reserve(vn_voxeliser *voxeliser, const vn_config *config, const vn_sensor *sensor,
                          const vn_voxeliser_limits *limits, vn_pool *pool)
{
    *voxeliser = (vn_voxeliser){
        .config = config,
        .grid = vn_config_grid(config),
        .mounting = vn_mounting_of(sensor),
        .crop = VN_NO_CROP,
        .limits = *limits,
        .threads = 1,
        .padding = limits->full_voxel > 0,
        .first_voxel = vn_pool_take(pool, limits->samples + 1, sizeof(uint32_t)),
        .cells = vn_pool_take_raw(pool, batch_voxels(limits), sizeof(uint32_t)),
        .first_point = vn_pool_take(pool, batch_voxels(limits) + 1, sizeof(uint32_t)),
        .points = vn_pool_take_raw(pool, limits->batch_points, sizeof(vn_point)),
        .extras = vn_pool_take_raw(pool, limits->batch_points * limits->extra_count, sizeof(float)),
        .placed = vn_pool_take_raw(pool, limits->scan_points, sizeof(placed_point)),
        .spare = vn_pool_take_raw(pool, limits->scan_points, sizeof(placed_point)),
    };
    voxeliser->first_row =
        limits->full_voxel ? vn_pool_take(pool, batch_voxels(limits) + 1, sizeof(uint32_t)) : voxeliser->first_point;
    vn_voxeliser_clear(voxeliser);
}

void vn_voxeliser_clear(vn_voxeliser *voxeliser)
{
    voxeliser->voxels = (vn_voxels){
        .first_voxel = voxeliser->first_voxel, .cells = voxeliser->cells, .first_point = voxeliser->first_row};
}

static inline uint32_t cell_of(const vn_voxeliser *voxeliser, const vn_point *point)
{
    const float place[VN_AXES] = {point->z, point->y, point->x};
    size_t cell = 0;
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        size_t xyz = VN_X - axis;
        uint32_t at = vn_cell_along(place[axis], (float)voxeliser->config->range[xyz],
                                    (float)voxeliser->config->voxels.size[xyz], voxeliser->grid.covered[axis]);
        if (at == VN_NONE)
            return VN_NONE;
        cell = cell * voxeliser->grid.padded[axis] + at;
    }
    return (uint32_t)cell;
}

static inline vn_point point_at(const vn_voxeliser *voxeliser, const vn_points *cloud, size_t index)
{
    vn_point stored = vn_points_at(cloud, index);
    stored.intensity = voxeliser->config->encoder.intensity ? stored.intensity : 0;
    return vn_point_to_model(&voxeliser->mounting, &stored);
}

typedef struct {
    const vn_voxeliser *voxeliser;
    const vn_points *cloud;
    vn_point_counts *counts; /* [task]. Here `used` is the points that have a cell */
} placing;

/* Leaves those that have a cell at the front of the task's share. */
static void place_some(const void *context, vn_task task)
{
    const placing *job = context;
    const vn_voxeliser voxeliser = *job->voxeliser; /* which no store can then change */
    const vn_span points = vn_share_of(job->cloud->count, task);
    vn_point_counts counts = {0};
    for (size_t i = points.begin; i < points.end; i++) {
        vn_point point = point_at(&voxeliser, job->cloud, i);
        bool finite = vn_point_is_finite(&point);
        bool counted = !finite || point.x >= voxeliser.crop.counted;
        uint32_t cell = finite ? cell_of(&voxeliser, &point) : VN_NONE;
        counts.read += counted;
        counts.not_finite += !finite;
        counts.out_of_range += counted && finite && cell == VN_NONE;
        voxeliser.placed[points.begin + counts.used] = (placed_point){cell, (uint32_t)i % VN_MAX_POINTS, counted};
        counts.used += cell != VN_NONE && point.x > voxeliser.crop.taken;
    }
    job->counts[task.index] = counts;
}

static size_t place_points(const vn_voxeliser *voxeliser, const vn_points *cloud, vn_point_counts *counts)
{
    vn_point_counts parts[TASKS] = {0};
    vn_parallel(voxeliser->threads, TASKS, place_some, &(placing){voxeliser, cloud, parts});

    size_t placed = 0;
    for (size_t i = 0; i < TASKS; placed += parts[i++].used) {
        memmove(voxeliser->placed + placed, voxeliser->placed + vn_part_of(cloud->count, i, TASKS).begin,
                parts[i].used * sizeof(placed_point));
        counts->read += parts[i].read;
        counts->not_finite += parts[i].not_finite;
        counts->out_of_range += parts[i].out_of_range;
    }
    return placed;
}

/* A radix sort, which keeps each cell's points in their order. */
static void sort_by_cell(vn_voxeliser *voxeliser, size_t count)
{
    enum {
        DIGIT_BITS = 11,
        DIGITS = 1 << DIGIT_BITS
    };
    uint64_t last_cell = vn_dense_sites(1, voxeliser->grid.padded).rows - 1;
    for (unsigned shift = 0; last_cell >> shift; shift += DIGIT_BITS) {
        placed_point *from = voxeliser->placed;
        placed_point *to = voxeliser->spare;
        uint32_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].cell >> shift) % DIGITS + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].cell >> shift) % DIGITS]++] = from[i];

        voxeliser->placed = to;
        voxeliser->spare = from;
    }
}

static size_t voxels_under(const placed_point *placed, size_t count, uint64_t threshold)
{
    size_t voxels = 0;
    for (size_t i = 0; i < count; i++)
        voxels += (i == 0 || placed[i].cell != placed[i - 1].cell) && vn_mix(placed[i].cell) <= threshold;
    return voxels;
}

/* A voxel is kept if the hash of its cell is at most this. Hashes have nothing to do with where a cell lies or how the
 * scan was sorted, so what is kept is spread evenly. */
static uint64_t thinning_threshold(const placed_point *placed, size_t count, size_t max_voxels)
{
    uint64_t low = 0;
    uint64_t high = UINT64_MAX;
    if (count <= max_voxels || voxels_under(placed, count, high) <= max_voxels)
        return high;

    for (size_t kept = 0; kept != max_voxels && high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        kept = voxels_under(placed, count, middle);
        if (kept <= max_voxels)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static size_t counted_among(const placed_point *placed, size_t begin, size_t end)
{
    size_t count = 0;
    for (size_t i = begin; i < end; i++)
        count += placed[i].counted;
    return count;
}

/* An extra feature that is absent or not finite counts as 0. */
static void keep_point(const vn_voxeliser *voxeliser, const vn_points *cloud, size_t index, size_t place)
{
    const size_t extras = voxeliser->limits.extra_count;
    voxeliser->points[place] = point_at(voxeliser, cloud, index);
    for (size_t i = 0; i < extras; i++) {
        const float value = cloud->extras && cloud->extra_count == extras ? cloud->extras[index * extras + i] : 0;
        voxeliser->extras[place * extras + i] = isfinite(value) ? value : 0;
    }
}

/* The scan's points that are kept, which `spare` lists, go to the batch from `first` on. */
typedef struct {
    const vn_voxeliser *voxeliser;
    const vn_points *cloud;
    size_t first, count;
} keeping;

static void keep_some(const void *context, vn_task task)
{
    const keeping *job = context;
    const vn_span kept = vn_share_of(job->count, task);
    for (size_t i = kept.begin; i < kept.end; i++)
        keep_point(job->voxeliser, job->cloud, job->voxeliser->spare[i].index, job->first + i);
}

bool vn_voxeliser_add_points(vn_voxeliser *voxeliser, const vn_points *cloud, size_t max_voxels,
                             vn_point_counts *counts)
{
    assert(cloud->count <= voxeliser->limits.scan_points && voxeliser->voxels.samples < voxeliser->limits.samples);
    size_t count = place_points(voxeliser, cloud, counts);
    sort_by_cell(voxeliser, count);
    const placed_point *placed = voxeliser->placed;
    uint64_t threshold = thinning_threshold(placed, count, vn_min(max_voxels, voxeliser->limits.scan_voxels));

    uint32_t voxel = voxeliser->first_voxel[voxeliser->voxels.samples];
    const uint32_t first = voxeliser->first_point[voxel];
    uint32_t point = first;
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && placed[end].cell == placed[begin].cell)
            end++;
        if (threshold != UINT64_MAX && vn_mix(placed[begin].cell) > threshold) {
            counts->thinned += counted_among(placed, begin, end);
            continue;
        }

        size_t kept = vn_min(end - begin, voxeliser->config->voxels.max_points);
        size_t rows = vn_min(kept + voxeliser->padding, voxeliser->config->voxels.max_points);
        if (point + kept > voxeliser->limits.batch_points || voxeliser->first_row[voxel] + rows >= VN_NONE)
            return false;
        for (size_t i = begin; i < begin + kept; i++)
            voxeliser->spare[point++ - first] = placed[i];
        voxeliser->cells[voxel] = placed[begin].cell;
        voxeliser->first_row[voxel + 1] = (uint32_t)(voxeliser->first_row[voxel] + rows);
        voxeliser->first_point[++voxel] = point;
        counts->used += counted_among(placed, begin, begin + kept);
        counts->voxel_full += counted_among(placed, begin + kept, end);
    }

    vn_parallel(voxeliser->threads, TASKS, keep_some, &(keeping){voxeliser, cloud, first, point - first});
    voxeliser->first_voxel[++voxeliser->voxels.samples] = voxel;
    return true;
}

static void find_mean(const vn_point *points, size_t count, double mean[VN_MEAN_FEATURES])
{
    double sums[VN_MEAN_FEATURES] = {0};
    for (const vn_point *point = points; point < points + count; point++) {
        sums[0] += point->x;
        sums[1] += point->y;
        sums[2] += point->z;
        sums[3] += point->intensity;
    }
    for (size_t i = 0; i < VN_MEAN_FEATURES; i++)
        mean[i] = sums[i] / (double)count;
}

/* Along x, y and z. */
static void find_indices(const vn_voxeliser *voxeliser, size_t voxel, double indices[3])
{
    uint32_t cell = voxeliser->cells[voxel];
    for (size_t xyz = 0; xyz < 3; xyz++) {
        uint32_t extent = (uint32_t)voxeliser->grid.padded[VN_X - xyz];
        indices[xyz] = cell % extent;
        cell /= extent;
    }
}

/* Each feature spans about 1 either way. The count is never 0, so it also tells a voxel from empty space. The bearing
 * says which of an object's faces the sensor sees, and so on which side of the points the rest of it lies. */
static void describe_voxel(const vn_voxeliser *voxeliser, size_t voxel, const double mean[VN_MEAN_FEATURES],
                           float *features)
{
    const vn_config *config = voxeliser->config;
    double indices[3];
    find_indices(voxeliser, voxel, indices);
    for (size_t xyz = 0; xyz < 3; xyz++) {
        double within = (mean[xyz] - config->range[xyz]) / config->voxels.size[xyz] - indices[xyz];
        features[xyz] = (float)(2 * within - 1);
    }

    double distance = fmax(sqrt(mean[0] * mean[0] + mean[1] * mean[1]), 1e-3);
    features[3] = (float)(mean[2] + config->encoder.lift + VN_MODEL_HEIGHT / 2);
    features[4] = (float)(2 * fmin(fmax(mean[3], 0), 1));
    features[5] = 1 / sqrtf((float)(voxeliser->first_point[voxel + 1] - voxeliser->first_point[voxel]));
    features[6] = (float)(mean[0] / distance);
    features[7] = (float)(mean[1] / distance);
}

static void append_extras(const vn_voxeliser *voxeliser, size_t first, size_t end, float *row_end)
{
    const size_t extras = voxeliser->limits.extra_count;
    for (size_t i = 0; i < extras; i++) {
        double sum = 0;
        for (size_t point = first; point < end; point++)
            sum += voxeliser->extras[point * extras + i];
        (row_end - extras)[i] = (float)(sum / (double)(end - first));
    }
}

/* A row for each of the voxel's points, and then its padding. */
static void describe_points(const vn_voxeliser *voxeliser, size_t voxel, const double mean[VN_MEAN_FEATURES],
                            vn_view features, float *values)
{
    const vn_config *config = voxeliser->config;
    double middle[3];
    find_indices(voxeliser, voxel, middle);
    for (size_t xyz = 0; xyz < 3; xyz++)
        middle[xyz] = config->range[xyz] + (middle[xyz] + 0.5) * config->voxels.size[xyz];

    float *row = values + voxeliser->first_row[voxel] * features.stride;
    for (size_t i = voxeliser->first_point[voxel]; i < voxeliser->first_point[voxel + 1]; i++, row += features.stride) {
        memcpy(row, &voxeliser->points[i], sizeof(vn_point));
        for (size_t xyz = 0; xyz < 3; xyz++) {
            row[VN_MEAN_FEATURES + xyz] = (float)(row[xyz] - mean[xyz]);
            if (config->encoder.kind == VN_PILLAR_ENCODER)
                row[VN_POINT_FEATURES + xyz] = (float)(row[xyz] - middle[xyz]);
        }
        row[2] += (float)config->encoder.lift;
        append_extras(voxeliser, i, i + 1, row + features.columns);
    }
    memset(row, 0, (size_t)(values + voxeliser->first_row[voxel + 1] * features.stride - row) * sizeof *row);
}

typedef struct {
    const vn_voxeliser *voxeliser;
    vn_view features;
    float *values;
} describing;

static void describe_some(const void *context, vn_task task)
{
    const describing *job = context;
    const vn_voxeliser *voxeliser = job->voxeliser;
    const vn_encoder_config *encoder = &voxeliser->config->encoder;
    const vn_view features = job->features;
    const vn_span voxels = vn_share_of(voxeliser->first_voxel[voxeliser->voxels.samples], task);
    for (size_t voxel = voxels.begin; voxel < voxels.end; voxel++) {
        size_t first = voxeliser->first_point[voxel];
        size_t end = voxeliser->first_point[voxel + 1];
        double mean[VN_MEAN_FEATURES];
        find_mean(voxeliser->points + first, end - first, mean);
        if (vn_encoder_learns(encoder)) {
            describe_points(voxeliser, voxel, mean, features, job->values);
            continue;
        }

        float *row = job->values + voxel * features.stride;
        if (encoder->kind == VN_LOCAL_ENCODER)
            describe_voxel(voxeliser, voxel, mean, row);
        else
            for (size_t i = 0; i < VN_MEAN_FEATURES; i++)
                row[i] = (float)(i == 2 ? mean[i] + encoder->lift : mean[i]);
        append_extras(voxeliser, first, end, row + features.columns);
    }
}

void vn_voxeliser_features(const vn_voxeliser *voxeliser, const vn_kernels *kernels, vn_view features)
{
    vn_parallel(voxeliser->threads, TASKS, describe_some, &(describing){voxeliser, features, kernels->draft(features)});
    kernels->unmap(features);
}

vn_voxel_recipe vn_voxeliser_recipe(const vn_voxeliser *voxeliser, size_t max_voxels)
{
    static const vn_input_rows rows[] = {[VN_LEARNED_ENCODER] = VN_ROWS_OF_POINTS,
                                         [VN_MEAN_ENCODER] = VN_ROWS_OF_MEANS,
                                         [VN_LOCAL_ENCODER] = VN_ROWS_OF_PLACES,
                                         [VN_PILLAR_ENCODER] = VN_ROWS_OF_PILLAR_POINTS};
    const vn_config *config = voxeliser->config;
    vn_voxel_recipe recipe = {
        .mounting = voxeliser->mounting,
        .taken = voxeliser->crop.taken,
        .counted = voxeliser->crop.counted,
        .max_voxels = vn_min(max_voxels, voxeliser->limits.scan_voxels),
        .max_points = config->voxels.max_points,
        .padding = voxeliser->padding,
        .rows = rows[config->encoder.kind],
        .intensity = config->encoder.intensity,
        .lift = config->encoder.lift,
    };
    for (size_t xyz = 0; xyz < 3; xyz++) {
        recipe.lower[xyz] = config->range[xyz];
        recipe.size[xyz] = config->voxels.size[xyz];
        recipe.covered[xyz] = voxeliser->grid.covered[VN_X - xyz];
    }
    return recipe;
}

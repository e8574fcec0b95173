/* Lesson 1, points to voxels: docs/course/1-voxels.md */
#include "examples/lessons/pictures.h"
#include "voxelnet/detect/voxeliser.h"

static const double voxel_size[3] = {0.2, 0.2, 0.4}; /* x, y, z in metres */
static const size_t most_points = 35;                /* in a voxel */

typedef struct {
    size_t cell, index; /* the point's place in the grid, and in the scan */
} placed_point;

typedef struct {
    size_t cell;
    size_t first, count; /* its points, among the placed ones */
} voxel;

/* Cells are numbered in raster order: x runs fastest, then y, then z. False if the point is out of range. */
static bool find_cell(const vn_config *config, vn_point point, size_t *cell)
{
    const vn_grid grid = vn_config_grid(config); /* its sizes are in the order z, y, x */
    const float x = floorf((point.x - (float)config->range[0]) / (float)voxel_size[0]);
    const float y = floorf((point.y - (float)config->range[1]) / (float)voxel_size[1]);
    const float z = floorf((point.z - (float)config->range[2]) / (float)voxel_size[2]);
    if (x < 0 || x >= (float)grid.covered[VN_X] || y < 0 || y >= (float)grid.covered[VN_Y] || z < 0 ||
        z >= (float)grid.covered[VN_Z])
        return false;

    *cell = ((size_t)z * grid.padded[VN_Y] + (size_t)y) * grid.padded[VN_X] + (size_t)x;
    return true;
}

static int by_cell_then_index(const void *first, const void *second)
{
    const placed_point *a = first;
    const placed_point *b = second;
    if (a->cell != b->cell)
        return a->cell < b->cell ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Sorting brings each cell's points together. No array ever has an entry for every cell. */
static size_t group(placed_point *placed, size_t count, voxel *voxels)
{
    qsort(placed, count, sizeof *placed, by_cell_then_index);

    size_t voxel_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || placed[i].cell != placed[i - 1].cell)
            voxels[voxel_count++] = (voxel){.cell = placed[i].cell, .first = i};
        if (voxels[voxel_count - 1].count < most_points)
            voxels[voxel_count - 1].count++;
    }
    return voxel_count;
}

static bool engine_agrees(const vn_config *config, vn_cloud scan, const placed_point *placed, const voxel *voxels,
                          size_t count)
{
    vn_pool pool = {0};
    vn_voxeliser real;
    const vn_voxeliser_limits limits = vn_voxeliser_limits_of(config, 1, scan.count);
    vn_voxeliser_reserve(&real, config, &config->sensor, &limits, &pool);
    must(vn_pool_status(&pool, &failure));

    bool same = vn_voxeliser_add(&real, &scan, scan.count, &(vn_point_counts){0}) && real.first_voxel[1] == count;
    for (size_t v = 0; same && v < count; v++) {
        same = real.cells[v] == voxels[v].cell && real.first_point[v + 1] - real.first_point[v] == voxels[v].count;
        for (size_t i = 0; same && i < voxels[v].count; i++)
            same = same_bits(&real.points[real.first_point[v] + i], &scan.points[placed[voxels[v].first + i].index],
                             sizeof(vn_point));
    }
    vn_pool_free(&pool);
    return same;
}

int main(int count, char **arguments)
{
    const char *picture = start_lesson(count, arguments, NULL);
    vn_config config;
    must(vn_config_preset("paper", &config, &failure));
    memcpy(config.voxels.size, voxel_size, sizeof voxel_size);
    config.voxels.max_points = most_points;
    config.voxels.max_count = VN_MAX_POINTS;

    vn_scene street;
    must(vn_scene_simulate(&(vn_simulation){.seed = 2026, .beams = 64}, 4, &street, &failure));
    placed_point *placed = take(street.point_count, sizeof *placed);
    size_t in_range = 0;
    for (size_t i = 0; i < street.point_count; i++)
        if (find_cell(&config, street.points[i], &placed[in_range].cell))
            placed[in_range++].index = i;

    voxel *voxels = take(in_range, sizeof *voxels);
    const size_t voxel_count = group(placed, in_range, voxels);
    size_t kept = 0;
    for (size_t v = 0; v < voxel_count; v++)
        kept += voxels[v].count;

    const vn_grid grid = vn_config_grid(&config);
    const size_t cells = grid.covered[VN_Z] * grid.covered[VN_Y] * grid.covered[VN_X];
    printf("points: %zu, of which %zu are in range and %zu are kept\n", street.point_count, in_range, kept);
    printf("cells:  %zu x %zu x %zu = %zu\n", grid.covered[VN_Z], grid.covered[VN_Y], grid.covered[VN_X], cells);
    printf("voxels: %zu, or %.2f%% of the cells\n\n", voxel_count, 100.0 * (double)voxel_count / (double)cells);

    claim(voxel_count < cells / 50, "over 98% of the grid is empty");
    claim(engine_agrees(&config, (vn_cloud){street.points, .count = street.point_count}, placed, voxels, voxel_count),
          "the engine makes the same voxels, with the same points");
    if (picture)
        draw_voxels(picture, &config, &street);
    vn_scene_free(&street);
    return end_lesson();
}

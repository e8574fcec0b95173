#include <math.h>
#include <stdlib.h>

#include "tests/support/scenes.h"
#include "tests/support/testing.h"
#include "voxelnet/detect/voxeliser.h"

enum {
    MAX_POINTS = 8000
};

static vn_point points[MAX_POINTS];

typedef struct {
    vn_config config;
    vn_voxeliser voxeliser;
    vn_pool pool;
} bench;

static void reserve(bench *b, vn_sensor sensor, vn_voxeliser_limits limits)
{
    b->pool = (vn_pool){0};
    vn_voxeliser_reserve(&b->voxeliser, &b->config, &sensor, &limits, &b->pool);
    assert_false(b->pool.failed);
    assert_int_equal(b->pool.bytes, vn_voxeliser_bytes(&limits));
}

static void start(bench *b, const char *json, size_t samples)
{
    b->config = config_from(json);
    reserve(b, VN_KITTI_SENSOR, vn_voxeliser_limits_of(&b->config, samples, MAX_POINTS));
}

static vn_point_counts add(bench *b, const vn_point *scan, size_t count, size_t max_voxels)
{
    vn_point_counts n;
    assert_true(vn_voxeliser_add(&b->voxeliser, &(vn_cloud){scan, .count = count}, max_voxels, &n));
    assert_int_equal(n.read, count);
    assert_int_equal(n.used + n.not_finite + n.out_of_range + n.voxel_full + n.thinned, count);
    return n;
}

/* [points, VN_POINT_FEATURES or VN_LOCAL_FEATURES], for as long as the bench lasts. */
static const float *features_of(bench *b)
{
    const size_t columns = b->config.encoder.kind == VN_LOCAL_ENCODER ? VN_LOCAL_FEATURES : VN_POINT_FEATURES;
    const vn_voxels *voxels = &b->voxeliser.voxels;
    const vn_device device = {.kernels = &vn_cpu_kernels, .threads = 1};
    size_t rows = voxels->first_point[voxels->first_voxel[voxels->samples]];
    vn_error error;
    vn_view flat;
    assert_ok(vn_view_create(&device, rows * columns, VN_F32, &flat, &error));
    vn_voxeliser_features(&b->voxeliser, device.kernels, vn_view_within(flat, 0, rows, columns));

    float *features = vn_pool_take(&b->pool, flat.columns, sizeof *features);
    const float *mapped = device.kernels->map(flat);
    for (size_t i = 0; i < flat.columns; i++)
        features[i] = mapped[i];
    device.kernels->unmap(flat);
    vn_view_destroy(&device, &flat);
    return features;
}

/* The plain version: each point's cell, a sort by cell and place in the scan, and one pass over the result. */

typedef struct {
    size_t cell, index;
} entry;

static int by_cell(const void *first, const void *second)
{
    const entry *a = first;
    const entry *b = second;
    if (a->cell != b->cell)
        return a->cell < b->cell ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static size_t plain_entries(const vn_config *config, vn_grid grid, size_t count, entry *entries, vn_point_counts *n)
{
    size_t placed = 0;
    for (size_t i = 0; i < count; i++) {
        const vn_point *p = &points[i];
        float x = floorf((p->x - (float)config->range[0]) / (float)config->voxels.size[0]);
        float y = floorf((p->y - (float)config->range[1]) / (float)config->voxels.size[1]);
        float z = floorf((p->z - (float)config->range[2]) / (float)config->voxels.size[2]);

        if (!isfinite((double)p->x + p->y + p->z + p->intensity))
            n->not_finite++;
        else if (x < 0 || y < 0 || z < 0 || x >= (float)grid.covered[VN_X] || y >= (float)grid.covered[VN_Y] ||
                 z >= (float)grid.covered[VN_Z])
            n->out_of_range++;
        else
            entries[placed++] = (entry){((size_t)z * grid.padded[VN_Y] + (size_t)y) * grid.padded[VN_X] + (size_t)x, i};
    }
    qsort(entries, placed, sizeof *entries, by_cell);
    return placed;
}

static void check_features(const float *features, const entry *entries, size_t count)
{
    double sums[3] = {0};
    for (size_t i = 0; i < count; i++) {
        const float *row = features + i * VN_POINT_FEATURES;
        assert_memory_equal(row, &points[entries[i].index], sizeof(vn_point));
        for (size_t axis = 0; axis < 3; axis++)
            sums[axis] += row[axis];
    }
    for (const float *row = features; row < features + count * VN_POINT_FEATURES; row += VN_POINT_FEATURES)
        for (size_t axis = 0; axis < 3; axis++)
            assert_near(row[4 + axis], row[axis] - sums[axis] / (double)count, 1e-7);
}

/* Adds the first `count` of `points`, and holds the batch's new sample to the plain version. */
static vn_point_counts check_scan(bench *b, vn_grid grid, size_t count)
{
    static entry entries[MAX_POINTS];
    vn_point_counts expected = {.read = count};
    size_t placed = plain_entries(&b->config, grid, count, entries, &expected);
    vn_point_counts counts = add(b, points, count, SIZE_MAX);
    const vn_voxels *voxels = &b->voxeliser.voxels;
    const float *features = features_of(b);

    size_t voxel = voxels->first_voxel[voxels->samples - 1];
    for (size_t begin = 0, end = 0; begin < placed; begin = end, voxel++) {
        while (end < placed && entries[end].cell == entries[begin].cell)
            end++;
        size_t kept = vn_min(end - begin, b->config.voxels.max_points);
        expected.used += kept;
        expected.voxel_full += end - begin - kept;

        assert_int_equal(voxels->cells[voxel], entries[begin].cell);
        assert_int_equal(voxels->first_point[voxel + 1] - voxels->first_point[voxel], kept);
        check_features(features + (size_t)voxels->first_point[voxel] * VN_POINT_FEATURES, entries + begin, kept);
    }
    assert_int_equal(voxels->first_voxel[voxels->samples], voxel);
    assert_memory_equal(&counts, &expected, sizeof counts);
    return counts;
}

/* In and around the range. A fifth crowd one spot, and a few hold a value that no scan should. */
static void draw_points(const double *range, vn_random *random)
{
    static const float wild[] = {NAN, INFINITY, -INFINITY, 1e30F, -1e30F};
    for (size_t i = 0; i < MAX_POINTS; i++) {
        float values[4];
        double reach = vn_random_below(random, 5) ? 0.55 : 0.001;
        for (size_t axis = 0; axis < 3; axis++)
            values[axis] = (float)(range[axis] +
                                   (range[3 + axis] - range[axis]) * (0.5 + vn_random_uniform(random, -reach, reach)));
        values[3] = (float)vn_random_uniform(random, 0, 1);

        size_t spoilt = vn_random_below(random, 200);
        if (spoilt < 4)
            values[spoilt] = wild[vn_random_below(random, VN_COUNT(wild))];
        points[i] = (vn_point){values[0], values[1], values[2], values[3]};
    }
}

static void check_batches(const char *json, vn_grid grid)
{
    const size_t sizes[] = {MAX_POINTS, 0, 1, 3000};
    vn_random random = vn_random_stream(1, json, 0);
    bench b;
    start(&b, json, VN_COUNT(sizes));

    for (size_t batch = 0; batch < 2; batch++) {
        vn_voxeliser_clear(&b.voxeliser);
        for (size_t i = 0; i < VN_COUNT(sizes); i++) {
            draw_points(b.config.range, &random);
            vn_point_counts counts = check_scan(&b, grid, sizes[(i + batch) % VN_COUNT(sizes)]);
            assert_true(counts.read < MAX_POINTS || (counts.voxel_full && counts.not_finite && counts.out_of_range));
            assert_int_equal(b.voxeliser.voxels.samples, i + 1);
        }
    }
    vn_pool_free(&b.pool);
}

TEST(voxels_and_features_equal_the_plain_ones)
{
    check_batches("{}", (vn_grid){{10, 400, 352}, {10, 400, 352}});
}

TEST(the_padding_of_a_grid_holds_no_points)
{
    check_batches("{'range': [2, -4, -3, 11, 3.5, 1], 'voxels': {'size': [0.2, 0.25, 0.4], 'max_points': 3}}",
                  (vn_grid){{10, 30, 45}, {10, 32, 48}});
}

TEST(cells_are_in_order_in_a_grid_of_a_billion)
{
    check_batches("{'voxels': {'size': [0.02, 0.025, 0.04], 'max_points': 2}}",
                  (vn_grid){{100, 3200, 3520}, {100, 3200, 3520}});
}

TEST(a_point_that_rounds_into_the_cell_past_the_end_is_out_of_range)
{
    const vn_point edges[] = {{1, 39.999996F, 0, 0}, {0, -40, -3, 0}, {-1e-6F, 0, 0, 0}, {70.39F, 39.99F, 0.99F, 0}};
    bench b;
    start(&b, "{}", 1);

    vn_point_counts counts = add(&b, edges, VN_COUNT(edges), SIZE_MAX);
    assert_int_equal(counts.out_of_range, 2);
    assert_int_equal(counts.used, 2);
    assert_int_equal(b.voxeliser.voxels.cells[0], 0);
    assert_int_equal(b.voxeliser.voxels.cells[1], 10 * 400 * 352 - 1);
    vn_pool_free(&b.pool);
}

TEST(points_are_moved_from_the_sensors_frame)
{
    bench b = {.config = config_from("{}")};
    reserve(&b, (vn_sensor){.intensity_scale = 255, .height = VN_MODEL_HEIGHT + 2, .rotation = {0, 0, 180}},
            vn_voxeliser_limits_of(&b.config, 1, 1));
    assert_int_equal(add(&b, &(vn_point){-10.1F, 5.1F, -3.5F, 51}, 1, SIZE_MAX).used, 1);

    const float expected[] = {10.1F, -5.1F, -1.5F, 0.2F, 0, 0, 0};
    const float *features = features_of(&b);
    for (size_t i = 0; i < VN_POINT_FEATURES; i++)
        assert_near(features[i], expected[i], 1e-5);
    vn_pool_free(&b.pool);
}

TEST(thinning_is_even_and_does_not_depend_on_the_order_of_points)
{
    static vn_point reversed[MAX_POINTS];
    for (size_t i = 0; i < MAX_POINTS; i++) {
        size_t x = i / 25;
        points[i] = (vn_point){0.1F + 0.2F * (float)x, 0.1F + 0.2F * (float)(i % 25), 0, 0};
        reversed[MAX_POINTS - 1 - i] = points[i];
    }
    bench b;
    start(&b, "{'voxels': {'max_count': 2000}}", 4);
    assert_int_equal(add(&b, points, MAX_POINTS, SIZE_MAX).used, 2000);
    assert_int_equal(add(&b, reversed, MAX_POINTS, SIZE_MAX).thinned, MAX_POINTS - 2000);
    assert_int_equal(add(&b, points, MAX_POINTS, 7).used, 7);
    assert_int_equal(add(&b, points, 2000, SIZE_MAX).thinned, 0);

    const uint32_t *cells = b.voxeliser.voxels.cells;
    assert_memory_equal(cells, cells + 2000, 2000 * sizeof *cells);
    double in_band[8] = {0};
    for (size_t i = 0; i < 2000; i++)
        in_band[cells[i] % 352 / 40]++;
    for (size_t band = 0; band < VN_COUNT(in_band); band++)
        assert_near(in_band[band], 250, 50);
    vn_pool_free(&b.pool);
}

TEST(a_scan_that_does_not_fit_the_batch_leaves_it_as_it_was)
{
    const vn_point scan[] = {{1, 1, 0, 0}, {2, 2, 0, 0}, {3, 3, 0, 0}};
    bench b = {.config = config_from("{}")};
    reserve(&b, VN_KITTI_SENSOR,
            (vn_voxeliser_limits){.samples = 2, .scan_points = 3, .scan_voxels = 3, .batch_points = 5});
    add(&b, scan, 3, SIZE_MAX);

    vn_point_counts counts;
    assert_false(vn_voxeliser_add(&b.voxeliser, &(vn_cloud){scan, .count = 3}, SIZE_MAX, &counts));
    assert_int_equal(b.voxeliser.voxels.samples, 1);
    add(&b, scan + 1, 2, SIZE_MAX);
    assert_int_equal(b.voxeliser.voxels.first_voxel[2], 5);
    assert_near(features_of(&b)[3 * VN_POINT_FEATURES], 2, 0);
    vn_pool_free(&b.pool);
}

TEST(the_mean_encoder_averages_a_voxels_first_points_and_the_extra_layer_stays_empty)
{
    const vn_point scan[] = {{3.5F, 0.5F, 0.5F, 1},
                             {1.25F, 0.5F, -2.5F, 0},
                             {3.5F, 0.5F, 1.5F, 1},
                             {1.75F, 0.25F, -2.75F, 0.5F},
                             {1.9F, 0.9F, -2.1F, 1}};
    const float means[] = {1.5F, 0.375F, -2.625F, 0.25F, 3.5F, 0.5F, 0.5F, 1};
    bench b;
    start(&b,
          "{'range': [0, 0, -3, 8, 8, 1], 'encoder': {'kind': 'mean'},"
          " 'voxels': {'size': [1, 1, 1], 'max_points': 2, 'extra_z_layers': 1}}",
          1);
    vn_point_counts counts = add(&b, scan, VN_COUNT(scan), SIZE_MAX);
    assert_int_equal(counts.out_of_range, 1);
    assert_int_equal(counts.voxel_full, 1);

    const float *features = features_of(&b);
    for (size_t voxel = 0; voxel < 2; voxel++)
        assert_memory_equal(features + voxel * VN_POINT_FEATURES, means + voxel * VN_MEAN_FEATURES,
                            VN_MEAN_FEATURES * sizeof(float));
    vn_pool_free(&b.pool);
}

TEST(a_pillar_is_padded_with_one_row_or_to_the_full_but_never_beyond)
{
    const vn_point scan[] = {{1, 1, 0, 1}, {5, 5, 0, 1}, {5, 5, -1, 1}, {5, 5, -2, 1}, {5, 5, 0, 1}};
    for (size_t training = 0; training < 2; training++) {
        bench b;
        start(&b, "{'preset': 'pointpillars', 'voxels': {'max_points': 3}}", 1);
        b.voxeliser.padding += training * 2;
        assert_int_equal(add(&b, scan, VN_COUNT(scan), SIZE_MAX).used, 4);
        assert_int_equal(b.voxeliser.voxels.first_point[1], 2 + training);
        assert_int_equal(b.voxeliser.voxels.first_point[2], 5 + training);
        vn_pool_free(&b.pool);
    }
}

TEST(the_local_encoder_tells_a_voxels_bearing_but_not_how_far_away_it_is)
{
    const vn_point scan[] = {{0, 0, -2.5F, 7},
                             {-1.25F, 1.5F, -0.25F, 0.1F},
                             {-1.25F, 1.75F, -0.5F, 0.3F},
                             {-21.25F, 27.625F, -0.375F, 0.2F}};
    const float level = (float)VN_MODEL_HEIGHT / 2;
    const float bearing = atan2f(1.625F, -1.25F);
    const float expected[][VN_LOCAL_FEATURES] = {
        {-1, -1, 0, level - 2.5F, 2, 1, 0, 0},
        {0.5F, 0.25F, 0.25F, level - 0.375F, 0.4F, sqrtf(0.5F), cosf(bearing), sinf(bearing)},
        {0.5F, 0.25F, 0.25F, level - 0.375F, 0.4F, 1, cosf(bearing), sinf(bearing)},
    };
    bench b;
    start(
        &b,
        "{'range': [-30, -3, -3, 8, 30, 1], 'encoder': {'kind': 'local'}, 'middle': [], 'voxels': {'size': [1, 1, 1]}}",
        1);
    assert_int_equal(add(&b, scan, VN_COUNT(scan), SIZE_MAX).used, VN_COUNT(scan));

    const float *features = features_of(&b);
    for (size_t voxel = 0; voxel < VN_COUNT(expected); voxel++)
        for (size_t i = 0; i < VN_LOCAL_FEATURES; i++)
            assert_near(features[voxel * VN_LOCAL_FEATURES + i], expected[voxel][i], 1e-6);
    vn_pool_free(&b.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(voxels_and_features_equal_the_plain_ones),
        cmocka_unit_test(the_padding_of_a_grid_holds_no_points),
        cmocka_unit_test(cells_are_in_order_in_a_grid_of_a_billion),
        cmocka_unit_test(a_point_that_rounds_into_the_cell_past_the_end_is_out_of_range),
        cmocka_unit_test(points_are_moved_from_the_sensors_frame),
        cmocka_unit_test(thinning_is_even_and_does_not_depend_on_the_order_of_points),
        cmocka_unit_test(a_scan_that_does_not_fit_the_batch_leaves_it_as_it_was),
        cmocka_unit_test(the_mean_encoder_averages_a_voxels_first_points_and_the_extra_layer_stays_empty),
        cmocka_unit_test(a_pillar_is_padded_with_one_row_or_to_the_full_but_never_beyond),
        cmocka_unit_test(the_local_encoder_tells_a_voxels_bearing_but_not_how_far_away_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

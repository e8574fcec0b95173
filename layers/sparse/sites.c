/* Sites from a caller's indices, in any order. Bitmaps need no sorting: each index sets its bit, and then asks for its
 * row. */
#include <stdlib.h>
#include <string.h>

#include "layers/sparse/handles.h"

enum {
    MAX_LINES = 1 << 27
};

vn_status vn_check_grid(size_t samples, const size_t extent[VN_AXES], vn_error *error)
{
    for (size_t axis = 0; axis < VN_AXES; axis++)
        if (extent[axis] == 0 || extent[axis] > VN_MAX_EXTENT)
            return VN_FAIL(error, VN_BAD_INPUT, "a grid of %zu x %zu x %zu must have 1 to 16,384 cells along each axis",
                           extent[VN_Z], extent[VN_Y], extent[VN_X]);
    if (samples == 0 || samples > MAX_LINES / (extent[VN_Z] * extent[VN_Y]))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "samples times depth times height is %zu x %zu x %zu, and must be 1 to 2^27", samples,
                       extent[VN_Z], extent[VN_Y]);
    return VN_OK;
}

vn_status vn_check_rows(size_t rows, vn_error *error)
{
    return rows <= INT32_MAX ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "%zu rows are too many; the limit is 2^31", rows);
}

vn_status vn_check_channels(size_t channels, vn_error *error)
{
    if (channels == 0 || channels > VN_MAX_CHANNELS)
        return VN_FAIL(error, VN_BAD_INPUT, "a tensor has %zu channels, and must have 1 to 1,024", channels);
    return VN_OK;
}

vn_status vn_check_order(vn_dense_order order, vn_error *error)
{
    if (order != VN_CHANNELS_LAST && order != VN_CHANNELS_FIRST)
        return VN_FAIL(error, VN_BAD_INPUT, "%d is no order of a dense tensor", (int)order);
    return VN_OK;
}

vn_status vn_sites_take_tables(vn_sites *sites, size_t occupied, vn_pool *pool, vn_error *error)
{
    const size_t lines = vn_line_count(sites);
    const uint64_t words = (uint64_t)vn_min(occupied, lines) * vn_words_per_line(sites);
    if (words >= VN_NONE)
        return VN_FAIL(error, VN_NO_MEMORY, "the sites' bitmaps would take over 64 GiB; use a narrower grid");

    sites->line_row = vn_pool_take(pool, lines + 1, sizeof *sites->line_row);
    sites->line_word = vn_pool_take(pool, lines, sizeof *sites->line_word);
    sites->words = vn_pool_take(pool, (size_t)words, sizeof *sites->words);
    return vn_pool_status(pool, error);
}

static size_t line_of(const vn_sites *sites, const int32_t *index)
{
    return vn_line_at(sites, (size_t)index[0], (size_t)index[1 + VN_Z], (size_t)index[1 + VN_Y]);
}

uint32_t vn_row_of_index(const vn_sites *sites, const int32_t *index)
{
    return vn_row_at(sites, line_of(sites, index), (size_t)index[1 + VN_X]);
}

vn_status vn_sites_mark(vn_sites *sites, const int32_t *indices, size_t count, vn_pool *pool, vn_error *error)
{
    VN_TRY(vn_sites_take_tables(sites, count, pool, error));
    const size_t lines = vn_line_count(sites);
    const size_t width = vn_words_per_line(sites);

    for (size_t i = 0; i < count; i++)
        if (indices[i * VN_INDEX_COLUMNS] >= 0)
            sites->line_word[line_of(sites, &indices[i * VN_INDEX_COLUMNS])] = true;
    for (size_t line = 0, occupied = 0; line < lines; line++)
        sites->line_word[line] = sites->line_word[line] ? (uint32_t)(width * occupied++) : VN_NONE;

    for (size_t i = 0; i < count; i++) {
        const int32_t *index = &indices[i * VN_INDEX_COLUMNS];
        const size_t x = (size_t)index[1 + VN_X];
        if (index[0] >= 0)
            sites->words[sites->line_word[line_of(sites, index)] + x / VN_WORD_SITES].active |= (uint64_t)1
                                                                                                << (x % VN_WORD_SITES);
    }

    for (size_t line = 0; line < lines; line++) {
        for (size_t i = 0; !vn_line_is_empty(sites, line) && i < width; i++) {
            vn_site_word *word = &sites->words[sites->line_word[line] + i];
            word->first_row = (uint32_t)sites->rows;
            sites->rows += vn_count_bits(word->active);
        }
        sites->line_row[line + 1] = (uint32_t)sites->rows;
    }
    return VN_OK;
}

static vn_status check_indices(const vn_sparse_shape *shape, const int32_t *indices, vn_error *error)
{
    const size_t ends[] = {shape->samples, shape->extent[VN_Z], shape->extent[VN_Y], shape->extent[VN_X]};
    static const char *const names[] = {"sample", "z", "y", "x"};
    for (size_t i = 0; i < shape->rows * VN_INDEX_COLUMNS; i++) {
        const size_t column = i % VN_INDEX_COLUMNS;
        if (indices[i] < 0 || (size_t)indices[i] >= ends[column])
            return VN_FAIL(error, VN_BAD_INPUT, "row %zu of the indices is out of range: its %s is %d, not 0 to %zu",
                           i / VN_INDEX_COLUMNS, names[column], indices[i], ends[column] - 1);
    }
    return VN_OK;
}

/* Notes where each row lies, unless they are in raster order already. */
static vn_status keep_order(vn_sites *sites, const int32_t *indices, size_t count, vn_pool *pool, vn_error *error)
{
    uint32_t *stored_at = vn_pool_take_raw(pool, sites->rows, sizeof *stored_at);
    VN_TRY(vn_pool_status(pool, error));
    for (size_t row = 0; row < sites->rows; row++)
        stored_at[row] = VN_NONE;

    bool sorted = true;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t row = vn_row_of_index(sites, &indices[(size_t)i * VN_INDEX_COLUMNS]);
        if (stored_at[row] != VN_NONE)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "rows %u and %u of the indices are duplicates; merge their features into one row",
                           stored_at[row], i);
        stored_at[row] = i;
        sorted &= row == i;
    }
    sites->stored_at = sorted ? NULL : stored_at;
    return VN_OK;
}

static vn_status check_shape(const vn_sparse_shape *shape, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(shape, error));
    if (shape->background_rows)
        return VN_FAIL(error, VN_BAD_INPUT, "only an exact rulebook makes sites with background rows");
    return vn_check_grid(shape->samples, shape->extent, error);
}

vn_status vn_sparse_sites_create(const vn_sparse_shape *shape, const int32_t *indices, vn_sparse_sites **sites,
                                 vn_error *error)
{
    VN_ENTER(error, sites);
    *sites = NULL;
    VN_REQUIRE(error, shape);
    VN_TRY(check_shape(shape, error));
    VN_TRY(vn_check_rows(shape->rows, error));
    if (shape->rows)
        VN_REQUIRE(error, indices);
    VN_TRY(check_indices(shape, indices, error));

    vn_sparse_sites *made = vn_allocate(1, sizeof *made, error);
    if (!made)
        return VN_NO_MEMORY;
    made->sites.samples = shape->samples;
    memcpy(made->sites.extent, shape->extent, sizeof shape->extent);
    memcpy(made->layout.extent, shape->extent, sizeof shape->extent);

    vn_status status = vn_sites_mark(&made->sites, indices, shape->rows, &made->pool, error);
    if (status == VN_OK)
        status = keep_order(&made->sites, indices, shape->rows, &made->pool, error);
    if (status == VN_OK)
        *sites = made;
    else
        vn_sparse_sites_free(made);
    return status;
}

static void write_index(const vn_walk *walk, int32_t *index)
{
    index[0] = (int32_t)walk->sample;
    for (size_t axis = 0; axis < VN_AXES; axis++)
        index[1 + axis] = (int32_t)walk->at[axis];
}

/* Counts them, and lists them unless `indices` is NULL. */
static size_t list_occupied(const vn_sites *all, size_t channels, vn_dense_order order, const float *dense,
                            int32_t *indices)
{
    const size_t step = order == VN_CHANNELS_FIRST ? all->rows / all->samples : 1; /* from a channel to the next */
    size_t count = 0;
    for (vn_walk walk = vn_walk_over(all, 0, all->rows); vn_walk_next(&walk);) {
        const float *site = dense + walk.row / step * step * channels + walk.row % step;
        bool occupied = false;
        for (size_t c = 0; c < channels; c++)
            occupied |= site[c * step] != 0;
        if (occupied && indices)
            write_index(&walk, &indices[count * VN_INDEX_COLUMNS]);
        count += occupied;
    }
    return count;
}

vn_status vn_sparse_sites_find(const vn_sparse_shape *shape, size_t channels, vn_dense_order order, const float *dense,
                               vn_sparse_sites **sites, vn_error *error)
{
    VN_ENTER(error, sites);
    *sites = NULL;
    VN_REQUIRE(error, shape, dense);
    VN_TRY(check_shape(shape, error));
    VN_TRY(vn_check_channels(channels, error));
    VN_TRY(vn_check_order(order, error));
    const vn_sites all = vn_dense_sites(shape->samples, shape->extent);
    VN_TRY(vn_check_rows(all.rows, error));

    vn_sparse_shape found = *shape;
    found.rows = list_occupied(&all, channels, order, dense, NULL);
    int32_t *indices = vn_allocate(found.rows, VN_INDEX_COLUMNS * sizeof *indices, error);
    if (!indices)
        return VN_NO_MEMORY;

    list_occupied(&all, channels, order, dense, indices);
    vn_status status = vn_sparse_sites_create(&found, indices, sites, error);
    free(indices);
    return status;
}

void vn_sparse_sites_free(vn_sparse_sites *sites)
{
    if (sites)
        vn_pool_free(&sites->pool);
    free(sites);
}

vn_status vn_sparse_sites_shape(const vn_sparse_sites *sites, vn_sparse_shape *shape, vn_error *error)
{
    VN_ENTER(error, sites, shape);
    *shape = (vn_sparse_shape){
        .samples = sites->sites.samples, .rows = sites->sites.rows, .background_rows = vn_background_rows(sites)};
    memcpy(shape->extent, sites->sites.extent, sizeof shape->extent);
    return VN_OK;
}

vn_status vn_sparse_sites_list(const vn_sparse_sites *sites, int32_t *indices, int32_t *backgrounds, vn_error *error)
{
    VN_ENTER(error, sites);
    if (backgrounds && !vn_background_rows(sites))
        return VN_FAIL(error, VN_BAD_INPUT, "these sites have no background rows to list");

    for (vn_walk walk = vn_walk_over(&sites->sites, 0, sites->sites.rows); vn_walk_next(&walk);) {
        const size_t row = vn_stored_row(&sites->sites, walk.row);
        if (indices)
            write_index(&walk, &indices[row * VN_INDEX_COLUMNS]);
        if (backgrounds)
            backgrounds[row] = (int32_t)vn_region_at(&sites->layout.regions, walk.at);
    }
    return VN_OK;
}

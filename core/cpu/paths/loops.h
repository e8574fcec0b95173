/* All of a path's loops, under the name LOOPS. See product.h for what else the including file defines. */
#include "core/cpu/paths/product.h"
#include "core/cpu/rows.h"
#include "core/logistic.h"

#include "core/cpu/paths/norm_rows.h"
#include "core/cpu/paths/outer_product.h"
#include "core/cpu/paths/pair_finding.h"
#include "core/cpu/paths/transforms.h"

/* Rows are too short for a call to memcpy to pay. The last vector overlaps the one before. */
VN_INLINE void copy_row(float *to, const float *from, size_t count)
{
    if (count < LANES) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
    for (size_t c = 0; c + LANES < count; c += LANES)
        store(to + c, load(from + c));
    store(to + count - LANES, load(from + count - LANES));
}

/* to = a + b, where `to` may be either. */
VN_INLINE void add_rows(float *to, const float *a, const float *b, size_t count)
{
    if (count < LANES) {
        for (size_t c = 0; c < count; c++)
            to[c] = a[c] + b[c];
        return;
    }
    const vector last = load(a + count - LANES) + load(b + count - LANES);
    for (size_t c = 0; c + LANES < count; c += LANES)
        store(to + c, load(a + c) + load(b + c));
    store(to + count - LANES, last);
}

/* vn_cpu_put, with no call for float32. */
VN_INLINE void put_row(vn_view view, size_t row, const float *values, bool accumulate)
{
    if (view.element != VN_F32)
        vn_cpu_put(view, row, values, accumulate);
    else if (accumulate)
        add_rows(vn_cpu_row(view, row), vn_cpu_row(view, row), values, view.columns);
    else
        copy_row(vn_cpu_row(view, row), values, view.columns);
}

static void gather(vn_view view, const uint32_t *rows, size_t count, vn_listed_rows panel)
{
    for (size_t i = 0; i < count; i++) {
        if (i + ROWS_AHEAD < count)
            vn_cpu_prefetch(view, rows[i + ROWS_AHEAD]);
        float *to = vn_listed_row(panel, i);
        const float *from = vn_cpu_read(view, rows[i], to);
        if (from != to)
            copy_row(to, from, view.columns);
    }
}

static void interleave(vn_view view, const uint32_t *rows, size_t count, size_t depth, vn_listed_rows panel)
{
    typedef uint16_t halves __attribute__((vector_size(LANES * sizeof(uint16_t))));
    typedef uint32_t words __attribute__((vector_size(sizeof(vector))));
    const uint16_t *zeros = (const uint16_t *)vn_cpu_zeros;
    for (size_t k = 0; k < depth; k++) {
        const uint16_t *even = 2 * k < count ? vn_cpu_bf16_row(view, rows[2 * k]) : zeros;
        const uint16_t *odd = 2 * k + 1 < count ? vn_cpu_bf16_row(view, rows[2 * k + 1]) : zeros;
        for (size_t c = 0; c < view.columns; c += LANES) {
            halves low;
            halves high;
            memcpy(&low, even + c, sizeof low);
            memcpy(&high, odd + c, sizeof high);
            store(vn_listed_row(panel, k) + c,
                  (vector)(__builtin_convertvector(low, words) | __builtin_convertvector(high, words) << 16));
        }
    }
}

static void finish(const vn_convolution *convolution, const vn_scaling *scaling, const vn_tile *tile)
{
    const vn_view output = convolution->output;
    const vn_norm *norm = convolution->norm;
    const bool overwrites = !convolution->next && !convolution->accumulate && output.element == VN_F32;

    for (size_t i = 0; i < tile->count; i++) {
        if (!convolution->next)
            vn_cpu_prefetch(output, tile->rows[i] + ROWS_AHEAD);
        float *values = tile->values + i * tile->stride;
        float *result = overwrites ? vn_cpu_row(output, tile->rows[i]) : values;
        if (convolution->bias.rows)
            add_rows(values, values, vn_cpu_row(convolution->bias, 0), output.columns);

        if (norm)
            activate_row(scaling, norm->x.background.rows ? vn_cpu_row(norm->x.background, tile->regions[i]) : NULL,
                         values, result);
        if (!convolution->next && !(norm && overwrites))
            put_row(output, tile->rows[i], values, convolution->accumulate);
    }
}

static void densify_line(const vn_tensor *whole, size_t line, vn_view dense, bool accumulate)
{
    const vn_tensor x = *whole;
    const size_t *extent = x.sites->extent;
    size_t at[VN_AXES] = {line / extent[VN_Y] % extent[VN_Z], line % extent[VN_Y], 0};
    vn_walk walk = vn_walk_over(x.sites, vn_line_start(x.sites, line), vn_line_start(x.sites, line + 1));
    vn_row_room room;

    for (bool more = vn_walk_next(&walk); at[VN_X] < extent[VN_X]; at[VN_X]++) {
        const float *values = x.background.rows ? vn_cpu_row(x.background, vn_region_at(x.regions, at)) : vn_cpu_zeros;
        if (more && walk.at[VN_X] == at[VN_X]) {
            add_rows(room, values, read_next(x.rows, vn_stored_row(x.sites, walk.row), room), dense.columns);
            values = room;
            more = vn_walk_next(&walk);
        }
        vn_cpu_prefetch(dense, line * extent[VN_X] + at[VN_X] + ROWS_AHEAD);
        put_row(dense, line * extent[VN_X] + at[VN_X], values, accumulate);
    }
}

static void sum_line(const vn_regions *regions, const size_t *line_at, vn_view line, double *sums)
{
    vn_row_room room;
    for (size_t at[VN_AXES] = {line_at[VN_Z], line_at[VN_Y], 0}; at[VN_X] < line.rows; at[VN_X]++) {
        const float *values = read_next(line, at[VN_X], room);
        double *sum = sums + vn_region_at(regions, at) * line.columns;
#pragma omp simd
        for (size_t c = 0; c < line.columns; c++)
            sum[c] += values[c];
    }
}

static void score_as_absent(const vn_classification_loss *loss, float *logits, float *gradients, size_t count)
{
    const float weight = loss->absent_weight;
    const float focal = loss->focal;
    for (size_t first = 0; first < count; first += VN_STRIP) {
#pragma omp simd
        for (size_t i = 0; i < VN_STRIP; i++)
            logits[first + i] = vn_signed_loss(logits[first + i], -1, weight, focal, &gradients[first + i]);
    }
}

const vn_loops LOOPS = {
    .multiply = multiply,
    .add_outer_product = add_outer_product,
    .find_pairs = find_pairs,
    .gather = gather,
    .interleave = interleave,
    .finish = finish,
    .densify_line = densify_line,
    .sum_line = sum_line,
    .score_as_absent = score_as_absent,
    .transform_input = transform_input,
    .transform_weights = transform_weights,
    .transform_output = transform_output,
    .transform_output_gradient = transform_output_gradient,
    .transform_weight_gradient = transform_weight_gradient,
    .norm_sums = norm_sums,
    .norm_activate = norm_activate,
    .norm_gradient_sums = norm_gradient_sums,
    .norm_gradient = norm_gradient,
};

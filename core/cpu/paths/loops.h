/* All of a path's loops, under the name LOOPS. See product.h for what else the including file defines. */
#include "core/cpu/paths/product.h"
#include "core/cpu/rows.h"

#include "core/cpu/paths/norm_rows.h"
#include "core/cpu/paths/pair_finding.h"
#include "core/cpu/paths/transforms.h"

/* Rows are too short for a call to memcpy to pay. */
VN_INLINE void copy_row(float *to, const float *from, size_t count)
{
    size_t c = 0;
    for (; c + LANES <= count; c += LANES)
        store(to + c, load(from + c));
    if (c < count)
        memcpy(to + c, from + c, (count - c) * sizeof *to);
}

static void gather(vn_view view, const uint32_t *rows, size_t count, vn_listed_rows panel)
{
    for (size_t i = 0; i < count; i++) {
        float *to = vn_listed_row(panel, i);
        const float *from = vn_cpu_read(view, rows[i], to);
        if (from != to)
            copy_row(to, from, view.columns);
    }
}

static void finish(const vn_convolution *convolution, const vn_scaling *scaling, const vn_tile *tile)
{
    const vn_view output = convolution->output;
    const vn_norm *norm = convolution->norm;
    const bool overwrites = !convolution->next && !convolution->accumulate && output.element == VN_F32;

    for (size_t i = 0; i < tile->count; i++) {
        float *values = tile->values + i * tile->stride;
        float *result = overwrites ? vn_cpu_row(output, tile->rows[i]) : values;
        if (convolution->bias.rows)
            vn_cpu_add(values, vn_cpu_row(convolution->bias, 0), output.columns);

        if (norm)
            activate_row(scaling, norm->x.background.rows ? vn_cpu_row(norm->x.background, tile->regions[i]) : NULL,
                         values, result);
        else if (overwrites)
            copy_row(result, values, output.columns);
        if (!overwrites && !convolution->next)
            vn_cpu_put(output, tile->rows[i], values, convolution->accumulate);
    }
}

const vn_loops LOOPS = {
    .multiply = multiply,
    .find_pairs = find_pairs,
    .gather = gather,
    .finish = finish,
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

/* A norm's work on rows. These are plain loops, which the compiler widens.
 *
 * Each first treats the grid as if it were all background, counting a background row once for each site of its region.
 * Each active row then adds what its site changes. A tensor with no background takes only the first step, on its rows.
 */

enum {
    ROWS_AHEAD = 12 /* that are asked for: one core's own guesses do not keep its path to memory busy */
};

/* vn_cpu_read, in a walk through all of the rows. */
VN_INLINE const float *read_next(vn_view view, size_t row, float *room)
{
    vn_cpu_prefetch(view, row + ROWS_AHEAD);
    return vn_cpu_read(view, row, room);
}

VN_INLINE float *draft_next(vn_view view, size_t row, float *room)
{
    vn_cpu_prefetch(view, row + ROWS_AHEAD);
    return vn_cpu_draft(view, row, room);
}

VN_INLINE float activated(const vn_scaling *norm, size_t c, float x)
{
    float y = x * norm->scale[c] + norm->shift[c];
    return y < norm->least[c] ? norm->least[c] : y;
}

/* The gradient that passes back through the activation. */
VN_INLINE float gated(const vn_scaling *norm, size_t c, float x, float dy)
{
    return x * norm->scale[c] + norm->shift[c] > norm->least[c] ? dy : 0;
}

VN_INLINE float normalised(const vn_scaling *norm, size_t c, float x)
{
    return (x - norm->mean[c]) * norm->inverse_deviation[c];
}

/* The gradient at `weight` sites of value x, whose output gradients add up to dy. */
VN_INLINE float input_gradient(const vn_scaling *norm, size_t c, float x, float dy, float weight)
{
    float through_moments = norm->mean_gradient[c] + normalised(norm, c, x) * norm->mean_projection[c];
    return norm->scale[c] * (gated(norm, c, x, dy) - weight * through_moments);
}

/* How many sites a row of vn_tensor_base stands for. */
VN_INLINE double weight_of(const vn_tensor *x, size_t base_row)
{
    return x->background.rows ? (double)(x->sites->samples * vn_region_size(x->regions, base_row)) : 1;
}

VN_INLINE vn_walk differences_of(const vn_norm_part *part)
{
    return vn_walk_over(part->x->sites, part->differences.begin, part->differences.end);
}

VN_INLINE const float *background_under(const vn_tensor *x, const vn_walk *walk)
{
    return vn_cpu_row(x->background, vn_region_at(x->regions, walk->at));
}

static void norm_sums(const vn_norm_part *part, double *sum)
{
    const vn_tensor x = *part->x;
    const size_t channels = x.rows.columns;
    double *square_sum = sum + channels;
    vn_row_room room;

    for (size_t row = part->bases.begin; row < part->bases.end; row++) {
        const float *base = read_next(vn_tensor_base(&x), row, room);
        double weight = weight_of(&x, row);
#pragma omp simd
        for (size_t c = 0; c < channels; c++) {
            sum[c] += weight * base[c];
            square_sum[c] += weight * base[c] * base[c];
        }
    }

    for (vn_walk walk = differences_of(part); vn_walk_next(&walk);) {
        const float *difference = read_next(x.rows, walk.row, room);
        const float *base = background_under(&x, &walk);
#pragma omp simd
        for (size_t c = 0; c < channels; c++) {
            sum[c] += difference[c];
            square_sum[c] += difference[c] * (difference[c] + 2.0 * base[c]);
        }
    }
}

/* `x` is a difference from `base`, or if that is NULL a value. */
VN_INLINE void activate_row(const vn_scaling *norm, const float *base, const float *x, float *y)
{
    if (base) {
#pragma omp simd
        for (size_t c = 0; c < norm->channels; c++)
            y[c] = activated(norm, c, base[c] + x[c]) - activated(norm, c, base[c]);
    } else {
#pragma omp simd
        for (size_t c = 0; c < norm->channels; c++)
            y[c] = activated(norm, c, x[c]);
    }
}

static void norm_activate(const vn_norm_part *part)
{
    const vn_tensor x = *part->x;
    const vn_tensor y = *part->result;
    vn_row_room room;

    for (size_t row = part->bases.begin; row < part->bases.end; row++) {
        float *result = draft_next(vn_tensor_base(&y), row, room);
        activate_row(part->scaling, NULL, read_next(vn_tensor_base(&x), row, room), result);
        vn_cpu_write(vn_tensor_base(&y), row, result);
    }

    for (vn_walk walk = differences_of(part); vn_walk_next(&walk);) {
        float *result = draft_next(y.rows, walk.row, room);
        activate_row(part->scaling, background_under(&x, &walk), read_next(x.rows, walk.row, room), result);
        vn_cpu_write(y.rows, walk.row, result);
    }
}

/* `projection` sums the gated gradient times normalised x, and `sum` the gated gradient. */
static void norm_gradient_sums(const vn_norm_part *part, double *projection)
{
    const vn_scaling *norm = part->scaling;
    const vn_tensor x = *part->x;
    const vn_tensor dy = *part->dy;
    double *sum = projection + norm->channels;
    vn_row_room x_room;
    vn_row_room dy_room;

    for (size_t row = part->bases.begin; row < part->bases.end; row++) {
        const float *base = read_next(vn_tensor_base(&x), row, x_room);
        const float *gradient = read_next(vn_tensor_base(&dy), row, dy_room);
#pragma omp simd
        for (size_t c = 0; c < norm->channels; c++) {
            float passed = gated(norm, c, base[c], gradient[c]);
            projection[c] += passed * normalised(norm, c, base[c]);
            sum[c] += passed;
        }
    }

    for (vn_walk walk = differences_of(part); vn_walk_next(&walk);) {
        const float *difference = read_next(x.rows, walk.row, x_room);
        const float *base = background_under(&x, &walk);
        const float *gradient = read_next(dy.rows, walk.row, dy_room);
#pragma omp simd
        for (size_t c = 0; c < norm->channels; c++) {
            float value = base[c] + difference[c];
            float passed = gated(norm, c, value, gradient[c]);
            float counted = gated(norm, c, base[c], gradient[c]);
            projection[c] += passed * normalised(norm, c, value) - counted * normalised(norm, c, base[c]);
            sum[c] += passed - counted;
        }
    }
}

static void norm_gradient(const vn_norm_part *part, float *changes)
{
    const vn_scaling *norm = part->scaling;
    const vn_tensor x = *part->x;
    const vn_tensor dy = *part->dy;
    const vn_tensor dx = *part->result;
    vn_row_room x_room;
    vn_row_room room;

    for (size_t row = part->bases.begin; row < part->bases.end; row++) {
        const float *base = read_next(vn_tensor_base(&x), row, x_room);
        const float *gradient = read_next(vn_tensor_base(&dy), row, room);
        float *result = part->accumulate ? room : draft_next(vn_tensor_base(&dx), row, room);
        float weight = (float)weight_of(&x, row);
#pragma omp simd
        for (size_t c = 0; c < norm->channels; c++)
            result[c] = input_gradient(norm, c, base[c], gradient[c], weight);
        vn_cpu_put(vn_tensor_base(&dx), row, result, part->accumulate);
    }

    for (vn_walk walk = differences_of(part); vn_walk_next(&walk);) {
        size_t region = vn_region_at(x.regions, walk.at);
        const float *difference = read_next(x.rows, walk.row, x_room);
        const float *base = vn_cpu_row(x.background, region);
        const float *gradient = read_next(dy.rows, walk.row, room);
        float *result = part->accumulate ? room : draft_next(dx.rows, walk.row, room);
        float *change = changes + region * norm->channels;
#pragma omp simd
        for (size_t c = 0; c < norm->channels; c++) {
            float as_background = input_gradient(norm, c, base[c], gradient[c], 1);
            result[c] = input_gradient(norm, c, base[c] + difference[c], gradient[c], 1);
            change[c] += result[c] - as_background;
        }
        vn_cpu_put(dx.rows, walk.row, result, part->accumulate);
    }
}

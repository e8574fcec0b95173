/* The transforms of Winograd's F(4x4, 3x3) (Lavin and Gray, arXiv 1509.09308).
 *
 * Along a line, four outputs of a filter g over six inputs d are A'((G g) * (B' d)): six products, not twelve. The
 * polynomials are taken at 0, +-1/sqrt(2), +-sqrt(2) and infinity, which round less than the usual 1 and 2. The weight
 * gradient is the same formula read backwards: G'((B' d) * (A dy)). */

#define ROOT_HALF 0.70710678118654752F
#define ROOT_TWO 1.41421356237309505F

/* factor * x + sum */
VN_INLINE vector add_times(vector sum, float factor, vector x)
{
    return multiply_add(broadcast(&factor), x, sum);
}

/* B' */
VN_INLINE void input_line(const vector *d, vector *t)
{
    vector near_even = add_times(d[4], -2, d[2]);
    vector near_odd = add_times(d[3], -2, d[1]);
    vector far_even = add_times(d[4], -0.5F, d[2]);
    vector far_odd = add_times(d[3], -0.5F, d[1]);
    t[0] = add_times(d[0] + d[4], -2.5F, d[2]);
    t[1] = add_times(near_even, ROOT_HALF, near_odd);
    t[2] = add_times(near_even, -ROOT_HALF, near_odd);
    t[3] = add_times(far_even, ROOT_TWO, far_odd);
    t[4] = add_times(far_even, -ROOT_TWO, far_odd);
    t[5] = add_times(d[1] + d[5], -2.5F, d[3]);
}

/* G */
VN_INLINE void weight_line(const vector *g, vector *u)
{
    vector near_even = add_times(g[0], 0.5F, g[2]) * (-2.0F / 3);
    vector far_even = add_times(g[0], 2, g[2]) * (1.0F / 6);
    u[0] = g[0];
    u[1] = add_times(near_even, -2 * ROOT_HALF / 3, g[1]);
    u[2] = add_times(near_even, 2 * ROOT_HALF / 3, g[1]);
    u[3] = add_times(far_even, ROOT_TWO / 6, g[1]);
    u[4] = add_times(far_even, -ROOT_TWO / 6, g[1]);
    u[5] = g[2];
}

/* G' */
VN_INLINE void weight_gradient_line(const vector *u, vector *g)
{
    vector near_even = (u[1] + u[2]) * (-2.0F / 3);
    vector far_even = (u[3] + u[4]) * (1.0F / 6);
    g[0] = u[0] + near_even + far_even;
    g[1] = add_times((u[1] - u[2]) * (-2 * ROOT_HALF / 3), ROOT_TWO / 6, u[3] - u[4]);
    g[2] = add_times(add_times(u[5], 0.5F, near_even), 2, far_even);
}

/* A' */
VN_INLINE void output_line(const vector *m, vector *y)
{
    vector near_even = m[1] + m[2];
    vector near_odd = (m[1] - m[2]) * ROOT_HALF;
    vector far_even = m[3] + m[4];
    vector far_odd = (m[3] - m[4]) * ROOT_TWO;
    y[0] = m[0] + near_even + far_even;
    y[1] = near_odd + far_odd;
    y[2] = add_times(near_even * 0.5F, 2, far_even);
    y[3] = add_times(add_times(m[5], 0.5F, near_odd), 2, far_odd);
}

/* A */
VN_INLINE void output_gradient_line(const vector *y, vector *m)
{
    vector near_even = add_times(y[0], 0.5F, y[2]);
    vector near_odd = add_times(y[1], 0.5F, y[3]);
    vector far_even = add_times(y[0], 2, y[2]);
    vector far_odd = add_times(y[1], 2, y[3]);
    m[0] = y[0];
    m[1] = add_times(near_even, ROOT_HALF, near_odd);
    m[2] = add_times(near_even, -ROOT_HALF, near_odd);
    m[3] = add_times(far_even, ROOT_TWO, far_odd);
    m[4] = add_times(far_even, -ROOT_TWO, far_odd);
    m[5] = y[3];
}

typedef struct {
    void (*line)(const vector *from, vector *to);
    size_t inputs, outputs;
} line_transform;

/* Along x, then along y, for a vector of channels at a time. */
VN_INLINE void transform_tile(line_transform transform, const float *const *from, float *const *to, size_t count)
{
    for (size_t c = 0; c < count; c += LANES) {
        vector line[6];
        vector halfway[6][6];
        VN_UNROLLED
        for (size_t y = 0; y < transform.inputs; y++) {
            VN_UNROLLED
            for (size_t x = 0; x < transform.inputs; x++)
                line[x] = load(from[y * transform.inputs + x] + c);
            transform.line(line, halfway[y]);
        }

        VN_UNROLLED
        for (size_t x = 0; x < transform.outputs; x++) {
            vector result[6];
            VN_UNROLLED
            for (size_t y = 0; y < transform.inputs; y++)
                line[y] = halfway[y][x];
            transform.line(line, result);
            VN_UNROLLED
            for (size_t y = 0; y < transform.outputs; y++)
                store(to[y * transform.outputs + x] + c, result[y]);
        }
    }
}

static void transform_input(const float *const *from, float *const *to, size_t count)
{
    transform_tile((line_transform){input_line, 6, 6}, from, to, count);
}

static void transform_weights(const float *const *from, float *const *to, size_t count)
{
    transform_tile((line_transform){weight_line, 3, 6}, from, to, count);
}

static void transform_output(const float *const *from, float *const *to, size_t count)
{
    transform_tile((line_transform){output_line, 6, 4}, from, to, count);
}

static void transform_output_gradient(const float *const *from, float *const *to, size_t count)
{
    transform_tile((line_transform){output_gradient_line, 4, 6}, from, to, count);
}

static void transform_weight_gradient(const float *const *from, float *const *to, size_t count)
{
    transform_tile((line_transform){weight_gradient_line, 6, 3}, from, to, count);
}

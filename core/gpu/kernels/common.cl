/* What all kernels share: their signature, a thread's share of the work, matrices, sites, and a norm's scaling. */

#define NONE 0xffffffffu

#define KERNEL(name, call_type)                                                                                  \
    ENTRY void name(const call_type call, GLOBAL uint32_t *tables, GLOBAL uint32_t *tallies, GLOBAL char *arena, \
                    GLOBAL char *second, GLOBAL char *third, GLOBAL char *fourth, GLOBAL char *fifth)

/* Within a kernel. */
#define MATRIX(view) matrix_of(view, arena, second, third, fourth, fifth)
#define GRID(sites) grid_of(sites, tables, arena)

#define LANE (THREAD % VN_GPU_LANES)
#define BAND (THREAD / VN_GPU_LANES)
#define CHANNEL (GROUP_Y * VN_GPU_LANES + LANE)

/* The thread's share of so many rows, or of so many items of any kind. Indices are 64 bits wide so that they cannot
 * wrap. */
#define FOR_ROWS(row, count) \
    for (uint64_t row = GROUP_X * VN_GPU_BANDS + BAND; row < (count); row += GROUPS_X * VN_GPU_BANDS)
#define FOR_ITEMS(item, count) \
    for (uint64_t item = GROUP_X * VN_GPU_GROUP + THREAD; item < (count); item += GROUPS_X * VN_GPU_GROUP)

FUNCTION uint32_t lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

FUNCTION uint32_t divide_up(uint32_t value, uint32_t unit)
{
    return value / unit + (value % unit != 0);
}

FUNCTION uint32_t lowest_bit(uint64_t bits)
{
    return count_bits(~bits & (bits - 1));
}

/* Matrices. */

typedef struct {
    GLOBAL char *data;
    uint32_t rows, columns, stride;
    uint32_t bf16, in_fours;
} matrix;

FUNCTION matrix matrix_of(vn_gpu_view view, GLOBAL char *arena, GLOBAL char *second, GLOBAL char *third,
                          GLOBAL char *fourth, GLOBAL char *fifth)
{
    GLOBAL char *buffer = view.buffer == 0 ? arena : second;
    buffer = view.buffer == 2 ? third : buffer;
    buffer = view.buffer == 3 ? fourth : buffer;
    buffer = view.buffer == 4 ? fifth : buffer;
    matrix m = {buffer + view.offset, view.rows, view.columns, view.stride, view.bf16, view.in_fours};
    return m;
}

FUNCTION uint64_t index_in(matrix m, uint32_t row, uint32_t column)
{
    return (uint64_t)row * m.stride + column;
}

FUNCTION GLOBAL float *floats_of(matrix m)
{
    return (GLOBAL float *)m.data;
}

FUNCTION GLOBAL uint32_t *words_of(matrix m)
{
    return (GLOBAL uint32_t *)m.data;
}

FUNCTION float load(matrix m, uint32_t row, uint32_t column)
{
    if (m.bf16)
        return float_of_bits((uint32_t)((GLOBAL uint16_t *)m.data)[index_in(m, row, column)] << 16);
    return floats_of(m)[index_in(m, row, column)];
}

/* To the nearest, and ties to even. A NaN stays one. */
FUNCTION uint16_t to_bf16(float value)
{
    uint32_t bits = bits_of_float(value);
    return (uint16_t)((value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

FUNCTION void store(matrix m, uint32_t row, uint32_t column, float value)
{
    if (m.bf16)
        ((GLOBAL uint16_t *)m.data)[index_in(m, row, column)] = to_bf16(value);
    else
        floats_of(m)[index_in(m, row, column)] = value;
}

FUNCTION void put(matrix m, uint32_t row, uint32_t column, float value, uint32_t accumulate)
{
    store(m, row, column, accumulate ? load(m, row, column) + value : value);
}

/* From a column that is a multiple of 4. Beyond the matrix, as in the row NONE, there are zeros. */
FUNCTION float4 load_four(matrix m, uint32_t row, uint32_t column)
{
    if (row >= m.rows || column >= m.columns)
        return make_float4(0, 0, 0, 0);
    if (m.in_fours && !m.bf16)
        return ((GLOBAL float4 *)m.data)[index_in(m, row, column) / 4];
    if (m.in_fours) {
        uint2 pairs = ((GLOBAL uint2 *)m.data)[index_in(m, row, column) / 4];
        return make_float4(float_of_bits(pairs.x << 16), float_of_bits(pairs.x & 0xffff0000),
                           float_of_bits(pairs.y << 16), float_of_bits(pairs.y & 0xffff0000));
    }
    return make_float4(load(m, row, column), column + 1 < m.columns ? load(m, row, column + 1) : 0,
                       column + 2 < m.columns ? load(m, row, column + 2) : 0,
                       column + 3 < m.columns ? load(m, row, column + 3) : 0);
}

/* Beyond the matrix, nothing is written. */
FUNCTION void put_four(matrix m, uint32_t row, uint32_t column, float4 values, uint32_t accumulate)
{
    if (row >= m.rows || column >= m.columns)
        return;
    if (accumulate)
        values = add_multiple(load_four(m, row, column), 1.0f, values);
    if (m.in_fours && !m.bf16) {
        ((GLOBAL float4 *)m.data)[index_in(m, row, column) / 4] = values;
        return;
    }

    store(m, row, column, values.x);
    if (column + 1 < m.columns)
        store(m, row, column + 1, values.y);
    if (column + 2 < m.columns)
        store(m, row, column + 2, values.z);
    if (column + 3 < m.columns)
        store(m, row, column + 3, values.w);
}

KERNEL(clear, vn_gpu_clearing)
{
    FOR_ITEMS (i, call.words)
        floats_of(MATRIX(call.start))[i] = 0;
}

/* Sites, as core/sites.h has them, but that every line has its words. */

typedef struct {
    uint64_t active;
    uint32_t first_row;
} site_word;

typedef struct {
    vn_gpu_sites sites;
    GLOBAL site_word *words;
    GLOBAL vn_gpu_row_place *places;
} grid;

typedef struct {
    uint32_t sample, z, y, x;
} site;

FUNCTION grid grid_of(vn_gpu_sites sites, GLOBAL uint32_t *tables, GLOBAL char *arena)
{
    grid g = {sites, (GLOBAL site_word *)(tables + sites.words), (GLOBAL vn_gpu_row_place *)(arena + sites.places)};
    return g;
}

FUNCTION site site_at(vn_gpu_sites sites, uint32_t cell)
{
    uint32_t line = cell / sites.width;
    uint32_t plane = line / sites.height;
    site at = {plane / sites.depth, plane % sites.depth, line % sites.height, cell % sites.width};
    return at;
}

FUNCTION uint32_t line_at(vn_gpu_sites sites, site at)
{
    return (at.sample * sites.depth + at.z) * sites.height + at.y;
}

FUNCTION uint32_t words_per_line(vn_gpu_sites sites)
{
    return (sites.width + 63) / 64;
}

FUNCTION uint32_t cell_at(vn_gpu_sites sites, site at)
{
    return line_at(sites, at) * sites.width + at.x;
}

FUNCTION uint32_t cell_of_row(grid g, uint32_t row)
{
    return g.sites.sparse ? g.places[row].cell : row;
}

/* NONE if the site is inactive, or outside the grid. */
FUNCTION uint32_t row_at(grid g, site at)
{
    if (at.z >= g.sites.depth || at.y >= g.sites.height || at.x >= g.sites.width)
        return NONE;
    if (!g.sites.sparse)
        return cell_at(g.sites, at);

    site_word word = g.words[line_at(g.sites, at) * words_per_line(g.sites) + at.x / 64];
    uint64_t bit = (uint64_t)1 << at.x % 64;
    return word.active & bit ? word.first_row + count_bits(word.active & (bit - 1)) : NONE;
}

FUNCTION uint32_t region_at(const vn_gpu_regions regions, const GLOBAL uint32_t *tables, site at)
{
    return (tables[regions.z.region_of + at.z] * regions.y.count + tables[regions.y.region_of + at.y]) *
               regions.x.count +
           tables[regions.x.region_of + at.x];
}

/* One channel of a norm. */

typedef struct {
    float mean, inverse_deviation, scale, shift, least;
} scaling;

#define SCALING(norm, channel) scaling_of(norm, MATRIX((norm).moments), MATRIX((norm).affine), channel)

/* A lane beyond the last channel repeats it, and so needs no test of its own. */
FUNCTION scaling scaling_of(const vn_gpu_scaling given, matrix moments, matrix affine, uint32_t channel)
{
    scaling norm = {0, 1, 1, 0, given.least};
    if (!moments.rows)
        return norm;

    channel = lesser(channel, moments.columns - 1);
    norm.mean = load(moments, 0, channel);
    norm.inverse_deviation = 1 / sqrt(load(moments, 1, channel) + given.epsilon);
    norm.scale = load(affine, 0, channel) * norm.inverse_deviation;
    norm.shift = load(affine, 1, channel) - norm.mean * norm.scale;
    return norm;
}

FUNCTION float activated(scaling norm, float x)
{
    float y = x * norm.scale + norm.shift;
    return y < norm.least ? norm.least : y;
}

FUNCTION float activated_difference(scaling norm, float base, float difference)
{
    return activated(norm, base + difference) - activated(norm, base);
}

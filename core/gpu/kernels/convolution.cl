/* Convolution and its weight gradient, as tiled products that gather their rows into shared memory.
 *
 * A group owns a tile of 128 rows and 64 columns, and each thread a strip of 8 rows and 4 columns of it, in registers.
 * The product's depth goes by in slabs of 16. While one slab is multiplied, the next is on its way.
 *
 * One launch takes both halves of a layer, so that the background's few groups run beside the others. Where there are
 * too few tiles to fill a card, each one's sum is cut into parts, for several groups to take. */

enum {
    SLAB = 16,
    STRIP_ROWS = 8,
    STRIPS = VN_GPU_TILE_ROWS / STRIP_ROWS,
    COLUMN_FOURS = VN_GPU_TILE_COLUMNS / 4,
    DEPTH_FOURS = SLAB / 4,
    TILE_VALUES = VN_GPU_TILE_ROWS * VN_GPU_TILE_COLUMNS,
    LISTS_AT_ONCE = 32, /* the bits of a mask */
};

/* The thread's rows and columns of the tile. */
#define STRIP (THREAD / COLUMN_FOURS)
#define FOUR (THREAD % COLUMN_FOURS)

typedef struct __attribute__((aligned(32))) {
    float4 left[VN_GPU_TILE_ROWS][DEPTH_FOURS];
    float4 right[SLAB][COLUMN_FOURS + 1]; /* padded, so that a column is spread over the banks */
} slab;

/* A thread's share of a slab, between global and shared memory. */
typedef struct {
    float4 upper, lower, right;
} fetched;

#ifndef ON_TENSOR_CORES

typedef struct {
    float4 rows[STRIP_ROWS];
} strip_sums;

FUNCTION void start_sums(strip_sums *sums)
{
#pragma unroll
    for (uint32_t i = 0; i < STRIP_ROWS; i++)
        sums->rows[i] = make_float4(0, 0, 0, 0);
}

/* 128 multiplications for 12 reads. */
FUNCTION void multiply(const IN_SHARED slab *staged, strip_sums *sums, bool wanted)
{
    if (!wanted)
        return;
#pragma unroll
    for (uint32_t k = 0; k < DEPTH_FOURS; k++) {
        float4 right[4];
#pragma unroll
        for (uint32_t j = 0; j < 4; j++)
            right[j] = staged->right[4 * k + j][FOUR];
#pragma unroll
        for (uint32_t i = 0; i < STRIP_ROWS; i++) {
            float4 left = staged->left[STRIP * STRIP_ROWS + i][k];
            sums->rows[i] = add_multiple(sums->rows[i], left.x, right[0]);
            sums->rows[i] = add_multiple(sums->rows[i], left.y, right[1]);
            sums->rows[i] = add_multiple(sums->rows[i], left.z, right[2]);
            sums->rows[i] = add_multiple(sums->rows[i], left.w, right[3]);
        }
    }
}

FUNCTION void end_sums(const strip_sums *sums, IN_SHARED slab *staged, float4 rows[STRIP_ROWS])
{
#pragma unroll
    for (uint32_t i = 0; i < STRIP_ROWS; i++)
        rows[i] = sums->rows[i];
}

#else
#include "core/gpu/kernels/tensor_cores.cuh"
#endif

/* A part's sums are stored by the tile's rows, of which the thread has `rows`. The last group to arrive adds up the
 * parts in order, and gets true. */
FUNCTION bool join_parts(IN_SHARED uint32_t *verdict, GLOBAL uint32_t *tally, GLOBAL float *first, uint32_t part,
                         uint32_t parts, const uint32_t rows[STRIP_ROWS], float4 sums[STRIP_ROWS])
{
    const uint32_t tile_fours = VN_GPU_TILE_ROWS * COLUMN_FOURS;
#pragma unroll
    for (uint32_t i = 0; i < STRIP_ROWS; i++)
        if (parts > 1 && rows[i] != NONE)
            ((GLOBAL float4 *)first)[part * tile_fours + rows[i] * COLUMN_FOURS + FOUR] = sums[i];

    const bool last = arrives_last(verdict, tally, parts);
    for (uint32_t other = 0; last && parts > 1 && other < parts; other++) {
#pragma unroll
        for (uint32_t i = 0; i < STRIP_ROWS; i++) {
            if (rows[i] == NONE)
                continue;
            const float4 term = fresh_four((GLOBAL float4 *)first + other * tile_fours + rows[i] * COLUMN_FOURS + FOUR);
            sums[i] = other ? add_multiple(sums[i], 1.0f, term) : term;
        }
    }
    return last;
}

/* Writes four values down a column of a matrix whose rows are `row_fours` long. */
FUNCTION void store_down(IN_SHARED float4 *first_row, uint32_t row_fours, uint32_t column, float4 values)
{
    IN_SHARED float *top = (IN_SHARED float *)first_row + column;
    top[0] = values.x;
    top[4 * row_fours] = values.y;
    top[8 * row_fours] = values.z;
    top[12 * row_fours] = values.w;
}

/* Pairs. A list is one branch of one tap: it gives each output row one input row, or none. */

typedef struct {
    uint32_t z, y, x; /* a column of each axis's table */
} list;

FUNCTION uint32_t columns_of(vn_gpu_axis_map map)
{
    return map.taps * map.fan;
}

FUNCTION list list_at(const vn_gpu_product call, uint32_t index)
{
    uint32_t line = index / columns_of(call.x);
    list columns = {line / columns_of(call.y), line % columns_of(call.y), index % columns_of(call.x)};
    return columns;
}

FUNCTION uint32_t tap_of(const vn_gpu_product call, list columns)
{
    return (columns.z / call.z.fan * call.y.taps + columns.y / call.y.fan) * call.x.taps + columns.x / call.x.fan;
}

FUNCTION uint32_t source_of(const vn_gpu_product call, const GLOBAL uint32_t *tables, grid input, grid output,
                            uint32_t row, list columns)
{
    if (row >= call.output.rows || call.pointwise)
        return row < call.output.rows ? row : NONE;

    site at = site_at(output.sites, cell_of_row(output, row));
    at.z = tables[call.z.sources + at.z * columns_of(call.z) + columns.z];
    at.y = tables[call.y.sources + at.y * columns_of(call.y) + columns.y];
    at.x = tables[call.x.sources + at.x * columns_of(call.x) + columns.x];
    return row_at(input, at);
}

KERNEL(add_pairs, vn_gpu_product)
{
    FOR_ROWS (row, CHANNEL < call.output.columns ? call.output.rows : 0) {
        float sum = 0;
        for (uint32_t i = 0; i < call.z.fan * call.y.fan * call.x.fan; i++) {
            uint32_t source =
                source_of(call, tables, GRID(call.input_sites), GRID(call.output_sites), row, list_at(call, i));
            sum += source == NONE ? 0 : load(MATRIX(call.input), source, CHANNEL);
        }
        put(MATRIX(call.output), row, CHANNEL, sum, call.accumulate);
    }
}

/* The convolution. */

typedef struct {
    uint32_t sources[LISTS_AT_ONCE][VN_GPU_TILE_ROWS]; /* input rows, or NONE */
    uint32_t taps[LISTS_AT_ONCE];
    uint32_t masks[VN_GPU_GROUP];     /* the lists in which a row has a pair. Each of its two threads has half */
    uint32_t order[VN_GPU_TILE_ROWS]; /* the tile's rows, as its strips take them */
    uint32_t strip_masks[STRIPS];     /* the union of their rows' */
} tile_pairs;

FUNCTION void find_pairs(const vn_gpu_product call, const GLOBAL uint32_t *tables, grid input, grid output,
                         uint32_t first_row, uint32_t first_list, uint32_t count, IN_SHARED tile_pairs *pairs)
{
    const uint32_t place = THREAD % VN_GPU_TILE_ROWS;
    uint32_t mask = 0;
    for (uint32_t i = THREAD / VN_GPU_TILE_ROWS; i < count; i += 2) {
        uint32_t source = source_of(call, tables, input, output, first_row + place, list_at(call, first_list + i));
        pairs->sources[i][place] = source;
        mask |= (uint32_t)(source != NONE) << i;
    }

    pairs->masks[THREAD] = mask;
    if (THREAD < count)
        pairs->taps[THREAD] = tap_of(call, list_at(call, first_list + THREAD));
}

FUNCTION uint32_t mask_of(const IN_SHARED tile_pairs *pairs, uint32_t place)
{
    return pairs->masks[place] | pairs->masks[VN_GPU_TILE_ROWS + place];
}

/* Rows with the same pairs become neighbours, so that whole strips have none in a list, and skip it. In a sparse or
 * a transposed layer, most do. */
FUNCTION void sort_rows(IN_SHARED tile_pairs *pairs, uint32_t lists)
{
    if (THREAD >= VN_GPU_TILE_ROWS)
        return;

    const uint32_t own = mask_of(pairs, THREAD);
    uint32_t rank = lists > 1 ? 0 : THREAD;
    for (uint32_t other = 0; lists > 1 && other < VN_GPU_TILE_ROWS; other++)
        rank += (mask_of(pairs, other) < own) | ((mask_of(pairs, other) == own) & (other < THREAD));
    pairs->order[rank] = THREAD;
}

FUNCTION void mask_strips(IN_SHARED tile_pairs *pairs)
{
    uint32_t mask = 0;
    for (uint32_t i = 0; THREAD < STRIPS && i < STRIP_ROWS; i++)
        mask |= mask_of(pairs, pairs->order[THREAD * STRIP_ROWS + i]);
    if (THREAD < STRIPS)
        pairs->strip_masks[THREAD] = mask;
}

FUNCTION fetched fetch_rows(const vn_gpu_product call, matrix input, matrix weights, const IN_SHARED tile_pairs *pairs,
                            uint32_t index, uint32_t depth)
{
    const uint32_t row = THREAD / DEPTH_FOURS;
    const uint32_t along = depth + 4 * (THREAD % DEPTH_FOURS);
    const uint32_t first_column = GROUP_Y * VN_GPU_TILE_COLUMNS;

    /* The tap's weights are a matrix of their own, [input channels, output channels] or the reverse. */
    weights.rows = call.transposed ? call.output.columns : call.input.columns;
    weights.data += index_in(weights, pairs->taps[index] * weights.rows, 0) * sizeof(float);

    fetched share;
    share.upper = load_four(input, pairs->sources[index][pairs->order[row]], along);
    share.lower = load_four(input, pairs->sources[index][pairs->order[VN_GPU_TILE_ROWS / 2 + row]], along);
    share.right = load_four(weights, call.transposed ? first_column + row : depth + STRIP,
                            call.transposed ? along : first_column + 4 * FOUR);
    return share;
}

FUNCTION void store_rows(const vn_gpu_product call, fetched share, IN_SHARED slab *staged)
{
    const uint32_t row = THREAD / DEPTH_FOURS;
    staged->left[row][THREAD % DEPTH_FOURS] = share.upper;
    staged->left[VN_GPU_TILE_ROWS / 2 + row][THREAD % DEPTH_FOURS] = share.lower;
    if (call.transposed)
        store_down(staged->right[4 * (THREAD % DEPTH_FOURS)], COLUMN_FOURS + 1, row, share.right);
    else
        staged->right[STRIP][FOUR] = share.right;
}

/* Adds the products of every list in which the tile has a pair. `waiting` has a bit for each that is not done, and is
 * the same in every thread, so all of them reach the barriers. */
FUNCTION void multiply_lists(const vn_gpu_product call, matrix input, matrix weights, const IN_SHARED tile_pairs *pairs,
                             IN_SHARED slab *staged, strip_sums *sums)
{
    const uint32_t own = GROUP_Y * VN_GPU_TILE_COLUMNS + 4 * FOUR < call.output.columns ? pairs->strip_masks[STRIP] : 0;
    uint32_t waiting = 0;
    for (uint32_t strip = 0; strip < STRIPS; strip++)
        waiting |= pairs->strip_masks[strip];

    const uint32_t slabs = count_bits(waiting) * divide_up(call.input.columns, SLAB);
    uint32_t depth = 0;
    fetched next = fetch_rows(call, input, weights, pairs, waiting ? lowest_bit(waiting) : 0, depth);
    for (uint32_t i = 0; i < slabs; i++) {
        store_rows(call, next, staged);
        BARRIER();

        const uint32_t has_pairs = own & waiting & ~(waiting - 1);
        depth = depth + SLAB < call.input.columns ? depth + SLAB : 0;
        waiting &= depth ? waiting : waiting - 1;
        if (waiting)
            next = fetch_rows(call, input, weights, pairs, lowest_bit(waiting), depth);
        multiply(staged, sums, has_pairs);
        BARRIER();
    }
}

FUNCTION float finish(const scaling norm, bool has_base, float base, float sum)
{
    return has_base ? activated_difference(norm, base, sum) : activated(norm, sum);
}

/* The grid is each half's tiles of rows with their parts, by the tiles of columns. A part is a run of the lists. */
KERNEL(convolve, vn_gpu_convolution)
{
    SHARED slab staged;
    SHARED tile_pairs pairs;
    SHARED uint32_t verdict;
    const uint32_t is_second = GROUP_X >= call.first_groups;
    const vn_gpu_product product = call.halves[is_second];
    const uint32_t group = GROUP_X - (is_second ? call.first_groups : 0);
    const uint32_t part = group % product.parts;
    const uint32_t first_row = group / product.parts * VN_GPU_TILE_ROWS;
    const uint32_t lists = columns_of(product.z) * columns_of(product.y) * columns_of(product.x);
    const uint32_t begin = lists * part / product.parts;
    const uint32_t end = lists * (part + 1) / product.parts;
    const grid output = GRID(product.output_sites);
    strip_sums running;
    start_sums(&running);

    for (uint32_t first = begin; first < end; first += LISTS_AT_ONCE) {
        find_pairs(product, tables, GRID(product.input_sites), output, first_row, first,
                   lesser(end - first, LISTS_AT_ONCE), &pairs);
        BARRIER();
        if (first == begin)
            sort_rows(&pairs, end - begin);
        BARRIER();
        mask_strips(&pairs);
        BARRIER();
        multiply_lists(product, MATRIX(product.input), MATRIX(product.weights), &pairs, &staged, &running);
        BARRIER();
    }

    float4 sums[STRIP_ROWS];
    uint32_t rows[STRIP_ROWS];
    end_sums(&running, &staged, sums);
#pragma unroll
    for (uint32_t i = 0; i < STRIP_ROWS; i++) {
        rows[i] = pairs.order[STRIP * STRIP_ROWS + i];
        rows[i] = first_row + rows[i] < product.output.rows ? rows[i] : NONE;
    }

    /* Only the groups of a half that is cut have room for their sums, and the second half's come first. */
    const uint32_t second_groups = call.halves[1].parts > 1 ? GROUPS_X - call.first_groups : 0;
    const uint32_t place = (group - part + (is_second ? 0 : second_groups)) * GROUPS_Y + GROUP_Y * product.parts;
    const bool last =
        join_parts(&verdict, tallies + place, floats_of(MATRIX(call.partial_sums)) + (uint64_t)place * TILE_VALUES,
                   part, product.parts, rows, sums);

    const uint32_t column = GROUP_Y * VN_GPU_TILE_COLUMNS + 4 * FOUR;
    const float4 bias = load_four(MATRIX(product.bias), 0, column);
    const bool has_base = call.background.rows;
    scaling norms[4] = {{0}};
#pragma unroll
    for (uint32_t j = 0; j < 4; j++)
        if (call.has_norm)
            norms[j] = SCALING(call.norm, column + j);

#pragma unroll
    for (uint32_t i = 0; i < STRIP_ROWS; i++) {
        const uint32_t row = last && rows[i] != NONE ? first_row + rows[i] : NONE;
        float4 y = add_multiple(sums[i], 1.0f, bias);
        if (call.has_norm && row != NONE) {
            float4 base = load_four(MATRIX(call.background), has_base ? output.places[row].region : NONE, column);
            y = make_float4(finish(norms[0], has_base, base.x, y.x), finish(norms[1], has_base, base.y, y.y),
                            finish(norms[2], has_base, base.z, y.z), finish(norms[3], has_base, base.w, y.w));
        }
        put_four(MATRIX(product.output), row, column, y, product.accumulate);
    }
}

/* The weight gradient. The tile's rows are input channels, and the depth is the pairs of one tap, with no gaps. */

typedef struct {
    uint32_t inputs[VN_GPU_GROUP], outputs[VN_GPU_GROUP];
    uint32_t found[VN_GPU_GROUP];
    uint32_t strip_counts[STRIPS];
} pair_list;

/* Lists, in order, the pairs of those threads that have one. NONE fills the rest. Returns their number. */
FUNCTION uint32_t list_pairs(IN_SHARED pair_list *pairs, uint32_t input, uint32_t output)
{
    pairs->found[THREAD] = input != NONE;
    pairs->inputs[THREAD] = pairs->outputs[THREAD] = NONE;
    BARRIER();

    uint32_t place = 0;
    for (uint32_t i = 0; i < FOUR; i++)
        place += pairs->found[THREAD - FOUR + i];
    if (FOUR == COLUMN_FOURS - 1)
        pairs->strip_counts[STRIP] = place + (input != NONE);
    BARRIER();

    uint32_t count = 0;
    for (uint32_t strip = 0; strip < STRIPS; strip++) {
        place += strip < STRIP ? pairs->strip_counts[strip] : 0;
        count += pairs->strip_counts[strip];
    }
    if (input != NONE) {
        pairs->inputs[place] = input;
        pairs->outputs[place] = output;
    }
    BARRIER();
    return count;
}

FUNCTION fetched fetch_pairs(matrix input, matrix gradient, const IN_SHARED pair_list *pairs, uint32_t first_pair,
                             uint32_t first_channel, uint32_t first_column)
{
    fetched share;
    share.upper = load_four(input, pairs->inputs[first_pair + FOUR], first_channel + 4 * STRIP);
    share.lower = load_four(input, pairs->inputs[first_pair + FOUR], first_channel + VN_GPU_TILE_ROWS / 2 + 4 * STRIP);
    share.right = load_four(gradient, pairs->outputs[first_pair + STRIP], first_column + 4 * FOUR);
    return share;
}

FUNCTION void store_pairs(fetched share, IN_SHARED slab *staged)
{
    store_down(staged->left[4 * STRIP], DEPTH_FOURS, FOUR, share.upper);
    store_down(staged->left[VN_GPU_TILE_ROWS / 2 + 4 * STRIP], DEPTH_FOURS, FOUR, share.lower);
    staged->right[STRIP][FOUR] = share.right;
}

/* The grid is every tap's tiles, by both halves' parts, which take their rows in turns of a group's size. */
KERNEL(weight_gradient, vn_gpu_convolution)
{
    SHARED slab staged;
    SHARED pair_list pairs;
    SHARED uint32_t verdict;
    const uint32_t is_second = GROUP_Y >= call.first_groups;
    const vn_gpu_product product = call.halves[is_second];
    const matrix input = MATRIX(product.input);
    const matrix gradient = MATRIX(product.output);
    const uint32_t across = divide_up(gradient.columns, VN_GPU_TILE_COLUMNS);
    const uint32_t down = divide_up(input.columns, VN_GPU_TILE_ROWS);
    const uint32_t first_column = GROUP_X % across * VN_GPU_TILE_COLUMNS;
    const uint32_t first_channel = GROUP_X / across % down * VN_GPU_TILE_ROWS;
    const uint32_t tap = GROUP_X / across / down;
    const uint32_t channel = first_channel + STRIP * STRIP_ROWS;
    const uint32_t column = first_column + 4 * FOUR;
    strip_sums running;
    start_sums(&running);

    for (uint32_t turn = GROUP_Y - (is_second ? call.first_groups : 0); turn < divide_up(gradient.rows, VN_GPU_GROUP);
         turn += product.parts) {
        uint32_t row = turn * VN_GPU_GROUP + THREAD;
        uint32_t source = source_of(product, tables, GRID(product.input_sites), GRID(product.output_sites), row,
                                    list_at(product, tap));
        uint32_t count = list_pairs(&pairs, source, row);

        fetched next = fetch_pairs(input, gradient, &pairs, 0, first_channel, first_column);
        for (uint32_t first = 0; first < count; first += SLAB) {
            store_pairs(next, &staged);
            BARRIER();
            if (first + SLAB < count)
                next = fetch_pairs(input, gradient, &pairs, first + SLAB, first_channel, first_column);
            multiply(&staged, &running, channel < input.columns && column < gradient.columns);
            BARRIER();
        }
        BARRIER();
    }

    float4 sums[STRIP_ROWS];
    uint32_t rows[STRIP_ROWS];
    end_sums(&running, &staged, sums);
#pragma unroll
    for (uint32_t i = 0; i < STRIP_ROWS; i++)
        rows[i] = channel + i < input.columns && column < gradient.columns ? STRIP * STRIP_ROWS + i : NONE;

    const bool last = join_parts(&verdict, tallies + GROUP_X,
                                 floats_of(MATRIX(call.partial_sums)) + (uint64_t)GROUP_X * GROUPS_Y * TILE_VALUES,
                                 GROUP_Y, GROUPS_Y, rows, sums);
#pragma unroll
    for (uint32_t i = 0; i < STRIP_ROWS; i++)
        if (last && rows[i] != NONE)
            put_four(MATRIX(product.weights), tap * input.columns + channel + i, column, sums[i], true);
}

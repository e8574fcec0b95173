/* A slab's product on the tensor cores, for convolution.cl. Both sides are rounded to TF32, which holds a bf16 exactly,
 * and the sums are float32. A warp has two strips: 16 rows, in four fragments of 16 columns. */

namespace wmma = nvcuda::wmma;

enum {
    FRAGMENT = 16,
    FRAGMENT_DEPTH = 8,
    FRAGMENTS = VN_GPU_TILE_COLUMNS / FRAGMENT,
};

#define WARP (THREAD / 32)

typedef struct {
    wmma::fragment<wmma::accumulator, FRAGMENT, FRAGMENT, FRAGMENT_DEPTH, float> across[FRAGMENTS];
} strip_sums;

FUNCTION void start_sums(strip_sums *sums)
{
#pragma unroll
    for (uint32_t j = 0; j < FRAGMENTS; j++)
        wmma::fill_fragment(sums->across[j], 0.0f);
}

template <typename side>
using operand = wmma::fragment<side, FRAGMENT, FRAGMENT, FRAGMENT_DEPTH, wmma::precision::tf32, wmma::row_major>;

template <typename side> FUNCTION operand<side> operand_at(const float4 *first, uint32_t row_fours)
{
    operand<side> values;
    wmma::load_matrix_sync(values, (const float *)first, 4 * row_fours);
#pragma unroll
    for (int i = 0; i < values.num_elements; i++)
        values.x[i] = wmma::__float_to_tf32(values.x[i]);
    return values;
}

FUNCTION void multiply(const slab *staged, strip_sums *sums, bool wanted)
{
    if (!__any_sync(NONE, wanted))
        return;
#pragma unroll
    for (uint32_t k = 0; k < SLAB; k += FRAGMENT_DEPTH) {
        const auto left = operand_at<wmma::matrix_a>(&staged->left[WARP * FRAGMENT][k / 4], DEPTH_FOURS);
#pragma unroll
        for (uint32_t j = 0; j < FRAGMENTS; j++)
            wmma::mma_sync(sums->across[j], left,
                           operand_at<wmma::matrix_b>(&staged->right[k][j * FRAGMENT / 4], COLUMN_FOURS + 1),
                           sums->across[j]);
    }
}

/* Each fragment goes through the warp's own rows of the slab, to the threads that have its columns. */
FUNCTION void end_sums(const strip_sums *sums, slab *staged, float4 rows[STRIP_ROWS])
{
#pragma unroll
    for (uint32_t j = 0; j < FRAGMENTS; j++) {
        wmma::store_matrix_sync((float *)staged->left[WARP * FRAGMENT], sums->across[j], SLAB, wmma::mem_row_major);
        __syncwarp();
#pragma unroll
        for (uint32_t i = 0; i < STRIP_ROWS; i++)
            if (FOUR / DEPTH_FOURS == j)
                rows[i] = staged->left[STRIP * STRIP_ROWS + i][FOUR % DEPTH_FOURS];
        __syncwarp();
    }
}

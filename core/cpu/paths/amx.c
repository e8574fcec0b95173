/* The bf16 product on Intel's matrix unit. A block of C, 16 rows by up to 4 strips, lies in tile registers 0 to 3. A
 * comes through register 4, and B through 5 to 7. */
#include "core/cpu/paths/target.h"

#ifdef VN_HAS_AMX
#include <cpuid.h>
#include <immintrin.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIDE = 16,
    BLOCK_STRIPS = 4,
    MOST_DEPTH = VN_MAX_CHANNELS / 2,
};

bool vn_amx_is_there(void)
{
    const unsigned bf16_and_tiles = 1U << 22 | 1U << 24;
    unsigned registers[4] = {0};
    __get_cpuid_count(7, 0, &registers[0], &registers[1], &registers[2], &registers[3]);
    return (registers[3] & bf16_and_tiles) == bf16_and_tiles;
}

/* Linux lends the tiles on request. That makes every signal frame of the process larger, so it waits for their use. */
static bool permitted;

static void ask_permission(void)
{
    const long request = 0x1023;
    const long tile_data = 18;
    permitted = syscall(SYS_arch_prctl, request, tile_data) == 0;
}

VN_BEGIN_TARGET("avx512f")

/* The compilers' own intrinsics do not all tell them that memory is read. */
#define LOAD_TILE(tile, from, floats) \
    __asm__ volatile("tileloadd (%0,%1,4), %%tmm" #tile : : "r"(from), "r"((size_t)(floats)) : "memory")
#define STORE_TILE(tile, to) \
    __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1,4)" : : "r"(to), "r"((size_t)SIDE) : "memory")
#define ADD_PRODUCT(sums, b) __asm__ volatile("tdpbf16ps %tmm" #b ", %tmm4, %tmm" #sums)

static void shape_tiles(size_t depth)
{
    struct {
        uint8_t palette, reserved[15];
        uint16_t bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1};
    for (size_t tile = 0; tile < 8; tile++) {
        shapes.bytes[tile] = (uint16_t)((tile == 4 ? depth : SIDE) * sizeof(float));
        shapes.rows[tile] = (uint8_t)(tile > 4 ? depth : SIDE);
    }
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

/* Four perfect shuffles transpose a square of 16. */
static void transpose(const float *from, size_t from_stride, float *to, size_t to_stride)
{
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(SIDE / 2));
    __m512 rows[5][SIDE];
    VN_UNROLLED
    for (size_t i = 0; i < SIDE; i++)
        rows[0][i] = _mm512_loadu_ps(from + i * from_stride);
    VN_UNROLLED
    for (size_t round = 0; round < 4; round++) {
        VN_UNROLLED
        for (size_t i = 0; i < SIDE; i++)
            rows[round + 1][i] =
                _mm512_permutex2var_ps(rows[round][i / 2], i % 2 ? high : low, rows[round][i / 2 + SIDE / 2]);
    }
    VN_UNROLLED
    for (size_t i = 0; i < SIDE; i++)
        _mm512_storeu_ps(to + i * to_stride, rows[4][i]);
}

/* A block's rows of A, evenly spaced: where they lie if they are so already, or else in `panel`. */
static vn_listed_rows line_up(const vn_product *product, size_t first, size_t count, float *panel)
{
    const vn_listed_rows a = product->a;
    const vn_listed_rows copy = {panel, .stride = vn_spread_stride(product->depth)};
    if (product->a_step != 1) {
        for (size_t k = 0; k < product->depth; k += SIDE)
            transpose(a.data + k * product->a_step + first, product->a_step, panel + k, copy.stride);
        return copy;
    }

    bool even = count == SIDE;
    for (size_t i = 1; a.rows && i < count; i++)
        even &= a.rows[first + i] == a.rows[first] + i;
    if (even)
        return (vn_listed_rows){vn_listed_row(a, first), .stride = a.stride};

    for (size_t i = 0; i < count; i++) {
        const float *row = vn_listed_row(a, first + i);
        for (size_t k = 0; k < product->depth; k += SIDE) {
            const __mmask16 within = (__mmask16)((1U << vn_min(product->depth - k, SIDE)) - 1);
            _mm512_storeu_ps(vn_listed_row(copy, i) + k, _mm512_maskz_loadu_ps(within, row + k));
        }
    }
    return copy;
}

static void multiply_block(const vn_product *product, vn_listed_rows a, vn_span strips, size_t step,
                           float sums[BLOCK_STRIPS][SIDE][SIDE])
{
    const vn_strips b = product->b;
    const size_t width = strips.end - strips.begin;
    __asm__ volatile("tilezero %tmm0\n tilezero %tmm1\n tilezero %tmm2\n tilezero %tmm3");
    for (size_t k = 0; k < product->depth; k += step) {
        const float *strip = b.data + strips.begin * b.strip_step + k * b.row_step;
        LOAD_TILE(4, a.data + k, a.stride);
        LOAD_TILE(5, strip, b.row_step);
        ADD_PRODUCT(0, 5);
        if (width > 1) {
            LOAD_TILE(6, strip + b.strip_step, b.row_step);
            ADD_PRODUCT(1, 6);
        }
        if (width > 2) {
            LOAD_TILE(7, strip + 2 * b.strip_step, b.row_step);
            ADD_PRODUCT(2, 7);
        }
        if (width > 3) {
            LOAD_TILE(5, strip + 3 * b.strip_step, b.row_step);
            ADD_PRODUCT(3, 5);
        }
    }

    STORE_TILE(0, sums[0]);
    if (width > 1)
        STORE_TILE(1, sums[1]);
    if (width > 2)
        STORE_TILE(2, sums[2]);
    if (width > 3)
        STORE_TILE(3, sums[3]);
}

static void multiply(const vn_product product)
{
    _Alignas(64) float panel[SIDE * (MOST_DEPTH + SIDE)];
    _Alignas(64) float sums[BLOCK_STRIPS][SIDE][SIDE];
    const size_t strips = vn_divide_up(product.width, VN_STRIP);
    size_t step = SIDE;
    while (product.depth % step)
        step--;

    shape_tiles(step);
    for (size_t first = 0; first < product.count; first += SIDE) {
        const size_t count = vn_min(product.count - first, SIDE);
        const vn_listed_rows a = line_up(&product, first, count, panel);
        for (size_t strip = 0; strip < strips; strip += BLOCK_STRIPS) {
            const vn_span block = {strip, vn_min(strip + BLOCK_STRIPS, strips)};
            multiply_block(&product, a, block, step, sums);
            for (size_t i = 0; i < count; i++) {
                float *c = vn_listed_row(product.c, first + i) + strip * VN_STRIP;
                for (size_t j = 0; j < block.end - block.begin; j++, c += VN_STRIP)
                    _mm512_storeu_ps(c, _mm512_load_ps(sums[j][i]) +
                                            _mm512_maskz_loadu_ps(product.accumulate ? 0xffff : 0, c));
            }
        }
    }
    __asm__ volatile("tilerelease");
}

VN_END_TARGET

void vn_amx_multiply_bf16(const vn_product *product)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_permission);
    assert(product->depth <= MOST_DEPTH);
    if (!permitted)
        vn_avx512_multiply_bf16(product);
    else if (product->count)
        multiply(*product);
}
#endif

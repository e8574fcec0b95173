/* Which input row meets which output row at each tap of a convolution. */
#ifndef VN_CORE_PAIRS_H
#define VN_CORE_PAIRS_H

#include "core/sites.h"

/* [output coordinate, tap] -> input coordinate, along one axis. It describes regular, strided and transposed
 * convolutions alike, and reversed it describes their input gradients. It also serves smaller grids
 * than it was made for: a coordinate past the input's end is no source. */
typedef struct {
    size_t outputs, taps;
    size_t fan;        /* 1, but in a reversed table of classes: many classes read the same one at the same tap */
    uint32_t *sources; /* [outputs, taps, fan], or VN_NONE */
    int slide;         /* 1 or -1 where three taps have source = output + slide * (tap - 1); otherwise 0 */
} vn_axis_map;

static inline uint32_t *vn_axis_sources(const vn_axis_map *map, size_t output, size_t tap)
{
    return &map->sources[(output * map->taps + tap) * map->fan];
}

typedef struct {
    const vn_sites *input, *output;
    const vn_axis_map *axes; /* [VN_AXES]. NULL: one tap, which pairs each row with itself */
} vn_pairing;

/* Taps are numbered in raster order of the kernel. */
size_t vn_pairing_taps(const vn_pairing *pairing);

/* The most pairs that one output row has at one tap. They are listed apart, as that many branches. */
size_t vn_pairing_fan(const vn_pairing *pairing);

enum {
    VN_TILE_ROWS = 1024
};

/* The pairs of a tile of output rows, one tap at a time:
 *
 *     vn_pairs_start(pairs, pairing, begin, end);
 *     for (each tap, and each branch of the fan)
 *         vn_pairs_find(pairs, tap, branch);
 */
typedef struct {
    size_t count;
    uint32_t inputs[VN_TILE_ROWS];  /* rows */
    uint32_t outputs[VN_TILE_ROWS]; /* places in the tile, ascending */

    const vn_pairing *pairing;
    size_t begin, rows;
    uint32_t sample[VN_TILE_ROWS];
    uint16_t at[VN_AXES][VN_TILE_ROWS];

    /* Taps that differ only along x read the same input lines. These are the places whose line is not empty. */
    size_t lines_of, candidates;
    uint32_t candidate[VN_TILE_ROWS];
    uint32_t line_start[VN_TILE_ROWS]; /* its first word, or in a dense grid its first row */
} vn_pairs;

void vn_pairs_start(vn_pairs *pairs, const vn_pairing *pairing, size_t begin, size_t end);
void vn_pairs_find(vn_pairs *pairs, size_t tap, size_t branch);

/* Of the whole layer. */
size_t vn_pairs_count(const vn_pairing *pairing);

#endif

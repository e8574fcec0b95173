/* Lists of the rows that meet at a tap. paths/pair_finding.h fills them. */
#ifndef VN_CORE_CPU_PAIR_LISTS_H
#define VN_CORE_CPU_PAIR_LISTS_H

#include "core/kernels.h"

enum {
    VN_TILE_ROWS = 1024
};

typedef struct {
    uint16_t place, x;   /* of an output row: in its tile, and in its line */
    uint32_t line_start; /* the input line's first word, or in a dense grid its first row */
} vn_pair_candidate;

/* A tile's rows on one line of the output. */
typedef struct {
    uint32_t sample;
    uint16_t z, y;
    uint16_t end; /* place in the tile */
} vn_pair_line;

/* What an output row reads of any input line. */
typedef struct {
    uint64_t sites; /* of that word */
    uint16_t word;
    uint16_t x;     /* the row's own */
    bool straddles; /* it reads another word too */
} vn_pair_reach;

/* The pairs of a tile of output rows, one tap at a time:
 *
 *     vn_pairs_start(pairs, pairing, begin, end);
 *     for (each tap, and each branch of the fan)
 *         loops->find_pairs(pairs, tap, branch);
 */
typedef struct {
    size_t count;
    uint32_t inputs[VN_TILE_ROWS];  /* stored rows */
    uint32_t outputs[VN_TILE_ROWS]; /* places in the tile, ascending */

    const vn_pairing *pairing;
    size_t begin, rows;
    size_t lines;
    vn_pair_line line[VN_TILE_ROWS];
    vn_pair_reach reach[VN_TILE_ROWS];

    /* Taps that differ only along x read the same input lines. These are the places that may find a site there. */
    size_t lines_of; /* the tap and branch, along z and y, for which they were found */
    size_t candidates;
    vn_pair_candidate candidate[VN_TILE_ROWS];
} vn_pairs;

void vn_pairs_start(vn_pairs *pairs, const vn_pairing *pairing, size_t begin, size_t end);

/* What find_pairs does where they are listed. */
void vn_pairs_look_up(vn_pairs *pairs, size_t tap);

/* The stored output row at a place in the tile. */
static inline uint32_t vn_pairs_row(const vn_pairs *pairs, size_t place)
{
    return vn_stored_row(pairs->pairing->output, pairs->begin + place);
}

/* Of the whole layer. */
size_t vn_pairs_count(const vn_pairing *pairing);

/* Finds them all at once. The list lasts as long as `pool`. */
vn_status vn_pairs_list(const vn_device *device, vn_pairing pairing, vn_pool *pool, vn_pair_list *list,
                        vn_error *error);

#endif

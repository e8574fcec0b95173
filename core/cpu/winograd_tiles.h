/* Squares of 4x4 sites that cover the active sites of a grid.
 *
 * They lie in bands of four lines. Within a band each starts at the first active site that the last did not cover. */
#ifndef VN_CORE_CPU_WINOGRAD_TILES_H
#define VN_CORE_CPU_WINOGRAD_TILES_H

#include "core/sites.h"

enum {
    VN_SQUARE = 4
};

typedef struct {
    size_t sample, at[VN_AXES]; /* its corner */
} vn_square;

/* Start from {sites}. */
typedef struct {
    const vn_sites *sites;
    size_t passed; /* squares */
    vn_square square;
    size_t next_word;   /* of the band */
    uint64_t uncovered; /* of the word before that */
    size_t covered_to;  /* x */
} vn_square_walk;

/* Moves to the next square, if there is one. */
bool vn_square_next(vn_square_walk *walk);

/* It stops counting at `limit`. */
size_t vn_square_count(const vn_sites *sites, size_t limit);

/* The rows of side * side sites, or VN_NONE, from a corner that may lie at -1. Says whether there is any. */
bool vn_square_rows(const vn_sites *sites, vn_square corner, size_t side, uint32_t *rows);

#endif

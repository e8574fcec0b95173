/* Winograd tiles of 4x4 sites that cover the active sites of a grid.
 *
 * They lie in bands of four lines. Within a band each starts at the first active site that the last did not cover. */
#ifndef VN_CORE_CPU_WINOGRAD_TILES_H
#define VN_CORE_CPU_WINOGRAD_TILES_H

#include "core/sites.h"

enum {
    VN_WINOGRAD_SIDE = 4
};

typedef struct {
    size_t sample, at[VN_AXES]; /* its corner */
} vn_winograd_tile;

/* Start from {sites}. */
typedef struct {
    const vn_sites *sites;
    size_t passed; /* tiles */
    vn_winograd_tile tile;
    size_t next_word;   /* of the band */
    uint64_t uncovered; /* of the word before that */
    size_t covered_to;  /* x */
} vn_winograd_walk;

/* Moves to the next tile, if there is one. */
bool vn_winograd_next(vn_winograd_walk *walk);

/* Places in a walk, from which tasks can take it up. */
typedef struct {
    size_t tiles, spacing;
    vn_winograd_walk marks[64]; /* after every `spacing` tiles */
} vn_winograd_index;

/* Says whether there are fewer tiles than `limit`. Only then is the index whole. */
bool vn_winograd_count(const vn_sites *sites, size_t limit, vn_winograd_index *index);

/* The walk that has passed so many tiles, or all. */
vn_winograd_walk vn_winograd_seek(const vn_winograd_index *index, size_t tiles);

/* The rows of side * side sites, or VN_NONE, from a corner that may lie at -1 or past the grid. Says whether there is
 * any. */
bool vn_winograd_rows(const vn_sites *sites, vn_winograd_tile corner, size_t side, uint32_t *rows);

#endif

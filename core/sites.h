/* Which sites of a grid have rows, and which background row stands for the others. Kernels read these; layers/ builds
 * them. */
#ifndef VN_CORE_SITES_H
#define VN_CORE_SITES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    VN_Z,
    VN_Y,
    VN_X,
    VN_AXES
};

#define VN_NONE UINT32_MAX /* no row, coordinate or index */
#define VN_WORD_SITES 64

typedef struct {
    uint64_t active; /* bit i: the word's site i */
    uint32_t first_row;
} vn_site_word;

/* Compilers know this for a population count. The builtin would be a library call on processors that may lack one. */
static inline uint32_t vn_count_bits(uint64_t bits)
{
    bits -= (bits >> 1) & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
    return (uint32_t)((((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56);
}

/* The number of active sites that come before the word's `site`: its row, if it is active. */
static inline uint32_t vn_rows_before(const vn_site_word *word, size_t site)
{
    return word->first_row + vn_count_bits(word->active & (((uint64_t)1 << site) - 1));
}

/* The active sites of a batch. Their rows are in raster order: sample, z, y, x. A line is all of x at one (sample, z,
 * y). Only lines with an active site have words, and a dense grid has no tables at all. */
typedef struct {
    size_t samples;
    size_t extent[VN_AXES];
    size_t rows;
    uint32_t *line_row;  /* [lines + 1] the line's first row */
    uint32_t *line_word; /* [lines] its first word, or VN_NONE */
    vn_site_word *words; /* NULL: every site is active */
    uint32_t *stored_at; /* [rows] where each lies in a view, if a caller chose another order. Only on the host */
} vn_sites;

vn_sites vn_dense_sites(size_t samples, const size_t extent[VN_AXES]);

static inline size_t vn_line_at(const vn_sites *sites, size_t sample, size_t z, size_t y)
{
    return (sample * sites->extent[VN_Z] + z) * sites->extent[VN_Y] + y;
}

static inline size_t vn_line_count(const vn_sites *sites)
{
    return vn_line_at(sites, sites->samples, 0, 0);
}

static inline size_t vn_words_per_line(const vn_sites *sites)
{
    return (sites->extent[VN_X] + VN_WORD_SITES - 1) / VN_WORD_SITES;
}

static inline bool vn_line_is_empty(const vn_sites *sites, size_t line)
{
    return sites->words && sites->line_word[line] == VN_NONE;
}

/* The first row of a line, or for vn_line_count the number of rows. */
static inline size_t vn_line_start(const vn_sites *sites, size_t line)
{
    return sites->words ? sites->line_row[line] : line * sites->extent[VN_X];
}

static inline uint32_t vn_stored_row(const vn_sites *sites, size_t row)
{
    return sites->stored_at ? sites->stored_at[row] : (uint32_t)row;
}

/* The stored row of a site on a line that is not empty, or VN_NONE. */
static inline uint32_t vn_row_at(const vn_sites *sites, size_t line, size_t x)
{
    if (!sites->words)
        return (uint32_t)(line * sites->extent[VN_X] + x);

    const vn_site_word *word = &sites->words[sites->line_word[line] + x / VN_WORD_SITES];
    x %= VN_WORD_SITES;
    return word->active >> x & 1 ? vn_stored_row(sites, vn_rows_before(word, x)) : VN_NONE;
}

/* A point's cell along an axis, or VN_NONE. It is found in float32, as PyTorch's pipelines do. It is the cell that is
 * tested, not the coordinate: 39.999996 is under 40, and yet falls in cell 400 of 400. */
static inline uint32_t vn_cell_along(float place, float lower, float size, size_t cells)
{
    float at = (place - lower) / size;
    return at >= 0 && at < (float)cells ? (uint32_t)at : VN_NONE;
}

/* A word of a line that is not empty, in a dense grid too. */
vn_site_word vn_word_at(const vn_sites *sites, size_t line, size_t word);

/* Visits a range of rows with their coordinates:
 *
 *     for (vn_walk walk = vn_walk_over(sites, begin, end); vn_walk_next(&walk);)
 */
typedef struct {
    size_t row, line;
    size_t sample, at[VN_AXES];

    const vn_sites *sites;
    size_t next_row, end, line_end;
    size_t word;        /* within the line */
    uint64_t unvisited; /* of that word */
} vn_walk;

vn_walk vn_walk_over(const vn_sites *sites, size_t begin, size_t end);

/* Moves to the line and word that hold `next_row`. */
void vn_walk_seek(vn_walk *walk);

static inline bool vn_walk_next(vn_walk *walk)
{
    if (walk->next_row >= walk->end)
        return false;
    if (!walk->unvisited)
        vn_walk_seek(walk);

    walk->row = walk->next_row++;
    walk->at[VN_X] = walk->word * VN_WORD_SITES + (size_t)__builtin_ctzll(walk->unvisited);
    walk->unvisited &= walk->unvisited - 1;
    return true;
}

/* The network's response to an empty scan differs near borders, and repeats after a transposed convolution. The
 * sites where it is the same form a region, and share a background row. Each axis is divided by itself. */
typedef struct {
    vn_sites grid;                   /* dense, of one sample: a site for each region. No rows: the active-only kind */
    uint32_t *region_of[VN_AXES];    /* [coordinate] */
    uint32_t *members[VN_AXES];      /* [coordinates] region after region */
    uint32_t *first_member[VN_AXES]; /* [regions + 1] */
} vn_regions;

static inline size_t vn_region_at(const vn_regions *regions, const size_t at[VN_AXES])
{
    size_t line = vn_line_at(&regions->grid, 0, regions->region_of[VN_Z][at[VN_Z]], regions->region_of[VN_Y][at[VN_Y]]);
    return line * regions->grid.extent[VN_X] + regions->region_of[VN_X][at[VN_X]];
}

/* How many sites of one sample, active or not, have this background row. */
size_t vn_region_size(const vn_regions *regions, size_t row);

#endif

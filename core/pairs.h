/* Pairs: which input row meets which output row at each tap of a convolution. They are what spconv calls the rulebook,
 * but a graph never stores a layer's whole: a kernel finds those of a tile from the sites and these tables. */
#ifndef VN_CORE_PAIRS_H
#define VN_CORE_PAIRS_H

#include "core/sites.h"

/* [output coordinate, tap] -> input coordinate, along one axis. It describes regular, strided and transposed
 * convolutions alike, and reversed it describes their input gradients. It also serves smaller grids
 * than it was made for: a coordinate past the input's end is no source. */
typedef struct {
    size_t outputs, taps;
    size_t fan;        /* 1, but in a reversed table of regions: many regions read the same one at the same tap */
    uint32_t *sources; /* [outputs, taps, fan], or VN_NONE */
    int slide;         /* 1 or -1 where three taps have source = output + slide * (tap - 1); otherwise 0 */
} vn_axis_map;

static inline uint32_t *vn_axis_sources(const vn_axis_map *map, size_t output, size_t tap)
{
    return &map->sources[(output * map->taps + tap) * map->fan];
}

/* Pairs that were found beforehand, for layers that share them. A tap keeps the raster order, so its rows ascend on
 * both sides, and with the sides exchanged the list serves the input gradient. */
typedef struct {
    size_t *first;              /* [taps + 1] */
    uint32_t *inputs, *outputs; /* rows */
} vn_pair_list;

static inline vn_pair_list vn_pair_list_reversed(vn_pair_list list)
{
    return (vn_pair_list){list.first, list.outputs, list.inputs};
}

typedef struct {
    const vn_sites *input, *output;
    const vn_axis_map *axes; /* [VN_AXES]. NULL: one tap, which pairs each row with itself */
    vn_pair_list listed;     /* or zeros. Only on the host */
} vn_pairing;

/* Taps are numbered in raster order of the kernel. */
size_t vn_pairing_taps(const vn_pairing *pairing);

/* The most pairs that one output row has at one tap. They are listed apart, as that many branches. */
size_t vn_pairing_fan(const vn_pairing *pairing);

#endif

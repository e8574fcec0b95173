#include "core/cpu/winograd_tiles.h"

#include "core/memory.h"

static size_t first_line(const vn_winograd_walk *walk)
{
    return vn_line_at(walk->sites, walk->tile.sample, walk->tile.at[VN_Z], walk->tile.at[VN_Y]);
}

static size_t end_line(const vn_winograd_walk *walk)
{
    return first_line(walk) + vn_min(VN_WINOGRAD_SIDE, walk->sites->extent[VN_Y] - walk->tile.at[VN_Y]);
}

/* The union of the band's lines. */
static uint64_t band_word(const vn_winograd_walk *walk)
{
    uint64_t active = 0;
    for (size_t line = first_line(walk); line < end_line(walk); line++)
        active |= vn_line_is_empty(walk->sites, line) ? 0 : vn_word_at(walk->sites, line, walk->next_word).active;
    return active;
}

static void next_band(vn_winograd_walk *walk)
{
    vn_winograd_tile *band = &walk->tile;
    walk->next_word = walk->covered_to = 0;
    band->at[VN_Y] += VN_WINOGRAD_SIDE;
    if (band->at[VN_Y] < walk->sites->extent[VN_Y])
        return;

    band->at[VN_Y] = 0;
    band->at[VN_Z] = (band->at[VN_Z] + 1) % walk->sites->extent[VN_Z];
    band->sample += band->at[VN_Z] == 0;
}

bool vn_winograd_next(vn_winograd_walk *walk)
{
    while (!walk->uncovered) {
        if (walk->next_word == vn_words_per_line(walk->sites))
            next_band(walk);
        if (walk->tile.sample >= walk->sites->samples)
            return false;
        if (vn_line_start(walk->sites, first_line(walk)) == vn_line_start(walk->sites, end_line(walk))) {
            walk->next_word = vn_words_per_line(walk->sites);
            continue;
        }

        size_t start = walk->next_word * VN_WORD_SITES;
        size_t overhang = vn_max(walk->covered_to, start) - start;
        walk->uncovered = band_word(walk) >> overhang << overhang;
        walk->next_word++;
    }

    unsigned site = (unsigned)__builtin_ctzll(walk->uncovered);
    walk->uncovered &= ~((((uint64_t)1 << VN_WINOGRAD_SIDE) - 1) << site);
    walk->tile.at[VN_X] = (walk->next_word - 1) * VN_WORD_SITES + site;
    walk->covered_to = walk->tile.at[VN_X] + VN_WINOGRAD_SIDE;
    walk->passed++;
    return true;
}

bool vn_winograd_count(const vn_sites *sites, size_t limit, vn_winograd_index *index)
{
    if (sites->rows >= limit * VN_WINOGRAD_SIDE * VN_WINOGRAD_SIDE)
        return false;

    index->spacing = limit / VN_COUNT(index->marks) + 1;
    vn_winograd_walk walk = {.sites = sites};
    for (vn_winograd_walk *mark = index->marks; walk.passed < limit; mark++) {
        *mark = walk;
        while (walk.passed < mark->passed + index->spacing) {
            if (!vn_winograd_next(&walk)) {
                index->tiles = walk.passed;
                return walk.passed < limit;
            }
        }
    }
    return false;
}

vn_winograd_walk vn_winograd_seek(const vn_winograd_index *index, size_t tiles)
{
    vn_winograd_walk walk = index->marks[vn_min(tiles, index->tiles) / index->spacing];
    while (walk.passed < tiles && vn_winograd_next(&walk))
        continue;
    return walk;
}

/* A bit for each active site of a line from x on, and the row of the first. */
static uint64_t sites_from(const vn_sites *sites, size_t line, size_t x, uint32_t *row)
{
    const size_t index = x / VN_WORD_SITES;
    const size_t shift = x % VN_WORD_SITES;
    const vn_site_word word = vn_word_at(sites, line, index);
    const uint64_t next = index + 1 < vn_words_per_line(sites) ? vn_word_at(sites, line, index + 1).active : 0;
    *row = vn_rows_before(&word, shift);
    return word.active >> shift | next << 1 << (VN_WORD_SITES - 1 - shift);
}

bool vn_winograd_rows(const vn_sites *sites, vn_winograd_tile corner, size_t side, uint32_t *rows)
{
    const size_t skipped = corner.at[VN_X] == SIZE_MAX;
    const size_t x = corner.at[VN_X] + skipped;
    const bool within = corner.at[VN_Z] < sites->extent[VN_Z] && x < sites->extent[VN_X];

    uint32_t all_none = VN_NONE;
    for (size_t i = 0; i < side; i++) {
        size_t y = corner.at[VN_Y] + i;
        size_t line = vn_line_at(sites, corner.sample, corner.at[VN_Z], y);
        bool has_rows = within && y < sites->extent[VN_Y] && !vn_line_is_empty(sites, line);

        /* Raster order makes a line's rows consecutive, so only the first needs to be looked up. */
        uint32_t row = 0;
        uint64_t active = has_rows ? sites_from(sites, line, x, &row) << skipped : 0;
        for (size_t j = 0; j < side; j++, row += (uint32_t)(active & 1), active >>= 1) {
            rows[i * side + j] = active & 1 ? vn_stored_row(sites, row) : VN_NONE;
            all_none &= rows[i * side + j];
        }
    }
    return all_none != VN_NONE;
}

#include "core/sites.h"

#include <assert.h>

vn_sites vn_dense_sites(size_t samples, const size_t extent[VN_AXES])
{
    return (vn_sites){
        .samples = samples,
        .extent = {extent[VN_Z], extent[VN_Y], extent[VN_X]},
        .rows = samples * extent[VN_Z] * extent[VN_Y] * extent[VN_X],
    };
}

vn_walk vn_walk_over(const vn_sites *sites, size_t begin, size_t end)
{
    assert(end <= sites->rows);
    return (vn_walk){.sites = sites, .next_row = begin, .end = end};
}

/* The line that holds `row`, from `low` on. It is usually near, so the search gallops before it halves. */
static size_t line_holding(const vn_sites *sites, size_t low, size_t row)
{
    size_t lines = vn_line_count(sites);
    size_t step = 1;
    for (; low + step < lines && vn_line_start(sites, low + step) <= row; step *= 2)
        low += step;
    for (step /= 2; step > 0; step /= 2)
        low += low + step < lines && vn_line_start(sites, low + step) <= row ? step : 0;
    return low;
}

static void enter_line(vn_walk *walk)
{
    const vn_sites *sites = walk->sites;
    size_t line = line_holding(sites, walk->line, walk->next_row);
    walk->at[VN_Y] += line - walk->line;
    walk->line = line;
    walk->line_end = vn_line_start(sites, line + 1);
    walk->word = 0;

    if (walk->at[VN_Y] >= sites->extent[VN_Y]) {
        walk->at[VN_Y] = line % sites->extent[VN_Y];
        walk->at[VN_Z] = line / sites->extent[VN_Y] % sites->extent[VN_Z];
        walk->sample = line / sites->extent[VN_Y] / sites->extent[VN_Z];
    }
}

vn_site_word vn_word_at(const vn_sites *sites, size_t line, size_t word)
{
    if (sites->words)
        return sites->words[sites->line_word[line] + word];

    size_t remaining = sites->extent[VN_X] - word * VN_WORD_SITES;
    return (vn_site_word){
        .active = remaining < VN_WORD_SITES ? ((uint64_t)1 << remaining) - 1 : UINT64_MAX,
        .first_row = vn_row_at(sites, line, word * VN_WORD_SITES),
    };
}

void vn_walk_seek(vn_walk *walk)
{
    if (walk->next_row >= walk->line_end)
        enter_line(walk);

    size_t last = vn_words_per_line(walk->sites) - 1;
    while (walk->word < last && vn_word_at(walk->sites, walk->line, walk->word + 1).first_row <= walk->next_row)
        walk->word++;

    vn_site_word word = vn_word_at(walk->sites, walk->line, walk->word);
    walk->unvisited = word.active;
    for (size_t row = word.first_row; row < walk->next_row; row++)
        walk->unvisited &= walk->unvisited - 1;
}

size_t vn_region_size(const vn_regions *regions, size_t row)
{
    size_t size = 1;
    for (size_t axis = VN_AXES; axis-- > 0;) {
        const uint32_t *first = &regions->first_member[axis][row % regions->grid.extent[axis]];
        size *= first[1] - first[0];
        row /= regions->grid.extent[axis];
    }
    return size;
}

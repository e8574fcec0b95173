/* Finding sites. A layout's bitmap has a word for every 64 sites of every line, after the totals of its chunks. */

FUNCTION uint32_t word_count(vn_gpu_sites sites)
{
    return sites.samples * sites.depth * sites.height * words_per_line(sites);
}

FUNCTION GLOBAL uint32_t *totals_of(vn_gpu_sites sites, GLOBAL uint32_t *tables)
{
    return tables + sites.words - VN_GPU_CHUNKS;
}

FUNCTION uint32_t word_of(vn_gpu_sites sites, site at)
{
    return line_at(sites, at) * words_per_line(sites) + at.x / 64;
}

/* Not every device has atomics of 64 bits. */
FUNCTION GLOBAL uint32_t *half_word_of(vn_gpu_sites sites, GLOBAL uint32_t *tables, site at)
{
    return tables + sites.words + (uint64_t)word_of(sites, at) * (sizeof(site_word) / 4) + at.x / 32 % 2;
}

/* Sets bits of the half word that holds a site, and returns how many of them were new. */
FUNCTION uint32_t activate(vn_gpu_sites sites, GLOBAL uint32_t *tables, site at, uint32_t bits)
{
    const uint32_t fresh = bits ? count_bits(bits & ~or_atomically(half_word_of(sites, tables, at), bits)) : 0;
    if (fresh)
        add_atomically(totals_of(sites, tables) + chunk_of(word_of(sites, at), word_count(sites)), fresh);
    return fresh;
}

/* A thread takes half a word of the parent, and the grid's second dimension is the taps along z and y. */
KERNEL(dilate, vn_gpu_dilation)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    const uint32_t halves = divide_up(call.parent.width, 32);
    uint32_t fresh = 0;

    FOR_ITEMS (item, call.parent.samples * call.parent.depth * call.parent.height * halves) {
        site from = site_at(call.parent, (uint32_t)item / halves * call.parent.width);
        from.x = (uint32_t)item % halves * 32;
        uint32_t bits = call.parent.sparse ? *half_word_of(call.parent, tables, from)
                                           : NONE >> (32 - lesser(call.parent.width - from.x, 32));
        if (!bits)
            continue;

        site to = {from.sample, tables[call.z.sources + from.z * call.z.taps + GROUP_Y / call.y.taps],
                   tables[call.y.sources + from.y * call.y.taps + GROUP_Y % call.y.taps], 0};
        uint32_t reached = 0;
        for (bits = to.z == NONE || to.y == NONE ? 0 : bits; bits; bits &= bits - 1) {
            for (uint32_t tap = 0; tap < call.x.taps; tap++) {
                const uint32_t x = tables[call.x.sources + (from.x + lowest_bit(bits)) * call.x.taps + tap];
                if (x != NONE && x / 32 != to.x / 32) {
                    fresh += activate(call.sites, tables, to, reached);
                    to.x = x;
                    reached = 0;
                }
                reached |= x == NONE ? 0 : 1u << x % 32;
            }
        }
        fresh += activate(call.sites, tables, to, reached);
    }
    add_for_group(room, words_of(MATRIX(call.rows)), fresh);
}

/* Gives each word its first row and, if asked, each row its place. The grid is the chunks, by the layouts. */
KERNEL(number_rows, vn_gpu_numbering)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    const vn_gpu_layout layout = call.layouts[GROUP_Y];
    const grid g = GRID(layout.sites);
    const stretch own = stretch_of(word_count(layout.sites));
    uint32_t count = 0;
    for (uint32_t i = own.begin; i < own.end; i++)
        count += count_bits(g.words[i].active);

    uint32_t row = sum_before_stretch(room, totals_of(layout.sites, tables), count);
    for (uint32_t i = own.begin; count && i < own.end; i++) {
        uint64_t bits = g.words[i].active;
        if (!bits)
            continue;
        g.words[i].first_row = row;
        row += count_bits(bits);

        site at = site_at(g.sites, i / words_per_line(g.sites) * g.sites.width);
        for (; call.with_places && bits; bits &= bits - 1) {
            at.x = i % words_per_line(g.sites) * 64 + lowest_bit(bits);
            vn_gpu_row_place place = {cell_at(g.sites, at),
                                      layout.regions.x.count ? region_at(layout.regions, tables, at) : 0};
            g.places[row - count_bits(bits)] = place;
        }
    }
}

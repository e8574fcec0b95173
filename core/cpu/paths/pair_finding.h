/* Whether a neighbour is active is as good as random, so the lists grow without branches: each entry is written, and
 * counted only if it belongs. */

/* One column of an axis's table: the source of coordinate i is sources[i * stride]. */
typedef struct {
    const uint32_t *sources;
    size_t stride;
} column;

static column column_of(const vn_axis_map *map, size_t tap, size_t branch)
{
    return (column){vn_axis_sources(map, 0, tap) + branch, map->taps * map->fan};
}

static void find_lines(vn_pairs *pairs, column along_z, column along_y)
{
    const vn_sites input = *pairs->pairing->input;
    size_t count = 0;
    for (size_t i = 0, place = 0; i < pairs->lines; place = pairs->line[i++].end) {
        const vn_pair_line own = pairs->line[i];
        const uint32_t z = along_z.sources[own.z * along_z.stride];
        const uint32_t y = along_y.sources[own.y * along_y.stride];
        const size_t line = vn_line_at(&input, own.sample, z, y);
        if (z >= input.extent[VN_Z] || y >= input.extent[VN_Y] || vn_line_is_empty(&input, line))
            continue;

        const uint32_t start = input.words ? input.line_word[line] : (uint32_t)vn_line_start(&input, line);
        for (; place < own.end; place++) {
            const vn_pair_reach reach = pairs->reach[place];
            pairs->candidate[count] = (vn_pair_candidate){(uint16_t)place, reach.x, start};
            count += !input.words || ((input.words[start + reach.word].active & reach.sites) | reach.straddles);
        }
    }
    pairs->candidates = count;
}

static void find_sites(vn_pairs *pairs, column along_x)
{
    const vn_sites input = *pairs->pairing->input;
    size_t count = 0;
    for (size_t i = 0; i < pairs->candidates; i++) {
        const vn_pair_candidate candidate = pairs->candidate[i];
        uint32_t x = along_x.sources[candidate.x * along_x.stride];
        uint32_t found = x < input.extent[VN_X];
        uint32_t row = candidate.line_start + x;
        if (input.words) {
            const vn_site_word *word = &input.words[candidate.line_start + (x & -found) / VN_WORD_SITES];
            found &= (uint32_t)(word->active >> (x % VN_WORD_SITES));
            row = vn_rows_before(word, x % VN_WORD_SITES);
        }

        pairs->inputs[count] = row;
        pairs->outputs[count] = candidate.place;
        count += found;
    }
    pairs->count = count;
}

static void search(vn_pairs *pairs, size_t tap, size_t branch)
{
    const vn_axis_map *axes = pairs->pairing->axes;
    if (!axes) {
        pairs->count = pairs->rows;
        for (uint32_t place = 0; place < pairs->count; place++) {
            pairs->inputs[place] = (uint32_t)pairs->begin + place;
            pairs->outputs[place] = place;
        }
        return;
    }

    size_t line_tap = tap / axes[VN_X].taps;
    size_t line_branch = branch / axes[VN_X].fan;
    size_t lines_of = line_tap * vn_pairing_fan(pairs->pairing) + line_branch;
    if (pairs->lines_of != lines_of)
        find_lines(pairs, column_of(&axes[VN_Z], line_tap / axes[VN_Y].taps, line_branch / axes[VN_Y].fan),
                   column_of(&axes[VN_Y], line_tap % axes[VN_Y].taps, line_branch % axes[VN_Y].fan));
    pairs->lines_of = lines_of;
    find_sites(pairs, column_of(&axes[VN_X], tap % axes[VN_X].taps, branch % axes[VN_X].fan));
}

static void find_pairs(vn_pairs *pairs, size_t tap, size_t branch)
{
    if (pairs->pairing->listed.first)
        vn_pairs_look_up(pairs, tap);
    else
        search(pairs, tap, branch);

    const uint32_t *stored_at = pairs->pairing->input->stored_at;
    for (size_t i = 0; stored_at && i < pairs->count; i++)
        pairs->inputs[i] = stored_at[pairs->inputs[i]];
}

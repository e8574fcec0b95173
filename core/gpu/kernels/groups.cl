/* Between rows and the groups that hold them. A thread takes one channel of a group. */

#define FOR_GROUPS(row) FOR_ROWS (row, CHANNEL < call.groups.columns ? call.groups.rows : 0)

/* A voxel's points are `count` rows from `first`. A window's sites are a box of `width` by `height` from there. */
typedef struct {
    uint32_t first, count;
    uint32_t width, height;
} members;

FUNCTION members members_of(const vn_gpu_grouping g, const GLOBAL uint32_t *tables, uint32_t group)
{
    members m = {0, 0, 0, 0};
    if (!g.windows) {
        m.first = tables[g.first_member + group];
        m.count = tables[g.first_member + group + 1] - m.first;
        return m;
    }

    vn_gpu_sites coarse = g.sites;
    coarse.depth = divide_up(coarse.depth, 2);
    coarse.height = divide_up(coarse.height, 2);
    coarse.width = divide_up(coarse.width, 2);
    site window = site_at(coarse, group);
    site corner = {window.sample, 2 * window.z, 2 * window.y, 2 * window.x};

    m.first = cell_at(g.sites, corner);
    m.width = lesser(g.sites.width - corner.x, 2);
    m.height = lesser(g.sites.height - corner.y, 2);
    m.count = m.width * m.height * lesser(g.sites.depth - corner.z, 2);
    return m;
}

FUNCTION uint32_t member_at(const vn_gpu_grouping g, members m, uint32_t i)
{
    if (!g.windows)
        return m.first + i;
    site within = {0, i / m.width / m.height, i / m.width % m.height, i % m.width};
    return m.first + cell_at(g.sites, within);
}

FUNCTION uint32_t first_greatest(const vn_gpu_grouping g, members m, matrix values)
{
    uint32_t best = m.first;
    float maximum = load(values, best, CHANNEL);
    for (uint32_t i = 1; i < m.count; i++) {
        float value = load(values, member_at(g, m, i), CHANNEL);
        best = value > maximum ? member_at(g, m, i) : best;
        maximum = value > maximum ? value : maximum;
    }
    return best;
}

KERNEL(group_maximum, vn_gpu_grouping)
{
    FOR_GROUPS (row) {
        uint32_t best = first_greatest(call, members_of(call, tables, row), MATRIX(call.members));
        put(MATRIX(call.groups), row, CHANNEL, load(MATRIX(call.members), best, CHANNEL), call.accumulate);
    }
}

KERNEL(group_maximum_gradient, vn_gpu_grouping)
{
    FOR_GROUPS (row) {
        members m = members_of(call, tables, row);
        uint32_t best = first_greatest(call, m, MATRIX(call.values));
        float gradient = load(MATRIX(call.groups), row, CHANNEL);
        for (uint32_t i = 0; i < m.count; i++) {
            uint32_t member = member_at(call, m, i);
            put(MATRIX(call.members), member, CHANNEL, member == best ? gradient : 0, call.accumulate);
        }
    }
}

KERNEL(group_broadcast, vn_gpu_grouping)
{
    FOR_GROUPS (row) {
        members m = members_of(call, tables, row);
        float value = load(MATRIX(call.groups), row, CHANNEL);
        for (uint32_t i = 0; i < m.count; i++)
            put(MATRIX(call.members), member_at(call, m, i), CHANNEL, value, call.accumulate);
    }
}

KERNEL(group_sum, vn_gpu_grouping)
{
    FOR_GROUPS (row) {
        members m = members_of(call, tables, row);
        float sum = 0;
        for (uint32_t i = 0; i < m.count; i++)
            sum += load(MATRIX(call.members), member_at(call, m, i), CHANNEL);
        put(MATRIX(call.groups), row, CHANNEL, sum, call.accumulate);
    }
}

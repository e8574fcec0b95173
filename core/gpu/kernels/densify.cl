/* From rows and background to a value at every site, and back. In the gradient's two kernels, `dy` is dense and `x`
 * is written. */

KERNEL(densify, vn_gpu_rows)
{
    const matrix dense = MATRIX(call.result);
    FOR_ROWS (cell, CHANNEL < dense.columns ? dense.rows : 0) {
        site at = site_at(call.x.sites, cell);
        uint32_t row = row_at(GRID(call.x.sites), at);
        float value = call.accumulate ? load(dense, cell, CHANNEL) : 0;
        if (call.x.background.rows)
            value += load(MATRIX(call.x.background), region_at(call.x.regions, tables, at), CHANNEL);
        store(dense, cell, CHANNEL, row == NONE ? value : value + load(MATRIX(call.x.rows), row, CHANNEL));
    }
}

KERNEL(gather_active, vn_gpu_rows)
{
    FOR_ROWS (row, CHANNEL < call.dy.columns ? call.x.rows.rows : 0)
        put(MATRIX(call.x.rows), row, CHANNEL, load(MATRIX(call.dy), cell_of_row(GRID(call.x.sites), row), CHANNEL),
            call.accumulate);
}

KERNEL(sum_by_region, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    SHARED uint32_t verdict;
    const region_sites sites = sites_of_region(call.x, tables, GROUP_X / call.parts);
    wide sum = widen(0);
    const uint64_t count = CHANNEL < call.dy.columns && GROUP_X % call.parts < parts_of(call, sites) ? sites.count : 0;
    for (uint64_t i = GROUP_X % call.parts * VN_GPU_BANDS + BAND; i < count; i += parts_of(call, sites) * VN_GPU_BANDS)
        sum = plus(sum,
                   widen(load(MATRIX(call.dy), cell_at(call.x.sites, member_of(call.x, tables, sites, i)), CHANNEL)));
    if (finish_region_sum(call, room, &verdict, tallies, MATRIX(call.partial_sums), sites, &sum))
        put(MATRIX(call.x.background), GROUP_X / call.parts, CHANNEL, narrow(sum), call.accumulate);
}

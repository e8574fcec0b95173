/* From points to the network's input, as voxelnet/detect/voxeliser.c has it. Nothing is sorted: the bitmap orders the
 * voxels, and a point finds its rank among its voxel's. In the kernels that take points, the grid's second dimension
 * is the samples. */

/* Within a kernel. */
#define LIST(name) words_of(MATRIX(call.name))
#define COUNTER(name) (LIST(counters) + GROUP_Y * VN_GPU_COUNTERS + VN_GPU_##name)
#define FOR_POINTS(i)                                                                \
    for (uint32_t i = LIST(first_points)[GROUP_Y] + GROUP_X * VN_GPU_GROUP + THREAD; \
         i < LIST(first_points)[GROUP_Y + 1]; i += GROUPS_X * VN_GPU_GROUP)

FUNCTION float4 point_at(const vn_gpu_voxels call, matrix points, uint32_t i)
{
    const float4 p = make_float4(load(points, i, 0), load(points, i, 1), load(points, i, 2), load(points, i, 3));
    return make_float4(call.rotation[0][0] * p.x + call.rotation[0][1] * p.y + call.rotation[0][2] * p.z,
                       call.rotation[1][0] * p.x + call.rotation[1][1] * p.y + call.rotation[1][2] * p.z,
                       call.rotation[2][0] * p.x + call.rotation[2][1] * p.y + call.rotation[2][2] * p.z + call.lift,
                       (call.has_intensity ? p.w : 0) / call.intensity_scale);
}

FUNCTION uint32_t cell_along(vn_gpu_voxel_axis axis, float place)
{
    const float at = (place - axis.lower.high) / axis.size.high;
    return at >= 0 && at < (float)axis.covered ? (uint32_t)at : NONE;
}

/* As vn_mix. */
FUNCTION uint64_t hash_of(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9UL;
    value = (value ^ value >> 27) * 0x94d049bb133111ebUL;
    return value ^ value >> 31;
}

/* Notes each point's cell. The one that opens a voxel lists its cell and its hash, in case the scan must be thinned. */
KERNEL(mark_voxels, vn_gpu_voxels)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    uint32_t read = 0;
    uint32_t not_finite = 0;
    uint32_t out_of_range = 0;

    FOR_POINTS (i) {
        const float4 point = point_at(call, MATRIX(call.points), i);
        const site at = {GROUP_Y, cell_along(call.z, point.z), cell_along(call.y, point.y),
                         cell_along(call.x, point.x)};
        const bool finite = isfinite(point.x) && isfinite(point.y) && isfinite(point.z) && isfinite(point.w);
        const bool inside = at.z != NONE && at.y != NONE && at.x != NONE;
        const bool counted = !finite || point.x >= call.counted;
        read += counted;
        not_finite += !finite;
        out_of_range += counted && finite && !inside;

        const uint32_t cell = finite && inside && point.x > call.taken ? cell_at(call.sites, at) : NONE;
        LIST(voxel_of)[i] = cell;
        if (cell != NONE && activate(call.sites, tables, at, 1u << at.x % 32)) {
            const uint32_t listed = LIST(first_points)[GROUP_Y] + add_atomically(COUNTER(VOXELS), 1);
            LIST(members)[listed] = cell;
            ((GLOBAL uint64_t *)LIST(keys))[listed] =
                hash_of(cell % (call.sites.depth * call.sites.height * call.sites.width));
        }
    }
    add_for_group(room, COUNTER(READ), read);
    add_for_group(room, COUNTER(NOT_FINITE), not_finite);
    add_for_group(room, COUNTER(OUT_OF_RANGE), out_of_range);
}

/* One group for each sample keeps the voxels with the least hashes. */
KERNEL(thin_voxels, vn_gpu_voxels)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    SHARED uint32_t chosen[2];
    const uint32_t first = LIST(first_points)[GROUP_Y];
    const uint32_t count = *COUNTER(VOXELS);
    const GLOBAL uint64_t *keys = (GLOBAL uint64_t *)LIST(keys) + first;
    const uint64_t threshold = threshold_of(room, chosen, keys, count, call.max_voxels);

    for (uint32_t i = THREAD; count > call.max_voxels && i < count; i += VN_GPU_GROUP) {
        if (keys[i] > threshold) {
            const site at = site_at(call.sites, LIST(members)[first + i]);
            add_atomically(half_word_of(call.sites, tables, at), 0 - (1u << at.x % 32));
            add_atomically(totals_of(call.sites, tables) + chunk_of(word_of(call.sites, at), word_count(call.sites)),
                           NONE);
        }
    }
}

/* The encoder's rows for a voxel of so many points. */
FUNCTION uint32_t rows_for(const vn_gpu_voxels call, uint32_t points)
{
    return points ? lesser(points + call.padding, call.max_points) : 0;
}

/* Turns each point's cell into its voxel, in which it takes any free slot. */
KERNEL(fill_voxels, vn_gpu_voxels)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    uint32_t thinned = 0;
    uint32_t rows = 0;

    FOR_POINTS (i) {
        if (LIST(voxel_of)[i] == NONE)
            continue;
        const uint32_t voxel = row_at(GRID(call.sites), site_at(call.sites, LIST(voxel_of)[i]));
        LIST(voxel_of)[i] = voxel;
        if (voxel == NONE) {
            thinned += point_at(call, MATRIX(call.points), i).x >= call.counted;
            continue;
        }

        const uint32_t slot = add_atomically(LIST(sizes) + voxel, 1);
        const uint32_t more = rows_for(call, slot + 1) - rows_for(call, slot);
        LIST(slots)[i] = slot;
        rows += more;
        add_atomically(LIST(point_totals) + chunk_of(voxel, call.sizes.columns), 1);
        if (more)
            add_atomically(LIST(row_totals) + chunk_of(voxel, call.sizes.columns), more);
    }
    add_for_group(room, COUNTER(THINNED), thinned);
    add_for_group(room, COUNTER(ROWS), rows);
}

/* Where each voxel's points start, and where its rows do. The grid is the chunks. */
KERNEL(number_points, vn_gpu_voxels)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    const stretch own = stretch_of(call.sizes.columns);
    uint32_t points = 0;
    uint32_t rows = 0;
    for (uint32_t voxel = own.begin; voxel < own.end; voxel++) {
        points += LIST(sizes)[voxel];
        rows += rows_for(call, LIST(sizes)[voxel]);
    }

    points = sum_before_stretch(room, LIST(point_totals), points);
    rows = sum_before_stretch(room, LIST(row_totals), rows);
    for (uint32_t voxel = own.begin; voxel < own.end; voxel++) {
        LIST(starts)[voxel] = points;
        tables[call.first_row + voxel] = rows;
        points += LIST(sizes)[voxel];
        rows += rows_for(call, LIST(sizes)[voxel]);
    }
}

KERNEL(list_members, vn_gpu_voxels)
{
    FOR_POINTS (i)
        if (LIST(voxel_of)[i] != NONE)
            LIST(members)[LIST(starts)[LIST(voxel_of)[i]] + LIST(slots)[i]] = i;
}

/* A voxel keeps its first points, in the scan's order. They go to `slots`, which are done with. */
KERNEL(rank_members, vn_gpu_voxels)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    uint32_t used = 0;
    uint32_t surplus = 0;

    FOR_POINTS (i) {
        const uint32_t voxel = LIST(voxel_of)[i];
        if (voxel == NONE)
            continue;
        const uint32_t start = LIST(starts)[voxel];
        const uint32_t size = LIST(sizes)[voxel];
        uint32_t rank = 0;
        for (uint32_t other = 0; other < size && rank < call.max_points; other++)
            rank += LIST(members)[start + other] < i;

        const bool counted = point_at(call, MATRIX(call.points), i).x >= call.counted;
        used += counted && rank < call.max_points;
        surplus += counted && rank == call.max_points;
        if (rank < call.max_points)
            LIST(slots)[start + rank] = i;
    }
    add_for_group(room, COUNTER(USED), used);
    add_for_group(room, COUNTER(VOXEL_FULL), surplus);
}

/* The features. */

typedef struct {
    const GLOBAL uint32_t *points;
    uint32_t count, first_row, end_row;
    wide mean[4];   /* x, y, z and intensity */
    wide corner[3]; /* its lowest */
} voxel;

FUNCTION wide minus(wide a, wide b)
{
    wide negated = {-b.high, -b.low};
    return plus(a, negated);
}

FUNCTION wide over(wide a, wide b)
{
    const wide first = widen(a.high / b.high);
    return plus(first, widen(narrow(minus(a, times(first, b))) / b.high));
}

FUNCTION wide corner_along(vn_gpu_voxel_axis axis, uint32_t cell)
{
    return plus(axis.lower, times(axis.size, widen((float)cell)));
}

FUNCTION void measure(const vn_gpu_voxels call, matrix points, site at, voxel *own)
{
    for (uint32_t k = 0; k < 4; k++)
        own->mean[k] = widen(0);
    for (uint32_t i = 0; i < own->count; i++) {
        const float4 point = point_at(call, points, own->points[i]);
        own->mean[0] = plus(own->mean[0], widen(point.x));
        own->mean[1] = plus(own->mean[1], widen(point.y));
        own->mean[2] = plus(own->mean[2], widen(point.z));
        own->mean[3] = plus(own->mean[3], widen(point.w));
    }
    for (uint32_t k = 0; k < 4; k++)
        own->mean[k] = over(own->mean[k], widen_count(own->count));
    own->corner[0] = corner_along(call.x, at.x);
    own->corner[1] = corner_along(call.y, at.y);
    own->corner[2] = corner_along(call.z, at.z);
}

/* The means of so many points' extra features end the row. */
FUNCTION void append_extras(matrix points, const GLOBAL uint32_t *listed, uint32_t count, matrix features, uint32_t row)
{
    for (uint32_t extra = 4; extra < points.columns; extra++) {
        wide sum = widen(0);
        for (uint32_t i = 0; i < count; i++)
            sum = plus(sum, widen(load(points, listed[i], extra)));
        store(features, row, features.columns - points.columns + extra, narrow(over(sum, widen_count(count))));
    }
}

FUNCTION void describe_points(const vn_gpu_voxels call, matrix points, const voxel own, matrix features)
{
    const wide sizes[3] = {call.x.size, call.y.size, call.z.size};
    for (uint32_t i = 0; i < own.count; i++) {
        const uint32_t row = own.first_row + i;
        const float4 point = point_at(call, points, own.points[i]);
        const float place[3] = {point.x, point.y, point.z};
#pragma unroll
        for (uint32_t k = 0; k < 3; k++) {
            store(features, row, k, place[k] + (k == 2 ? call.encoder_lift : 0));
            store(features, row, 4 + k, narrow(minus(widen(place[k]), own.mean[k])));
            if (call.rows == VN_GPU_ROWS_OF_PILLAR_POINTS)
                store(features, row, 7 + k,
                      narrow(minus(widen(place[k]), plus(own.corner[k], times(sizes[k], widen(0.5f))))));
        }
        store(features, row, 3, point.w);
        append_extras(points, own.points + i, 1, features, row);
    }

    for (uint32_t row = own.first_row + own.count; row < own.end_row; row++)
        for (uint32_t column = 0; column < features.columns; column++)
            store(features, row, column, 0);
}

FUNCTION void describe_place(const vn_gpu_voxels call, const voxel own, matrix features, uint32_t row)
{
    const wide sizes[3] = {call.x.size, call.y.size, call.z.size};
#pragma unroll
    for (uint32_t k = 0; k < 3; k++)
        store(features, row, k, 2 * narrow(over(minus(own.mean[k], own.corner[k]), sizes[k])) - 1);

    const float x = narrow(own.mean[0]);
    const float y = narrow(own.mean[1]);
    const float distance = fmax(sqrt(x * x + y * y), 1e-3f);
    store(features, row, 3, narrow(own.mean[2]) + call.encoder_lift + call.half_height);
    store(features, row, 4, 2 * fmin(fmax(narrow(own.mean[3]), 0.0f), 1.0f));
    store(features, row, 5, 1 / sqrt((float)own.count));
    store(features, row, 6, x / distance);
    store(features, row, 7, y / distance);
}

KERNEL(describe_voxels, vn_gpu_voxels)
{
    const matrix points = MATRIX(call.points);
    const matrix features = MATRIX(call.features);
    FOR_ITEMS (row, call.voxels) {
        voxel own;
        own.points = LIST(slots) + LIST(starts)[row];
        own.count = lesser(LIST(sizes)[row], call.max_points);
        own.first_row = tables[call.first_row + row];
        own.end_row = tables[call.first_row + row + 1];
        measure(call, points, site_at(call.sites, GRID(call.sites).places[row].cell), &own);
        if (call.rows == VN_GPU_ROWS_OF_POINTS || call.rows == VN_GPU_ROWS_OF_PILLAR_POINTS) {
            describe_points(call, points, own, features);
            continue;
        }

        if (call.rows == VN_GPU_ROWS_OF_PLACES)
            describe_place(call, own, features, row);
#pragma unroll
        for (uint32_t k = 0; k < 4; k++)
            if (call.rows == VN_GPU_ROWS_OF_MEANS)
                store(features, row, k, narrow(plus(own.mean[k], widen(k == 2 ? call.encoder_lift : 0))));
        append_extras(points, own.points, own.count, features, row);
    }
}

/* Between rows and the groups that hold them: a voxel's points, or a pooling window's sites. No group is empty. */
#include <string.h>

#include "core/cpu/cpu.h"

/* A group's member rows: `count` from `first` on, in each of `lines` places. */
typedef struct {
    size_t first[4];
    size_t lines, count;
} members;

static members members_of(const vn_grouping *grouping, size_t group)
{
    if (grouping->first_member)
        return (members){
            {grouping->first_member[group]}, 1, grouping->first_member[group + 1] - grouping->first_member[group]};

    const vn_sites *fine = grouping->sites;
    size_t begin[VN_AXES];
    size_t end[VN_AXES];
    for (size_t axis = VN_AXES; axis-- > 0;) {
        size_t windows = vn_divide_up(fine->extent[axis], 2);
        begin[axis] = 2 * (group % windows);
        end[axis] = vn_min(begin[axis] + 2, fine->extent[axis]);
        group /= windows;
    }

    members result = {.count = end[VN_X] - begin[VN_X]};
    for (size_t z = begin[VN_Z]; z < end[VN_Z]; z++)
        for (size_t y = begin[VN_Y]; y < end[VN_Y]; y++)
            result.first[result.lines++] = vn_row_at(fine, vn_line_at(fine, group, z, y), begin[VN_X]);
    return result;
}

static size_t member_count(const members *group)
{
    return group->lines * group->count;
}

static float *member_row(vn_view view, const members *group, size_t i)
{
    return vn_cpu_row(view, group->first[i / group->count] + i % group->count);
}

static void put(float *row, const float *values, size_t channels, bool accumulate)
{
    if (accumulate)
        vn_cpu_add(row, values, channels);
    else
        memcpy(row, values, channels * sizeof *row);
}

static void find_maximum(vn_view values, const members *group, float *restrict maximum)
{
    memcpy(maximum, vn_cpu_row(values, group->first[0]), values.columns * sizeof *maximum);
    for (size_t i = 1; i < member_count(group); i++) {
        const float *value = member_row(values, group, i);
        for (size_t c = 0; c < values.columns; c++)
            maximum[c] = value[c] > maximum[c] ? value[c] : maximum[c];
    }
}

void vn_cpu_group_maximum(const vn_device *device, const vn_grouping *grouping)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t row = 0; row < grouping->groups.rows; row++) {
        members group = members_of(grouping, row);
        float maximum[VN_MAX_CHANNELS];
        find_maximum(grouping->members, &group, maximum);
        put(vn_cpu_row(grouping->groups, row), maximum, grouping->groups.columns, grouping->accumulate);
    }
}

void vn_cpu_group_maximum_gradient(const vn_device *device, const vn_grouping *gradients, vn_view values)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t row = 0; row < gradients->groups.rows; row++) {
        members group = members_of(gradients, row);
        float maximum[VN_MAX_CHANNELS];
        float unclaimed[VN_MAX_CHANNELS];
        find_maximum(values, &group, maximum);
        memcpy(unclaimed, vn_cpu_row(gradients->groups, row), values.columns * sizeof(float));

        for (size_t i = 0; i < member_count(&group); i++) {
            const float *value = member_row(values, &group, i);
            float share[VN_MAX_CHANNELS];
            for (size_t c = 0; c < values.columns; c++) {
                float offered = unclaimed[c];
                share[c] = value[c] == maximum[c] ? offered : 0;
                unclaimed[c] = offered - share[c];
            }
            put(member_row(gradients->members, &group, i), share, values.columns, gradients->accumulate);
        }
    }
}

void vn_cpu_group_broadcast(const vn_device *device, const vn_grouping *grouping)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t row = 0; row < grouping->groups.rows; row++) {
        members group = members_of(grouping, row);
        for (size_t i = 0; i < member_count(&group); i++)
            put(member_row(grouping->members, &group, i), vn_cpu_row(grouping->groups, row), grouping->groups.columns,
                grouping->accumulate);
    }
}

void vn_cpu_group_sum(const vn_device *device, const vn_grouping *grouping)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t row = 0; row < grouping->groups.rows; row++) {
        members group = members_of(grouping, row);
        for (size_t i = 0; i < member_count(&group); i++)
            put(vn_cpu_row(grouping->groups, row), member_row(grouping->members, &group, i), grouping->groups.columns,
                grouping->accumulate || i > 0);
    }
}

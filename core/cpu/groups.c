/* Between rows and the groups that hold them: a voxel's points, or a pooling window's sites. No group is empty. */
#include <string.h>

#include "core/cpu/rows.h"

/* A group's member rows: `count` from `first` on, in each of `lines` places. */
typedef struct {
    size_t first[4]; /* a window spans 2 lines along z and 2 along y */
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

static size_t member_at(const members *group, size_t i)
{
    return group->lines == 1 ? group->first[0] + i : group->first[i / group->count] + i % group->count;
}

static void find_maximum(vn_view values, const members *group, float *restrict maximum)
{
    vn_row_room room;
    memcpy(maximum, vn_cpu_read(values, group->first[0], room), values.columns * sizeof *maximum);
    for (size_t i = 1; i < member_count(group); i++) {
        const float *value = vn_cpu_read(values, member_at(group, i), room);
        for (size_t c = 0; c < values.columns; c++)
            maximum[c] = value[c] > maximum[c] ? value[c] : maximum[c];
    }
}

typedef struct grouped {
    void (*visit)(const struct grouped *job, const members *group, size_t row);
    const vn_grouping *grouping;
    vn_view values;
} grouped;

static void visit_some(const void *context, vn_task task)
{
    const grouped *job = context;
    const vn_span rows = vn_share_of(job->grouping->groups.rows, task);
    for (size_t row = rows.begin; row < rows.end; row++) {
        const members group = members_of(job->grouping, row);
        job->visit(job, &group, row);
    }
}

static void visit_all(const vn_device *device, grouped job)
{
    vn_parallel(device->threads, vn_cpu_tasks(job.grouping->members), visit_some, &job);
}

static void take_maximum(const grouped *job, const members *group, size_t row)
{
    vn_row_room maximum;
    find_maximum(job->grouping->members, group, maximum);
    vn_cpu_put(job->grouping->groups, row, maximum, job->grouping->accumulate);
}

void vn_cpu_group_maximum(const vn_device *device, const vn_grouping *grouping)
{
    visit_all(device, (grouped){take_maximum, .grouping = grouping});
}

static void give_to_maximum(const grouped *job, const members *group, size_t row)
{
    const vn_grouping *gradients = job->grouping;
    const vn_view values = job->values;
    vn_row_room maximum;
    vn_row_room unclaimed;
    vn_row_room room;
    find_maximum(values, group, maximum);
    memcpy(unclaimed, vn_cpu_read(gradients->groups, row, room), values.columns * sizeof(float));

    for (size_t i = 0; i < member_count(group); i++) {
        const float *value = vn_cpu_read(values, member_at(group, i), room);
        vn_row_room share;
        for (size_t c = 0; c < values.columns; c++) {
            float offered = unclaimed[c];
            share[c] = value[c] == maximum[c] ? offered : 0;
            unclaimed[c] = offered - share[c];
        }
        vn_cpu_put(gradients->members, member_at(group, i), share, gradients->accumulate);
    }
}

void vn_cpu_group_maximum_gradient(const vn_device *device, const vn_grouping *gradients, vn_view values)
{
    visit_all(device, (grouped){give_to_maximum, gradients, values});
}

static void broadcast(const grouped *job, const members *group, size_t row)
{
    vn_row_room room;
    const float *values = vn_cpu_read(job->grouping->groups, row, room);
    for (size_t i = 0; i < member_count(group); i++)
        vn_cpu_put(job->grouping->members, member_at(group, i), values, job->grouping->accumulate);
}

void vn_cpu_group_broadcast(const vn_device *device, const vn_grouping *grouping)
{
    visit_all(device, (grouped){broadcast, .grouping = grouping});
}

static void take_sum(const grouped *job, const members *group, size_t row)
{
    const vn_grouping *grouping = job->grouping;
    vn_row_room sum;
    vn_row_room room;
    memset(sum, 0, grouping->groups.columns * sizeof *sum);
    for (size_t i = 0; i < member_count(group); i++)
        vn_cpu_add(sum, vn_cpu_read(grouping->members, member_at(group, i), room), grouping->groups.columns);
    vn_cpu_put(grouping->groups, row, sum, grouping->accumulate);
}

void vn_cpu_group_sum(const vn_device *device, const vn_grouping *grouping)
{
    visit_all(device, (grouped){take_sum, .grouping = grouping});
}

/* CenterPoint's head (Yin, Zhou and Krähenbühl, 2021) as OpenPCDet's CenterHead has it. The classes are divided among
 * tasks. After a shared layer, each task has a branch for its heatmap and one for each part of its box. */
#include <stdio.h>
#include <string.h>

#include "voxelnet/heads/centerpoint/tasks.h"

/* The classes before `end` that a task has. */
static size_t classes_in(const vn_config *config, size_t task, size_t end)
{
    size_t count = 0;
    for (size_t i = 0; i < end; i++)
        count += config->classes[i].task == task;
    return count;
}

size_t vn_task_logit(const vn_config *config, size_t class_index)
{
    const size_t task = config->classes[class_index].task;
    size_t channel = classes_in(config, task, class_index);
    for (size_t i = 0; i < config->class_count; i++)
        channel += config->classes[i].task < task;
    return channel;
}

size_t vn_task_box(const vn_config *config, size_t class_index)
{
    const uint32_t earlier = vn_config_tasks(config) & ((1U << config->classes[class_index].task) - 1);
    return config->class_count + vn_count_bits(earlier) * vn_task_values(config);
}

static void add_branch(vn_head_outputs *outputs, size_t task, const char *name, vn_head_output branch)
{
    snprintf(branch.name, sizeof branch.name, "task.%u.%.10s", (unsigned)task % VN_MAX_TASKS, name);
    outputs->items[outputs->count++] = branch;
}

static vn_head_outputs outputs(const vn_config *config)
{
    static const struct {
        char name[10];
        uint8_t channels;
    } parts[] = {{"offset", 2}, {"z", 1}, {"size", 3}, {"heading", 2}, {"velocity", 2}};
    const float untrained_logit = -2.19F;
    const vn_task_config *tasks = &config->tasks;

    vn_head_outputs made = {.shared_channels = tasks->channels};
    for (size_t task = 0; task < VN_MAX_TASKS; task++) {
        const size_t classes = classes_in(config, task, config->class_count);
        if (classes)
            add_branch(&made, task, "heatmap",
                       (vn_head_output){.channels = classes, untrained_logit, .layers = tasks->heatmap_layers});
    }
    made.more_scores = made.count - 1;

    for (size_t task = 0; task < VN_MAX_TASKS; task++)
        for (size_t i = 0; vn_config_tasks(config) >> task & 1 && i < VN_COUNT(parts) - !tasks->velocity; i++)
            add_branch(&made, task, parts[i].name,
                       (vn_head_output){.channels = parts[i].channels, .layers = tasks->box_layers});
    return made;
}

/* A class keeps its heatmap if it stays in its task, whose other layers it has learnt with. */
static size_t same_channel(const vn_config *ours, const vn_config *theirs, size_t output, size_t channel)
{
    if (output >= vn_count_bits(vn_config_tasks(ours)))
        return channel;

    const vn_head_outputs all = outputs(ours);
    size_t own = 0;
    while (vn_task_logit(ours, own) != vn_head_output_start(&all, output) + channel)
        own++;
    const size_t task = ours->classes[own].task;
    const size_t found = vn_config_find_class(theirs, ours->classes[own].name);
    return found < theirs->class_count && theirs->classes[found].task == task ? classes_in(theirs, task, found)
                                                                              : SIZE_MAX;
}

/* Every class proposes. The decoder takes them a task at a time. */
static size_t propose(const vn_head *head, const float *map, size_t cell, vn_candidate *candidates)
{
    const vn_config *config = head->config;
    size_t count = 0;
    for (size_t task = 0; count < config->class_count; task++) {
        for (uint32_t i = 0; i < config->class_count; i++) {
            if (config->classes[i].task != task)
                continue;
            candidates[count] = (vn_candidate){map[cell * head->channels + count], i, cell * VN_MAX_CLASSES + i};
            count++;
        }
    }
    return count;
}

static const float *values_of(const vn_head *head, const float *map, const vn_candidate *candidate)
{
    return map + candidate->place / VN_MAX_CLASSES * head->channels + vn_task_box(head->config, candidate->class_index);
}

static bool is_near_range(const vn_config *config, const vn_box *box)
{
    const double centre[3] = {box->x, box->y, box->z};
    bool near = true;
    for (size_t xyz = 0; xyz < 3; xyz++)
        near &= centre[xyz] >= config->range[xyz] - config->tasks.margins[xyz] &&
                centre[xyz] <= config->range[3 + xyz] + config->tasks.margins[3 + xyz];
    return near;
}

/* Wild weights must not give infinite boxes. */
static float size_of(float logarithm)
{
    const float most = 9;
    return expf(fminf(fmaxf(logarithm, -most), most));
}

static bool decode(const vn_head *head, const float *map, const vn_candidate *candidate, vn_box *box)
{
    const float *values = values_of(head, map, candidate);
    const vn_cell_grid grid = vn_cell_grid_of(head);
    const vn_point middle = vn_cell_middle(&grid, candidate->place / VN_MAX_CLASSES);
    *box = (vn_box){
        .x = middle.x + (values[VN_TASK_OFFSET_X] - 0.5F) * (float)grid.size[0],
        .y = middle.y + (values[VN_TASK_OFFSET_Y] - 0.5F) * (float)grid.size[1],
        .z = values[VN_TASK_Z],
        .length = size_of(values[VN_TASK_LOG_LENGTH]),
        .width = size_of(values[VN_TASK_LOG_WIDTH]),
        .height = size_of(values[VN_TASK_LOG_HEIGHT]),
        .yaw = atan2f(values[VN_TASK_SIN], values[VN_TASK_COS]),
    };
    return vn_values_are_tame(values, vn_task_values(head->config)) && is_near_range(head->config, box);
}

static void velocity(const vn_head *head, const float *map, const vn_candidate *candidate, float xy[2])
{
    memcpy(xy, values_of(head, map, candidate) + VN_TASK_VELOCITY_X, 2 * sizeof *xy);
}

const vn_head_kind vn_centerpoint_head = {
    .name = "centerpoint",
    .outputs = outputs,
    .same_channel = same_channel,
    .propose = propose,
    .own_logit = vn_task_logit,
    .decode = decode,
    .velocity = velocity,
};

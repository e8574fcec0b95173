/* CenterPoint's loss. An object is a peak of 1 in its class's heatmap, and the background about it is excused by a
 * Gaussian. Only the peak's cell learns the box. Each task's terms are divided by its number of objects. */
#include "voxelnet/heads/centerpoint/tasks.h"
#include "voxelnet/heads/learning.h"

/* CornerNet's radius, in cells, as CenterPoint's code has it. Of its three quadratics the last always gives the least,
 * and its root is halved where it should be divided by 8 * overlap. */
static size_t radius_of(const vn_task_config *config, double length, double width)
{
    const double overlap = config->overlap;
    const double sides = overlap * (length + width);
    const double radius = sqrt(sides * sides + 4 * overlap * (1 - overlap) * length * width) - sides;
    return vn_max((size_t)fmin(radius, VN_MAX_EXTENT), config->min_radius);
}

static void draw_peak(vn_lesson *lesson, const vn_object *object, size_t top)
{
    const vn_head *head = lesson->head;
    const size_t radius = radius_of(&head->config->tasks, object->box.length / lesson->grid.size[0],
                                    object->box.width / lesson->grid.size[1]);
    const double deviation = (double)(2 * radius + 1) / 6;
    const size_t logit = vn_task_logit(head->config, object->class_index);
    vn_targets_at(lesson, top)[logit] = 1;

    const size_t top_x = top % head->width;
    const size_t top_y = top / head->width;
    for (size_t y = top_y - vn_min(top_y, radius); y <= top_y + radius && y < head->height; y++) {
        for (size_t x = top_x - vn_min(top_x, radius); x <= top_x + radius && x < head->width; x++) {
            const double away = hypot((double)x - (double)top_x, (double)y - (double)top_y) / deviation;
            float *target = vn_targets_at(lesson, y * head->width + x) + logit;
            *target = *target > 0 ? *target : fminf(*target, -(float)exp(-away * away / 2));
        }
    }
}

static void learn_box(vn_lesson *lesson, const vn_object *object, size_t cell, double weight)
{
    const vn_config *config = lesson->head->config;
    const vn_box *box = &object->box;
    const vn_point middle = vn_cell_middle(&lesson->grid, cell);
    const float wanted[VN_TASK_VALUES] = {
        [VN_TASK_OFFSET_X] = (box->x - middle.x) / (float)lesson->grid.size[0] + 0.5F,
        [VN_TASK_OFFSET_Y] = (box->y - middle.y) / (float)lesson->grid.size[1] + 0.5F,
        [VN_TASK_Z] = box->z,
        [VN_TASK_LOG_LENGTH] = logf(box->length),
        [VN_TASK_LOG_WIDTH] = logf(box->width),
        [VN_TASK_LOG_HEIGHT] = logf(box->height),
        [VN_TASK_COS] = cosf(box->yaw),
        [VN_TASK_SIN] = sinf(box->yaw),
        [VN_TASK_VELOCITY_X] = object->velocity[0],
        [VN_TASK_VELOCITY_Y] = object->velocity[1],
    };

    const size_t first = cell * lesson->head->channels + vn_task_box(config, object->class_index);
    for (size_t i = 0; i < (object->has_velocity ? vn_task_values(config) : VN_TASK_VELOCITY_X); i++) {
        const bool of_heading = i == VN_TASK_COS || i == VN_TASK_SIN;
        const double of_place = i < VN_TASK_COS ? config->loss.box_weight : config->tasks.velocity_weight;
        const float share = (float)(weight * (of_heading ? config->loss.direction_weight : of_place));
        const float miss = lesson->map[first + i] - wanted[i];
        *(of_heading ? &lesson->sum.direction : &lesson->sum.box) += share * fabsf(miss);
        lesson->targets[first + i] += miss == 0 ? 0 : copysignf(share, miss);
    }
}

static void assign(vn_lesson *lesson)
{
    const vn_scan_loss *scan = &lesson->scan;
    for (const vn_object *object = scan->objects; object < scan->objects + scan->object_count; object++)
        if (vn_object_is_learnt(lesson->head->config, scan, object))
            draw_peak(lesson, object, vn_cell_at(&lesson->grid, object->box.x, object->box.y));
}

/* Of each task's terms. */
static void find_weights(const vn_lesson *lesson, double weights[VN_MAX_TASKS])
{
    const vn_config *config = lesson->head->config;
    const vn_scan_loss *scan = &lesson->scan;
    size_t objects[VN_MAX_TASKS] = {0};
    for (const vn_object *object = scan->objects; object < scan->objects + scan->object_count; object++)
        if (vn_object_is_learnt(config, scan, object))
            objects[config->classes[object->class_index].task]++;
    for (size_t task = 0; task < VN_MAX_TASKS; task++)
        weights[task] = scan->weight / (double)vn_max(objects[task], 1);
}

static void learn(vn_lesson *lesson)
{
    const vn_config *config = lesson->head->config;
    const vn_scan_loss *scan = &lesson->scan;
    double weights[VN_MAX_TASKS];
    find_weights(lesson, weights);
    for (const vn_object *object = scan->objects; object < scan->objects + scan->object_count; object++)
        if (vn_object_is_learnt(config, scan, object))
            learn_box(lesson, object, vn_cell_at(&lesson->grid, object->box.x, object->box.y),
                      weights[config->classes[object->class_index].task]);
}

static void score(const vn_lesson *lesson, const vn_device *device, vn_classification_loss all)
{
    const vn_config *config = lesson->head->config;
    double weights[VN_MAX_TASKS];
    find_weights(lesson, weights);
    all.focal = true;
    for (size_t i = 0; i < config->class_count; i++) {
        all.present_weight = all.absent_weight = (float)weights[config->classes[i].task];
        vn_score_channels(device, all, vn_task_logit(config, i), 1);
    }
}

const vn_head_learning vn_centerpoint_learning = {.assign = assign, .learn = learn, .score = score};

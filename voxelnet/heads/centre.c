/* The centre head, after CenterPoint (Yin, Zhou and Krähenbühl, 2021). Each class has a heatmap with a Gaussian peak at
 * each object, and each cell has one box. Nothing in it is fitted to the classes' sizes.
 *
 * Three things differ, so that it learns from few steps. Every cell under a peak learns the box, not only the top one.
 * A peak is as high as its box's overlap with the object, so a score says how good a box is. And the box's axis is
 * learnt apart from its heading: a car whose front is in doubt is not turned sideways. */
#include <math.h>

#include "core/box.h"
#include "core/logistic.h"
#include "voxelnet/heads/learning.h"

enum {
    HEATMAP,
    BOX,
    HEADING, /* a vector on the side of the box's front */
    OUTPUTS
};

/* A box as a cell has it. The offsets are from the cell's middle, in metres; the axis is at twice the yaw. */
enum {
    OFFSET_X,
    OFFSET_Y,
    HEIGHT_OF_CENTRE,
    LOG_LENGTH,
    LOG_WIDTH,
    LOG_HEIGHT,
    AXIS_COS,
    AXIS_SIN,
    BOX_VALUES,
    HEADING_VALUES = 2
};

static const float usual_z = (float)(0.85 - VN_MODEL_HEIGHT);
static const float foot_of_peak = 0.3F; /* a cell belongs to an object where the Gaussian is at least this */
static const float beta = 0.03F;        /* of the smooth L1 */
static const float max_log_size = 5;

static vn_head_outputs outputs(const vn_config *config)
{
    return (vn_head_outputs){
        .items = {[HEATMAP] = {"heatmap", config->class_count, .bias = VN_UNTRAINED_LOGIT},
                  [BOX] = {"shape", BOX_VALUES, .spread = 0.001F * sqrtf(3)},
                  [HEADING] = {"heading", .channels = HEADING_VALUES}},
        .count = OUTPUTS,
    };
}

static size_t same_channel(const vn_config *ours, const vn_config *theirs, size_t output, size_t channel)
{
    if (output != HEATMAP)
        return channel;

    const size_t found = vn_config_find_class(theirs, ours->classes[channel].name);
    return found < theirs->class_count ? found : SIZE_MAX;
}

static void encode(const vn_box *box, vn_point middle, float values[BOX_VALUES])
{
    values[OFFSET_X] = box->x - middle.x;
    values[OFFSET_Y] = box->y - middle.y;
    values[HEIGHT_OF_CENTRE] = box->z - usual_z;
    values[LOG_LENGTH] = logf(box->length);
    values[LOG_WIDTH] = logf(box->width);
    values[LOG_HEIGHT] = logf(box->height);
    values[AXIS_COS] = cosf(2 * box->yaw);
    values[AXIS_SIN] = sinf(2 * box->yaw);
}

static float size_of(float logarithm)
{
    return expf(fminf(fmaxf(logarithm, -max_log_size), max_log_size));
}

/* `values` go on to the heading's. */
static vn_box box_of(const float *values, vn_point middle)
{
    const float *heading = values + BOX_VALUES;
    const float axis = atan2f(values[AXIS_SIN], values[AXIS_COS]) / 2;
    const bool about = heading[0] * cosf(axis) + heading[1] * sinf(axis) < 0;
    return (vn_box){
        .x = middle.x + values[OFFSET_X],
        .y = middle.y + values[OFFSET_Y],
        .z = usual_z + values[HEIGHT_OF_CENTRE],
        .length = size_of(values[LOG_LENGTH]),
        .width = size_of(values[LOG_WIDTH]),
        .height = size_of(values[LOG_HEIGHT]),
        .yaw = (float)vn_wrap_angle(axis + (about ? M_PI : 0), -M_PI, 2 * M_PI),
    };
}

/* Each cell proposes its best class. NMS then finds the peaks, and weighted NMS hears their slopes too. */
static size_t propose(const vn_head *head, const float *map, size_t cell, vn_candidate *candidates)
{
    const float *logits = map + cell * head->channels;
    uint32_t best = 0;
    for (uint32_t other = 1; other < head->config->class_count; other++)
        best = logits[other] > logits[best] ? other : best;
    candidates[0] = (vn_candidate){logits[best], best, cell};
    return 1;
}

static bool decode(const vn_head *head, const float *map, const vn_candidate *candidate, vn_box *box)
{
    const float *values = map + candidate->place * head->channels + head->config->class_count;
    const vn_cell_grid grid = vn_cell_grid_of(head);
    *box = box_of(values, vn_cell_middle(&grid, candidate->place));
    return vn_values_are_tame(values, BOX_VALUES + HEADING_VALUES);
}

/* Learning. */

/* An object's Gaussian, which lies along its box and has its top in the cell of its centre. */
typedef struct {
    vn_point top;
    float cos_yaw, sin_yaw;
    float along, across; /* its standard deviations, in metres */
    vn_cell_window cells;
} peak;

static peak peak_of(const vn_cell_grid *grid, const vn_box *box)
{
    const float narrowest = 0.75F * (float)fmax(grid->size[0], grid->size[1]);
    const float widest = 4 * narrowest;
    peak made = {
        .top = vn_cell_middle(grid, vn_cell_at(grid, box->x, box->y)),
        .cos_yaw = cosf(box->yaw),
        .sin_yaw = sinf(box->yaw),
        .along = fminf(fmaxf(box->length / 6, narrowest), widest),
        .across = fminf(fmaxf(box->width / 4, narrowest), widest),
    };
    made.cells = vn_cells_about(grid, made.top, sqrtf(-2 * logf(foot_of_peak)) * fmaxf(made.along, made.across));
    return made;
}

/* 0 beyond its foot. */
static float height_at(const peak *gaussian, vn_point middle)
{
    const float x = middle.x - gaussian->top.x;
    const float y = middle.y - gaussian->top.y;
    const float along = (x * gaussian->cos_yaw + y * gaussian->sin_yaw) / gaussian->along;
    const float across = (y * gaussian->cos_yaw - x * gaussian->sin_yaw) / gaussian->across;
    const float height = expf(-(along * along + across * across) / 2);
    return height >= foot_of_peak ? height : 0;
}

static void learn_box(vn_lesson *lesson, const vn_box *box, size_t cell, float weight)
{
    const vn_config *config = lesson->head->config;
    const float *values = lesson->map + cell * lesson->head->channels + config->class_count;
    float *gradients = lesson->targets + cell * lesson->head->channels + config->class_count;

    float wanted[BOX_VALUES];
    encode(box, vn_cell_middle(&lesson->grid, cell), wanted);
    for (size_t i = 0; i < BOX_VALUES; i++) {
        const float share = weight * (float)config->loss.box_weight * (i < AXIS_COS ? 1 : 0.5F);
        float slope = 0;
        lesson->sum.box += share * vn_smooth_l1(values[i] - wanted[i], beta, &slope);
        gradients[i] += share * slope;
    }

    const float share = weight * (float)config->loss.direction_weight;
    const float forward[HEADING_VALUES] = {cosf(box->yaw), sinf(box->yaw)};
    const float margin = values[BOX_VALUES] * forward[0] + values[BOX_VALUES + 1] * forward[1];
    lesson->sum.direction += share * vn_surprise(margin);
    for (size_t i = 0; i < HEADING_VALUES; i++)
        gradients[BOX_VALUES + i] -= share * vn_sigmoid(-margin) * forward[i];
}

/* The target is never 0, which would make background of the cell, nor 1, which would be focused. */
static void raise_peak(vn_lesson *lesson, const vn_object *object, size_t cell, float height)
{
    const size_t first = cell * lesson->head->channels;
    const vn_box found =
        box_of(lesson->map + first + lesson->head->config->class_count, vn_cell_middle(&lesson->grid, cell));
    const float quality = (float)fmin(fmax(vn_box_iou_3d(&found, &object->box), 0.2), 0.999);
    float *target = &lesson->targets[first + object->class_index];
    *target = fmaxf(*target, quality * sqrtf(height));
}

/* The boxes of all objects weigh the same, however many cells each has. */
static void learn_object(vn_lesson *lesson, const vn_object *object, float weight)
{
    const peak gaussian = peak_of(&lesson->grid, &object->box);
    const size_t count = vn_window_cells(&gaussian.cells);
    float area = 0;
    for (size_t i = 0; i < count; i++)
        area += height_at(&gaussian, vn_cell_middle(&lesson->grid, vn_window_cell(&gaussian.cells, i)));

    for (size_t i = 0; i < count; i++) {
        const size_t cell = vn_window_cell(&gaussian.cells, i);
        const float height = height_at(&gaussian, vn_cell_middle(&lesson->grid, cell));
        if (height > 0) {
            raise_peak(lesson, object, cell, height);
            learn_box(lesson, &object->box, cell, weight * height / area);
        }
    }
    lesson->area += area;
}

static void assign(vn_lesson *lesson)
{
    const vn_scan_loss *scan = &lesson->scan;
    for (const vn_object *object = scan->objects; object < scan->objects + scan->object_count; object++) {
        if (!vn_object_is_learnt(lesson->head->config, scan, object))
            continue;
        const peak gaussian = peak_of(&lesson->grid, &object->box);
        for (size_t i = 0; i < vn_window_cells(&gaussian.cells); i++)
            if (height_at(&gaussian, vn_cell_middle(&lesson->grid, vn_window_cell(&gaussian.cells, i))) > 0)
                vn_targets_at(lesson, vn_window_cell(&gaussian.cells, i));
        lesson->positives++;
    }
}

static void learn(vn_lesson *lesson)
{
    const vn_scan_loss *scan = &lesson->scan;
    for (const vn_object *object = scan->objects; object < scan->objects + scan->object_count; object++)
        if (vn_object_is_learnt(lesson->head->config, scan, object))
            learn_object(lesson, object, (float)(scan->weight / (double)lesson->positives));
}

/* A scan with next to no objects must not have its background outweigh the other scans of its batch. */
static void score(const vn_lesson *lesson, const vn_device *device, vn_classification_loss all)
{
    const double least_area = 16;
    all.present_weight = all.absent_weight = 2 * (float)(lesson->scan.weight / fmax(lesson->area, least_area));
    all.focal = true;
    vn_score_channels(device, all, 0, lesson->head->config->class_count);
}

const vn_head_learning vn_centre_learning = {.assign = assign, .learn = learn, .score = score};

const vn_head_kind vn_centre_head = {
    .name = "centre",
    .outputs = outputs,
    .same_channel = same_channel,
    .propose = propose,
    .decode = decode,
};

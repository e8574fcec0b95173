/* The anchor head's loss: SECOND's, the paper's, or one that teaches a box's quality as its score.
 *
 * Only the few positive anchors have a box and a direction to learn, so those terms are taken here. The scores of all
 * the anchors go to the backend. */
#include <string.h>

#include "core/box.h"
#include "core/logistic.h"
#include "voxelnet/heads/anchor/assignment.h"

typedef struct {
    vn_classification_loss scores;
    bool graded;            /* a positive's target score is its box's overlap with its object */
    float box_weight, beta; /* of the smooth L1 */
    bool sine_yaw;          /* the yaw's error is sin(predicted - target) */
    float direction_weight;
} recipe;

static recipe recipe_of(const vn_lesson *lesson)
{
    const vn_loss_config *config = &lesson->head->config->loss;
    const double weight = lesson->scan.weight;
    const double per_positive = weight / (double)vn_max(lesson->positives, 1);
    const double per_negative = weight / (double)vn_max(lesson->negatives, 1);
    recipe made = {
        .graded = config->kind == VN_QUALITY_LOSS,
        .box_weight = (float)(config->box_weight * per_positive),
        .direction_weight = (float)(config->direction_weight * per_positive),
    };

    if (config->kind == VN_PAPER_LOSS) {
        made.scores.present_weight = (float)(1.5 * per_positive);
        made.scores.absent_weight = (float)per_negative;
        made.beta = 1;
    } else {
        /* SECOND's beta is half a metre from a car, and within it the pull fades. The quality loss keeps pulling. */
        made.scores.present_weight = (float)((made.graded ? 1 : 0.25) * per_positive);
        made.scores.absent_weight = (float)(0.75 * per_positive);
        made.scores.focal = true;
        made.beta = made.graded ? 0.02F : 1.0F / 9;
        made.sine_yaw = true;
    }
    return made;
}

/* Never 0, which would make a negative of the anchor, nor 1, which would be focused. */
static float grade_of(const vn_box *anchor, const float *residuals, const float *targets)
{
    const vn_box found = vn_box_decode(residuals, 0, anchor);
    const vn_box object = vn_box_decode(targets, 0, anchor);
    return (float)fmin(fmax(vn_box_iou_3d(&found, &object), 0.1), 0.999);
}

static float box_term(const recipe *loss, const float *residuals, float *targets)
{
    float sum = 0;
    for (size_t i = 0; i < VN_BOX_VALUES; i++) {
        bool through_sine = loss->sine_yaw && i == VN_BOX_VALUES - 1;
        float difference = residuals[i] - targets[i];
        float slope = 0;
        sum += vn_smooth_l1(through_sine ? sinf(difference) : difference, loss->beta, &slope);
        targets[i] = loss->box_weight * slope * (through_sine ? cosf(difference) : 1);
    }
    return loss->box_weight * sum;
}

static float direction_term(const recipe *loss, const float *logits, size_t bin, float *gradients)
{
    float margin = logits[bin] - logits[1 - bin];
    gradients[1 - bin] = loss->direction_weight * vn_sigmoid(-margin);
    gradients[bin] = -gradients[1 - bin];
    return loss->direction_weight * vn_surprise(margin);
}

static void add_cell(const vn_anchors *anchors, const recipe *loss, size_t cell, const float *map, float *all_targets,
                     vn_loss *sum)
{
    const vn_anchor_layout layout = anchors->layout;
    const float *values = map + cell * vn_anchor_channels(layout);
    float *targets = all_targets + cell * vn_anchor_channels(layout);

    for (size_t anchor = 0; anchor < layout.anchors; anchor++) {
        const size_t box = vn_anchor_box(layout, anchor);
        const size_t direction = vn_anchor_direction(layout, anchor);
        const int role = (int)targets[direction];
        float *scores = targets + anchor * layout.classes;

        if (role == VN_ANCHOR_IGNORED) {
            for (size_t i = 0; i < layout.classes; i++)
                scores[i] = VN_IGNORED_TARGET;
            memset(targets + direction, 0, VN_DIRECTIONS * sizeof *targets);
        }
        if (role < VN_ANCHOR_POSITIVE)
            continue;

        const vn_box anchor_box = vn_anchor_at(anchors, cell, anchor);
        if (loss->graded)
            scores[anchor / anchors->config->yaw_count] = grade_of(&anchor_box, values + box, targets + box);
        sum->box += box_term(loss, values + box, targets + box);
        sum->direction += direction_term(loss, values + direction, role > VN_ANCHOR_POSITIVE, targets + direction);
    }
}

static void learn(vn_lesson *lesson)
{
    const vn_anchors anchors = vn_anchors_on(lesson->head);
    const recipe loss = recipe_of(lesson);
    for (size_t cell = 0; cell < anchors.width * anchors.height; cell++)
        if (lesson->marks[cell])
            add_cell(&anchors, &loss, cell, lesson->map, lesson->targets, &lesson->sum);
}

static void score(const vn_lesson *lesson, const vn_device *device, vn_classification_loss all)
{
    const vn_classification_loss weights = recipe_of(lesson).scores;
    all.present_weight = weights.present_weight;
    all.absent_weight = weights.absent_weight;
    all.focal = weights.focal;
    vn_score_channels(device, all, 0, vn_head_score_count(lesson->head->config));
}

static bool anchors_suit(const vn_head *head, const vn_object *object)
{
    const vn_anchors anchors = vn_anchors_on(head);
    return vn_best_anchor(&anchors, object).iou >= head->config->classes[object->class_index].negative_iou;
}

const vn_head_learning vn_anchor_learning = {vn_assign, learn, score, anchors_suit};

#include "voxelnet/detect/decoder.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

#include "core/box.h"

typedef struct vn_candidate {
    float logit;
    uint32_t class_index;
    size_t place; /* cell * anchors + anchor */
} candidate;

/* The worst is on top, ready to be pushed out. */
typedef struct {
    candidate *items;
    size_t count, capacity;
} heap;

static bool is_worse(const candidate *a, const candidate *b)
{
    return a->logit < b->logit || (a->logit == b->logit && a->place > b->place);
}

static void replace_top(heap *best, candidate item)
{
    size_t at = 0;
    for (size_t child = 1; child < best->count; at = child, child = 2 * at + 1) {
        child += child + 1 < best->count && is_worse(&best->items[child + 1], &best->items[child]);
        if (!is_worse(&best->items[child], &item))
            break;
        best->items[at] = best->items[child];
    }
    best->items[at] = item;
}

static void offer(heap *best, candidate item)
{
    if (best->count == best->capacity) {
        if (is_worse(&best->items[0], &item))
            replace_top(best, item);
        return;
    }

    size_t at = best->count++;
    for (; at > 0 && is_worse(&item, &best->items[(at - 1) / 2]); at = (at - 1) / 2)
        best->items[at] = best->items[(at - 1) / 2];
    best->items[at] = item;
}

static bool has_any_from(const float *logits, size_t count, float least)
{
    int passed = 0;
    for (size_t i = 0; i < count; i++)
        passed |= logits[i] >= least;
    return passed;
}

/* Leaves the candidates best first. Which are the best does not depend on the order in which threads offer them. */
static size_t select_candidates(const vn_decoder *decoder, const float *map)
{
    const vn_anchors *anchors = &decoder->anchors;
    const vn_nms_config *config = &anchors->config->nms;
    vn_head head = anchors->head;
    float least_logit = (float)(log(config->min_score) - log1p(-config->min_score));
    heap best = {.items = decoder->candidates, .capacity = config->candidates};
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#pragma omp parallel for num_threads(decoder->threads) firstprivate(head, least_logit)
    for (size_t cell = 0; cell < anchors->width * anchors->height; cell++) {
        if (!has_any_from(map + cell * vn_head_channels(head), vn_head_box(head, 0), least_logit))
            continue;

        pthread_mutex_lock(&lock);
        for (size_t anchor = 0; anchor < head.anchors; anchor++) {
            const float *logits = map + cell * vn_head_channels(head) + anchor * head.classes;
            uint32_t class = 0;
            for (uint32_t other = 1; other < head.classes; other++)
                class = logits[other] > logits[class] ? other : class;
            if (logits[class] >= least_logit)
                offer(&best, (candidate){logits[class], class, cell * head.anchors + anchor});
        }
        pthread_mutex_unlock(&lock);
    }

    size_t count = best.count;
    while (best.count > 1) {
        candidate worst = best.items[0];
        best.count--;
        replace_top(&best, best.items[best.count]);
        best.items[best.count] = worst;
    }
    return count;
}

static bool is_finite(const float *values, size_t count)
{
    /* Room is left for the arithmetic that follows. */
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(values[i]) < 1e30F))
            return false;
    return true;
}

/* Moves `mean` by `share` of the way to `box`, or to that box turned about if it is nearer so. */
static void blend(vn_box *mean, const vn_box *box, float share)
{
    mean->x += share * (box->x - mean->x);
    mean->y += share * (box->y - mean->y);
    mean->z += share * (box->z - mean->z);
    mean->length += share * (box->length - mean->length);
    mean->width += share * (box->width - mean->width);
    mean->height += share * (box->height - mean->height);
    double turn = share * vn_wrap_angle((double)box->yaw - mean->yaw, -M_PI / 2, M_PI);
    mean->yaw = (float)vn_wrap_angle(mean->yaw + turn, -M_PI, 2 * M_PI);
}

/* Keeps the detection, unless one that is kept already overlaps it. They must come best first. */
static void consider(vn_decoder *decoder, const vn_detection *next)
{
    const vn_nms_config *config = &decoder->anchors.config->nms;
    float weight = fmaxf(next->score * next->score, FLT_MIN);
    bool suppressed = false;

    for (size_t i = 0; i < decoder->count; i++) {
        vn_detection *better = &decoder->boxes[i];

        double iou = fmin(vn_box_iou_bev(&next->box, &better->box), 1);
        if (iou > config->merge_iou && better->class_index == next->class_index) {
            decoder->weights[i] += weight;
            blend(&better->box, &next->box, weight / decoder->weights[i]);
            return;
        }
        suppressed |= iou > config->iou;
    }

    if (!suppressed && decoder->count < config->max_boxes) {
        decoder->weights[decoder->count] = weight;
        decoder->boxes[decoder->count++] = *next;
    }
}

size_t vn_decoder_bytes(const vn_config *config)
{
    return config->nms.candidates * sizeof(candidate) +
           config->nms.max_boxes * (2 * sizeof(vn_detection) + sizeof(float));
}

void vn_decoder_reserve(vn_decoder *decoder, const vn_anchors *anchors, vn_pool *pool)
{
    *decoder = (vn_decoder){
        .anchors = *anchors,
        .threads = 1,
        .candidates = vn_pool_take(pool, anchors->config->nms.candidates, sizeof(candidate)),
        .boxes = vn_pool_take(pool, 2 * anchors->config->nms.max_boxes, sizeof(vn_detection)),
        .weights = vn_pool_take(pool, anchors->config->nms.max_boxes, sizeof(float)),
    };
}

size_t vn_decode(vn_decoder *decoder, const float *map)
{
    const vn_nms_config *config = &decoder->anchors.config->nms;
    vn_head head = decoder->anchors.head;
    size_t candidates = select_candidates(decoder, map);

    decoder->count = 0;
    for (size_t i = 0; i < candidates && decoder->count < config->max_boxes; i++) {
        const candidate *next = &decoder->candidates[i];
        size_t cell = next->place / head.anchors;
        size_t anchor = next->place % head.anchors;
        const float *residuals = map + cell * vn_head_channels(head) + vn_head_box(head, anchor);
        const float *direction = map + cell * vn_head_channels(head) + vn_head_direction(head, anchor);
        if (!is_finite(residuals, VN_BOX_VALUES))
            continue;

        vn_box anchor_box = vn_anchor_at(&decoder->anchors, cell, anchor);
        vn_box box = vn_box_decode(residuals, direction[1] > direction[0], &anchor_box);
        consider(decoder, &(vn_detection){box, 1 / (1 + expf(-next->logit)), next->class_index});
    }
    return decoder->count;
}

/* Drops the boxes that are well within the other half. One near the divide may be found in both, or in either.
 * A box about the sensor goes too: it is the car that carries it, whose roof and sides show in a whole turn. */
static void keep_own_half(vn_decoder *decoder)
{
    const float doubt = 1; /* metres */
    size_t kept = 0;
    for (size_t i = 0; i < decoder->count; i++) {
        vn_box_interior found = vn_box_interior_of(&decoder->boxes[i].box);
        if (found.box.x > -doubt && !vn_box_contains(&found, &(vn_point){.z = found.box.z}))
            decoder->boxes[kept++] = decoder->boxes[i];
    }
    decoder->count = kept;
}

static vn_detection *rear_of(const vn_decoder *decoder)
{
    return decoder->boxes + decoder->anchors.config->nms.max_boxes;
}

void vn_decoder_hold_rear(vn_decoder *decoder)
{
    keep_own_half(decoder);
    decoder->rear_count = decoder->count;
    for (size_t i = 0; i < decoder->count; i++) {
        vn_detection *turned = &rear_of(decoder)[i];
        *turned = decoder->boxes[i];
        turned->box.x = -turned->box.x;
        turned->box.y = -turned->box.y;
        turned->box.yaw = (float)vn_wrap_angle(turned->box.yaw + M_PI, -M_PI, 2 * M_PI);
    }
}

void vn_decoder_join(vn_decoder *decoder)
{
    keep_own_half(decoder);
    size_t count = decoder->count;
    for (size_t i = 0; i < decoder->rear_count; i++) {
        vn_detection next = rear_of(decoder)[i];
        size_t at = count++;
        for (; at > 0 && decoder->boxes[at - 1].score < next.score; at--)
            decoder->boxes[at] = decoder->boxes[at - 1];
        decoder->boxes[at] = next;
    }

    decoder->count = 0;
    for (size_t i = 0; i < count; i++)
        consider(decoder, &decoder->boxes[i]);
}

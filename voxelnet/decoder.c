#include "voxelnet/decoder.h"

#include <math.h>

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

/* Leaves the candidates best first. */
static size_t select_candidates(const vn_decoder *decoder, const float *map)
{
    const vn_anchors *anchors = &decoder->anchors;
    const vn_suppression_config *config = &anchors->config->suppression;
    vn_head head = anchors->head;
    double least_logit = log(config->min_score) - log1p(-config->min_score);
    heap best = {.items = decoder->candidates, .capacity = config->candidates};

    for (size_t cell = 0; cell < anchors->width * anchors->height; cell++) {
        for (size_t anchor = 0; anchor < head.anchors; anchor++) {
            const float *logits = map + cell * vn_head_channels(head) + anchor * head.classes;
            uint32_t class = 0;
            for (uint32_t other = 1; other < head.classes; other++)
                class = logits[other] > logits[class] ? other : class;
            if (logits[class] >= least_logit)
                offer(&best, (candidate){logits[class], class, cell * head.anchors + anchor});
        }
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

static bool is_suppressed(const vn_box *box, const vn_detection *better, size_t count, double iou)
{
    for (size_t i = 0; i < count; i++)
        if (vn_box_iou_bev(box, &better[i].box) > iou)
            return true;
    return false;
}

size_t vn_decoder_bytes(const vn_config *config)
{
    return config->suppression.candidates * sizeof(candidate) + config->suppression.max_boxes * sizeof(vn_detection);
}

void vn_decoder_reserve(vn_decoder *decoder, const vn_anchors *anchors, vn_pool *pool)
{
    *decoder = (vn_decoder){
        .anchors = *anchors,
        .candidates = vn_pool_take(pool, anchors->config->suppression.candidates, sizeof(candidate)),
        .boxes = vn_pool_take(pool, anchors->config->suppression.max_boxes, sizeof(vn_detection)),
    };
}

size_t vn_decode(vn_decoder *decoder, const float *map)
{
    const vn_suppression_config *config = &decoder->anchors.config->suppression;
    vn_head head = decoder->anchors.head;
    size_t candidates = select_candidates(decoder, map);

    size_t kept = 0;
    for (size_t i = 0; i < candidates && kept < config->max_boxes; i++) {
        const candidate *next = &decoder->candidates[i];
        size_t cell = next->place / head.anchors;
        size_t anchor = next->place % head.anchors;
        const float *residuals = map + cell * vn_head_channels(head) + vn_head_box(head, anchor);
        const float *direction = map + cell * vn_head_channels(head) + vn_head_direction(head, anchor);
        if (!is_finite(residuals, VN_BOX_VALUES))
            continue;

        vn_box anchor_box = vn_anchor_at(&decoder->anchors, cell, anchor);
        vn_box box = vn_box_decode(residuals, direction[1] > direction[0], &anchor_box);
        if (!is_suppressed(&box, decoder->boxes, kept, config->iou))
            decoder->boxes[kept++] = (vn_detection){box, 1 / (1 + expf(-next->logit)), next->class_index};
    }
    return kept;
}

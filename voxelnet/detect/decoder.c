#include "voxelnet/detect/decoder.h"

#include <math.h>
#include <pthread.h>

#include "core/box.h"

enum {
    CELLS_AHEAD = 24, /* whose scores are asked for */
    LINE_FLOATS = 16,
};

/* The worst is on top, ready to be pushed out. */
typedef struct {
    vn_candidate *items;
    size_t count, capacity;
} heap;

static bool is_worse(const vn_candidate *a, const vn_candidate *b)
{
    return a->logit < b->logit || (a->logit == b->logit && a->place > b->place);
}

static void replace_top(heap *best, vn_candidate item)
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

static void offer(heap *best, vn_candidate item)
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

static float least_logit_of(const vn_nms_config *config)
{
    return (float)(log(config->min_score) - log1p(-config->min_score));
}

typedef struct {
    const vn_decoder *decoder;
    vn_picked_cells picked; /* or with no cells, all */
    size_t task;            /* of the head */
    heap *best;
    pthread_mutex_t *lock;
} selection;

/* Which are the best does not depend on the order in which threads offer them. */
static void offer_cells(const void *context, vn_task part)
{
    const selection *job = context;
    const vn_head *head = &job->decoder->head;
    const vn_nms_config *config = &head->config->nms;
    const size_t channels = head->channels;
    const size_t scores = job->decoder->scores;
    const float least_logit = least_logit_of(config);
    const float *map = job->picked.map;
    const uint32_t *listed = job->picked.cells ? job->picked.cells + job->task * config->candidates : NULL;
    const vn_span cells = vn_share_of(listed ? job->picked.counts[job->task] : head->width * head->height, part);

    for (size_t place = cells.begin; place < cells.end; place++) {
        const size_t cell = listed ? listed[place] : place;
        for (size_t i = 0; !listed && cell + CELLS_AHEAD < cells.end && i < scores + LINE_FLOATS; i += LINE_FLOATS)
            __builtin_prefetch(map + (cell + CELLS_AHEAD) * channels + vn_min(i, scores - 1));
        if (!has_any_from(map + cell * channels, scores, least_logit))
            continue;

        vn_candidate proposed[VN_MAX_CHANNELS];
        const size_t count = head->kind->propose(head, map, cell, proposed);
        pthread_mutex_lock(job->lock);
        for (size_t i = 0; i < count; i++)
            if (proposed[i].logit >= least_logit && head->config->classes[proposed[i].class_index].task == job->task)
                offer(job->best, proposed[i]);
        pthread_mutex_unlock(job->lock);
    }
}

/* Leaves the candidates best first. */
static size_t select_candidates(const vn_decoder *decoder, vn_picked_cells picked, size_t task)
{
    heap best = {.items = decoder->candidates, .capacity = decoder->head.config->nms.candidates};
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    vn_parallel(decoder->threads, vn_min(decoder->head.height, 32), offer_cells,
                &(selection){decoder, picked, task, &best, &lock});

    size_t count = best.count;
    while (best.count > 1) {
        vn_candidate worst = best.items[0];
        best.count--;
        replace_top(&best, best.items[best.count]);
        best.items[best.count] = worst;
    }
    return count;
}

size_t vn_decoder_bytes(const vn_config *config)
{
    return config->nms.candidates * sizeof(vn_candidate) + vn_nms_bytes(&config->nms);
}

void vn_decoder_reserve(vn_decoder *decoder, const vn_head *head, vn_pool *pool)
{
    *decoder = (vn_decoder){
        .head = *head,
        .scores = vn_head_score_count(head->config),
        .threads = 1,
        .candidates = vn_pool_take(pool, head->config->nms.candidates, sizeof(vn_candidate)),
        .nms = vn_nms_take(pool, &head->config->nms),
    };
}

/* The tasks have equal shares of the boxes. */
static void decode_task(vn_decoder *decoder, vn_picked_cells picked, uint32_t task)
{
    const float *map = picked.map;
    const vn_head *head = &decoder->head;
    const vn_config *config = head->config;
    const size_t candidates = select_candidates(decoder, picked, task);
    const size_t end = decoder->nms.count + config->nms.max_boxes / vn_count_bits(vn_config_tasks(config));
    const bool has_velocity = vn_head_has_velocity(config);

    for (size_t i = 0; i < candidates && decoder->nms.count < end; i++) {
        const vn_candidate *next = &decoder->candidates[i];
        vn_prediction found = {{.score = 1 / (1 + expf(-next->logit)), next->class_index}, .task = task};
        vn_box *box = &found.detection.box;
        if (!head->kind->decode(head, map, next, box) || (config->nms.drop_ego && vn_box_holds_origin(box)))
            continue;
        if (has_velocity)
            head->kind->velocity(head, map, next, found.velocity);
        vn_nms_add(&decoder->nms, &found);
    }
}

size_t vn_decode_picked(vn_decoder *decoder, vn_picked_cells picked)
{
    const uint32_t tasks = vn_config_tasks(decoder->head.config);
    decoder->nms.count = 0;
    for (uint32_t task = 0; tasks >> task; task++)
        if (tasks >> task & 1)
            decode_task(decoder, picked, task);
    return decoder->nms.count;
}

size_t vn_decode(vn_decoder *decoder, const float *map)
{
    return vn_decode_picked(decoder, (vn_picked_cells){.map = map});
}

vn_cell_choice vn_decoder_choice(const vn_decoder *decoder)
{
    const vn_config *config = decoder->head.config;
    const vn_head_kind *kind = decoder->head.kind;
    vn_cell_choice choice = {decoder->scores, config->class_count, !kind->own_logit,
                             .least_logit = least_logit_of(&config->nms)};
    for (size_t i = 0; i < config->class_count; i++)
        choice.task_of[kind->own_logit ? kind->own_logit(config, i) : i] = (uint8_t)config->classes[i].task;
    return choice;
}

#include "datasets/loader.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "datasets/augment/gt_sampling.h"
#include "datasets/preflight.h"

enum {
    DEFAULT_SLOTS = 4,
    STACK_BYTES = 256 << 10,
};

/* Holds the draws that slot_of gives it. */
typedef struct {
    vn_sample sample;
    size_t frame;
    vn_status status;
    vn_error error;
    uint64_t draw;
    bool ready; /* the above is whole, and the thread leaves it alone until `draw` is no longer wanted */
} slot;

struct vn_loader {
    vn_augmentation augmentation;
    uint64_t seed;
    vn_frame_source source;
    vn_pool pool;

    /* The thread's own. */
    vn_sample_reader reader;
    vn_gt_sampler sampler;
    size_t *order; /* of the frames in `epoch` */
    uint64_t epoch;

    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* of what follows, and of each slot's `draw` and `ready` */
    pthread_cond_t changed;
    slot *slots;
    size_t slot_count, stride;
    uint64_t lent; /* the last draw asked for. It and those that follow it are wanted, one for each slot. */
    bool stopping;
};

static void order_epoch(vn_loader *loader, uint64_t epoch)
{
    vn_random random = vn_random_stream(loader->seed, "order", epoch);
    for (size_t i = 0; i < loader->source.frame_count; i++) {
        size_t place = vn_random_below(&random, i + 1);
        loader->order[i] = loader->order[place];
        loader->order[place] = i;
    }
    loader->epoch = epoch;
}

static uint64_t fullest_draw(const vn_loader *loader)
{
    const vn_split *split = loader->reader.split;
    size_t draw = 0;
    while (vn_split_frame(split, loader->order[draw]).point_count < vn_split_about(split)->max_points)
        draw++;
    return draw;
}

static vn_status fill(vn_loader *loader, uint64_t draw, slot *target)
{
    size_t frame_count = loader->source.frame_count;
    if (loader->epoch != draw / frame_count)
        order_epoch(loader, draw / frame_count);
    target->frame = loader->order[draw % frame_count];

    vn_random random = vn_random_stream(loader->seed, "augmentation", draw);
    VN_TRY(vn_sample_read(&loader->reader, target->frame, &target->sample, &target->error));
    VN_TRY(vn_gt_sample(&loader->sampler, &random, &target->sample, &target->error));
    vn_augment(&loader->augmentation, &random, &target->sample);
    return VN_OK;
}

static slot *slot_of(const vn_loader *loader, uint64_t draw)
{
    return &loader->slots[draw / loader->stride % loader->slot_count];
}

/* Gives the first wanted draw that is not there its slot. NULL if all are there. */
static slot *claim_slot(vn_loader *loader)
{
    for (size_t ahead = 0; ahead < loader->slot_count && ahead * loader->stride <= UINT64_MAX - loader->lent; ahead++) {
        uint64_t draw = loader->lent + ahead * loader->stride;
        slot *target = slot_of(loader, draw);
        if (!target->ready || target->draw != draw) {
            target->ready = false;
            target->draw = draw;
            return target;
        }
    }
    return NULL;
}

static void *prefetch(void *context)
{
    vn_loader *loader = context;
    pthread_mutex_lock(&loader->lock);
    while (!loader->stopping) {
        slot *target = claim_slot(loader);
        if (!target) {
            pthread_cond_wait(&loader->changed, &loader->lock);
            continue;
        }

        pthread_mutex_unlock(&loader->lock);
        target->status = fill(loader, target->draw, target);
        pthread_mutex_lock(&loader->lock);
        target->ready = true;
        pthread_cond_broadcast(&loader->changed);
    }
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

static vn_status take(void *context, uint64_t draw, vn_frame *frame, vn_error *error)
{
    vn_loader *loader = context;
    const slot *lent = slot_of(loader, draw);

    pthread_mutex_lock(&loader->lock);
    loader->lent = draw;
    pthread_cond_broadcast(&loader->changed);
    while (!lent->ready || lent->draw != draw)
        pthread_cond_wait(&loader->changed, &loader->lock);
    pthread_mutex_unlock(&loader->lock);

    if (lent->status != VN_OK)
        return VN_FAIL(error, lent->status, "%s", lent->error.message);
    *frame = (vn_frame){.name = vn_split_frame(loader->reader.split, lent->frame).id,
                        .cloud = vn_sample_cloud(&lent->sample),
                        .objects = lent->sample.objects,
                        .object_count = lent->sample.object_count};
    return VN_OK;
}

/* The thread inherits a mask that blocks every signal, so that the program's handlers run on its own threads. */
static vn_status start(vn_loader *loader, vn_error *error)
{
    sigset_t all;
    sigset_t before;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&loader->thread, &attributes, prefetch, loader);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);

    loader->started = failure == 0;
    if (failure)
        return VN_FAIL(error, VN_NO_MEMORY, "cannot start the loader's thread, for want of memory or processes: %s",
                       strerror(failure));
    return VN_OK;
}

static vn_status start_sampler(vn_loader *loader, const vn_loader_options *options, const vn_reporter *reporter,
                               vn_error *error)
{
    const vn_gt_options sampling = {.split = options->split,
                                    .data = options->data,
                                    .other_data = options->paste_data,
                                    .classes = &options->classes,
                                    .sensor = &options->sensor,
                                    .augmentation = &options->augmentation};
    for (size_t i = 0; i < options->classes.count; i++)
        if (options->augmentation.paste_up_to[i] > 0)
            return vn_gt_sampler_start(&sampling, reporter, &loader->sampler, error);
    return VN_OK;
}

static vn_frame_source describe(vn_loader *loader)
{
    const vn_split_summary *about = vn_split_about(loader->reader.split);
    const vn_augmentation *varied = &loader->augmentation;
    const vn_gt_sampler *sampler = &loader->sampler;
    return (vn_frame_source){
        .take = take,
        .context = loader,
        .frame_count = about->frame_count,
        .max_points = vn_min(about->max_points + sampler->added_points, VN_MAX_POINTS),
        .max_objects = vn_min(about->max_labels + sampler->added_objects, VN_MAX_OBJECTS),
        .augmented = sampler->database.entry_count > 0 || varied->mirror || varied->turn != 0 || varied->scale != 0 ||
                     varied->lift != 0 || varied->brighten != 0 || varied->shuffle,
        .fingerprint =
            vn_hash(about->fingerprint, &sampler->database.fingerprint, sizeof sampler->database.fingerprint),
    };
}

static vn_status prepare(vn_loader *loader, const vn_loader_options *options, const vn_reporter *reporter,
                         vn_error *error)
{
    const vn_split_summary *about = vn_split_about(options->split);
    loader->reader = vn_sample_reader_take(&loader->pool, options->split, &options->classes, &options->sensor);
    loader->order = vn_pool_take(&loader->pool, about->frame_count, sizeof *loader->order);
    loader->slots = vn_pool_take(&loader->pool, loader->slot_count, sizeof *loader->slots);
    VN_TRY(vn_pool_status(&loader->pool, error));
    VN_TRY(vn_preflight_labels(options->split, &options->classes, reporter, error));
    VN_TRY(start_sampler(loader, options, reporter, error));

    loader->source = describe(loader);
    for (size_t i = 0; i < loader->slot_count; i++)
        loader->slots[i].sample =
            vn_sample_take(&loader->pool, loader->source.max_points, about->extra_count, loader->source.max_objects);
    VN_TRY(vn_pool_status(&loader->pool, error));
    VN_TRY(vn_preflight_sensor(options->split, &options->sensor, loader->slots[0].sample.points, reporter, error));

    loader->source.bytes = sizeof *loader + loader->pool.bytes + vn_gt_database_bytes(&loader->sampler.database) +
                           STACK_BYTES + about->bytes;
    order_epoch(loader, 0);
    loader->source.fullest_draw = fullest_draw(loader);
    return start(loader, error);
}

vn_status vn_loader_create(const vn_loader_options *options, const vn_reporter *reporter, vn_loader **loader,
                           vn_error *error)
{
    *loader = vn_allocate(1, sizeof **loader, error);
    if (!*loader)
        return VN_NO_MEMORY;

    **loader = (vn_loader){.augmentation = options->augmentation,
                           .seed = options->seed,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER,
                           .stride = vn_max(options->stride, 1),
                           .slot_count = options->slots ? options->slots : DEFAULT_SLOTS};
    vn_status status = prepare(*loader, options, reporter, error);
    if (status != VN_OK) {
        vn_loader_free(*loader);
        *loader = NULL;
    }
    return status;
}

vn_frame_source vn_loader_source(vn_loader *loader)
{
    return loader->source;
}

void vn_loader_free(vn_loader *loader)
{
    if (!loader)
        return;

    if (loader->started) {
        pthread_mutex_lock(&loader->lock);
        loader->stopping = true;
        pthread_cond_broadcast(&loader->changed);
        pthread_mutex_unlock(&loader->lock);
        pthread_join(loader->thread, NULL);
    }
    pthread_cond_destroy(&loader->changed);
    pthread_mutex_destroy(&loader->lock);
    vn_gt_database_free(&loader->sampler.database);
    vn_pool_free(&loader->pool);
    free(loader);
}

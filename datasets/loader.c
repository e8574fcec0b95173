#include "datasets/loader.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/threads.h"
#include "datasets/augment/beams.h"
#include "datasets/augment/gt_sampling.h"
#include "datasets/preflight.h"

enum {
    DEFAULT_SLOTS = 4,
    MOST_WORKERS = 4,
    THREADS_A_WORKER_FEEDS = 6,
    STACK_BYTES = 256 << 10,
};

/* Holds the draws that slot_of gives it. */
typedef struct {
    vn_sample sample;
    const char *name;
    vn_status status;
    vn_error error;
    uint64_t draw;
    bool filling; /* a worker has it */
    bool ready;   /* the above is whole, and is left alone until `draw` is no longer wanted */
} slot;

/* A thread, and what is its own. */
typedef struct {
    vn_loader *loader;
    pthread_t thread;
    vn_sample_reader *readers; /* [set] */
    vn_gt_sampler sampler;     /* the first worker's owns the database */
    size_t *order;             /* of the frames in `epoch` */
    uint64_t epoch;
} worker;

struct vn_loader {
    vn_augmentation augmentation;
    uint64_t seed;
    vn_frame_source source;
    vn_pool pool;

    vn_class_list classes;
    size_t set_count;
    worker workers[MOST_WORKERS];
    size_t started;

    pthread_mutex_t lock; /* of what follows, and of each slot's `draw`, `filling` and `ready` */
    pthread_cond_t changed;
    slot *slots;
    size_t slot_count, stride;
    uint64_t lent; /* the last draw asked for. It and those that follow it are wanted, one for each slot. */
    bool stopping;
};

static void order_epoch(worker *self, uint64_t epoch)
{
    vn_random random = vn_random_stream(self->loader->seed, "order", epoch);
    for (size_t i = 0; i < self->loader->source.frame_count; i++) {
        size_t place = vn_random_below(&random, i + 1);
        self->order[i] = self->order[place];
        self->order[place] = i;
    }
    self->epoch = epoch;
}

/* The frame at a place in the ordered epoch. Where a weight is not whole, epochs take the set's frames in turn. */
static const vn_sample_reader *find_frame(const worker *self, size_t place, size_t *frame)
{
    const vn_sample_reader *reader = self->readers;
    size_t index = self->order[place];
    for (; index >= vn_share_of_epoch(&reader->set); reader++)
        index -= vn_share_of_epoch(&reader->set);
    *frame = (size_t)((self->epoch * vn_share_of_epoch(&reader->set) + index) % vn_split_count(reader->set.split));
    return reader;
}

static uint64_t fullest_draw(const vn_loader *loader)
{
    size_t fullest = 0;
    size_t most = 0;
    for (size_t draw = 0; draw < loader->source.frame_count; draw++) {
        size_t frame = 0;
        const vn_sample_reader *reader = find_frame(loader->workers, draw, &frame);
        const size_t points = vn_split_frame(reader->set.split, frame).point_count;
        fullest = points > most ? draw : fullest;
        most = vn_max(most, points);
    }
    return fullest;
}

static vn_status fill(worker *self, uint64_t draw, slot *target)
{
    const vn_loader *loader = self->loader;
    size_t frame_count = loader->source.frame_count;
    if (self->epoch != draw / frame_count)
        order_epoch(self, draw / frame_count);

    size_t frame = 0;
    const vn_sample_reader *reader = find_frame(self, (size_t)(draw % frame_count), &frame);
    target->name = vn_split_id(reader->set.split, frame);
    VN_TRY(vn_sample_read(reader, frame, &target->sample, &target->error));

    vn_random random = vn_random_stream(loader->seed, "augmentation", draw);
    if (vn_happens(loader->augmentation.drop_beams, &random))
        vn_drop_beams(&random, &target->sample);
    VN_TRY(vn_gt_sample(&self->sampler, &random, &target->sample, &target->error));
    vn_augment(&loader->augmentation, &random, &target->sample);
    return VN_OK;
}

static slot *slot_of(const vn_loader *loader, uint64_t draw)
{
    return &loader->slots[draw / loader->stride % loader->slot_count];
}

/* Gives the first wanted draw that is not there its slot. NULL if all are there or on their way. */
static slot *claim_slot(vn_loader *loader)
{
    for (size_t ahead = 0; ahead < loader->slot_count && ahead * loader->stride <= UINT64_MAX - loader->lent; ahead++) {
        uint64_t draw = loader->lent + ahead * loader->stride;
        slot *target = slot_of(loader, draw);
        if (!target->filling && (!target->ready || target->draw != draw)) {
            target->filling = true;
            target->ready = false;
            target->draw = draw;
            return target;
        }
    }
    return NULL;
}

static void *prefetch(void *context)
{
    worker *self = context;
    vn_loader *loader = self->loader;
    pthread_mutex_lock(&loader->lock);
    while (!loader->stopping) {
        slot *target = claim_slot(loader);
        if (!target) {
            pthread_cond_wait(&loader->changed, &loader->lock);
            continue;
        }

        pthread_mutex_unlock(&loader->lock);
        target->status = fill(self, target->draw, target);
        pthread_mutex_lock(&loader->lock);
        target->filling = false;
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
    *frame = (vn_frame){.name = lent->name,
                        .cloud = vn_sample_cloud(&lent->sample),
                        .objects = lent->sample.objects,
                        .object_count = lent->sample.object_count,
                        .labelled = lent->sample.labelled};
    return VN_OK;
}

static vn_status start(vn_loader *loader, size_t workers, vn_error *error)
{
    for (; loader->started < workers; loader->started++) {
        worker *next = &loader->workers[loader->started];
        const int failure = vn_start_thread(&next->thread, STACK_BYTES, prefetch, next);
        if (failure)
            return VN_FAIL(error, VN_NO_MEMORY, "cannot start the loader's thread, for want of memory or processes: %s",
                           strerror(failure));
    }
    return VN_OK;
}

static vn_status start_sampler(vn_loader *loader, const vn_loader_options *options, const vn_reporter *reporter,
                               vn_error *error)
{
    const vn_gt_options sampling = {loader->workers->readers, loader->set_count, &options->augmentation};
    for (size_t i = 0; i < options->classes.count; i++)
        if (options->augmentation.paste_up_to[i] > 0)
            return vn_gt_sampler_start(&sampling, reporter, &loader->workers->sampler, error);
    return VN_OK;
}

/* Of what a set brings to the run. One that is taken as it comes has its split's. */
static uint64_t fingerprint_of(const vn_sample_set *set)
{
    uint64_t own = vn_split_about(set->split)->fingerprint;
    if (set->own_sensor)
        own = vn_hash(own, &set->sensor, sizeof set->sensor);

    const double settings[] = {set->weight, set->sector[0], set->sector[1]};
    return set->weight == 1 && set->sector[0] == set->sector[1] ? own : vn_hash(own, settings, sizeof settings);
}

static vn_frame_source describe(vn_loader *loader)
{
    const vn_augmentation *varied = &loader->augmentation;
    const vn_gt_sampler *sampler = &loader->workers->sampler;
    vn_frame_source source = {
        .take = take,
        .context = loader,
        .augmented = sampler->database.entry_count > 0 || varied->mirror || varied->turn != 0 || varied->scale != 0 ||
                     varied->lift != 0 || varied->brighten != 0 || varied->shuffle || varied->tilt != 0 ||
                     varied->drop_beams != 0 || varied->drop_intensity != 0,
    };

    for (const vn_sample_reader *reader = loader->workers->readers;
         reader < loader->workers->readers + loader->set_count; reader++) {
        const vn_split_summary *about = vn_split_about(reader->set.split);
        source.bytes += about->bytes;
        if (reader->set.weight == 0)
            continue;

        source.frame_count += vn_share_of_epoch(&reader->set);
        source.max_points = vn_max(source.max_points, vn_min(about->max_points + sampler->added_points, VN_MAX_POINTS));
        source.max_objects =
            vn_max(source.max_objects, vn_min(about->max_labels + sampler->added_objects, VN_MAX_OBJECTS));
        source.augmented |= reader->set.weight != floor(reader->set.weight);
        source.fingerprint = 3 * source.fingerprint + fingerprint_of(&reader->set);
    }
    source.fingerprint =
        vn_hash(source.fingerprint, &sampler->database.fingerprint, sizeof sampler->database.fingerprint);
    return source;
}

static void take_readers(worker *self, const vn_loader_options *options)
{
    vn_loader *loader = self->loader;
    self->readers = vn_pool_take(&loader->pool, options->set_count, sizeof *self->readers);
    for (size_t set = 0; self->readers && set < options->set_count; set++)
        self->readers[set] = vn_sample_reader_take(&loader->pool, &options->sets[set], &loader->classes);
}

static vn_status open_readers(vn_loader *loader, const vn_loader_options *options, const vn_reporter *reporter,
                              vn_error *error)
{
    for (size_t set = 0; set < options->set_count; set++)
        if (options->sets[set].weight > 0)
            VN_TRY(vn_preflight_labels(options->sets[set].split, &options->classes, reporter, error));
    loader->workers->loader = loader;
    take_readers(loader->workers, options);
    return vn_pool_status(&loader->pool, error);
}

static vn_status equip_workers(vn_loader *loader, const vn_loader_options *options, size_t workers, vn_error *error)
{
    for (worker *self = loader->workers; self < loader->workers + workers; self++) {
        if (self != loader->workers) {
            self->loader = loader;
            take_readers(self, options);
            self->sampler = vn_gt_sampler_beside(&loader->workers->sampler, self->readers, &loader->pool);
        }
        self->order = vn_pool_take(&loader->pool, loader->source.frame_count, sizeof *self->order);
        VN_TRY(vn_pool_status(&loader->pool, error));
        order_epoch(self, 0);
    }
    return VN_OK;
}

static vn_status prepare(vn_loader *loader, const vn_loader_options *options, const vn_reporter *reporter,
                         vn_error *error)
{
    VN_TRY(open_readers(loader, options, reporter, error));
    VN_TRY(start_sampler(loader, options, reporter, error));
    vn_frame_source *source = &loader->source;
    *source = describe(loader);

    const size_t workers = vn_min(vn_divide_up(vn_max(options->threads, 1), THREADS_A_WORKER_FEEDS), MOST_WORKERS);
    VN_TRY(equip_workers(loader, options, workers, error));
    loader->slots = vn_pool_take(&loader->pool, loader->slot_count, sizeof *loader->slots);
    VN_TRY(vn_pool_status(&loader->pool, error));
    const size_t extra_count = vn_split_about(options->sets[0].split)->extra_count;
    for (size_t i = 0; i < loader->slot_count; i++)
        loader->slots[i].sample = vn_sample_take(&loader->pool, source->max_points, extra_count, source->max_objects);
    VN_TRY(vn_pool_status(&loader->pool, error));

    for (const vn_sample_set *set = options->sets; set < options->sets + options->set_count; set++)
        if (set->weight > 0)
            VN_TRY(vn_preflight_sensor(set, loader->slots[0].sample.points, reporter, error));

    source->bytes +=
        sizeof *loader + loader->pool.bytes + loader->workers->sampler.database.pool.bytes + workers * STACK_BYTES;
    source->fullest_draw = fullest_draw(loader);
    return start(loader, workers, error);
}

vn_status vn_loader_create(const vn_loader_options *options, const vn_reporter *reporter, vn_loader **loader,
                           vn_error *error)
{
    *loader = vn_allocate(1, sizeof **loader, error);
    if (!*loader)
        return VN_NO_MEMORY;

    **loader = (vn_loader){.augmentation = options->augmentation,
                           .seed = options->seed,
                           .classes = options->classes,
                           .set_count = options->set_count,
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

    pthread_mutex_lock(&loader->lock);
    loader->stopping = true;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
    for (size_t i = 0; i < loader->started; i++)
        pthread_join(loader->workers[i].thread, NULL);

    pthread_cond_destroy(&loader->changed);
    pthread_mutex_destroy(&loader->lock);
    vn_pool_free(&loader->workers->sampler.database.pool);
    vn_pool_free(&loader->pool);
    free(loader);
}

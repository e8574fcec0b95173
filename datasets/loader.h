/* Data sets' splits as an endless, seeded sequence of training frames, read ahead on threads into a fixed pool.
 *
 *     vn_loader *loader;
 *     VN_TRY(vn_loader_create(&options, reporter, &loader, error));
 *     vn_frame_source source = vn_loader_source(loader);
 *     ... source.take(source.context, draw, &frame, error) ...
 *     vn_loader_free(loader);
 *
 * An epoch has N frames: each set's, as many times over as its weight says. Draw n is number n % N in an order that
 * depends on the seed and n / N alone, augmented by random numbers that depend on the seed and n alone. Nothing is
 * allocated after creation. */
#ifndef VN_DATASETS_LOADER_H
#define VN_DATASETS_LOADER_H

#include "datasets/sample.h"

enum {
    VN_MAX_SETS = 32
};

typedef struct {
    const vn_sample_set *sets; /* each `split` must outlast the loader; the rest need not. The first has a weight */
    size_t set_count;
    vn_class_list classes; /* labels with other names only keep sampled objects away */
    vn_augmentation augmentation;
    uint64_t seed;
    size_t slots;   /* frames in the pool, the one that is lent included; 0 for 4 */
    size_t stride;  /* from one draw that is expected to the next, for reading ahead; 0 for 1 */
    size_t threads; /* that train on the frames. Many are fed by several of the loader's own */
} vn_loader_options;

typedef struct vn_loader vn_loader;

/* Looks the split over first, as datasets/preflight.h says. */
vn_status vn_loader_create(const vn_loader_options *options, const vn_reporter *reporter, vn_loader **loader,
                           vn_error *error);

/* For one taker at a time. Its `bytes` are the pool, the ground-truth database, the splits' tables and the stacks. */
vn_frame_source vn_loader_source(vn_loader *loader);

void vn_loader_free(vn_loader *loader);

#endif

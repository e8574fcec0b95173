/* AdamW, SGD and Muon, with gradient clipping and a schedule for the rate. */
#ifndef VN_LAYERS_OPTIMISER_H
#define VN_LAYERS_OPTIMISER_H

#include "layers/graph.h"

typedef enum {
    VN_ADAMW,
    VN_SGD,
    VN_MUON, /* for the weights that layers/muon.h names, and AdamW for the rest */
} vn_optimiser_kind;

typedef enum {
    VN_ONE_CYCLE, /* cosines: from rate / 10 up to rate over 40% of the steps, then down to rate / 100,000 */
    VN_STEP_DOWN, /* rate, and a tenth of it for the last sixteenth of the steps */
} vn_lr_schedule;

typedef struct {
    vn_optimiser_kind kind;
    vn_lr_schedule schedule;
    double rate;
    double momentum; /* Adam's beta1. One cycle moves it against the rate, from 0.05 above this to 0.05 below */
    double beta2;
    double weight_decay;
    double clip; /* the largest gradient norm; 0 is no limit */
} vn_optimiser_options;

typedef struct {
    double rate, momentum;
} vn_lr_step;

/* For a step counted from 0. */
vn_lr_step vn_lr_schedule_at(const vn_optimiser_options *options, uint64_t step, uint64_t steps);

typedef struct {
    vn_optimiser_options options;
    vn_device device;
    vn_view gradients, velocity, squares; /* flat, as the parameters lie. SGD has no squares */
    vn_view work;                         /* Muon's */
    const vn_graph *graph;
    uint64_t updates;
} vn_optimiser;

/* What vn_optimiser_create will take, gradients included. */
size_t vn_optimiser_bytes(const vn_optimiser_options *options, const vn_device *device, const vn_graph *graph);

/* The graph must outlast the optimiser. Destroy the optimiser even if this fails. */
vn_status vn_optimiser_create(vn_optimiser *optimiser, const vn_optimiser_options *options, const vn_device *device,
                              const vn_graph *graph, vn_error *error);
void vn_optimiser_destroy(vn_optimiser *optimiser);

/* A step clears the gradients, lets backward passes add to them, and judges them: it finds their norm, and says whether
 * both that and the loss are finite. Only then may it update. */
void vn_optimiser_clear(const vn_optimiser *optimiser);
bool vn_optimiser_judge(const vn_optimiser *optimiser, double loss, double *norm);

/* Updates the parameters from the gradients times `scale`, whose norm is then `norm`. It may overwrite them. */
void vn_optimiser_step(vn_optimiser *optimiser, vn_view parameters, vn_lr_step lr, double scale, double norm);

#endif

/* The steps of a pass, the buffers that each uses, and where those lie in the arena.
 *
 * A schedule needs only the number of rows in each layout, so the one that predicts a run's memory is the one that
 * runs. */
#ifndef VN_LAYERS_SCHEDULE_H
#define VN_LAYERS_SCHEDULE_H

#include "core/planner.h"
#include "layers/operation.h"

/* A bit for each block. */
typedef uint64_t vn_block_set;

#define VN_ALL_BLOCKS UINT64_MAX

enum {
    VN_X_BUFFER,
    VN_Y_BUFFER,
    VN_DX_BUFFER,
    VN_DY_BUFFER,
    VN_STEP_BUFFERS
};

typedef struct {
    uint32_t node;
    vn_phase phase;
    uint16_t input; /* which of the node's */
    uint16_t fused; /* so many more of its fusion are done with it, and its y is the last one's */
    bool accumulate;
    uint32_t buffers[VN_STEP_BUFFERS]; /* or VN_NONE */
    uint32_t stage;                    /* 0 up to the turn. Then each gradient is one, with what is recomputed for it */
    size_t scratch_bytes;
} vn_step;

/* A value is forgotten when a stage ends. If a later one needs it, it is computed again, to the same bits. */
typedef struct {
    uint32_t value, stage;
} vn_drop;

typedef struct {
    const vn_graph *graph;
    bool training;
    vn_element precision;
    const vn_kernels *kernels;

    /* The arena starts with inference's backgrounds, in places that no scan changes. In training they follow their
     * rows. Next are the rows' places, if the backend notes them, and then the kernels' scratch. Each step has as much
     * of that as it needs, and buffers lie above it. */
    size_t *background_at; /* [value] */
    size_t places_at, scratch_at;
    size_t (*scratch_of)[2]; /* [node] for its forward phases, and for its gradients */
    size_t scratch_bytes;    /* the most */

    vn_step *steps;
    size_t step_count;
    size_t turn; /* from here each output has a step, where the caller reads it and writes its gradient */

    vn_lifetime *buffers;
    uint32_t *value_of; /* [buffer] whose rows or gradient it holds, or VN_NONE if it took another's place */
    size_t buffer_count;

    vn_drop *drops;
    size_t drop_count;
    size_t arena_bytes;

    size_t capacity; /* of steps, buffers and drops */
    size_t *scratch_indices;
} vn_schedule;

size_t vn_schedule_bytes(const vn_graph *graph);

/* Takes the schedule's memory from `pool`. Nothing after this allocates. */
void vn_schedule_reserve(vn_schedule *schedule, const vn_graph *graph, const vn_device *device, bool training,
                         vn_pool *pool);

/* Again, for a device with another number of threads. Any plan is then void. */
void vn_schedule_size_scratch(vn_schedule *schedule, const vn_device *device);

/* What a value's active rows, and their gradients, are stored as. */
vn_element vn_schedule_element(const vn_schedule *schedule, size_t value);

/* The room that so many of them take. */
size_t vn_schedule_row_bytes(const vn_schedule *schedule, size_t value, size_t rows);

/* The room that its background rows take. They are float32 at any precision. */
size_t vn_background_bytes(const vn_graph *graph, size_t value);

/* The two halves of a plan, for the schedule's drops and `rows` in each layout. Writing fails if the drops take more
 * steps than there is room for. Placing returns the arena's size, and takes trouble while that is over `goal`. */
bool vn_schedule_write(vn_schedule *schedule, const size_t *rows);
size_t vn_schedule_place(vn_schedule *schedule, size_t goal);

/* Both. Of the `recomputed` blocks, only what other blocks read is kept from the forward pass. */
size_t vn_schedule_plan(vn_schedule *schedule, const size_t *rows, vn_block_set recomputed);

typedef enum {
    VN_CHECKPOINT_AUTO, /* recompute only what the arena's size requires */
    VN_CHECKPOINT_NONE,
    VN_CHECKPOINT_BLOCK, /* recompute every block */
} vn_checkpointing;

/* Plans to fit `limit` bytes. If it cannot, the plan is the smallest that it finds under `checkpointing`, and any limit
 * from that size up would be met. */
bool vn_schedule_fit(vn_schedule *schedule, const size_t *rows, vn_checkpointing checkpointing, size_t limit);

typedef struct {
    size_t bytes; /* of its values and their gradients, when the arena is fullest */
    double flops, recomputed_flops;
} vn_block_cost;

/* Fills a cost for each of the graph's blocks, under the present plan. */
void vn_schedule_costs(const vn_schedule *schedule, const size_t *rows, vn_block_cost *costs);
vn_block_cost vn_schedule_total_cost(const vn_schedule *schedule, const size_t *rows);

#endif

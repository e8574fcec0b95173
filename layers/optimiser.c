#include "layers/optimiser.h"

#include <math.h>

#include "layers/muon.h"

static double ease(double from, double to, double progress)
{
    return to + (from - to) * (1 + cos(M_PI * progress)) / 2;
}

vn_lr_step vn_lr_schedule_at(const vn_optimiser_options *options, uint64_t step, uint64_t steps)
{
    const double rise = 0.4;
    double progress = (double)step / (double)steps;
    if (options->schedule == VN_STEP_DOWN)
        return (vn_lr_step){progress < 15.0 / 16 ? options->rate : options->rate / 10, options->momentum};

    double high = options->momentum + 0.05;
    double low = fmax(options->momentum - 0.05, 0);
    if (progress < rise)
        return (vn_lr_step){ease(options->rate / 10, options->rate, progress / rise), ease(high, low, progress / rise)};

    double fall = (progress - rise) / (1 - rise);
    return (vn_lr_step){ease(options->rate, options->rate / 1e5, fall), ease(low, high, fall)};
}

/* Muon's matrices are small, so it is they that are shared out, and each of these threads has room to work in. */
static size_t workers_of(const vn_device *device)
{
    return vn_min(vn_max(device->threads, 1), vn_min(device->kernels->most_callers, 8));
}

static size_t work_count(const vn_device *device, const vn_graph *graph)
{
    return workers_of(device) * vn_muon_work_count(device->kernels, graph);
}

size_t vn_optimiser_bytes(const vn_optimiser_options *options, const vn_device *device, const vn_graph *graph)
{
    size_t work = options->kind == VN_MUON ? work_count(device, graph) : 0;
    return ((options->kind == VN_SGD ? 2 : 3) * graph->parameter_count + work) * sizeof(float);
}

vn_status vn_optimiser_create(vn_optimiser *optimiser, const vn_optimiser_options *options, const vn_device *device,
                              const vn_graph *graph, vn_error *error)
{
    *optimiser = (vn_optimiser){.options = *options, .device = *device, .graph = graph};
    VN_TRY(device->kernels->open(&optimiser->device, error));
    VN_TRY(vn_view_create(device, graph->parameter_count, VN_F32, &optimiser->gradients, error));
    VN_TRY(vn_view_create(device, graph->parameter_count, VN_F32, &optimiser->velocity, error));
    if (options->kind != VN_SGD)
        VN_TRY(vn_view_create(device, graph->parameter_count, VN_F32, &optimiser->squares, error));
    if (options->kind == VN_MUON)
        VN_TRY(vn_view_create(device, work_count(device, graph), VN_F32, &optimiser->work, error));
    return VN_OK;
}

void vn_optimiser_destroy(vn_optimiser *optimiser)
{
    vn_view_destroy(&optimiser->device, &optimiser->gradients);
    vn_view_destroy(&optimiser->device, &optimiser->velocity);
    vn_view_destroy(&optimiser->device, &optimiser->squares);
    vn_view_destroy(&optimiser->device, &optimiser->work);
}

void vn_optimiser_clear(const vn_optimiser *optimiser)
{
    optimiser->device.kernels->clear(&optimiser->device, optimiser->gradients);
}

bool vn_optimiser_judge(const vn_optimiser *optimiser, double loss, double *norm)
{
    *norm = sqrt(optimiser->device.kernels->sum_of_squares(&optimiser->device, optimiser->gradients));
    return isfinite(loss) && isfinite(*norm);
}

static vn_update part_of(vn_update update, size_t begin, size_t end)
{
    vn_view *views[] = {&update.parameters, &update.gradients, &update.velocity, &update.squares};
    for (size_t i = 0; i < VN_COUNT(views); i++)
        *views[i] = vn_view_within(*views[i], begin, 1, end - begin);
    return update;
}

typedef struct {
    const vn_optimiser *optimiser;
    const vn_update *whole;
} muon_step;

static void update_node(const void *context, vn_task task)
{
    const muon_step *step = context;
    const vn_optimiser *optimiser = step->optimiser;
    const size_t room = optimiser->work.columns / workers_of(&optimiser->device);
    vn_device alone = optimiser->device;
    alone.threads = 1;

    vn_matrix matrix = vn_muon_matrix(optimiser->graph, task.index);
    size_t middle = matrix.first + matrix.rows * matrix.columns;
    size_t end = matrix.first + optimiser->graph->nodes[task.index].parameter_count;
    vn_update weights = part_of(*step->whole, matrix.first, middle);
    vn_update rest = part_of(*step->whole, middle, end);
    if (matrix.rows)
        vn_muon_update(&alone, &weights, matrix.columns, vn_view_within(optimiser->work, task.thread * room, 1, room));
    if (end > middle)
        alone.kernels->adamw(&alone, &rest);
}

void vn_optimiser_step(vn_optimiser *optimiser, vn_view parameters, vn_lr_step lr, double scale, double norm)
{
    const vn_optimiser_options *options = &optimiser->options;
    double updates = (double)++optimiser->updates;
    if (options->clip > 0 && norm > options->clip)
        scale *= options->clip / norm;

    vn_update update = {
        .parameters = parameters,
        .gradients = optimiser->gradients,
        .velocity = optimiser->velocity,
        .squares = optimiser->squares,
        .gradient_scale = (float)scale,
        .rate = (float)lr.rate,
        .decay = (float)options->weight_decay,
        .beta1 = (float)lr.momentum,
        .beta2 = (float)options->beta2,
        .correction1 = (float)(1 - pow(lr.momentum, updates)),
        .correction2 = (float)(1 - pow(options->beta2, updates)),
    };
    const vn_kernels *kernels = optimiser->device.kernels;
    if (options->kind == VN_MUON)
        vn_parallel(workers_of(&optimiser->device), optimiser->graph->node_count, update_node,
                    &(muon_step){optimiser, &update});
    else
        (options->kind == VN_ADAMW ? kernels->adamw : kernels->sgd)(&optimiser->device, &update);
}

/* A convolution's kernels: the choice of a method, and what comes before and after its products. */
#include "core/cpu/convolution.h"
#include "core/cpu/rows.h"

enum {
    NEXT_ROWS = 48 /* that go through the next convolution together */
};

vn_strips vn_strips_at(const vn_cpu_path *path, float *data, size_t depth, size_t width)
{
    if (path->multiply_blas)
        return (vn_strips){data, VN_STRIP, vn_whole_strips(width)};
    return (vn_strips){data, depth * VN_STRIP, VN_STRIP};
}

void vn_pack_strip(const vn_convolution *convolution, size_t tap, size_t strip, vn_span depths, float *to, size_t step)
{
    const vn_view weights = convolution->weights;
    const size_t width = convolution->output.columns;
    const size_t first = strip * VN_STRIP;
    const size_t columns = vn_min(VN_STRIP, width - first);
    const size_t count = depths.end - depths.begin;

    for (size_t k = 0; columns < VN_STRIP && k < count; k++)
        memset(to + k * step, 0, VN_STRIP * sizeof *to);

    if (convolution->transposed) {
        const float *from = vn_cpu_row(weights, tap * width + first) + depths.begin;
        for (size_t j = 0; j < columns; j++)
            for (size_t k = 0; k < count; k++)
                to[k * step + j] = from[j * weights.stride + k];
        return;
    }

    const float *from = vn_cpu_row(weights, tap * convolution->input.columns + depths.begin) + first;
    for (size_t k = 0; k < count; k++) {
        if (columns == VN_STRIP) /* a copy of constant size is a few moves, not a call */
            memcpy(to + k * step, from + k * weights.stride, VN_STRIP * sizeof *to);
        else
            memcpy(to + k * step, from + k * weights.stride, columns * sizeof *to);
    }
}

vn_finishing_room vn_take_finishing_room(vn_bump *bump, const vn_layer_shape *shape)
{
    vn_finishing_room room;
    room.next_sums = vn_bump_floats(bump, NEXT_ROWS * vn_whole_strips(shape->next_channels));
    room.spare = vn_bump_floats(bump, VN_BLAS_FLOATS);
    return room;
}

void vn_finish_tile(const vn_job *job, const vn_finishing_room *room, vn_tile tile)
{
    const vn_convolution *next = job->convolution->next;
    for (size_t left = tile.count; left > 0; left -= tile.count) {
        tile.count = vn_min(left, NEXT_ROWS);
        job->path->loops->finish(job->convolution, &job->scaling, &tile);

        if (next) {
            vn_tile sums = {room->next_sums, vn_whole_strips(next->output.columns), tile.count, .rows = tile.rows};
            vn_cpu_multiply(job->path, &(vn_product){.count = tile.count,
                                                     .depth = next->input.columns,
                                                     .width = next->output.columns,
                                                     .a = {tile.values, .stride = tile.stride},
                                                     .a_step = 1,
                                                     .b = job->next_weights,
                                                     .c = {sums.values, .stride = sums.stride},
                                                     .spare = room->spare});
            job->path->loops->finish(next, NULL, &sums);
        }

        tile.values += tile.count * tile.stride;
        tile.rows += tile.count;
        tile.regions += tile.count;
    }
}

static float *take_next_weights(vn_bump *bump, const vn_layer_shape *shape)
{
    return vn_bump_floats(bump, shape->output_channels * vn_whole_strips(shape->next_channels));
}

static size_t weight_floats(const vn_layer_shape *shape)
{
    return vn_shape_taps(shape) * vn_tap_floats(shape);
}

/* Each part keeps a copy of the weights, so a large layer has few, and finds its tasks among its taps or channels. */
static size_t most_parts(const vn_layer_shape *shape)
{
    size_t parts = VN_FEWEST_TASKS;
    while (parts > 1 && parts * weight_floats(shape) * sizeof(float) > 5 * VN_MIB)
        parts /= 2;
    return parts;
}

/* A part for each tile of rows, in an even number so that two threads get the same share. */
static size_t parts_for(const vn_layer_shape *shape, size_t rows)
{
    if (rows <= VN_TILE_ROWS / 2)
        return 1;
    return vn_min(most_parts(shape), vn_round_up(vn_divide_up(rows, VN_TILE_ROWS), 2));
}

/* A call goes to the first method that takes it. The last of each list takes any. */
static const vn_method *const for_rows[] = {&vn_winograd_convolution, &vn_narrow_convolution, &vn_direct_convolution,
                                            NULL};
static const vn_method *const for_weights[] = {&vn_winograd_weight_gradient, &vn_direct_weight_gradient, NULL};

static const vn_method *choose(const vn_method *const *methods, vn_job *job)
{
    while (methods[1] && !((*methods)->fits(&job->shape) && (*methods)->takes(job)))
        methods++;
    return *methods;
}

/* The method is chosen call by call, so there must be room for any that fits. */
static size_t largest_need(const vn_method *const *methods, const vn_layer_shape *shape, size_t threads)
{
    size_t bytes = 0;
    for (; *methods; methods++) {
        vn_bump bump = {0};
        if (!(*methods)->fits || (*methods)->fits(shape))
            (*methods)->count_scratch(shape, threads, &bump);
        bytes = vn_max(bytes, bump.used);
    }
    return bytes;
}

static size_t forward_scratch(const vn_layer_shape *shape, size_t threads)
{
    vn_bump bump = {0};
    take_next_weights(&bump, shape);
    return bump.used + largest_need(for_rows, shape, threads);
}

size_t vn_cpu_convolution_scratch(const vn_device *device, const vn_layer_shape *shape)
{
    size_t bytes = forward_scratch(shape, device->threads);
    if (!shape->training)
        return bytes;

    vn_layer_shape backward = {shape->output_channels, shape->input_channels, .axes = shape->axes};
    const size_t partial_sums = most_parts(shape) * weight_floats(shape) * sizeof(float);
    return vn_max(vn_max(bytes, forward_scratch(&backward, device->threads)),
                  partial_sums + largest_need(for_weights, shape, device->threads));
}

static vn_layer_shape shape_of(const vn_convolution *convolution)
{
    return (vn_layer_shape){
        .input_channels = convolution->input.columns,
        .output_channels = convolution->output.columns,
        .axes = convolution->pairing.axes,
        .next_channels = convolution->next ? convolution->next->output.columns : 0,
    };
}

bool vn_winograd_is_taken(const vn_device *device, const vn_convolution *convolution)
{
    vn_job job = {convolution, vn_cpu_path_of(device), .shape = shape_of(convolution)};
    return choose(for_rows, &job) == &vn_winograd_convolution;
}

static void start_job(const vn_device *device, const vn_convolution *convolution, vn_job *job)
{
    job->convolution = convolution;
    job->path = vn_cpu_path_of(device);
    job->threads = device->threads;
    job->shape = shape_of(convolution);
    job->scratch = (vn_bump){vn_cpu_scratch(device, 0), .size = device->scratch_bytes};
    assert(job->scratch.memory);
}

static void pack_next_weights(vn_job *job)
{
    const size_t depth = job->shape.output_channels;
    const size_t width = job->shape.next_channels;
    const vn_strips packed = vn_strips_at(job->path, take_next_weights(&job->scratch, &job->shape), depth, width);
    for (size_t strip = 0; strip < vn_strip_count(width); strip++)
        vn_pack_strip(job->convolution->next, 0, strip, (vn_span){0, depth}, packed.data + strip * packed.strip_step,
                      packed.row_step);
    job->next_weights = packed;
}

static void convolve(const vn_device *device, const vn_convolution *convolution)
{
    if (convolution->output.rows == 0)
        return;

    vn_job job;
    start_job(device, convolution, &job);
    pack_next_weights(&job);
    if (convolution->norm)
        vn_scaling_of(convolution->norm, &job.scaling);
    choose(for_rows, &job)->run(&job);
}

void vn_cpu_convolve(const vn_device *device, const vn_convolution *convolution)
{
    for (; convolution; convolution = convolution->background)
        convolve(device, convolution);
}

static void add_parts(const void *context, vn_task task)
{
    const vn_job *job = context;
    const vn_view weights = job->convolution->weights;
    const vn_span rows = vn_share_of(weights.rows, task);
    for (size_t part = 0; part < job->parts; part++)
        for (size_t row = rows.begin; row < rows.end; row++)
            vn_cpu_add(vn_cpu_row(weights, row), vn_partial_sum(job, part, 0) + row * vn_whole_strips(weights.columns),
                       weights.columns);
}

static void weight_gradient(const vn_device *device, const vn_convolution *convolution)
{
    if (convolution->output.rows == 0)
        return;

    vn_job job;
    start_job(device, convolution, &job);
    job.parts = parts_for(&job.shape, convolution->output.rows);
    job.partial_sums = vn_bump_floats(&job.scratch, job.parts * weight_floats(&job.shape));
    choose(for_weights, &job)->run(&job);
    vn_parallel(job.threads, vn_cpu_tasks(convolution->weights), add_parts, &job);
}

void vn_cpu_weight_gradient(const vn_device *device, const vn_convolution *convolution)
{
    for (; convolution; convolution = convolution->background)
        weight_gradient(device, convolution);
}

/* What is done to the rows of each pair with no weights: sums, maxima and their gradients. */
#include <math.h>

#include "core/cpu/path.h"
#include "core/cpu/rows.h"

typedef struct {
    const vn_convolution *pairs;
    float start; /* of an output row that is not added to */
    void (*meet)(const vn_convolution *pairs, const vn_view *values, size_t input, size_t output);
    const vn_view *values;
    const vn_loops *loops;
} pooling;

static void pool_tile(const void *context, vn_task task)
{
    const pooling *job = context;
    const vn_pairing *pairing = &job->pairs->pairing;
    const vn_view output = job->pairs->output;
    const vn_span tile = vn_share_of(output.rows, task);
    const size_t fan = vn_pairing_fan(pairing);
    vn_row_room start;
    for (size_t c = 0; c < output.columns; c++)
        start[c] = job->start;

    vn_pairs pairs;
    vn_pairs_start(&pairs, pairing, tile.begin, tile.end);
    for (size_t place = 0; !job->pairs->accumulate && place < pairs.rows; place++)
        vn_cpu_write(output, vn_pairs_row(&pairs, place), start);

    for (size_t list = 0; list < vn_pairing_taps(pairing) * fan; list++) {
        job->loops->find_pairs(&pairs, list / fan, list % fan);
        for (size_t i = 0; i < pairs.count; i++)
            job->meet(job->pairs, job->values, pairs.inputs[i], vn_pairs_row(&pairs, pairs.outputs[i]));
    }
}

static void pool(const vn_device *device, pooling *job)
{
    job->loops = vn_cpu_path_of(device)->loops;
    vn_parallel(device->threads, vn_divide_up(job->pairs->output.rows, VN_TILE_ROWS), pool_tile, job);
}

static void add(const vn_convolution *pairs, const vn_view *values, size_t input, size_t output)
{
    (void)values;
    vn_row_room room;
    vn_cpu_put(pairs->output, output, vn_cpu_read(pairs->input, input, room), true);
}

void vn_cpu_add_pairs(const vn_device *device, const vn_convolution *convolution)
{
    pool(device, &(pooling){convolution, .meet = add});
}

static void keep_larger(const vn_convolution *pairs, const vn_view *values, size_t input, size_t output)
{
    (void)values;
    const float *x = vn_cpu_row(pairs->input, input);
    float *y = vn_cpu_row(pairs->output, output);
#pragma omp simd
    for (size_t c = 0; c < pairs->output.columns; c++)
        y[c] = x[c] > y[c] || isnan(x[c]) ? x[c] : y[c];
}

void vn_cpu_pair_maximum(const vn_device *device, const vn_convolution *convolution)
{
    pool(device, &(pooling){convolution, -INFINITY, .meet = keep_larger});
}

static void add_where_equal(const vn_convolution *pairs, const vn_view *values, size_t input, size_t output)
{
    const float *x = vn_cpu_row(values[0], output);
    const float *y = vn_cpu_row(values[1], input);
    const float *dy = vn_cpu_row(pairs->input, input);
    float *dx = vn_cpu_row(pairs->output, output);
#pragma omp simd
    for (size_t c = 0; c < pairs->output.columns; c++) {
        float offered = dy[c];
        dx[c] += x[c] == y[c] ? offered : 0;
    }
}

void vn_cpu_pair_maximum_gradient(const vn_device *device, const vn_convolution *gradients, vn_view x, vn_view y)
{
    pool(device, &(pooling){gradients, 0, add_where_equal, .values = (vn_view[]){x, y}});
}

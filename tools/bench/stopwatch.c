#include "tools/bench/stopwatch.h"

#include <stdio.h>

#include "core/clock.h"
#include "core/cpu/convolution.h"

/* The profiler is linked with --wrap for vn_parallel. This is the time since the last lap in calls that threads can
 * share. */
static _Thread_local double shared_seconds;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void __real_vn_parallel(size_t threads, size_t count, vn_work *work, const void *job);

void __wrap_vn_parallel(size_t threads, size_t count, vn_work *work, const void *job)
{
    const double before = shared_seconds;
    const double start = vn_now();
    __real_vn_parallel(threads, count, work, job);
    if (count > 1)
        shared_seconds = before + vn_now() - start;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Ends a lap, and adds it to those like it. */
static void end_lap(vn_stopwatch *watch, vn_lap lap)
{
    double now = vn_now();
    size_t i = 0;
    while (lap.stage && i < watch->lap_count &&
           (strcmp(watch->laps[i].stage, lap.stage) != 0 || strcmp(watch->laps[i].layer, lap.layer) != 0))
        i++;

    if (lap.stage && i < VN_COUNT(watch->laps)) {
        lap.seconds = watch->laps[i].seconds + now - watch->last;
        lap.serial_seconds = watch->laps[i].serial_seconds + now - watch->last - shared_seconds;
        lap.flops += watch->laps[i].flops;
        watch->laps[i] = lap;
        watch->lap_count = vn_max(watch->lap_count, i + 1);
    }
    watch->last = now;
    shared_seconds = 0;
}

void vn_stopwatch_enter(vn_stopwatch *watch, const char *stage)
{
    end_lap(watch, (vn_lap){.stage = watch->host_stage});
    watch->host_stage = stage;
}

void vn_stopwatch_reset(vn_stopwatch *watch)
{
    memset(watch->laps, 0, sizeof watch->laps);
    watch->lap_count = 0;
    watch->host_stage = NULL;
}

/* A device's table is its stopwatch's first member. */
static vn_stopwatch *begin_kernel(const vn_device *device)
{
    vn_stopwatch *watch = (vn_stopwatch *)device->kernels;
    vn_stopwatch_enter(watch, watch->host_stage);
    return watch;
}

static void end_kernel(vn_stopwatch *watch, const char *stage)
{
    end_lap(watch, (vn_lap){.stage = stage});
}

static void time_convolution(const vn_device *device, const vn_convolution *convolution, const char *pass,
                             void (*kernel)(const vn_device *, const vn_convolution *))
{
    vn_stopwatch *watch = begin_kernel(device);
    size_t inputs = convolution->input.columns;
    size_t outputs = convolution->output.columns;
    size_t rows = convolution->output.rows;

    vn_lap lap = {.stage = rows && vn_winograd_is_taken(device, convolution) ? "Winograd convolution"
                                                                             : "direct convolution"};
    lap.flops = rows ? 2 * (double)(vn_pairs_count(&convolution->pairing) * inputs * outputs) : 0;
    lap.flops += convolution->next ? 2 * (double)(rows * outputs * convolution->next->output.columns) : 0;
    snprintf(lap.layer, sizeof lap.layer, "%s %zu to %zu, %zu taps", pass, inputs, outputs,
             vn_pairing_taps(&convolution->pairing));

    watch->last = vn_now();
    kernel(device, convolution);
    end_lap(watch, lap);
}

static void time_halves(const vn_device *device, const vn_convolution *convolution, const char *pass,
                        void (*kernel)(const vn_device *, const vn_convolution *))
{
    for (; convolution; convolution = convolution->background) {
        vn_convolution half = *convolution;
        half.background = NULL;
        time_convolution(device, &half, pass, kernel);
    }
}

static void convolve(const vn_device *device, const vn_convolution *convolution)
{
    time_halves(device, convolution, convolution->transposed ? "input gradient" : "forward", vn_cpu_convolve);
}

static void weight_gradient(const vn_device *device, const vn_convolution *convolution)
{
    time_halves(device, convolution, "weight gradient", vn_cpu_weight_gradient);
}

static void norm_sums(const vn_device *device, const vn_norm *norm)
{
    vn_stopwatch *watch = begin_kernel(device);
    vn_cpu_norm_sums(device, norm);
    end_kernel(watch, "norms");
}

static void norm_activate(const vn_device *device, const vn_norm *norm, const vn_tensor *y)
{
    vn_stopwatch *watch = begin_kernel(device);
    vn_cpu_norm_activate(device, norm, y);
    end_kernel(watch, "norms");
}

static void norm_gradient_sums(const vn_device *device, const vn_norm *norm, const vn_tensor *dy,
                               vn_view affine_gradient)
{
    vn_stopwatch *watch = begin_kernel(device);
    vn_cpu_norm_gradient_sums(device, norm, dy, affine_gradient);
    end_kernel(watch, "norms");
}

static void norm_gradient(const vn_device *device, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *dx,
                          bool accumulate)
{
    vn_stopwatch *watch = begin_kernel(device);
    vn_cpu_norm_gradient(device, norm, dy, dx, accumulate);
    end_kernel(watch, "norms");
}

static void classification_loss(const vn_device *device, const vn_classification_loss *loss)
{
    vn_stopwatch *watch = begin_kernel(device);
    vn_cpu_classification_loss(device, loss);
    end_kernel(watch, "loss");
}

void vn_stopwatch_start(vn_stopwatch *watch)
{
    *watch = (vn_stopwatch){.kernels = vn_cpu_kernels};
    watch->kernels.convolve = convolve;
    watch->kernels.weight_gradient = weight_gradient;
    watch->kernels.norm_sums = norm_sums;
    watch->kernels.norm_activate = norm_activate;
    watch->kernels.norm_gradient_sums = norm_gradient_sums;
    watch->kernels.norm_gradient = norm_gradient;
    watch->kernels.classification_loss = classification_loss;
}

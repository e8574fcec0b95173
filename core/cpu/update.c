/* Optimiser steps, as PyTorch defines them. Each works on a copy of its arguments: no store to a parameter can change
 * that, so its loop can be vectorised. */
#include <math.h>

#include "core/cpu/cpu.h"

/* In several sums, so that no addition waits for the last. */
static double squares_of_part(const void *job, vn_task task)
{
    const vn_view *flat = job;
    const float *values = vn_cpu_row(*flat, 0);
    const vn_span span = vn_share_of(flat->columns, task);
    double sums[8] = {0};
    size_t i = span.begin;
    for (; i + VN_COUNT(sums) <= span.end; i += VN_COUNT(sums))
        for (size_t lane = 0; lane < VN_COUNT(sums); lane++)
            sums[lane] += (double)values[i + lane] * values[i + lane];

    double sum = 0;
    for (size_t lane = 0; lane < VN_COUNT(sums); lane++)
        sum += sums[lane] + (i + lane < span.end ? (double)values[i + lane] * values[i + lane] : 0);
    return sum;
}

double vn_cpu_sum_of_squares(const vn_device *device, vn_view flat)
{
    return vn_cpu_total(device, squares_of_part, &flat);
}

static void adamw_part(const void *job, vn_task task)
{
    const vn_update u = *(const vn_update *)job;
    const vn_span span = vn_share_of(u.parameters.columns, task);
    const float *gradients = vn_cpu_row(u.gradients, 0);
    float *parameters = vn_cpu_row(u.parameters, 0);
    float *velocity = vn_cpu_row(u.velocity, 0);
    float *squares = vn_cpu_row(u.squares, 0);

#pragma omp simd
    for (size_t i = span.begin; i < span.end; i++) {
        float gradient = gradients[i] * u.gradient_scale;
        velocity[i] = u.beta1 * velocity[i] + (1 - u.beta1) * gradient;
        squares[i] = u.beta2 * squares[i] + (1 - u.beta2) * gradient * gradient;
        float step = velocity[i] / u.correction1 / (sqrtf(squares[i] / u.correction2) + 1e-8F);
        parameters[i] -= u.rate * (step + u.decay * parameters[i]);
    }
}

void vn_cpu_adamw(const vn_device *device, const vn_update *update)
{
    vn_parallel(device->threads, vn_cpu_tasks(update->parameters), adamw_part, update);
}

static void sgd_part(const void *job, vn_task task)
{
    const vn_update u = *(const vn_update *)job;
    const vn_span span = vn_share_of(u.parameters.columns, task);
    const float *gradients = vn_cpu_row(u.gradients, 0);
    float *parameters = vn_cpu_row(u.parameters, 0);
    float *velocity = vn_cpu_row(u.velocity, 0);

#pragma omp simd
    for (size_t i = span.begin; i < span.end; i++) {
        velocity[i] = u.beta1 * velocity[i] + gradients[i] * u.gradient_scale + u.decay * parameters[i];
        parameters[i] -= u.rate * velocity[i];
    }
}

void vn_cpu_sgd(const vn_device *device, const vn_update *update)
{
    vn_parallel(device->threads, vn_cpu_tasks(update->parameters), sgd_part, update);
}

/* Muon's matrices are shared out whole, so these two use one thread. */

void vn_cpu_muon_direction(const vn_device *device, const vn_update *update)
{
    (void)device;
    const vn_update u = *update;
    float *parameters = vn_cpu_row(u.parameters, 0);
    float *gradients = vn_cpu_row(u.gradients, 0);
    float *velocity = vn_cpu_row(u.velocity, 0);

    double squares = 0;
    for (size_t i = 0; i < u.parameters.columns; i++) {
        float push = (1 - u.beta1) * u.gradient_scale * gradients[i];
        parameters[i] -= u.rate * u.decay * parameters[i];
        velocity[i] = u.beta1 * velocity[i] + push;
        gradients[i] = u.beta1 * velocity[i] + push;
        squares += (double)gradients[i] * gradients[i];
    }

    float to_unit = (float)(1 / (sqrt(squares) + 1e-20));
    for (size_t i = 0; i < u.parameters.columns; i++)
        gradients[i] *= to_unit;
}

void vn_cpu_combine(const vn_device *device, const vn_combination *combination)
{
    (void)device;
    const vn_combination c = *combination;
    float *sums = vn_cpu_row(c.sum, 0);
    const float *terms = vn_cpu_row(c.term, 0);
    for (size_t i = 0; i < c.sum.rows * c.sum.columns; i++)
        sums[i] = c.own * sums[i] + c.weight * terms[i];
    for (size_t i = 0; i < c.sum.rows; i++)
        sums[i * c.sum.columns + i] += c.diagonal;
}

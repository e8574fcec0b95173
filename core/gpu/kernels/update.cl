/* Optimiser steps, as core/cpu/update.c has them. */

/* Within a kernel: a value of one of its flat views. */
#define VALUE(name, i) floats_of(MATRIX(call.name))[i]

KERNEL(sum_of_squares, vn_gpu_update)
{
    SHARED wide room[VN_GPU_GROUP];
    wide sum = widen(0);
    FOR_ITEMS (i, call.gradients.columns)
        sum = plus(sum, times(widen(VALUE(gradients, i)), widen(VALUE(gradients, i))));
    store_total(room, MATRIX(call.totals), sum);
}

KERNEL(adamw, vn_gpu_update)
{
    FOR_ITEMS (i, call.parameters.columns) {
        float parameter = VALUE(parameters, i);
        float gradient = VALUE(gradients, i) * call.gradient_scale;
        float velocity = call.beta1 * VALUE(velocity, i) + (1 - call.beta1) * gradient;
        float square = call.beta2 * VALUE(squares, i) + (1 - call.beta2) * gradient * gradient;
        float move = velocity / call.correction1 / (sqrt(square / call.correction2) + 1e-8f);
        VALUE(velocity, i) = velocity;
        VALUE(squares, i) = square;
        VALUE(parameters, i) = parameter - call.rate * (move + call.decay * parameter);
    }
}

KERNEL(sgd, vn_gpu_update)
{
    FOR_ITEMS (i, call.parameters.columns) {
        float parameter = VALUE(parameters, i);
        float velocity =
            call.beta1 * VALUE(velocity, i) + VALUE(gradients, i) * call.gradient_scale + call.decay * parameter;
        VALUE(velocity, i) = velocity;
        VALUE(parameters, i) = parameter - call.rate * velocity;
    }
}

/* Leaves each group's sum of the direction's squares for scale_to_unit, which has the same grid. */
KERNEL(muon_direction, vn_gpu_update)
{
    SHARED wide room[VN_GPU_GROUP];
    wide sum = widen(0);
    FOR_ITEMS (i, call.parameters.columns) {
        float parameter = VALUE(parameters, i);
        float push = (1 - call.beta1) * call.gradient_scale * VALUE(gradients, i);
        float velocity = call.beta1 * VALUE(velocity, i) + push;
        float direction = call.beta1 * velocity + push;
        VALUE(parameters, i) = parameter - call.rate * call.decay * parameter;
        VALUE(velocity, i) = velocity;
        VALUE(gradients, i) = direction;
        sum = plus(sum, times(widen(direction), widen(direction)));
    }
    store_total(room, MATRIX(call.totals), sum);
}

KERNEL(scale_to_unit, vn_gpu_update)
{
    SHARED wide room[VN_GPU_GROUP];
    wide sum = widen(0);
    for (uint32_t group = THREAD; group < GROUPS_X; group += VN_GPU_GROUP)
        sum = plus(sum, wides_of(MATRIX(call.totals))[group]);

    const float to_unit = 1 / (sqrt(narrow(sum_over_group(room, sum, 1))) + 1e-18f); /* smaller squares underflow */
    FOR_ITEMS (i, call.gradients.columns)
        VALUE(gradients, i) *= to_unit;
}

KERNEL(combine, vn_gpu_combination)
{
    FOR_ITEMS (i, call.sum.rows * call.sum.columns) {
        float diagonal = (uint32_t)i % (call.sum.columns + 1) == 0 ? call.diagonal : 0;
        VALUE(sum, i) = call.own * VALUE(sum, i) + call.weight * VALUE(term, i) + diagonal;
    }
}

/* The layers that follow a rulebook: convolution, max pooling and sums. The linear ones take the active rows and the
 * background rows apart, as layers/convolution.c explains. */
#include "layers/sparse/call.h"

typedef enum {
    FORWARD,  /* from x's values to y's */
    WEIGHTS,  /* from x's values to y's gradient */
    BACKWARD, /* from y's gradient to x's */
} direction;

typedef struct {
    vn_convolution half[2]; /* the active rows', then the background's */
    size_t count;
} halves;

static halves halves_of(const vn_rulebook *rulebook, const vn_sparse_tensor *x, const vn_sparse_tensor *y,
                        direction way)
{
    const bool back = way == BACKWARD;
    const vn_tensor from = back ? vn_tensor_over(y, y->gradient) : vn_tensor_over(x, x->values);
    const vn_tensor to =
        back ? vn_tensor_over(x, x->gradient) : vn_tensor_over(y, way == FORWARD ? y->values : y->gradient);
    const vn_link *links[] = {rulebook->link, rulebook->region_link};

    halves both = {.count = rulebook->region_link ? 2 : 1};
    both.half[0] = (vn_convolution){{.input = from.sites, .output = to.sites}, from.rows, .output = to.rows};
    both.half[1] = (vn_convolution){
        {.input = &from.regions->grid, .output = &to.regions->grid}, from.background, .output = to.background};
    for (size_t i = 0; i < both.count; i++) {
        both.half[i].pairing.axes = back ? links[i]->backward : links[i]->forward;
        both.half[i].transposed = back;
        both.half[i].accumulate = back && x->accumulate;
    }
    both.half[0].pairing.listed = back ? vn_pair_list_reversed(rulebook->listed) : rulebook->listed;
    return both;
}

static vn_status check_tensors(const vn_rulebook *rulebook, const vn_sparse_tensor *x, unsigned x_needs,
                               const vn_sparse_tensor *y, unsigned y_needs, vn_error *error)
{
    VN_TRY(vn_check_tensor(x, "x", rulebook->input, x_needs, error));
    VN_TRY(vn_check_tensor(y, "y", rulebook->output, y_needs, error));

    const bool backward = y_needs & VN_NEEDS_GRADIENT;
    const bool shared = backward ? x->gradient == y->gradient : x->values == y->values;
    if (shared && x->sites->sites.rows && y->sites->sites.rows)
        return VN_FAIL(error, VN_BAD_INPUT, "x and y share their memory, and this layer cannot work in place");
    return VN_OK;
}

static vn_status begin_convolution(const vn_sparse_context *context, const vn_sparse_convolution *layer,
                                   const vn_sparse_tensor *x, const vn_sparse_tensor *y, bool backward,
                                   vn_sparse_call *call, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(layer, error));
    VN_REQUIRE(error, layer->rulebook, layer->weights);
    VN_TRY(check_tensors(layer->rulebook, x, !backward || layer->weight_gradient ? VN_NEEDS_VALUES : 0, y,
                         backward ? VN_NEEDS_GRADIENT : VN_NEEDS_VALUES, error));
    return vn_call_begin(context,
                         &(vn_sparse_job){layer->rulebook, .input_channels = x->channels, .channels = y->channels},
                         call, error);
}

static halves products_of(const vn_rulebook *rulebook, const float *weights, const vn_sparse_tensor *x,
                          const vn_sparse_tensor *y, direction way)
{
    halves products = halves_of(rulebook, x, y, way);
    const size_t taps = vn_pairing_taps(&products.half[0].pairing);
    products.half[0].weights = products.half[1].weights = vn_view_over(weights, taps * x->channels, y->channels);
    return products;
}

static void run(void (*kernel)(const vn_device *, const vn_convolution *), const vn_sparse_call *call, halves both)
{
    for (size_t i = 0; i < both.count; i++)
        kernel(&call->device, &both.half[i]);
}

vn_status vn_sparse_convolve(const vn_sparse_context *context, const vn_sparse_convolution *layer,
                             const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, layer, x, y);
    vn_sparse_call call;
    VN_TRY(begin_convolution(context, layer, x, y, false, &call, error));

    /* The bias goes to the rows that hold values rather than differences. */
    halves products = products_of(layer->rulebook, layer->weights, x, y, FORWARD);
    products.half[products.count - 1].bias = vn_view_over(layer->bias, 1, y->channels);
    run(call.device.kernels->convolve, &call, products);
    return vn_call_end(&call, error);
}

vn_status vn_sparse_convolve_backward(const vn_sparse_context *context, const vn_sparse_convolution *layer,
                                      const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, layer, x, y);
    vn_sparse_call call;
    VN_TRY(begin_convolution(context, layer, x, y, true, &call, error));
    const vn_kernels *kernels = call.device.kernels;
    const vn_tensor dy = vn_tensor_over(y, y->gradient);

    if (layer->weight_gradient)
        run(kernels->weight_gradient, &call, products_of(layer->rulebook, layer->weight_gradient, x, y, WEIGHTS));
    if (layer->bias_gradient)
        kernels->bias_gradient(&call.device, vn_tensor_base(&dy), vn_view_over(layer->bias_gradient, 1, y->channels));
    if (x->gradient)
        run(kernels->convolve, &call, products_of(layer->rulebook, layer->weights, x, y, BACKWARD));
    return vn_call_end(&call, error);
}

static vn_status begin_weightless(const vn_sparse_context *context, const vn_sparse_tensor *x,
                                  const vn_sparse_tensor *y, vn_sparse_call *call, vn_error *error)
{
    if (x->channels != y->channels)
        return VN_FAIL(error, VN_BAD_INPUT, "x has %zu channels, and y has %zu", x->channels, y->channels);
    return vn_call_begin(context, NULL, call, error);
}

static vn_status begin_pooling(const vn_sparse_context *context, const vn_rulebook *rulebook, const vn_sparse_tensor *x,
                               const vn_sparse_tensor *y, unsigned y_needs, vn_sparse_call *call, vn_error *error)
{
    VN_TRY(check_tensors(rulebook, x, VN_NEEDS_VALUES, y, y_needs, error));
    if (rulebook->kind != VN_SPARSE_REGULAR && rulebook->kind != VN_SPARSE_SUBMANIFOLD)
        return VN_FAIL(error, VN_BAD_INPUT, "max pooling takes a regular or a submanifold rulebook");
    return begin_weightless(context, x, y, call, error);
}

vn_status vn_sparse_max_pool(const vn_sparse_context *context, const vn_rulebook *rulebook, const vn_sparse_tensor *x,
                             const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, rulebook, x, y);
    vn_sparse_call call;
    VN_TRY(begin_pooling(context, rulebook, x, y, VN_NEEDS_VALUES, &call, error));
    run(call.device.kernels->pair_maximum, &call, halves_of(rulebook, x, y, FORWARD));
    return vn_call_end(&call, error);
}

vn_status vn_sparse_max_pool_backward(const vn_sparse_context *context, const vn_rulebook *rulebook,
                                      const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, rulebook, x, y);
    vn_sparse_call call;
    VN_TRY(begin_pooling(context, rulebook, x, y, VN_NEEDS_VALUES | VN_NEEDS_GRADIENT, &call, error));
    const halves gradients = halves_of(rulebook, x, y, BACKWARD);
    call.device.kernels->pair_maximum_gradient(&call.device, gradients.half, vn_tensor_over(x, x->values).rows,
                                               vn_tensor_over(y, y->values).rows);
    return vn_call_end(&call, error);
}

vn_status vn_sparse_add(const vn_sparse_context *context, const vn_rulebook *rulebook, const vn_sparse_tensor *x,
                        const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, rulebook, x, y);
    vn_sparse_call call;
    VN_TRY(check_tensors(rulebook, x, VN_NEEDS_VALUES, y, VN_NEEDS_VALUES, error));
    VN_TRY(begin_weightless(context, x, y, &call, error));

    halves terms = halves_of(rulebook, x, y, FORWARD);
    terms.half[0].accumulate = terms.half[1].accumulate = true;
    run(call.device.kernels->add_pairs, &call, terms);
    return vn_call_end(&call, error);
}

vn_status vn_sparse_add_backward(const vn_sparse_context *context, const vn_rulebook *rulebook,
                                 const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, rulebook, x, y);
    vn_sparse_call call;
    VN_TRY(check_tensors(rulebook, x, 0, y, VN_NEEDS_GRADIENT, error));
    VN_TRY(begin_weightless(context, x, y, &call, error));
    run(call.device.kernels->add_pairs, &call, halves_of(rulebook, x, y, BACKWARD));
    return vn_call_end(&call, error);
}

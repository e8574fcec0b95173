/* Adds layers to a graph together with their tensors' names, as PyTorch's modules have them. */
#ifndef VN_LAYERS_MODULE_H
#define VN_LAYERS_MODULE_H

#include "layers/catalogue.h"
#include "layers/operation.h"

typedef struct {
    char text[40];
} vn_module_name;

vn_module_name vn_module_named(const char *format, ...) VN_PRINTF(1);

/* NAME.weight and NAME.bias. Only a biased layer has the second. */
typedef struct {
    vn_named_tensor weight, bias;
} vn_linear_module;

/* For a map of `inputs` channels whose weight is shaped as `shape` says. Untrained, the weight is as PyTorch's is, and
 * the bias 0. */
vn_linear_module vn_module_linear(const char *name, vn_tensor_info shape, size_t inputs, bool transposed);

/* Adds a convolution, and returns its output. Its channels are those of one module from `first_output` on, or those of
 * several side by side. */
size_t vn_module_convolution(vn_graph *graph, vn_catalogue *catalogue, const vn_convolution_layer *layer,
                             const vn_linear_module *modules, size_t first_output);

/* Names the tensors of the norm that has just been added, which has all or part of the module's `channels`. */
void vn_module_norm(const vn_graph *graph, vn_catalogue *catalogue, const char *name, size_t channels,
                    size_t first_channel);

#endif

/* For a convolution that finishes its tiles with the norm that follows it. */
#ifndef VN_LAYERS_NORM_H
#define VN_LAYERS_NORM_H

#include "layers/operation.h"

bool vn_is_batch_norm(const vn_node *node);

/* `group` is 0, but for an instance norm. */
vn_norm vn_norm_of(const vn_call *call, size_t group);

#endif

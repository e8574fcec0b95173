/* What every layer of voxelnet/sparse.h does round its kernels: it checks the caller's tensors, lays views over them,
 * and finds scratch memory. */
#ifndef VN_LAYERS_SPARSE_CALL_H
#define VN_LAYERS_SPARSE_CALL_H

#include "layers/sparse/handles.h"

/* The arrays of a tensor that a call cannot do without. */
enum {
    VN_NEEDS_VALUES = 1,
    VN_NEEDS_GRADIENT = 2,
};

/* `sites` are those that it must have, or NULL for any. */
vn_status vn_check_tensor(const vn_sparse_tensor *tensor, const char *name, const vn_sparse_sites *sites,
                          unsigned needs, vn_error *error);

/* A matrix in the caller's memory. It has no rows if that is NULL. */
vn_view vn_view_over(const void *data, size_t rows, size_t columns);

/* `data` is the tensor's values or its gradient. */
vn_tensor vn_tensor_over(const vn_sparse_tensor *tensor, const float *data);

/* A convolution's rulebook and channels, or for any other layer its sites and channels. */
typedef struct {
    const vn_rulebook *rulebook;
    const vn_sparse_sites *sites;
    size_t input_channels, channels;
} vn_sparse_job;

typedef struct {
    vn_device device;
    float *band; /* room for vn_band_lines of the dense tensor, unless the job has a rulebook */
    void *allocated;
} vn_sparse_call;

size_t vn_band_lines(const vn_sites *sites, size_t channels);

/* A device with the context's threads, and no scratch. */
vn_status vn_open_context(const vn_sparse_context *context, vn_device *device, vn_error *error);

/* A NULL job takes no scratch. Only a call that has begun needs ending, which fails if a thread could not start. */
vn_status vn_call_begin(const vn_sparse_context *context, const vn_sparse_job *job, vn_sparse_call *call,
                        vn_error *error);
vn_status vn_call_end(vn_sparse_call *call, vn_error *error);

#endif

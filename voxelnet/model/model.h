/* A network with its weights, and its file. */
#ifndef VN_VOXELNET_MODEL_MODEL_H
#define VN_VOXELNET_MODEL_MODEL_H

#include "core/backends.h"
#include "layers/weight_set.h"
#include "voxelnet/model/network.h"

/* Tensors that a checkpoint has beside the model's start with this. */
#define VN_OPTIMISER_PREFIX "optimiser."

struct vn_model {
    vn_config config;
    vn_network network;
    vn_device device;
    vn_weights weights;
};

/* Its weights are all zero, until one of the next three gives it some. */
vn_status vn_model_create(const vn_config *config, const vn_kernels *kernels, vn_model **model, vn_error *error);

/* Both come before any detector, plan or trainer is made for it. The second takes its weights from the host to a
 * device, which it then owns. */
vn_status vn_model_set_precision(vn_model *model, vn_precision precision, vn_error *error);
vn_status vn_model_move(vn_model *model, vn_device_kind kind, vn_error *error);

vn_status vn_model_initialise(vn_model *model, uint64_t seed, vn_error *error);

/* The file must have the model's tensors, and no others. */
vn_status vn_model_read(vn_model *model, vn_origin origin, vn_error *error);

/* For fine-tuning an initialised model: takes what fits from a file whose configuration is `theirs`. That is each
 * tensor with the same shape, and of the heads, the classes with the same name. A notice says what stays untrained. */
vn_status vn_model_inherit(vn_model *model, vn_origin origin, const vn_config *theirs, const vn_reporter *reporter,
                           vn_error *error);

/* Replaces `config` with the file's, if it has one. PyTorch's exports do not. */
vn_status vn_model_read_config(vn_origin origin, vn_config *config, bool *found, vn_error *error);

vn_weight_set vn_model_weights(const vn_model *model);

/* Numbers that lie as the model's parameters do. */
vn_weight_set vn_model_companion(const vn_model *model, const char *prefix, vn_view values);

/* What a file has beside the model: both sets or neither, and perhaps a key. */
typedef struct {
    vn_weight_set sets[2];
    const char *key, *text; /* more metadata */
    bool checksum;          /* with a key. Not for plain models, whose tensors users may edit */
} vn_model_extras;

/* `extras` may be NULL. */
vn_status vn_model_save(const vn_model *model, const char *path, const vn_model_extras *extras, vn_error *error);

/* In the memory of its device. */
size_t vn_model_bytes(const vn_model *model);

#endif

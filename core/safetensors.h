/* The safetensors format: the length of a JSON header as 8 bytes, the header, then each tensor's values. */
#ifndef VN_CORE_SAFETENSORS_H
#define VN_CORE_SAFETENSORS_H

#include "core/file.h"

enum {
    VN_MAX_RANK = 5,
    VN_MAX_SAFETENSORS_HEADER = 4 << 20,
};

/* A file that is saved with this key gets, as its value, a hash of the other metadata and of all the tensors. */
#define VN_CHECKSUM_KEY "voxelnet.checksum"

typedef struct {
    char name[80];
    size_t rank;
    size_t shape[VN_MAX_RANK];
} vn_tensor_info;

static inline size_t vn_tensor_elements(const vn_tensor_info *info)
{
    size_t elements = 1;
    for (size_t i = 0; i < info->rank; i++)
        elements *= info->shape[i];
    return elements;
}

/* An open file. It borrows its path. */
typedef struct {
    vn_file file;
    struct json_t *header; /* an entry for each tensor, and "__metadata__" */
    uint64_t data_start;
} vn_safetensors;

/* Checks that every tensor lies within the file. Close it even if this fails. */
vn_status vn_safetensors_open(const char *path, vn_safetensors *file, vn_error *error);
vn_status vn_safetensors_open_from(vn_origin origin, vn_safetensors *file, vn_error *error);
void vn_safetensors_close(vn_safetensors *file);

/* Fails if the file has a checksum, and does not match it. */
vn_status vn_safetensors_verify(const vn_safetensors *file, vn_error *error);

/* NULL if there is no such key. */
const char *vn_safetensors_metadata(const vn_safetensors *file, const char *key);

/* The name of the tensor after the one that this last gave, or for NULL of the first. NULL at the end. */
const char *vn_safetensors_next(const vn_safetensors *file, const char *name);

/* Whether there is a tensor of this name and shape. */
bool vn_safetensors_has(const vn_safetensors *file, const vn_tensor_info *info);

/* Reads such a tensor, of any floating-point type, whose values must all be finite. */
vn_status vn_safetensors_read(const vn_safetensors *file, const vn_tensor_info *info, float *values, vn_error *error);

/* A tensor to be written. Its values are asked for when their turn comes, so only one is ever in memory. */
typedef struct vn_tensor_source {
    vn_tensor_info info;
    vn_status (*fill)(const struct vn_tensor_source *source, float *values, vn_error *error);
    const void *owner;
    size_t index;
} vn_tensor_source;

/* `metadata` is keys and values in turn, ending with NULL. */
vn_status vn_safetensors_save(const char *path, const vn_tensor_source *tensors, size_t count,
                              const char *const *metadata, vn_error *error);

#endif

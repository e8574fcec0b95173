/* Reads NumPy's .npy files, for volumes and their labels.
 *
 *     vn_array array;
 *     if (vn_array_load("scan.npy", &array, &error) == VN_OK)
 *         ... array.values ...
 *     vn_array_free(&array);
 */
#ifndef VOXELNET_ARRAY_H
#define VOXELNET_ARRAY_H

#include <stddef.h>

#include "voxelnet/status.h"

VN_BEGIN_PUBLIC

enum {
    VN_ARRAY_MAX_RANK = 4
};

typedef struct {
    size_t rank;
    size_t shape[VN_ARRAY_MAX_RANK];
    float *values; /* the last axis runs fastest, whatever the file's order and type */
} vn_array;

/* Takes floats, integers and booleans, in a file of up to 1 GiB. On failure the array is empty. */
vn_status vn_array_load(const char *path, vn_array *array, vn_error *error);
void vn_array_free(vn_array *array);

VN_END_PUBLIC

#endif

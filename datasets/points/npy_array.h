/* vn_array_load, for a file that is in memory already. */
#ifndef VN_DATASETS_POINTS_NPY_ARRAY_H
#define VN_DATASETS_POINTS_NPY_ARRAY_H

#include "core/file.h"
#include "voxelnet/array.h"

/* `path` is for messages. On failure the array is left as it was. */
vn_status vn_array_parse(const char *path, const vn_bytes *bytes, vn_array *array, vn_error *error);

#endif

/* The files of voxelnet/model/presets/, compiled in. */
#ifndef VN_VOXELNET_MODEL_PRESETS_H
#define VN_VOXELNET_MODEL_PRESETS_H

typedef struct {
    const char *name, *json;
} vn_preset;

/* Ends with a NULL name. */
extern const vn_preset vn_presets[];

#endif

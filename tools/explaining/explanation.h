/* All that `explain` finds out about a scan, and its three forms: text, JSON and pictures. */
#ifndef VN_TOOLS_EXPLAINING_EXPLANATION_H
#define VN_TOOLS_EXPLAINING_EXPLANATION_H

#include "tools/console.h"
#include "tools/explaining/counts.h"
#include "voxelnet/detect/halves.h"
#include "voxelnet/detect/runner.h"

/* One run of the network in a detection. */
typedef struct {
    vn_scan_part part;
    vn_point_counts points;
    vn_network_count count;
    size_t arena_bytes;
} vn_explained_pass;

typedef struct {
    const char *scan; /* its name, for people */
    bool simulated;
    const vn_model *model;
    vn_explained_pass passes[2]; /* the whole scan; or its front half, then its rear half */
    size_t pass_count;
    const vn_executor *detection; /* of the first pass */

    /* A training step on so many copies of the scan, with no checkpointing and with every block recomputed. */
    size_t batch;
    vn_schedule keeping, recomputing;
} vn_explanation;

void vn_explanation_print(const vn_explanation *explanation);
vn_status vn_explanation_print_json(const vn_explanation *explanation, vn_console *console, vn_error *error);

/* `plot` is one picture's name, or a folder's. */
vn_status vn_explanation_draw(const vn_explanation *explanation, const char *plot, vn_console *console,
                              vn_error *error);

#endif

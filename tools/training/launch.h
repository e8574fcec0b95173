/* This process's place among those that mpirun or srun started. */
#ifndef VN_TOOLS_TRAINING_LAUNCH_H
#define VN_TOOLS_TRAINING_LAUNCH_H

#include "core/ranks.h"
#include "tools/options.h"

/* It must stay where it was joined. */
typedef struct {
    const vn_ranks *ranks; /* NULL if it is alone */
    vn_ranks table;
} vn_launch;

/* Cuts the options' defaults down to this rank's share of its machine. Refuses to be one of several processes that
 * cannot reach each other, or that are not the same program. Leave even if this fails. */
vn_status vn_launch_join(vn_launch *launch, vn_options *options, vn_error *error);
void vn_launch_leave(const vn_launch *launch);

#endif

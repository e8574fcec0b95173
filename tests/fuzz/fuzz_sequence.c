/* Any bytes as a file of times and as one of poses. What is accepted must be fit for the tracker. */
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "tools/tracking/sequence.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vn_error error;
    const vn_bytes bytes = {(char *)data, size}; /* the parsers do without the NUL */
    double times[2];
    if (vn_times_parse("a.txt", &bytes, times, 2, &error) == VN_OK)
        assert(isfinite(times[0]) && isfinite(times[1]) && times[0] < times[1]);
    else
        assert(strncmp(error.message, "a.txt: ", strlen("a.txt: ")) == 0);

    vn_rigid_motion poses[2];
    if (vn_poses_parse("a.txt", &bytes, poses, 2, &error) == VN_OK)
        assert(fabs(vn_pose_change(&poses[0], &poses[1]).rows[0][0]) < 2);
    else
        assert(strncmp(error.message, "a.txt: ", strlen("a.txt: ")) == 0);
    return 0;
}

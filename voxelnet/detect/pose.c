#include "voxelnet/detect/pose.h"

#include <math.h>
#include <stdbool.h>

/* Its rows have a length of 1, and each is the cross product of the next two. */
static bool is_rotation(const double *pose)
{
    const double tolerance = 0.01;
    for (size_t i = 0; i < 3; i++) {
        const double *row = &pose[4 * i];
        const double *a = &pose[4 * ((i + 1) % 3)];
        const double *b = &pose[4 * ((i + 2) % 3)];
        double error = fabs(row[0] * row[0] + row[1] * row[1] + row[2] * row[2] - 1);
        for (size_t j = 0; j < 3; j++)
            error += fabs(a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3] - row[j]);
        if (!(error < tolerance))
            return false;
    }
    return true;
}

vn_status vn_pose_check(const double *pose, vn_error *error)
{
    const double farthest = 1e12;
    if (!(fabs(pose[3]) + fabs(pose[7]) + fabs(pose[11]) < farthest))
        return VN_FAIL(error, VN_BAD_INPUT, "the pose's position must be finite, and within %g m", farthest);
    if (!is_rotation(pose))
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "the pose's first three columns are not a rotation; give the 3x4 sensor-to-world matrix by rows");
    return VN_OK;
}

/* The positions are subtracted first, as they may be huge. */
vn_rigid_motion vn_pose_change(const vn_rigid_motion *from, const vn_rigid_motion *to)
{
    vn_rigid_motion result = {0};
    for (size_t i = 0; i < 3; i++) {
        for (size_t k = 0; k < 3; k++) {
            for (size_t j = 0; j < 3; j++)
                result.rows[i][j] += to->rows[k][i] * from->rows[k][j];
            result.rows[i][3] += to->rows[k][i] * (from->rows[k][3] - to->rows[k][3]);
        }
    }
    return result;
}

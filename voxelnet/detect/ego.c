/* A person within a vehicle's reach of the sensor fills about a hundredth of its view, whatever the lidar. A mirror
 * gives a few returns, which look like the head of someone who is otherwise under the lowest beam. */
#include "voxelnet/detect/ego.h"

#include "core/box.h"
#include "core/points.h"

static bool is_clutter(const vn_box *box, const vn_mounting *mounting, const vn_points *points)
{
    const float reach = 2.5F; /* metres */
    if (hypotf(box->x, box->y) > reach)
        return false;

    const size_t enough = points->count / 1000;
    const vn_box_interior interior = vn_box_interior_of(box);
    size_t inside = 0;
    for (size_t i = 0; i < points->count && inside < enough; i++) {
        const vn_point stored = vn_points_at(points, i);
        const vn_point point = vn_point_to_model(mounting, &stored);
        inside += vn_box_contains(&interior, &point);
    }
    return inside < enough;
}

void vn_drop_ego_clutter(vn_nms *found, const vn_mounting *mounting, const vn_points *points)
{
    size_t count = 0;
    for (size_t i = 0; i < found->count; i++)
        if (!is_clutter(&found->kept[i].detection.box, mounting, points))
            found->kept[count++] = found->kept[i];
    found->count = count;
}

#include "core/sensor.h"

#include <math.h>

vn_mounting vn_mounting_of(const vn_sensor *sensor)
{
    float c[3];
    float s[3];
    for (size_t axis = 0; axis < 3; axis++) {
        c[axis] = (float)cos(sensor->rotation[axis] * M_PI / 180);
        s[axis] = (float)sin(sensor->rotation[axis] * M_PI / 180);
    }

    return (vn_mounting){
        .rotation = {{c[2] * c[1], c[2] * s[1] * s[0] - s[2] * c[0], c[2] * s[1] * c[0] + s[2] * s[0]},
                     {s[2] * c[1], s[2] * s[1] * s[0] + c[2] * c[0], s[2] * s[1] * c[0] - c[2] * s[0]},
                     {-s[1], c[1] * s[0], c[1] * c[0]}},
        .lift = (float)(sensor->height - VN_MODEL_HEIGHT),
        .intensity_scale = (float)sensor->intensity_scale,
    };
}

vn_box vn_box_to_model(const vn_mounting *mounting, const vn_box *box)
{
    const float(*r)[3] = mounting->rotation;
    vn_point centre = vn_point_to_model(mounting, &(vn_point){box->x, box->y, box->z, 0});

    /* The level direction that lies in the sensor's upright plane through the heading. */
    float left_x = -sinf(box->yaw);
    float left_y = cosf(box->yaw);
    float upright = r[2][2] < 0 ? -1.0F : 1.0F;
    float yaw =
        atan2f(-upright * (r[0][0] * left_x + r[0][1] * left_y), upright * (r[1][0] * left_x + r[1][1] * left_y));

    return (vn_box){centre.x, centre.y, centre.z, box->length, box->width, box->height, yaw};
}

vn_box vn_box_to_sensor(const vn_mounting *mounting, const vn_box *box)
{
    const float(*r)[3] = mounting->rotation;
    float z = box->z - mounting->lift;
    float ahead_x = cosf(box->yaw);
    float ahead_y = sinf(box->yaw);

    vn_box moved = *box;
    moved.x = r[0][0] * box->x + r[1][0] * box->y + r[2][0] * z;
    moved.y = r[0][1] * box->x + r[1][1] * box->y + r[2][1] * z;
    moved.z = r[0][2] * box->x + r[1][2] * box->y + r[2][2] * z;
    moved.yaw = atan2f(r[0][1] * ahead_x + r[1][1] * ahead_y, r[0][0] * ahead_x + r[1][0] * ahead_y);
    return moved;
}

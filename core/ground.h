/* The ground under a scan. */
#ifndef VN_CORE_GROUND_H
#define VN_CORE_GROUND_H

#include <stdbool.h>

#include "core/sensor.h"

typedef enum {
    VN_GROUND_FOUND,
    VN_GROUND_TOO_FEW_POINTS,   /* that are finite, and from 0.5 to 64 m away */
    VN_GROUND_NO_LEVEL_SURFACE, /* as in a scan of walls, or from a sensor that is upside down */
} vn_ground_outcome;

/* The plane on which objects near and far stand, in the sensor's frame. */
typedef struct {
    vn_ground_outcome outcome; /* unless it was found, the rest is 0 */
    double up[3];              /* the unit normal */
    double height;             /* of the sensor, along the normal */
    bool indoors;              /* there is a ceiling over it, or walls all round */
} vn_ground_plane;

/* Looks within 35 degrees of what `sensor`'s rotation calls level, from 0.7 m above the sensor to 10 m below it,
 * whatever height is stated. `points` have been checked. Deterministic; allocates nothing; takes a bounded time, as it
 * reads a sample of the points. */
vn_ground_plane vn_ground_plane_of(const vn_points *points, const vn_sensor *sensor);

/* The same plane as z = level + slope_x * x + slope_y * y, in the model's frame. */
typedef struct {
    double level, slope_x, slope_y;
    double sensor_height; /* above the plane: the vn_sensor.height that would make `level` -VN_MODEL_HEIGHT */
    double rotation[3];   /* the vn_sensor.rotation that would make the slopes 0 */
    bool found;           /* if not, the rest is what the sensor states */
} vn_ground;

/* `cloud` is in the sensor's frame. */
vn_ground vn_ground_of(const vn_cloud *cloud, const vn_sensor *sensor);

double vn_ground_z(const vn_ground *ground, double x, double y);

/* Sets the roll and pitch that make `up`, a direction in the sensor's frame, the model's z. */
void vn_sensor_level(vn_sensor *sensor, const double up[3]);

#endif

/* A scan and its boxes from above, in the model's frame: forward is to the right. */
#ifndef VN_TOOLS_PICTURES_BIRDS_EYE_H
#define VN_TOOLS_PICTURES_BIRDS_EYE_H

#include "core/sensor.h"
#include "datasets/labels/labels.h"
#include "tools/pictures/canvas.h"

/* What a command's pictures have in common. */
typedef struct {
    vn_sensor sensor;
    const double *range;   /* as in a configuration, or NULL */
    vn_class_list classes; /* each has a colour; other names are written out */
} vn_setting;

/* Points and boxes are in the sensor's frame. */
typedef struct {
    const char *name;
    const char *remark; /* may be NULL */
    vn_cloud cloud;
    const vn_labels *labels, *found; /* either may be NULL */
} vn_sight;

enum {
    VN_TRAIL_POINTS = 30
};

/* Where a tracked object has been, latest first, in the sensor's frame. */
typedef struct {
    uint64_t id;
    size_t count;
    vn_point points[VN_TRAIL_POINTS];
} vn_trail;

/* With its title, axes and legend. `page` is at least 600 by 400. */
void vn_birds_eye_draw(const vn_canvas *canvas, vn_area page, const vn_setting *setting, const vn_sight *sight);

/* The same with a trail for each box that was found, and its id in place of its score; unless `trails` is NULL. */
void vn_birds_eye_draw_tracks(const vn_canvas *canvas, vn_area page, const vn_setting *setting, const vn_sight *sight,
                              const vn_trail *trails);

#endif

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

/* With its title, axes and legend. `page` is at least 600 by 400. */
void vn_birds_eye_draw(const vn_canvas *canvas, vn_area page, const vn_setting *setting, const vn_sight *sight);

#endif

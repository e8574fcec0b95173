/* What a sample of a split's frames says of the sensor that recorded them. */
#ifndef VN_DATASETS_CHECKS_SENSOR_SURVEY_H
#define VN_DATASETS_CHECKS_SENSOR_SURVEY_H

#include "core/sensor.h"
#include "datasets/dataset.h"

/* Medians over the frames, and NAN where they have nothing to say. */
typedef struct {
    vn_sensor fitted; /* the stated sensor, but for what the frames contradict */

    double radius;  /* in the scans' units: half of a scan's points lie this near to its middle */
    double offset;  /* of that middle from the origin */
    double height;  /* of the sensor above the ground, once the fitted rotation has levelled that */
    double tilt;    /* degrees between the stated up and the ground's */
    double bearing; /* degrees from x to the objects, if they lie to one side and outside the range; else 0 */
    double peak;    /* the highest intensity, as stored */
    bool upset;     /* the ground is too far from the stated level to be found from there */
} vn_sensor_survey;

/* `range` is the configuration's. */
vn_status vn_survey_sensor(const vn_split *split, const vn_sensor *stated, const double range[6],
                           vn_sensor_survey *survey, vn_error *error);

#endif

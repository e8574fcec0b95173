/* Where a scan's beams lie, so that its own points or another sensor's can be thinned to look like fewer beams'. */
#ifndef VN_DATASETS_AUGMENT_BEAMS_H
#define VN_DATASETS_AUGMENT_BEAMS_H

#include "core/random.h"
#include "datasets/sample.h"

enum {
    VN_BEAM_SECTORS = 24, /* narrow enough that a beam of a slightly tilted sensor stays level within one */
    VN_BEAM_BANDS = 160,  /* of elevation, each as thick as a beam of a 64-beam lidar */
};

typedef struct {
    float sensor_z;
    bool hit[VN_BEAM_SECTORS][VN_BEAM_BANDS];
} vn_beams;

void vn_beams_find(const vn_sample *sample, vn_beams *beams);

/* Whether the scan's sensor sent a beam that way. */
bool vn_beams_reach(const vn_beams *beams, const vn_point *point);

/* Leaves a dense scan with beams 0.7 to 2 degrees apart. One that has gaps between its beams already stays as it is. */
void vn_drop_beams(vn_random *random, vn_sample *sample);

#endif

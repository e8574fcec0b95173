#include "datasets/augment/beams.h"

#include <math.h>

/* Elevation is measured as a slope, in bands of about 0.4 degrees. The level is at the bottom of this one. */
static const float band_slope = 0.007F;
enum {
    LEVEL_BAND = 100
};

static float elevation_of(const vn_point *point, float sensor_z)
{
    return (point->z - sensor_z) / sqrtf(point->x * point->x + point->y * point->y) / band_slope + LEVEL_BAND;
}

/* The outermost bands take in all that lies beyond them. */
static size_t band_of(const vn_point *point, float sensor_z)
{
    return (size_t)fminf(fmaxf(elevation_of(point, sensor_z), 0), VN_BEAM_BANDS - 1);
}

static size_t sector_of(const vn_point *point)
{
    return (size_t)((atan2f(point->y, point->x) / (2 * (float)M_PI) + 1) * VN_BEAM_SECTORS) % VN_BEAM_SECTORS;
}

void vn_beams_find(const vn_sample *sample, vn_beams *beams)
{
    const size_t stride = 3; /* a beam leaves dozens of points in a sector */
    *beams = (vn_beams){.sensor_z = sample->sensor_z};
    for (size_t i = 0; i < sample->point_count; i += 1 + vn_mix(i) % stride) {
        const vn_point *point = &sample->points[i];
        if (vn_point_is_finite(point))
            beams->hit[sector_of(point)][band_of(point, beams->sensor_z)] = true;
    }
}

bool vn_beams_reach(const vn_beams *beams, const vn_point *point)
{
    return beams->hit[sector_of(point)][band_of(point, beams->sensor_z)];
}

/* By the 8 degrees under the level, where most objects are seen. */
static bool is_dense(const vn_beams *beams)
{
    const size_t bands = 20;
    size_t hit = 0;
    size_t looked_at = 0;
    for (size_t sector = 0; sector < VN_BEAM_SECTORS; sector++) {
        size_t own = 0;
        for (size_t band = LEVEL_BAND - bands; band < LEVEL_BAND; band++)
            own += beams->hit[sector][band];
        hit += own;
        looked_at += own ? bands : 0;
    }
    return 10 * hit > 7 * looked_at;
}

void vn_drop_beams(vn_random *random, vn_sample *sample)
{
    vn_beams beams;
    vn_beams_find(sample, &beams);
    if (!is_dense(&beams))
        return;

    const float spacing = (float)vn_random_uniform(random, 1.75, 5); /* in bands */
    const float phase = (float)vn_random_uniform(random, 0, 1);
    size_t kept = 0;
    for (size_t i = 0; i < sample->point_count; i++) {
        const float beam = elevation_of(&sample->points[i], sample->sensor_z) / spacing + phase;
        if ((beam - floorf(beam)) * spacing < 1)
            vn_sample_copy_point(sample, kept++, sample, i);
    }
    sample->point_count = kept;
}

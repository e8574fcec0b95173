/* Bare little-endian floats: four a point in KITTI and then a model's extra features; five in nuScenes, whose
 * last is the ring. Only the file's name says which, so the values
 * are looked over for signs of another width. */
#include <math.h>

#include "datasets/points/reading.h"

enum {
    KITTI_WIDTH = 4,
    NUSCENES_WIDTH = 5,
    LEAST_WIDTH = 3,
    MOST_WIDTH = 7,
    LEAST_SAMPLE = 120, /* floats; fewer resemble each other by chance */
    MOST_SAMPLE = 4096,
};

static const vn_scalar float32 = {'f', sizeof(float), false};

/* How much floats differ from those `width` before them, from 0 to 1. At the true width each meets its own kind. */
static double roughness(const char *data, size_t float_count, size_t width)
{
    double sum = 0;
    for (size_t i = MOST_WIDTH; i < float_count; i++) {
        double a = vn_scalar_read(float32, data + i * sizeof(float));
        double b = vn_scalar_read(float32, data + (i - width) * sizeof(float));
        double difference = fabs(a - b) / (fabs(a) + fabs(b));
        if (isfinite(difference))
            sum += difference;
    }
    return sum / (double)float_count;
}

/* The floats a point that the file seems to have: `named`, unless another width is clearly smoother. */
static size_t likely_width(const vn_bytes *bytes, size_t named)
{
    size_t sample = vn_min(bytes->size / sizeof(float), MOST_SAMPLE);
    if (sample < LEAST_SAMPLE)
        return named;

    const double clearly = 0.75;
    const char *middle = bytes->data + (bytes->size / sizeof(float) - sample) / 2 * sizeof(float);
    double least = clearly * roughness(middle, sample, named);
    size_t likely = named;
    for (size_t width = LEAST_WIDTH; width <= MOST_WIDTH; width++) {
        double candidate = bytes->size % (width * sizeof(float)) ? INFINITY : roughness(middle, sample, width);
        if (candidate < least) {
            least = candidate;
            likely = width;
        }
    }
    return likely;
}

/* Coordinates that land in the intensity are often negative, and halves of doubles are often astronomical. */
static bool has_odd_values(const vn_scan *scan)
{
    const float off_the_earth = 1e8F;
    size_t odd = 0;
    for (size_t i = 0; i < scan->count; i++) {
        const vn_point *point = &scan->points[i];
        odd += point->intensity < 0 || (isfinite(point->x) && fabsf(point->x) > off_the_earth);
    }
    return odd > scan->count / 10;
}

static vn_status parse_floats(const vn_reading *reading, size_t width, size_t extra_count, const char *remedy,
                              vn_error *error)
{
    const vn_bytes *bytes = reading->bytes;
    vn_record layout = vn_record_unnamed(float32, width, extra_count);
    if (bytes->size % layout.record_size)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: its size, %zu bytes, is not a whole number of points of %zu floats: the file is cut short, "
                       "or has another layout; %s",
                       reading->name, bytes->size, width, remedy);

    VN_TRY(vn_reading_decode(reading, &layout, bytes->size / layout.record_size, bytes->data, VN_BY_POINT, error));

    size_t likely = extra_count ? width : likely_width(bytes, width);
    if (likely != width)
        vn_notice(reading->reporter, "%s: the values are implausible as %zu floats a point, and look like %zu; %s",
                  reading->name, width, likely, remedy);
    else if (has_odd_values(reading->scan))
        vn_notice(reading->reporter,
                  "%s: the values are implausible as %zu floats a point: many intensities are negative or coordinates "
                  "huge; %s",
                  reading->name, width, remedy);
    return VN_OK;
}

vn_status vn_parse_kitti_bin(const vn_reading *reading, vn_error *error)
{
    const size_t extra_count = vn_extra_count(reading->extras);
    return parse_floats(
        reading, KITTI_WIDTH + extra_count, extra_count,
        "name it .pcd.bin if it has five floats a point, as in nuScenes, and save other layouts as .npy", error);
}

vn_status vn_parse_nuscenes_bin(const vn_reading *reading, vn_error *error)
{
    const bool wants_ring = reading->extras && vn_field_is(vn_field_of(reading->extras), "ring");
    return parse_floats(reading, NUSCENES_WIDTH, wants_ring,
                        "name it .bin alone if it has four floats a point, as in KITTI, and save other layouts as .npy",
                        error);
}

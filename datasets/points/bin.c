/* Bare numbers. The name promises little-endian floats: four a point in KITTI and then a model's extra features; five
 * in nuScenes, whose last is the ring. Converters keep the name and change the rest, so the values have the last word.
 */
#include <math.h>

#include "datasets/points/reading.h"

#define REMEDY "save it with numpy.save as .npy, which records the type and the shape"

enum {
    KITTI_WIDTH = 4,
    NUSCENES_WIDTH = 5,
    LEAST_WIDTH = 3,
    MOST_WIDTH = 7, /* beyond it there is padding, and the fourth value may be anything */
    MOST_LAG = 16,
    LEAST_SAMPLE = 120, /* values; fewer resemble each other by chance */
    MOST_SAMPLE = 4096,
    RUN = 64, /* of neighbours in a sample */
};

typedef struct {
    const char *data;
    vn_scalar type;
    size_t count;
} numbers;

static numbers numbers_in(const vn_bytes *bytes, vn_scalar type)
{
    return (numbers){bytes->data, type, bytes->size / type.size};
}

static double number_at(const numbers *all, size_t index)
{
    return vn_scalar_read(all->type, all->data + index * all->type.size);
}

/* The place of a sample's member among `count`. The sample's runs are spread evenly. */
static size_t sampled(size_t member, size_t count)
{
    return count <= MOST_SAMPLE ? member : member / RUN * (count / (MOST_SAMPLE / RUN)) + member % RUN;
}

static double wild_share(numbers all)
{
    const size_t sample = vn_min(all.count, MOST_SAMPLE);
    size_t wild = 0;
    for (size_t i = 0; i < sample; i++)
        wild += vn_is_wild(number_at(&all, sampled(i, all.count)));
    return (double)wild / (double)sample;
}

/* Halves of doubles, and floats with their bytes reversed, are often astronomical. */
static vn_scalar likely_type(const vn_bytes *bytes)
{
    static const vn_scalar types[] = {{'f', sizeof(float), false}, {'f', sizeof(double), false}, {'f', 4, true}};
    const double often = 0.05;
    if (bytes->size < LEAST_SAMPLE || wild_share(numbers_in(bytes, types[0])) < often)
        return types[0];

    for (size_t i = 1; i < VN_COUNT(types); i++)
        if (wild_share(numbers_in(bytes, types[i])) < often / 5)
            return types[i];
    return types[0];
}

/* The last 16 bits of a float32 are noise, or take few values. As a float16, noise is between 2^-10 and 2^10 five
 * times in eight, and a coordinate nearly always. Only one of each last byte counts, so repeats cannot weigh. */
static bool seems_float16(const vn_bytes *bytes)
{
    const numbers halves = numbers_in(bytes, (vn_scalar){'u', sizeof(uint16_t), false});
    bool seen[UINT8_MAX + 1] = {false};
    size_t distinct = 0;
    size_t moderate = 0;
    for (size_t i = 0; i < vn_min(halves.count / 2, MOST_SAMPLE); i++) {
        const unsigned bits = (unsigned)number_at(&halves, 2 * sampled(i, halves.count / 2));
        const int exponent = (int)(bits >> 10 & 31) - 15;
        if (!seen[bits & UINT8_MAX]) {
            seen[bits & UINT8_MAX] = true;
            distinct++;
            moderate += exponent >= -10 && exponent < 10;
        }
    }
    return distinct >= VN_COUNT(seen) / 4 && moderate > distinct - distinct / 16;
}

/* How much values differ from those some way before them, from 0 to 1. At the true width each meets its own kind. */
typedef struct {
    double mean, doubt;
} roughness;

static roughness roughness_at(const numbers *all, size_t lag)
{
    double sum = 0;
    double pairs = 0;
    for (size_t i = 0; i < vn_min(all->count - lag, MOST_SAMPLE); i++) {
        const size_t place = sampled(i, all->count - lag);
        const double a = number_at(all, place);
        const double b = number_at(all, place + lag);
        const double difference = fabs(a - b) / (fabs(a) + fabs(b));
        sum += isfinite(difference) ? difference : 0;
        pairs += isfinite(difference);
    }
    return (roughness){sum / fmax(pairs, 1), 1 / sqrt(fmax(pairs, 1))};
}

static bool is_clearly_smoother(roughness a, roughness b)
{
    return a.mean < 0.9 * b.mean - a.doubt - b.doubt;
}

static bool dips(const roughness *at, size_t lag, double ratio)
{
    return at[lag].mean < ratio * fmin(at[lag - 1].mean, at[lag + 1].mean);
}

typedef struct {
    size_t width;  /* 1 if a value's like is its neighbour, as when every x comes before every y */
    bool doubtful; /* there are values enough to show it, and they do not */
} pattern;

/* Beams that fire in turn make twice the width smoother than the width, but their values are still not unrelated. */
static pattern pattern_of(const numbers *all, size_t named)
{
    const double unrelated = 0.85;
    if (all->count < LEAST_SAMPLE)
        return (pattern){named, false};

    const size_t most = vn_max(MOST_LAG, named);
    roughness at[MOST_LAG + VN_COLUMN_ROLES];
    for (size_t lag = 1; lag <= most + 1; lag++)
        at[lag] = roughness_at(all, lag);

    size_t width = named;
    for (size_t lag = LEAST_WIDTH; lag <= most; lag++) {
        const bool repeats = lag % width == 0 && (width == named ? at[width].mean < unrelated : dips(at, width, 0.8));
        if (!repeats && is_clearly_smoother(at[lag], at[width]))
            width = lag;
    }

    const bool pairs_dip = at[2].mean + 2 * at[2].doubt < fmin(at[1].mean, at[3].mean);
    if (width == KITTI_WIDTH && pairs_dip && at[2].mean < at[width].mean + at[2].doubt)
        return (pattern){2, false};
    if (dips(at, width, 0.95))
        return (pattern){width, false};
    const roughness far = roughness_at(all, all->count / 2 / width * width);
    return (pattern){is_clearly_smoother(at[1], far) ? 1 : width, true};
}

static vn_status check_width(const vn_reading *reading, const numbers *all, size_t width, size_t named, vn_error *error)
{
    const size_t size = reading->bytes->size;
    if (width == 1)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: the values are implausible as points, and seem to be stored channels first, with every x "
                       "before every y; transpose it, or " REMEDY,
                       reading->name);
    if (width != named && (width < LEAST_WIDTH || width > MOST_WIDTH))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: the values are implausible as %zu floats a point, and repeat every %zu bytes, %s; " REMEDY,
                       reading->name, named, width * all->type.size,
                       width < LEAST_WIDTH ? "as float16 would" : "with fields that are unknown");

    /* Five floats a point have a name of their own. */
    if (width == NUSCENES_WIDTH && named == KITTI_WIDTH && size % (named * all->type.size))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: its size, %zu bytes, is not a whole number of points of 4 floats, and the values look like "
                       "5; name it .pcd.bin, as in nuScenes",
                       reading->name, size);
    if (size % (width * all->type.size))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: its size, %zu bytes, is not a whole number of points of %zu floats: the file is cut short, "
                       "or has another layout; if so, " REMEDY,
                       reading->name, size, width);
    return VN_OK;
}

static bool is_intensity_often_negative(const vn_scan *scan)
{
    size_t negative = 0;
    for (size_t i = 0; i < scan->count; i++)
        negative += scan->points[i].intensity < 0;
    return negative > scan->count / 10;
}

static vn_status parse_numbers(const vn_reading *reading, size_t named, size_t extra_count, vn_error *error)
{
    if (seems_float16(reading->bytes))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: the values are implausible as float32, and look like float16; " REMEDY,
                       reading->name);

    const numbers all = numbers_in(reading->bytes, likely_type(reading->bytes));
    const pattern found = pattern_of(&all, named);
    const size_t width = found.width;
    VN_TRY(check_width(reading, &all, width, named, error));

    const vn_record layout = vn_record_unnamed(all.type, width, extra_count);
    VN_TRY(vn_reading_decode(reading, &layout, all.count / width, all.data, VN_BY_POINT, error));
    VN_TRY(vn_reading_check_guess(reading, REMEDY, error));

    const bool is_one_sweep = width == KITTI_WIDTH && extra_count > 0; /* or else it was refused */
    const bool as_named = (width == named || is_one_sweep) && all.type.size == sizeof(float) && !all.type.big_endian;
    const bool negative = is_intensity_often_negative(reading->scan);
    if (negative && (found.doubtful || !as_named))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: the values are implausible as %zu floats a point: read as %zu, many intensities are "
                       "negative, so it has another layout; " REMEDY,
                       reading->name, named, width);
    if (!as_named)
        vn_notice(reading->reporter,
                  "%s: the values are implausible as %zu floats a point, and look like %zu of %sfloat%zu, so they are "
                  "read as that, starting with x, y, z%s",
                  reading->name, named, width, all.type.big_endian ? "big-endian " : "", 8 * all.type.size,
                  width > VN_COLUMN_INTENSITY ? " and intensity" : "");
    else if (negative)
        vn_notice(reading->reporter, "%s: many intensities are negative; if a point is not %zu floats, " REMEDY,
                  reading->name, named);
    return VN_OK;
}

vn_status vn_parse_kitti_bin(const vn_reading *reading, vn_error *error)
{
    const size_t extra_count = vn_extra_count(reading->extras);
    return parse_numbers(reading, KITTI_WIDTH + extra_count, extra_count, error);
}

vn_status vn_parse_nuscenes_bin(const vn_reading *reading, vn_error *error)
{
    const bool wants_ring = reading->extras && vn_field_is(vn_field_of(reading->extras), "ring");
    return parse_numbers(reading, NUSCENES_WIDTH, wants_ring, error);
}

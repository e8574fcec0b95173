#include "datasets/checks/sensor_survey.h"

#include <math.h>

#include "core/box.h"
#include "core/ground.h"
#include "core/memory.h"
#include "core/points.h"
#include "core/sensor_fit.h"
#include "datasets/checks/spread.h"
#include "datasets/labels/class_map.h"

enum {
    SAMPLED_FRAMES = 48
};

static const double degree = M_PI / 180;

/* Frames spread evenly over the split, read one at a time. */
typedef struct {
    const vn_split *split;
    size_t count;
    vn_point *points;
    vn_label *labels;
    vn_frame_summary about; /* this and the next are of the frame that was read last */
    vn_cloud cloud;
} sample;

static vn_status read_frame(sample *frames, size_t index, vn_error *error)
{
    size_t frame = index * vn_split_about(frames->split)->frame_count / frames->count;
    frames->about = vn_split_frame(frames->split, frame);
    frames->cloud = (vn_cloud){frames->points, .count = frames->about.point_count};
    VN_TRY(vn_split_read_labels(frames->split, frame, frames->labels, error));
    return vn_split_read_points(frames->split, frame, frames->points, error);
}

/* Organised clouds hold the origin where a ray had no return. */
static bool is_return(const vn_point *point)
{
    return point->x != 0 || point->y != 0;
}

static void measure_extent(const vn_cloud *cloud, vn_spread *radii, vn_spread *offsets)
{
    vn_spread xs = {0};
    vn_spread ys = {0};
    const vn_point *end = cloud->points + cloud->count;
    for (const vn_point *point = cloud->points; point < end; point++) {
        vn_spread_add(&xs, is_return(point) ? point->x : NAN);
        vn_spread_add(&ys, is_return(point) ? point->y : NAN);
    }

    const double x = vn_median(&xs);
    const double y = vn_median(&ys);
    vn_spread distances = {0};
    for (const vn_point *point = cloud->points; point < end; point++)
        vn_spread_add(&distances, is_return(point) ? hypot(point->x - x, point->y - y) : NAN);
    vn_spread_add(radii, vn_median(&distances));
    vn_spread_add(offsets, hypot(x, y));
}

static vn_status survey_values(sample *frames, vn_sensor_survey *survey, vn_error *error)
{
    vn_spread radii = {0};
    vn_spread offsets = {0};
    vn_spread scales = {0};
    bool informative = false;
    for (size_t i = 0; i < frames->count; i++) {
        VN_TRY(read_frame(frames, i, error));
        measure_extent(&frames->cloud, &radii, &offsets);
        if (frames->about.has_intensity && frames->cloud.count) {
            const vn_intensities seen = vn_intensities_of(&frames->cloud, &survey->fitted);
            informative |= vn_intensity_varies(&frames->cloud);
            survey->peak = fmax(survey->peak, seen.peak);
            if (seen.scale != survey->fitted.intensity_scale)
                vn_spread_add(&scales, seen.scale);
        }
    }

    survey->radius = vn_median(&radii);
    survey->offset = vn_median(&offsets);
    if (2 * scales.count > radii.count)
        survey->fitted.intensity_scale = vn_quantile(&scales, 0.9);
    if (!informative)
        survey->fitted.intensity_scale = VN_NO_INTENSITY;
    return VN_OK;
}

typedef struct {
    double share; /* of the scans with points, those in which ground was found */
    double height, up[3];
} usual_ground;

static vn_status find_ground(sample *frames, const vn_sensor *sensor, usual_ground *usual, vn_error *error)
{
    vn_spread heights = {0};
    vn_spread ups[3] = {0};
    size_t scans = 0;
    for (size_t i = 0; i < frames->count; i++) {
        VN_TRY(read_frame(frames, i, error));
        const vn_points points = vn_points_of(frames->cloud);
        const vn_ground_plane ground = vn_ground_plane_of(&points, sensor);
        scans += points.count > 0;
        if (ground.outcome != VN_GROUND_FOUND)
            continue;

        vn_spread_add(&heights, ground.height);
        for (size_t axis = 0; axis < 3; axis++)
            vn_spread_add(&ups[axis], ground.up[axis]);
    }

    *usual = (usual_ground){(double)heights.count / (double)vn_max(scans, 1),
                            vn_median(&heights),
                            {vn_median(&ups[0]), vn_median(&ups[1]), vn_median(&ups[2])}};
    return VN_OK;
}

/* Ground is found only within 35 degrees of level. So where there is none, other mountings are tried: upside down,
 * looking steeply down, and with a camera's axes. */
static vn_status search_ground(sample *frames, vn_sensor_survey *survey, usual_ground *ground, vn_error *error)
{
    static const double mountings[][3] = {{180, 0, 0}, {0, 40, 0}, {-90, 0, -90}, {90, 0, 0}};
    vn_sensor *sensor = &survey->fitted;
    VN_TRY(find_ground(frames, sensor, ground, error));
    for (size_t i = 0; i < VN_COUNT(mountings) && ground->share < 0.5; i++) {
        vn_sensor other = {
            sensor->intensity_scale, sensor->height, {mountings[i][0], mountings[i][1], mountings[i][2]}};
        usual_ground found;
        VN_TRY(find_ground(frames, &other, &found, error));
        if (found.share >= 0.75) {
            *sensor = other;
            *ground = found;
            survey->upset = true;
        }
    }
    return VN_OK;
}

static vn_status survey_ground(sample *frames, vn_sensor_survey *survey, vn_error *error)
{
    const double level_enough = 3; /* degrees: roads have camber and grade */
    vn_sensor *sensor = &survey->fitted;
    const vn_mounting stated = vn_mounting_of(sensor);
    usual_ground ground;
    VN_TRY(search_ground(frames, survey, &ground, error));
    if (ground.share < 0.5)
        return VN_OK;

    const double *up = ground.up;
    double cosine = 0;
    for (size_t axis = 0; axis < 3; axis++)
        cosine += up[axis] * stated.rotation[2][axis] / hypot(up[0], hypot(up[1], up[2]));

    survey->tilt = acos(fmax(fmin(cosine, 1), -1)) / degree;
    if (survey->tilt > level_enough) {
        vn_sensor_level(sensor, up);
        sensor->rotation[0] = vn_rounded(sensor->rotation[0], 1);
        sensor->rotation[1] = vn_rounded(sensor->rotation[1], 1);
    }

    survey->height = vn_rounded(ground.height, 2);
    if (fabs(survey->height - sensor->height) > 0.15)
        sensor->height = survey->height;
    return VN_OK;
}

static bool holds_a_point(const vn_box *box, const vn_cloud *cloud)
{
    const vn_box_interior interior = vn_box_interior_of(box);
    for (size_t i = 0; i < cloud->count; i++)
        if (vn_box_contains(&interior, &cloud->points[i]))
            return true;
    return false;
}

/* Boxes without points have no say: they may be in another frame than the scan. */
static vn_status survey_facing(sample *frames, const double range[6], vn_sensor_survey *survey, vn_error *error)
{
    const size_t boxes_per_frame = 32;
    const vn_mounting mounting = vn_mounting_of(&survey->fitted);
    double sum_x = 0; /* of unit vectors towards the objects */
    double sum_y = 0;
    size_t objects = 0;
    size_t outside = 0;
    for (size_t i = 0; i < frames->count; i++) {
        VN_TRY(read_frame(frames, i, error));
        for (size_t j = 0; j < vn_min(frames->about.label_count, boxes_per_frame); j++) {
            if (!vn_label_is_object(&frames->labels[j]) || !holds_a_point(&frames->labels[j].box, &frames->cloud))
                continue;
            const vn_box box = vn_box_to_model(&mounting, &frames->labels[j].box);
            sum_x += cosf(atan2f(box.y, box.x));
            sum_y += sinf(atan2f(box.y, box.x));
            outside += box.x < range[0] || box.x >= range[3] || box.y < range[1] || box.y >= range[4];
            objects++;
        }
    }

    double *yaw = &survey->fitted.rotation[2];
    if (objects >= 5 && hypot(sum_x, sum_y) > 0.7 * (double)objects && 5 * outside > objects)
        survey->bearing = 90 * round(atan2(sum_y, sum_x) / degree / 90);
    if (survey->bearing != 0)
        *yaw = -vn_wrap_angle(survey->bearing - *yaw, -180, 360) + 0.0;
    return VN_OK;
}

vn_status vn_survey_sensor(const vn_split *split, const vn_sensor *stated, const double range[6],
                           vn_sensor_survey *survey, vn_error *error)
{
    *survey = (vn_sensor_survey){.fitted = *stated, .height = NAN, .tilt = NAN, .peak = NAN};
    const vn_split_summary *about = vn_split_about(split);
    vn_pool pool = {0};
    sample frames = {.split = split,
                     .count = vn_min(about->frame_count, SAMPLED_FRAMES),
                     .points = vn_pool_take(&pool, about->max_points, sizeof(vn_point)),
                     .labels = vn_pool_take(&pool, about->max_labels, sizeof(vn_label))};

    vn_status status = vn_pool_status(&pool, error);
    if (status == VN_OK)
        status = survey_values(&frames, survey, error);
    if (status == VN_OK)
        status = survey_ground(&frames, survey, error);
    if (status == VN_OK)
        status = survey_facing(&frames, range, survey, error);
    vn_pool_free(&pool);
    return status;
}

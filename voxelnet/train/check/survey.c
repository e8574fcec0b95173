#include "voxelnet/train/check/survey.h"

#include <math.h>
#include <string.h>

#include "core/box.h"
#include "core/ground.h"
#include "core/points.h"
#include "datasets/labels/class_map.h"
#include "voxelnet/detect/sensor_check.h"
#include "voxelnet/detect/voxeliser.h"
#include "voxelnet/heads/learning.h"
#include "voxelnet/model/network.h"
#include "voxelnet/train/choice.h"

enum {
    STRIPS = 1024,         /* of half a metre along x, so that a box is held against few of a scan's points */
    BOXES_TO_WEIGH = 2000, /* for misreadings, or about that many */
};

typedef struct {
    const vn_split *split;
    vn_survey *survey;
    vn_class_list classes;
    vn_head head;
    vn_voxeliser voxeliser;
    size_t weigh_every; /* frames */

    /* The frame in hand. */
    const char *id;
    vn_mounting mounting;
    vn_label *labels;
    vn_point *stored;
    vn_point *points; /* in the model's frame, strip by strip */
    size_t first[STRIPS + 2];
    vn_ground ground;
} surveyor;

static void note_if(bool seen, vn_cases *cases, const char *id)
{
    cases->count += seen;
    for (size_t i = 0; seen && i < VN_COUNT(cases->frames) && cases->frames[i] != id; i++) {
        if (!cases->frames[i]) {
            cases->frames[i] = id;
            break;
        }
    }
}

/* The outermost strips also have all that is farther out, or no number. */
static size_t strip_of(float x)
{
    return (size_t)fminf(fmaxf(2 * x + STRIPS / 2.0F, 0), STRIPS - 1);
}

static size_t bearing_of(float x, float y)
{
    return (size_t)(VN_BEARINGS * (1 + atan2f(y, x) / (2 * M_PI))) % VN_BEARINGS;
}

static void survey_bearings(const surveyor *s, size_t count)
{
    const size_t every = 17;
    for (size_t i = 0; i < count; i += every) {
        const vn_point point = vn_point_to_model(&s->mounting, &s->stored[i]);
        const vn_box place = {.x = point.x, .y = point.y, .z = point.z};
        if (vn_point_is_finite(&point) && hypotf(point.x, point.y) > 1 && vn_box_is_in_range(s->head.config, &place))
            s->survey->points_towards[bearing_of(s->stored[i].x, s->stored[i].y)]++;
    }
}

static void sort_into_strips(surveyor *s, size_t count)
{
    memset(s->first, 0, sizeof s->first);
    for (size_t i = 0; i < count; i++) {
        s->stored[i] = vn_point_to_model(&s->mounting, &s->stored[i]);
        s->first[strip_of(s->stored[i].x) + 2]++;
    }
    for (size_t strip = 2; strip < VN_COUNT(s->first); strip++)
        s->first[strip] += s->first[strip - 1];
    for (size_t i = 0; i < count; i++)
        s->points[s->first[strip_of(s->stored[i].x) + 1]++] = s->stored[i];
}

static size_t count_above(const surveyor *s, const vn_box *box, double lowest)
{
    const vn_box_interior interior = vn_box_interior_of(box);
    const float reach = hypotf(box->length, box->width) / 2;
    const vn_point *end = s->points + s->first[strip_of(box->x + reach) + 1];
    size_t count = 0;
    for (const vn_point *point = s->points + s->first[strip_of(box->x - reach)]; point < end; point++)
        count += fabsf(point->y - box->y) <= reach && point->z > lowest && vn_box_contains(&interior, point);
    return count;
}

static size_t count_off_ground(const void *scan, const vn_box *stated)
{
    const surveyor *s = scan;
    const vn_box box = vn_box_to_model(&s->mounting, stated);
    double clearance = fmin(0.25, box.height / 4);
    return count_above(s, &box, s->ground.found ? vn_ground_z(&s->ground, box.x, box.y) + clearance : -INFINITY);
}

static void survey_object(const surveyor *s, const vn_object *object, size_t points)
{
    const vn_config *config = s->head.config;
    vn_class_survey *class = &s->survey->classes[object->class_index];
    bool in_range = vn_box_is_in_range(config, &object->box);
    class->in_range += in_range;
    note_if(!in_range, &class->out_of_range, s->id);
    note_if(object->box.x < fmin(config->range[0], 0), &class->behind, s->id);
    note_if(points == 0, &class->empty, s->id);
    note_if(in_range && !vn_head_suits(&s->head, object), &class->unmatched, s->id);
    vn_spread_add(&class->points, (double)points);
}

static bool repeats_an_earlier(const vn_label *labels, const vn_label *label)
{
    for (const vn_label *other = labels; other < label; other++)
        if (fabsf(other->box.x - label->box.x) < label->box.width && vn_label_is_object(other) &&
            vn_box_iou_3d(&other->box, &label->box) > 0.9)
            return true;
    return false;
}

static void survey_label(const surveyor *s, const vn_label *label, bool weighed)
{
    const float near = 30; /* metres within which the ground is a plane */
    vn_survey *survey = s->survey;
    const vn_object object = {vn_box_to_model(&s->mounting, &label->box),
                              .class_index = vn_class_find(&s->classes, label->name)};
    const vn_box *box = &object.box;
    size_t points = count_above(s, box, -INFINITY);
    if (object.class_index < s->classes.count)
        survey_object(s, &object, points);

    note_if(points > 0, &survey->filled, s->id);
    note_if(repeats_an_earlier(s->labels, label), &survey->doubled, s->id);
    vn_spread_add(&survey->heights, box->height);
    survey->boxes_towards[bearing_of(label->box.x, label->box.y)]++;

    const bool oblong = vn_is_oblong(box->length, box->width);
    note_if(oblong, &survey->oblong, s->id);
    vn_spread_add(&survey->yaws, oblong ? label->box.yaw : NAN);
    if (s->ground.found && hypotf(box->x, box->y) < near) {
        double gap = box->z - box->height / 2 - vn_ground_z(&s->ground, box->x, box->y);
        vn_spread_add(&survey->gaps, gap);
        note_if(fabs(gap) > VN_GROUND_TOLERANCE, &survey->off_ground, s->id);
    }

    const vn_point_counter counter = {count_off_ground, s};
    for (size_t i = 0; weighed && i < VN_MISREADINGS; i++)
        note_if(vn_misreading_weigh(i, &label->box, &counter, &survey->evidence[i]), &survey->misread[i], s->id);
}

static void survey_points(surveyor *s, const vn_cloud *cloud)
{
    vn_point_counts counts = {0};
    vn_voxeliser_clear(&s->voxeliser);
    vn_voxeliser_add(&s->voxeliser, cloud, s->voxeliser.limits.scan_voxels, &counts);

    vn_survey *survey = s->survey;
    survey->points.read += counts.read;
    survey->points.used += counts.used;
    survey->points.not_finite += counts.not_finite;
    survey->points.out_of_range += counts.out_of_range;
    survey->points.voxel_full += counts.voxel_full;
    survey->points.thinned += counts.thinned;
    note_if(counts.read == counts.not_finite, &survey->empty_scans, s->id);
    note_if(counts.out_of_range && !counts.used, &survey->scans_out_of_range, s->id);
    note_if(counts.thinned > 0, &survey->thinned_scans, s->id);
}

static vn_status survey_frame(surveyor *s, size_t frame, vn_error *error)
{
    const vn_frame_summary about = vn_split_frame(s->split, frame);
    VN_TRY(vn_split_read_points(s->split, frame, s->stored, error));
    VN_TRY(vn_split_read_labels(s->split, frame, s->labels, error));

    const vn_cloud cloud = {s->stored, .count = about.point_count};
    s->id = about.id;

    const vn_points points = vn_points_of(cloud);
    vn_sensor sensor;
    vn_config_mount(s->head.config, &points, &sensor);
    s->mounting = s->voxeliser.mounting = vn_mounting_of(&sensor);
    s->ground = vn_ground_of(&cloud, &sensor);
    survey_points(s, &cloud);
    survey_bearings(s, cloud.count);
    sort_into_strips(s, cloud.count);

    bool has_objects = false;
    for (const vn_label *label = s->labels; label < s->labels + about.label_count; label++) {
        has_objects |= vn_label_is_object(label);
        if (vn_label_is_object(label))
            survey_label(s, label, frame % s->weigh_every == 0);
    }
    note_if(!has_objects, &s->survey->without_objects, s->id);
    return VN_OK;
}

static size_t label_count(const vn_split *split)
{
    size_t count = 0;
    for (size_t frame = 0; frame < vn_split_about(split)->frame_count; frame++)
        count += vn_split_frame(split, frame).label_count;
    return count;
}

vn_status vn_survey_frames(const vn_split *split, const vn_config *config, const vn_reporter *reporter,
                           vn_survey *survey, vn_error *error)
{
    const vn_split_summary *about = vn_split_about(split);
    vn_pool pool = {0};
    surveyor s = {.split = split,
                  .survey = survey,
                  .classes = vn_classes_of(config),
                  .weigh_every = 1 + label_count(split) / BOXES_TO_WEIGH,
                  .labels = vn_pool_take(&pool, about->max_labels, sizeof(vn_label)),
                  .stored = vn_pool_take(&pool, about->max_points, sizeof(vn_point)),
                  .points = vn_pool_take(&pool, about->max_points, sizeof(vn_point))};
    const vn_voxeliser_limits limits = vn_voxeliser_limits_of(config, 1, about->max_points);
    vn_voxeliser_reserve(&s.voxeliser, config, &config->sensor, &limits, &pool);

    vn_network network;
    vn_status status = vn_network_build(&network, config, error);
    if (status == VN_OK) {
        s.head = vn_network_head(&network, config);
        status = vn_pool_status(&pool, error);
    }
    for (size_t frame = 0; status == VN_OK && frame < about->frame_count; frame++) {
        status = survey_frame(&s, frame, error);
        vn_progress(reporter, "checking", frame + 1, about->frame_count);
    }

    vn_network_free(&network);
    vn_pool_free(&pool);
    return status;
}

#include "datasets/preflight.h"

#include <stdlib.h>
#include <string.h>

#include "core/sensor_fit.h"
#include "datasets/checks/census.h"
#include "datasets/split.h"

vn_listing vn_class_listing(const vn_class_list *names)
{
    vn_listing list = {0};
    for (size_t i = 0; i < names->count; i++)
        vn_listing_add(&list, "%s", names->names[i]);
    return list;
}

vn_status vn_preflight_labels(const vn_split *split, const vn_class_list *classes, const vn_reporter *reporter,
                              vn_error *error)
{
    vn_census *census = NULL;
    VN_TRY(vn_census_take(&(vn_sample_set){split, .sensor = VN_KITTI_SENSOR}, classes, &census, error));
    const size_t objects = census->objects;
    const size_t matched = census->wanted;
    const vn_error others = vn_census_listing(census, classes->count);
    free(census);

    if (objects == 0)
        vn_notice(reporter, "the training frames have no labelled objects, and train as background");
    else if (matched == 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "no label matches a class, so there is nothing to learn; name the labels' classes with "
                       "--classes A,B,C, or rename them with --class-map. The classes are %s; the labels are %s",
                       vn_class_listing(classes).text, others.message);
    else if (matched < objects)
        vn_notice(reporter, "labels that match no class train as background: %s", others.message);
    return VN_OK;
}

static vn_status mark_rules(const vn_split *split, bool taken[VN_MAX_CLASS_RULES + 1], vn_error *error)
{
    vn_label *labels = vn_allocate(split->summary.max_labels, sizeof *labels, error);
    vn_status status = labels ? VN_OK : VN_NO_MEMORY;
    for (size_t frame = 0; status == VN_OK && frame < vn_split_count(split); frame++) {
        status = split->kind->read_labels(split, frame, labels, error);
        for (size_t i = 0; status == VN_OK && i < vn_split_frame(split, frame).label_count; i++)
            taken[vn_class_map_apply(&split->class_map, &labels[i])] = true;
    }
    free(labels);
    return status;
}

static size_t first_with_map_of(vn_split *const *splits, size_t index)
{
    size_t first = 0;
    while (memcmp(&splits[first]->class_map, &splits[index]->class_map, sizeof(vn_class_map)) != 0)
        first++;
    return first;
}

vn_status vn_preflight_class_maps(vn_split *const *splits, size_t count, const vn_reporter *reporter, vn_error *error)
{
    for (size_t first = 0; first < count; first++) {
        const vn_class_map *map = &splits[first]->class_map;
        if (map->count == 0 || first_with_map_of(splits, first) != first)
            continue;

        bool taken[VN_MAX_CLASS_RULES + 1] = {false};
        for (size_t i = first; i < count; i++)
            if (first_with_map_of(splits, i) == first)
                VN_TRY(mark_rules(splits[i], taken, error));

        vn_listing idle = {0};
        for (size_t rule = 0; rule < map->count; rule++)
            if (!taken[rule])
                vn_listing_add(&idle, "%s=%s", map->rules[rule].from, map->rules[rule].to);
        if (idle.text[0])
            vn_notice(reporter, "rules of the class map that rename no label in these frames: %s", idle.text);
    }
    return VN_OK;
}

vn_status vn_preflight_sensor(const vn_sample_set *set, vn_point *points, const vn_reporter *reporter, vn_error *error)
{
    const vn_split *split = set->split;
    for (size_t frame = 0; frame < vn_split_about(split)->frame_count; frame++) {
        vn_frame_summary about = vn_split_frame(split, frame);
        if (about.point_count == 0)
            continue;

        VN_TRY(vn_split_read_points(split, frame, points, error));
        vn_sensor_warnings sent = {set->estimated.height, set->estimated.intensity_scale, set->estimated.tilt};
        vn_sensor_check(&set->sensor, about.id, &(vn_cloud){points, .count = about.point_count}, about.has_intensity,
                        &sent, reporter);
        break;
    }
    return VN_OK;
}

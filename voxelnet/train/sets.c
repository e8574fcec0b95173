#include "voxelnet/train/sets.h"

#include "datasets/borrowed.h"
#include "datasets/checks/leaks.h"
#include "voxelnet/detect/sensor_check.h"

static vn_status check_set(const vn_training_set *set, bool first, vn_error *error)
{
    const double heaviest = 1000;
    VN_TRY(VN_CHECK_RESERVED(set, error));
    if (!set->dataset)
        return VN_FAIL(error, VN_BAD_INPUT, "it has no data set");
    if (!(set->weight >= 0 && set->weight <= heaviest))
        return VN_FAIL(error, VN_BAD_INPUT, "its weight is %g, and must be from 0 to %g", set->weight, heaviest);
    if (!isfinite(set->sector[0] + set->sector[1]) || (set->sensor && !vn_sensor_is_possible(set->sensor)))
        return VN_FAIL(error, VN_BAD_INPUT, "its sector and sensor must be finite, and its intensity_scale above 0");
    if ((unsigned)set->gives > VN_GIVES_OBJECTS || (first && set->gives == VN_GIVES_OBJECTS))
        return VN_FAIL(error, VN_BAD_INPUT, "it must give frames, objects or both; and the first must give frames");
    return VN_OK;
}

vn_status vn_sets_check(const vn_training_data *data, vn_error *error)
{
    if (!data->set_count)
        return data->dataset ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "data needs a data set");
    if (!data->sets || data->dataset || data->split || data->paste_from)
        return VN_FAIL(error, VN_BAD_INPUT, "several sets take the place of a data set, --split and --paste-from");
    if (data->set_count > VN_MAX_SETS)
        return VN_FAIL(error, VN_BAD_INPUT, "there are %zu sets; the limit is %d", data->set_count, VN_MAX_SETS);

    for (size_t i = 0; i < data->set_count; i++) {
        if (check_set(&data->sets[i], i == 0, error) != VN_OK) {
            vn_error_prefix(error, "sets[%zu]", i);
            return VN_BAD_INPUT;
        }
    }
    return VN_OK;
}

/* Scans that hold only objects have no ground to find, and ground-truth sampling stands each object anew. */
static void add(vn_training_sets *sets, const vn_training_set *set, const vn_config *config)
{
    const bool gives_frames = set->gives != VN_GIVES_OBJECTS;
    vn_sensor_parts estimated = set->sensor ? (vn_sensor_parts){0} : vn_config_estimated(config);
    estimated.height &= gives_frames;
    estimated.tilt &= gives_frames;

    vn_sensor sensor = set->sensor ? *set->sensor : config->sensor;
    if (!vn_config_uses_intensity(config))
        sensor.intensity_scale = VN_NO_INTENSITY;

    sets->items[sets->count] = (vn_sample_set){
        .split = sets->splits[sets->count],
        .data = set->dataset,
        .sensor = sensor,
        .estimated = estimated,
        .sector = {set->sector[0], set->sector[1]},
        .weight = gives_frames ? set->weight + (set->weight == 0) : 0,
        .gives_objects = set->gives != VN_GIVES_FRAMES,
        .own_sensor = set->sensor != NULL,
    };
    sets->count++;
}

vn_status vn_sets_open(const vn_training_options *options, const vn_config *config, vn_split_request request,
                       bool samples_objects, vn_training_sets *sets, vn_error *error)
{
    const vn_training_data *data = options->data;
    if (!data) {
        VN_TRY(vn_split_of_scans(options->scans, options->scan_count,
                                 vn_scale_is_stated(config) ? &config->sensor : NULL, config->extra_features,
                                 &sets->splits[0], error));
        add(sets, &(vn_training_set){0}, config);
        return VN_OK;
    }

    const vn_training_set plain[] = {
        {data->dataset, data->split, .gives = data->paste_from ? VN_GIVES_FRAMES : VN_GIVES_BOTH},
        {data->paste_from, .gives = VN_GIVES_OBJECTS},
    };
    const vn_training_set *given = data->set_count ? data->sets : plain;
    const size_t count = data->set_count ? data->set_count : 1 + (data->paste_from != NULL);
    for (const vn_training_set *set = given; set < given + count; set++) {
        if (set->gives == VN_GIVES_OBJECTS && !samples_objects)
            continue;

        request.name = set->split;
        VN_TRY(vn_dataset_select(set->dataset, &request, &sets->splits[sets->count], error));
        add(sets, set, config);
    }
    return VN_OK;
}

void vn_sets_close(vn_training_sets *sets)
{
    for (size_t i = 0; i < sets->count; i++)
        vn_split_close(sets->splits[i]);
    vn_split_close(sets->withheld);
}

vn_status vn_sets_withhold(vn_training_sets *sets, const char *name, vn_error *error)
{
    for (vn_sample_set *set = sets->items; set < sets->items + sets->count; set++) {
        if (set->weight > 0)
            continue;
        if (!sets->withheld)
            VN_TRY(vn_dataset_select(sets->items[0].data, &(vn_split_request){.name = name, .may_be_empty = true},
                                     &sets->withheld, error));
        set->withheld = sets->withheld;
    }
    return VN_OK;
}

/* Another data set may have the same ids for other frames, and other ids for the same. */
vn_status vn_sets_overlap(const vn_training_sets *sets, const vn_split *val, size_t *count, vn_error *error)
{
    *count = vn_split_overlap(sets->splits[0], val);
    for (size_t i = 1; i < sets->count && *count == 0; i++)
        if (sets->items[i].weight > 0)
            VN_TRY(vn_count_shared_scans(val, sets->splits[i], count, error));
    return VN_OK;
}

size_t vn_sets_epoch_frames(const vn_training_sets *sets)
{
    size_t frames = 0;
    for (size_t i = 0; i < sets->count; i++)
        frames += vn_share_of_epoch(&sets->items[i]);
    return frames;
}

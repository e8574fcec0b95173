#include "voxelnet/train/check/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "voxelnet/heads/head.h"
#include "voxelnet/train/check/survey.h"
#include "voxelnet/train/choice.h"

static void fit_anchor(const vn_census_row *row, vn_class_config *class)
{
    for (size_t axis = 0; axis < 3; axis++)
        class->size[axis] = fmax(vn_rounded(vn_median(&row->size[axis]), 2), 0.01);
    class->z = vn_rounded(vn_median(&row->centre[2]), 2);
}

bool vn_anchor_suits(const vn_class_config *class, const vn_census_row *row, double ratio)
{
    for (size_t axis = 0; axis < 3; axis++)
        if (fabs(log(vn_median(&row->size[axis]) / class->size[axis])) > log(ratio))
            return false;
    return fabs(vn_median(&row->centre[2]) - class->z) <= fmax(vn_median(&row->size[2]) / 2, VN_GROUND_TOLERANCE);
}

static double footprint_gap(const vn_class_config *a, const vn_class_config *b)
{
    return fabs(log(a->size[0] * a->size[1] / (b->size[0] * b->size[1])));
}

static const vn_class_config *nearest_in_footprint(const vn_class_config *class, const vn_config *config)
{
    const vn_class_config *nearest = config->classes;
    for (const vn_class_config *other = nearest; other < config->classes + config->class_count; other++)
        if (footprint_gap(other, class) < footprint_gap(nearest, class))
            nearest = other;
    return nearest;
}

/* The thresholds are the paper's: for cars, and for what is so small that the anchors' spacing costs it overlap. The
 * quality loss wants lower ones, which the configuration's own classes have. */
static vn_class_config class_for(const vn_census_row *row, const vn_config *config)
{
    vn_class_config class = {.paste_up_to = vn_min(config->classes[0].paste_up_to, 10)};
    memcpy(class.name, row->name, VN_NAME_SIZE);
    fit_anchor(row, &class);

    const vn_class_config *like = nearest_in_footprint(&class, config);
    class.task = like->task;

    bool large = class.size[0] * class.size[1] > 3;
    class.positive_iou = large ? 0.6 : 0.5;
    class.negative_iou = large ? 0.45 : 0.35;
    if (config->loss.kind == VN_QUALITY_LOSS) {
        class.positive_iou = like->positive_iou;
        class.negative_iou = like->negative_iou;
    }
    return class;
}

void vn_config_take_classes(vn_config *config, const vn_class_config *classes, size_t count)
{
    const vn_config before = *config;
    const vn_class_list known = vn_classes_of(config);
    memset(config->classes, 0, sizeof config->classes);
    config->class_count = count;
    for (size_t i = 0; i < count; i++) {
        size_t place = vn_class_find(&known, classes[i].name);
        config->classes[i] = place < known.count ? before.classes[place] : classes[i];
    }
}

static vn_status take_rows(const vn_census *census, size_t count, vn_config *config, vn_error *error)
{
    if (census->objects == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "the training frames have no labelled objects to fit classes to");

    vn_class_config classes[VN_MAX_CLASSES];
    for (size_t i = 0; i < count; i++) {
        if (census->rows[i].count == 0)
            return VN_FAIL(error, VN_BAD_INPUT, "--classes: the training frames have no \"%s\"; their labels are %s",
                           census->rows[i].name, vn_census_listing(census, 0).message);
        classes[i] = class_for(&census->rows[i], config);
    }
    vn_config_take_classes(config, classes, count);
    return VN_OK;
}

/* Holds fitted values to the limits of typed ones, or else a model would be saved that cannot be read. */
static vn_status verify(vn_config *config, vn_error *error)
{
    char *text = vn_config_print(config, false, error);
    vn_status status = text ? vn_config_parse(text, strlen(text), config, error) : VN_NO_MEMORY;
    if (status == VN_BAD_INPUT)
        vn_error_prefix(error, "no configuration fits these labels, which must be in metres from the sensor");
    free(text);
    return status;
}

vn_status vn_fit_new_classes(const vn_sample_set *set, const vn_class_list *names, vn_config *config, vn_error *error)
{
    vn_census *census = NULL;
    VN_TRY(vn_census_take(set, names, &census, error));
    vn_status status = take_rows(census, names->count, config, error);
    free(census);
    return status == VN_OK ? verify(config, error) : status;
}

/* Along one axis, where the objects lie, but for strays. Far objects stray in height most, with the road. */
static void extent_of(const vn_census *census, size_t rows, size_t axis, double *low, double *high)
{
    const double strays = axis == 2 ? 0.04 : 0.005;
    *low = INFINITY;
    *high = -INFINITY;
    for (const vn_census_row *row = census->rows; row < census->rows + rows; row++) {
        double reach = axis == 2 ? 0 : fmax(vn_median(&row->size[0]), vn_median(&row->size[1])) / 2;
        *low = fmin(*low, vn_quantile(&row->centre[axis], strays) - reach);
        *high = fmax(*high, vn_quantile(&row->centre[axis], 1 - strays) + reach);
    }
}

/* From above, the range reaches from the sensor to a little past the objects. Where they lie on both sides, it is
 * chance which side has the farthest, so both get as much; and a square if they lie all round. */
static void fit_area(const vn_census *census, vn_config *config)
{
    double *lower = config->range;
    double *upper = config->range + 3;
    bool all_round = true;
    for (size_t axis = 0; axis < 2; axis++) {
        double low = 0;
        double high = 0;
        extent_of(census, config->class_count, axis, &low, &high);
        lower[axis] = low < 0 ? floor(1.05 * low) : 0;
        upper[axis] = high > 0 ? ceil(1.05 * high) : 0;

        const double reach = fmax(-lower[axis], upper[axis]);
        if (fmin(-lower[axis], upper[axis]) > reach / 6 || (axis == 1 && config->augmentation.mirror)) {
            lower[axis] = -reach;
            upper[axis] = reach;
        } else {
            all_round = false;
        }
    }

    if (all_round) {
        upper[0] = upper[1] = fmax(upper[0], upper[1]);
        lower[0] = lower[1] = -upper[0];
    } else if (config->augmentation.turn > 1) {
        config->augmentation.turn = 0.785; /* more would swap the labelled side for one that is not */
    }
}

/* The shapes of the weights depend on the range's height, and what they have learnt on where it starts. */
static void fit_height(const vn_census *census, bool fine_tuning, vn_config *config)
{
    double *lower = &config->range[2];
    double *upper = &config->range[5];
    bool holds_each_class = true;
    for (const vn_census_row *row = census->rows; row < census->rows + config->class_count; row++)
        holds_each_class &= vn_median(&row->centre[2]) >= *lower && vn_median(&row->centre[2]) < *upper;
    if (fine_tuning && holds_each_class)
        return;

    double low = 0;
    double high = 0;
    extent_of(census, config->class_count, 2, &low, &high);
    const double height = fmax(*upper - *lower, ceil(high - low));
    *lower = fmin(fmax(*lower, ceil((high - height) * 10) / 10), floor(low * 10) / 10);
    *upper = *lower + height;
}

static size_t most_classes(const vn_config *config)
{
    vn_config trial = *config;
    trial.class_count = VN_MAX_CLASSES;
    while (vn_head_channel_count(&trial) > VN_MAX_CHANNELS)
        trial.class_count--;
    return trial.class_count;
}

vn_status vn_fit_all(const vn_split *split, const vn_fit_request *request, vn_config *config, vn_error *error)
{
    const vn_class_list *names = request->names;
    vn_census *census = NULL;
    const vn_sample_set set = vn_set_for(split, config);
    VN_TRY(vn_census_take(&set, names, &census, error));
    size_t count = names->count ? names->count : vn_min(census->row_count, most_classes(config));
    vn_status status = take_rows(census, count, config, error);
    for (size_t i = 0; status == VN_OK && i < config->class_count; i++)
        if (!request->fine_tuning || !vn_anchor_suits(&config->classes[i], &census->rows[i], VN_ANCHOR_RATIO))
            fit_anchor(&census->rows[i], &config->classes[i]);
    if (status == VN_OK && !request->keep_range) {
        fit_area(census, config);
        fit_height(census, request->fine_tuning, config);
    }
    free(census);
    return status == VN_OK ? verify(config, error) : status;
}

#include "datasets/preflight.h"

#include <stdio.h>
#include <string.h>

#include "core/sensor_fit.h"

enum {
    LISTED_NAMES = 12
};

/* The labels of a split, by whether they match a class. */
typedef struct {
    size_t matched, unmatched;
    vn_class_list names;             /* the first LISTED_NAMES that do not */
    size_t counts[LISTED_NAMES + 1]; /* of those, and then of all the others */
} census;

static void count_label(census *tally, const vn_class_list *classes, const vn_label *label)
{
    if (vn_class_find(classes, label->name) < classes->count) {
        tally->matched++;
        return;
    }

    size_t place = vn_class_find(&tally->names, label->name);
    if (place == tally->names.count && place < LISTED_NAMES)
        memcpy(tally->names.names[tally->names.count++], label->name, VN_NAME_SIZE);
    tally->counts[place]++;
    tally->unmatched++;
}

vn_error vn_class_listing(const vn_class_list *names, const size_t *counts)
{
    vn_error list = {""};
    for (size_t i = 0; i < names->count; i++) {
        const vn_error before = list;
        char count[32] = "";
        if (counts)
            snprintf(count, sizeof count, " (%zu)", counts[i]);
        vn_error_set(&list, "%s%s%s%s", before.message, i ? ", " : "", names->names[i], count);
    }
    return list;
}

vn_status vn_preflight_labels(const vn_sample_reader *reader, const vn_reporter *reporter, vn_error *error)
{
    census tally = {0};
    for (size_t frame = 0; frame < vn_split_about(reader->split)->frame_count; frame++) {
        VN_TRY(vn_split_read_labels(reader->split, frame, reader->labels, error));
        for (size_t i = 0; i < vn_split_frame(reader->split, frame).label_count; i++)
            if (!reader->labels[i].dont_care)
                count_label(&tally, &reader->classes, &reader->labels[i]);
    }

    vn_error unknown = vn_class_listing(&tally.names, tally.counts);
    const char *others = tally.counts[LISTED_NAMES] ? " and others" : "";
    if (tally.matched == 0 && tally.unmatched > 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "no label matches a class, so there is nothing to learn; name the labels' classes with "
                       "--classes A,B,C, which fits their anchors. The classes are %s; the labels are %s%s",
                       vn_class_listing(&reader->classes, NULL).message, unknown.message, others);

    if (tally.unmatched > 0)
        vn_notice(reporter, "labels that match no class train as background: %s%s", unknown.message, others);
    else if (tally.matched == 0)
        vn_notice(reporter, "the training frames have no labelled objects, and train as background");
    return VN_OK;
}

vn_status vn_preflight_sensor(const vn_split *split, const vn_sensor *sensor, vn_point *points,
                              const vn_reporter *reporter, vn_error *error)
{
    for (size_t frame = 0; frame < vn_split_about(split)->frame_count; frame++) {
        vn_frame_summary about = vn_split_frame(split, frame);
        if (about.point_count == 0)
            continue;

        VN_TRY(vn_split_read_points(split, frame, points, error));
        vn_sensor_check(sensor, about.id, &(vn_cloud){points, about.point_count}, about.has_intensity,
                        &(vn_sensor_warnings){0}, reporter);
        break;
    }
    return VN_OK;
}

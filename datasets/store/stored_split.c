/* A split is its cache file, less the frames that could not be read. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/outliers.h"
#include "core/random.h"
#include "datasets/labels/nuscenes.h"
#include "datasets/split.h"
#include "datasets/store/pack.h"

enum {
    WARNINGS_SHOWN = 3, /* what is odd about one scan is mostly odd about all */
    PROBLEMS_SHOWN = 10,
};

typedef struct {
    vn_split split;
    vn_cache cache;
    uint8_t shelf;
} stored_split;

static stored_split *stored(const vn_split *split)
{
    return (stored_split *)split;
}

static const vn_packed_frame *record_of(const vn_split *split, size_t frame)
{
    assert(frame < split->summary.frame_count);
    return (const vn_packed_frame *)stored(split)->cache.records + frame;
}

static const char *id_of(const vn_split *split, size_t frame)
{
    return vn_cache_string(&stored(split)->cache, record_of(split, frame)->id);
}

static vn_status drop_unreadable(vn_split *split, const vn_choice *choice, vn_error *error)
{
    const vn_reporter *reporter = &choice->dataset->catalog.reporter;
    vn_packed_frame *records = stored(split)->cache.records;
    split->summary.frame_count = 0;
    for (size_t i = 0; i < stored(split)->cache.record_count; i++) {
        if (!records[i].problem) {
            records[split->summary.frame_count++] = records[i];
            continue;
        }

        const char *problem = vn_cache_string(&stored(split)->cache, records[i].problem);
        if (!choice->request->skip_unreadable)
            return VN_FAIL(error, VN_BAD_INPUT, "%s", problem);
        if (split->summary.unreadable++ < PROBLEMS_SHOWN)
            vn_notice(reporter, "frame %s is left out: %s", vn_cache_string(&stored(split)->cache, records[i].id),
                      problem);
    }
    if (split->summary.unreadable > PROBLEMS_SHOWN)
        vn_notice(reporter, "further frames left out as unreadable: %zu", split->summary.unreadable - PROBLEMS_SHOWN);
    return VN_OK;
}

static void repeat_warnings(const vn_split *split, const vn_reporter *reporter)
{
    size_t count = 0;
    for (size_t i = 0; i < split->summary.frame_count; i++) {
        uint64_t warning = record_of(split, i)->warning;
        if (warning && count++ < WARNINGS_SHOWN)
            vn_notice(reporter, "%s", vn_cache_string(&stored(split)->cache, warning));
    }
    if (count > WARNINGS_SHOWN)
        vn_notice(reporter, "further scans with a warning: %zu", count - WARNINGS_SHOWN);
}

static void summarise(vn_split *split)
{
    vn_split_summary *summary = &split->summary;
    for (size_t i = 0; i < summary->frame_count; i++) {
        const vn_packed_frame *record = record_of(split, i);
        const char *id = id_of(split, i);
        summary->max_points = vn_max(summary->max_points, record->point_count);
        summary->max_labels = vn_max(summary->max_labels, record->label_count);
        summary->fingerprint = vn_hash(vn_mix(summary->fingerprint) + record->hash, id, strlen(id));
    }
    if (split->class_map.count)
        summary->fingerprint = vn_hash(summary->fingerprint, split->class_map.rules, sizeof split->class_map.rules);
    summary->bytes = sizeof(stored_split) + vn_cache_bytes(&stored(split)->cache);
}

static vn_status no_frames(const vn_choice *choice, const vn_split_summary *summary, vn_error *error)
{
    const char *cause = "the split has no frames; a list has one id a line, such as 000123";
    if (summary->unreadable > 0)
        cause = "none of the split's frames can be read";
    else if (summary->unlabelled > 0 && choice->shelf == &choice->dataset->testing)
        cause = "the frames in testing/ have no labels; choose another split";
    else if (summary->unlabelled > 0)
        cause = "none of the split's frames has a label file; give the folder or archive with the labels too";
    else if (summary->scanless > 0)
        cause = "none of the split's frames has a scan; give the folder or archive with the scans too";
    else if (summary->absent > 0)
        cause = "none of the listed ids is in the data set; an id is a scan's name less its extension, one a line";
    else if (choice->holds_out)
        cause = "no frames are left to train on beside those of the val list or folder";

    /* Files in a folder of another name, such as velodyne_reduced/, go unseen. */
    if (summary->unreadable == 0 && summary->unlabelled + summary->scanless > 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%.280s: %s. The layouts are:\n%s", choice->origin.text, cause,
                       vn_known_layouts());
    return VN_FAIL(error, VN_BAD_INPUT, "%.800s: %s", choice->origin.text, cause);
}

static vn_status open_split(vn_choice *choice, vn_split *split, vn_error *error)
{
    VN_TRY(vn_choose(choice, error));
    split->summary = choice->summary;
    VN_TRY(vn_split_name_extras(&split->summary, choice->request->extra_features, error));
    split->class_map = choice->dataset->class_map;
    stored(split)->shelf = vn_choice_shelf(choice);

    if (split->summary.frame_count > 0)
        VN_TRY(vn_pack_open(choice, &stored(split)->cache, error));
    VN_TRY(drop_unreadable(split, choice, error));
    if (split->summary.frame_count == 0 && !choice->request->may_be_empty)
        return no_frames(choice, &split->summary, error);

    repeat_warnings(split, &choice->dataset->catalog.reporter);
    summarise(split);
    return VN_OK;
}

static void close_split(vn_split *split)
{
    vn_cache_close(&stored(split)->cache);
    free(split);
}

static vn_frame_summary frame_of(const vn_split *split, size_t frame)
{
    const vn_packed_frame *record = record_of(split, frame);
    return (vn_frame_summary){.id = id_of(split, frame),
                              .point_count = record->point_count,
                              .cropped_points = record->cropped_points,
                              .label_count = record->label_count,
                              .label_format = (vn_label_format)record->label_format,
                              .has_intensity = record->has_intensity,
                              .has_camera = record->has_camera,
                              .labelled = record->labelled,
                              .has_sample = record->has_sample};
}

/* Either `points` or `lags` is NULL. */
static vn_status read_sweeps(const vn_split *split, const vn_packed_frame *record, vn_point *points, float *lags,
                             vn_error *error)
{
    const vn_file *file = &stored(split)->cache.file;
    vn_packed_sweep sweeps[VN_MAX_SWEEPS];
    VN_TRY(vn_file_read(file, record->points, sweeps, record->sweep_count * sizeof *sweeps, error));

    size_t done = 0;
    for (const vn_packed_sweep *sweep = sweeps; sweep < sweeps + record->sweep_count; sweep++) {
        if (points)
            VN_TRY(vn_file_read(file, sweep->points, points + done, sweep->point_count * sizeof *points, error));
        for (size_t i = 0; lags && i < sweep->point_count; i++)
            lags[done + i] = sweep->lag;
        done += sweep->point_count;
    }
    return VN_OK;
}

static vn_status read_points(const vn_split *split, size_t frame, vn_point *points, vn_error *error)
{
    const vn_packed_frame *record = record_of(split, frame);
    if (record->sweep_count > 0)
        return read_sweeps(split, record, points, NULL, error);
    return vn_file_read(&stored(split)->cache.file, record->points, points, record->point_count * sizeof *points,
                        error);
}

static vn_status read_extras(const vn_split *split, size_t frame, float *extras, vn_error *error)
{
    const vn_packed_frame *record = record_of(split, frame);
    if (record->sweep_count > 0)
        return read_sweeps(split, record, NULL, extras, error);
    return vn_file_read(&stored(split)->cache.file, record->points + record->point_count * sizeof(vn_point), extras,
                        record->point_count * split->summary.extra_count * sizeof *extras, error);
}

static vn_status read_labels(const vn_split *split, size_t frame, vn_label *labels, vn_error *error)
{
    const vn_packed_frame *record = record_of(split, frame);
    return vn_file_read(&stored(split)->cache.file, record->labels, labels, record->label_count * sizeof *labels,
                        error);
}

static const vn_split_kind stored_kind = {frame_of, read_points, read_extras, read_labels, close_split};

vn_status vn_dataset_select(const vn_dataset *dataset, const vn_split_request *request, vn_split **split,
                            vn_error *error)
{
    VN_ENTER(error, split);
    *split = NULL;
    VN_REQUIRE(error, dataset, request);

    *split = vn_allocate(1, sizeof(stored_split), error);
    if (!*split)
        return VN_NO_MEMORY;

    (*split)->kind = &stored_kind;
    vn_choice choice = {.dataset = dataset, .request = request};
    vn_status status = open_split(&choice, *split, error);
    free(choice.chosen);
    if (status != VN_OK) {
        vn_split_close(*split);
        *split = NULL;
    }
    return status;
}

static size_t points_at(const void *split, size_t frame)
{
    return record_of(split, frame)->point_count;
}

size_t vn_split_drop_outliers(vn_split *split, const char *reason, const vn_reporter *reporter)
{
    vn_split_summary *summary = &split->summary;
    vn_packed_frame *records = stored(split)->cache.records;
    size_t limit = vn_outlier_limit(points_at, split, summary->frame_count);
    if (limit == 0)
        return 0;

    size_t dropped = 0;
    summary->max_points = 0;
    for (size_t i = 0; i < summary->frame_count; i++) {
        if (records[i].point_count <= limit) {
            summary->max_points = vn_max(summary->max_points, records[i].point_count);
            records[i - dropped] = records[i];
        } else if (dropped++ < PROBLEMS_SHOWN) {
            vn_notice(reporter, "scan %s is skipped: with %zu points, %s", id_of(split, i),
                      (size_t)records[i].point_count, reason);
        }
    }
    if (dropped > PROBLEMS_SHOWN)
        vn_notice(reporter, "further scans skipped likewise: %zu", dropped - PROBLEMS_SHOWN);
    summary->frame_count -= dropped;
    return dropped;
}

vn_status vn_split_read_camera(const vn_split *split, size_t frame, vn_camera *camera, vn_error *error)
{
    const vn_packed_frame *record = record_of(split, frame);
    if (!record->has_camera)
        return VN_FAIL(error, VN_BAD_INPUT, "frame %s: has no calibration, which KITTI's layout has in calib/ID.txt",
                       id_of(split, frame));
    return vn_file_read(&stored(split)->cache.file, record->camera, camera, sizeof *camera, error);
}

vn_status vn_split_read_sample(const vn_split *split, size_t frame, vn_nuscenes_sample *sample, vn_nuscenes_box *boxes,
                               vn_error *error)
{
    const vn_packed_frame *record = record_of(split, frame);
    const vn_file *file = &stored(split)->cache.file;
    if (!record->has_sample)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "frame %s: is in none of nuScenes' tables, which its metric and its results need; give the data "
                       "as it is downloaded, with a folder such as v1.0-trainval",
                       id_of(split, frame));

    VN_TRY(vn_file_read(file, record->sample, sample, sizeof *sample, error));
    return boxes ? vn_file_read(file, record->sample + sizeof *sample, boxes, sample->box_count * sizeof *boxes, error)
                 : VN_OK;
}

size_t vn_split_overlap(const vn_split *a, const vn_split *b)
{
    return stored(a)->shelf == stored(b)->shelf ? vn_split_shared_ids(a, b, NULL) : 0;
}

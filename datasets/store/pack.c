#include "datasets/store/pack.h"

#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "datasets/labels/nuscenes.h"
#include "datasets/store/conventions.h"

#define WAYMO_EXTRAS "elongation,timestamp" /* after x, y, z and intensity */

/* A scan that is still to come. It is known by its file, since a table may give a frame any id. */
typedef struct {
    uint64_t key;
    uint32_t frame;
    bool is_read;
} awaited_scan;

typedef struct {
    const vn_choice *choice;
    const vn_catalog *catalog;
    const vn_shelf *shelf;
    vn_conventions conventions;
    vn_cache_writer *writer;
    vn_packed_frame *records; /* for each frame on the shelf */
    awaited_scan *awaited;    /* in the order of their keys */
    size_t scans_read, scan_count;
    vn_annotations annotations; /* of the frame at hand */
} frame_packer;

/* Makes a failure to read the frame's own problem, if the caller can do without the frame. */
static vn_status set_aside(frame_packer *packer, vn_packed_frame *record, vn_status status, vn_error *error)
{
    if (status == VN_NO_MEMORY || !packer->choice->request->skip_unreadable)
        return status;
    return vn_cache_put_string(packer->writer, error->message, strlen(error->message), &record->problem, error);
}

static vn_status put(frame_packer *packer, vn_packed_frame *record, const void *data, size_t size, uint64_t *offset,
                     vn_error *error)
{
    record->hash = vn_hash(record->hash, data, size);
    return vn_cache_put_data(packer->writer, data, size, offset, error);
}

static vn_status annotate(frame_packer *packer, const vn_frame_files *frame, bool labels, vn_error *error)
{
    const bool scans = packer->choice->request->scans;
    const vn_conventions *conventions = &packer->conventions;
    if (scans && !frame->of[VN_ROLE_CALIBRATION] && packer->shelf->has_cameras && vn_frame_is_kitti(frame) &&
        !conventions->lidar_rows)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%.800s: has no calibration in calib/, so it cannot be cropped as the others are",
                       vn_catalog_name(packer->catalog, frame->of[VN_ROLE_SCAN]).text);

    VN_TRY(vn_frame_parse(packer->catalog, frame, labels, &packer->annotations, error));
    return vn_frame_settle(packer->catalog, frame, conventions, scans, &packer->annotations, error);
}

static vn_status pack_sample(frame_packer *packer, const vn_entry *entry, vn_packed_frame *record, vn_error *error)
{
    vn_bytes bytes;
    VN_TRY(vn_catalog_load(packer->catalog, entry, &bytes, error));
    const vn_nuscenes_sample *sample = (const void *)bytes.data;
    const vn_status status =
        put(packer, record, sample, bytes.size - sample->sweep_count * sizeof(vn_sweep), &record->sample, error);
    record->has_sample = true;
    free(bytes.data);
    return status;
}

static vn_status pack_annotations(frame_packer *packer, const vn_frame_files *frame, vn_packed_frame *record,
                                  vn_error *error)
{
    vn_status status = annotate(packer, frame, packer->choice->request->labels, error);
    if (status != VN_OK)
        return set_aside(packer, record, status, error);

    const vn_calibration *calibration = &packer->annotations.calibration;
    const vn_labels *labels = &packer->annotations.labels;
    record->has_camera = packer->annotations.has_camera;
    record->labelled = frame->of[VN_ROLE_LABELS] != NULL;
    record->label_format = (uint8_t)labels->format;
    record->label_count = (uint32_t)labels->count;
    if (labels->format == VN_LABELS_KITTI && packer->choice->request->scans && !record->has_camera)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%.700s: KITTI's labels are in the camera's frame, and %s; give the true calib/ID.txt "
                       "(data_object_calib.zip) too, beside the scans' and the labels' folders",
                       vn_catalog_name(packer->catalog, frame->of[VN_ROLE_LABELS]).text,
                       calibration->is_dummy ? "the calibration is a dummy" : "there is no calibration");

    if (frame->of[VN_ROLE_SAMPLE])
        VN_TRY(pack_sample(packer, frame->of[VN_ROLE_SAMPLE], record, error));
    VN_TRY(
        put(packer, record, &calibration->camera, record->has_camera ? sizeof(vn_camera) : 0, &record->camera, error));
    return put(packer, record, labels->items, labels->count * sizeof(vn_label), &record->labels, error);
}

static void keep_warning(void *context, const char *message)
{
    vn_error_set(context, "%s", message);
}

/* Of its two extra features, keeps those that are wanted. */
static vn_status keep_waymo_extras(const char *name, const char *wanted, vn_scan *scan, vn_error *error)
{
    const size_t count = vn_extra_count(wanted);
    if (count > 0 && !vn_field_is_any(vn_field_of(wanted), "elongation " WAYMO_EXTRAS)) {
        vn_scan_free(scan);
        return VN_FAIL(error, VN_BAD_INPUT, "%s: Waymo's extra features are " WAYMO_EXTRAS ", and not %s", name,
                       wanted);
    }
    for (size_t i = 0; i < scan->count && count == 1; i++)
        scan->extras[i] = scan->extras[2 * i];
    scan->extra_count = count;
    return VN_OK;
}

vn_status vn_member_read_scan(const vn_member *member, vn_scan_options options, vn_error *warning, vn_scan *scan,
                              vn_error *error)
{
    const vn_reporter keeper = {.notice = keep_warning, .context = warning};
    options.reporter = &keeper;
    if (member->size <= VN_MAX_SCAN_BYTES)
        VN_TRY(vn_check_room(member->name, member->size, options.memory, error));

    vn_bytes bytes;
    VN_TRY(vn_member_load(member, VN_MAX_SCAN_BYTES, &bytes, error));
    const vn_status status = vn_scan_parse(member->name, &bytes, &options, scan, error);
    free(bytes.data);
    return status;
}

static vn_status parse_scan(const frame_packer *packer, const vn_member *member, vn_error *warning, vn_scan *scan,
                            vn_error *error)
{
    const vn_split_request *request = packer->choice->request;
    const size_t listed = packer->choice->summary.frame_count * (sizeof(vn_packed_frame) + sizeof(awaited_scan));
    const bool waymo =
        (packer->annotations.calibration.per_camera || packer->annotations.context.rows == VN_ROWS_WAYMO) &&
        vn_field_ends_with(vn_field_of(member->name), ".bin");
    const vn_scan_options options = {.memory = vn_room_after(request->memory, listed),
                                     .extra_features = waymo ? WAYMO_EXTRAS : request->extra_features,
                                     request->sweeps};
    VN_TRY(vn_member_read_scan(member, options, warning, scan, error));
    return waymo ? keep_waymo_extras(member->name, request->extra_features, scan, error) : VN_OK;
}

static vn_status pack_points(frame_packer *packer, size_t index, vn_scan *scan, vn_error *error)
{
    vn_packed_frame *record = &packer->records[index];
    if (record->has_camera)
        record->cropped_points = (uint32_t)vn_scan_crop(scan, &packer->annotations.calibration.camera);

    record->point_count = (uint32_t)scan->count;
    record->has_intensity = scan->has_intensity;
    VN_TRY(put(packer, record, scan->points, scan->count * sizeof(vn_point), &record->points, error));

    const size_t extra_bytes = scan->count * scan->extra_count * sizeof(float);
    return extra_bytes ? put(packer, record, scan->extras, extra_bytes, &(uint64_t){0}, error) : VN_OK;
}

static vn_status pack_scan(frame_packer *packer, size_t index, const vn_member *member, vn_error *error)
{
    vn_packed_frame *record = &packer->records[index];
    vn_error warning = {""};
    vn_scan scan;
    VN_TRY(annotate(packer, &packer->shelf->frames[index], false, error));
    vn_status status = parse_scan(packer, member, &warning, &scan, error);
    if (status != VN_OK)
        return set_aside(packer, record, status, error);

    status = pack_points(packer, index, &scan, error);
    vn_scan_free(&scan);
    if (status != VN_OK || !warning.message[0])
        return status;
    return vn_cache_put_string(packer->writer, warning.message, strlen(warning.message), &record->warning, error);
}

static uint64_t scan_key(uint64_t stamp, const char *path)
{
    return vn_hash(stamp, path, strlen(path));
}

static int compare_scans(const void *left, const void *right)
{
    const awaited_scan *a = left;
    const awaited_scan *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static vn_status visit_member(void *context, const vn_member *member, vn_error *error)
{
    frame_packer *packer = context;
    const awaited_scan key = {.key = scan_key(member->stamp, member->path)};
    awaited_scan *scan = bsearch(&key, packer->awaited, packer->scan_count, sizeof key, compare_scans);
    if (!scan || scan->is_read)
        return VN_OK;

    scan->is_read = true;
    VN_TRY(pack_scan(packer, scan->frame, member, error));
    vn_progress(&packer->catalog->reporter, "reading scans", ++packer->scans_read, packer->scan_count);
    return VN_OK;
}

/* A scan in that source that is still to come, or NULL. */
static const vn_entry *awaited_from(const frame_packer *packer, size_t source)
{
    for (size_t i = 0; i < packer->scan_count; i++) {
        const vn_entry *scan = packer->shelf->frames[packer->awaited[i].frame].of[VN_ROLE_SCAN];
        if (!packer->awaited[i].is_read && scan->source == source)
            return scan;
    }
    return NULL;
}

static vn_status pack_scans_from(frame_packer *packer, size_t source, vn_error *error)
{
    if (!awaited_from(packer, source))
        return VN_OK;

    const vn_visitor visitor = {.visit = visit_member, .context = packer};
    VN_TRY(vn_source_visit(packer->catalog->sources[source], &visitor, error));

    const vn_entry *missed = awaited_from(packer, source);
    if (missed)
        return VN_FAIL(error, VN_IO_FAILED, "%.800s: changed while the data set was being read; try again",
                       vn_catalog_name(packer->catalog, missed).text);
    return VN_OK;
}

/* 0 if the scans are taken as they are stored. */
static size_t sweeps_of(const vn_choice *choice)
{
    const size_t sweeps = vn_choice_sweeps(choice);
    return choice->request->scans && (sweeps > 1 || choice->shelf->has_samples) ? sweeps : 0;
}

/* Labels come first, so that what is wrong with them is known before the long wait for the scans. */
static vn_status pack_frames(frame_packer *packer, vn_error *error)
{
    const vn_choice *choice = packer->choice;
    const vn_ids *ids = &packer->shelf->ids;
    for (size_t i = 0; i < ids->count; i++) {
        if (!choice->chosen[i])
            continue;
        vn_packed_frame *record = &packer->records[i];
        VN_TRY(vn_cache_put_string(packer->writer, ids->items[i], strlen(ids->items[i]), &record->id, error));
        VN_TRY(pack_annotations(packer, &packer->shelf->frames[i], record, error));

        const vn_entry *scan = packer->shelf->frames[i].of[VN_ROLE_SCAN];
        if (choice->request->scans && !record->problem && !sweeps_of(choice))
            packer->awaited[packer->scan_count++] =
                (awaited_scan){scan_key(scan->identity, vn_catalog_path(packer->catalog, scan)), (uint32_t)i, false};
    }

    qsort(packer->awaited, packer->scan_count, sizeof *packer->awaited, compare_scans);
    for (size_t source = 0; source < packer->catalog->source_count; source++)
        VN_TRY(pack_scans_from(packer, source, error));
    if (sweeps_of(choice))
        VN_TRY(vn_pack_sweeps(choice, packer->writer, packer->records, error));

    for (size_t i = 0; i < ids->count; i++) {
        if (choice->chosen[i])
            VN_TRY(vn_cache_put_record(packer->writer, &packer->records[i], error));
    }
    return VN_OK;
}

static vn_status fill_pack(void *context, vn_cache_writer *writer, vn_error *error)
{
    frame_packer *packer = context;
    vn_pool pool = {0};
    packer->writer = writer;
    packer->records = vn_pool_take(&pool, packer->shelf->ids.count, sizeof *packer->records);
    packer->awaited = vn_pool_take(&pool, packer->shelf->ids.count, sizeof *packer->awaited);

    vn_status status = vn_pool_status(&pool, error);
    if (status == VN_OK)
        status = pack_frames(packer, error);
    vn_labels_free(&packer->annotations.labels);
    vn_pool_free(&pool);
    return status;
}

/* By the split's name and not its frames, so that a list or a folder that grows replaces its old file. */
static uint64_t key_of(const vn_choice *choice)
{
    const vn_dataset *dataset = choice->dataset;
    const uint8_t facts[] = {vn_choice_shelf(choice), (uint8_t)choice->part, choice->request->scans,
                             choice->request->labels, choice->holds_out,     (uint8_t)sweeps_of(choice)};
    uint64_t key = vn_hash(dataset->catalog.key, facts, sizeof facts);
    if (vn_extra_count(choice->request->extra_features))
        key = vn_hash(key, choice->request->extra_features, strlen(choice->request->extra_features));
    key += vn_extras_are_optional(choice->request->extra_features, choice->request->sweeps);
    return vn_hash(key, choice->origin.text, strlen(choice->origin.text));
}

static uint64_t stamp_of(const vn_choice *choice, const vn_conventions *conventions)
{
    const vn_shelf *shelf = choice->shelf;
    const uint64_t facts[] = {vn_catalog_first_stamp(&choice->dataset->catalog), sizeof(vn_camera), sizeof(vn_label),
                              shelf->has_cameras, sweeps_of(choice) ? choice->dataset->catalog.stamp : 0};
    uint64_t stamp = vn_hash(key_of(choice), facts, sizeof facts);
    stamp = vn_hash(stamp, conventions, sizeof *conventions);

    for (size_t i = 0; i < shelf->ids.count; i++) {
        if (!choice->chosen[i])
            continue;
        stamp = vn_hash(stamp, shelf->ids.items[i], strlen(shelf->ids.items[i]));
        for (size_t role = 0; role < VN_COUNT(shelf->frames->of); role++) {
            const vn_entry *entry = shelf->frames[i].of[role];
            if (!entry)
                continue;
            const char *path = vn_catalog_path(&choice->dataset->catalog, entry);
            stamp = vn_hash(vn_mix(stamp) + entry->identity, path, strlen(path));
        }
    }
    return stamp;
}

/* The fifth float of nuScenes' points is their beam's number, which must not pass for their time. */
static vn_status check_extras(const vn_choice *choice, vn_error *error)
{
    const char *wanted = choice->request->extra_features;
    if (!choice->request->scans || !choice->shelf->has_samples || vn_extra_count(wanted) == 0)
        return VN_OK;

    const bool is_time = vn_field_is(vn_field_of(wanted), "time");
    if (sweeps_of(choice) && !is_time)
        return VN_FAIL(error, VN_BAD_INPUT, "the one extra feature of sweeps is time, and not %s", wanted);
    if (!sweeps_of(choice) && is_time)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%.700s: the extra feature time is the age of a point's sweep; give --sweeps, with the number "
                       "that the model is trained on",
                       choice->origin.text);
    return VN_OK;
}

vn_status vn_pack_open(const vn_choice *choice, vn_cache *cache, vn_error *error)
{
    const vn_catalog *catalog = &choice->dataset->catalog;
    frame_packer packer = {.choice = choice, .catalog = catalog, .shelf = choice->shelf};
    VN_TRY(check_extras(choice, error));
    VN_TRY(vn_conventions_find(choice->dataset, &packer.conventions, error));

    const vn_cache_recipe recipe = {.folder = catalog->folder.text,
                                    .extension = "frames",
                                    .key = key_of(choice),
                                    .stamp = stamp_of(choice, &packer.conventions),
                                    .record_size = sizeof(vn_packed_frame),
                                    .fill = fill_pack,
                                    .context = &packer,
                                    .reporter = &catalog->reporter,
                                    .memory = choice->request->memory,
                                    .beside_each = sizeof(vn_packed_frame) + 2 * sizeof(awaited_scan),
                                    .source = choice->origin.text};
    VN_TRY(vn_cache_check_room(&recipe, choice->summary.frame_count, 0, error));
    return vn_cache_open(&recipe, cache, error);
}

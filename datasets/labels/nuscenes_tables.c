/* nuScenes' tables are a database, whose rows name each other by tokens. They are read one after another, each after
 * those that it refers to, and only what bears on the roof lidar is kept. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/labels/affine.h"
#include "datasets/labels/formats.h"
#include "datasets/labels/nuscenes.h"
#include "datasets/labels/rows.h"

#define LONGEST_GAP 1.5 /* seconds between two annotations, for them to give a velocity */

/* Each kind of row but the last starts with its key, which is a hash of its token. */
typedef struct {
    uint64_t key;
    char name[VN_NAME_SIZE];
} named_row; /* a sensor, a scene, a category or an attribute */

typedef struct {
    uint64_t key;
    bool is_lidar;
    double pose[3][4]; /* on the vehicle */
} mounting_row;

typedef struct {
    uint64_t key;
    const named_row *scene;
    double time;
    uint64_t sweep; /* the key of its key frame */
    char token[VN_NAME_SIZE], scan[2 * VN_NAME_SIZE];
} sample_row;

typedef struct {
    uint64_t key; /* until the poses are read, that of its pose; and `other_key` is then its own */
    uint64_t other_key, previous, file;
    const mounting_row *mounting;
    double time;
    bool has_pose;
    double pose[3][4]; /* the vehicle's */
} sweep_row;

typedef struct {
    uint64_t key;
    const named_row *category;
} instance_row;

typedef struct {
    vn_nuscenes_box box;
    double time;
    uint32_t sample, instance; /* their places */
} annotation_row;

typedef struct {
    char *rows;
    size_t size, count, capacity;
} row_list;

typedef struct {
    const vn_excerpt *texts;
    row_list tables[VN_NUSCENES_TABLES];
    size_t row_bytes; /* of them all. Sorting one takes a copy of it too */
    vn_nuscenes_table current;
    vn_labels labels;
    char *record;
    size_t record_capacity;
} database;

static void *row_at(const row_list *list, size_t index)
{
    return list->rows + index * list->size;
}

static size_t place_of(const row_list *list, const void *row)
{
    return (size_t)((const char *)row - list->rows) / list->size;
}

static int compare_keys(const void *left, const void *right)
{
    const uint64_t *a = left;
    const uint64_t *b = right;
    return (*a > *b) - (*a < *b);
}

static void sort_rows(row_list *list, int (*compare)(const void *, const void *))
{
    if (list->count > 0)
        qsort(list->rows, list->count, list->size, compare);
}

static void *find(const row_list *list, uint64_t key)
{
    return list->count > 0 ? bsearch(&key, list->rows, list->count, list->size, compare_keys) : NULL;
}

static vn_status keep(database *base, const void *row, vn_error *error)
{
    row_list *list = &base->tables[base->current];
    if (list->count == VN_MAX_NUSCENES_ROWS)
        return VN_FAIL(error, VN_BAD_INPUT, "the table has more rows than the limit of %d", VN_MAX_NUSCENES_ROWS);

    const vn_excerpt *text = &base->texts[base->current];
    base->row_bytes += list->size;
    VN_TRY(vn_check_room(text->name, base->row_bytes + list->count * list->size, text->memory, error));

    char *rows = vn_grow(list->rows, &list->capacity, list->count + 1, list->size, error);
    if (!rows)
        return VN_NO_MEMORY;
    list->rows = rows;
    memcpy(row_at(list, list->count++), row, list->size);
    return VN_OK;
}

static vn_status key_of(const json_t *token, const char *field, uint64_t *key, vn_error *error)
{
    if (!json_is_string(token))
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"%s\": a token in quotes", field);
    *key = vn_hash(0, json_string_value(token), json_string_length(token));
    return VN_OK;
}

static vn_status read_key(const json_t *row, const char *field, uint64_t *key, vn_error *error)
{
    return key_of(json_object_get(row, field), field, key, error);
}

/* The row of another table that a field names; or NULL, and then `error` says why. */
static void *follow(const database *base, const json_t *row, const char *field, vn_nuscenes_table table,
                    vn_error *error)
{
    uint64_t key;
    if (read_key(row, field, &key, error) != VN_OK)
        return NULL;

    void *found = find(&base->tables[table], key);
    if (!found)
        vn_error_set(error, "its \"%s\" is not in %.600s; give all the tables of one download", field,
                     base->texts[table].name);
    return found;
}

static vn_status read_name(const json_t *row, const char *field, char name[VN_NAME_SIZE], vn_error *error)
{
    vn_label label;
    VN_TRY(vn_label_json_name(row, field, &label, error));
    memcpy(name, label.name, VN_NAME_SIZE);
    return VN_OK;
}

static vn_status read_time(const json_t *row, double *seconds, vn_error *error)
{
    const json_t *stamp = json_object_get(row, "timestamp");
    *seconds = 1e-6 * json_number_value(stamp);
    if (!json_is_number(stamp) || fabs(*seconds) > VN_MAX_MAGNITUDE)
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"timestamp\": a number of microseconds");
    return VN_OK;
}

static vn_status read_named(void *context, const json_t *row, vn_error *error)
{
    database *base = context;
    named_row named;
    VN_TRY(read_key(row, "token", &named.key, error));
    VN_TRY(read_name(row, base->current == VN_TABLE_SENSOR ? "channel" : "name", named.name, error));
    return keep(base, &named, error);
}

static vn_status read_mounting(void *context, const json_t *row, vn_error *error)
{
    const named_row *sensor = follow(context, row, "sensor_token", VN_TABLE_SENSOR, error);
    if (!sensor)
        return VN_BAD_INPUT;

    mounting_row mounting = {.is_lidar = vn_same_class(sensor->name, "LIDAR_TOP")};
    VN_TRY(read_key(row, "token", &mounting.key, error));
    if (mounting.is_lidar)
        VN_TRY(vn_nuscenes_read_pose(row, mounting.pose, error));
    return keep(context, &mounting, error);
}

static vn_status read_sample(void *context, const json_t *row, vn_error *error)
{
    sample_row sample = {.scene = follow(context, row, "scene_token", VN_TABLE_SCENE, error)};
    if (!sample.scene)
        return VN_BAD_INPUT;

    VN_TRY(read_key(row, "token", &sample.key, error));
    VN_TRY(read_name(row, "token", sample.token, error));
    VN_TRY(read_time(row, &sample.time, error));
    return keep(context, &sample, error);
}

static vn_status set_key_frame(database *base, const json_t *row, const char *path, uint64_t sweep, vn_error *error)
{
    sample_row *sample = follow(base, row, "sample_token", VN_TABLE_SAMPLE, error);
    if (!sample)
        return VN_BAD_INPUT;

    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (sample->scan[0])
        return VN_FAIL(error, VN_BAD_INPUT, "is a second key frame of LIDAR_TOP for the sample %s", sample->token);
    if (!name[0] || strlen(name) >= sizeof sample->scan)
        return VN_FAIL(error, VN_BAD_INPUT, "its file needs a name of 1 to %zu bytes", sizeof sample->scan - 1);

    memcpy(sample->scan, name, strlen(name));
    sample->sweep = sweep;
    return VN_OK;
}

static vn_status read_sweep(void *context, const json_t *row, vn_error *error)
{
    sweep_row sweep = {.mounting = follow(context, row, "calibrated_sensor_token", VN_TABLE_CALIBRATED_SENSOR, error)};
    if (!sweep.mounting || !sweep.mounting->is_lidar)
        return sweep.mounting ? VN_OK : VN_BAD_INPUT;

    const char *path = json_string_value(json_object_get(row, "filename"));
    const json_t *is_key_frame = json_object_get(row, "is_key_frame");
    if (!path || !json_is_boolean(is_key_frame))
        return VN_FAIL(error, VN_BAD_INPUT, "needs a \"filename\" in quotes, and \"is_key_frame\": true or false");

    sweep.file = vn_sweep_key(path);
    VN_TRY(read_key(row, "ego_pose_token", &sweep.key, error));
    VN_TRY(read_key(row, "token", &sweep.other_key, error));
    VN_TRY(read_key(row, "prev", &sweep.previous, error));
    VN_TRY(read_time(row, &sweep.time, error));
    if (json_is_true(is_key_frame))
        VN_TRY(set_key_frame(context, row, path, sweep.other_key, error));
    return keep(context, &sweep, error);
}

/* Most poses are the cameras' and the radars', so it is the sweeps that are looked up. Several may share one. */
static vn_status read_pose(void *context, const json_t *row, vn_error *error)
{
    const row_list *sweeps = &((database *)context)->tables[VN_TABLE_SAMPLE_DATA];
    uint64_t key;
    VN_TRY(read_key(row, "token", &key, error));
    sweep_row *sweep = find(sweeps, key);
    if (!sweep)
        return VN_OK;
    if (sweep->has_pose)
        return VN_FAIL(error, VN_BAD_INPUT, "an earlier row has the same token");

    const sweep_row *first = row_at(sweeps, 0);
    while (sweep > first && sweep[-1].key == key)
        sweep--;
    for (; sweep < first + sweeps->count && sweep->key == key; sweep++) {
        VN_TRY(vn_nuscenes_read_pose(row, sweep->pose, error));
        sweep->has_pose = true;
    }
    return VN_OK;
}

static vn_status read_instance(void *context, const json_t *row, vn_error *error)
{
    instance_row instance = {.category = follow(context, row, "category_token", VN_TABLE_CATEGORY, error)};
    if (!instance.category)
        return VN_BAD_INPUT;

    VN_TRY(read_key(row, "token", &instance.key, error));
    return keep(context, &instance, error);
}

/* Only the metric needs attributes, so it is left to complain of those that are unknown. */
static vn_status read_attribute(const database *base, const json_t *tokens, uint8_t *attribute, vn_error *error)
{
    if (json_array_size(tokens) == 0)
        return VN_OK;

    uint64_t key;
    VN_TRY(key_of(json_array_get(tokens, 0), "attribute_tokens", &key, error));
    const named_row *named = json_array_size(tokens) == 1 ? find(&base->tables[VN_TABLE_ATTRIBUTE], key) : NULL;
    *attribute = (uint8_t)(named ? vn_nuscenes_attribute_of(named->name) : VN_UNKNOWN_ATTRIBUTE);
    return VN_OK;
}

static vn_status read_annotation(void *context, const json_t *row, vn_error *error)
{
    database *base = context;
    const sample_row *sample = follow(base, row, "sample_token", VN_TABLE_SAMPLE, error);
    const instance_row *instance = sample ? follow(base, row, "instance_token", VN_TABLE_INSTANCE, error) : NULL;
    if (!instance)
        return VN_BAD_INPUT;

    annotation_row annotation = {.time = sample->time,
                                 .sample = (uint32_t)place_of(&base->tables[VN_TABLE_SAMPLE], sample),
                                 .instance = (uint32_t)place_of(&base->tables[VN_TABLE_INSTANCE], instance)};
    vn_nuscenes_box *box = &annotation.box;
    VN_TRY(vn_nuscenes_read_box(row, box, error));
    VN_TRY(read_attribute(base, json_object_get(row, "attribute_tokens"), &box->attribute, error));

    const json_t *points = json_object_get(row, "num_lidar_pts");
    box->kind = (uint8_t)vn_nuscenes_class_of(instance->category->name);
    box->is_empty = json_is_number(points) &&
                    json_number_value(points) + json_number_value(json_object_get(row, "num_radar_pts")) == 0;
    return keep(base, &annotation, error);
}

static vn_status sort_by_token(database *base, vn_nuscenes_table table, vn_error *error)
{
    row_list *list = &base->tables[table];
    sort_rows(list, compare_keys);
    for (size_t i = 1; i < list->count; i++) {
        if (compare_keys(row_at(list, i - 1), row_at(list, i)) == 0)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: two rows have the same token", base->texts[table].name);
    }
    return VN_OK;
}

static vn_status index_by_token(database *base, vn_error *error)
{
    return sort_by_token(base, base->current, error);
}

static vn_status index_by_pose(database *base, vn_error *error)
{
    (void)error;
    sort_rows(&base->tables[VN_TABLE_SAMPLE_DATA], compare_keys);
    return VN_OK;
}

static vn_status index_sweeps(database *base, vn_error *error)
{
    const row_list *sweeps = &base->tables[VN_TABLE_SAMPLE_DATA];
    for (size_t i = 0; i < sweeps->count; i++) {
        sweep_row *sweep = row_at(sweeps, i);
        if (!sweep->has_pose)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "%s: lacks the pose of the lidar's sweep at %.6f s; give all the tables of one download",
                           base->texts[VN_TABLE_EGO_POSE].name, sweep->time);
        sweep->key = sweep->other_key;
    }
    return sort_by_token(base, VN_TABLE_SAMPLE_DATA, error);
}

static int compare_tracks(const void *left, const void *right)
{
    const annotation_row *a = left;
    const annotation_row *b = right;
    if (a->instance != b->instance)
        return a->instance < b->instance ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static int compare_samples(const void *left, const void *right)
{
    const annotation_row *a = left;
    const annotation_row *b = right;
    return a->sample != b->sample ? (a->sample < b->sample ? -1 : 1) : compare_tracks(a, b);
}

/* A velocity is the difference between an object's annotations before and after, or else its own. */
static vn_status index_annotations(database *base, vn_error *error)
{
    (void)error;
    row_list *list = &base->tables[VN_TABLE_SAMPLE_ANNOTATION];
    sort_rows(list, compare_tracks);
    for (size_t i = 0; i < list->count; i++) {
        annotation_row *own = row_at(list, i);
        const annotation_row *first = i > 0 && own[-1].instance == own->instance ? own - 1 : own;
        const annotation_row *last = i + 1 < list->count && own[1].instance == own->instance ? own + 1 : own;
        const double seconds = last->time - first->time;
        for (size_t xy = 0; xy < 2 && seconds >= 1e-6 && seconds <= LONGEST_GAP * (double)(last - first); xy++)
            own->box.velocity[xy] = (float)((last->box.centre[xy] - first->box.centre[xy]) / seconds);
    }
    sort_rows(list, compare_samples);
    return VN_OK;
}

static const struct {
    size_t row_size;
    vn_json_visit *read;
    vn_status (*index)(database *base, vn_error *error);
} readers[VN_NUSCENES_TABLES] = {
    [VN_TABLE_SENSOR] = {sizeof(named_row), read_named, index_by_token},
    [VN_TABLE_CALIBRATED_SENSOR] = {sizeof(mounting_row), read_mounting, index_by_token},
    [VN_TABLE_SCENE] = {sizeof(named_row), read_named, index_by_token},
    [VN_TABLE_SAMPLE] = {sizeof(sample_row), read_sample, index_by_token},
    [VN_TABLE_SAMPLE_DATA] = {sizeof(sweep_row), read_sweep, index_by_pose},
    [VN_TABLE_EGO_POSE] = {0, read_pose, index_sweeps},
    [VN_TABLE_CATEGORY] = {sizeof(named_row), read_named, index_by_token},
    [VN_TABLE_ATTRIBUTE] = {sizeof(named_row), read_named, index_by_token},
    [VN_TABLE_INSTANCE] = {sizeof(instance_row), read_instance, index_by_token},
    [VN_TABLE_SAMPLE_ANNOTATION] = {sizeof(annotation_row), read_annotation, index_annotations},
};

static vn_sweep sweep_of(const sweep_row *row, double key_time)
{
    vn_sweep sweep = {.file = row->file, .lag = key_time - row->time};
    for (int column = 0; column < 4; column++) {
        const vn_vector mounted = vn_affine_column(row->mounting->pose, column);
        const vn_vector global = (column == 3 ? vn_affine_move : vn_affine_turn)(row->pose, mounted);
        sweep.pose[0][column] = global.x;
        sweep.pose[1][column] = global.y;
        sweep.pose[2][column] = global.z;
    }
    return sweep;
}

/* Starts the record with the sample, and ends it with the sweeps. It has room for the boxes between them. */
static vn_status start_record(database *base, const sample_row *row, size_t box_count, size_t *size, vn_error *error)
{
    const row_list *list = &base->tables[VN_TABLE_SAMPLE_DATA];
    const sweep_row *key = row->scan[0] ? find(list, row->sweep) : NULL;
    if (!key)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: has no key frame of LIDAR_TOP for the sample %s",
                       base->texts[VN_TABLE_SAMPLE_DATA].name, row->token);

    *size = sizeof(vn_nuscenes_sample) + box_count * sizeof(vn_nuscenes_box);
    char *record = vn_grow(base->record, &base->record_capacity, *size + VN_MAX_SWEEPS * sizeof(vn_sweep), 1, error);
    if (!record)
        return VN_NO_MEMORY;
    base->record = record;

    vn_nuscenes_sample *sample = (void *)record;
    vn_sweep *sweeps = (void *)(record + *size);
    *sample = (vn_nuscenes_sample){
        .time = key->time, .vehicle = {key->pose[0][3], key->pose[1][3]}, .box_count = (uint32_t)box_count};
    for (const sweep_row *at = key; at && sample->sweep_count < VN_MAX_SWEEPS; at = find(list, at->previous))
        sweeps[sample->sweep_count++] = sweep_of(at, key->time);

    memcpy(sample->token, row->token, sizeof sample->token);
    memcpy(sample->pose, sweeps[0].pose, sizeof sample->pose);
    *size += sample->sweep_count * sizeof(vn_sweep);
    return VN_OK;
}

static vn_status add_boxes(database *base, size_t first, vn_error *error)
{
    vn_nuscenes_sample *sample = (void *)base->record;
    vn_nuscenes_box *boxes = (void *)(sample + 1);
    vn_labels_clear(&base->labels);
    for (size_t i = 0; i < sample->box_count; i++) {
        const annotation_row *annotation = row_at(&base->tables[VN_TABLE_SAMPLE_ANNOTATION], first + i);
        const instance_row *instance = row_at(&base->tables[VN_TABLE_INSTANCE], annotation->instance);
        boxes[i] = annotation->box;

        const vn_box box = vn_nuscenes_box_seen(&boxes[i], sample);
        const vn_label label = vn_label_of(boxes[i].kind < VN_NUSCENES_CLASSES ? vn_nuscenes_class_name(boxes[i].kind)
                                                                               : instance->category->name,
                                           &box, 1);
        const vn_status status = vn_labels_add(&base->labels, &label, error);
        if (status != VN_OK) {
            vn_error_prefix(error, "%s: sample %s", base->texts[VN_TABLE_SAMPLE_ANNOTATION].name, sample->token);
            return status;
        }
    }
    return VN_OK;
}

static vn_status read_all(database *base, vn_nuscenes_visit *visit, void *context, vn_error *error)
{
    for (base->current = 0; base->current < VN_NUSCENES_TABLES; base->current++) {
        base->tables[base->current].size = readers[base->current].row_size;
        if (base->texts[base->current].file)
            VN_TRY(vn_json_walk(base->texts[base->current], NULL, readers[base->current].read, base, error));
        VN_TRY(readers[base->current].index(base, error));
    }

    const row_list *annotations = &base->tables[VN_TABLE_SAMPLE_ANNOTATION];
    for (size_t place = 0, end = 0; place < base->tables[VN_TABLE_SAMPLE].count; place++) {
        const size_t first = end;
        while (end < annotations->count && ((annotation_row *)row_at(annotations, end))->sample == place)
            end++;

        const sample_row *sample = row_at(&base->tables[VN_TABLE_SAMPLE], place);
        vn_nuscenes_frame frame = {sample->scan, sample->scene->name,
                                   .labels = annotations->count > 0 ? &base->labels : NULL};
        VN_TRY(start_record(base, sample, end - first, &frame.record.size, error));
        VN_TRY(add_boxes(base, first, error));
        frame.record.data = base->record;
        VN_TRY(visit(context, &frame, error));
    }
    return VN_OK;
}

vn_status vn_nuscenes_read(const vn_excerpt tables[VN_NUSCENES_TABLES], vn_nuscenes_visit *visit, void *context,
                           vn_error *error)
{
    database base = {.texts = tables};
    const vn_status status = read_all(&base, visit, context, error);
    for (size_t i = 0; i < VN_NUSCENES_TABLES; i++)
        free(base.tables[i].rows);
    vn_labels_free(&base.labels);
    free(base.record);
    return status;
}

#include "tools/training/mix.h"

#include <stdlib.h>
#include <string.h>

#include "core/schema.h"
#include "datasets/text.h"
#include "tools/data.h"

enum {
    MAX_SOURCES = 8,
    NAME_BYTES = 1024,
};

typedef struct {
    char sources[MAX_SOURCES][NAME_BYTES];
    size_t source_count;
    char split[NAME_BYTES], class_map[4 * NAME_BYTES];
    double weight, sector[2];
    vn_set_role gives;
    vn_sensor sensor;
} entry;

struct vn_mix_file {
    entry sets[VN_MAX_SETS];
    size_t set_count;
};

/* A sensor that is given has a height. */
static const entry blank_entry = {.weight = 1, .sensor = {.intensity_scale = 1, .height = NAN}};
static const vn_key sensor_fields[] = {
    {VN_KEY(vn_sensor, height, VN_KEY_NUMBER), .low = -100, .high = 100},
    {VN_ARRAY_KEY(vn_sensor, rotation, VN_KEY_NUMBER), .low = -360, .high = 360, .optional = true},
    {VN_KEY(vn_sensor, intensity_scale, VN_KEY_NUMBER), .low = 1e-6, .high = VN_NO_INTENSITY, .optional = true},
    {0},
};

static const vn_key entry_fields[] = {
    {VN_NAMED_ARRAY_KEY("data", entry, sources, VN_KEY_TEXT), .length_offset = offsetof(entry, source_count),
     .least = 1},
    {VN_KEY(entry, split, VN_KEY_TEXT), .optional = true},
    {VN_KEY(entry, class_map, VN_KEY_TEXT), .optional = true},
    {VN_KEY(entry, weight, VN_KEY_NUMBER), .low = 0.001, .high = 1000, .optional = true},
    {VN_ARRAY_KEY(entry, sector, VN_KEY_NUMBER), .low = -360, .high = 360, .optional = true},
    {VN_KEY(entry, gives, VN_KEY_CHOICE), .choices = (const char *const[]){"both", "frames", "objects", NULL},
     .optional = true},
    {VN_KEY(entry, sensor, VN_KEY_OBJECT), .fields = sensor_fields, .optional = true},
    {0},
};

static const vn_key file_fields[] = {
    {VN_ARRAY_KEY(struct vn_mix_file, sets, VN_KEY_OBJECT), .length_offset = offsetof(struct vn_mix_file, set_count),
     .least = 1, .fields = entry_fields, .blank = &blank_entry},
    {0},
};

bool vn_is_mix_file(const vn_options *options)
{
    return options->operand_count == 1 && vn_field_ends_with(vn_field_of(options->operands[0]), ".json");
}

static vn_status read_file(const char *path, struct vn_mix_file *file, vn_error *error)
{
    vn_bytes bytes;
    json_t *json = NULL;
    VN_TRY(vn_file_load(path, VN_MIB, &bytes, error));
    vn_status status = vn_json_parse(bytes.data, bytes.size, &json, error);
    if (status == VN_OK)
        status = vn_schema_read(file_fields, json, file, error);
    if (status == VN_OK && file->set_count == 0)
        status = VN_FAIL(error, VN_BAD_INPUT, "has no \"sets\" to train on");
    if (status != VN_OK)
        vn_error_prefix(error, "%s", path);

    json_decref(json);
    free(bytes.data);
    return status;
}

/* Paths are as on the command line: from the current folder. */
static vn_status open_entry(const entry *given, const vn_options *options, vn_console *console, vn_training_set *set,
                            vn_error *error)
{
    const char *sources[MAX_SOURCES];
    for (size_t i = 0; i < given->source_count; i++)
        sources[i] = given->sources[i];

    vn_options own = *options;
    if (given->class_map[0])
        own.class_map = given->class_map;

    vn_dataset *dataset = NULL;
    VN_TRY(vn_data_open_sources(sources, given->source_count, &own, console, &dataset, error));
    *set = (vn_training_set){
        .dataset = dataset,
        .split = given->split[0] ? given->split : NULL,
        .weight = given->weight,
        .gives = given->gives,
        .sensor = isnan(given->sensor.height) ? NULL : &given->sensor,
        .sector = {given->sector[0], given->sector[1]},
    };
    return VN_OK;
}

vn_status vn_mix_open(const vn_options *options, vn_console *console, vn_mix_of_sets *mix, vn_error *error)
{
    mix->file = vn_allocate(1, sizeof *mix->file, error);
    if (!mix->file)
        return VN_NO_MEMORY;

    VN_TRY(read_file(options->operands[0], mix->file, error));
    for (; mix->count < mix->file->set_count; mix->count++)
        VN_TRY(open_entry(&mix->file->sets[mix->count], options, console, &mix->sets[mix->count], error));
    return VN_OK;
}

void vn_mix_close(vn_mix_of_sets *mix)
{
    for (size_t i = 0; i < mix->count; i++)
        vn_dataset_close((vn_dataset *)mix->sets[i].dataset);
    free(mix->file);
}

#include "voxelnet/train/check/config_file.h"

#include <stdlib.h>
#include <string.h>

#include "core/file.h"
#include "core/schema.h"
#include "voxelnet/train/feeding.h"

static vn_status json_of(const vn_config *config, json_t **json, vn_error *error)
{
    char *text = vn_config_print(config, true, error);
    vn_status status = text ? vn_json_parse(text, strlen(text), json, error) : VN_NO_MEMORY;
    free(text);
    return status;
}

static vn_status put(vn_writer *writer, const char *text, vn_error *error)
{
    return vn_writer_put(writer, text, strlen(text), error);
}

static vn_status put_value(vn_writer *writer, json_t *value, vn_error *error)
{
    char *text = vn_json_print(json_incref(value), JSON_ENCODE_ANY | JSON_REAL_PRECISION(15), error);
    vn_status status = text ? put(writer, text, error) : VN_NO_MEMORY;
    free(text);
    return status;
}

/* A line to a key, and to each object of a list: Jansson's own layouts are all on one line, or a line to a number. */
static vn_status put_member(vn_writer *writer, const char *key, json_t *value, vn_error *error)
{
    char start[VN_NAME_SIZE];
    snprintf(start, sizeof start, ",\n  \"%s\": ", key);
    VN_TRY(put(writer, start, error));
    if (!json_is_object(json_array_get(value, 0)))
        return put_value(writer, value, error);

    for (size_t i = 0; i < json_array_size(value); i++) {
        VN_TRY(put(writer, i ? ",\n    " : "[\n    ", error));
        VN_TRY(put_value(writer, json_array_get(value, i), error));
    }
    return put(writer, "\n  ]", error);
}

static vn_status put_difference(vn_writer *writer, json_t *ours, const json_t *preset, vn_error *error)
{
    VN_TRY(put(writer, "{\n  \"preset\": ", error));
    VN_TRY(put_value(writer, json_object_get(preset, "name"), error));

    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (ours, key, value) {
        bool fitted = strcmp(key, "sensor") == 0 || strcmp(key, "range") == 0 || strcmp(key, "classes") == 0;
        if (fitted || !json_equal(value, json_object_get(preset, key)))
            VN_TRY(put_member(writer, key, value, error));
    }
    return put(writer, "\n}\n", error);
}

vn_status vn_config_file_save(const vn_config *config, const char *path, vn_error *error)
{
    vn_config base;
    vn_status status = vn_config_preset(config->name, &base, error);
    VN_TRY(status == VN_BAD_INPUT ? vn_config_preset(VN_BASE_PRESET, &base, error) : status);

    json_t *ours = NULL;
    json_t *preset = NULL;
    vn_writer writer;
    status = json_of(config, &ours, error);
    if (status == VN_OK)
        status = json_of(&base, &preset, error);
    if (status == VN_OK)
        status = vn_writer_open(path, &writer, error);
    if (status == VN_OK)
        status = vn_writer_close(&writer, put_difference(&writer, ours, preset, error), error);
    json_decref(ours);
    json_decref(preset);
    return status;
}

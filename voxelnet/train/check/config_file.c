#include "voxelnet/train/check/config_file.h"

#include <stdlib.h>
#include <string.h>

#include "core/json.h"

static vn_status json_of(const vn_config *config, json_t **json, vn_error *error)
{
    char *text = vn_config_print(config, true, error);
    vn_status status = text ? vn_json_parse(text, strlen(text), json, error) : VN_NO_MEMORY;
    free(text);
    return status;
}

static bool put_value(FILE *stream, const char *before, const json_t *value)
{
    return fputs(before, stream) >= 0 && json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) == 0;
}

/* A line to a key, and to each object of a list: Jansson's own layouts are all on one line, or a line to a number. */
static bool put_member(FILE *stream, const char *key, const json_t *value)
{
    bool whole = fprintf(stream, ",\n  \"%s\": ", key) > 0;
    if (!json_is_object(json_array_get(value, 0)))
        return whole && put_value(stream, "", value);

    for (size_t i = 0; i < json_array_size(value); i++)
        whole &= put_value(stream, i ? ",\n    " : "[\n    ", json_array_get(value, i));
    return whole && fputs("\n  ]", stream) >= 0;
}

static bool put_difference(json_t *ours, const json_t *preset, char *text, size_t size)
{
    FILE *stream = fmemopen(text, size, "w");
    if (!stream)
        return false;

    bool whole = put_value(stream, "{\n  \"preset\": ", json_object_get(preset, "name"));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (ours, key, value) {
        bool fitted = strcmp(key, "sensor") == 0 || strcmp(key, "range") == 0 || strcmp(key, "classes") == 0;
        if (fitted || !json_equal(value, json_object_get(preset, key)))
            whole &= put_member(stream, key, value);
    }
    whole &= fputs("\n}\n", stream) >= 0;
    return fclose(stream) == 0 && whole;
}

vn_status vn_config_file_text(const vn_config *config, char *text, size_t size, vn_error *error)
{
    vn_config base;
    vn_status status = vn_config_preset(config->name, &base, error);
    VN_TRY(status == VN_BAD_INPUT ? vn_config_preset(VN_BASE_PRESET, &base, error) : status);

    json_t *ours = NULL;
    json_t *preset = NULL;
    status = json_of(config, &ours, error);
    if (status == VN_OK)
        status = json_of(&base, &preset, error);
    if (status == VN_OK && !put_difference(ours, preset, text, size))
        status = VN_FAIL(error, VN_NO_MEMORY, "out of memory while writing JSON");
    json_decref(ours);
    json_decref(preset);
    return status;
}

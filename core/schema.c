#include "core/schema.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/wording.h"

static vn_status read_number(const vn_key *field, const json_t *json, const char *path, void *value, vn_error *error)
{
    double number = json_number_value(json);
    bool whole = field->kind == VN_KEY_COUNT;
    if (!json_is_number(json) || number < field->low || number > field->high || (whole && number != floor(number)))
        return VN_FAIL(error, VN_BAD_INPUT, "%s must be a %snumber from %.10g to %.10g", path, whole ? "whole " : "",
                       field->low, field->high);

    if (whole)
        *(size_t *)value = (size_t)number;
    else
        *(double *)value = number;
    return VN_OK;
}

static vn_status read_string(const vn_key *field, const char *text, const char *path, void *value, vn_error *error)
{
    if (field->kind == VN_KEY_TEXT) {
        if ((!text[0] && !field->optional) || strlen(text) >= field->size)
            return VN_FAIL(error, VN_BAD_INPUT, "%s must be a string of %d to %zu bytes", path, !field->optional,
                           field->size - 1);
        strncpy(value, text, field->size);
        return VN_OK;
    }

    if (field->kind == VN_KEY_BITS) {
        char *end = NULL;
        *(uint64_t *)value = strtoull(text, &end, 16);
        return end > text && !*end ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "%s must be a hexadecimal string", path);
    }

    vn_listing choices = {0};
    for (int i = 0; field->choices[i]; i++) {
        if (strcasecmp(text, field->choices[i]) == 0) {
            *(int *)value = i;
            return VN_OK;
        }
        vn_listing_add(&choices, "%s", field->choices[i]);
    }
    return VN_FAIL(error, VN_BAD_INPUT, "%s must be one of: %s", path, choices.text);
}

static vn_status read_object(const vn_key *fields, const json_t *json, const char *path, bool complete, char *record,
                             vn_error *error);

static vn_status read_value(const vn_key *field, const json_t *json, const char *path, bool complete, void *value,
                            vn_error *error)
{
    switch (field->kind) {
    case VN_KEY_NUMBER:
    case VN_KEY_COUNT:
        return read_number(field, json, path, value, error);
    case VN_KEY_FLAG:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json) ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "%s must be true or false", path);
    case VN_KEY_OBJECT:
        if (field->blank)
            memcpy(value, field->blank, field->size);
        return read_object(field->fields, json, path, complete, value, error);
    default:
        return read_string(field, json_is_string(json) ? json_string_value(json) : "", path, value, error);
    }
}

static vn_status read_array(const vn_key *field, const json_t *json, const char *path, char *record, vn_error *error)
{
    size_t least = field->length_offset ? field->least : field->most;
    size_t length = json_array_size(json);
    if (!json_is_array(json) || length < least || length > field->most)
        return least == field->most
                   ? VN_FAIL(error, VN_BAD_INPUT, "%s must be a list of %zu", path, least)
                   : VN_FAIL(error, VN_BAD_INPUT, "%s must be a list of %zu to %zu", path, least, field->most);

    memset(record + field->offset, 0, field->most * field->size);
    if (field->length_offset)
        memcpy(record + field->length_offset, &length, sizeof length);

    for (size_t i = 0; i < length; i++) {
        vn_long_text item;
        snprintf(item.text, sizeof item.text, "%.100s[%zu]", path, i);
        VN_TRY(read_value(field, json_array_get(json, i), item.text, true, record + field->offset + i * field->size,
                          error));
    }
    return VN_OK;
}

static vn_status check_keys(const vn_key *fields, const json_t *json, const char *path, vn_error *error)
{
    vn_listing keys = {0};
    for (const vn_key *field = fields; field->key; field++)
        vn_listing_add(&keys, "%s", field->key);
    if (!json_is_object(json))
        return VN_FAIL(error, VN_BAD_INPUT, "%s must be an object, with the keys: %s", path, keys.text);

    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)json, key, value) {
        const vn_key *field = fields;
        while (field->key && strcasecmp(field->key, key) != 0)
            field++;
        if (!field->key)
            return VN_FAIL(error, VN_BAD_INPUT, "there is no key %s%s%.100s; the keys there are: %s", path,
                           path[0] ? "." : "", key, keys.text);
        if (vn_json_key(json, key) != key)
            return VN_FAIL(error, VN_BAD_INPUT, "%s%s%s is given twice", path, path[0] ? "." : "", field->key);
    }
    return VN_OK;
}

static vn_status read_object(const vn_key *fields, const json_t *json, const char *path, bool complete, char *record,
                             vn_error *error)
{
    VN_TRY(check_keys(fields, json, path, error));
    for (const vn_key *field = fields; field->key; field++) {
        vn_long_text member;
        snprintf(member.text, sizeof member.text, "%.80s%s%.40s", path, path[0] ? "." : "", field->key);

        const json_t *value = json_object_get(json, vn_json_key(json, field->key));
        if (!value && complete && !field->optional)
            return VN_FAIL(error, VN_BAD_INPUT, "%s is missing", member.text);
        if (value && field->most)
            VN_TRY(read_array(field, value, member.text, record, error));
        else if (value)
            VN_TRY(read_value(field, value, member.text, complete, record + field->offset, error));
    }
    return VN_OK;
}

vn_status vn_schema_read(const vn_key *fields, const json_t *object, void *record, vn_error *error)
{
    return read_object(fields, object, "", false, record, error);
}

static json_t *write_value(const vn_key *field, const void *value)
{
    switch (field->kind) {
    case VN_KEY_NUMBER:
        return json_real(*(const double *)value);
    case VN_KEY_COUNT:
        return vn_json_count(*(const size_t *)value);
    case VN_KEY_BITS:
        return json_sprintf("%" PRIx64, *(const uint64_t *)value);
    case VN_KEY_FLAG:
        return json_boolean(*(const bool *)value);
    case VN_KEY_TEXT:
        return json_string(value);
    case VN_KEY_CHOICE:
        return json_string(field->choices[*(const int *)value]);
    default:
        return vn_schema_write(field->fields, value);
    }
}

static json_t *write_array(const vn_key *field, const char *record)
{
    size_t length = field->most;
    if (field->length_offset)
        memcpy(&length, record + field->length_offset, sizeof length);

    json_t *array = json_array();
    for (size_t i = 0; i < length; i++)
        array = vn_json_append(array, write_value(field, record + field->offset + i * field->size));
    return array;
}

json_t *vn_schema_write(const vn_key *fields, const void *record)
{
    json_t *object = json_object();
    for (const vn_key *field = fields; field->key; field++) {
        json_t *value =
            field->most ? write_array(field, record) : write_value(field, (const char *)record + field->offset);
        object = vn_json_set(object, field->key, value);
    }
    return object;
}

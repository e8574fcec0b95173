#include "core/json.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/file.h"
#include "core/memory.h"

vn_status vn_json_load(const char *text, size_t size, size_t flags, json_t **root, vn_error *error)
{
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t cause = {0};
    *root = json_loadb(text + mark, size - mark, flags | JSON_REJECT_DUPLICATES, &cause);
    if (*root)
        return VN_OK;
    if (!cause.text[0] || json_error_code(&cause) == json_error_out_of_memory)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory while reading JSON");

    bool cut_short = json_error_code(&cause) == json_error_premature_end_of_input;
    return VN_FAIL(error, VN_BAD_INPUT, "line %d: %s: %s", cause.line,
                   cut_short ? "the JSON is cut short" : "not JSON in UTF-8", cause.text);
}

/* What Jansson allocates for an object, a list, a member, an element and a string. */
static uint64_t parsing_bytes(const char *text, size_t size)
{
    uint64_t bytes = 2 * (uint64_t)size;
    for (const char *c = text; c < text + size; c++)
        bytes += *c == '{' ? 256U : *c == '[' ? 160U : *c == ':' || *c == ',' ? 56U : *c == '"' ? 24U : 0U;
    return bytes;
}

vn_status vn_json_check_room(const char *name, const char *text, size_t size, size_t room, vn_error *error)
{
    return room ? vn_check_room(name, size + parsing_bytes(text, size), room, error) : VN_OK;
}

vn_status vn_json_parse(const char *text, size_t size, json_t **object, vn_error *error)
{
    *object = NULL;
    if (parsing_bytes(text, size) > 8 * VN_MIB)
        return VN_FAIL(error, VN_BAD_INPUT, "the JSON has more values than the limit for such a file");
    VN_TRY(vn_json_load(text, size, 0, object, error));
    if (json_is_object(*object))
        return VN_OK;

    json_decref(*object);
    *object = NULL;
    return VN_FAIL(error, VN_BAD_INPUT, "the JSON is a list, where an object in braces is needed");
}

const char *vn_json_key(const json_t *object, const char *key)
{
    const char *spelling = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, spelling, value) {
        if (strcasecmp(spelling, key) == 0)
            return spelling;
    }
    return NULL;
}

static json_t *keep_unless(int failure, json_t *container)
{
    if (failure)
        json_decref(container);
    return failure ? NULL : container;
}

json_t *vn_json_append(json_t *array, json_t *item)
{
    return keep_unless(json_array_append_new(array, item), array);
}

json_t *vn_json_set(json_t *object, const char *key, json_t *value)
{
    return keep_unless(json_object_set_new(object, key, value), object);
}

char *vn_json_print(json_t *object, size_t flags, vn_error *error)
{
    size_t size = object ? json_dumpb(object, NULL, 0, flags) : 0;
    char *text = size ? vn_allocate(size + 1, 1, error) : NULL;
    if (!text || json_dumpb(object, text, size, flags) != size) {
        vn_error_set(error, "out of memory while writing JSON");
        free(text);
        text = NULL;
    }
    json_decref(object);
    return text;
}

/* Jansson holds doubles. The one nearest to a short decimal is printed as that decimal, at DBL_DIG digits. */
json_t *vn_json_float(float value)
{
    if (!isfinite(value))
        return json_null();

    char decimal[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(decimal, sizeof decimal, "%.*g", digits, value);
        if ((float)strtod(decimal, NULL) == value)
            break;
    }
    return json_real(strtod(decimal, NULL));
}

json_t *vn_json_triple(float first, float second, float third)
{
    return json_pack("[ooo]", vn_json_float(first), vn_json_float(second), vn_json_float(third));
}

json_t *vn_json_count(size_t count)
{
    return json_integer((json_int_t)count);
}

json_t *vn_json_counts(const size_t *counts, size_t length)
{
    json_t *array = json_array();
    for (size_t i = 0; i < length; i++)
        array = vn_json_append(array, vn_json_count(counts[i]));
    return array;
}

json_t *vn_json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;

    char spelled[4 * sizeof(vn_path)];
    size_t length = 0;
    for (const unsigned char *byte = (const unsigned char *)text; *byte && length + 4 < sizeof spelled; byte++)
        length += (size_t)snprintf(spelled + length, sizeof spelled - length, *byte < 128 ? "%c" : "\\x%02x", *byte);
    return json_stringn(spelled, length);
}

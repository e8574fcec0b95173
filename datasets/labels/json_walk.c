/* Jansson parses only whole texts. This finds where each element of a long array ends, and gives it one at a time. */
#include <stdio.h>
#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "datasets/labels/tables.h"

typedef struct {
    vn_excerpt rest;
    char chunk[VN_TABLE_CHUNK_BYTES];
    size_t place, size, line;
    int next; /* the byte at hand, or EOF */

    char *value; /* the text of the last one that was kept */
    size_t length, capacity;
    bool by_members;
} json_walk;

static vn_status advance(json_walk *walk, vn_error *error)
{
    walk->line += walk->next == '\n';
    if (walk->place == walk->size) {
        walk->place = 0;
        VN_TRY(vn_excerpt_take(&walk->rest, walk->chunk, sizeof walk->chunk, &walk->size, error));
    }
    walk->next = walk->size ? (unsigned char)walk->chunk[walk->place++] : EOF;
    return VN_OK;
}

static vn_status skip_blanks(json_walk *walk, vn_error *error)
{
    while (walk->next == ' ' || walk->next == '\n' || walk->next == '\r' || walk->next == '\t')
        VN_TRY(advance(walk, error));
    return VN_OK;
}

static vn_status malformed(const json_walk *walk, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT, "line %zu: %s", walk->line,
                   walk->next == EOF ? "the JSON is cut short" : "not the expected JSON, or not in UTF-8");
}

/* Passes `mark`, which must come next, and the blanks after it. */
static vn_status expect(json_walk *walk, char mark, vn_error *error)
{
    if (walk->next != mark)
        return malformed(walk, error);
    VN_TRY(advance(walk, error));
    return skip_blanks(walk, error);
}

static vn_status keep_byte(json_walk *walk, int byte, vn_error *error)
{
    if (walk->length == VN_MAX_LABEL_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "line %zu: one element is larger than the limit of %zu MiB", walk->line,
                       VN_MAX_LABEL_BYTES / VN_MIB);

    char *value =
        walk->length < walk->capacity ? walk->value : vn_grow(walk->value, &walk->capacity, walk->length + 1, 1, error);
    if (!value)
        return VN_NO_MEMORY;
    walk->value = value;
    value[walk->length++] = (char)byte;
    return VN_OK;
}

static vn_status replace_nan(json_walk *walk, vn_error *error)
{
    if (walk->length < 3 || memcmp(walk->value + walk->length - 3, "NaN", 3) != 0)
        return VN_OK;
    walk->length -= 3;
    for (const char *letter = "null"; *letter; letter++)
        VN_TRY(keep_byte(walk, *letter, error));
    return VN_OK;
}

/* Goes on to the comma, colon or bracket after the value at hand. What is kept is added to walk->value. */
static vn_status pass_value(json_walk *walk, bool keep, vn_error *error)
{
    size_t depth = 0;
    bool quoted = false;
    bool escaped = false;
    for (const size_t start = walk->length; walk->next != EOF;) {
        const int c = quoted ? ' ' : walk->next;
        if (depth == 0 && (c == ',' || c == ':' || c == ']' || c == '}'))
            return keep && walk->length == start ? malformed(walk, error) : VN_OK;
        depth += c == '[' || c == '{';
        depth -= c == ']' || c == '}';
        if (depth > VN_MAX_NESTING)
            return VN_FAIL(error, VN_BAD_INPUT, "line %zu: is nested deeper than the limit of %d", walk->line,
                           VN_MAX_NESTING);

        quoted ^= walk->next == '"' && !escaped;
        escaped = quoted && walk->next == '\\' && !escaped;
        if (keep)
            VN_TRY(keep_byte(walk, walk->next, error));
        if (keep && c == 'N' && walk->by_members)
            VN_TRY(replace_nan(walk, error));
        VN_TRY(advance(walk, error));
    }
    return malformed(walk, error);
}

static vn_status keep_member(json_walk *walk, vn_error *error)
{
    VN_TRY(keep_byte(walk, '[', error));
    VN_TRY(pass_value(walk, true, error));
    VN_TRY(expect(walk, ':', error));
    VN_TRY(keep_byte(walk, ',', error));
    VN_TRY(pass_value(walk, true, error));
    return keep_byte(walk, ']', error);
}

static vn_status visit_value(json_walk *walk, vn_json_visit *visit, void *context, vn_error *error)
{
    const size_t line = walk->line;
    walk->length = 0;
    VN_TRY(walk->by_members ? keep_member(walk, error) : pass_value(walk, true, error));
    VN_TRY(vn_json_check_room(walk->rest.name, walk->value, walk->length, walk->rest.memory, error));

    json_t *value;
    vn_status status =
        vn_json_load(walk->value, walk->length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &value, error);
    if (status == VN_OK)
        status = visit(context, value, error);
    if (status == VN_BAD_INPUT)
        vn_error_prefix(error, "in the element that starts on line %zu", line);
    json_decref(value);
    return status;
}

static vn_status walk_elements(json_walk *walk, vn_json_visit *visit, void *context, vn_error *error)
{
    const char *brackets = walk->by_members ? "{}" : "[]";
    VN_TRY(expect(walk, brackets[0], error));
    for (bool first = true; walk->next != brackets[1]; first = false) {
        if (!first)
            VN_TRY(expect(walk, ',', error));
        VN_TRY(visit_value(walk, visit, context, error));
    }
    return expect(walk, brackets[1], error);
}

static bool kept_key_is(const json_walk *walk, const char *key)
{
    return vn_field_is(vn_field_trim((vn_field){walk->value, walk->length}, "\" \t\r\n"), key);
}

static vn_status walk_object(json_walk *walk, const char *key, vn_json_visit *visit, void *context, vn_error *error)
{
    VN_TRY(expect(walk, '{', error));
    for (bool first = true, seen = false; walk->next != '}'; first = false) {
        if (!first)
            VN_TRY(expect(walk, ',', error));
        walk->length = 0;
        VN_TRY(pass_value(walk, true, error));
        VN_TRY(expect(walk, ':', error));
        if (!kept_key_is(walk, key)) {
            VN_TRY(pass_value(walk, false, error));
            continue;
        }

        if (seen)
            return VN_FAIL(error, VN_BAD_INPUT, "line %zu: \"%s\" is given twice; keep one", walk->line, key);
        seen = true;
        VN_TRY((walk->next == '[' || walk->by_members ? walk_elements : visit_value)(walk, visit, context, error));
    }
    return expect(walk, '}', error);
}

static vn_status walk_text(json_walk *walk, const char *key, vn_json_visit *visit, void *context, vn_error *error)
{
    VN_TRY(advance(walk, error));
    for (const char *mark = "\xEF\xBB\xBF"; *mark && walk->next == (unsigned char)*mark; mark++)
        VN_TRY(advance(walk, error));

    VN_TRY(skip_blanks(walk, error));
    if (key && walk->next == '[')
        return VN_OK; /* it has no keys */
    VN_TRY(key ? walk_object(walk, key, visit, context, error) : walk_elements(walk, visit, context, error));
    return walk->next == EOF ? VN_OK : malformed(walk, error);
}

static vn_status walk_excerpt(vn_excerpt text, const char *key, bool by_members, vn_json_visit *visit, void *context,
                              vn_error *error)
{
    json_walk *walk = vn_allocate(1, sizeof *walk, error);
    if (!walk)
        return VN_NO_MEMORY;
    walk->rest = text;
    walk->line = 1;
    walk->by_members = by_members;

    vn_status status = walk_text(walk, key, visit, context, error);
    if (status == VN_BAD_INPUT)
        vn_error_prefix(error, "%s", text.name);
    free(walk->value);
    free(walk);
    return status;
}

vn_status vn_json_walk(vn_excerpt text, const char *key, vn_json_visit *visit, void *context, vn_error *error)
{
    return walk_excerpt(text, key, false, visit, context, error);
}

vn_status vn_json_walk_members(vn_excerpt text, const char *key, vn_json_visit *visit, void *context, vn_error *error)
{
    return walk_excerpt(text, key, true, visit, context, error);
}

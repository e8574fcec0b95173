/* JSON text, through Jansson, with our errors. */
#ifndef VN_CORE_JSON_H
#define VN_CORE_JSON_H

#include <jansson.h>

#include "core/error.h"

/* Parses an object or a list, with Jansson's `flags`. Skips a byte-order mark, and refuses a key that is given twice.
 */
vn_status vn_json_load(const char *text, size_t size, size_t flags, json_t **root, vn_error *error);

/* As vn_check_room, for the text and its parsing. That takes ten times its size as a rule, but can take a hundred. */
vn_status vn_json_check_room(const char *name, const char *text, size_t size, size_t room, vn_error *error);

/* For a configuration or a header: an object, which may take up to 8 MiB to parse. */
vn_status vn_json_parse(const char *text, size_t size, json_t **object, vn_error *error);

/* How an object spells a key, whatever the letter case: the first such, or NULL. */
const char *vn_json_key(const json_t *object, const char *key);

/* These take their arguments' references, and return the first. NULL, as an argument too, means that memory ran out. */
json_t *vn_json_append(json_t *array, json_t *item);
json_t *vn_json_set(json_t *object, const char *key, json_t *value);

/* A number with the fewest digits that give the same float back, or null if it is not finite. */
json_t *vn_json_float(float value);

/* An array of three such. */
json_t *vn_json_triple(float first, float second, float third);

json_t *vn_json_count(size_t count);
json_t *vn_json_counts(const size_t *counts, size_t length);

/* A string. If `text` is not UTF-8, as a file's name need not be, its bytes above 127 are spelled \xNN. */
json_t *vn_json_text(const char *text);

/* The text of an object, for free(); it takes the reference. NULL, as an argument too, if memory ran out. */
char *vn_json_print(json_t *object, size_t flags, vn_error *error);

#endif

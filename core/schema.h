/* Between JSON objects and structs, by a table of their fields. Keys and choices may be in any letter case. A mistake
 * is reported by its key, with what would be right. */
#ifndef VN_CORE_SCHEMA_H
#define VN_CORE_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>

#include "core/json.h"

typedef enum {
    VN_KEY_NUMBER, /* double, from `low` to `high` */
    VN_KEY_COUNT,  /* size_t, likewise */
    VN_KEY_BITS,   /* uint64_t, as a string of hexadecimal digits: JSON's numbers stop short of it */
    VN_KEY_FLAG,   /* bool */
    VN_KEY_TEXT,   /* char[size], which is not empty unless it is optional */
    VN_KEY_CHOICE, /* an enum, as one of `choices` */
    VN_KEY_OBJECT, /* a struct of `size` bytes with `fields` */
} vn_key_kind;

/* A table of these ends with a NULL key. */
typedef struct vn_key {
    const char *key;
    vn_key_kind kind;
    size_t offset, size;
    double low, high;
    const char *const *choices; /* ends with NULL */
    const struct vn_key *fields;
    const void *blank; /* what an object starts as, which is where its optional fields get their values */
    bool optional;

    /* If `most` is not 0, the field is an array. Unless its length is fixed, that is a size_t at `length_offset`. */
    size_t least, most;
    size_t length_offset;
} vn_key;

/* The start of a vn_key's initialiser: for a member, and for one that is an array. */
#define VN_NAMED_KEY(name, type, member, field_kind) \
    .key = (name), .kind = (field_kind), .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
#define VN_NAMED_ARRAY_KEY(name, type, member, field_kind)                                                         \
    .key = (name), .kind = (field_kind), .offset = offsetof(type, member), .size = sizeof(((type *)0)->member[0]), \
    .most = sizeof(((type *)0)->member) / sizeof(((type *)0)->member[0])

/* The same for a member that has its key's name. */
#define VN_KEY(type, member, field_kind) VN_NAMED_KEY(#member, type, member, field_kind)
#define VN_ARRAY_KEY(type, member, field_kind) VN_NAMED_ARRAY_KEY(#member, type, member, field_kind)

/* Overwrites the fields that `object` has. Those that it lacks stay as they are, but in the items of a list, where
 * they must be optional. */
vn_status vn_schema_read(const vn_key *fields, const json_t *object, void *record, vn_error *error);

/* NULL if memory ran out. */
json_t *vn_schema_write(const vn_key *fields, const void *record);

#endif

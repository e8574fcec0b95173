/* Where a file keeps each point's x, y, z and features, among whatever else it stores. */
#ifndef VN_DATASETS_RECORD_H
#define VN_DATASETS_RECORD_H

#include "datasets/points/points.h"
#include "datasets/text.h"

/* A stored number. The kinds are NumPy's: 'f' for floats, 'i' for signed and 'u' for unsigned integers. */
typedef struct {
    char kind;
    size_t size;
    bool big_endian;
} vn_scalar;

bool vn_scalar_is_number(vn_scalar type);
double vn_scalar_read(vn_scalar type, const char *data);

typedef enum {
    VN_COLUMN_X,
    VN_COLUMN_Y,
    VN_COLUMN_Z,
    VN_COLUMN_INTENSITY,
    VN_COLUMN_EXTRAS,
    VN_COLUMN_ROLES = VN_COLUMN_EXTRAS + VN_MAX_EXTRAS, /* also: none of them */
} vn_column_role;

typedef struct {
    size_t rank;   /* of its name: a higher one is preferred, and 0 means that there is no such column */
    bool repeated; /* another has the same name */
    vn_scalar type;
    size_t index;         /* the values before it in a record */
    size_t offset;        /* their bytes */
    size_t size;          /* its own bytes in a record */
    double scale, origin; /* of a binary value, unless the scale is 0 */
} vn_column;

/* Start from one with just `extras`, and add a record's fields in order. */
typedef struct {
    const char *extras; /* the names of the extra features that are wanted, or NULL */
    vn_column columns[VN_COLUMN_ROLES];
    size_t value_count, record_size; /* they stop growing past VN_MAX_SCAN_BYTES */
} vn_record;

/* A field of `count` values. Its name decides its role, if any. */
void vn_record_add(vn_record *layout, vn_field name, vn_scalar type, size_t count);

/* Values with no names are x, y, z, intensity, so many extra features, and others. */
vn_record vn_record_unnamed(vn_scalar type, size_t value_count, size_t extra_count);

/* Fails unless x, y and z are each there once, as numbers. */
vn_status vn_record_check(const vn_record *layout, const char *name, vn_error *error);

/* The first role of a record's value. It may also be an extra feature. */
vn_column_role vn_record_role_at(const vn_record *layout, size_t index);
void vn_scan_store(vn_scan *scan, size_t index, const double values[VN_COLUMN_ROLES]);

typedef enum {
    VN_BY_POINT, /* x y z x y z */
    VN_BY_FIELD, /* x x y y z z */
} vn_order;

/* Fills the scan's points from as many records. */
void vn_record_decode(const vn_record *layout, const char *data, vn_order order, vn_scan *scan);

#endif

/* The parsers behind vn_labels_parse. A text or JSON file is walked in one place; a format reads one object of it. */
#ifndef VN_DATASETS_FORMATS_H
#define VN_DATASETS_FORMATS_H

#include <jansson.h>

#include "datasets/labels/labels.h"
#include "datasets/text.h"

/* Each adds to an empty `labels`. */
vn_status vn_labels_parse_text(vn_text *text, vn_labels *labels, vn_error *error);
vn_status vn_labels_parse_json(const vn_text *text, const vn_label_context *context, vn_labels *labels,
                               vn_error *error);

/* What an object in JSON may depend on. */
typedef struct {
    const json_t *root;
    vn_angle_unit angles;
} vn_json_file;

/* One object. Messages do not say where it stands. A row's numbers are in the file's order. */
vn_status vn_kitti_read_row(const double *numbers, bool scored, vn_label *label, vn_error *error);
vn_status vn_sustechpoints_read_object(const json_t *object, const vn_json_file *file, vn_label *label,
                                       vn_error *error);
vn_status vn_labelcloud_read_object(const json_t *object, const vn_json_file *file, vn_label *label, vn_error *error);
vn_status vn_supervisely_read_object(const json_t *figure, const vn_json_file *file, vn_label *label, vn_error *error);

/* Degrees if some angle is too large for radians, else unknown. */
vn_angle_unit vn_labelcloud_evident_unit(const json_t *objects);

/* A box in the lidar frame, as a file states it. */
typedef struct {
    double centre[3];
    double size[3];   /* length, width, height */
    double angles[3]; /* radians about x, y and z */
} vn_stated_box;

/* These check what a file states. A label is named first, which gives it its defaults. */
vn_status vn_label_from_name(vn_field name, vn_label *label, vn_error *error);
vn_status vn_label_set_box(vn_label *label, const vn_stated_box *box, vn_error *error);
vn_status vn_label_check_size(const double size[3], vn_error *error);

/* `root` is for json_decref. */
vn_status vn_label_json_load(const vn_text *text, size_t memory, json_t **root, vn_error *error);
vn_status vn_label_json_name(const json_t *object, const char *key, vn_label *label, vn_error *error);

/* The numbers in object[key] that are called `names`, or x, y and z if that is NULL. */
vn_status vn_label_json_triple(const json_t *object, const char *key, const char *const *names, double triple[3],
                               vn_error *error);

/* The numbers of an array of three, which messages call `name`. */
vn_status vn_label_json_array(const json_t *array, const char *name, double triple[3], vn_error *error);

/* vn_text_open, for no more than VN_MAX_LABEL_BYTES. */
vn_status vn_label_text_open(const char *name, const vn_bytes *bytes, vn_text *text, vn_error *error);

#endif

/* The values of options, from text. A parser's error says what was expected; the caller adds the option's name. */
#ifndef VN_TOOLS_VALUES_H
#define VN_TOOLS_VALUES_H

#include "datasets/labels/labels.h"
#include "voxelnet/evaluation.h"

/* What a value may be. */
typedef struct {
    const char *form;  /* as help shows it: "N", "X0,Y0,Z0,X1,Y1,Z1", "auto|none|block" */
    double low, high;  /* of each number in it */
    const char *words; /* of a choice that is too long to be its own form */
} vn_value_rule;

typedef struct {
    const char *paths[16];
    size_t count;
} vn_path_list;

typedef struct {
    vn_class_iou items[VN_MAX_CLASSES + 1];
    size_t count;
    vn_class_list classes; /* which the items point into */
} vn_iou_list;

/* Whether --plot names a folder, rather than one picture. */
bool vn_plot_is_folder(const char *plot);

/* Each fills the type that stands beside it. Pointers borrow `text`. Lists are added to. */
typedef vn_status vn_value_parser(const char *text, const vn_value_rule *rule, void *value, vn_error *error);

vn_value_parser vn_parse_text;    /* const char * */
vn_value_parser vn_parse_plot;    /* const char *: a PNG file's name, or a folder's */
vn_value_parser vn_parse_paths;   /* vn_path_list */
vn_value_parser vn_parse_whole;   /* uint64_t */
vn_value_parser vn_parse_count;   /* size_t */
vn_value_parser vn_parse_size;    /* size_t: bytes, from 512M, 1.5G or 512MiB */
vn_value_parser vn_parse_numbers; /* double[], as many as the form has */
vn_value_parser vn_parse_scale;   /* double: an intensity scale, or "none" */
vn_value_parser vn_parse_range;   /* double[6]: the lower corner, then the upper */
vn_value_parser vn_parse_choice;  /* an enumeration in the order of the form's words */
vn_value_parser vn_parse_classes; /* vn_class_list */
vn_value_parser vn_parse_ious;    /* vn_iou_list, from "0.5" or "Car=0.7,0.25" */

#endif

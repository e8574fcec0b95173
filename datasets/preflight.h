/* What is looked over before a split is trained on or scored. */
#ifndef VN_DATASETS_PREFLIGHT_H
#define VN_DATASETS_PREFLIGHT_H

#include "core/wording.h"
#include "datasets/sample.h"

/* Sends a notice of the labels that match no class. Refuses labels of which none matches. */
vn_status vn_preflight_labels(const vn_split *split, const vn_class_list *classes, const vn_reporter *reporter,
                              vn_error *error);

/* Sends a notice of the rules that rename no label in any of the splits whose class map they are in, as a mistyped
 * one does not. */
vn_status vn_preflight_class_maps(vn_split *const *splits, size_t count, const vn_reporter *reporter, vn_error *error);

/* vn_sensor_check, for the parts that are not estimated, on the first scan that has points. `points` has room for any.
 */
vn_status vn_preflight_sensor(const vn_sample_set *set, vn_point *points, const vn_reporter *reporter, vn_error *error);

/* For a message: "Van, Tram". */
vn_listing vn_class_listing(const vn_class_list *names);

#endif

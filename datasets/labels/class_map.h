/* Other names for labels, as in "van=Car,vehicle.bus.*=Truck,bicycle=ignore". A star at the end of a name stands for
 * anything. The first rule that fits is taken, and letter case does not matter. */
#ifndef VN_DATASETS_LABELS_CLASS_MAP_H
#define VN_DATASETS_LABELS_CLASS_MAP_H

#include "datasets/labels/labels.h"

enum {
    VN_MAX_CLASS_RULES = 64
};

/* A box of this name is no object and no background: it has no loss, and counts neither for nor against a score. */
#define VN_IGNORED_NAME "ignore"

static inline bool vn_label_is_ignored(const vn_label *label)
{
    return !label->dont_care && vn_same_class(label->name, VN_IGNORED_NAME);
}

static inline bool vn_label_is_object(const vn_label *label)
{
    return !label->dont_care && !vn_label_is_ignored(label);
}

typedef struct {
    struct {
        char from[VN_NAME_SIZE], to[VN_NAME_SIZE];
    } rules[VN_MAX_CLASS_RULES];
    size_t count;
} vn_class_map;

/* `text` may be NULL. */
vn_status vn_class_map_parse(const char *text, vn_class_map *map, vn_error *error);

/* Returns the rule that was taken, or the count of rules. */
size_t vn_class_map_apply(const vn_class_map *map, vn_label *label);

#endif

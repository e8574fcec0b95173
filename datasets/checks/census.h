/* A split's objects by name, from its labels and each frame's sensor. */
#ifndef VN_DATASETS_CHECKS_CENSUS_H
#define VN_DATASETS_CHECKS_CENSUS_H

#include "datasets/checks/spread.h"
#include "datasets/sample.h"

enum {
    VN_CENSUS_NAMES = 4 * VN_MAX_CLASSES
};

typedef struct {
    char name[VN_NAME_SIZE];
    size_t count;
    vn_spread size[3], centre[3]; /* in the model's frame */
} vn_census_row;

typedef struct {
    vn_census_row rows[VN_CENSUS_NAMES]; /* the wanted classes in their order, then the other names by their counts */
    size_t row_count;
    size_t objects; /* in all, also those whose names found no row */
    size_t wanted;  /* of the wanted classes */
} vn_census;

/* `census` is for free(). */
vn_status vn_census_take(const vn_sample_set *set, const vn_class_list *wanted, vn_census **census, vn_error *error);

/* "Van (12), Tram (3)": the commonest of the names from row `first` on that have objects. */
vn_error vn_census_listing(const vn_census *census, size_t first);

#endif

/* Frames' ids: their order, and lists of them as people type and save them. */
#ifndef VN_DATASETS_IDS_H
#define VN_DATASETS_IDS_H

#include "datasets/text.h"

enum {
    VN_MAX_LIST_BYTES = 16 << 20,
};

/* Like strcmp, but 9 comes before 10, and ids that differ only in leading zeros or letter case are neighbours. */
int vn_id_compare(const char *a, const char *b);

/* Distinct ids in that order. */
typedef struct {
    const char **items;
    size_t count;
} vn_ids;

/* The index of exactly that id, or ids->count. */
size_t vn_ids_find(const vn_ids *ids, vn_field id);

/* The entries of a list that name no frame. */
typedef struct {
    size_t count;
    char first[64];
} vn_absent_ids;

/* Sets listed[i] for each of `ids` that the text names: one a line, all on one line, or in a column headed "id". */
vn_status vn_ids_parse(const char *name, const vn_bytes *bytes, const vn_ids *ids, bool *listed, vn_absent_ids *absent,
                       vn_error *error);

#endif

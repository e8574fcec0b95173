/* Optimal assignment of rows to columns, where few pairs are possible and any row or column may stay unmatched. */
#ifndef VN_DETECT_MATCHING_H
#define VN_DETECT_MATCHING_H

#include "core/memory.h"

#define VN_UNMATCHED SIZE_MAX

enum {
    VN_SHORTLIST_SIZE = 16
};

typedef struct {
    size_t index;
    double cost;
} vn_choice;

/* Inserts a choice among the cheapest so far, which are in order, and returns their new count. It is how the tracker
 * sorts, as qsort may allocate. */
size_t vn_rank(vn_choice *ranking, size_t count, size_t capacity, vn_choice choice);

typedef struct {
    size_t count;
    vn_choice choices[VN_SHORTLIST_SIZE];
} vn_shortlist;

static inline void vn_shortlist_offer(vn_shortlist *list, size_t index, double cost)
{
    list->count = vn_rank(list->choices, list->count, VN_SHORTLIST_SIZE, (vn_choice){index, cost});
}

typedef struct {
    vn_shortlist *rows;         /* the caller's to fill: each row's possible columns */
    size_t *column_of, *row_of; /* the result, or VN_UNMATCHED */

    struct vn_matching_column *columns;
    size_t *reached; /* the columns that a search has met, the settled ones first */
} vn_matching;

/* For up to `size` rows, and as many columns. */
vn_matching vn_matching_take(vn_pool *pool, size_t size);

/* Finds the pairs of the least total cost. To stay unmatched costs nothing, so only costs below 0 matter. */
void vn_matching_solve(vn_matching *matching, size_t row_count, size_t column_count);

#endif

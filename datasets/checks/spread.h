/* Quantiles of any number of values in fixed memory: exact up to VN_SPREAD_SIZE of them, and beyond that those of an
 * even sample. The same values in the same order give the same results. */
#ifndef VN_DATASETS_CHECKS_SPREAD_H
#define VN_DATASETS_CHECKS_SPREAD_H

#include <stddef.h>

enum {
    VN_SPREAD_SIZE = 1024
};

/* Start from {0}. */
typedef struct {
    size_t count; /* of all that were added */
    float kept[VN_SPREAD_SIZE];
} vn_spread;

/* A value that is not finite is passed over. */
void vn_spread_add(vn_spread *spread, double value);

/* The value with `share` of the others below it, or NAN if there are none. */
double vn_quantile(const vn_spread *spread, double share);

static inline double vn_median(const vn_spread *spread)
{
    return vn_quantile(spread, 0.5);
}

/* To that many decimals, and never -0, which would be printed with its sign. */
double vn_rounded(double value, int decimals);

#endif

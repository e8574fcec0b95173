#include "datasets/checks/spread.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"

void vn_spread_add(vn_spread *spread, double value)
{
    if (!isfinite(value))
        return;

    size_t seen = spread->count++;
    uint64_t place = seen < VN_SPREAD_SIZE ? seen : vn_mix(seen) % spread->count;
    if (place < VN_SPREAD_SIZE)
        spread->kept[place] = (float)value;
}

static int compare(const void *first, const void *second)
{
    float a = *(const float *)first;
    float b = *(const float *)second;
    return (a > b) - (a < b);
}

double vn_quantile(const vn_spread *spread, double share)
{
    size_t count = vn_min(spread->count, VN_SPREAD_SIZE);
    if (count == 0)
        return NAN;

    vn_spread sorted = *spread;
    qsort(sorted.kept, count, sizeof(float), compare);
    return sorted.kept[lround(share * (double)(count - 1))];
}

double vn_rounded(double value, int decimals)
{
    const double scale = pow(10, decimals);
    return round(value * scale) / scale + 0.0;
}

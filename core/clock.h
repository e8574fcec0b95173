#ifndef VN_CORE_CLOCK_H
#define VN_CORE_CLOCK_H

#include <time.h>

/* Seconds since some moment, on a clock that never goes back. */
static inline double vn_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif

/* A table of kernels that times the CPU's, and counts their useful arithmetic. */
#ifndef VN_TOOLS_BENCH_STOPWATCH_H
#define VN_TOOLS_BENCH_STOPWATCH_H

#include "core/kernels.h"

typedef struct {
    const char *stage;
    char layer[48];                 /* a convolution's shape and pass; otherwise empty */
    double seconds, serial_seconds; /* the second are those in which other threads have nothing to take */
    double flops;                   /* of the pairs of active rows, however they were multiplied */
} vn_lap;

typedef struct {
    vn_kernels kernels;
    vn_lap laps[256];
    size_t lap_count;
    double last;            /* when the last lap ended */
    const char *host_stage; /* to which the time between kernels goes */
} vn_stopwatch;

void vn_stopwatch_start(vn_stopwatch *watch);

/* Forgets the laps so far. */
void vn_stopwatch_reset(vn_stopwatch *watch);

/* From now on the time outside kernels is this stage's. With NULL it is nobody's. */
void vn_stopwatch_enter(vn_stopwatch *watch, const char *stage);

#endif

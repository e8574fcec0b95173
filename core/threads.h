#ifndef VN_CORE_THREADS_H
#define VN_CORE_THREADS_H

#include <stddef.h>
#ifdef _OPENMP
#include <omp.h>
#endif

/* The caller's place in its team. A build without OpenMP has teams of one. */
static inline size_t vn_thread_index(void)
{
#ifdef _OPENMP
    return (size_t)omp_get_thread_num();
#else
    return 0;
#endif
}

#endif

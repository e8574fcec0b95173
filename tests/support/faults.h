/* Counts our code's allocations, writes and threads, and makes a chosen one fail. Tests are linked with --wrap for
 * them. */
#ifndef VN_TESTS_FAULTS_H
#define VN_TESTS_FAULTS_H

#include <stddef.h>
#include <sys/types.h>

#include "voxelnet/status.h"

typedef enum {
    FAULT_ALLOCATION, /* malloc, calloc, realloc, aligned_alloc, strdup */
    FAULT_WRITE,      /* write, fsync, rename: as on a full disk */
    FAULT_THREAD,     /* pthread_create */
    FAULT_KINDS,
} fault_kind;

/* Calls so far, on all threads. */
size_t fault_calls(fault_kind kind);

/* The inode of what was last synced. */
ino_t fault_last_synced(void);

/* Runs `job` with its first such call failing, then its second, and so on until it runs whole. Each failure must come
 * back as the right status with a message, and leave none of our allocations behind. `after`, unless NULL, then
 * looks at what is left, with nothing failing. Returns the number of failures. */
size_t fail_each(fault_kind kind, vn_status (*job)(void *context, vn_error *error), void (*after)(void *context),
                 void *context);

/* The same for FAULT_THREAD, with each run on a new thread, which has no workers yet. That thread's start counts too.
 * `job` must not assert. */
size_t fail_each_thread(vn_status (*job)(void *context, vn_error *error), void *context);

#endif

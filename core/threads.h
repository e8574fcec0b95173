/* Tasks for threads to share.
 *
 * A thread that calls vn_parallel leads a team of its own, whose workers start when they are first needed and end with
 * it. OpenMP would not serve a robot: its loops wait for every thread, even one that the system has not yet run; it
 * ends the process if a thread cannot start; and it hangs after a fork. */
#ifndef VN_CORE_THREADS_H
#define VN_CORE_THREADS_H

#include <pthread.h>

#include "core/memory.h"

enum {
    VN_MAX_THREADS = 1024
};

typedef struct {
    size_t begin, end;
} vn_span;

static inline vn_span vn_part_of(size_t count, size_t part, size_t parts)
{
    return (vn_span){count * part / parts, count * (part + 1) / parts};
}

typedef struct {
    size_t index, count; /* of the call's tasks */
    size_t thread;       /* below the call's `threads`. No other task has it at the same time */
} vn_task;

/* A task's part of so many items. */
static inline vn_span vn_share_of(size_t items, vn_task task)
{
    return vn_part_of(items, task.index, task.count);
}

typedef void vn_work(const void *job, vn_task task);

/* Does `count` tasks, in any order, and returns when all are done. A task may call this only with one thread. */
void vn_parallel(size_t threads, size_t count, vn_work *work, const void *job);

/* If a worker cannot start, vn_parallel goes on without it. This then says so, once. */
vn_status vn_team_status(vn_error *error);

vn_status vn_check_threads(size_t threads, vn_error *error);

/* pthread_create, with a small stack and with every signal blocked, so that the program's handlers run on its own
 * threads. */
int vn_start_thread(pthread_t *thread, size_t stack_bytes, void *(*start)(void *), void *argument);

#endif

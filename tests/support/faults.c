#include "tests/support/faults.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/testing.h"

enum {
    MAX_TRACKED = 1 << 16
};

static atomic_size_t calls[FAULT_KINDS];
static atomic_size_t failing_call[FAULT_KINDS]; /* counted from 1; 0 is none */
static _Atomic ino_t last_synced;

/* The allocations that a job under fail_each holds. */
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;
static void *held[MAX_TRACKED];
static size_t held_count;
static bool tracking;

static bool fails(fault_kind kind)
{
    if (++calls[kind] != failing_call[kind])
        return false;
    errno = kind == FAULT_WRITE ? ENOSPC : ENOMEM;
    return true;
}

static void *track(void *released, void *taken)
{
    pthread_mutex_lock(&held_lock);
    for (size_t i = held_count; released && i-- > 0;) {
        if (held[i] == released) {
            held[i] = held[--held_count];
            break;
        }
    }
    if (tracking && taken && held_count < MAX_TRACKED)
        held[held_count++] = taken;
    pthread_mutex_unlock(&held_lock);
    return taken;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
char *__real_strdup(const char *text);
void __real_free(void *memory);
ssize_t __real_write(int descriptor, const void *data, size_t size);
int __real_rename(const char *from, const char *to);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument);

void *__wrap_malloc(size_t size)
{
    return fails(FAULT_ALLOCATION) ? NULL : track(NULL, __real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails(FAULT_ALLOCATION) ? NULL : track(NULL, __real_calloc(count, size));
}

void *__wrap_realloc(void *memory, size_t size)
{
    void *moved = fails(FAULT_ALLOCATION) ? NULL : __real_realloc(memory, size);
    return moved ? track(memory, moved) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return fails(FAULT_ALLOCATION) ? NULL : track(NULL, __real_aligned_alloc(alignment, size));
}

char *__wrap_strdup(const char *text)
{
    return fails(FAULT_ALLOCATION) ? NULL : track(NULL, __real_strdup(text));
}

void __wrap_free(void *memory)
{
    track(memory, NULL);
    __real_free(memory);
}

ssize_t __wrap_write(int descriptor, const void *data, size_t size)
{
    if (!fails(FAULT_WRITE))
        return __real_write(descriptor, data, size);

    __real_write(descriptor, data, size / 2); /* a disk fills up in the middle of things */
    errno = ENOSPC;
    return -1;
}

/* No test outlives a power cut, and waiting for the disk would be most of their time. */
int __wrap_fsync(int descriptor)
{
    struct stat about;
    if (fails(FAULT_WRITE) || fstat(descriptor, &about) != 0)
        return -1;
    last_synced = about.st_ino;
    return 0;
}

int __wrap_rename(const char *from, const char *to)
{
    return fails(FAULT_WRITE) ? -1 : __real_rename(from, to);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    return fails(FAULT_THREAD) ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

size_t fault_calls(fault_kind kind)
{
    return calls[kind];
}

ino_t fault_last_synced(void)
{
    return last_synced;
}

size_t fail_each(fault_kind kind, vn_status (*job)(void *context, vn_error *error), void (*after)(void *context),
                 void *context)
{
    for (size_t failures = 0;; failures++) {
        vn_error error = {""};
        held_count = 0;
        tracking = true;
        failing_call[kind] = calls[kind] + failures + 1;
        vn_status status = job(context, &error);
        bool reached = calls[kind] >= failing_call[kind];
        failing_call[kind] = 0;
        tracking = false;

        assert_int_equal(held_count, 0);
        if (!reached) {
            assert_ok(status);
            return failures;
        }
        assert_fails(status, kind == FAULT_WRITE ? VN_IO_FAILED : VN_NO_MEMORY,
                     kind == FAULT_WRITE ? strerror(ENOSPC) : "memory");
        if (after)
            after(context);
    }
}

typedef struct {
    vn_status (*job)(void *context, vn_error *error);
    void *context;
    vn_error *error;
    vn_status status;
} errand;

static void *run_errand(void *context)
{
    errand *sent = context;
    sent->status = sent->job(sent->context, sent->error);
    return NULL;
}

static vn_status on_a_new_thread(void *context, vn_error *error)
{
    errand *sent = context;
    sent->error = error;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_errand, sent) != 0)
        return VN_FAIL(error, VN_NO_MEMORY, "no memory for the test's own thread");
    pthread_join(thread, NULL);
    return sent->status;
}

size_t fail_each_thread(vn_status (*job)(void *context, vn_error *error), void *context)
{
    return fail_each(FAULT_THREAD, on_a_new_thread, NULL, &(errand){job, .context = context});
}

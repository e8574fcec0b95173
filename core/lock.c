/* A forked child shares its parent's flock, and would keep it after the parent's death. So each child closes the open
 * locks, and for that they are listed. fcntl's locks are not inherited, but neither do they keep two threads apart. */
#include "core/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/file.h"

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static vn_lock *open_locks;

static void hold_list(void)
{
    pthread_mutex_lock(&guard);
}

static void release_list(void)
{
    pthread_mutex_unlock(&guard);
}

static void disinherit(void)
{
    for (; open_locks; open_locks = open_locks->next) {
        close(open_locks->descriptor);
        open_locks->held = false;
    }
    release_list();
}

static void watch_forks(void)
{
    pthread_atfork(hold_list, release_list, disinherit);
}

static void close_lock(vn_lock *lock)
{
    hold_list();
    vn_lock **link = &open_locks;
    while (*link != lock)
        link = &(*link)->next;
    *link = lock->next;
    close(lock->descriptor);
    release_list();
    lock->held = false;
}

vn_status vn_lock_take(const char *path, bool waits, vn_lock *lock, vn_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    hold_list();
    *lock = (vn_lock){.descriptor = vn_descriptor_create(path, O_RDWR), .next = open_locks};
    if (lock->descriptor >= 0)
        open_locks = lock;
    release_list();
    if (lock->descriptor < 0)
        return vn_io_error(path, "create", error);

    lock->held = flock(lock->descriptor, waits ? LOCK_EX : LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (!lock->held)
        close_lock(lock);
    return VN_OK;
}

/* Closing alone would not do while a new child has yet to close its copy. */
void vn_lock_release(vn_lock *lock)
{
    if (!lock->held)
        return;

    flock(lock->descriptor, LOCK_UN);
    close_lock(lock);
}

/* A lock on a file, which shuts out other holders in any process. It ends with its process, and no child inherits it.
 */
#ifndef VN_CORE_LOCK_H
#define VN_CORE_LOCK_H

#include <stdbool.h>

#include "core/error.h"

/* Start from {0}. It must not be moved while it is held. */
typedef struct vn_lock {
    bool held;
    int descriptor;
    struct vn_lock *next;
} vn_lock;

/* Creates the file if need be. If another has the lock, it either waits or leaves `held` false. On a file system that
 * has no locks, it is always held. */
vn_status vn_lock_take(const char *path, bool waits, vn_lock *lock, vn_error *error);
void vn_lock_release(vn_lock *lock);

#endif

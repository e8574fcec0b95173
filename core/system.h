/* What this machine, or the container on it, has to give, and what the process has taken. Nothing here allocates. */
#ifndef VN_CORE_SYSTEM_H
#define VN_CORE_SYSTEM_H

#include <stddef.h>

/* Where /proc and /sys are. Tests give a folder of their own. */
#define VN_THIS_MACHINE ""

/* The bytes that the process can take on top of what it holds, without swapping or passing `ulimit -v` or the
 * limit of any control group that it is in. SIZE_MAX if the system does not say. */
size_t vn_available_memory(const char *root);

/* The processors that the process may run on, or fewer if a control group has a quota. At least 1. */
size_t vn_available_processors(const char *root);

/* In bytes; 0 if the system does not say. */
size_t vn_resident_size(void);
size_t vn_peak_resident_size(void);

#endif

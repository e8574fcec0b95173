/* How every call reports failure. The library never prints, exits or aborts on input.
 *
 *     vn_error error;
 *     if (vn_model_load(path, NULL, &model, &error) != VN_OK)
 *         fprintf(stderr, "%s\n", error.message);
 *
 * NULL, where a call needs a pointer, is VN_BAD_INPUT. A call that has no status then does nothing, and gives 0 or
 * NULL.
 */
#ifndef VOXELNET_STATUS_H
#define VOXELNET_STATUS_H

#include <stdint.h>

#include "voxelnet/version.h"

typedef enum {
    VN_OK,
    VN_BAD_INPUT, /* a file or an argument is not what it must be */
    VN_IO_FAILED, /* the system refused to read or write */
    VN_NO_MEMORY, /* the job does not fit its budget, or an allocation failed */
} vn_status;

/* Filled only when a call fails. It names the file, the cause and, if there is one, the remedy. It may be NULL. */
typedef struct {
    char message[1024];
} vn_error;

/* Where long jobs send what is not an error, on the caller's thread. Either function may be NULL. */
typedef struct {
    void (*notice)(void *context, const char *message);
    void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
    void *context;
} vn_reporter;

#endif

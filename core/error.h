/* Making and passing on errors and notices. */
#ifndef VN_CORE_ERROR_H
#define VN_CORE_ERROR_H

#include <stddef.h>
#include <stdint.h>

#include "voxelnet/status.h"

#define VN_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* `return VN_FAIL(error, VN_BAD_INPUT, "%s: line %zu: ...", path, line);` */
#define VN_FAIL(error, status, ...) (vn_error_set(error, __VA_ARGS__), (status))

/* Returns from the caller if `call` fails. Only for functions that hold nothing to release. */
#define VN_TRY(call)              \
    do {                          \
        vn_status tried = (call); \
        if (tried != VN_OK)       \
            return tried;         \
    } while (0)

/* Starts a public call. `error` may be NULL, and if any of the other pointers is, the call returns VN_BAD_INPUT. */
#define VN_ENTER(error, ...)                       \
    (error) = (error) ? (error) : &(vn_error){""}; \
    VN_REQUIRE(error, __VA_ARGS__)

/* For more pointers, once the call's results have been cleared. */
#define VN_REQUIRE(error, ...) VN_TRY(vn_require((const void *const[]){__VA_ARGS__}, #__VA_ARGS__, error))

/* `names` has a name for each pointer, with commas between. */
vn_status vn_require(const void *const *pointers, const char *names, vn_error *error);

void vn_error_set(vn_error *error, const char *format, ...) VN_PRINTF(2);

/* Puts "context: " before the message, for a caller that knows the file or key when the callee does not. */
void vn_error_prefix(vn_error *error, const char *format, ...) VN_PRINTF(2);

/* For "%zu frame%s". */
static inline const char *vn_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Refuses a public struct with members that this library does not know. */
#define VN_CHECK_RESERVED(object, error) \
    vn_check_reserved((object)->reserved, sizeof(object)->reserved / sizeof(uint64_t), #object, error)

vn_status vn_check_reserved(const uint64_t *words, size_t count, const char *name, vn_error *error);

/* `reporter` may be NULL. */
void vn_notice(const vn_reporter *reporter, const char *format, ...) VN_PRINTF(2);
void vn_progress(const vn_reporter *reporter, const char *task, uint64_t done, uint64_t total);

#endif

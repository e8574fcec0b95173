/* Which voxelnet this is, and what stays the same from one to the next.
 *
 *     printf("built with %s, running %s\n", VN_VERSION, vn_version());
 *
 * A program keeps working with later libraries, with no rebuild. For that, a struct that may grow ends in `reserved`
 * words, from which later members are taken. Start every struct from zeros, which mean the defaults:
 *
 *     vn_detector_options options = {.max_points = 200000};     in C
 *     vn_detector_options options{};                            in C++
 */
#ifndef VOXELNET_VERSION_H
#define VOXELNET_VERSION_H

#define VN_VERSION "0.2.0"

/* The libraries export what stands between these two, and nothing else. */
#ifdef __cplusplus
#define VN_BEGIN_PUBLIC                                \
    _Pragma("GCC visibility push(default)") extern "C" \
    {
#define VN_END_PUBLIC \
    }                 \
    _Pragma("GCC visibility pop")
#else
#define VN_BEGIN_PUBLIC _Pragma("GCC visibility push(default)")
#define VN_END_PUBLIC _Pragma("GCC visibility pop")
#endif

VN_BEGIN_PUBLIC

const char *vn_version(void);

VN_END_PUBLIC

#endif

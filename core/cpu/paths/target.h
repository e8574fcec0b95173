/* The functions between VN_BEGIN_TARGET and VN_END_TARGET are compiled for an instruction set, whatever the flags.
 * A loop after VN_UNROLLED disappears, so that the arrays that it indexes can be registers. */
#ifndef VN_CORE_CPU_PATHS_TARGET_H
#define VN_CORE_CPU_PATHS_TARGET_H

#include "core/cpu/path.h"

#define VN_PRAGMA(text) _Pragma(#text)

#ifdef __clang__
#define VN_BEGIN_TARGET(features) \
    VN_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define VN_END_TARGET VN_PRAGMA(clang attribute pop)
#define VN_UNROLLED VN_PRAGMA(clang loop unroll(full))
#else
#define VN_BEGIN_TARGET(features) VN_PRAGMA(GCC push_options) VN_PRAGMA(GCC target(features))
#define VN_END_TARGET VN_PRAGMA(GCC pop_options)
#define VN_UNROLLED VN_PRAGMA(GCC unroll 16)
#endif

#endif

#ifndef VN_CORE_INLINE_H
#define VN_CORE_INLINE_H

/* For what must be compiled as part of its caller: with its instruction set, and with its constants. */
#define VN_INLINE static inline __attribute__((always_inline))

/* For a loop over a row that many callers share. A vectorised copy in each would make a robot's program much larger. */
#define VN_SHARED static __attribute__((noinline, unused))

#endif

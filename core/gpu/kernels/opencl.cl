/* What the kernels need to be OpenCL C 1.2. cuda.cu has the same for CUDA. */
#pragma OPENCL FP_CONTRACT OFF

typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;

#define ENTRY __kernel __attribute__((reqd_work_group_size(VN_GPU_GROUP, 1, 1)))
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local
#define IN_SHARED __local

#define THREAD ((uint32_t)get_local_id(0))
#define GROUP_X ((uint32_t)get_group_id(0))
#define GROUP_Y ((uint32_t)get_group_id(1))
#define GROUPS_X ((uint32_t)get_num_groups(0))
#define GROUPS_Y ((uint32_t)get_num_groups(1))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

/* On NVIDIA's cards the standard fence reaches no further than the group. */
#ifdef cl_nv_pragma_unroll
#define FENCE() asm volatile("membar.gl;" ::: "memory")
#else
#define FENCE() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

#define add_atomically(word, value) atomic_add(word, (uint32_t)(value))
#define or_atomically(word, bits) atomic_or(word, bits)

#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define add_multiple(sum, factor, term) fma((float4)(factor), term, sum)
#define fresh_four(values) (*(const volatile __global float4 *)(values))
#define float_of_bits(bits) as_float(bits)
#define bits_of_float(value) as_uint(value)
#define count_bits(bits) ((uint32_t)popcount((uint64_t)(bits)))

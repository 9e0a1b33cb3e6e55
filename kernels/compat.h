/* One dialect that compiles as C, CUDA and OpenCL C. No other file asks which compiler reads it. */
#pragma once

#if defined(__OPENCL_VERSION__)

#pragma OPENCL FP_CONTRACT OFF
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef short i16;
typedef int i32;
typedef long i64;
#define K_FN static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL_TABLE const
#define UNROLL _Pragma("unroll")
#define fmaf fma
#define sqrtf sqrt
#define floorf floor
#define fabsf fabs
#define reverse_bytes(word) as_uint(as_uchar4(word).wzyx)
#define float_bits as_uint
#define bits_float as_float

#else

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
#define GLOBAL

#if defined(__CUDACC__)
#define K_FN static __device__ __forceinline__
#define LOCAL_TABLE const
#define UNROLL _Pragma("unroll")
#define reverse_bytes(word) __byte_perm(word, 0, 0x0123)
#else
#define K_FN static inline __attribute__((always_inline, unused))
#define LOCAL_TABLE static const /* GCC would build any other anew at each use. */
#define UNROLL _Pragma("GCC unroll 16")
#define reverse_bytes __builtin_bswap32
#define leading_zeros __builtin_clz
#define SHARED
#endif

K_FN u32 float_bits(float value)
{
    u32 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

K_FN float bits_float(u32 bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif

/* What only the GPU loops need. */
#if defined(__OPENCL_VERSION__)

#define K_ENTRY __kernel __attribute__((reqd_work_group_size(GPU_GROUP_SIZE, 1, 1)))
#define K_LEAN_ENTRY K_ENTRY
#define SHARED_ARRAY __local __attribute__((aligned(16)))
#define SHARED __local
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define group_barrier_for_global() barrier(CLK_GLOBAL_MEM_FENCE)
#define group_thread() ((i32)get_local_id(0))
#define group_x() ((i32)get_group_id(0))
#define group_y() ((i32)get_group_id(1))
#define count_bits(word) ((i32)popcount(word))
#define leading_zeros(word) ((i32)clz(word))
#define min_halves(a, b) as_uint(min(as_ushort2(a), as_ushort2(b)))
#define max_halves(a, b) as_uint(max(as_ushort2(a), as_ushort2(b)))
#define atomic_set_bits atomic_or
#define atomic_raise atomic_max
#define atomic_add_to atomic_add
#define atomic_take_next atomic_inc
/* The host defines HAVE_PTX, since it depends on the card. */
#if defined(cl_nv_pragma_unroll)
#define K_STAGE K_FN
#else
/*
 * All that a thread does between two barriers of a long loop. If it is inlined there, version 3 of
 * PoCL compiles for many seconds, and to wrong code; if it is static, that compiler crashes.
 */
#define K_STAGE __attribute__((noinline))
#endif

#elif defined(__CUDACC__)

#define K_ENTRY static __global__ __launch_bounds__(GPU_GROUP_SIZE)
/* For groups that live long: it leaves most of the registers to other launches. */
#define K_LEAN_ENTRY static __global__ __launch_bounds__(GPU_GROUP_SIZE, 4)
#define K_STAGE K_FN
#define SHARED_ARRAY __shared__ __align__(16)
#define SHARED
#define group_barrier __syncthreads
#define group_barrier_for_global __syncthreads
#define group_thread() ((i32)threadIdx.x)
#define group_x() ((i32)blockIdx.x)
#define group_y() ((i32)blockIdx.y)
#define count_bits __popc
#define leading_zeros(word) __clz((i32)(word))
#define min_halves __vminu2
#define max_halves __vmaxu2
#define atomic_set_bits atomicOr
#define atomic_raise atomicMax
#define atomic_add_to atomicAdd
#define atomic_take_next(counter) atomicAdd(counter, 1u)
#define HAVE_PTX 1

#endif

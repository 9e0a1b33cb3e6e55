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
#define UNROLL _Pragma("unroll")
#define fmaf fma
#define sqrtf sqrt
#define floorf floor
#define fabsf fabs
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
#define UNROLL _Pragma("unroll")
#else
#define K_FN static inline __attribute__((always_inline, unused))
#define UNROLL _Pragma("GCC unroll 16")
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

/* What the host hands to kernels. Plain data, in the C that gcc and nvcc share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define BL_INLINE static __host__ __device__ __forceinline__
#else
#define BL_INLINE static inline __attribute__((always_inline))
#endif

typedef enum { BL_SINGLE, BL_DOUBLE } bl_precision;

/* A row of reals for each agent, on the device. All zero: absent. */
typedef struct {
    void *data;
    int64_t rows, length;
    int64_t stride; /* in reals; 0 when one row stands for all agents */
} bl_vec;

/* A double for each agent: factor * data[agent], on the device. With no data it is the constant
 * `factor`, so all zero is 0, or an output that nobody wants. Outputs have a factor of 1. */
typedef struct {
    double *data;
    int64_t rows; /* 1: one value stands for all agents */
    double factor;
} bl_num;

enum { BL_SUM_TERMS = 4 };

typedef struct {
    bl_num times;
    bl_vec vec;
} bl_term;

/* Terms up to the first absent one. A term whose coefficient is 0 is not read. */
typedef struct {
    bl_term terms[BL_SUM_TERMS];
} bl_sum;

/* x and y, and the vector v that second derivatives act on. */
typedef struct {
    bl_vec x, y, v;
} bl_point;

/* One inner solve: w descends on f times the upper loss plus g times the lower. */
typedef struct {
    bl_vec w;
    bl_num f, g, step, momentum;
} bl_lane;

enum { BL_LANES = 2 };

BL_INLINE double bl_num_at(bl_num num, int64_t agent)
{
    return num.data ? num.factor * num.data[num.rows > 1 ? agent : 0] : num.factor;
}

/* Whether it is known to be 0 without asking the device. */
BL_INLINE bool bl_is_zero(bl_num num)
{
    return num.factor == 0;
}

BL_INLINE int64_t bl_min_int(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

BL_INLINE int64_t bl_max_int(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

BL_INLINE int64_t bl_div_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

BL_INLINE int64_t bl_round_up(int64_t count, int64_t size)
{
    return bl_div_up(count, size) * size;
}

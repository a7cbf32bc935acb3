/* Philox random numbers: a pure function of seed, purpose and position, on any device. */
#pragma once

#include "types.h"

#define R123_USE_SSE 0 /* its C++ wrappers for SSE throw exceptions */
#include <Random123/philox.h>
#include <math.h>

/* Four letters that keep one use of a seed apart from all others. */
#define BL_PURPOSE(a, b, c, d) \
    ((uint32_t)(a) << 24 | (uint32_t)(b) << 16 | (uint32_t)(c) << 8 | (uint32_t)(d))

typedef struct {
    uint64_t seed;
    uint32_t purpose;
} bl_stream;

/* `draw` is a round or an agent, below 2^48; `index` is a place within it, below 2^48. */
BL_INLINE philox4x32_ctr_t bl_random_bits(bl_stream stream, uint64_t draw, uint64_t index)
{
    const philox4x32_key_t key = {{(uint32_t)stream.seed, (uint32_t)(stream.seed >> 32)}};
    const uint32_t high_halves = (uint32_t)(draw >> 32) << 16 | (uint32_t)(index >> 32);
    const philox4x32_ctr_t counter = {
        {(uint32_t)index, (uint32_t)draw, high_halves, stream.purpose}};
    return philox4x32(counter, key);
}

BL_INLINE double bl_unit_interval(uint32_t high, uint32_t low)
{
    return ((double)(((uint64_t)high << 32 | low) >> 12) + 0.5) / 4503599627370496.0;
}

/* In (0, 1), both ends excluded. */
BL_INLINE double bl_random_uniform(bl_stream stream, uint64_t draw, uint64_t index)
{
    const philox4x32_ctr_t bits = bl_random_bits(stream, draw, index);
    return bl_unit_interval(bits.v[0], bits.v[1]);
}

/* In 0..count-1. */
BL_INLINE int64_t bl_random_below(bl_stream stream, uint64_t draw, uint64_t index, int64_t count)
{
    return bl_min_int((int64_t)(bl_random_uniform(stream, draw, index) * (double)count), count - 1);
}

/* A standard normal, by Box and Muller's method. */
BL_INLINE double bl_random_normal(bl_stream stream, uint64_t draw, uint64_t index)
{
    const philox4x32_ctr_t bits = bl_random_bits(stream, draw, index);
    return sqrt(-2 * log(bl_unit_interval(bits.v[0], bits.v[1]))) *
           cos(6.283185307179586 * bl_unit_interval(bits.v[2], bits.v[3]));
}

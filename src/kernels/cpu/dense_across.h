/* Adding up many wides across their entries at once. */
#pragma once

#include "cpu/simd.h"

#if BL_WIDE_BYTES * 8 / BL_REAL_BITS == 16
#define EVERY_OTHER(k) EIGHT_OTHERS(k), EIGHT_OTHERS((k) + 16)
#elif BL_WIDE_BYTES * 8 / BL_REAL_BITS == 8
#define EVERY_OTHER(k) EIGHT_OTHERS(k)
#elif BL_WIDE_BYTES * 8 / BL_REAL_BITS == 4
#define EVERY_OTHER(k) FOUR_OTHERS(k)
#else
#define EVERY_OTHER(k) (k), (k) + 2
#endif
#define FOUR_OTHERS(k) (k), (k) + 2, (k) + 4, (k) + 6
#define EIGHT_OTHERS(k) FOUR_OTHERS(k), FOUR_OTHERS((k) + 8)

/* The sums of neighbouring entries: those of a, then those of b. */
BL_INLINE wide add_pairs(wide a, wide b)
{
#ifdef __clang__
    return __builtin_shufflevector(a, b, EVERY_OTHER(0)) +
           __builtin_shufflevector(a, b, EVERY_OTHER(1));
#else
    return __builtin_shuffle(a, b, (wide_mask){EVERY_OTHER(0)}) +
           __builtin_shuffle(a, b, (wide_mask){EVERY_OTHER(1)});
#endif
}

BL_INLINE wide add_two(const wide *sums)
{
    return add_pairs(sums[0], sums[1]);
}

BL_INLINE wide add_four(const wide *sums)
{
    return add_pairs(add_two(sums), add_two(sums + 2));
}

BL_INLINE wide add_eight(const wide *sums)
{
    return add_pairs(add_four(sums), add_four(sums + 4));
}

/* The sums of the entries of `count` wides, a power of two up to BL_WIDE. Each is left spread over
 * BL_WIDE / count neighbouring entries. */
BL_INLINE wide add_across(const wide *sums, int count)
{
    return count == 1   ? sums[0]
           : count == 2 ? add_two(sums)
           : count == 4 ? add_four(sums)
           : count == 8 ? add_eight(sums)
                        : add_pairs(add_eight(sums), add_eight(sums + 8));
}

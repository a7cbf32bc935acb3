/* Moving reals between the lanes of wides, so that rows too short to fill one can share it. */
#pragma once

#include "math/lanes.h"

/* clang, which only lints these files, lacks gcc's shuffle. */
#if defined(BL_WIDE_BYTES) && !defined(__clang__)

/* `length` is a constant, so that all places and masks are. */
BL_INLINE bool shuffle_fixed(real *to, const real *from, int length, bool to_lanes)
{
#pragma GCC unroll 8
    for (int i = 0; i < length; i++) {
        const wide_mask lanes = wide_lane_numbers(), flat = lanes + i * BL_WIDE;
        const wide_mask places =
            to_lanes ? lanes * length + i : flat % length * BL_WIDE + flat / length;
        wide found = {0};
#pragma GCC unroll 4
        for (int pair = 0; pair < length; pair += 2) {
            const real *first = from + pair * BL_WIDE,
                       *second = first + (pair + 1 < length) * BL_WIDE;
            found =
                wide_select(places >= pair * BL_WIDE,
                            __builtin_shuffle(wide_load(first), wide_load(second), places), found);
        }
        wide_store(to + i * BL_WIDE, found);
    }
    return true;
}

BL_INLINE bool shuffle_rows(real *restrict to, const real *restrict from, int64_t length,
                            bool to_lanes)
{
#define BL_TRY_LENGTH(fixed) (length == (fixed) && shuffle_fixed(to, from, fixed, to_lanes))
    return BL_TRY_LENGTH(1) || BL_TRY_LENGTH(2) || BL_TRY_LENGTH(3) || BL_TRY_LENGTH(4) ||
           BL_TRY_LENGTH(5) || BL_TRY_LENGTH(6) || BL_TRY_LENGTH(7) || BL_TRY_LENGTH(8);
}

/* The sums of neighbouring lanes: those of `a`, and then those of `b`. */
BL_INLINE wide bl_pair_sums(wide a, wide b)
{
    const wide_mask even = 2 * wide_lane_numbers();
    return __builtin_shuffle(a, b, even) + __builtin_shuffle(a, b, even + 1);
}

#else

#define shuffle_rows(to, from, length, to_lanes) false

BL_DEVICE_FUNCTION wide bl_pair_sums(wide a, wide b)
{
    real lanes[2 * BL_WIDE];
    wide_store(lanes, a);
    wide_store(lanes + BL_WIDE, b);
    for (int64_t lane = 0; lane < BL_WIDE; lane++)
        lanes[lane] = lanes[2 * lane] + lanes[2 * lane + 1];
    return wide_load(lanes);
}

#endif

/* Gives a lane to each of the rows from `first` on. Where too few are left, the last is repeated.
 */
BL_DEVICE_FUNCTION void bl_rows_to_lanes(real *lanes, const bl_vec *vec, int64_t first)
{
    const real *rows = bl_row(*vec, first);
    const int64_t left = vec->rows - first, length = rows ? vec->length : 0;
    if (left >= BL_WIDE && vec->stride == length && shuffle_rows(lanes, rows, length, true))
        return;
    for (int64_t i = 0; i < length; i++)
        for (int64_t lane = 0; lane < BL_WIDE; lane++)
            lanes[i * BL_WIDE + lane] =
                rows[bl_max_int(0, bl_min_int(lane, left - 1)) * vec->stride + i];
}

BL_DEVICE_FUNCTION void bl_lanes_to_rows(const bl_vec *vec, int64_t first, const real *lanes)
{
    real *rows = (real *)vec->data + first * vec->stride;
    const int64_t left = vec->rows - first, length = vec->length;
    if (left >= BL_WIDE && vec->stride == length && shuffle_rows(rows, lanes, length, false))
        return;
    for (int64_t lane = 0; lane < bl_min_int(left, BL_WIDE); lane++)
        for (int64_t i = 0; i < length; i++)
            rows[lane * vec->stride + i] = lanes[i * BL_WIDE + lane];
}

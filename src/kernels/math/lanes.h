/* The entries of a `wide`: their numbers, and their sum in a fixed order. */
#pragma once

#include "math/wide.h"

BL_DEVICE_FUNCTION wide bl_lane_numbers(void)
{
    real numbers[BL_WIDE];
    for (int lane = 0; lane < BL_WIDE; lane++)
        numbers[lane] = (real)lane;
    return wide_load(numbers);
}

BL_DEVICE_FUNCTION void bl_fold_lanes(real *lanes, int half)
{
    for (int i = 0; i < half; i++)
        lanes[i] += lanes[i + half];
}

BL_DEVICE_FUNCTION real bl_sum_of_lanes(wide value)
{
#if BL_WIDE_BYTES == 64
    return BL_BY_PRECISION(_mm512_reduce_add_ps, _mm512_reduce_add_pd)(value);
#else
    real lanes[BL_WIDE];
    wide_store(lanes, value);
    bl_fold_lanes(lanes, BL_WIDE / 2);
    bl_fold_lanes(lanes, BL_WIDE / 4);
    bl_fold_lanes(lanes, BL_WIDE / 8);
    bl_fold_lanes(lanes, BL_WIDE / 16);
    return lanes[0];
#endif
}

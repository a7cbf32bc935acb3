/* The bump Upsilon of the nonconvex chain: flat at 0, and least at 1, where it is 0. */
#pragma once

#include "types.h"

#include <math.h>

/* A macro, so that it serves doubles and SIMD vectors alike. */
#define BL_BUMP_SLOPE(t, per_r2) (120 * (t) * (t) * ((t)-1) / (1 + (t) * (t) * (per_r2)))

/* The integral of the slope from 0, over 120. Its closed form cancels for small t / r. */
BL_INLINE double bl_bump_integral(double t, double r)
{
    const double ratio = t / r, s = ratio * ratio;
    if (s >= 1.0 / 16)
        return r * r * r * (r * (s - log1p(s)) / 2 - (ratio - atan(ratio)));
    double sum = 0;
    for (int j = 13; j >= 0; j--)
        sum = t / (2 * j + 4) - 1.0 / (2 * j + 3) - s * sum;
    return t * t * t * sum;
}

BL_INLINE double bl_bump(double t, double r)
{
    return 120 * (bl_bump_integral(t, r) - bl_bump_integral(1, r));
}

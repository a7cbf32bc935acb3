/* Products with a small row-major matrix, a `wide` of columns at a time. */
#pragma once

#include "math/lanes.h"

/* A wide, or the `available` entries that are left if they are fewer. */
BL_DEVICE_FUNCTION wide matrix_load(const real *from, int64_t available)
{
    return available >= BL_WIDE ? wide_load(from) : wide_load_part(from, available);
}

BL_DEVICE_FUNCTION void matrix_store(real *to, wide value, int64_t available)
{
    wide_store_part(to, value, bl_min_int(available, BL_WIDE));
}

BL_DEVICE_FUNCTION double matrix_dot(const real *a, const real *b, int64_t length)
{
    wide parts = wide_of(0);
    int64_t i = 0;
    for (; i + BL_WIDE <= length; i += BL_WIDE)
        parts += wide_load(a + i) * wide_load(b + i);
    if (i < length)
        parts += wide_load_part(a + i, length - i) * wide_load_part(b + i, length - i);
    return bl_sum_of_lanes(parts);
}

/* The weighted sum of the rows, from `column` on. */
BL_DEVICE_FUNCTION wide matrix_blend(const real *matrix, int64_t rows, int64_t columns,
                                     const real *weights, int64_t column)
{
    wide sum = wide_of(0);
    for (int64_t row = 0; row < rows; row++)
        sum += weights[row] * matrix_load(matrix + row * columns + column, columns - column);
    return sum;
}

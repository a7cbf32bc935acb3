#pragma once

#include "ops/vector.h"

#include <math.h>

BL_INLINE double bl_scalar_result(bl_scalar_op op, double a, double b, double c)
{
    switch (op) {
    case BL_COPY:
        return a;
    case BL_ADD:
        return a + b;
    case BL_MULTIPLY:
        return a * b;
    case BL_DIVIDE:
        return a / b;
    case BL_DIVIDE_OR_ZERO:
        return b == 0 ? 0 : a / b;
    case BL_MIN:
        return a < b || isnan(a) ? a : b;
    case BL_MAX:
        return a > b || isnan(a) ? a : b;
    case BL_SQRT:
        return sqrt(a);
    case BL_POWER:
        return pow(a, b);
    case BL_LESS:
        return a < b;
    case BL_LESS_OR_EQUAL:
        return a <= b;
    case BL_SELECT:
        return a != 0 ? b : c;
    }
    return NAN;
}

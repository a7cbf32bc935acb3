/* The test that every backtracking search applies to a trial step. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* A function's value at one end of the step, and its gradient there times the step. */
typedef struct {
    double value, slope;
} bl_line_end;

/* Armijo's test. Where the values differ by no more than their `noise` it says nothing, so the
 * slopes decide: their mean is the change of a quadratic. */
static inline bool bl_step_descends(bl_line_end from, bl_line_end to, double noise)
{
    if (!isfinite(to.value) || !isfinite(to.slope))
        return false;
    const double change = to.value - from.value;
    return (fabs(change) > noise ? change : (from.slope + to.slope) / 2) <=
           1e-2 * fmin(from.slope, 0);
}

/* What to multiply a refused step by: the minimum of the parabola that fits, within bounds. */
static inline double bl_step_cut(bl_line_end from, bl_line_end to)
{
    const double best = from.slope / (2 * (from.slope + from.value - to.value));
    return fmin(0.5, fmax(0.1, best));
}

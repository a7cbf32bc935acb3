#include "solvers/curvature.h"

bl_num bl_largest_curvature(bl_problem *problem, bl_point at, bl_vec work, int iterations)
{
    bl_plan *plan = problem->plan;
    const bl_num one = bl_const(1);

    /* The probe is fed from gradients, so it stays within the span of the oracle's answers. */
    bl_gradient(problem,
                (bl_gradient_call){.f = one, .g = one, .x = at.x, .y = at.y, .out_y = work});
    const bl_num feed = bl_scaled(0.1, bl_inverse(plan, bl_norm(plan, work)));
    bl_combine(plan, at.v, BL_SUM(bl_plus(at.v), bl_times(feed, work)));
    bl_linearize(problem, at);
    bl_num found = bl_const(0);
    for (int i = 0; i < iterations; i++) {
        bl_second(problem, at, work, (bl_vec){0});
        found = bl_norm(plan, work);
        bl_combine(plan, at.v, BL_SUM(bl_times(bl_inverse(plan, found), work)));
    }
    /* One entry that has grown stiff shows on the diagonal long before the probe finds it. */
    return bl_diagonal(problem, at, work) ? bl_max(plan, found, bl_largest(plan, work)) : found;
}

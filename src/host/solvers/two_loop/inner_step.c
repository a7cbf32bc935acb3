/* The automatic inner step: power iteration on the y-Hessian of g, continued at every outer step
 * because the Hessian moves with x and y. */
#include "solvers/curvature.h"
#include "solvers/two_loop/loop.h"

enum { ITERATIONS = 2, FIRST_UPDATES = 10 };

static void record_update(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    bl_problem *problem = loop->problem;
    const bl_point at = {loop->at, loop->y, bl_loop_vector(loop, "probe", BL_SPACE_Y)};
    const bl_num largest = loop->curvature.largest;
    bl_resample(problem, loop->set.batch);
    const bl_num found = bl_largest_curvature(problem, at, loop->curvature.work, ITERATIONS);
    /* A batch's estimate is noisy, so only the largest so far is safe. */
    bl_assign(plan, largest,
              bl_max(plan, found, bl_scaled(loop->method.sampled ? 1 : 0.8, largest)));
    bl_resample(problem, 0);
}

void bl_curvature_new(bl_loop *loop)
{
    /* Power iteration falls short, and f / penalty is taken to curve as g / penalty would. */
    const double margin =
        (loop->set.batch > 0 ? 2 : 1.2) * (loop->set.penalty > 0 ? 1 + 1 / loop->set.penalty : 1);
    loop->curvature.largest = bl_loop_number(loop, "curvature", 0);
    loop->curvature.margin = bl_loop_number(loop, "curvature_margin", margin);
    loop->curvature.work = bl_problem_vector(loop->problem, BL_SPACE_Y, 1);
    bl_begin(loop->plan);
    record_update(loop);
    loop->curvature.update = bl_end(loop->plan);

    bl_begin(loop->plan);
    bl_assign(loop->plan, loop->curvature.largest, bl_const(0));
    bl_repeat(loop->plan, loop->curvature.update, FIRST_UPDATES);
    loop->curvature.afresh = bl_end(loop->plan);
}

bl_num bl_curvature_step(bl_loop *loop)
{
    return bl_inverse(loop->plan,
                      bl_multiply(loop->plan, loop->curvature.largest, loop->curvature.margin));
}

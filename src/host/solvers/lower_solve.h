/* y*(x), F(x) and its gradient, by damped Newton-CG. For one-row vectors and all rows of the data.
 *
 * It remembers nothing between calls but at.y and at.v, which are its warm starts and the caller's
 * to set or keep. Its oracles are charged to the plan like any others. */
#pragma once

#include "problems/oracles.h"

typedef struct bl_lower_solve bl_lower_solve;

/* Records its programs and makes five vectors the size of y. `value` receives F. Without
 * `hypergradient`, at.v may be absent. NULL only after a fault of the plan. */
bl_lower_solve *bl_lower_solve_new(bl_problem *problem, bl_pool *pool, bl_point at, bl_num value,
                                   bl_vec hypergradient);

/* Moves at.y to y*(at.x) and at.v to the inverse Hessian times fy, then writes the outputs.
 * `tolerance` is a relative residual; 0 asks for what the precision allows. A solve that falls
 * short is no error: see bl_lower_shortfall. */
bl_status bl_lower_solve_run(bl_lower_solve *solve, double tolerance, bl_error *err);

/* The first part alone: moves at.y. */
bl_status bl_lower_solve_point(bl_lower_solve *solve, double tolerance, bl_error *err);

/* NULL if the last run met its tolerance. Otherwise a sentence with the cause and the residual,
 * valid until the next run. */
const char *bl_lower_shortfall(const bl_lower_solve *solve);

/* The largest eigenvalue of the y-Hessian of g, from below. */
#pragma once

#include "problems/oracles.h"

/* Records power iterations at at.x and at.y, and gives an estimate for each row. at.v is the probe,
 * which may start as zeros and is left for the next call. Overwrites `work`. */
bl_num bl_largest_curvature(bl_problem *problem, bl_point at, bl_vec work, int iterations);

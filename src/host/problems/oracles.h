/* The oracles that solvers record, each charged to the program being recorded.
 *
 * Vectors with a row per agent get each agent's own oracle. Vectors with one row get the mean over
 * the agents. Absent outputs are skipped, and outputs never overlap inputs. */
#pragma once

#include "problems/problem.h"

/* One call. */
void bl_gradient(bl_problem *problem, bl_gradient_call call);

/* Fixes at.x and at.y for the calls of bl_second and bl_diagonal that follow, within one solver
 * step and one draw of rows. Free. */
void bl_linearize(bl_problem *problem, bl_point at);

/* hvp = (y-Hessian of g) at.v, and cross = the x-gradient of (y-gradient of g) . at.v. One call. */
void bl_second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross);

/* A preconditioner for that Hessian. One call; false, and nothing recorded, if there is none. */
bool bl_diagonal(bl_problem *problem, bl_point at, bl_vec out);

/* `steps` accelerated gradient steps on each of up to BL_LANES lanes, starting from rest. One call
 * per lane and step. */
void bl_descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps);

/* d.x = fx - cross, d.y = gy and d.v = hvp - fy, with their squared norms in that order. `norm2`
 * may be NULL. It does its own bl_linearize. Two calls, or one for d.y alone. */
void bl_directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3]);

/* Those of the three norms that are wanted, for a problem whose `directions` does not fuse them. */
void bl_direction_norms(bl_plan *plan, bl_point d, const bl_num norm2[3]);

/* h = fx(y) + penalty * (gx(y) - gx(z)). One oracle, so that a problem can cancel the two nearly
 * equal terms before the penalty scales their rounding. Two calls. */
void bl_penalty_gradient(bl_problem *problem, bl_num penalty, bl_point at, bl_vec z, bl_vec h);

/* Draws rows for the oracles recorded after it. A batch of 0 returns to all rows, as every program
 * that samples must before it ends. */
void bl_resample(bl_problem *problem, int64_t batch);
/* The same with a fixed part of the rows, numbered from 0. */
void bl_select_block(bl_problem *problem, int64_t blocks, bl_num block);

/* Operations that only the one-machine solvers need. All act on single rows. */
#pragma once

#include "types.h"

#define BL_SOLVER_KERNELS(X) X(invert) X(perturb) X(pick) X(recall)

/* Replaces each entry by its inverse, or by 0 if it is not positive or the inverse overflows. */
typedef struct {
    bl_vec vec;
} bl_invert_args;

/* Unless `radius` is 0, adds to x one uniform draw from the ball of that radius, over
 * the entries where `mask` is not 0. Scratch: two doubles per BL_REDUCE_BLOCK entries. */
typedef struct {
    bl_vec x, mask;
    bl_num radius, draw;
    uint64_t seed;
} bl_perturb_args;

/* out = a uniform draw from 0..count-1. */
typedef struct {
    bl_num out, draw;
    int64_t count;
    uint64_t seed;
} bl_pick_args;

/* SAGA's estimate. `table` has the last value seen of each part, and `mean` their mean. `fresh`, a
 * new value of part `row`, takes its place there, and becomes fresh - old value + old mean. */
typedef struct {
    bl_vec fresh, table, mean;
    bl_num row;
} bl_recall_args;

/* The paper's four examples, and the matrix products that they share with the rotated chains. */
#pragma once

#include "types.h"

#define BL_EXAMPLE_KERNELS(X) \
    X(matrix_project)         \
    X(matrix_expand)          \
    X(layer) X(layer_descend) X(tasks_descend) X(policy) X(policy_mean) X(policy_spread)

/* The rows of `matrix` form `blocks` matrices, one after the other. The vectors have a row for
 * each, and `out` may be a term of `plus`. */
typedef struct {
    bl_vec matrix;
    int64_t blocks;
    bl_vec in, out;
    bl_num times;
    bl_sum plus;
} bl_matrix_product;

typedef bl_matrix_product bl_matrix_project_args; /* out = times matrix in + plus */
typedef bl_matrix_product bl_matrix_expand_args;  /* out = times transpose(matrix) in + plus */

/* The sum over the entries of (follow (y - Ax)^2 + anchor (y - b)^2) / 2. */
typedef struct {
    double follow, anchor;
} bl_layer_loss;

/* y lies between a linear layer Ax and targets b. g weighs the entries, or adds `smoothing` / 2
 * times the squared differences between neighbours on a grid. */
typedef struct {
    bl_layer_loss f, g;
    bl_vec a;          /* transposed: a row for each entry of x */
    bl_vec b, weights; /* absent weights are 1 */
    double smoothing;
    int64_t columns; /* of the grid; 0: there is none */
    bl_vec links;    /* entry i is 1 if nodes i - 1 and i lie in one row, and else 0 */
    bl_vec work;     /* as long as y */
} bl_layer;

enum { BL_LAYER_TILE = 1024 };

/* out.x = f fx + g_in_x gx + cross_in_x cross, out.y = f_in_y fy + g gy, out.v = hvp - f fy, and
 * value = f_in_y f + g g. Absent inputs are 0.
 * Scratch: for each tile of y, a double for the value and for each entry of x. */
typedef struct {
    bl_layer layer;
    bl_point at, out;
    bl_num f, f_in_y, g, g_in_x, cross_in_x, value;
    bool less_y; /* `cross` acts on v - y */
} bl_layer_args;

/* A lane's working memory on a grid: vectors like y. */
typedef struct {
    void *offset, *looks[2];
} bl_layer_room;

typedef struct {
    bl_layer layer;
    bl_vec x;
    bl_lane lanes[BL_LANES];
    int count;
    int64_t steps;
    bl_layer_room rooms[BL_LANES];
} bl_layer_descend_args;

/* Least squares for each task, whose gradient in its part of y is gram y - moment. */
typedef struct {
    bl_vec gram, moment;
} bl_task_losses;

/* f is the mean of `val` over the tasks, and g the sum of `fit` and of lam |y - x|^2 / 2. */
typedef struct {
    bl_task_losses fit, val;
    double lam;
    bl_vec x;
    bl_lane lanes[BL_LANES];
    int count;
    int64_t steps;
    bl_vec looks[2]; /* working memory, like y */
} bl_tasks_descend_args;

/* The softmax of each state's logits, into a row of `out`. */
typedef struct {
    bl_vec logits, out;
} bl_policy_args;

/* Each state's mean of q over its actions. `policy` has a row for each state. */
typedef struct {
    bl_vec policy, q, out;
} bl_policy_mean_args;

/* out = plus + each state's weight, spread over its actions by the policy. With q, an action's
 * share is multiplied by how far its q exceeds the state's mean. `plus` may be absent, or `out`. */
typedef struct {
    bl_vec policy, weights, q;
    bl_term plus;
    bl_vec out;
} bl_policy_spread_args;

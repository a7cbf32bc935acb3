/* The pieces from which the small quadratic examples and the rotated chains are composed. */
#pragma once

#include "types.h"

#define BL_EXAMPLE_KERNELS(X) \
    X(matrix_project) X(matrix_expand) X(grid_smooth) X(game_descend) X(policy)

/* `blocks` row-major matrices, one after the other. Each acts on its own part of a vector. */
typedef struct {
    const void *matrix;
    int64_t blocks, rows, columns;
    bl_vec in, out;
} bl_matrix_product;

typedef bl_matrix_product bl_matrix_project_args; /* out = matrix in */
typedef bl_matrix_product bl_matrix_expand_args;  /* out = transpose(matrix) in */

/* out = (I + weight * the Laplacian of the four-neighbour grid) in. */
typedef struct {
    int64_t rows, columns;
    double weight;
    bl_vec in, out;
} bl_grid_smooth_args;

/* An inner solve of the prediction game, whose gradient in y is
 * g weights (fitted - y + cost (y - targets)) - f (fitted - y). */
typedef struct {
    bl_lane lane;
    int64_t steps;
    double cost;
    bl_vec fitted, targets, weights;
} bl_game_descend_args;

/* The softmax of each state's logits. */
typedef struct {
    int64_t states, actions;
    bl_vec logits, out;
} bl_policy_args;

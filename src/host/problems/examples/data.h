/* Drawing the data of the quadratic examples, and finding their constants, on the host. */
#pragma once

#include "problems/matrix.h"

/* Host memory that keeps its first fault, so that set-up reads like its formulas. After a fault
 * every function does nothing, and new matrices have no values. */
typedef struct {
    bl_problem *problem;
    const bl_node *given; /* NULL: the data are drawn */
    bool by_block;        /* each given entry is a list of blocks */
    bl_pool pool;
    bl_error fault;
    uint64_t draws;
} bl_workshop;

static inline bool bl_workshop_ok(const bl_workshop *shop)
{
    return shop->fault.status == BL_OK;
}

/* Releases the memory, and gives the first fault of the workshop or the plan. */
bl_status bl_workshop_close(bl_workshop *shop, bl_error *err);

bl_blocks bl_zeros(bl_workshop *shop, int64_t blocks, int64_t rows, int64_t columns);

/* Adds `scale` times a uniform draw from (-1, 1) to each entry, and gives the matrix back. */
bl_blocks bl_shaken(bl_workshop *shop, bl_blocks matrix, double scale);

static inline bl_blocks bl_uniform(bl_workshop *shop, int64_t blocks, int64_t rows, int64_t columns)
{
    return bl_shaken(shop, bl_zeros(shop, blocks, rows, columns), 1);
}

/* The entry `key` of the given data, if there are any; otherwise `drawn`, which has its shape. The
 * second takes blocks of one column. */
bl_blocks bl_given_matrix(bl_workshop *shop, const char *key, bl_blocks drawn);
bl_blocks bl_given_vector(bl_workshop *shop, const char *key, bl_blocks drawn);

/* Noisy targets: rows times weights, or the given entry `key`. */
bl_blocks bl_targets(bl_workshop *shop, const char *key, bl_blocks rows, bl_blocks weights,
                     double noise);

/* a b, and transpose(a) b, block by block. */
bl_blocks bl_product(bl_workshop *shop, bl_blocks a, bl_blocks b);
bl_blocks bl_inner_product(bl_workshop *shop, bl_blocks a, bl_blocks b);

/* Adds `shift` to each diagonal, and gives the matrix back. */
bl_blocks bl_shifted(bl_blocks matrix, double shift);

/* `sides` times the inverse of a symmetric matrix, block by block. */
bl_blocks bl_quotient(bl_workshop *shop, bl_blocks sides, bl_blocks matrix);

/* The least and the greatest eigenvalue over all the symmetric, semidefinite blocks. */
typedef struct {
    double least, most;
} bl_spectrum;
bl_spectrum bl_spectrum_of(bl_workshop *shop, bl_blocks matrix);

/* A copy that lasts as long as the problem. */
double *bl_lasting(bl_workshop *shop, bl_blocks matrix);

/* Copies to the device. */
bl_matrix bl_to_matrix(bl_workshop *shop, bl_blocks matrix, bool flipped);
bl_vec bl_to_vector(bl_workshop *shop, bl_blocks entries);

/* Sets the sizes and `ops`, and makes problem->self a copy of `self`. */
bl_status bl_example_load(bl_problem *problem, const bl_problem_ops *ops, const void *self,
                          size_t self_size, int64_t x_length, int64_t y_length, bl_error *err);

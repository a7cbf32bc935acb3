/* Small dense matrices of the synthetic problems: where they come from, and their products. */
#pragma once

#include "problems/problem.h"

/* `blocks` row-major matrices on the host, one after the other. */
typedef struct {
    int64_t blocks, rows, columns;
    double *values;
} bl_blocks;

/* Zeros, in `pool`. */
bl_status bl_blocks_new(bl_pool *pool, int64_t blocks, int64_t rows, int64_t columns,
                        bl_blocks *out, bl_error *err);

/* Reads the entry `key` of a problem's option `given` into the problem's pool, as the shape that
 * `out` names: lists nested `rank` deep, with the leading sizes of 1 left out. */
bl_status bl_blocks_read(bl_problem *problem, const bl_node *given, const char *key, int rank,
                         bl_blocks *out, bl_error *err);

/* On the device. One that is `flipped` is stored as its transpose. */
typedef struct {
    bl_vec stored; /* a row for each stored row */
    int64_t blocks;
    bool flipped;
} bl_matrix;

/* Zeros, not flipped. Long rows are padded, so that each starts a cache line. */
bl_matrix bl_matrix_new(bl_plan *plan, int64_t blocks, int64_t rows, int64_t columns);

/* A copy. Products are fastest where the stored rows are long, and where the matrix is flipped. */
bl_matrix bl_matrix_copy(bl_problem *problem, bl_blocks host, bool flipped);

static inline bl_matrix bl_transposed(bl_matrix matrix)
{
    matrix.flipped = !matrix.flipped;
    return matrix;
}

/* Records out = times matrix in + plus, each block acting on its own part, and gives `out` back.
 * A term as long as one part serves all blocks, and `out` may be a term. */
bl_vec bl_multiply_add(bl_plan *plan, bl_vec out, bl_num times, bl_matrix matrix, bl_vec in,
                       bl_sum plus);

static inline bl_vec bl_multiply_matrix(bl_plan *plan, bl_vec out, bl_matrix matrix, bl_vec in)
{
    return bl_multiply_add(plan, out, bl_const(1), matrix, in, (bl_sum){0});
}

/* The same entries as `rows` rows. */
static inline bl_vec bl_reshaped(bl_vec vec, int64_t rows)
{
    const int64_t length = vec.rows * vec.length / rows;
    return (bl_vec){vec.data, rows, length, rows > 1 ? length : 0};
}

/* Records weight * |vec|^2 / 2, added to `sum`. */
bl_num bl_add_half_square(bl_plan *plan, bl_num sum, bl_num weight, bl_vec vec);

/* The linear model's passes over dense rows. Weights are class-major. */
#pragma once

#include "ops/linear.h"

#define BL_DENSE_KERNELS(X) X(dense_pass)

enum {
    BL_DENSE_PAD = 16,         /* rows and classes of weights are padded to a multiple of this */
    BL_DENSE_TILE_ROWS = 32,   /* what a CPU thread takes forward and backward at a time */
    BL_DENSE_STRIP_ROWS = 128, /* the most that it takes of a narrow table */
    BL_DENSE_WARP_ROWS = 8     /* what a warp takes forward at a time */
};

#define BL_BYTE_UNIT (1.0 / 255)

/* Rows of layout.features entries each. */
typedef struct {
    const void *values;
    bool bytes;            /* entries are bytes that count BL_BYTE_UNIT, or else reals */
    const int32_t *extent; /* by row: a multiple of BL_DENSE_PAD from which on it is 0 */

    /* On the CPU, a narrow table is also kept feature by feature, without the padding. Each one
     * ends in a strip of zeros. */
    const void *turned;
    int64_t turned_features, turned_pitch;
} bl_dense_rows;

/* A task is one slice of both of an agent's lists. With several slices, the tasks leave partial
 * sums that are then added in a fixed order.
 *
 * Scratch: bl_dense_partial_reals(), then bl_dense_thread_reals() for each thread of the CPU, or on
 * the GPU bl_dense_logit_pitch() for each channel and class. */
typedef struct {
    bl_linear_pass pass;
    bl_dense_rows rows;
    int64_t slices;
    bool by_library; /* cuBLAS does the products, and each of the two slices is one part */
} bl_dense_pass_args;

BL_INLINE bool bl_dense_reads(const bl_linear_pass *pass, bl_part part)
{
    return bl_goes_forward(pass, 0, part) || bl_goes_forward(pass, 1, part) ||
           bl_goes_backward(pass, 0, part) || bl_goes_backward(pass, 1, part);
}

BL_INLINE int64_t bl_dense_columns(const bl_linear_pass *pass)
{
    return pass->channels * pass->layout.classes;
}

/* One task's sums: rows^T R, by channel, class and feature. */
BL_INLINE int64_t bl_dense_sum_reals(const bl_linear_pass *pass)
{
    return bl_dense_columns(pass) * pass->layout.features;
}

BL_INLINE int64_t bl_dense_partial_reals(const bl_dense_pass_args *args)
{
    const bool folds = args->slices > 1 && args->pass.kind != BL_PASS_SCORE;
    return folds ? args->pass.rows.agents * args->slices * bl_dense_sum_reals(&args->pass) : 0;
}

/* A tile of rows, or a register for each sum of a narrow table. */
BL_INLINE int64_t bl_dense_tile_reals(const bl_dense_pass_args *args)
{
    return bl_max_int(BL_DENSE_TILE_ROWS * args->pass.layout.features,
                      BL_DENSE_PAD * args->rows.turned_features * bl_dense_columns(&args->pass));
}

/* Sums, a tile, and its logits. */
BL_INLINE int64_t bl_dense_thread_reals(const bl_dense_pass_args *args)
{
    return bl_dense_sum_reals(&args->pass) + bl_dense_tile_reals(args) +
           BL_DENSE_STRIP_ROWS * bl_dense_columns(&args->pass);
}

/* Room for the logits of one part, with each task's places padded to whole groups of rows. */
BL_INLINE int64_t bl_dense_logit_room(const bl_dense_pass_args *args, bl_part part)
{
    const bl_selection *rows = &args->pass.rows;
    const int64_t groups = (rows->last[part] - rows->first[part]) / BL_DENSE_WARP_ROWS;
    return bl_dense_reads(&args->pass, part)
               ? (groups + rows->agents * args->slices) * BL_DENSE_WARP_ROWS
               : 0;
}

BL_INLINE int64_t bl_dense_logit_pitch(const bl_dense_pass_args *args)
{
    return bl_dense_logit_room(args, BL_LOWER_ROWS) + bl_dense_logit_room(args, BL_UPPER_ROWS);
}

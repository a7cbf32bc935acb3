/* The linear model's passes over dense rows. Weights are class-major. */
#pragma once

#include "ops/linear.h"

#define BL_DENSE_KERNELS(X) X(dense_pass)

enum {
    BL_DENSE_PAD = 16,         /* each class of weights is padded to a multiple of this */
    BL_DENSE_TILE_ROWS = 64,   /* the most that a CPU thread takes forward and backward at a time */
    BL_DENSE_GROUP = 16,       /* the most agents that those belong to */
    BL_DENSE_STRIP_ROWS = 128, /* in a strip of a narrow table */
    BL_DENSE_WARP_ROWS = 8     /* what a warp takes forward at a time */
};

#define BL_BYTE_UNIT (1.0 / 255)

/* Rows are padded like the weights, but for those of a narrow table. */
typedef struct {
    const void *values;
    bool bytes;            /* entries are bytes that count BL_BYTE_UNIT, or else reals */
    const int32_t *extent; /* by row: a multiple of BL_DENSE_PAD from which on it is 0 */
    int64_t pitch;         /* the entries of a row */

    bool narrow;        /* only on the CPU: few features and classes, as reals */
    const void *strips; /* NULL, or the same rows in strips, each of them feature by feature */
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

/* Room for a register per sum of the strips, for the squares of a tile, or for one row. */
BL_INLINE int64_t bl_dense_room_reals(const bl_dense_pass_args *args)
{
    const bl_linear_pass *pass = &args->pass;
    if (args->rows.strips)
        return BL_DENSE_PAD * bl_dense_sum_reals(pass);
    return (pass->kind == BL_PASS_DIAGONAL ? BL_DENSE_TILE_ROWS : 1) * pass->layout.features;
}

/* The agents that a CPU thread takes at a time. Their f and g must be the same. */
BL_INLINE int64_t bl_dense_group(const bl_dense_pass_args *args)
{
    const bl_linear_pass *pass = &args->pass;
    bool alike = args->rows.narrow && !args->rows.strips;
    for (int c = 0; c < pass->channels; c++)
        alike &= pass->channel[c].f.rows <= 1 && pass->channel[c].g.rows <= 1;
    const int64_t longest = bl_max_int(pass->rows.longest[0], pass->rows.longest[1]);
    const int64_t fitting =
        BL_DENSE_TILE_ROWS / bl_max_int(longest, BL_DENSE_TILE_ROWS / BL_DENSE_GROUP);
    return alike ? bl_max_int(fitting, 1) : 1;
}

/* Sums, room, and logits. */
BL_INLINE int64_t bl_dense_thread_reals(const bl_dense_pass_args *args)
{
    return bl_dense_group(args) * bl_dense_sum_reals(&args->pass) + bl_dense_room_reals(args) +
           (BL_DENSE_STRIP_ROWS + BL_DENSE_PAD) * bl_dense_columns(&args->pass);
}

/* Room for the logits of one part, with each task's places padded to whole groups of rows. */
BL_INLINE int64_t bl_dense_logit_room(const bl_dense_pass_args *args, bl_part part)
{
    const bl_selection *rows = &args->pass.rows;
    const int64_t groups = (rows->last[part] - rows->first[part]) / BL_DENSE_WARP_ROWS;
    return bl_reads_part(&args->pass, part)
               ? (groups + rows->agents * args->slices) * BL_DENSE_WARP_ROWS
               : 0;
}

BL_INLINE int64_t bl_dense_logit_pitch(const bl_dense_pass_args *args)
{
    return bl_dense_logit_room(args, BL_LOWER_ROWS) + bl_dense_logit_room(args, BL_UPPER_ROWS);
}

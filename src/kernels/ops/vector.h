/* Operations on the vectors and numbers that every solver uses. */
#pragma once

#include "types.h"

#define BL_VECTOR_KERNELS(X) X(scalars) X(vector_pass) X(accelerate) X(average) X(total)

/* Comparisons give 1 or 0. MIN and MAX pass a NaN on. */
typedef enum {
    BL_COPY,
    BL_ADD,
    BL_MULTIPLY,
    BL_DIVIDE,
    BL_DIVIDE_OR_ZERO, /* 0 where b is 0 */
    BL_MIN,
    BL_MAX,
    BL_SQRT,
    BL_POWER,
    BL_LESS,
    BL_LESS_OR_EQUAL,
    BL_SELECT /* b where a is not 0, else c */
} bl_scalar_op;

typedef struct {
    bl_scalar_op op;
    bl_num out, a, b, c;
} bl_scalar_step;

enum { BL_SCALAR_STEPS = 16 };

/* Runs the steps in order for each agent. Neighbouring steps share a launch. */
typedef struct {
    int64_t rows;
    int count;
    bl_scalar_step steps[BL_SCALAR_STEPS];
} bl_scalars_args;

/* out = sum. `out` may be one of the terms. */
typedef struct {
    bl_vec out;
    bl_sum sum;
} bl_combine_args;

typedef enum { BL_ENTRY_PRODUCT, BL_ENTRY_QUOTIENT } bl_entry_op;

typedef struct {
    bl_entry_op op;
    bl_vec out, a, b;
} bl_entrywise_args;

typedef enum {
    BL_REDUCE_DOT,
    BL_REDUCE_DISTANCE2,
    BL_REDUCE_LARGEST /* the largest |a|; infinite if a holds a NaN */
} bl_reduce_op;

/* Reductions go by blocks of this many entries, then over the blocks in order. */
enum { BL_REDUCE_BLOCK = 8192 };

/* One result per row, summed in double. */
typedef struct {
    bl_reduce_op op;
    bl_num out;
    bl_vec a, b;
} bl_reduce_args;

typedef enum { BL_STEP_COMBINE, BL_STEP_ENTRYWISE, BL_STEP_REDUCE } bl_vector_step;

/* Steps on vectors of one shape, listed on the host. An entry depends on no other entry and on no
 * reduction of the list, so the steps may go block by block. Scratch: a double per reduction, row
 * and block. */
typedef struct bl_vector_pass_args {
    int64_t rows, length;
    bl_vector_step kind;
    union {
        bl_combine_args combine;
        bl_entrywise_args entrywise;
        bl_reduce_args reduce;
    };
    struct bl_vector_pass_args *next;
} bl_vector_pass_args;

/* One accelerated step, given the gradient at the look-ahead point. Both points move. */
typedef struct {
    bl_vec iterate, look, gradient;
    bl_num step, momentum;
} bl_accelerate_args;

enum { BL_AVERAGE_ROWS = 256 };

/* The one row of `out` is the mean of the rows of `in`, summed in double. Scratch: a row of doubles
 * per BL_AVERAGE_ROWS rows. */
typedef struct {
    bl_vec out, in;
} bl_average_args;

typedef enum { BL_TOTAL_SUM, BL_TOTAL_MAX } bl_total_op;

/* The one value of `out` is the sum or the largest of the values of `in`. Scratch: a double
 * per BL_REDUCE_BLOCK values. */
typedef struct {
    bl_total_op op;
    bl_num out, in;
} bl_total_args;

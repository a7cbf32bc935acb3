/* Arithmetic on per-agent numbers. */
#include "math/total.h"

enum { AGENTS_PER_TEAM = 256 };

/* Row i of an operand is factor * at[i * stride], whatever its kind. */
typedef struct {
    const double *at;
    int64_t stride;
    double factor;
} operand;

BL_DEVICE_FUNCTION operand operand_of(const bl_num *num, int64_t first)
{
    const int64_t stride = num->rows > 1;
    const operand made = {num->data ? num->data + first * stride : &num->factor, stride,
                          num->data ? num->factor : 1};
    return made;
}

/* With the operation and the strides known, the loop is one of SIMD instructions. */
#define TAKE_STEP(op, a_stride, b_stride)                          \
    BL_EACH (i, count)                                             \
    out[i] = bl_scalar_result(op, a.factor * a.at[i * (a_stride)], \
                              b.factor * b.at[i * (b_stride)], c.factor * c.at[i * c.stride])

#define BY_STRIDES(op)                  \
    case op:                            \
        if (a.stride && b.stride)       \
            TAKE_STEP(op, 1, 1);        \
        else if (a.stride)              \
            TAKE_STEP(op, 1, 0);        \
        else                            \
            TAKE_STEP(op, 0, b.stride); \
        break

/* A member keeps its agents from step to step, so the steps need no barrier between them. */
BL_TEAM(scalars_team, bl_scalars_args)
{
    const int64_t first = team * AGENTS_PER_TEAM,
                  count = bl_min_int(AGENTS_PER_TEAM, args->rows - first);
    for (const bl_scalar_step *step = args->steps; step < args->steps + args->count; step++) {
        const operand a = operand_of(&step->a, first), b = operand_of(&step->b, first),
                      c = operand_of(&step->c, first);
        double *out = step->out.data + first;
        switch (step->op) {
            BY_STRIDES(BL_COPY);
            BY_STRIDES(BL_ADD);
            BY_STRIDES(BL_MULTIPLY);
            BY_STRIDES(BL_DIVIDE);
            BY_STRIDES(BL_MAX);
            BY_STRIDES(BL_SQRT);
        default:
            TAKE_STEP(step->op, a.stride, b.stride);
        }
    }
}

/* One agent, where setting up a loop would cost more than the steps. */
BL_ITEM(scalars_item, bl_scalars_args)
{
    for (const bl_scalar_step *step = args->steps; step < args->steps + args->count; step++)
        step->out.data[item] = bl_scalar_result(step->op, bl_num_at(step->a, 0),
                                                bl_num_at(step->b, 0), bl_num_at(step->c, 0));
}

BL_KERNEL(scalars)
{
    if (args->rows == 1)
        BL_RUN_ITEMS(scalars_item, args, 1, 1);
    else
        BL_RUN_TEAMS(scalars_team, args, bl_div_up(args->rows, AGENTS_PER_TEAM),
                     AGENTS_PER_TEAM * args->count);
}

BL_KERNEL(total)
{
    const int64_t pieces = bl_div_up(args->in.rows, BL_REDUCE_BLOCK);
    const bl_total_job job = {args->op, args->in, bl_min_int(args->in.rows, BL_REDUCE_BLOCK),
                              bl_parts_for(device, pieces, args->out)};
    bl_take_totals(device, job);
    bl_join_parts(device, args->op, pieces, args->out);
}

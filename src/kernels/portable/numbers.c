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

#define VALUE(of) ((of).factor * (of).at[i * (of).stride])

/* With a constant operation the loop has no branch. */
#define TAKE_STEP(op)  \
    BL_EACH (i, count) \
    out[i] = bl_scalar_result(op, VALUE(a), VALUE(b), VALUE(c))

/* A member keeps its agents from step to step, so the steps need no barrier between them. */
BL_TEAM(scalars_team, bl_scalars_args)
{
    const int64_t first = team * AGENTS_PER_TEAM,
                  count = bl_min_int(AGENTS_PER_TEAM, args->rows - first);
    for (const bl_scalar_step *step = args->steps; step < args->steps + args->count; step++) {
        const operand a = operand_of(&step->a, first), b = operand_of(&step->b, first),
                      c = operand_of(&step->c, first);
        double *out = step->out.data + first;
        if (step->op == BL_COPY)
            TAKE_STEP(BL_COPY);
        else if (step->op == BL_ADD)
            TAKE_STEP(BL_ADD);
        else if (step->op == BL_MULTIPLY)
            TAKE_STEP(BL_MULTIPLY);
        else if (step->op == BL_DIVIDE)
            TAKE_STEP(BL_DIVIDE);
        else if (step->op == BL_MAX)
            TAKE_STEP(BL_MAX);
        else if (step->op == BL_SQRT)
            TAKE_STEP(BL_SQRT);
        else
            TAKE_STEP(step->op);
    }
}

BL_KERNEL(scalars)
{
    BL_RUN_TEAMS(scalars_team, args, bl_div_up(args->rows, AGENTS_PER_TEAM),
                 2 * AGENTS_PER_TEAM * args->count);
}

BL_KERNEL(total)
{
    const int64_t pieces = bl_div_up(args->in.rows, BL_REDUCE_BLOCK);
    const bl_total_job job = {args->op, args->in, bl_min_int(args->in.rows, BL_REDUCE_BLOCK),
                              bl_parts_for(device, pieces, args->out)};
    bl_take_totals(device, job);
    bl_join_parts(device, args->op, pieces, args->out);
}

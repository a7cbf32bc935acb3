/* The accelerated step of the problems that do not fuse their own. */
#include "math/descent.h"
#include "portable/portable.h"

enum { BLOCK = 2048 };

BL_TEAM(accelerate_team, bl_accelerate_args)
{
    const int64_t agent = team % args->look.rows, first = team / args->look.rows * BLOCK;
    const real step = (real)bl_num_at(args->step, agent);
    const real momentum = (real)bl_num_at(args->momentum, agent);
    real *__restrict__ iterate = bl_row(args->iterate, agent) + first;
    real *__restrict__ look = bl_row(args->look, agent) + first;
    const real *__restrict__ gradient = bl_row(args->gradient, agent) + first;
    BL_EACH (i, bl_min_int(BLOCK, args->look.length - first)) {
        const real next = BL_DESCENT_NEXT(look[i], gradient[i], step);
        look[i] = BL_DESCENT_LOOK(next, iterate[i], momentum);
        iterate[i] = next;
    }
}

BL_KERNEL(accelerate)
{
    BL_RUN_TEAMS(accelerate_team, args, args->look.rows * bl_div_up(args->look.length, BLOCK),
                 bl_min_int(args->look.length, BLOCK));
}

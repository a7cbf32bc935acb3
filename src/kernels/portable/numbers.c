/* Arithmetic on per-agent numbers. */
#include "math/scalar.h"
#include "portable/portable.h"

enum { AGENTS_PER_TEAM = 256 };

/* A member keeps its agents from step to step, so the steps need no barrier between them. */
BL_TEAM(scalars_team, bl_scalars_args)
{
    const int64_t first = team * AGENTS_PER_TEAM;
    for (int s = 0; s < args->count; s++) {
        const bl_scalar_step *step = &args->steps[s];
        BL_EACH (i, bl_min_int(AGENTS_PER_TEAM, args->rows - first)) {
            const int64_t agent = first + i;
            step->out.data[agent] =
                bl_scalar_result(step->op, bl_num_at(step->a, agent), bl_num_at(step->b, agent),
                                 bl_num_at(step->c, agent));
        }
    }
}

BL_KERNEL(scalars)
{
    BL_RUN_TEAMS(scalars_team, args, bl_div_up(args->rows, AGENTS_PER_TEAM),
                 8 * AGENTS_PER_TEAM * args->count);
}

BL_TEAM(total_team, bl_total_args)
{
    const bool sums = args->op == BL_TOTAL_SUM;
    double part = sums ? 0 : -INFINITY;
    BL_EACH (agent, args->in.rows)
        part = bl_scalar_result(sums ? BL_ADD : BL_MAX, part, bl_num_at(args->in, agent), 0);
    const double total = sums ? bl_team_sum(part) : bl_team_max(part);
    if (bl_team_leads())
        args->out.data[0] = total;
}

BL_KERNEL(total)
{
    BL_RUN_TEAMS(total_team, args, 1, args->in.rows);
}

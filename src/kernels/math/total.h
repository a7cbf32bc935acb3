/* Sums that are too long for one team. Teams leave a part for each piece, in the scratch. */
#pragma once

#include "math/scalar.h"
#include "portable/portable.h"

typedef struct {
    bl_total_op op;
    bl_num in;
    int64_t each; /* how many values a result takes; the last may have fewer */
    double *out;
} bl_total_job;

BL_TEAM(bl_total_team, bl_total_job)
{
    const bool sums = args->op == BL_TOTAL_SUM;
    const int64_t first = team * args->each;
    double part = sums ? 0 : -INFINITY;
    BL_EACH (i, bl_min_int(args->each, args->in.rows - first))
        part = bl_scalar_result(sums ? BL_ADD : BL_MAX, part, bl_num_at(args->in, first + i), 0);
    const double total = sums ? bl_team_sum(part) : bl_team_max(part);
    if (bl_team_leads())
        args->out[team] = total;
}

static inline void bl_take_totals(bl_device *device, bl_total_job job)
{
    BL_RUN_TEAMS(bl_total_team, &job, bl_div_up(job.in.rows, job.each), 2 * job.each);
}

/* Where `pieces` parts of each result go: with only one, that is the result. */
static inline double *bl_parts_for(const bl_device *device, int64_t pieces, bl_num out)
{
    return pieces > 1 ? (double *)device->scratch : out.data;
}

static inline void bl_join_parts(bl_device *device, bl_total_op op, int64_t pieces, bl_num out)
{
    const bl_total_job job = {
        op, {(double *)device->scratch, pieces * out.rows, 1}, pieces, out.data};
    if (pieces > 1)
        bl_take_totals(device, job);
}

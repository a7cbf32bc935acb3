/* The stochastic chain: its links, and the coin that hides the next one. */
#include "portable/portable.h"

BL_DEVICE_FUNCTION double coordinate(bl_vec at, bl_num scale, int64_t i)
{
    return i < 0 ? 1 : bl_num_at(scale, 0) * bl_row(at, 0)[i];
}

/* Psi(t) + Psi(-t), of which at most one is not 0. */
BL_DEVICE_FUNCTION double gate(double t)
{
    const double excess = 2 * fabs(t) - 1;
    return excess <= 0 ? 0 : exp(1 - 1 / (excess * excess));
}

/* Phi(t) after an entry above 0, and Phi(-t) after one below. */
BL_DEVICE_FUNCTION double ramp(double before, double t)
{
    return sqrt(M_E * M_PI / 2) * erfc((before > 0 ? -t : t) / M_SQRT2);
}

BL_ITEM(reach_item, bl_noisy_chain_reach_args)
{
    args->reach[item] = fabs(coordinate(args->at, args->scale, item)) > 0.25 ? (double)item + 1 : 0;
}

BL_KERNEL(noisy_chain_reach)
{
    BL_RUN_ITEMS(reach_item, args, args->at.length, 4);
}

BL_ITEM(link_item, bl_noisy_chain_slope_args)
{
    const double before = coordinate(args->at, args->scale, item - 1), opened = gate(before);
    const double u = coordinate(args->at, args->scale, item);
    if (args->shares)
        args->shares[item] = opened == 0 ? 0 : -copysign(opened, before) * ramp(before, u);
    if (!args->out.data)
        return;
    double slope = opened == 0 ? 0 : -opened * exp((1 - u * u) / 2);
    const double opens = item < args->at.length - 1 ? gate(u) : 0, excess = 2 * fabs(u) - 1;
    if (opens != 0)
        slope -= 4 * opens / (excess * excess * excess) *
                 ramp(u, coordinate(args->at, args->scale, item + 1));
    if ((double)item >= bl_num_at(args->reach, 0))
        slope *= bl_num_at(args->noise, 0);
    bl_row(args->out, 0)[item] = (real)slope;
}

BL_KERNEL(noisy_chain_slope)
{
    BL_RUN_ITEMS(link_item, args, args->at.length, 64);
}

/* Jumps from one success to the next, so that a rare one costs nothing however large the batch. */
BL_ITEM(draw_item, bl_noisy_chain_draw_args)
{
    const uint64_t draw = (uint64_t)args->draws.data[0];
    const double per_trial = log1p(-args->chance);
    uint64_t successes = args->chance < 1 ? 0 : (uint64_t)args->batch;
    for (double trials = 0; args->chance < 1; successes++) {
        trials += floor(log(bl_random_uniform(args->stream, draw, successes)) / per_trial) + 1;
        if (trials > (double)args->batch)
            break;
    }
    args->successes.data[0] = (double)successes;
    args->draws.data[0] += 1;
}

BL_KERNEL(noisy_chain_draw)
{
    BL_RUN_ITEMS(draw_item, args, 1, 1);
}

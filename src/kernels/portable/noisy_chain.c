/* The stochastic chain: its links, and the coin that hides the next one. */
#include "math/matrix.h"

/* A wide of links: u there, and at the entries before and after. */
typedef struct {
    wide before, u, after;
} links;

/* Whether each lane's number is below `bound`. */
BL_FUSED_FUNCTION wide_mask lanes_below(int64_t bound)
{
    return bl_lane_numbers() < (real)bound;
}

BL_FUSED_FUNCTION wide size_of(wide t)
{
    return wide_max(t, -t);
}

BL_FUSED_FUNCTION bool all_within(wide size, real bound)
{
    return bl_sum_of_lanes(wide_select(size <= bound, wide_of(0), wide_of(1))) == 0;
}

/* 2 |t| - 1 where that is positive. The gate is shut elsewhere, where this is 1. */
BL_FUSED_FUNCTION wide excess_of(wide t)
{
    return wide_select(size_of(t) <= (real)0.5, wide_of(1), 2 * size_of(t) - 1);
}

/* Psi(t) + Psi(-t), of which at most one is not 0. */
BL_FUSED_FUNCTION wide gate(wide t)
{
    const wide excess = excess_of(t);
    return wide_select(size_of(t) <= (real)0.5, wide_of(0), wide_exp(1 - 1 / (excess * excess)));
}

/* Phi(t) after an entry above 0, and Phi(-t) after one below. */
BL_FUSED_FUNCTION wide ramp(wide before, wide t)
{
    return (real)sqrt(M_E * M_PI / 2) * wide_erfc(wide_select(before > 0, -t, t) * (real)M_SQRT1_2);
}

BL_FUSED_FUNCTION wide share_of(links at)
{
    const wide opened = gate(at.before);
    return wide_select(at.before > 0, -opened, opened) * ramp(at.before, at.u);
}

/* `left` links remain from the wide's first on, and the last of them opens nothing. */
BL_FUSED_FUNCTION wide slope_of(links at, int64_t left)
{
    const wide opens = wide_select(lanes_below(left - 1), gate(at.u), wide_of(0)),
               excess = excess_of(at.u);
    return -gate(at.before) * wide_exp((1 - at.u * at.u) / 2) -
           4 * opens / (excess * excess * excess) * ramp(at.u, at.after);
}

static int64_t tiles_of(bl_vec at)
{
    return bl_div_up(at.length, BL_NOISY_TILE);
}

BL_FUSED_FUNCTION int64_t wides_in(bl_vec at, int64_t tile)
{
    return bl_div_up(bl_min_int(BL_NOISY_TILE, at.length - tile * BL_NOISY_TILE), BL_WIDE);
}

BL_TEAM(reach_team, bl_noisy_chain_reach_args)
{
    const real *y = (const real *)args->at.data, scale = (real)bl_num_at(args->scale, 0),
               quarter = 0.25;
    int64_t reach = 0;
    BL_EACH (i, wides_in(args->at, team)) {
        const int64_t first = team * BL_NOISY_TILE + i * BL_WIDE, left = args->at.length - first;
        if (!all_within(size_of(scale * matrix_load(y + first, left)), quarter))
            for (int64_t at = first; at < first + bl_min_int(left, BL_WIDE); at++)
                reach = BL_MATH(fabs)(scale * y[at]) > quarter ? at + 1 : reach;
    }
    const double furthest = bl_team_max((double)reach);
    if (bl_team_leads())
        args->reach.data[team] = furthest;
}

BL_KERNEL(noisy_chain_reach)
{
    BL_RUN_TEAMS(reach_team, args, tiles_of(args->at), BL_NOISY_TILE);
}

BL_TEAM(link_team, bl_noisy_chain_slope_args)
{
    const real *y = (const real *)args->at.data, scale = (real)bl_num_at(args->scale, 0);
    const real noise = (real)bl_num_at(args->noise, 0);
    const int64_t length = args->at.length, reach = (int64_t)bl_num_at(args->reach, 0);
    real *out = (real *)args->out.data;
    double value = 0, outward = 0;
    BL_EACH (i, wides_in(args->at, team)) {
        const int64_t first = team * BL_NOISY_TILE + i * BL_WIDE, left = length - first;
        const wide here = matrix_load(y + first, left), zero = wide_of(0);
        links at = {scale * matrix_load_within(y, first - 1, length, zero), scale * here, zero};
        if (first == 0)
            at.before = wide_select(lanes_below(1), wide_of(1), at.before);
        wide slope = zero;
        /* Most of a long chain is exactly flat. */
        if (!all_within(wide_max(size_of(at.before), size_of(at.u)), 0.5)) {
            at.before = wide_select(lanes_below(left), at.before, zero);
            at.after = scale * matrix_load_within(y, first + 1, length, zero);
            if (args->value.data)
                value += bl_sum_of_lanes(share_of(at));
            if (out)
                slope = slope_of(at, left) *
                        wide_select(lanes_below(reach - first), wide_of(1), wide_of(noise));
            outward += bl_sum_of_lanes(here * slope);
        }
        if (out)
            matrix_store(out + first, slope, left);
    }
    value = bl_team_sum(value);
    outward = bl_team_sum(outward);
    if (bl_team_leads() && args->value.data)
        args->value.data[team] = value;
    if (bl_team_leads() && out)
        args->outward.data[team] = outward;
}

BL_KERNEL(noisy_chain_slope)
{
    BL_RUN_TEAMS(link_team, args, tiles_of(args->at), 2 * BL_NOISY_TILE);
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

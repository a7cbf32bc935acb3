/* Our versions of the decentralized solvers that have inner loops. */
#include "solvers/decentralized/round.h"

/* b = W b - s direction. */
static void mix_and_step(bl_round *round, int block, bl_vec direction, bool lazy)
{
    const bl_vec b = round->b[block];
    bl_round_gossip(round, block,
                    (bl_gossip_call){b, BL_SUM(bl_plus(b)),
                                     .local = BL_SUM(bl_less(round->s[block], direction)), lazy});
}

static void upper_y_gradient(bl_round *round, bl_num weight, bl_vec out)
{
    bl_gradient(
        round->problem,
        (bl_gradient_call){.f = weight, .x = round->b[BL_X], .y = round->b[BL_Y], .out_y = out});
}

static void end_inner_loop(bl_round *round, int64_t steps)
{
    bl_resample(round->problem, 0);
    bl_repeat(round->plan, bl_end(round->plan), steps);
}

/* Descends on y or v along a tracker that starts afresh. */
static void solve(bl_round *round, bl_tracker tracker, int64_t steps)
{
    const bl_point at = bl_point_of(round->b);
    const bl_vec d = round->d[tracker.block];
    /* On all rows, fy is the same at every step. It then cancels in d - old but for the first. */
    const bool hvp_alone = tracker.block == BL_V && round->options->batch == 0;
    bl_clear(round->plan, tracker.t);
    if (hvp_alone) {
        upper_y_gradient(round, bl_const(1), tracker.old);
        bl_linearize(round->problem, at);
    } else {
        bl_clear(round->plan, tracker.old);
    }

    bl_begin(round->plan);
    bl_round_draw(round);
    if (hvp_alone)
        bl_second(round->problem, at, d, (bl_vec){0});
    else
        bl_round_direction(round, tracker.block);
    bl_mix_then_track(round, tracker, d);
    mix_and_step(round, tracker.block, tracker.t, false);
    end_inner_loop(round, steps);
}

/* A tracker that is no state, since each solve restarts it. y and v can share one. */
static bl_tracker inner_tracker(bl_round *round, int block)
{
    const bl_vec t = bl_vector_like(round->plan, round->b[block]);
    return (bl_tracker){block, t, bl_vector_like(round->plan, t)};
}

/* Solves for v, and gives dx there. */
static bl_vec hypergradient(bl_round *round, bl_tracker tracker)
{
    tracker.block = BL_V;
    solve(round, tracker, round->options->inner_v);
    bl_round_project(round);
    bl_round_draw(round);
    return bl_round_direction(round, BL_X);
}

/* DBO (arXiv:2206.05670), solving for the vector v where the original solves for a matrix. */
static void record_dbo(bl_round *round)
{
    const bl_tracker tracker = inner_tracker(round, BL_Y);
    solve(round, tracker, round->options->inner_y);
    mix_and_step(round, BL_X, hypergradient(round, tracker), false);
}

/* MA-DSBO (arXiv:2210.12839). */
static void record_ma_dsbo(bl_round *round)
{
    const bl_vec h = bl_round_vector(round, "h", BL_X);
    bl_begin(round->plan);
    bl_round_draw(round);
    mix_and_step(round, BL_Y, bl_round_direction(round, BL_Y), false);
    end_inner_loop(round, round->options->inner_y);

    const bl_vec d = hypergradient(round, inner_tracker(round, BL_V));
    mix_and_step(round, BL_X, h, false);
    bl_round_smooth(round, h, d);
}

/* v = s (I + (I - s H) + (I - s H)^2 + ...) fy, with the agent's own Hessian. */
static void neumann_series(bl_round *round)
{
    bl_plan *plan = round->plan;
    const bl_vec v = round->b[BL_V], u = round->d[BL_Y], hvp = round->d[BL_V];
    const bl_point at = {round->b[BL_X], round->b[BL_Y], u};
    upper_y_gradient(round, round->s[BL_V], u);
    bl_copy(plan, v, u);
    bl_linearize(round->problem, at);
    bl_begin(plan);
    bl_second(round->problem, at, hvp, (bl_vec){0});
    bl_combine(plan, u, BL_SUM(bl_plus(u), bl_less(round->s[BL_V], hvp)));
    bl_combine(plan, v, BL_SUM(bl_plus(v), bl_plus(u)));
    bl_repeat(plan, bl_end(plan), round->options->inner_v - 1);
}

/* MDBO (arXiv:2206.15025). v is never gossiped, so it is biased where agents differ. */
static void record_mdbo(bl_round *round)
{
    bl_round_draw(round);
    neumann_series(round);
    bl_round_project(round);
    bl_directions(round->problem, bl_point_of(round->b), (bl_point){round->d[BL_X], round->d[BL_Y]},
                  NULL);
    for (int b = BL_X; b <= BL_Y; b++) {
        const bl_vec h = bl_round_vector(round, "h", b);
        const bl_tracker tracker = bl_round_tracker(round, b);
        bl_round_smooth(round, h, round->d[b]);
        bl_mix_then_track(round, tracker, h);
        mix_and_step(round, b, tracker.t, true);
    }
}

static const bl_option inner_y[] = {
    {BL_ROUND_OPTION(inner_y, INT, "5", "steps on y in a round"), .range = BL_AT_LEAST(1)}, {0}};
static const bl_option inner_v[] = {
    {BL_ROUND_OPTION(inner_v, INT, "5", "steps on v in a round"), .range = BL_AT_LEAST(1)}, {0}};

static const bl_solver_type dbo = {
    "dbo", "our version of DBO: decentralized, with tracked inner loops for y and v",
    BL_ROUND_SOLVER(record_dbo, bl_round_small_steps, inner_y, inner_v), .decentralized = true};
BL_REGISTER_SOLVER(dbo);

static const bl_solver_type ma_dsbo = {
    "ma-dsbo", "our version of MA-DSBO: decentralized, with inner loops and a moving average",
    BL_ROUND_SOLVER(record_ma_dsbo, bl_round_small_steps_faster_y, inner_y, inner_v,
                    bl_round_theta),
    .decentralized = true};
BL_REGISTER_SOLVER(ma_dsbo);

static const bl_solver_type mdbo = {
    "mdbo", "our version of MDBO: decentralized, with a Neumann series of each agent's Hessian",
    BL_ROUND_SOLVER(record_mdbo, bl_round_small_steps, inner_v, bl_round_theta),
    .options.presets = "{theta: 0.5}", .decentralized = true};
BL_REGISTER_SOLVER(mdbo);

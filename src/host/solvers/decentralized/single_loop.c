/* Our versions of the decentralized solvers that move x, y and v once a round, by fixed steps. */
#include "solvers/decentralized/round.h"

/* SLDBO (arXiv:2311.08945). */
static void record_sldbo(bl_round *round)
{
    bl_round_directions(round, NULL);
    for (int b = 0; b < BL_BLOCKS; b++) {
        const bl_tracker tracker = bl_round_tracker(round, b);
        bl_mix_then_track(round, tracker, round->d[b]);
        bl_round_step(round, b, round->s[b], tracker.t);
    }
    bl_round_project(round);
}

/* D-SOBA (arXiv:2402.03167). x follows the average of the rounds before this one. */
static void record_d_soba(bl_round *round)
{
    const bl_vec h = bl_round_vector(round, "h", BL_X);
    bl_round_directions(round, NULL);
    for (int b = 0; b < BL_BLOCKS; b++)
        bl_round_step(round, b, round->s[b], b == BL_X ? h : round->d[b]);
    bl_round_project(round);
    bl_round_smooth(round, h, round->d[BL_X]);
}

/* With u = b - s d: c = V (u + c) - u, and b = u + c. */
static void exact_diffusion(bl_round *round, int block, bl_vec d)
{
    const bl_vec b = round->b[block], c = bl_round_vector(round, "c", block);
    const bl_num s = round->s[block];
    const bl_sum corrected = BL_SUM(bl_plus(c), bl_less(s, d), bl_plus(b));
    bl_round_gossip(
        round, block,
        (bl_gossip_call){c, corrected, .local = BL_SUM(bl_minus(b), bl_times(s, d)), .lazy = true});
    bl_gossip_then(round->network, b, corrected);
}

/* With u = V b: c = c + u - b, and b = u - s d + c. */
static void extra(bl_round *round, int block, bl_vec d)
{
    const bl_vec b = round->b[block], c = bl_round_vector(round, "c", block);
    const bl_vec u = bl_vector_like(round->plan, b);
    bl_round_gossip(round, block, (bl_gossip_call){u, BL_SUM(bl_plus(b)), .lazy = true});
    bl_gossip_then(round->network, c, BL_SUM(bl_plus(u), bl_minus(b), bl_plus(c)));
    bl_gossip_then(round->network, b, BL_SUM(bl_plus(c), bl_less(round->s[block], d), bl_plus(u)));
}

static void gradient_tracking(bl_round *round, int block, bl_vec d)
{
    const bl_tracker tracker = bl_round_tracker(round, block);
    bl_track_then_mix(round, tracker, d);
    bl_round_step(round, block, round->s[block], tracker.t);
}

/* SPARKLE (arXiv:2411.14166). */
static void record_sparkle(bl_round *round)
{
    void (*const schemes[])(bl_round *, int, bl_vec) = {exact_diffusion, extra, gradient_tracking};
    const bl_vec h = bl_round_vector(round, "h", BL_X);
    bl_round_directions(round, NULL);
    bl_round_smooth(round, h, round->d[BL_X]);
    for (int b = 0; b < BL_BLOCKS; b++)
        schemes[round->options->scheme](round, b, b == BL_X ? h : round->d[b]);
    bl_round_project(round);
}

static const bl_option scheme[] = {
    {BL_ROUND_OPTION(scheme, CHOICE, "ed", "exact diffusion, EXTRA or gradient tracking"),
     .choices = "ed|extra|gt"},
    {0}};

static const bl_solver_type sldbo = {
    "sldbo", "our version of SLDBO: decentralized, with all three directions tracked",
    BL_ROUND_SOLVER(record_sldbo, bl_round_small_steps_faster_y, NULL), .decentralized = true};
BL_REGISTER_SOLVER(sldbo);

static const bl_solver_type d_soba = {
    "d-soba", "our version of D-SOBA: decentralized, with a moving average for x",
    BL_ROUND_SOLVER(record_d_soba, bl_round_small_steps, bl_round_theta), .decentralized = true};
BL_REGISTER_SOLVER(d_soba);

static const bl_solver_type sparkle = {
    "sparkle", "our version of SPARKLE: decentralized, corrected for agents that differ",
    BL_ROUND_SOLVER(record_sparkle, bl_round_small_steps, bl_round_theta, scheme),
    .decentralized = true};
BL_REGISTER_SOLVER(sparkle);

/* Our versions of the single-loop solvers that keep one point. They see the means over the agents,
 * and so show what the network costs the others. */
#include "solvers/decentralized/round.h"

static void descend(bl_round *round, int block, bl_vec direction)
{
    const bl_vec b = round->b[block];
    bl_combine(round->plan, b, BL_SUM(bl_plus(b), bl_less(round->s[block], direction)));
}

/* SOBA (arXiv:2201.13409). */
static void record_soba(bl_round *round)
{
    bl_round_directions(round, NULL);
    for (int b = 0; b < BL_BLOCKS; b++)
        descend(round, b, round->d[b]);
    bl_round_project(round);
}

/* FSLA (arXiv:2112.04660). */
static void record_fsla(bl_round *round)
{
    bl_plan *plan = round->plan;
    const bl_vec h = bl_round_vector(round, "h", BL_X), before = bl_vector_like(plan, h);
    const bl_num carried = bl_round_number(round, "carried", BL_X, 0); /* of h; none at first */
    bl_vec previous[BL_BLOCKS];
    for (int b = 0; b < BL_BLOCKS; b++)
        previous[b] = bl_round_vector(round, "previous", b);

    bl_round_draw(round);
    descend(round, BL_Y, bl_round_direction(round, BL_Y));
    descend(round, BL_V, bl_round_direction(round, BL_V));
    bl_round_project(round);
    const bl_vec d = bl_round_direction(round, BL_X);
    bl_directions(round->problem, bl_point_of(previous), (bl_point){.x = before}, NULL);
    bl_combine(plan, h, BL_SUM(bl_plus(d), bl_times(carried, h), bl_less(carried, before)));
    bl_assign(plan, carried, bl_const(1 - round->options->theta));
    for (int b = 0; b < BL_BLOCKS; b++)
        bl_copy(plan, previous[b], round->b[b]);
    descend(round, BL_X, h);
}

static const bl_solver_type soba = {"soba",
                                    "our version of SOBA: x, y and v each take one step at a time",
                                    BL_ROUND_SOLVER(record_soba, bl_round_small_steps, NULL)};
BL_REGISTER_SOLVER(soba);

static const bl_solver_type fsla = {
    "fsla", "our version of FSLA: one loop, with a variance-reduced direction for x",
    BL_ROUND_SOLVER(record_fsla, bl_round_small_steps, bl_round_theta)};
BL_REGISTER_SOLVER(fsla);

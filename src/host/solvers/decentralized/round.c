#include "solvers/decentralized/round.h"

#include <stdio.h>

#define STEP(field, help)                                              \
    {                                                                  \
        BL_ROUND_OPTION(field, REAL, NULL, help), .range = BL_ABOVE(0) \
    }

const bl_option bl_round_common[] = {
    STEP(step_x, "the step on x; auto: step_size"),
    STEP(step_y, "the step on y; auto: step_size"),
    STEP(step_v, "the step on v; auto: step_size"),
    {BL_ROUND_OPTION(radius, REAL, NULL, "v is kept within this norm; auto: no bound"),
     .range = BL_ABOVE(0)},
    {BL_ROUND_OPTION(batch, INT, "0", "training and validation rows that an agent draws; 0: all"),
     .range = BL_FROM_TO(0, 1e9)},
    {0}};

const bl_option bl_round_unit_steps[] = {
    STEP(step_size, "all three steps; auto: 1, or less where g is stiff"), {0}};
const bl_option bl_round_small_steps[] = {
    STEP(step_size, "all three steps; auto: 0.01, or less where g is stiff"), {0}};
const bl_option bl_round_small_steps_faster_y[] = {
    STEP(step_size, "all three steps; auto: 0.01 and 0.02 on y, or less where g is stiff"), {0}};

const bl_option bl_round_theta[] = {
    {BL_ROUND_OPTION(theta, REAL, "0.1", "the weight of the newest direction in a moving average"),
     .range = {0, 1, .above = true}},
    {0}};

static const char *const block_names[] = {"x", "y", "v"};

static bl_space space_of(int block)
{
    return block == BL_X ? BL_SPACE_X : BL_SPACE_Y;
}

bl_status bl_round_create(bl_solver *solver, bl_error *err)
{
    const bl_round_rule *rule = solver->type->preset;
    bl_problem *problem = solver->problem;
    bl_plan *plan = solver->plan;
    bl_round *round = solver->self = BL_NEW(&solver->pool, bl_round, 1);
    if (!round)
        return bl_pool_fail(&solver->pool, "the solver", err);
    *round = (bl_round){plan, problem, solver->network, solver->options, BL_SOLVER_SPAN};
    const int64_t rows = solver->type->decentralized ? problem->context.agents.count : 1;
    for (int b = 0; b < BL_BLOCKS; b++) {
        const bl_vec start = b == BL_X ? bl_problem_start(problem, rows)
                                       : bl_problem_vector(problem, BL_SPACE_Y, rows);
        round->b[b] = bl_keep_vector(plan, block_names[b], start);
        round->d[b] = bl_vector_like(plan, start);
    }
    bl_round_choose_steps(round, rule->steps);
    solver->point = bl_point_of(round->b);

    bl_begin(plan);
    if (solver->type->decentralized)
        bl_network_begin_round(round->network);
    rule->record(round);
    bl_resample(problem, 0);
    solver->step = bl_end(plan);
    solver->kind = round->kind;
    return bl_plan_status(plan, err);
}

typedef struct {
    char text[32];
} state_name;

static state_name name_for(const char *name, int block)
{
    state_name full;
    snprintf(full.text, sizeof full.text, "%s_%s", name, block_names[block]);
    return full;
}

bl_vec bl_round_vector(bl_round *round, const char *name, int block)
{
    const state_name full = name_for(name, block);
    return bl_keep_vector(round->plan, full.text, bl_vector_like(round->plan, round->b[block]));
}

bl_num bl_round_number(bl_round *round, const char *name, int block, double start)
{
    const state_name full = name_for(name, block);
    return bl_keep_number(round->plan, full.text,
                          bl_number(round->plan, round->b[block].rows, start));
}

void bl_round_draw(bl_round *round)
{
    bl_resample(round->problem, round->options->batch);
}

void bl_round_directions(bl_round *round, const bl_num *norm2)
{
    bl_round_draw(round);
    bl_directions(round->problem, bl_point_of(round->b), bl_point_of(round->d), norm2);
}

bl_vec bl_round_direction(bl_round *round, int block)
{
    bl_vec wanted[BL_BLOCKS] = {{0}};
    wanted[block] = round->d[block];
    bl_directions(round->problem, bl_point_of(round->b), bl_point_of(wanted), NULL);
    return wanted[block];
}

void bl_round_gossip(bl_round *round, int block, bl_gossip_call call)
{
    call.floats = bl_user_length(round->problem, space_of(block));
    bl_gossip(round->network, call);
}

void bl_round_step(bl_round *round, int block, bl_num step, bl_vec direction)
{
    const bl_vec b = round->b[block];
    bl_round_gossip(round, block,
                    (bl_gossip_call){b, BL_SUM(bl_plus(b), bl_less(step, direction))});
}

bl_tracker bl_round_tracker(bl_round *round, int block)
{
    const bl_vec t = bl_round_vector(round, "t", block);
    return (bl_tracker){block, t, bl_round_vector(round, "old", block)};
}

void bl_mix_then_track(bl_round *round, bl_tracker tracker, bl_vec d)
{
    bl_round_gossip(round, tracker.block,
                    (bl_gossip_call){tracker.t, BL_SUM(bl_plus(tracker.t)),
                                     .local = BL_SUM(bl_plus(d), bl_minus(tracker.old))});
    bl_gossip_then(round->network, tracker.old, BL_SUM(bl_plus(d)));
}

/* d - old comes first: the two nearly cancel, and t may be far smaller than either. */
void bl_track_then_mix(bl_round *round, bl_tracker tracker, bl_vec d)
{
    bl_round_gossip(
        round, tracker.block,
        (bl_gossip_call){tracker.t, BL_SUM(bl_plus(d), bl_minus(tracker.old), bl_plus(tracker.t))});
    bl_gossip_then(round->network, tracker.old, BL_SUM(bl_plus(d)));
}

void bl_round_smooth(bl_round *round, bl_vec h, bl_vec d)
{
    const double theta = round->options->theta;
    bl_combine(round->plan, h,
               BL_SUM(bl_times(bl_const(1 - theta), h), bl_times(bl_const(theta), d)));
}

void bl_round_project(bl_round *round)
{
    if (isnan(round->options->radius))
        return;
    bl_plan *plan = round->plan;
    const bl_vec v = round->b[BL_V];
    const bl_num radius = bl_const(round->options->radius);
    const bl_num shrink = bl_divide(plan, radius, bl_max(plan, bl_norm(plan, v), radius));
    bl_combine(plan, v, BL_SUM(bl_times(shrink, v)));
}

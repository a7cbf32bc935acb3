/* The steps that the user has not given: the usual ones, unless the problem is too stiff for them.
 * docs/decentralized.md states the rules. */
#include "core/number.h"
#include "solvers/curvature.h"
#include "solvers/decentralized/round.h"

#include <stdio.h>

#define SMALL_STEP 0.01
#define LARGER_STEP 0.02

/* The curvature of g up to which fixed and adaptive steps are left alone. */
#define MILD_FOR_FIXED 12.0
#define MILD_FOR_ADAPTIVE 100.0
/* Its neighbours steady an agent that is stiffer than they are, up to this factor. */
#define LONE_STIFFNESS 2.5
enum { POWER_ITERATIONS = 8 };

double bl_round_given_step(const bl_round_options *options, int block)
{
    const double own[] = {options->step_x, options->step_y, options->step_v};
    return isnan(own[block]) ? options->step_size : own[block];
}

/* The usual steps were chosen for mild problems that agents share. */
static bool goes_by_theory(const bl_problem *problem)
{
    const bl_constants *known = &problem->constants;
    return known->mu_y > 0 && known->l_yy > 0 && known->l_upper > 0 &&
           (problem->type->one_agent || fmax(known->l_yy, known->l_upper) * LARGER_STEP > 1);
}

/* x must go slower than y, v and its own moving average can follow. */
static double step_by_theory(const bl_round *round, int block)
{
    const bl_constants *known = &round->problem->constants;
    const double lower = 0.25 / known->l_yy;
    if (block != BL_X)
        return lower;
    const double slowest = fmin(lower, fmin(bl_round_given_step(round->options, BL_Y),
                                            bl_round_given_step(round->options, BL_V)));
    return fmin(slowest * known->mu_y, 0.05) / (2 * known->l_upper);
}

static double usual_step(const bl_option *defaults, int block)
{
    if (defaults == bl_round_unit_steps)
        return 1;
    return defaults == bl_round_small_steps_faster_y && block == BL_Y ? LARGER_STEP : SMALL_STEP;
}

static bl_num pace_of(bl_round *round)
{
    if (round->pace.rows == 0) {
        round->pace = bl_number(round->plan, 1, 1);
        bl_keep_optional(round->plan, "pace",
                         (bl_state){.kind = BL_STATE_NUMBER, .num = round->pace, .common = true});
    }
    return round->pace;
}

void bl_round_choose_steps(bl_round *round, const bl_option *defaults)
{
    const bool by_theory = goes_by_theory(round->problem);
    round->adaptive = defaults == bl_round_unit_steps;
    for (int b = 0; b < BL_BLOCKS; b++) {
        const double given = bl_round_given_step(round->options, b),
                     usual = usual_step(defaults, b);
        round->s[b] = bl_const(isnan(given) ? usual : given);
        round->bound[b] = INFINITY;
        if (!isnan(given))
            continue;
        if (by_theory && round->adaptive) {
            round->bound[b] = step_by_theory(round, b);
        } else if (by_theory) {
            round->s[b] = bl_const(step_by_theory(round, b));
        } else if (b != BL_X) {
            round->s[b] = bl_scaled(usual, pace_of(round));
        }
    }
}

/* This is no part of the method, so its calls are not counted. */
static bl_status measure_curvature(const bl_round *round, double *curvature, bl_error *err)
{
    bl_plan *plan = round->plan;
    const bl_cost cost = *bl_plan_cost(plan);
    const bl_point at = {round->b[BL_X], round->b[BL_Y], round->d[BL_V]};
    bl_begin(plan);
    const bl_num each = bl_largest_curvature(round->problem, at, round->d[BL_Y], POWER_ITERATIONS);
    const bl_num mean = bl_network_mean(round->network, each);
    const bl_num most = bl_network_max(round->network, each);
    const bl_num felt = bl_max(plan, mean, bl_scaled(1 / LONE_STIFFNESS, most));
    BL_TRY(bl_replay(plan, bl_end(plan), 1, err));
    *bl_plan_cost(plan) = cost;
    return bl_read_number(plan, felt, curvature, err);
}

bl_status bl_round_warm_up(bl_solver *solver, bl_error *err)
{
    const bl_round *round = solver->self;
    double curvature = 0;
    if (round->pace.rows > 0)
        BL_TRY(measure_curvature(round, &curvature, err));
    /* A fixed step multiplies a gradient, and an adaptive one is a distance. */
    const double pace =
        round->adaptive ? sqrt(MILD_FOR_ADAPTIVE / curvature) : MILD_FOR_FIXED / curvature;
    if (!(pace < 1))
        return BL_OK;
    bl_write_number(round->plan, round->pace, &pace);
    snprintf(solver->remark, sizeof solver->remark,
             "the lower level has a curvature of %s, so the default steps on y and v were "
             "multiplied by %s",
             bl_format_rounded(curvature, 2).text, bl_format_rounded(pace, 2).text);
    return bl_plan_status(round->plan, err);
}

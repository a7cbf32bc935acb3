/* Values for the options left unset: from the problem's constants, or fixed ones where no rule can
 * find them. docs/solvers.md lists them. */
#include "solvers/two_loop/loop.h"

#include <stdio.h>

enum { BATCH = 64, SHORT_SOLVE = 10, NEUMANN_STEPS = 100 };

/* The most reals that `itd` stores of its own accord. */
#define MOST_UNROLLED 16777216.0

double bl_momentum_for(int64_t steps)
{
    return fmax(0, ((double)steps - 4) / ((double)steps + 4));
}

static double momentum_at(double kappa)
{
    return fmax(0, (sqrt(kappa) - 1) / (sqrt(kappa) + 1));
}

static int64_t whole_steps(double steps)
{
    return (int64_t)fmin(fmax(1, ceil(steps * (1 - 1e-12))), 1e15);
}

static void fill_real(double *option, double value)
{
    if (isnan(*option))
        *option = value;
}

static void fill_count(int64_t *option, int64_t value)
{
    if (*option == BL_UNSET)
        *option = value;
}

/* The bias is about l_f / (mu_y penalty), and the penalty multiplies the rounding in y. */
static double default_penalty(const bl_loop *loop)
{
    const bl_constants *known = &loop->problem->constants;
    if (!isnan(known->penalty))
        return known->penalty;
    const double base = bl_plan_device(loop->plan)->precision == BL_DOUBLE ? 1000 : 100;
    return base * fmax(1, known->l_f / known->mu_y);
}

/* The logarithm of the relative error that a solve from 0 may leave in v: a thousandth, and well
 * below the bias of the problem's penalty. */
static double log_error(const bl_constants *known)
{
    return log(fmin(1e-3, 0.01 * known->l_f / (known->mu_y * known->penalty)));
}

static int64_t series_length(const bl_constants *known, double kappa)
{
    return kappa > 1 ? whole_steps(log_error(known) / log1p(-1 / kappa)) : 1;
}

/* Whether x will gather speed. Within theory's restart radius on a nonconvex F it never does. */
static bool gathers_speed(const bl_loop *loop)
{
    const bl_constants *known = &loop->problem->constants;
    const bool tethered = known->rho_upper * known->tolerance > 0 && !(known->mu_upper >= 0) &&
                          isnan(loop->set.outer_momentum) && isnan(loop->set.restart_radius);
    return loop->method.outer_momentum && !tethered;
}

/* The inner steps with which y keeps up with outer steps of 1 / l_upper. */
static int64_t tracking_steps(const bl_loop *loop, double kappa)
{
    const bl_method *method = &loop->method;
    if (method->estimate == BL_ESTIMATE_UNROLLED)
        return series_length(&loop->problem->constants, kappa);
    if (method->inner_momentum)
        return whole_steps((gathers_speed(loop) ? 16 : 8) * sqrt(kappa));
    const double steps = (gathers_speed(loop) ? 4 : 1) * kappa;
    return whole_steps(method->estimate == BL_ESTIMATE_PENALTY ? fmax(steps, 8) : steps);
}

static void stop_unrolling(bl_loop *loop)
{
    loop->method.estimate = BL_ESTIMATE_IMPLICIT;
    snprintf(loop->solver->remark, sizeof loop->solver->remark,
             "this is aid, the limit of unrolling a whole solve; give inner_steps to unroll");
}

static void settle_by_theory(bl_loop *loop)
{
    const bl_constants *known = &loop->problem->constants;
    bl_method *method = &loop->method;
    bl_loop_options *set = &loop->set;
    const double from_f = set->penalty > 0 ? fmax(known->l_f, 0) / set->penalty : 0;
    fill_real(&set->inner_step, 1 / (known->l_yy + from_f));
    const double kappa = 1 / (set->inner_step * known->mu_y);
    if (method->estimate == BL_ESTIMATE_UNROLLED && set->inner_steps == BL_UNSET &&
        (double)series_length(known, kappa) * (double)(loop->problem->y_length + 1024) >
            MOST_UNROLLED)
        stop_unrolling(loop);

    const int64_t needed = tracking_steps(loop, kappa);
    const bool warm = set->linear_start == BL_LINEAR_WARM;
    fill_count(&set->inner_steps, needed);
    fill_real(&set->inner_momentum, momentum_at(kappa));
    if (set->linear_solver == BL_LINEAR_NEUMANN)
        fill_count(&set->linear_steps, warm ? whole_steps(kappa) : series_length(known, kappa));
    else if (!method->exact_v)
        fill_count(&set->linear_steps,
                   whole_steps((warm ? 2 : (log(2) - log_error(known)) / 2) * sqrt(kappa)));

    /* x must wait for a y that takes fewer steps, and for the variance of a random length. */
    double pace = fmin(1, (double)set->inner_steps / (double)needed);
    if (method->random_length)
        pace = fmin(pace, 1 / (double)set->linear_steps);
    fill_real(&set->outer_step, pace / known->l_upper);
}

static void settle_without_theory(bl_loop *loop)
{
    bl_loop_options *set = &loop->set;
    if (loop->method.sampled || loop->method.estimate == BL_ESTIMATE_NONE) {
        fill_count(&set->inner_steps, SHORT_SOLVE);
        fill_count(&set->linear_steps, SHORT_SOLVE);
    }
    if (set->linear_solver == BL_LINEAR_NEUMANN)
        fill_count(&set->linear_steps, NEUMANN_STEPS);
    if (set->inner_steps != BL_UNSET)
        fill_real(&set->inner_momentum, bl_momentum_for(set->inner_steps));
    else if (loop->method.estimate == BL_ESTIMATE_UNROLLED)
        stop_unrolling(loop);
}

/* The nonconvex values are those of restarted AGD, up to constants. */
static bl_status settle_momentum(bl_loop *loop, bl_error *err)
{
    const bl_constants *known = &loop->problem->constants;
    bl_loop_options *set = &loop->set;
    const char *name = loop->solver->type->name;
    if (known->mu_upper >= 0 && !isnan(set->outer_step))
        fill_real(&set->outer_momentum,
                  known->mu_upper > 0 ? BL_MOMENTUM_STRONGLY_CONVEX : BL_MOMENTUM_CONVEX);
    if (set->outer_momentum < 0)
        fill_real(&set->restart_radius, INFINITY);
    if (set->outer_momentum == BL_MOMENTUM_STRONGLY_CONVEX) {
        if (!(known->mu_upper * set->outer_step > 0))
            return bl_fail(err, BL_ERR_CONFIG,
                           "%s: %s does not know the strong convexity of F, so give outer_momentum "
                           "as a number",
                           name, loop->problem->type->name);
        set->outer_momentum = momentum_at(1 / (known->mu_upper * set->outer_step));
    }
    const double bend = known->rho_upper * known->tolerance;
    if (bend * set->outer_step > 0) {
        fill_real(&set->outer_momentum, fmax(0, 1 - sqrt(sqrt(bend) * set->outer_step)));
        fill_real(&set->restart_radius, sqrt(known->tolerance / known->rho_upper));
    }
    fill_real(&set->outer_momentum, 0.9);
    if ((set->perturbation > 0 || set->epoch_steps > 0) && !isfinite(set->restart_radius))
        return bl_fail(err, BL_ERR_CONFIG, "%s: %s needs a restart_radius", name,
                       set->perturbation > 0 ? "perturbation" : "epoch_steps");
    return BL_OK;
}

/* Gives the options that this solver does not have the values that its name implies. */
static void settle_by_name(bl_loop *loop)
{
    bl_method *method = &loop->method;
    bl_loop_options *set = &loop->set;
    if (method->one_step)
        set->inner_steps = 1;
    if (method->exact_v || method->estimate == BL_ESTIMATE_UNROLLED)
        set->linear_steps = BL_UNSET;
    fill_count(&set->batch, loop->problem->ops->resample ? BATCH : 0);
    method->sampled = method->sampled || set->batch > 0;
    if (set->linear_solver == BL_UNSET || method->random_length)
        set->linear_solver = method->sampled ? BL_LINEAR_NEUMANN : BL_LINEAR_CG;
    fill_real(&set->penalty, default_penalty(loop));
}

bl_status bl_loop_settle(bl_loop *loop, bl_error *err)
{
    const bl_constants *known = &loop->problem->constants;
    const bl_loop_options *given = loop->solver->options;
    loop->method = *(const bl_method *)loop->solver->type->preset;
    loop->set = *given;
    settle_by_name(loop);

    /* A problem that cannot bound the smoothness of F knows its Hessian only at the start. */
    if (known->mu_y > 0 && known->l_yy > 0 && known->l_upper > 0) {
        settle_by_theory(loop);
    } else {
        settle_without_theory(loop);
        loop->guarded = loop->method.estimate != BL_ESTIMATE_NONE && isnan(given->inner_step) &&
                        given->inner_steps <= 0 && given->linear_steps <= 0 && given->batch <= 0 &&
                        !(given->penalty > 0) && !(given->inner_momentum > 0);
    }
    return loop->method.outer_momentum ? settle_momentum(loop, err) : BL_OK;
}

#include "solvers/cg.h"

#include "core/number.h"

#include <stdio.h>

/* The preconditioned form of `vec`, which is `vec` itself or else goes into `space`. */
static bl_vec scaled(const bl_cg *cg, bl_vec space, bl_vec vec)
{
    if (!cg->scaling.data)
        return vec;
    bl_entrywise(cg->problem->plan, BL_ENTRY_PRODUCT, space, vec, cg->scaling);
    return space;
}

static void record_step(const bl_cg *cg)
{
    bl_plan *plan = cg->problem->plan;
    const bl_num zero = bl_const(0);
    const bl_vec v = cg->at.v, r = cg->residual, p = cg->direction;

    bl_second(cg->problem, (bl_point){cg->at.x, cg->at.y, p}, cg->product, (bl_vec){0});
    const bl_num curvature = bl_dot(plan, p, cg->product);
    const bl_num curved = bl_scalar(plan, BL_LESS, zero, curvature);
    const bl_num alpha = bl_select(plan, curved, bl_divide(plan, cg->left, curvature), zero);
    /* Once the residual is rounding, so is the sign of the curvature. */
    const double noise = pow(bl_epsilon(plan), 2);
    const bl_num unsolved = bl_scalar(plan, BL_LESS, bl_scaled(noise, cg->whole), cg->left);
    bl_assign(plan, cg->stuck, bl_select(plan, curved, cg->stuck, unsolved));
    bl_assign(plan, cg->gain, bl_add(plan, cg->gain, bl_multiply(plan, alpha, cg->left)));
    bl_combine(plan, r, BL_SUM(bl_plus(r), bl_less(alpha, cg->product)));

    const bl_vec z = scaled(cg, cg->product, r);
    const bl_num left = bl_dot(plan, r, z);
    const bl_num beta = bl_scalar(plan, BL_DIVIDE_OR_ZERO, left, cg->left);
    bl_assign(plan, cg->left, left);
    bl_combine(plan, v, BL_SUM(bl_plus(v), bl_times(alpha, p)));
    bl_combine(plan, p, BL_SUM(bl_plus(z), bl_times(beta, p)));
}

bl_cg bl_cg_sharing(const bl_cg *other, bl_vec v)
{
    bl_cg cg = *other;
    cg.at.v = v;
    bl_begin(cg.problem->plan);
    record_step(&cg);
    cg.step = bl_end(cg.problem->plan);
    return cg;
}

bl_cg bl_cg_new(bl_problem *problem, bl_point at, bool jacobi)
{
    bl_plan *plan = problem->plan;
    bl_cg cg = {.problem = problem,
                .at = at,
                .residual = bl_vector_like(plan, at.y),
                .direction = bl_vector_like(plan, at.y),
                .product = bl_vector_like(plan, at.y),
                .whole = bl_number(plan, 1, 0),
                .left = bl_number(plan, 1, 0),
                .gain = bl_number(plan, 1, 0),
                .stuck = bl_number(plan, 1, 0)};
    if (jacobi && problem->ops->diagonal)
        cg.scaling = bl_vector_like(plan, at.y);
    return bl_cg_sharing(&cg, at.v);
}

void bl_cg_linearize(const bl_cg *cg)
{
    bl_linearize(cg->problem, cg->at);
    if (cg->scaling.data && bl_diagonal(cg->problem, cg->at, cg->scaling))
        BL_RECORD(cg->problem->plan, invert, .vec = cg->scaling);
}

void bl_cg_measure(const bl_cg *cg, bl_num out, bl_vec vec)
{
    bl_reduce(cg->problem->plan, BL_REDUCE_DOT, out, vec, scaled(cg, cg->direction, vec));
}

void bl_cg_start(const bl_cg *cg, bool warm)
{
    bl_plan *plan = cg->problem->plan;
    bl_cg_measure(cg, cg->whole, cg->residual);
    if (warm) {
        bl_second(cg->problem, cg->at, cg->product, (bl_vec){0});
        bl_combine(plan, cg->residual, BL_SUM(bl_plus(cg->residual), bl_minus(cg->product)));
        bl_cg_measure(cg, cg->left, cg->residual);
    } else {
        bl_clear(plan, cg->at.v);
    }
    if (!cg->scaling.data)
        bl_copy(plan, cg->direction, cg->residual);
    if (!warm)
        bl_assign(plan, cg->left, cg->whole);
    bl_assign(plan, cg->gain, bl_const(0));
    bl_assign(plan, cg->stuck, bl_const(0));
}

bl_status bl_cg_finish(const bl_cg *cg, double tolerance, int64_t most_steps, bl_outcome *outcome,
                       bl_error *err)
{
    bl_plan *plan = cg->problem->plan;
    double whole, left, stuck;
    *outcome = (bl_outcome){0};
    BL_TRY(bl_read_number(plan, cg->whole, &whole, err));
    for (;; outcome->steps++) {
        BL_TRY(bl_read_number(plan, cg->left, &left, err));
        BL_TRY(bl_read_number(plan, cg->stuck, &stuck, err));
        outcome->residual = left == 0 ? 0 : sqrt(left / whole);
        if (outcome->residual <= tolerance)
            return BL_OK;
        if (!isfinite(left))
            outcome->fault = "overflowed";
        else if (stuck != 0)
            outcome->fault = BL_CG_STUCK;
        else if (outcome->steps >= most_steps)
            outcome->fault = BL_OUT_OF_STEPS;
        if (outcome->fault)
            return BL_OK;
        BL_TRY(bl_replay(plan, cg->step, 1, err));
    }
}

void bl_describe_outcome(bl_outcome outcome, const char *solve, char *text, size_t size)
{
    snprintf(text, size, "%s %s, at a relative residual of %s", solve, outcome.fault,
             bl_format_rounded(outcome.residual, 2).text);
}

double bl_finest_tolerance(const bl_plan *plan)
{
    return pow(bl_epsilon(plan), 0.8);
}

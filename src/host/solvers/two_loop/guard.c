/* For solvers given by name alone. Badly scaled data can put the lower level beyond the reach of
 * gradient steps, and h then points anywhere. Newton-CG takes over where that shows. */
#include "solvers/two_loop/loop.h"

#include <stdio.h>

#define WORST_CONDITION 1e6
#define TOLERANCE 1e-5
enum { AUDITED_ESTIMATES = 32 };

static bl_status solve_exactly(bl_loop *loop, bl_error *err)
{
    BL_TRY(bl_lower_solve_run(loop->guard.solve, TOLERANCE, err));
    return bl_replay(loop->plan, loop->guard.adopt, 1, err);
}

/* Sampled steps are cheap, and are reviewed whenever their number has doubled: at 16, 32, 64, ...
 * Others are reviewed four times as often: at 2, 4, ..., 16, 20, 24, ... */
static bool review_is_due(const bl_loop *loop)
{
    const int64_t count = (int64_t)loop->guard.steps;
    int64_t doubled = 1;
    while (2 * doubled <= count)
        doubled *= 2;
    return count % (loop->method.sampled ? bl_max_int(16, doubled) : bl_max_int(2, doubled / 4)) ==
           0;
}

/* F at loop->at. A search compares each estimate with the last, so its y must stay as it was. */
static bl_status true_value(bl_loop *loop, double *value, bl_error *err)
{
    const bl_snapshot *snapshot = &loop->search.snapshot;
    if (snapshot->save)
        BL_TRY(bl_replay(loop->plan, snapshot->save, 1, err));
    BL_TRY(solve_exactly(loop, err));
    BL_TRY(bl_read_number(loop->plan, loop->guard.value, value, err));
    return snapshot->save ? bl_replay(loop->plan, snapshot->restore, 1, err) : BL_OK;
}

/* Inner steps can lose y unnoticed as x moves, and a penalty's bias can outgrow the hypergradient,
 * so F itself is checked. It may give back a little of its gain, and more under noise. */
static bl_status review(bl_loop *loop, bl_error *err)
{
    loop->guard.steps++;
    if (loop->guard.in_charge != 0 || !review_is_due(loop))
        return BL_OK;
    double value;
    BL_TRY(true_value(loop, &value, err));
    const double least = loop->guard.least_value;
    if (value < least) {
        loop->guard.least_value = value;
        return bl_replay(loop->plan, loop->guard.remember, 1, err);
    }
    const double allowed = (loop->guard.first_value - least) / (loop->method.sampled ? 4 : 20);
    if (value - least <= allowed + 10 * TOLERANCE * fabs(least))
        return BL_OK;
    loop->guard.in_charge = 1;
    BL_TRY(bl_replay(loop->plan, loop->guard.go_back, 1, err));
    return loop->search.start ? bl_replay(loop->plan, loop->search.start, 1, err) : BL_OK;
}

void bl_record_review(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    const bl_vec best = bl_problem_start(loop->problem, 1);
    bl_keep_optional(plan, "best_x", (bl_state){.kind = BL_STATE_VECTOR, .vec = best});
    bl_begin(plan);
    bl_copy(plan, best, loop->at);
    loop->guard.remember = bl_end(plan);

    bl_begin(plan);
    bl_copy(plan, loop->at, best);
    bl_loop_restart(loop);
    loop->guard.go_back = bl_end(plan);
    bl_loop_decide(loop, review);
}

static bl_status estimate(bl_loop *loop, bl_error *err)
{
    if (loop->guard.in_charge == 0) {
        BL_TRY(bl_replay(loop->plan, loop->guard.own, 1, err));
        if (!loop->inner.fell_short)
            return BL_OK;
        loop->guard.in_charge = 1;
    }
    BL_TRY(solve_exactly(loop, err));
    const char *shortfall = bl_lower_shortfall(loop->guard.solve);
    snprintf(loop->solver->remark, sizeof loop->solver->remark,
             "Newton-CG took over the estimate: the lower level is too ill-conditioned for this "
             "solver's own%s%s",
             shortfall ? "; " : "", shortfall ? shortfall : "");
    return BL_OK;
}

/* Records a lower bound on the condition number: the largest eigenvalue over the least diagonal
 * entry. */
static bl_num condition(bl_loop *loop)
{
    const bl_point at = {loop->at, loop->y};
    const bl_vec work = loop->curvature.work;
    bl_linearize(loop->problem, at);
    if (!bl_diagonal(loop->problem, at, work))
        return bl_const(1);
    BL_RECORD(loop->plan, invert, .vec = work);
    return bl_multiply(loop->plan, loop->curvature.largest, bl_largest(loop->plan, work));
}

void bl_record_guarded(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    const bl_vec v = loop->v.data ? loop->v : bl_loop_vector(loop, "v", BL_SPACE_Y);
    const bl_vec truth = bl_vector_like(plan, loop->h);
    bl_keep_host(plan, "newton_in_charge", &loop->guard.in_charge, 1);
    bl_keep_host(plan, "estimates", &loop->guard.steps, 1);
    bl_keep_host(plan, "first_value", &loop->guard.first_value, 1);
    bl_keep_host(plan, "least_value", &loop->guard.least_value, 1);
    loop->guard.value = bl_number(plan, 1, 0);
    loop->guard.own = loop->estimate;
    loop->guard.solve =
        bl_lower_solve_new(loop->problem, &loop->solver->pool, (bl_point){loop->at, loop->y, v},
                           loop->guard.value, truth);
    bl_begin(plan);
    bl_copy(plan, loop->h, truth);
    if (loop->z.data)
        bl_copy(plan, loop->z, loop->y);
    loop->guard.adopt = bl_end(plan);

    bl_begin(plan);
    loop->guard.condition = condition(loop);
    loop->guard.inspect = bl_end(plan);

    bl_begin(plan);
    bl_repeat(plan, loop->guard.own, 1);
    loop->guard.agreement = bl_dot(plan, loop->h, truth);
    loop->guard.audit = bl_end(plan);

    bl_loop_decide(loop, estimate);
}

/* Whether sampled estimates at the start point the way of the hypergradient, beyond chance. */
static bl_status audit(bl_loop *loop, bool *passed, bl_error *err)
{
    double sum = 0, squares = 0;
    for (int i = 0; i < AUDITED_ESTIMATES; i++) {
        double agreement;
        BL_TRY(bl_replay(loop->plan, loop->guard.audit, 1, err));
        BL_TRY(bl_read_number(loop->plan, loop->guard.agreement, &agreement, err));
        sum += agreement;
        squares += agreement * agreement;
    }
    *passed = sum >= sqrt(squares);
    return BL_OK;
}

bl_status bl_guard_start(bl_loop *loop, bl_error *err)
{
    double kappa;
    BL_TRY(bl_replay(loop->plan, loop->guard.inspect, 1, err));
    BL_TRY(bl_read_number(loop->plan, loop->guard.condition, &kappa, err));
    BL_TRY(solve_exactly(loop, err));
    BL_TRY(bl_read_number(loop->plan, loop->guard.value, &loop->guard.first_value, err));
    loop->guard.least_value = loop->guard.first_value;
    bool able = kappa <= WORST_CONDITION;
    if (able && loop->method.sampled)
        BL_TRY(audit(loop, &able, err));
    else if (able) /* g often curves far less at its minimum than at 0 */
        BL_TRY(bl_replay(loop->plan, loop->curvature.afresh, 1, err));
    loop->guard.in_charge = !able;
    return BL_OK;
}

/* The outer loop of F2BA and its relatives (arXiv:2511.22331). */
#include "solvers/two_loop/loop.h"

enum { FIRST_INNER_SOLVES = 4 };

bl_vec bl_loop_vector(bl_loop *loop, const char *name, bl_space space)
{
    return bl_keep_vector(loop->plan, name, bl_problem_vector(loop->problem, space, 1));
}

bl_num bl_loop_number(bl_loop *loop, const char *name, double start)
{
    return bl_keep_number(loop->plan, name, bl_number(loop->plan, 1, start));
}

bl_num bl_loop_scheduled(bl_loop *loop, bl_num value, double power)
{
    if (power == 0)
        return value;
    bl_plan *plan = loop->plan;
    const bl_num clock =
        bl_add(plan, bl_const(1), bl_scaled(1 / (double)loop->set.decay_steps, loop->count));
    return bl_multiply(plan, value, bl_scalar(plan, BL_POWER, clock, bl_const(power)));
}

typedef struct {
    bl_loop *loop;
    bl_loop_rule *rule;
} decision;

static bl_status decide(bl_plan *plan, const void *args, bl_error *err)
{
    (void)plan;
    const decision *call = args;
    return call->rule(call->loop, err);
}

void bl_loop_decide(bl_loop *loop, bl_loop_rule *rule)
{
    bl_record_host(loop->plan, decide, &(decision){loop, rule}, sizeof(decision));
}

/* The algorithm. */

static void look_ahead(bl_loop *loop)
{
    if (!loop->method.outer_momentum)
        return;
    bl_plan *plan = loop->plan;
    const bl_num momentum = loop->set.outer_momentum == BL_MOMENTUM_CONVEX
                                ? bl_divide(plan, loop->k, bl_add(plan, loop->k, bl_const(3)))
                                : bl_const(loop->set.outer_momentum);
    bl_combine(plan, loop->at, BL_SUM(bl_plus(loop->x), bl_times(momentum, loop->velocity)));
}

void bl_loop_restart(bl_loop *loop)
{
    if (!loop->method.outer_momentum)
        return;
    bl_plan *plan = loop->plan;
    bl_copy(plan, loop->x, loop->at);
    bl_clear(plan, loop->velocity);
    bl_assign(plan, loop->k, bl_const(0));
    bl_assign(plan, loop->moved, bl_const(0));
    bl_assign(plan, loop->restarts, bl_add(plan, loop->restarts, bl_const(1)));
}

/* Keeps the mean of this epoch's points up to the step of its second half that moved x least. */
static void follow_epoch(bl_loop *loop, bl_num move2)
{
    bl_plan *plan = loop->plan;
    const bl_num one = bl_const(1), half = bl_const(floor((double)loop->set.epoch_steps / 2));
    const bl_vec mean = bl_loop_vector(loop, "running_mean", BL_SPACE_X);
    const bl_num least = bl_loop_number(loop, "least_move", 0);
    loop->epoch_mean = bl_loop_vector(loop, "epoch_mean", BL_SPACE_X);

    const bl_num share = bl_divide(plan, one, bl_add(plan, loop->k, one));
    const bl_num best = bl_select(plan, bl_scalar(plan, BL_LESS_OR_EQUAL, loop->k, half), one,
                                  bl_scalar(plan, BL_LESS, move2, least));
    bl_assign(plan, least, bl_select(plan, best, move2, least));
    bl_combine(plan, mean,
               BL_SUM(bl_times(bl_subtract(plan, one, share), mean), bl_times(share, loop->at)));
    bl_combine(
        plan, loop->epoch_mean,
        BL_SUM(bl_times(bl_subtract(plan, one, best), loop->epoch_mean), bl_times(best, mean)));

    bl_begin(plan);
    bl_copy(plan, loop->x, loop->epoch_mean);
    loop->finish = bl_end(plan);
}

/* An x that is 1 in the user's entries and 0 in the padding. */
static bl_vec entry_mask(bl_loop *loop)
{
    const bl_vec mask = bl_problem_vector(loop->problem, BL_SPACE_X, 1);
    const int64_t length = bl_user_length(loop->problem, BL_SPACE_X);
    double *ones = BL_NEW(&loop->solver->pool, double, length);
    if (!ones) {
        bl_plan_fail(loop->plan, BL_ERR_MEMORY, "no memory to perturb x");
        return mask;
    }
    for (int64_t i = 0; i < length; i++)
        ones[i] = 1;
    bl_problem_write(loop->problem, BL_SPACE_X, mask, ones);
    bl_pool_drop(&loop->solver->pool, ones);
    return mask;
}

static void perturb(bl_loop *loop, bl_num restart, bl_num step)
{
    bl_plan *plan = loop->plan;
    const bl_num flat =
        bl_scalar(plan, BL_LESS_OR_EQUAL, bl_multiply(plan, step, bl_norm(plan, loop->h)),
                  bl_const(loop->set.restart_radius / 2));
    const bl_num radius = bl_scaled(loop->set.perturbation, bl_multiply(plan, restart, flat));
    bl_need_scratch(plan, 2 * (double)bl_div_up(loop->x.length, BL_REDUCE_BLOCK) * sizeof(double));
    BL_RECORD(plan, perturb, .x = loop->x, .mask = entry_mask(loop), .radius = radius,
              .draw = loop->restarts, .seed = loop->solver->seed);
}

/* Without a radius, momentum is dropped when it has carried x uphill. */
static void restart_if_due(bl_loop *loop, bl_num step)
{
    bl_plan *plan = loop->plan;
    const double radius = loop->set.restart_radius;
    const bl_num move2 = bl_dot(plan, loop->velocity, loop->velocity);
    if (loop->set.epoch_steps > 0)
        follow_epoch(loop, move2);

    const bl_num k = bl_add(plan, loop->k, bl_const(1)), moved = bl_add(plan, loop->moved, move2);
    const bl_num restart =
        isnan(radius) ? bl_scalar(plan, BL_LESS, bl_const(0), bl_dot(plan, loop->h, loop->velocity))
                      : bl_scalar(plan, BL_LESS_OR_EQUAL, bl_const(radius * radius),
                                  bl_multiply(plan, k, moved));
    const bl_num go_on = bl_subtract(plan, bl_const(1), restart);
    bl_assign(plan, loop->k, bl_multiply(plan, go_on, k));
    bl_assign(plan, loop->moved, bl_multiply(plan, go_on, moved));
    bl_assign(plan, loop->restarts, bl_add(plan, loop->restarts, restart));
    bl_combine(plan, loop->velocity, BL_SUM(bl_times(go_on, loop->velocity)));
    if (loop->set.perturbation > 0)
        perturb(loop, restart, step);
}

static void move(bl_loop *loop, bl_num step)
{
    bl_plan *plan = loop->plan;
    if (loop->method.outer_momentum)
        bl_combine(plan, loop->velocity,
                   BL_SUM(bl_plus(loop->at), bl_minus(loop->x), bl_less(step, loop->h)));
    bl_combine(plan, loop->x, BL_SUM(bl_plus(loop->at), bl_less(step, loop->h)));
    if (loop->method.outer_momentum)
        restart_if_due(loop, step);
}

/* Noise defeats backtracking, so a sampled solver's automatic step is AdaGrad's, in the largest
 * entry of h. */
static bl_num outer_step(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    if (!isnan(loop->set.outer_step))
        return bl_loop_scheduled(loop, bl_const(loop->set.outer_step),
                                 loop->method.schedule.outer_step);
    const bl_num sum = bl_loop_number(loop, "sum_of_squares", 0), size = bl_largest(plan, loop->h);
    bl_assign(plan, sum, bl_add(plan, sum, bl_multiply(plan, size, size)));
    return bl_scalar(plan, BL_DIVIDE_OR_ZERO, bl_const(0.25), bl_sqrt(plan, sum));
}

static void record_step(bl_loop *loop)
{
    look_ahead(loop);
    bl_repeat(loop->plan, loop->estimate, 1);
    if (loop->method.estimate != BL_ESTIMATE_NONE)
        move(loop, outer_step(loop));
    if (loop->method.sampled)
        bl_assign(loop->plan, loop->count, bl_add(loop->plan, loop->count, bl_const(1)));
}

/* The same loop, cut after the estimate, so that a step ends at a point that it has checked. */
static void record_searching_step(bl_loop *loop, int64_t mark)
{
    loop->search.step = bl_number(loop->plan, 1, 0);
    bl_begin(loop->plan);
    move(loop, loop->search.step);
    look_ahead(loop);
    bl_record_search(loop, bl_end(loop->plan), mark);
}

static void record_start(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    bl_lane lane = {.w = loop->y, .g = bl_const(1), .step = bl_const(loop->set.inner_step)};
    look_ahead(loop);
    if (loop->curvature.update) {
        bl_repeat(plan, loop->curvature.afresh, 1);
        lane.step = bl_curvature_step(loop);
    }
    bl_descend(loop->problem, loop->x, &lane, 1, loop->set.warmup_steps);
    if (loop->z.data)
        bl_copy(plan, loop->z, loop->y);
    if (loop->set.inner_steps == BL_UNSET && !loop->guarded)
        bl_repeat(plan, loop->estimate, FIRST_INNER_SOLVES);
}

/* The solver's interface. */

static void make_state(bl_loop *loop)
{
    loop->at = loop->x = bl_keep_vector(loop->plan, "x", bl_problem_start(loop->problem, 1));
    loop->y = bl_loop_vector(loop, "y", BL_SPACE_Y);
    loop->h = bl_loop_vector(loop, "h", BL_SPACE_X);
    if (loop->method.sampled)
        loop->count = bl_loop_number(loop, "count", 0);
    if (loop->method.outer_momentum) {
        loop->at = bl_loop_vector(loop, "at", BL_SPACE_X);
        loop->velocity = bl_loop_vector(loop, "velocity", BL_SPACE_X);
        loop->k = bl_loop_number(loop, "k", 0);
        loop->moved = bl_loop_number(loop, "moved", 0);
        loop->restarts = bl_loop_number(loop, "restarts", 0);
    }
    if (isnan(loop->set.inner_step))
        bl_curvature_new(loop);
}

static bl_solver_kind kind_of(const bl_loop *loop)
{
    if (loop->set.perturbation > 0)
        return BL_SOLVER_ANY;
    const bool jacobi =
        loop->linear.cg.scaling.data || (loop->guarded && loop->problem->ops->diagonal);
    return jacobi ? BL_SOLVER_ZERO_RESPECTING : BL_SOLVER_SPAN;
}

bl_status bl_loop_create(bl_solver *solver, bl_error *err)
{
    bl_plan *plan = solver->plan;
    bl_loop *loop = BL_NEW(&solver->pool, bl_loop, 1);
    if (!loop)
        return bl_pool_fail(&solver->pool, "the solver", err);
    *loop = (bl_loop){.solver = solver, .problem = solver->problem, .plan = plan};
    BL_TRY(bl_loop_settle(loop, err));
    const int64_t mark = bl_snapshot_mark(plan);
    make_state(loop);

    bl_begin(plan);
    bl_record_estimate(loop);
    loop->estimate = bl_end(plan);
    if (loop->guarded) {
        bl_begin(plan);
        bl_record_guarded(loop);
        loop->estimate = bl_end(plan);
    }

    bl_begin(plan);
    record_start(loop);
    loop->start = bl_end(plan);

    const bool searches = isnan(loop->set.outer_step) && !loop->method.sampled;
    bl_begin(plan);
    if (loop->guarded && (searches || loop->method.sampled))
        bl_record_review(loop);
    if (searches)
        record_searching_step(loop, mark);
    else
        record_step(loop);
    solver->step = bl_end(plan);

    solver->self = loop;
    solver->point = (bl_point){loop->x, loop->y, loop->v};
    solver->kind = kind_of(loop);
    solver->open_steps = loop->guarded || loop->set.inner_steps == BL_UNSET;
    return bl_plan_status(plan, err);
}

bl_status bl_loop_warm_up(bl_solver *solver, bl_error *err)
{
    bl_loop *loop = solver->self;
    BL_TRY(bl_replay(loop->plan, loop->start, 1, err));
    if (loop->guarded)
        BL_TRY(bl_guard_start(loop, err));
    return loop->search.start ? bl_replay(loop->plan, loop->search.start, 1, err) : BL_OK;
}

/* k rises by at most 1 a step, so the steps that it lacks can run unwatched. */
static bl_status advance_to_epoch(bl_loop *loop, int64_t steps, int64_t *taken, bl_error *err)
{
    for (*taken = 0;;) {
        double k;
        BL_TRY(bl_read_number(loop->plan, loop->k, &k, err));
        const int64_t lacking = loop->set.epoch_steps - (int64_t)k;
        if (lacking <= 0) {
            loop->solver->converged = true;
            return bl_replay(loop->plan, loop->finish, 1, err);
        }
        const int64_t stretch = bl_min_int(lacking, steps - *taken);
        if (stretch == 0)
            return BL_OK;
        BL_TRY(bl_replay(loop->plan, loop->solver->step, stretch, err));
        *taken += stretch;
    }
}

bl_status bl_loop_advance(bl_solver *solver, int64_t steps, int64_t *taken, bl_error *err)
{
    bl_loop *loop = solver->self;
    *taken = steps;
    BL_TRY(loop->set.epoch_steps > 0 ? advance_to_epoch(loop, steps, taken, err)
                                     : bl_replay(loop->plan, solver->step, steps, err));
    bl_outcome stuck = {.fault = BL_CG_STUCK};
    BL_TRY(bl_read_number(loop->plan, loop->linear.failure, &stuck.residual, err));
    if (stuck.residual > 0)
        bl_describe_outcome(stuck, "a linear solve", solver->remark, sizeof solver->remark);
    return BL_OK;
}

void bl_loop_measure(bl_solver *solver, bl_metrics *metrics)
{
    const bl_loop *loop = solver->self;
    bl_publish(loop->plan, metrics, "hypergrad_estimate", bl_norm(loop->plan, loop->h));
    bl_publish(loop->plan, metrics, "restarts", loop->restarts);
}

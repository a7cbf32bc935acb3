/* The estimates of the hypergradient. With a batch, each oracle call follows a fresh draw. */
#include "math/random.h"
#include "solvers/two_loop/loop.h"

#define LINEAR_TOLERANCE 1e-3
/* The most reals in the tables of `saba`. */
#define MOST_TABLED 33554432.0

static void draw(bl_loop *loop)
{
    bl_resample(loop->problem, loop->set.batch);
}

static bl_point point_with(const bl_loop *loop, bl_vec v)
{
    return (bl_point){loop->at, loop->y, v};
}

/* w descends on g plus `f` times the upper loss. */
static bl_lane lane_of(const bl_loop *loop, bl_vec w, bl_num f)
{
    return (bl_lane){.w = w,
                     .f = f,
                     .g = bl_const(1),
                     .step = loop->inner_step,
                     .momentum = bl_const(loop->set.inner_momentum)};
}

static void descend(bl_loop *loop, const bl_lane *lanes, int count)
{
    if (loop->set.inner_steps == BL_UNSET) {
        bl_record_inner_solve(loop, lanes, count);
    } else if (loop->set.batch == 0) {
        bl_descend(loop->problem, loop->at, lanes, count, loop->set.inner_steps);
    } else {
        bl_begin(loop->plan);
        draw(loop);
        bl_descend(loop->problem, loop->at, lanes, count, 1);
        bl_repeat(loop->plan, bl_end(loop->plan), loop->set.inner_steps);
    }
}

static void solve_lower(bl_loop *loop)
{
    const bl_lane lane = lane_of(loop, loop->y, bl_const(0));
    descend(loop, &lane, 1);
}

/* Writes fx to h, and fy to `fy`. */
static void upper_gradient(bl_loop *loop, bl_vec fy)
{
    draw(loop);
    bl_gradient(loop->problem,
                (bl_gradient_call){
                    .f = bl_const(1), .x = loop->at, .y = loop->y, .out_x = loop->h, .out_y = fy});
}

/* F2BA (arXiv:2306.14853): z tracks argmin g, and y tracks argmin g + f / penalty. */
static void penalty(bl_loop *loop)
{
    loop->z = bl_loop_vector(loop, "z", BL_SPACE_Y);
    loop->penalty =
        bl_loop_scheduled(loop, bl_const(loop->set.penalty), loop->method.schedule.penalty);
    const bl_lane lanes[] = {
        lane_of(loop, loop->z, bl_const(0)),
        lane_of(loop, loop->y, bl_divide(loop->plan, bl_const(1), loop->penalty))};
    if (loop->set.inner_start == BL_START_SHARED)
        bl_copy(loop->plan, loop->z, loop->y);
    descend(loop, lanes, 2);
    draw(loop);
    bl_penalty_gradient(loop->problem, loop->penalty, point_with(loop, (bl_vec){0}), loop->z,
                        loop->h);
}

/* Implicit differentiation. Each way to v leaves fx in h, and the Hessian fixed if it is whole. */

static bl_status finish_cg(bl_loop *loop, bl_error *err)
{
    const double tolerance =
        loop->method.exact_v ? bl_finest_tolerance(loop->plan) : LINEAR_TOLERANCE;
    bl_outcome outcome;
    BL_TRY(bl_cg_finish(&loop->linear.cg, tolerance, BL_CG_STEPS, &outcome, err));
    if (outcome.fault)
        bl_describe_outcome(outcome, "a linear solve", loop->solver->remark,
                            sizeof loop->solver->remark);
    return BL_OK;
}

static void solve_by_cg(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    const bool to_tolerance = loop->set.linear_steps == BL_UNSET;
    bl_cg *cg = &loop->linear.cg;
    *cg = bl_cg_new(loop->problem, point_with(loop, loop->v), to_tolerance);
    upper_gradient(loop, cg->residual);
    draw(loop); /* one batch for the whole solve, since CG needs one matrix */
    bl_cg_linearize(cg);
    bl_cg_start(cg, loop->set.linear_start == BL_LINEAR_WARM);
    if (to_tolerance) {
        bl_loop_decide(loop, finish_cg);
        return;
    }
    bl_repeat(plan, cg->step, loop->set.linear_steps);
    const bl_num failure = loop->linear.failure = bl_loop_number(loop, "linear_failure", 0);
    const bl_num residual = bl_sqrt(plan, bl_divide(plan, cg->left, cg->whole));
    bl_assign(plan, failure, bl_select(plan, cg->stuck, residual, failure));
}

/* Makes the Hessian that of a fresh batch, if there are batches. */
static void draw_hessian(bl_loop *loop)
{
    if (loop->set.batch == 0)
        return;
    draw(loop);
    bl_linearize(loop->problem, point_with(loop, loop->v));
}

/* A program for v -= inner_step * (hvp(v) - b); b may be absent. */
static bl_program *richardson_step(bl_loop *loop, bl_vec b)
{
    bl_plan *plan = loop->plan;
    const bl_vec v = loop->v, product = bl_vector_like(plan, v);
    bl_begin(plan);
    draw_hessian(loop);
    bl_second(loop->problem, point_with(loop, v), product, (bl_vec){0});
    bl_combine(
        plan, v,
        BL_SUM(bl_plus(v), bl_less(loop->inner_step, product), bl_times(loop->inner_step, b)));
    return bl_end(plan);
}

static bl_status apply_random_factors(bl_loop *loop, bl_error *err)
{
    const bl_stream stream = {loop->solver->seed, BL_PURPOSE('t', 'e', 'r', 'm')};
    const int64_t factors =
        bl_random_below(stream, (uint64_t)loop->linear.draws++, 0, loop->set.linear_steps);
    return bl_replay(loop->plan, loop->linear.factor, factors, err);
}

static void solve_by_series(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    const int64_t terms = loop->set.linear_steps;
    const bl_vec fy = bl_vector_like(plan, loop->y);
    upper_gradient(loop, fy);
    if (loop->set.batch == 0)
        bl_linearize(loop->problem, point_with(loop, loop->v));

    if (loop->method.random_length) { /* one term of the series, times their number */
        bl_keep_host(plan, "draws", &loop->linear.draws, 1);
        loop->linear.factor = richardson_step(loop, (bl_vec){0});
        bl_combine(plan, loop->v, BL_SUM(bl_times(bl_scaled((double)terms, loop->inner_step), fy)));
        bl_loop_decide(loop, apply_random_factors);
    } else if (loop->set.linear_start == BL_LINEAR_WARM) {
        bl_repeat(plan, richardson_step(loop, fy), terms);
    } else { /* the step from 0 needs no product */
        bl_combine(plan, loop->v, BL_SUM(bl_times(loop->inner_step, fy)));
        bl_repeat(plan, richardson_step(loop, fy), terms - 1);
    }
}

static void implicit(bl_loop *loop)
{
    const bl_vec cross = bl_vector_like(loop->plan, loop->h);
    loop->v = bl_loop_vector(loop, "v", BL_SPACE_Y);
    solve_lower(loop);
    if (loop->set.linear_solver == BL_LINEAR_CG)
        solve_by_cg(loop);
    else
        solve_by_series(loop);
    draw_hessian(loop);
    bl_second(loop->problem, point_with(loop, loop->v), (bl_vec){0}, cross);
    bl_combine(loop->plan, loop->h, BL_SUM(bl_plus(loop->h), bl_minus(cross)));
}

/* Row k of `trail` as a y. */
static bl_vec trail_point(const bl_loop *loop, bl_vec trail, int64_t k)
{
    char *row = (char *)trail.data + (size_t)(k * trail.length) * bl_real_size(loop->plan);
    return (bl_vec){row, 1, loop->y.length, 0};
}

/* Reverse-mode differentiation through the inner steps. */
static void unrolled(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    const int64_t steps = loop->set.inner_steps;
    const bl_vec trail = bl_vector(plan, steps, bl_round_up(loop->y.length, 16));
    const bl_vec v = bl_vector_like(plan, loop->y), product = bl_vector_like(plan, v);
    const bl_vec h = loop->h, cross = bl_vector_like(plan, h);
    const bl_lane lane = lane_of(loop, loop->y, bl_const(0));
    if (!trail.data)
        return;
    for (int64_t k = 0; k < steps; k++) {
        bl_copy(plan, trail_point(loop, trail, k), loop->y);
        bl_descend(loop->problem, loop->at, &lane, 1, 1);
    }
    upper_gradient(loop, v);
    for (int64_t k = steps - 1; k >= 0; k--) {
        const bl_point at = {loop->at, trail_point(loop, trail, k), v};
        bl_linearize(loop->problem, at);
        bl_second(loop->problem, at, k > 0 ? product : (bl_vec){0}, cross);
        bl_combine(plan, h, BL_SUM(bl_plus(h), bl_less(lane.step, cross)));
        if (k > 0)
            bl_combine(plan, v, BL_SUM(bl_plus(v), bl_less(lane.step, product)));
    }
}

/* As many blocks as `batch` asks for, within the rows there are and the bound on memory. */
static int64_t block_count(const bl_loop *loop)
{
    const bl_problem *problem = loop->problem;
    if (loop->set.batch == 0 || !problem->ops->samples)
        return 1;
    const double lower = problem->ops->samples(problem, false, true);
    const double upper = problem->ops->samples(problem, true, false);
    const double room = MOST_TABLED / (double)(2 * problem->y_length + problem->x_length);
    return (int64_t)fmax(1, fmin(ceil(lower / (double)loop->set.batch), fmin(upper, room)));
}

static void recall(bl_loop *loop, const char *const names[2], bl_vec fresh, int64_t blocks,
                   bl_num block)
{
    bl_plan *plan = loop->plan;
    const bl_vec table = bl_keep_vector(plan, names[0], bl_vector(plan, blocks, fresh.length));
    const bl_vec mean = bl_keep_vector(plan, names[1], bl_vector_like(plan, fresh));
    BL_RECORD(plan, recall, .fresh = fresh, .table = table, .mean = mean, .row = block);
}

/* SABA (arXiv:2201.13409): y, v and x each take a step along SAGA's estimate of their direction. */
static void tabled(bl_loop *loop)
{
    bl_plan *plan = loop->plan;
    const int64_t blocks = block_count(loop);
    const bl_point d = {loop->h, bl_vector_like(plan, loop->y), bl_vector_like(plan, loop->y)};
    loop->v = bl_loop_vector(loop, "v", BL_SPACE_Y);
    if (blocks == 1) {
        draw(loop);
        bl_directions(loop->problem, point_with(loop, loop->v), d, NULL);
    } else {
        const bl_num block = bl_number(plan, 1, 0), draws = bl_loop_number(loop, "draws", 0);
        BL_RECORD(plan, pick, .out = block, .draw = draws, .count = blocks,
                  .seed = loop->solver->seed);
        bl_assign(plan, draws, bl_add(plan, draws, bl_const(1)));
        bl_select_block(loop->problem, blocks, block);
        bl_directions(loop->problem, point_with(loop, loop->v), d, NULL);
        recall(loop, (const char *[]){"table_x", "mean_x"}, d.x, blocks, block);
        recall(loop, (const char *[]){"table_y", "mean_y"}, d.y, blocks, block);
        recall(loop, (const char *[]){"table_v", "mean_v"}, d.v, blocks, block);
    }
    bl_combine(plan, loop->y, BL_SUM(bl_plus(loop->y), bl_less(loop->inner_step, d.y)));
    bl_combine(plan, loop->v, BL_SUM(bl_plus(loop->v), bl_less(loop->inner_step, d.v)));
}

void bl_record_estimate(bl_loop *loop)
{
    static void (*const estimates[])(bl_loop *) = {[BL_ESTIMATE_NONE] = solve_lower,
                                                   [BL_ESTIMATE_PENALTY] = penalty,
                                                   [BL_ESTIMATE_IMPLICIT] = implicit,
                                                   [BL_ESTIMATE_UNROLLED] = unrolled,
                                                   [BL_ESTIMATE_TABLED] = tabled};
    bl_num step = bl_const(loop->set.inner_step);
    if (loop->curvature.update) {
        bl_repeat(loop->plan, loop->curvature.update, 1);
        step = bl_curvature_step(loop);
    }
    loop->inner_step = bl_loop_scheduled(loop, step, loop->method.schedule.inner_step);
    estimates[loop->method.estimate](loop);
    bl_resample(loop->problem, 0);
}

/* Inner solves to a tolerance. They go by chunks of accelerated steps, each from rest; a chunk that
 * gains too little is followed by one of twice the length, with more momentum. */
#include "solvers/two_loop/loop.h"

#include <stdio.h>

/* A solve starts from the last one's answer, so its error follows the moves of x down to 0. */
#define REDUCTION 0.1
enum { SHORTEST_CHUNK = 8, MOST_STEPS = 4096, PLAIN_SIZES = 5 };

static int64_t chunk_steps(int size)
{
    return (int64_t)SHORTEST_CHUNK << size;
}

/* Inner momentum is all that tells f2ba+ from f2ba, so f2ba does without it for as long as it can.
 */
static bool prefers_plain_steps(const bl_loop *loop)
{
    return loop->method.estimate == BL_ESTIMATE_PENALTY && !loop->method.inner_momentum;
}

static bl_status check(bl_loop *loop, double *residual, double *floor, bl_error *err)
{
    BL_TRY(bl_replay(loop->plan, loop->inner.check, 1, err));
    BL_TRY(bl_read_number(loop->plan, loop->inner.residual, residual, err));
    return bl_read_number(loop->plan, loop->inner.floor, floor, err);
}

static bl_status solve(bl_loop *loop, bl_error *err)
{
    double residual, floor;
    BL_TRY(check(loop, &residual, &floor, err));
    const double goal = REDUCTION * residual;
    int size = (int)loop->inner.size, chunks = 0;
    int64_t steps = 0;
    for (; isfinite(residual) && residual > fmax(goal, floor) && steps < MOST_STEPS; chunks++) {
        const double before = residual;
        BL_TRY(bl_replay(loop->plan, loop->inner.chunks[size], 1, err));
        BL_TRY(check(loop, &residual, &floor, err));
        steps += chunk_steps(size);
        if (prefers_plain_steps(loop) && size >= PLAIN_SIZES)
            snprintf(loop->solver->remark, sizeof loop->solver->remark,
                     "plain inner steps were too slow, so long solves used momentum as the + "
                     "solver does; give inner_steps for the plain method");
        if (loop->inner.restore && !(residual < 2 * before)) {
            BL_TRY(bl_replay(loop->plan, loop->inner.restore, 1, err));
            BL_TRY(check(loop, &residual, &floor, err));
        } else if (residual > before / 3 && size + 1 < BL_CHUNK_SIZES) {
            size++;
        }
    }
    loop->inner.size = chunks <= 2 && size > 0 ? size - 1 : size;
    loop->inner.fell_short = isfinite(residual) && residual > fmax(goal, floor);
    if (loop->inner.fell_short) {
        const bl_outcome outcome = {steps, REDUCTION * residual / goal, BL_OUT_OF_STEPS};
        bl_describe_outcome(outcome, "an inner solve", loop->solver->remark,
                            sizeof loop->solver->remark);
    }
    return BL_OK;
}

/* The floor is the gradient at which a step no longer changes the rounded iterate. */
static void record_check(bl_loop *loop, const bl_lane *lanes, int count, bl_vec work)
{
    bl_plan *plan = loop->plan;
    bl_num squares = bl_const(0);
    for (int i = 0; i < count; i++) {
        const bl_lane lane = lanes[i];
        bl_gradient(loop->problem,
                    (bl_gradient_call){
                        .f = lane.f, .g = lane.g, .x = loop->at, .y = lane.w, .out_y = work});
        squares = bl_add(plan, squares, bl_dot(plan, work, work));
    }
    loop->inner.residual = bl_sqrt(plan, squares);
    loop->inner.floor = bl_scaled(2 * bl_epsilon(plan),
                                  bl_divide(plan, bl_norm(plan, lanes[0].w), loop->inner_step));
}

/* Takes back a chunk that diverged, and halves the step for good. */
static void record_restore(bl_loop *loop, const bl_lane *lanes, int count, const bl_vec *saved)
{
    bl_plan *plan = loop->plan;
    for (int i = 0; i < count; i++)
        bl_copy(plan, lanes[i].w, saved[i]);
    bl_assign(plan, loop->curvature.margin, bl_scaled(2, loop->curvature.margin));
    bl_assign(plan, loop->inner_step, bl_scaled(0.5, loop->inner_step));
}

void bl_record_inner_solve(bl_loop *loop, const bl_lane *lanes, int count)
{
    bl_plan *plan = loop->plan;
    const bool own_step = loop->curvature.update != NULL;
    const bool own_momentum = !loop->method.inner_momentum || isnan(loop->set.inner_momentum);
    bl_keep_host(plan, "chunk_size", &loop->inner.size, 1);

    bl_vec saved[BL_LANES] = {{0}};
    for (int i = 0; own_step && i < count; i++)
        saved[i] = bl_vector_like(plan, lanes[i].w);
    for (int size = 0; size < BL_CHUNK_SIZES; size++) {
        bl_lane chunk[BL_LANES];
        bl_begin(plan);
        for (int i = 0; i < count; i++) {
            chunk[i] = lanes[i];
            if (own_momentum && !(prefers_plain_steps(loop) && size < PLAIN_SIZES))
                chunk[i].momentum = bl_const(bl_momentum_for(chunk_steps(size)));
            if (own_step)
                bl_copy(plan, saved[i], lanes[i].w);
        }
        bl_descend(loop->problem, loop->at, chunk, count, chunk_steps(size));
        loop->inner.chunks[size] = bl_end(plan);
    }
    if (own_step) {
        bl_begin(plan);
        record_restore(loop, lanes, count, saved);
        loop->inner.restore = bl_end(plan);
    }
    bl_begin(plan);
    record_check(loop, lanes, count,
                 own_step ? loop->curvature.work : bl_vector_like(plan, loop->y));
    loop->inner.check = bl_end(plan);
    bl_loop_decide(loop, solve);
}

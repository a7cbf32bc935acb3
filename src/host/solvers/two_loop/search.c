/* The automatic outer step: backtracking on the function that the estimate is the gradient of. */
#include "solvers/line_search.h"
#include "solvers/two_loop/loop.h"

#include <string.h>

enum { TRIALS = 10 };
#define LONGEST_STEP 1e30

static bl_status try_step(bl_loop *loop, double step, bl_line_end *from, bl_line_end *to,
                          double *noise, bl_error *err)
{
    bl_plan *plan = loop->plan;
    bl_write_number(plan, loop->search.step, &step);
    BL_TRY(bl_read_number(plan, loop->search.merit, &from->value, err));
    BL_TRY(bl_replay(plan, loop->search.trial, 1, err));
    BL_TRY(bl_read_number(plan, loop->search.merit, &to->value, err));
    BL_TRY(bl_read_number(plan, loop->search.slopes[0], &from->slope, err));
    BL_TRY(bl_read_number(plan, loop->search.slopes[1], &to->slope, err));
    return bl_read_number(plan, loop->search.noise, noise, err);
}

/* What to multiply the step by after a trial; 0 if the trial must be taken back. */
static double verdict(bl_line_end from, bl_line_end to, double noise)
{
    if (bl_step_descends(from, to, noise))
        return to.slope <= 0.6 * from.slope ? 2 : to.slope > -0.5 * from.slope ? 0.7 : 1;
    /* Unfinished inner solves make the merit drift. If the slope has held, the step is not the
     * cause, and no shorter one would do better. */
    return from.slope <= 0 && to.slope <= 0.9 * from.slope && to.slope >= 1.1 * from.slope &&
           isfinite(to.value);
}

static bl_status search(bl_loop *loop, bl_error *err)
{
    bl_plan *plan = loop->plan;
    char remark[sizeof loop->solver->remark];
    memcpy(remark, loop->solver->remark, sizeof remark);
    double step, factor = 0;
    BL_TRY(bl_read_number(plan, loop->search.step, &step, err));
    BL_TRY(bl_replay(plan, loop->search.snapshot.save, 1, err));

    for (int trial = 0; trial < TRIALS && factor == 0; trial++) {
        bl_line_end from, to;
        double noise;
        BL_TRY(try_step(loop, step, &from, &to, &noise, err));
        factor = verdict(from, to, noise);
        if (factor > 0) {
            double longest;
            BL_TRY(bl_read_number(plan, loop->search.longest, &longest, err));
            step = fmin(step * factor, fmin(longest, LONGEST_STEP));
        } else {
            step *= bl_step_cut(from, to);
            const double chunk_size = loop->inner.size; /* what the trial learnt of it holds */
            BL_TRY(bl_replay(plan, loop->search.retreat, 1, err));
            loop->inner.size = chunk_size;
            memcpy(loop->solver->remark, remark, sizeof remark);
        }
    }
    bl_write_number(plan, loop->search.step, &step);
    /* If no step helped, the estimate was too rough: x stays, and the inner solves go on. */
    return factor > 0 ? BL_OK : bl_replay(plan, loop->search.evaluate, 1, err);
}

static bl_num loss(bl_loop *loop, bool upper, bl_vec y, bl_vec gradient)
{
    const bl_num value = bl_number(loop->plan, 1, 0);
    bl_gradient(loop->problem, (bl_gradient_call){.f = bl_const(upper),
                                                  .g = bl_const(!upper),
                                                  .x = loop->at,
                                                  .y = y,
                                                  .out_y = gradient,
                                                  .value = value});
    return value;
}

static bl_num size_of(bl_plan *plan, bl_num value)
{
    return bl_max(plan, value, bl_scaled(-1, value));
}

/* The function that h is the gradient of, and a bound on its rounding. Both corrections to f leave
 * an error of second order in that of the inner solves. */
static void record_merit(bl_loop *loop, bl_num merit, bl_num noise)
{
    bl_plan *plan = loop->plan;
    const bl_num f = loss(loop, true, loop->y, (bl_vec){0});
    bl_num correction = bl_const(0), size = bl_const(0);
    if (loop->method.estimate == BL_ESTIMATE_PENALTY) {
        const bl_num at_y = loss(loop, false, loop->y, (bl_vec){0});
        const bl_num at_z = loss(loop, false, loop->z, (bl_vec){0});
        correction = bl_multiply(plan, loop->penalty, bl_subtract(plan, at_y, at_z));
        size = bl_multiply(plan, loop->penalty, size_of(plan, at_z));
    } else if (loop->method.estimate == BL_ESTIMATE_IMPLICIT) {
        const bl_vec gy = bl_vector_like(plan, loop->y);
        loss(loop, false, loop->y, gy);
        correction = bl_scaled(-1, bl_dot(plan, loop->v, gy));
    }
    bl_assign(plan, merit, bl_add(plan, f, correction));
    bl_assign(plan, noise, bl_scaled(4 * bl_epsilon(plan), bl_add(plan, size, size_of(plan, f))));
}

void bl_record_search(bl_loop *loop, bl_program *move, int64_t mark)
{
    bl_plan *plan = loop->plan;
    loop->search.merit = bl_loop_number(loop, "merit", 0);
    loop->search.noise = bl_number(plan, 1, 0);
    loop->search.snapshot = bl_snapshot_since(plan, mark);
    bl_keep_number(plan, "outer_step", loop->search.step);

    bl_begin(plan);
    bl_repeat(plan, loop->estimate, 1);
    record_merit(loop, loop->search.merit, loop->search.noise);
    loop->search.evaluate = bl_end(plan);

    /* The first trial moves x by 1. */
    bl_begin(plan);
    bl_repeat(plan, loop->search.evaluate, 1);
    bl_assign(
        plan, loop->search.step,
        bl_min(plan, bl_divide(plan, bl_const(1), bl_norm(plan, loop->h)), bl_const(LONGEST_STEP)));
    loop->search.start = bl_end(plan);

    const bl_vec change = bl_vector_like(plan, loop->x);
    bl_begin(plan);
    bl_copy(plan, change, loop->at);
    bl_repeat(plan, move, 1);
    bl_combine(plan, change, BL_SUM(bl_plus(loop->at), bl_minus(change)));
    loop->search.slopes[0] = bl_dot(plan, loop->h, change);
    bl_repeat(plan, loop->search.evaluate, 1);
    loop->search.slopes[1] = bl_dot(plan, loop->h, change);
    const bl_num reach = bl_max(plan, bl_const(1), bl_scaled(2, bl_largest(plan, change)));
    loop->search.longest = bl_divide(plan, reach, bl_largest(plan, loop->h));
    loop->search.trial = bl_end(plan);

    bl_begin(plan);
    bl_repeat(plan, loop->search.snapshot.restore, 1);
    bl_loop_restart(loop);
    loop->search.retreat = bl_end(plan);

    bl_loop_decide(loop, search);
}

/* What the C interface adds to a call. The callbacks do next to nothing, and a row is 1,000 calls,
 * so its microseconds are nanoseconds a call. */
#include "harness/bench.h"

#include <bilevel/bilevel.h>

#include <stdio.h>

enum { CALLS = 1000 };

/* Serves as both losses: (y - x - 1)^2 / 2. */
static bl_status loss(void *self, const bl_query *query, bl_error *err)
{
    (void)self, (void)err;
    const double gap = query->y[0] - query->x[0] - 1;
    query->value[0] = gap * gap / 2;
    query->out_x[0] = -gap;
    query->out_y[0] = gap;
    return BL_OK;
}

static bl_status open_problem(bl_user_problem *problem, bl_error *err)
{
    (void)err;
    problem->x_length = problem->y_length = 1;
    problem->upper = problem->lower = loss;
    return BL_OK;
}

static bl_status step(bl_user_solver *solver, bl_error *err)
{
    (void)err;
    double slope;
    for (int call = 0; call < CALLS; call++)
        solver->calls->gradient(solver, 0, 1, solver->x, solver->y, NULL, NULL, &slope);
    return BL_OK;
}

static bl_status open_solver(bl_user_solver *solver, bl_error *err)
{
    (void)err;
    solver->step = step;
    return BL_OK;
}

static bl_status advance(void *session, int64_t times, bl_error *err)
{
    return bl_session_step(session, times, err);
}

static bl_status time_solvers(bench_context *bench, bl_study *study, bl_error *err)
{
    static const bl_plugin problem = {BL_API_VERSION, "bare", .open_problem = open_problem};
    static const bl_plugin solver = {BL_API_VERSION, "asking", .open_solver = open_solver};
    static const char *const jobs[][2] = {
        {"problem/g", "name: lower-only, inner_steps: 1000, inner_step: 0.1"},
        {"problem/f-and-g", "name: f2ba, inner_steps: 499, inner_step: 0.1, outer_step: 1"},
        {"problem-and-solver", "name: asking"},
    };
    BL_TRY(bl_study_add(study, &problem, err));
    BL_TRY(bl_study_add(study, &solver, err));
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        char config[256];
        snprintf(config, sizeof config,
                 "{problem: bare, solver: {%s}, run: {device: %s, precision: %s}}", jobs[i][1],
                 bench->device.kind == BL_CUDA ? "cuda" : "cpu",
                 bench->device.precision == BL_DOUBLE ? "double" : "single");
        bl_session *session;
        BL_TRY(bl_study_parse(study, config, err));
        BL_TRY(bl_session_open(study, 0, &session, err));
        const bl_status status =
            bench_call(bench, jobs[i][0], advance, session, (bench_work){0}, err);
        bl_session_close(session);
        BL_TRY(status);
    }
    return BL_OK;
}

BENCH_CASE(callbacks, "callbacks/1000-calls")
{
    bl_study *study;
    BL_TRY(bl_study_new(&(bl_study_settings){BL_API_VERSION, bench->device.threads}, &study, err));
    const bl_status status = time_solvers(bench, study, err);
    bl_study_free(study);
    return status;
}

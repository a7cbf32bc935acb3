#include "experiment/course.h"
#include "support/files.h"

#define RING "problem: quadratic, network: {agents: 4}"

typedef struct {
    bl_course course;
    int rows;
} outcome;

static outcome follow(bl_run *run)
{
    outcome o = {bl_course_start(run)};
    for (;;) {
        MUST(bl_course_inspect(&o.course, false, &err));
        o.rows += o.course.recorded;
        if (o.course.ending != BL_RUNNING)
            break;
        MUST(bl_course_advance(&o.course, &err));
    }
    MUST(bl_course_finish(&o.course, &err));
    return o;
}

Test(course, the_first_and_last_steps_are_always_recorded)
{
    bl_run *run = test_run("{" RING ", solver: sldbo, run: {steps: 25, record_every: 10}}");
    const outcome o = follow(run);
    cr_expect(o.course.ending == BL_FINISHED && run->step == 25 && o.rows == 4);
}

Test(course, the_default_trace_grows_with_the_logarithm_of_the_steps)
{
    const outcome o = follow(test_run("{" RING ", solver: sldbo, run: {steps: 100000}}"));
    cr_expect_eq(o.rows, 101 + 3 * 160);
}

Test(course, a_tolerance_stops_at_the_very_first_step_that_meets_it)
{
    const char *config = "{" RING ", solver: {name: sldbo, step_size: 0.1},"
                         " run: {tolerance: 1e-4, record_every: 1000}}";
    bl_run *watched = test_run("%s", config), *stepped = test_run("%s", config);
    cr_expect_eq(follow(watched).course.ending, BL_CONVERGED);
    while (test_metric(stepped, "hypergrad_norm") > 1e-4)
        test_advance(stepped, 1);
    cr_expect_eq(watched->step, stepped->step);
}

Test(course, solves_to_a_tolerance_have_a_default_budget_of_calls)
{
    const char *config =
        "{problem: {name: synthetic-logistic, rows: 40, p: 4}, run: {steps: %s},"
        " solver: {name: aid, linear_solver: neumann, linear_steps: 500, outer_step: 1}}";
    bl_run *run = test_run(config, "auto");
    cr_expect_eq(follow(run).course.ending, BL_FINISHED);
    cr_expect(run->step < 200 && test_metric(run, "calls") >= 1e5);
    run = test_run(config, "210");
    follow(run);
    cr_expect_eq(run->step, 210);
}

Test(course, budgets_end_a_run_as_soon_as_they_are_spent)
{
    bl_run *run = test_run("{" RING ", solver: sldbo, run: {max_calls: 4001}}");
    cr_expect_eq(follow(run).course.ending, BL_FINISHED);
    cr_expect_eq(run->step, 2001); /* two calls a round */

    run = test_run("{" RING ", solver: sldbo, run: {max_floats: 1000}}");
    follow(run);
    const double floats = test_metric(run, "floats");
    cr_expect(floats >= 1000 && floats - floats / (double)run->step < 1000);

    run = test_run("{" RING ", solver: sldbo, run: {max_seconds: 0.01}}");
    cr_expect_eq(follow(run).course.ending, BL_TIMED_OUT);
    cr_expect_geq(run->seconds, 0.01);
}

Test(course, divergence_is_found_between_sparse_rows)
{
    bl_run *run = test_run("{" RING ", solver: {name: sldbo, step_size: 10},"
                           " run: {steps: 1000000, record_every: 1000000}}");
    cr_expect_eq(follow(run).course.ending, BL_DIVERGED);
    cr_expect_leq(run->step, 256);
}

Test(device_monitor, means_and_consensus_match_the_agents_rows)
{
    bl_run *run = test_run("{" RING ", solver: {name: sldbo, step_size: 0.1}}");
    test_advance(run, 3);
    double rows[4][4], norm2 = 0, spread = 0;
    MUST(bl_problem_read(run->problem, BL_SPACE_X, run->solver.point.x, rows[0], &err));
    for (int j = 0; j < 4; j++) {
        const double mean = (rows[0][j] + rows[1][j] + rows[2][j] + rows[3][j]) / 4;
        cr_expect_float_eq(test_point(run, BL_SPACE_X, NULL)[j], mean, 1e-15);
        norm2 += mean * mean;
        for (int agent = 0; agent < 4; agent++)
            spread += pow(rows[agent][j] - mean, 2) / 4;
    }
    cr_expect_float_eq(test_metric(run, "norm_x"), sqrt(norm2), 1e-14);
    cr_expect_float_eq(test_metric(run, "consensus_x"), spread, 1e-14);
}

Test(monitor, measuring_changes_neither_the_bits_nor_the_cost_of_any_solver)
{
    int64_t count;
    const bl_solver_type *const *solvers = bl_solver_types(&count);
    for (int64_t i = 0; i < count; i++) {
        bl_run *runs[2];
        for (int r = 0; r < 2; r++)
            runs[r] = test_run("{problem: {name: synthetic-logistic, p: 5, rows: 80},"
                               " network: {agents: 2}, solver: %s}",
                               solvers[i]->name);
        for (int step = 0; step < 4; step++) {
            test_metric(runs[0], "hypergrad_norm");
            test_advance(runs[0], 1);
        }
        test_advance(runs[1], 4);
        const char *names[] = {"calls", "samples", "floats", "norm_x", "norm_y", "hypergrad_norm"};
        for (int n = 0; n < 6; n++)
            cr_expect_eq(test_metric(runs[0], names[n]), test_metric(runs[1], names[n]), "%s: %s",
                         solvers[i]->name, names[n]);
    }
}

#include "support/files.h"

#include <math.h>

static const char *const all_solvers[] = {"adasdbo", "adasdbo+", "sldbo", "d-soba", "sparkle",
                                          "dbo",     "ma-dsbo",  "mdbo",  "soba",   "fsla"};
enum { SOLVERS = sizeof all_solvers / sizeof *all_solvers };

static bl_run *on_quadratic(const char *solver, const char *network)
{
    return test_run("{problem: quadratic, solver: {name: %s}, network: {%s}}", solver, network);
}

Test(device_rounds, sldbo_on_the_complete_graph_has_the_iterates_of_soba)
{
    bl_run *sldbo = on_quadratic("sldbo, step_size: 0.05", "agents: 7, topology: complete");
    bl_run *soba = on_quadratic("soba, step_size: 0.05", "agents: 7");
    test_advance(sldbo, 30);
    test_advance(soba, 30);
    for (bl_space space = BL_SPACE_X; space <= BL_SPACE_Y; space++) {
        int64_t count;
        const double *got = test_point(sldbo, space, &count), *want = test_point(soba, space, NULL);
        for (int64_t i = 0; i < count; i++)
            cr_expect_float_eq(got[i], want[i], 1e-13);
    }
}

/* The sum over the agents of the first entry of some state. */
static double first_entries(bl_run *run, const char *name, char block)
{
    int64_t count;
    const double *rows = test_state(run, bl_pool_printf(test_pool(), "%s_%c", name, block), &count);
    double sum = 0;
    for (int64_t i = 0; i < count; i += count / run->problem->context.agents.count)
        sum += rows[i];
    cr_expect_neq(rows[0], 0);
    return sum;
}

Test(device_rounds, trackers_keep_the_mean_and_corrections_sum_to_zero)
{
    const char *const networks[] = {"agents: 9, topology: star",
                                    "agents: 12, topology: small-world, drop: 0.3"};
    const char *const solvers[] = {"sldbo", "adasdbo+", "sparkle, scheme: gt",
                                   "sparkle, scheme: ed", "sparkle, scheme: extra"};
    for (int c = 0; c < 10; c++) {
        bl_run *run = on_quadratic(solvers[c / 2], networks[c % 2]);
        test_advance(run, 12);
        for (const char *block = "xyv"; *block; block++) {
            const double sum =
                c / 2 < 3 ? first_entries(run, "t", *block) - first_entries(run, "old", *block)
                          : first_entries(run, "c", *block);
            cr_expect_float_eq(sum, 0, 1e-12, "%s on %s", solvers[c / 2], networks[c % 2]);
        }
    }
}

Test(rounds, the_unbiased_solvers_reach_the_solution)
{
    const char *const solvers[] = {
        "sldbo", "sparkle, scheme: ed", "sparkle, scheme: extra", "sparkle, scheme: gt", "soba",
        "fsla"};
    for (int s = 0; s < 6; s++) {
        bl_run *run = on_quadratic(solvers[s], "agents: 6");
        test_advance(run, 8000);
        cr_expect_lt(test_metric(run, "x_error"), 1e-9, "%s", solvers[s]);
        cr_expect_lt(test_metric(run, "hypergrad_norm"), 1e-8, "%s", solvers[s]);
    }
    bl_run *run = on_quadratic("sldbo", "agents: 6, drop: 0.3");
    test_advance(run, 8000);
    cr_expect_lt(test_metric(run, "x_error"), 1e-9);
}

Test(rounds, every_solver_makes_progress_with_one_and_two_agents)
{
    for (int c = 0; c < 2 * SOLVERS; c++) {
        bl_run *run = on_quadratic(all_solvers[c / 2], c % 2 ? "agents: 2" : "agents: 1");
        const double before = test_metric(run, "x_error");
        test_advance(run, 2000);
        cr_expect_lt(test_metric(run, "x_error"), 0.8 * before, "%s", all_solvers[c / 2]);
    }
}

/* Labels that the rows cannot explain send penalties up without end, and g grows ever stiffer.
 * Large penalties give the loss of guessing, so the run must not end above that. */
Test(rounds, adasdbo_plus_survives_penalties_that_keep_rising)
{
    enum { CLASSES = 10 };
    const char *rows = "";
    for (int i = 0; i < 120; i++) {
        rows = bl_pool_printf(test_pool(), "%s\n%d", rows, i * 7 % 13 % CLASSES);
        for (int j = 1 + i % 4; j <= 40; j += 1 + (i * i + j * j) % 7)
            rows = bl_pool_printf(test_pool(), "%s %d:0.1%d", rows, j, (i + j) % 10);
    }
    const char *path = test_file("noise.libsvm", rows);
    for (int agents = 1; agents <= 3; agents++) {
        bl_run *run = test_run("{problem: {name: regularize, data: '%s'}, solver: adasdbo+, "
                               "network: {agents: %d}}",
                               path, agents);
        test_advance(run, 1000);
        cr_expect_lt(test_metric(run, "upper_loss"), log(CLASSES), "%d agents", agents);
    }
}

Test(rounds, sampled_runs_learn_and_follow_the_seed)
{
    for (int s = 0; s < SOLVERS; s++) {
        double loss[3];
        for (int i = 0; i < 3; i++) {
            bl_run *run = test_run("{problem: {name: synthetic-logistic, p: 8, rows: 400, seed: 1},"
                                   " solver: {name: %s, batch: 16}, network: {agents: 4},"
                                   " run: {seed: %d}}",
                                   all_solvers[s], i / 2);
            /* How a run is cut into calls must not matter either. */
            test_advance(run, 1 + 50 * i);
            test_advance(run, 199 - 50 * i);
            loss[i] = test_metric(run, "upper_loss");
            cr_expect_gt(test_metric(run, "test_accuracy"), 0.9, "%s", all_solvers[s]);
            test_close(run);
        }
        cr_expect_eq(loss[0], loss[1], "%s", all_solvers[s]);
        cr_expect_neq(loss[0], loss[2], "%s", all_solvers[s]);
    }
}

Test(rounds, the_thread_count_changes_no_bit)
{
    for (int s = 0; s < SOLVERS; s++) {
        double *x[2];
        for (int threads = 1; threads <= 2; threads++) {
            bl_run *run =
                test_run_on(threads,
                            "{problem: {name: quadratic, p: 3, q: 3}, solver: %s, network:"
                            " {agents: 1600, topology: torus, drop: 0.1}}",
                            all_solvers[s]);
            test_advance(run, 3);
            x[threads - 1] = test_point(run, BL_SPACE_X, NULL);
            test_close(run);
        }
        cr_expect_arr_eq(x[0], x[1], 3 * sizeof(double), "%s", all_solvers[s]);
    }
}

Test(rounds, pairings_that_cannot_work_are_refused)
{
    expect_refusal("has none to draw", "{problem: quadratic, solver: {name: sldbo, batch: 4}}");
    expect_refusal("theta", "{problem: quadratic, solver: {name: d-soba, theta: 0}}");
    expect_refusal("agents", "{problem: {name: synthetic-logistic, rows: 10}, solver: adasdbo,"
                             " network: {agents: 11}}");
}

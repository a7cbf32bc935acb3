/* Every solver, given by name alone. */
#include "support/run.h"
#include "support/sample.h"

#include <string.h>

static const char *const names[] = {"f2ba",    "f2ba+", "accf2ba", "accf2ba+", "aid",  "itd",
                                    "ba",      "amigo", "rahgd",   "newton",   "f2sa", "f2bsa",
                                    "stocbio", "bsa",   "ttsa",    "saba"};
static const char *const rounds[] = {"adasdbo", "adasdbo+", "sldbo", "d-soba", "sparkle",
                                     "dbo",     "ma-dsbo",  "mdbo",  "soba",   "fsla"};
enum { NAMES = sizeof names / sizeof *names, ROUNDS = sizeof rounds / sizeof *rounds };

static const char *on_sample(const char *problem, double spread)
{
    return bl_pool_printf(test_pool(), "{name: %s, data: %s}", problem, make_sample(spread).path);
}

static void expect_descent(const char *problem, const char *solver, int64_t steps)
{
    bl_run *run = test_run("{problem: %s, solver: %s}", problem, solver);
    const double first = test_metric(run, "solved_upper_loss");
    test_advance(run, steps);
    const double last = test_metric(run, "solved_upper_loss");
    cr_expect_lt(last, first, "%s on %s: F went from %g to %g", solver, problem, first, last);
    cr_expect(isfinite(test_metric(run, "hypergrad_estimate")), "%s on %s", solver, problem);
    test_close(run);
}

static void expect_all_descend(const char *problem)
{
    for (int i = 0; i < NAMES; i++)
        expect_descent(problem, names[i], 30);
}

Test(solver_defaults, lower_f_on_files_of_any_scale)
{
    const double spreads[] = {1, 0.05, 4, 50};
    for (int i = 0; i < 4; i++) {
        expect_all_descend(on_sample("regularize", spreads[i]));
        expect_all_descend(on_sample("data-cleaning", spreads[i]));
    }
}

Test(solver_defaults, lower_f_on_generated_problems)
{
    const char *const names_alone[] = {"quadratic", "meta-regression", "stackelberg",
                                       "actor-critic"};
    for (int i = 0; i < 4; i++)
        expect_all_descend(names_alone[i]);
    expect_all_descend("{name: graph-energy, rows: 6, cols: 6}");
    expect_all_descend("{name: chain-ncsc, kappa: 20, eps: 0.005}");
    expect_all_descend("{name: chain-csc, kappa: 20, eps: 0.03}");
    expect_all_descend("{name: chain-scsc, kappa: 20, eps: 0.003, mu_x: 0.1}");
    expect_all_descend("{name: chain-stochastic, kappa: 4, eps: 0.02, sigma: 1}");
    expect_all_descend("{name: synthetic-logistic, rows: 200, p: 8}");
}

Test(solver_defaults, lower_f_on_the_pooled_rows_of_a_network)
{
    expect_all_descend("quadratic, network: {agents: 3}");
    expect_all_descend("{name: synthetic-logistic, rows: 800, p: 8}, network: {agents: 4}");
}

Test(solver_defaults, lower_f_on_images)
{
    test_data("cifar10");
    expect_all_descend("{name: meta-learning, tasks: 2, hidden: 4, queries: 3}");
}

Test(solver_defaults, single_loops_take_steps_that_a_stiff_problem_allows)
{
    const char *const problems[] = {
        "chain-csc", "meta-regression", "stackelberg",
        "{name: quadratic, given: {A: [[[500]]], B: [[[300]]], b: [[0]], c: [[1]], d: [[0]]}}"};
    for (int p = 0; p < 4; p++)
        for (int i = 0; i < ROUNDS; i++)
            expect_descent(problems[p], rounds[i], 1000);
}

Test(solver_defaults, single_loops_fit_y_on_files_of_any_scale)
{
    const char *const networks[] = {"{agents: 1}", "{agents: 9, topology: torus}"};
    for (int i = 0; i < 6 * ROUNDS; i++) {
        const char *problem = on_sample("regularize", (double[]){3, 10, 50}[i / ROUNDS % 3]);
        bl_run *run = test_run("{problem: %s, network: %s, solver: %s}", problem,
                               networks[i / ROUNDS / 3], rounds[i % ROUNDS]);
        const double first = test_metric(run, "lower_loss");
        test_advance(run, 300);
        cr_expect_lt(test_metric(run, "lower_loss"), first, "%s on %s", rounds[i % ROUNDS],
                     problem);
        test_close(run);
    }
}

/* The first step from y = 0 is the step size times the gradient. */
Test(device_solver_defaults, only_a_default_step_is_cut_and_only_where_g_is_stiff)
{
    for (int stiff = 0; stiff < 2; stiff++) {
        const char *problem = on_sample("regularize", stiff ? 50 : 1);
        bl_run *left = test_run("{problem: %s, solver: soba}", problem);
        bl_run *given = test_run("{problem: %s, solver: {name: soba, step_size: 0.01}}", problem);
        cr_expect_eq(test_metric(left, "calls"), 0);
        test_advance(left, 1);
        test_advance(given, 1);
        const double ratio = test_metric(left, "norm_y") / test_metric(given, "norm_y");
        cr_expect(stiff ? ratio < 1e-3 : ratio == 1, "%g", ratio);
        cr_expect_eq(strstr(left->solver.remark, "curvature") != NULL, stiff);
        cr_expect_str_empty(given->solver.remark);
    }
}

/* A penalty of 100 is too small for so few rows: the penalty function is least where F is not. */
Test(solver_defaults, a_run_keeps_most_of_what_it_has_gained)
{
    for (int seed = 1; seed <= 3; seed++) {
        bl_run *run = test_run("{problem: {name: synthetic-logistic, rows: 60, p: 20, r: 300},"
                               " solver: accf2ba+, run: {seed: %d}}",
                               seed);
        const double first = test_metric(run, "solved_upper_loss");
        double least = first, last = first;
        for (int review = 0; review < 10; review++) {
            test_advance(run, 8);
            least = fmin(least, last = test_metric(run, "solved_upper_loss"));
        }
        cr_expect_lt(last - least, (first - least) / 10, "seed %d", seed);
    }
}

static double calls_to_converge(const char *solver)
{
    bl_run *run =
        test_run("{problem: {name: chain-ncsc, kappa: 80, eps: 0.01}, solver: %s}", solver);
    cr_expect(test_converge(run, 5000), "%s", solver);
    return test_metric(run, "calls");
}

Test(solver_defaults, outer_momentum_saves_calls_on_the_nonconvex_chain)
{
    cr_expect_lt(calls_to_converge("accf2ba+"), calls_to_converge("f2ba+"));
    cr_expect_lt(calls_to_converge("accf2ba"), calls_to_converge("f2ba"));
}

Test(solver_defaults, a_solver_is_its_own_method_or_says_that_it_is_not)
{
    const char *mild = "{problem: {name: synthetic-logistic, rows: 200, p: 8}, solver: %s}";
    bl_run *plain = test_run(mild, "f2ba"), *accelerated = test_run(mild, "f2ba+");
    test_advance(plain, 5);
    test_advance(accelerated, 5);
    cr_expect_neq(test_metric(plain, "norm_y"), test_metric(accelerated, "norm_y"));
    cr_expect_str_empty(plain->solver.remark);
    bl_run *stiff = test_run("{problem: actor-critic, solver: f2ba}");
    test_advance(stiff, 5);
    cr_expect(strstr(stiff->solver.remark, "used momentum"));
    cr_expect(
        strstr(test_run("{problem: actor-critic, solver: itd}")->solver.remark, "this is aid"));
}

/* A truncated series has a bias, which must stay below the tolerance. */
Test(solver_defaults, theory_settings_reach_the_tolerance_of_a_chain)
{
    const char *const some[] = {"accf2ba", "aid", "itd", "ba", "amigo", "rahgd", "stocbio"};
    for (int i = 0; i < 7; i++) {
        bl_run *run = test_run(
            "{problem: {name: chain-scsc, kappa: 20, eps: 1e-5, mu_x: 0.5}, solver: %s}", some[i]);
        cr_expect(test_converge(run, 2000), "%s", some[i]);
    }
}

Test(device_solver_defaults, automatic_rules_lower_f)
{
    const char *const some[] = {"accf2ba+", "aid", "newton", "ttsa", "saba"};
    for (int i = 0; i < 5; i++)
        expect_descent(on_sample("regularize", 1), some[i], 3);
}

Test(solver_defaults, any_option_may_be_given_alone)
{
    const char *const solvers[] = {"{name: f2ba, inner_steps: 10}",
                                   "{name: f2ba, inner_step: 0.5}",
                                   "{name: f2ba, outer_step: 5}",
                                   "{name: f2ba, penalty: 50}",
                                   "{name: f2ba+, inner_momentum: 0.5}",
                                   "{name: accf2ba+, outer_momentum: convex}",
                                   "{name: accf2ba, restart_radius: 2}",
                                   "{name: aid, linear_steps: 5}",
                                   "{name: aid, linear_solver: neumann}",
                                   "{name: itd, inner_steps: 20}",
                                   "{name: amigo, batch: 16}",
                                   "{name: stocbio, batch: 16, linear_solver: cg}"};
    for (size_t i = 0; i < sizeof solvers / sizeof *solvers; i++)
        expect_descent(on_sample("regularize", 1), solvers[i], 30);
}

Test(solver_defaults, newton_cg_takes_over_only_from_hopeless_steps_and_says_so)
{
    for (int hopeless = 0; hopeless < 2; hopeless++) {
        bl_run *run =
            test_run("{problem: %s, solver: f2ba+}", on_sample("regularize", hopeless ? 50 : 1));
        test_advance(run, 3);
        cr_expect_eq(strstr(run->solver.remark, "Newton-CG took over") != NULL, hopeless);
    }
}

Test(device_solver_defaults, newton_finds_the_minimum_and_stops)
{
    bl_run *run = test_run("{problem: quadratic, solver: newton}");
    test_advance(run, 100);
    cr_expect(run->solver.converged);
    cr_expect_lt(test_metric(run, "hypergrad_norm"), 1e-8);
}

static void copy_state(bl_run *to, bl_run *from)
{
    int64_t count;
    const bl_state *state = bl_plan_state(to->plan, &count);
    for (; count > 0; count--, state++) {
        const double *values = test_state(from, state->name, NULL);
        if (state->kind == BL_STATE_VECTOR)
            bl_write_vector(to->plan, state->vec, values);
        else if (state->kind == BL_STATE_NUMBER)
            bl_write_number(to->plan, state->num, values);
        else
            memcpy(state->host, values, (size_t)state->host_count * sizeof *values);
    }
}

static bool runs_out(void *questions)
{
    return --*(int *)questions < 0;
}

Test(device_solver_defaults, steps_that_are_cut_short_are_taken_back_whole)
{
    const char *const some[] = {"accf2ba+", "{name: aid, outer_step: 1}", "newton", "bsa"};
    for (int i = 0; i < 4; i++) {
        const char *problem = on_sample("regularize", 1);
        bl_run *whole = test_run("{problem: %s, solver: %s}", problem, some[i]);
        bl_run *cut = test_run("{problem: %s, solver: %s}", problem, some[i]);
        test_advance(whole, 4);
        int64_t taken = 0;
        int patience = 0;
        for (; taken == 0; patience = 2 * patience + 1)
            MUST(bl_solver_advance(&cut->solver, 4, (bl_stop){runs_out, &(int){patience}}, &taken,
                                   &err));
        cr_expect(taken == 4 && patience > 3, "%s", some[i]);
        cr_expect_eq(test_metric(cut, "calls"), test_metric(whole, "calls"), "%s", some[i]);
        cr_expect_arr_eq(test_point(whole, BL_SPACE_X, NULL), test_point(cut, BL_SPACE_X, NULL),
                         FEATURES * sizeof(double), "%s", some[i]);
    }
}

Test(solver_defaults, kept_state_is_all_that_a_run_depends_on)
{
    for (int i = 0; i < 2 * NAMES; i++) {
        const char *problem = on_sample("regularize", i < NAMES ? 1 : 50), *name = names[i % NAMES];
        bl_run *whole = test_run("{problem: %s, solver: %s}", problem, name);
        bl_run *resumed = test_run("{problem: %s, solver: %s}", problem, name);
        test_advance(whole, 5);
        copy_state(resumed, whole);
        test_advance(whole, 14);
        for (int step = 0; step < 14; step++)
            test_advance(resumed, 1);
        cr_expect_arr_eq(test_point(whole, BL_SPACE_X, NULL), test_point(resumed, BL_SPACE_X, NULL),
                         FEATURES * sizeof(double), "%s on %s", name, problem);
        test_close(whole);
        test_close(resumed);
    }
}

/* What mathematics says of the two-loop solvers. */
#include "support/run.h"
#include "support/sample.h"

#include <string.h>

static bl_run *on_quadratic(const char *solver)
{
    return test_run("{problem: quadratic, solver: {name: %s}}", solver);
}

static bl_run *on_sample(const char *solver)
{
    return test_run("{problem: {name: regularize, data: %s}, solver: {name: %s}, run: {precision: "
                    "double}}",
                    make_sample(1).path, solver);
}

/* The error in the size of the first estimate, relative to the hypergradient at the start. */
static double first_error(const char *solver)
{
    bl_run *run = on_quadratic(solver);
    const double truth = test_metric(run, "hypergrad_norm");
    test_advance(run, 1);
    return fabs(test_metric(run, "hypergrad_estimate") / truth - 1);
}

Test(device_two_loop, penalty_bias_shrinks_as_one_over_the_penalty)
{
    const double ratio = first_error("f2ba, inner_steps: 200, penalty: 1e3") /
                         first_error("f2ba, inner_steps: 200, penalty: 1e4");
    cr_expect_float_eq(ratio, 10, 0.1);
}

Test(device_two_loop, long_solves_give_the_hypergradient)
{
    cr_expect_lt(first_error("ba, inner_steps: 200"), 1e-11);
    cr_expect_lt(first_error("itd, inner_steps: 200"), 1e-11);
    cr_expect_lt(first_error("aid, inner_steps: 200, linear_steps: 40"), 1e-11);
    cr_expect_lt(first_error("stocbio, inner_steps: 200, linear_steps: 200"), 1e-11);
}

Test(device_two_loop, calls_are_counted)
{
    const struct {
        const char *solver;
        double gradients, products, samples;
    } cases[] = {
        {"f2ba, inner_steps: 5", 2 * 5 + 2, 0, (3 * 5 + 3) * ROWS / 2.0},
        {"f2bsa, inner_steps: 5, batch: 8", 2 * 5 + 2, 0, (3 * 5 + 3) * 8},
        {"aid, inner_steps: 5, linear_steps: 3", 5 + 1, 3 + 1, 10 * ROWS / 2.0},
        {"amigo, inner_steps: 5, linear_steps: 3, batch: 8", 5 + 1, 3 + 1, 10 * 8},
        {"stocbio, inner_steps: 5, linear_steps: 3, batch: 8", 5 + 1, 2 + 1, 9 * 8},
        {"itd, inner_steps: 5", 5 + 1, 5, 11 * ROWS / 2.0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *solver = cases[i].solver;
        bl_run *run =
            on_sample(bl_pool_printf(test_pool(), "%s, inner_step: 0.1, outer_step: 1", solver));
        test_advance(run, 2);
        cr_expect_eq(test_metric(run, "gradient_calls"), 2 * cases[i].gradients, "%s", solver);
        cr_expect_eq(test_metric(run, "hvp_calls"), 2 * cases[i].products, "%s", solver);
        cr_expect_eq(test_metric(run, "samples"), 2 * cases[i].samples, "%s", solver);
    }
}

/* x hardly moves, so the estimates are independent draws. */
Test(two_loop, a_series_of_random_length_has_the_mean_of_the_whole_series)
{
    enum { DRAWS = 4000 };
    bl_run *whole = on_quadratic("stocbio, linear_steps: 4, warmup_steps: 200");
    bl_run *drawn = on_quadratic(
        "ttsa, linear_steps: 4, warmup_steps: 200, outer_step: 1e-30, decay_steps: 1000000000");
    test_advance(whole, 1);
    double sum = 0, squares = 0;
    for (int i = 0; i < DRAWS; i++) {
        test_advance(drawn, 1);
        const double entry = test_state(drawn, "h", NULL)[0];
        sum += entry;
        squares += entry * entry;
    }
    const double mean = sum / DRAWS, error = sqrt((squares / DRAWS - mean * mean) / DRAWS);
    cr_expect_gt(error, 0);
    cr_expect_float_eq(mean, test_state(whole, "h", NULL)[0], 4 * error);
    /* Half of the three possible products on average, and one for the cross term. */
    cr_expect_float_eq(test_metric(drawn, "hvp_calls") / DRAWS, 1.5 + 1, 0.1);
}

/* Plain sampling with a constant step would stay at a noise floor. */
Test(device_two_loop, saba_removes_the_noise_of_its_blocks)
{
    bl_run *run = on_sample("saba, batch: 12, inner_step: 0.5, outer_step: 1e-30");
    test_advance(run, 600);
    const double truth = test_metric(run, "hypergrad_norm");
    cr_expect_float_eq(test_metric(run, "hypergrad_estimate"), truth, 1e-7 * truth);
    cr_expect_eq(test_metric(run, "samples"), 600 * 3 * 12);
}

/* With a tiny step and a restart forced each time, every move of x is a perturbation. */
Test(device_two_loop, perturbations_are_uniform_in_the_ball)
{
    enum { DRAWS = 400 };
    bl_run *run = on_sample("accf2ba, inner_steps: 1, inner_step: 0.1, outer_step: 1e-20, "
                            "outer_momentum: 0.9, restart_radius: 1e-19, perturbation: 0.01");
    cr_expect_eq(run->solver.kind, BL_SOLVER_ANY);
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    while (strcmp(state->name, "moved") != 0)
        state++;
    const double *before = test_point(run, BL_SPACE_X, NULL), far = 1;
    double volume = 0;
    for (int i = 0; i < DRAWS; i++) {
        bl_write_number(run->plan, state->num, &far);
        test_advance(run, 1);
        const double *x = test_point(run, BL_SPACE_X, NULL);
        double squares = 0;
        for (int j = 0; j < FEATURES; j++)
            squares += pow((x[j] - before[j]) / 0.01, 2);
        cr_assert(squares > 0 && squares <= 1);
        volume += pow(squares, FEATURES / 2.0) / DRAWS;
        before = x;
    }
    cr_expect_float_eq(volume, 0.5, 4 / sqrt(12.0 * DRAWS));
}

Test(device_two_loop, a_restart_on_a_slope_is_not_perturbed)
{
    bl_run *plain = on_quadratic("accf2ba, restart_radius: 1e-3");
    bl_run *shaken = on_quadratic("accf2ba, restart_radius: 1e-3, perturbation: 1");
    test_advance(plain, 3);
    test_advance(shaken, 3);
    cr_expect_eq(test_metric(shaken, "restarts"), 3);
    cr_expect_eq(test_metric(shaken, "norm_x"), test_metric(plain, "norm_x"));
}

Test(two_loop, options_that_cannot_work_are_refused)
{
    const char *config = "{problem: {name: regularize, data: %s}, solver: {name: %s}}";
    const char *path = make_sample(1).path;
    expect_refusal("needs a restart_radius", config, path, "accf2ba, perturbation: 1");
    expect_refusal("needs a restart_radius", config, path, "rahgd, epoch_steps: 5");
    expect_refusal("strong convexity", config, path, "accf2ba, outer_momentum: strongly-convex");
    expect_refusal("bytes", config, path, "itd, inner_steps: 1000000000000");
    expect_refusal("none to draw", "{problem: quadratic, solver: {name: f2bsa, batch: 4}}");
}

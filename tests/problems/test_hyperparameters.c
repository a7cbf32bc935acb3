/* synthetic-logistic and softmax-hpo, and the dense passes at sizes that only they reach. */
#include "support/run.h"

/* By agent and feature: the mean of a^2 / 4, plus 1. */
static double *start_diagonal(bl_problem *problem, int64_t agents)
{
    const bl_point at = {bl_problem_vector(problem, BL_SPACE_X, agents),
                         bl_problem_vector(problem, BL_SPACE_Y, agents)};
    const bl_vec out = bl_vector_like(problem->plan, at.y);
    bl_begin(problem->plan);
    bl_linearize(problem, at);
    bl_diagonal(problem, at, out);
    run_recorded(problem->plan);
    double *values = BL_NEW(test_pool(), double, agents *bl_user_length(problem, BL_SPACE_Y));
    MUST(bl_problem_read(problem, BL_SPACE_Y, out, values, &err));
    return values;
}

/* A variance from 4,000 rows has a standard error of 2.2%. */
Test(synthetic_logistic, each_agent_has_its_own_scale)
{
    enum { AGENTS = 15, FEATURES = 3 };
    for (int paper = 0; paper <= 1; paper++) {
        const double *diagonal = start_diagonal(
            test_problem("{problem: {name: synthetic-logistic, p: %d, rows: %d, r: 3, spread: %s},"
                         " network: {agents: %d}}",
                         FEATURES, 4000 * AGENTS, paper ? "paper" : "bounded", AGENTS),
            AGENTS);
        for (int i = 0; i < AGENTS * FEATURES; i++) {
            const int agent = i / FEATURES;
            const double sigma = 3 * (1 + agent * (paper ? 1 : 0.5));
            cr_expect_float_eq(4 * (diagonal[i] - 1) / (sigma * sigma), 1, 0.1, "agent %d", agent);
        }
    }
}

static double gradient_norm(bl_problem *problem, double f, double g)
{
    const bl_vec y = bl_problem_vector(problem, BL_SPACE_Y, 1);
    const bl_vec out = bl_vector_like(problem->plan, y);
    bl_begin(problem->plan);
    bl_gradient(problem,
                (bl_gradient_call){bl_const(f), bl_const(g),
                                   bl_problem_vector(problem, BL_SPACE_X, 1), y, .out_y = out});
    const bl_num norm = bl_norm(problem->plan, out);
    run_recorded(problem->plan);
    return number_value(problem->plan, norm);
}

/* The first gradient is the mean of -l a / 2, and without noise the mean of l a is sqrt(2 / pi)
 * times the direction of the true weights. So many rows also take the sum over slices to a second
 * level, on both devices. */
Test(device_synthetic_logistic, labels_follow_one_direction_in_both_sets)
{
    const char *config = "{problem: {name: synthetic-logistic, p: 3, rows: 9000, noise: %g}}";
    bl_problem *clean = test_problem(config, 0.0);
    cr_expect_float_eq(gradient_norm(clean, 0, 1), sqrt(2 / M_PI) / 2, 0.015);
    cr_expect_gt(gradient_norm(clean, -1, 1), 0, "the sets must not be the same rows");
    cr_expect_lt(gradient_norm(clean, -1, 1), 0.03);
    cr_expect_lt(gradient_norm(test_problem(config, 1e6), 0, 1), 0.02);
}

/* Both directions together are large enough to be streamed past the cache, and one alone is not. */
Test(synthetic_logistic, streamed_results_equal_stored_ones)
{
    enum { AGENTS = 4096 };
    bl_problem *problem = test_problem("{problem: {name: synthetic-logistic, p: 800, rows: %d},"
                                       " network: {agents: %d}, run: {precision: double}}",
                                       AGENTS, AGENTS);
    bl_plan *plan = problem->plan;
    bl_vec vecs[6];
    for (int i = 0; i < 6; i++)
        vecs[i] = bl_problem_vector(problem, BL_SPACE_Y, AGENTS);
    const bl_vec zero = vecs[0], y = vecs[1], gy = vecs[2];
    const bl_point d = {vecs[3], vecs[4], vecs[5]};
    bl_begin(plan);
    bl_gradient(problem, (bl_gradient_call){.g = bl_const(1e-3), .x = zero, .y = zero, .out_y = y});
    bl_gradient(problem, (bl_gradient_call){.g = bl_const(1), .x = zero, .y = y, .out_y = gy});
    bl_directions(problem, (bl_point){zero, y, y}, d, NULL);
    const bl_num size = bl_total(plan, BL_TOTAL_SUM, bl_dot(plan, gy, gy));
    const bl_num gap = bl_total(plan, BL_TOTAL_SUM, bl_distance2(plan, gy, d.y));
    run_recorded(plan);
    cr_expect_gt(number_value(plan, size), 0);
    cr_expect_leq(number_value(plan, gap), 1e-24 * number_value(plan, size));
}

Test(given_rows, mistakes_are_refused_by_name)
{
    static const char *const cases[][3] = {
        {"softmax-hpo", "{a: [[1], [2]]}", "train lacks 'label'"},
        {"softmax-hpo", "{a: [[1], [2]], label: [0, 1], owners: [0, 1]}", "takes only"},
        {"softmax-hpo", "{a: [[1], [2]], label: [0, 0.5]}", "whole number"},
        {"softmax-hpo", "{a: [[1], [2]], label: [0, -1]}", "whole number"},
        {"softmax-hpo, classes: 2", "{a: [[1], [2]], label: [0, 2]}", "from 0 to 1"},
        {"softmax-hpo", "{a: [[1], [2]], label: [0, 1], owner: [0, 2]}", "from 0 to 1"},
        {"softmax-hpo", "{a: [[1], [2]], label: [0, 1], owner: [0, 0]}", "agent 1 has no training"},
        {"synthetic-logistic", "{a: [[1], [2]], label: [0, 1]}", "-1 or 1"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(cases[i][2],
                       "{problem: {name: %s, given: {train: %s, val: &rows {a: [[1], [2]], label: "
                       "[1, 1]}, test: *rows}}, solver: adasdbo, network: {agents: 2}}",
                       cases[i][0], cases[i][1]);
}

/* With so many classes a block's logits do not fit in shared memory. At y = 0 every class has the
 * chance 1 / C, so with rows of 1 the gradient for a class is 1 / C less its share of the labels.
 */
Test(device_softmax_hpo, the_first_gradient_compares_each_class_with_its_share)
{
    enum { CLASSES = 600, AGENTS = 2 };
    bl_problem *problem = test_problem(
        "{problem: {name: softmax-hpo, classes: %d, given: {val: &rows {a: [[1], [1], [1], [1]], "
        "label: [7, 599, 7, 0]}, train: *rows, test: *rows}}, network: {agents: %d}}",
        CLASSES, AGENTS);
    const bl_vec y = bl_problem_vector(problem, BL_SPACE_Y, AGENTS);
    const bl_vec out = bl_vector_like(problem->plan, y);
    bl_begin(problem->plan);
    bl_gradient(problem, (bl_gradient_call){bl_const(0.25), bl_const(0.75),
                                            bl_problem_vector(problem, BL_SPACE_X, AGENTS), y,
                                            .out_y = out});
    run_recorded(problem->plan);
    double got[AGENTS][CLASSES];
    MUST(bl_problem_read(problem, BL_SPACE_Y, out, got[0], &err));
    for (int c = 0; c < CLASSES; c++) {
        cr_assert_float_eq(got[0][c], 1.0 / CLASSES - (c == 7), 1e-6);
        cr_assert_float_eq(got[1][c], 1.0 / CLASSES - (c == 0 || c == 599) / 2.0, 1e-6);
    }
}

Test(device_penalties, are_the_exponential_to_rounding_over_its_whole_range)
{
    enum { COUNT = 4001 };
    const double odd[] = {0, INFINITY, -INFINITY, 1e30, -1e30, 900, -900, NAN};
    for (bl_precision precision = BL_SINGLE; precision <= BL_DOUBLE; precision++) {
        bl_plan *plan = test_plan(precision, 1);
        const bl_vec x = bl_vector(plan, 1, COUNT), ridge = bl_vector_like(plan, x);
        double at[COUNT], got[COUNT];
        for (int i = 0; i < COUNT; i++)
            at[i] = i < 8 ? odd[i] : (precision == BL_SINGLE ? 87 : 708) * sin(i);
        bl_write_vector(plan, x, at);
        bl_begin(plan);
        BL_RECORD(plan, ridge, ridge, x, .scale = 1);
        run_recorded(plan);
        MUST(bl_read_vector(plan, x, at, &err));
        MUST(bl_read_vector(plan, ridge, got, &err));
        for (int i = 0; i < COUNT; i++) {
            const double want = exp(at[i]);
            cr_assert(i < 8 ? got[i] == want || (isnan(got[i]) && isnan(want))
                            : fabs(got[i] / want - 1) <= 2 * bl_epsilon(plan),
                      "exp(%g) is %.17g, not %.17g", at[i], want, got[i]);
        }
        bl_plan_free(plan);
    }
}

/* At y = 0 the gradient of f is -l a / 2. The next row in memory is past the range of a float. */
Test(synthetic_logistic, an_infinite_test_row_leaves_its_neighbour_alone)
{
    bl_problem *problem =
        test_problem("{run: {precision: single}, problem: {name: synthetic-logistic, given: {"
                     "train: {a: [[1, 2]], label: [1]}, val: {a: [[3, 4]], label: [-1]},"
                     "test: {a: [[1e60, 1]], label: [1]}}}}");
    cr_assert_eq(bl_real_size(problem->plan), sizeof(float));
    cr_expect_float_eq(gradient_norm(problem, 1, 0), 2.5, 1e-6);
}

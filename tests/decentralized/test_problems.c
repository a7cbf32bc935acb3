#include "math/random.h"
#include "support/probe.h"

static bl_vec random_rows(bl_problem *problem, bl_space space, int64_t rows, uint64_t draw)
{
    const int64_t count = rows * bl_user_length(problem, space);
    double *values = BL_NEW(test_pool(), double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = 0.2 * bl_random_normal((bl_stream){3}, draw, (uint64_t)i);
    const bl_vec vec = bl_problem_vector(problem, space, rows);
    bl_problem_write(problem, space, vec, values);
    return vec;
}

/* The gradient of 0.7 f + 1.3 g along a random direction, against central differences. */
static void check_gradient(bl_problem *problem, int64_t rows)
{
    bl_plan *plan = problem->plan;
    const bl_vec x = random_rows(problem, BL_SPACE_X, rows, 0);
    const bl_vec y = random_rows(problem, BL_SPACE_Y, rows, 1);
    const bl_vec dx = random_rows(problem, BL_SPACE_X, rows, 2);
    const bl_vec dy = random_rows(problem, BL_SPACE_Y, rows, 3);
    const bl_gradient_call call = {bl_const(0.7),           bl_const(1.3),          x, y,
                                   bl_vector_like(plan, x), bl_vector_like(plan, y)};
    bl_num values[2];
    bl_begin(plan);
    bl_gradient(problem, call);
    const bl_num slope = bl_add(plan, bl_dot(plan, call.out_x, dx), bl_dot(plan, call.out_y, dy));
    for (int side = 0; side < 2; side++) {
        const bl_num shift = bl_const(side ? -2e-5 : 1e-5);
        bl_combine(plan, x, BL_SUM(bl_plus(x), bl_times(shift, dx)));
        bl_combine(plan, y, BL_SUM(bl_plus(y), bl_times(shift, dy)));
        values[side] = bl_number(plan, rows, 0);
        bl_gradient(problem, (bl_gradient_call){call.f, call.g, x, y, .value = values[side]});
    }
    const bl_num want = bl_mean(plan, bl_scaled(0.5e5, bl_subtract(plan, values[0], values[1])));
    const bl_num got = bl_mean(plan, slope);
    run_recorded(plan);
    cr_expect_gt(fabs(number_value(plan, want)), 1e-3);
    cr_expect_float_eq(number_value(plan, got), number_value(plan, want), 1e-8);
}

Test(device_agent_problems, quadratic_gradients_match_differences_at_odd_sizes)
{
    bl_problem *problem =
        test_problem("{problem: {name: quadratic, p: 19, q: 37}, network: {agents: 3}}");
    check_gradient(problem, 3);
    check_gradient(problem, 1);
}

/* One of each agent's three directions, or its squared norm. */
static const double *directions_of(bl_problem *problem, int64_t agents, int block, bool norm)
{
    bl_plan *plan = problem->plan;
    const bl_point at = {random_rows(problem, BL_SPACE_X, agents, 0),
                         random_rows(problem, BL_SPACE_Y, agents, 1),
                         random_rows(problem, BL_SPACE_Y, agents, 2)};
    const bl_vec d[] = {bl_vector_like(plan, at.x), bl_vector_like(plan, at.y),
                        bl_vector_like(plan, at.v)};
    bl_num norm2[3] = {{0}};
    norm2[block] = bl_number(plan, agents, 0);
    bl_begin(plan);
    bl_directions(problem, at, (bl_point){d[0], d[1], d[2]}, norm2);
    run_recorded(plan);
    double *values = zeros(agents * d[block].length);
    MUST(norm ? bl_read_number(plan, norm2[block], values, &err)
              : bl_read_vector(plan, d[block], values, &err));
    return values;
}

/* An agent's terms and point depend on its number alone, and 15 agents are too few to bundle. */
Test(device_agent_problems, bundled_quadratics_answer_as_single_ones_do)
{
    const char *config = "{problem: {name: quadratic, p: %d, q: %d}, network: {agents: %d},"
                         " run: {precision: %s}}";
    for (int64_t p = 1; p <= BL_QUADRATIC_SHORT; p++) {
        const int q = BL_QUADRATIC_SHORT + 1 - (int)p;
        const char *precision = p % 2 ? "single" : "double";
        bl_problem *few = test_problem(config, (int)p, q, 15, precision);
        bl_problem *many = test_problem(config, (int)p, q, 37, precision);
        for (int kind = 0; kind < 6; kind++) {
            const int block = kind % 3, norm = kind / 3;
            expect_same(precision, directions_of(many, 37, block, norm),
                        directions_of(few, 15, block, norm),
                        15 * (norm    ? 1
                              : block ? q
                                      : p),
                        p % 2 ? 1e-5 : 1e-13);
        }
        if (p % 2 == 0)
            check_gradient(many, 37);
    }
}

Test(device_agent_problems, meta_learning_gradients_match_differences_at_odd_sizes)
{
    test_data("cifar10");
    bl_problem *problem = test_problem(
        "{problem: {name: meta-learning, tasks: 3, ways: 3, shots: 1, queries: 2, hidden: 35},"
        " network: {agents: 2}, run: {precision: double}}");
    check_gradient(problem, 2);
    check_gradient(problem, 1);
}

Test(agent_problems, meta_learning_learns_the_shared_layer)
{
    test_data("cifar10");
    bl_run *run = test_run("{problem: meta-learning, solver: adasdbo+, network: {agents: 2}}");
    cr_expect_float_eq(test_metric(run, "test_accuracy"), 0.2, 1e-12); /* ties go to way 0 */
    test_advance(run, 300);
    cr_expect_gt(test_metric(run, "query_accuracy"), 0.6);
    cr_expect_gt(test_metric(run, "test_accuracy"), 0.35);
}

Test(agent_problems, quadratic_knows_its_constants)
{
    const bl_problem *problem = test_problem(
        "{problem: {name: quadratic, reg: 0.5, given:"
        " {A: [[[2, 0], [0, 8]]], B: [[[2], [16]]], b: [[0, 0]], c: [[1, 1]], d: [[0]]}}}");
    cr_expect_float_eq(problem->constants.mu_y, 2, 1e-14);
    cr_expect_float_eq(problem->constants.l_yy, 8, 1e-14);
    cr_expect_float_eq(problem->constants.l_upper, 1 + 4 + 0.5, 1e-14);
}

Test(agent_problems, given_arrays_are_checked)
{
    const char *const cases[][2] = {
        {"A: [[[1, 2], [0, 1]]], B: [[[1], [1]]], b: [[0, 0]], c: [[0, 0]]", "not symmetric"},
        {"A: [[[1, 2], [2, 1]]], B: [[[1], [1]]], b: [[0, 0]], c: [[0, 0]]", "positive definite"},
        {"A: [[[1]]], B: [[[1]], [[1]]], b: [[0]], c: [[0]]", "an entry for each agent"},
        {"A: [[[1]]], B: [[[1]]], b: [[0]]", "must hold A, B, b, c and d"}};
    for (int c = 0; c < 4; c++)
        expect_refusal(cases[c][1],
                       "{problem: {name: quadratic, given: {%s, d: [[0]]}}, solver: soba}",
                       cases[c][0]);
}

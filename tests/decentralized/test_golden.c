/* Oracles and runs against values from an independent program, in golden/decentralized.json. */
#include "support/run.h"

#include <string.h>

static const char *const precisions[] = {"single", "double"};

static void expect_close(double got, double want, bl_precision precision, const char *what)
{
    const double slack =
        precision == BL_DOUBLE ? 1e-9 * fabs(want) + 1e-12 : 1e-3 * fabs(want) + 1e-5;
    if (!(fabs(got - want) <= slack))
        cr_expect_fail("%s in %s: got %.13g, want %.13g", what, precisions[precision], got, want);
}

/* The numbers of a list, or of a list of lists. */
static double *numbers_of(const bl_node *node, int64_t *count)
{
    int64_t shape[] = {0, 0};
    double *values;
    const int rank = node->items[0]->kind == BL_NODE_LIST ? 2 : 1;
    MUST(bl_node_numbers(test_pool(), node, rank, shape, &values, &err));
    *count = shape[0] * (rank == 2 ? shape[1] : 1);
    return values;
}

static void expect_values(const double *got, int64_t count, const bl_node *node,
                          const bl_plan *plan, const char *owner)
{
    int64_t wanted;
    const double *want = numbers_of(node, &wanted);
    const char *what = bl_pool_printf(test_pool(), "%s: %s", owner, node->key);
    cr_assert_eq(count, wanted, "%s", what);
    for (int64_t i = 0; i < count; i++)
        expect_close(got[i], want[i], bl_plan_device(plan)->precision, what);
}

static void expect_vector(bl_problem *problem, bl_space space, bl_vec vec, const bl_node *node,
                          const char *owner)
{
    const int64_t count = vec.rows * bl_user_length(problem, space);
    double *got = BL_NEW(test_pool(), double, count);
    MUST(bl_problem_read(problem, space, vec, got, &err));
    expect_values(got, count, node, problem->plan, owner);
}

static void expect_number(bl_plan *plan, bl_num num, const bl_node *node, const char *owner)
{
    double *got = BL_NEW(test_pool(), double, num.rows);
    MUST(bl_read_number(plan, num, got, &err));
    expect_values(got, num.rows, node, plan, owner);
}

/* The sections of a config for the case's instance. Each map's text follows its opening brace. */
static const char *sections_for(const bl_node *golden, const bl_node *of, const char *topology)
{
    const bl_node *instance = node_at(node_at(golden, "instances"), node_at(of, "instance")->text);
    const bl_node *data = bl_node_find(instance, "data");
    return bl_pool_printf(test_pool(), "problem: {name: %s, %s%s%s%s, network: {agents: %s, %s",
                          node_at(instance, "problem")->text, data ? "given: " : "",
                          data ? node_text(data) : "", data ? ", " : "",
                          node_text(node_at(instance, "options")) + 1,
                          node_at(instance, "agents")->text, topology + 1);
}

static bl_vec given_vector(bl_problem *problem, bl_space space, int64_t rows, const bl_node *node)
{
    int64_t count;
    const bl_vec vec = bl_problem_vector(problem, space, rows);
    bl_problem_write(problem, space, vec, numbers_of(node, &count));
    return vec;
}

static void check_oracles(bl_problem *problem, const bl_node *of)
{
    bl_plan *plan = problem->plan;
    const char *name = node_at(of, "instance")->text;
    const bl_node *expect = node_at(of, "expect");
    const int64_t n = problem->context.agents.count;
    const bl_point at = {given_vector(problem, BL_SPACE_X, n, node_at(of, "x")),
                         given_vector(problem, BL_SPACE_Y, n, node_at(of, "y")),
                         given_vector(problem, BL_SPACE_Y, n, node_at(of, "v"))};
    const bl_vec fx = bl_vector_like(plan, at.x), cross = bl_vector_like(plan, at.x);
    const bl_vec fy = bl_vector_like(plan, at.y), gy = bl_vector_like(plan, at.y);
    const bl_vec hvp = bl_vector_like(plan, at.y);
    const bl_num f = bl_number(plan, n, 0), g = bl_number(plan, n, 0), one = bl_const(1);
    bl_begin(plan);
    bl_linearize(problem, at);
    bl_gradient(problem, (bl_gradient_call){one, .x = at.x, at.y, fx, fy, f});
    bl_gradient(problem, (bl_gradient_call){.g = one, at.x, at.y, .out_y = gy, g});
    bl_second(problem, at, hvp, cross);
    run_recorded(plan);
    expect_number(plan, f, node_at(expect, "f"), name);
    expect_number(plan, g, node_at(expect, "g"), name);
    expect_vector(problem, BL_SPACE_X, fx, node_at(expect, "fx"), name);
    expect_vector(problem, BL_SPACE_X, cross, node_at(expect, "cross"), name);
    expect_vector(problem, BL_SPACE_Y, fy, node_at(expect, "fy"), name);
    expect_vector(problem, BL_SPACE_Y, gy, node_at(expect, "gy"), name);
    expect_vector(problem, BL_SPACE_Y, hvp, node_at(expect, "hvp"), name);
}

/* At agent 0's x, which SOBA holds while it solves for y and v. */
static void check_hypergradient(bl_run *run, const bl_node *of)
{
    bl_problem *problem = run->problem;
    const char *name = node_at(of, "instance")->text;
    const bl_node *expect = node_at(of, "expect");
    const bl_point at = run->solver.point;
    int64_t count;
    bl_problem_write(problem, BL_SPACE_X, at.x, numbers_of(node_at(of, "x"), &count));
    const double *want = numbers_of(node_at(expect, "hypergrad"), &count);
    double norm = 0;
    for (int64_t i = 0; i < count; i++)
        norm = hypot(norm, want[i]);
    const bl_precision precision = bl_plan_device(run->plan)->precision;
    expect_close(test_metric(run, "hypergrad_norm"), norm, precision, name);
    expect_close(test_metric(run, "solved_upper_loss"), number_at(expect, "phi"), precision, name);

    const bl_vec hypergradient = bl_vector_like(run->plan, at.x);
    if (test_device() == BL_CUDA && !problem->ops->exact)
        return; /* thousands of rounds are too many for the shim */
    test_advance(run, problem->ops->exact ? 0 : 3000);
    bl_begin(run->plan);
    if (problem->ops->exact)
        problem->ops->exact(problem, at.x, (bl_vec){0}, (bl_num){0}, hypergradient);
    else
        bl_directions(problem, at, (bl_point){.x = hypergradient}, NULL);
    run_recorded(run->plan);
    expect_vector(problem, BL_SPACE_X, hypergradient, node_at(expect, "hypergrad"), name);
}

static void check_state(bl_run *run, const bl_node *want, const char *owner)
{
    const char *key = want->key, block = key[strlen(key) - 1];
    const char *name = key[1] ? bl_pool_printf(test_pool(), "%c_%c", key[0], block) : key;
    int64_t count, place = 0;
    const bl_state *state = bl_plan_state(run->plan, &count);
    while (place < count && strcmp(state[place].name, name) != 0)
        place++;
    cr_assert_lt(place, count, "%s keeps no %s", owner, name);
    if (state[place].kind == BL_STATE_NUMBER)
        expect_number(run->plan, state[place].num, want, owner);
    else
        expect_vector(run->problem, block == 'x' ? BL_SPACE_X : BL_SPACE_Y, state[place].vec, want,
                      owner);
}

static void check_round(bl_run *run, const bl_node *expect, const char *name)
{
    const int64_t round = (int64_t)number_at(expect, "round");
    const char *owner = bl_pool_printf(test_pool(), "%s, round %d", name, (int)round);
    test_advance(run, round - run->step);
    bl_row row = {0};
    MUST(bl_run_measure(run, bl_node_find(expect, "hypergrad_norm"), &row, &err));
    for (int64_t i = 0; i < expect->count; i++) {
        const char *key = expect->items[i]->key;
        const char *what = bl_pool_printf(test_pool(), "%s: %s", owner, key);
        for (int64_t s = 0; s < expect->items[i]->count; s++)
            check_state(run, expect->items[i]->items[s], owner);
        if (strcmp(key, "state") == 0 || strcmp(key, "round") == 0)
            continue;
        const double *got = bl_row_find(&row, key), want = number_at(expect, key);
        if (!got && want == 0 && !run->solver.type->decentralized)
            continue; /* one point has no consensus error to report */
        cr_assert(got, "%s is missing", what);
        if (strcmp(key, "test_accuracy") == 0 && strstr(name, "mnist"))
            cr_expect_float_eq(*got, want, 2.1e-4, "%s", what); /* two images */
        else
            expect_close(*got, want, bl_plan_device(run->plan)->precision, what);
    }
}

static bool concerns(const bl_node *of, const char *instance)
{
    return strcmp(node_at(of, "instance")->text, instance) == 0;
}

static void check_runs(const char *instance)
{
    const bl_node *golden = test_golden("decentralized.json"), *runs = node_at(golden, "runs");
    int checked = 0;
    for (int64_t i = 0; i < 2 * runs->count; i++) {
        const bl_node *of = runs->items[i / 2], *expect = node_at(of, "expect");
        if (!concerns(of, instance))
            continue;
        bl_run *run = test_run("{%s, run: {precision: %s}, solver: {name: %s, %s}",
                               sections_for(golden, of, node_text(node_at(of, "topology"))),
                               precisions[i % 2], node_at(of, "solver")->text,
                               node_text(node_at(of, "options")) + 1);
        for (int64_t r = 0; r < expect->count; r++, checked++)
            check_round(run, expect->items[r], node_at(of, "name")->text);
        test_close(run);
    }
    cr_expect_gt(checked, 0);
}

static void check_instance(const char *instance)
{
    const bl_node *golden = test_golden("decentralized.json"), *cases = node_at(golden, "oracles");
    int64_t place = 0;
    while (!concerns(cases->items[place], instance))
        place++;
    const bl_node *of = cases->items[place];
    for (int p = 0; p < 2; p++) {
        bl_run *run = test_run("{%s, run: {precision: %s}, solver: {name: soba, step_size: 0.3, "
                               "step_x: 1e-30}}",
                               sections_for(golden, of, "{}"), precisions[p]);
        check_oracles(run->problem, of);
        check_hypergradient(run, of);
        test_close(run);
    }
    check_runs(instance);
}

Test(device_agents_golden, quadratic)
{
    check_instance("quadratic");
}

Test(device_agents_golden, logistic)
{
    check_instance("logistic");
}

Test(device_agents_golden, softmax)
{
    check_instance("softmax");
}

Test(device_agents_golden, meta_learning)
{
    check_instance("meta");
}

Test(agents_golden, mnist)
{
    test_data("mnist");
    check_runs("mnist");
}

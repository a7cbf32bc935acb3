/* Every entry of golden/centralized.json. */
#include "support/run.h"

#include <string.h>

static const struct {
    const char *name;
    double tolerance;
} precisions[] = {{"double", 1e-8}, {"single", 1e-3}};

static const char *data_of(const bl_node *entry)
{
    return node_at(node_at(entry, "problem"), "data")->text;
}

static void expect_metrics(bl_run *run, const bl_node *wanted, double tolerance, const char *what)
{
    for (int64_t i = 0; i < wanted->count; i++) {
        const char *name = wanted->items[i]->key;
        if (wanted->items[i]->kind != BL_NODE_SCALAR || strcmp(name, "step") == 0)
            continue;
        const double want = number_at(wanted, name), got = test_metric(run, name);
        cr_expect_leq(fabs(got - want), tolerance * fabs(want), "%s of %s: got %.12g, want %.12g",
                      name, what, got, want);
    }
}

static void check_runs(bool on_news, int precision, int stride)
{
    const bl_node *runs = node_at(test_golden("centralized.json"), "runs");
    int checked = 0;
    for (int64_t r = 0; r < runs->count; r += stride) {
        const bl_node *entry = runs->items[r], *trace = node_at(entry, "trace");
        if ((strcmp(data_of(entry), "20news") == 0) != on_news)
            continue;
        test_data(on_news ? "20news-bydate.tar.gz" : data_of(entry));
        const char *solver = node_text(node_at(entry, "solver"));
        bl_run *run =
            test_run("{problem: %s, solver: %s, run: {precision: %s, solve: never}}",
                     node_text(node_at(entry, "problem")), solver, precisions[precision].name);
        for (int64_t row = 0, done = 0; row < trace->count; row++) {
            const int64_t step = (int64_t)number_at(trace->items[row], "step");
            test_advance(run, step - done);
            done = step;
            expect_metrics(run, trace->items[row], precisions[precision].tolerance, solver);
        }
        test_close(run);
        checked++;
    }
    cr_expect_eq(checked, bl_div_up(on_news ? 8 : 16, stride));
}

Test(solver_golden, runs_on_iris)
{
    check_runs(false, 0, 1);
    check_runs(false, 1, 1);
}

/* The shim is slow. These still cover the three estimates and both problems. */
Test(device_solver_golden, every_fifth_run_on_iris)
{
    check_runs(false, 0, 5);
    check_runs(false, 1, 5);
}

Test(solver_golden, runs_on_20news_in_double)
{
    check_runs(true, 0, 1);
}

Test(solver_golden, runs_on_20news_in_single)
{
    check_runs(true, 1, 1);
}

/* `newton` holds the exact hypergradient at the start before it takes a step. */
Test(device_solver_golden, solves_at_zero)
{
    const bl_node *entries = node_at(test_golden("centralized.json"), "at_zero");
    for (int64_t i = 0; i < 2 * entries->count; i++) {
        const bl_node *entry = entries->items[i / 2];
        const double tolerance = precisions[i % 2].tolerance;
        const char *problem = node_text(node_at(entry, "problem"));
        test_data(data_of(entry));
        bl_run *run = test_run(
            "{problem: %s, solver: {name: newton, solve_tolerance: 1e-15}, run: {precision: %s}}",
            problem, precisions[i % 2].name);
        expect_metrics(run, entry, tolerance, problem);

        int64_t shape[] = {4};
        double *head;
        MUST(bl_node_numbers(test_pool(), node_at(entry, "hypergrad_head"), 1, shape, &head, &err));
        double *h = BL_NEW(test_pool(), double, bl_user_length(run->problem, BL_SPACE_X));
        const double *stored = test_state(run, "h", NULL);
        run->problem->ops->to_user(run->problem, BL_SPACE_X, stored, h);
        for (int j = 0; j < 4; j++)
            cr_expect_float_eq(h[j], head[j], tolerance * number_at(entry, "hypergrad_norm"));
        test_close(run);
    }
}

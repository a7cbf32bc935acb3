/* The fused inner solve against a plain loop over the gradient, for every way of cutting it up. */
#include "problems/oracles.h"
#include "support/probe.h"

#include <string.h>

typedef struct {
    int path, nodes, steps;
} chain_job;

static const double step = 0.2, momentum = 0.7, upper_weights[BL_LANES] = {0, 0.01};

static probe probe_in(const char *section, const char *precision)
{
    probe p =
        probe_of(test_problem("{problem: {name: %s}, run: {precision: %s}}", section, precision));
    probe_move(&p, random_entries(p.dx, 1, 1), NULL, NULL);
    return p;
}

static double *plain_descent(probe *p, int lane, int steps)
{
    double *w = random_entries(p->dy, 2, 2 + (uint64_t)lane), *look = copy_of(w, p->dy);
    for (int s = 0; s < steps; s++) {
        probe_move(p, NULL, look, NULL);
        const double *slope = probe_gradient(p, upper_weights[lane], 1).y;
        for (int64_t i = 0; i < p->dy; i++) {
            const double next = look[i] - step * slope[i];
            look[i] = next + momentum * (next - w[i]);
            w[i] = next;
        }
    }
    return w;
}

static void fused_descent(probe *p, int steps, double *results[BL_LANES])
{
    bl_lane lanes[BL_LANES];
    for (int lane = 0; lane < BL_LANES; lane++) {
        lanes[lane] =
            (bl_lane){bl_problem_vector(p->problem, BL_SPACE_Y, 1), bl_const(upper_weights[lane]),
                      bl_const(1), bl_number(p->problem->plan, 1, step), bl_const(momentum)};
        results[lane] = random_entries(p->dy, 2, 2 + (uint64_t)lane);
        bl_problem_write(p->problem, BL_SPACE_Y, lanes[lane].w, results[lane]);
    }
    bl_begin(p->problem->plan);
    bl_descend(p->problem, p->at.x, lanes, BL_LANES, steps);
    run_recorded(p->problem->plan);
    for (int lane = 0; lane < BL_LANES; lane++) {
        MUST(bl_problem_read(p->problem, BL_SPACE_Y, lanes[lane].w, results[lane], &err));
        const double norm2 = dot_of(results[lane], results[lane], p->dy);
        bl_begin(p->problem->plan);
        bl_reduce(p->problem->plan, BL_REDUCE_DOT, p->value, lanes[lane].w, lanes[lane].w);
        run_recorded(p->problem->plan);
        expect_same("the padding", &(double){number_value(p->problem->plan, p->value)}, &norm2, 1,
                    1e-12);
    }
}

static void expect_plain_descent(const char *section, int steps)
{
    probe p = probe_in(section, "double"), single = probe_in(section, "single");
    double *fused[BL_LANES], *rough[BL_LANES];
    fused_descent(&p, steps, fused);
    fused_descent(&single, steps, rough);
    const char *what = bl_pool_printf(test_pool(), "%s, %d steps", section, steps);
    for (int lane = 0; lane < BL_LANES; lane++) {
        const double *want = plain_descent(&p, lane, steps);
        expect_same(what, fused[lane], want, p.dy, 1e-12);
        expect_same(what, rough[lane], want, p.dy, 1e-4);
    }
}

static void expect_plain_chain(chain_job job)
{
    expect_plain_descent(
        bl_pool_printf(test_pool(), "chain-ncsc, K: %d, T: %d, nu: 0.5, r: 2", job.path, job.nodes),
        job.steps);
}

Test(device_hard_descend, takes_the_plain_steps)
{
    const chain_job jobs[] = {{2, 3, 5},   {3, 8, 1},    {4, 44, 9},  {255, 5, 3},
                              {2, 870, 1}, {5, 448, 35}, {700, 9, 2}, {9, 3301, 2}};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        expect_plain_chain(jobs[i]);
}

Test(hard_descend, takes_the_plain_steps_on_random_shapes)
{
    const double *draws = random_entries(90, 1, 9);
    for (const double *u = draws; u < draws + 90; u += 3) {
        const int path = 2 + (int)pow(400, fabs(u[0]));
        expect_plain_chain(
            (chain_job){path, 3 + (int)(u[1] * u[1] * 24000 / path), 1 + (int)(fabs(u[2]) * 70)});
    }
}

Test(device_hard_descend, takes_the_plain_steps_on_the_other_instances)
{
    const char *sections[] = {"stackelberg, n: 2, d: 3, wmax: 2",
                              "stackelberg, n: 1100, d: 5, wmax: 2",
                              "graph-energy, rows: 1, cols: 37, d: 1, lam: 0.3",
                              "graph-energy, rows: 41, cols: 1, d: 2, lam: 0.3",
                              "graph-energy, rows: 61, cols: 70, d: 3, lam: 0.3",
                              "meta-regression, tasks: 3, d: 5, n_fit: 3, n_val: 4",
                              "meta-regression, tasks: 2, d: 70, n_fit: 2, n_val: 40",
                              "meta-regression, tasks: 2, d: 9, n_fit: 2, n_val: 1",
                              "actor-critic, states: 5, actions: 3",
                              "actor-critic, states: 17, actions: 3, d: 35",
                              "chain-stochastic, kappa: 3, T: 37",
                              "chain-stochastic, kappa: 2, T: 5, rotate: random"};
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++)
        expect_plain_descent(sections[i], 1 + (int)i % 4);
    expect_plain_descent(
        "meta-learning, ways: 2, hidden: 2, given: {x0: [0, 0, 0, 0], support: [[[[1], [2]]]], "
        "query: [[[[-1], [3]]]], test: [[[[0], [1]]]]}",
        3);
}

Test(hard_descend, takes_the_plain_steps_on_a_grid_that_threads_share)
{
    expect_plain_descent("graph-energy, rows: 301, cols: 259, d: 2, lam: 0.3", 3);
}

Test(hard_descend, the_examples_give_the_same_bits_on_any_number_of_threads)
{
    const char *sections[] = {"stackelberg, n: 70001", "graph-energy, rows: 301, cols: 259, d: 2",
                              "graph-energy, rows: 101, cols: 99", "meta-regression, tasks: 300",
                              "chain-stochastic, T: 70001"};
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++) {
        const double *points[2];
        int64_t count;
        for (int threads = 1; threads <= 2; threads++) {
            bl_run *run =
                test_run_on(threads, "{problem: {name: %s}, solver: {name: f2ba+, inner_steps: 9}}",
                            sections[i]);
            test_advance(run, 3);
            points[threads - 1] = test_point(run, BL_SPACE_Y, &count);
        }
        cr_expect_eq(memcmp(points[0], points[1], (size_t)count * sizeof(double)), 0, "%s",
                     sections[i]);
    }
}

Test(hard_descend, gives_the_same_bits_on_any_number_of_threads)
{
    for (int nodes = 1000; nodes <= 9000; nodes *= 3) {
        const double *points[2];
        int64_t count;
        for (int threads = 1; threads <= 2; threads++) {
            bl_run *run =
                test_run_on(threads,
                            "{problem: {name: chain-ncsc, K: 6, T: %d}, "
                            "solver: {name: accf2ba+, perturbation: 0.01, restart_radius: 1e-6}}",
                            nodes);
            test_advance(run, 6);
            points[threads - 1] = test_point(run, BL_SPACE_Y, &count);
        }
        cr_expect_eq(memcmp(points[0], points[1], (size_t)count * sizeof(double)), 0);
    }
}

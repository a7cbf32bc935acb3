/* The oracles, closed forms and constants of each instance agree with each other. */
#include "core/lapack.h"
#include "problems/oracles.h"
#include "support/probe.h"

#include <string.h>

static const char *const sections[] = {
    "{name: chain-ncsc, K: 3, T: 11, nu: 0.3, r: 1.5, beta: 2, cf: 0.4, cg: 1.3}",
    "{name: chain-csc, K: 2, T: 16}",
    "{name: chain-scsc, K: 9, T: 2, mu_x: 0.2}",
    "{name: chain-scsc, K: 2, T: 3, rotate: random}",
    "{name: chain-stochastic, kappa: 3, T: 6}",
    "{name: chain-stochastic, kappa: 2, T: 3, rotate: random}",
    "{name: meta-regression, tasks: 3, d: 9, n_fit: 4, n_val: 11}",
    "{name: meta-regression, tasks: 1, d: 1}",
    "{name: meta-regression, tasks: 2, d: 35, n_fit: 4, n_val: 3}",
    "{name: stackelberg, n: 130, d: 3}",
    "{name: graph-energy, rows: 5, cols: 3, d: 4}",
    "{name: graph-energy, rows: 1, cols: 4, d: 6, lam: 30}",
    "{name: actor-critic, states: 4, actions: 3}",
    "{name: actor-critic, states: 3, actions: 4, d: 5}"};

enum { SECTIONS = sizeof sections / sizeof *sections };

static double *shifted(const double *from, double step, const double *along, int64_t count)
{
    double *to = zeros(count);
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i] + step * along[i];
    return to;
}

Test(device_hard_calculus, derivatives_match_central_differences)
{
    const double h = 1e-5;
    for (int s = 0; s < SECTIONS; s++) {
        probe p = probe_of(test_problem("{problem: %s}", sections[s]));
        const double *x = random_entries(p.dx, 1, 1), *along_x = random_entries(p.dx, 1, 2);
        const double *y = random_entries(p.dy, 2, 3), *along_y = random_entries(p.dy, 1, 4);
        const double *v = random_entries(p.dy, 1, 5);
        double differences[4] = {0}, slopes[4]; /* of f, g, gy . v and F */
        for (int side = -1; side <= 1; side += 2) {
            probe_move(&p, shifted(x, side * h, along_x, p.dx), shifted(y, side * h, along_y, p.dy),
                       v);
            const double weight = side / (2 * h);
            differences[0] += weight * probe_gradient(&p, 1, 0).value;
            const probe_answer g = probe_gradient(&p, 0, 1);
            differences[1] += weight * g.value;
            differences[2] += weight * dot_of(g.y, v, p.dy);
            differences[3] += weight * probe_exact(&p).value;
        }
        probe_move(&p, x, y, v);
        for (int i = 0; i < 3; i++) {
            const probe_answer a = i < 2 ? probe_gradient(&p, i == 0, i == 1) : probe_second(&p);
            slopes[i] = dot_of(a.x, along_x, p.dx) + dot_of(a.y, along_y, p.dy);
        }
        slopes[3] = dot_of(probe_exact(&p).x, along_x, p.dx);
        for (int i = 0; i < 4; i++)
            expect_same(sections[s], &slopes[i], &differences[i], 1, 1e-6);
    }
}

Test(device_hard_calculus, a_weighted_gradient_is_the_weighted_sum)
{
    for (int s = 0; s < SECTIONS; s++) {
        probe p = probe_of(test_problem("{problem: %s}", sections[s]));
        probe_move(&p, random_entries(p.dx, 1, 1), random_entries(p.dy, 2, 2), NULL);
        const probe_answer f = probe_gradient(&p, 0.3, 0);
        const double *fx = copy_of(f.x, p.dx), *fy = copy_of(f.y, p.dy);
        const probe_answer g = probe_gradient(&p, 0, 1);
        const double *x = shifted(fx, 7, g.x, p.dx), *y = shifted(fy, 7, g.y, p.dy);
        const probe_answer both = probe_gradient(&p, 0.3, 7);
        expect_same(sections[s], &both.value, &(double){f.value + 7 * g.value}, 1, 1e-12);
        expect_same(sections[s], both.x, x, p.dx, 1e-12);
        expect_same(sections[s], both.y, y, p.dy, 1e-12);
    }
}

static const double *user_values(const probe *p, bl_space space, bl_vec vec)
{
    double *values = zeros(bl_user_length(p->problem, space));
    MUST(bl_problem_read(p->problem, space, vec, values, &err));
    return values;
}

static void expect_composed_answers(const char *section)
{
    probe p = probe_of(test_problem("{problem: %s}", section));
    bl_plan *plan = p.problem->plan;
    const double *y = random_entries(p.dy, 2, 2), *v = random_entries(p.dy, 1, 3), penalty = 7;
    probe_move(&p, random_entries(p.dx, 1, 1), y, v);
    const bl_point d = {bl_vector_like(plan, p.at.x), bl_vector_like(plan, p.at.y),
                        bl_vector_like(plan, p.at.y)};
    const bl_vec h = bl_vector_like(plan, p.at.x);
    bl_begin(plan);
    bl_directions(p.problem, p.at, d, NULL);
    bl_penalty_gradient(p.problem, bl_const(penalty), p.at, p.at.v, h);
    run_recorded(plan);

    const probe_answer f = probe_gradient(&p, 1, 0);
    const double *fx = copy_of(f.x, p.dx), *fy = copy_of(f.y, p.dy);
    const probe_answer second = probe_second(&p);
    expect_same(section, user_values(&p, BL_SPACE_X, d.x), shifted(fx, -1, second.x, p.dx), p.dx,
                1e-12);
    expect_same(section, user_values(&p, BL_SPACE_Y, d.v), shifted(second.y, -1, fy, p.dy), p.dy,
                1e-12);
    const probe_answer g = probe_gradient(&p, 0, 1);
    expect_same(section, user_values(&p, BL_SPACE_Y, d.y), g.y, p.dy, 1e-12);
    const double *at_y = shifted(fx, penalty, g.x, p.dx);
    probe_move(&p, NULL, v, NULL);
    expect_same(section, user_values(&p, BL_SPACE_X, h),
                shifted(at_y, -penalty, probe_gradient(&p, 0, 1).x, p.dx), p.dx, 1e-12);
}

Test(device_hard_calculus, fused_oracles_answer_as_their_parts_do)
{
    for (int s = 0; s < SECTIONS; s++)
        expect_composed_answers(sections[s]);
    expect_composed_answers("{name: graph-energy, rows: 45, cols: 51, d: 3}");
}

/* y* comes from the host's own stencil. */
Test(device_hard_calculus, a_grid_of_several_tiles_is_solved_by_its_closed_form)
{
    probe p = probe_of(test_problem("{problem: {name: graph-energy, rows: 45, cols: 51, d: 3}}"));
    probe_move(&p, random_entries(p.dx, 1, 1), NULL, NULL);
    const probe_answer exact = probe_exact(&p);
    const double value = exact.value;
    probe_move(&p, NULL, exact.y, NULL);
    cr_expect_lt(norm_of(probe_gradient(&p, 0, 1).y, p.dy), 1e-11);
    expect_same("F", &value, &(double){probe_gradient(&p, 1, 0).value}, 1, 1e-12);
}

static double *dense_hessian(probe *p)
{
    double *hessian = zeros(p->dy * p->dy), *unit = zeros(p->dy);
    for (int64_t i = 0; i < p->dy; i++) {
        unit[i] = 1;
        probe_move(p, NULL, NULL, unit);
        unit[i] = 0;
        memcpy(hessian + i * p->dy, probe_second(p).y, (size_t)p->dy * sizeof *hessian);
    }
    return hessian;
}

Test(device_hard_calculus, closed_forms_solve_the_lower_level)
{
    for (int s = 0; s < SECTIONS; s++) {
        probe p = probe_of(test_problem("{problem: %s}", sections[s]));
        probe_move(&p, random_entries(p.dx, 0.5, 1), NULL, NULL);
        const double first_slope = norm_of(probe_gradient(&p, 0, 1).y, p.dy);
        const probe_answer exact = probe_exact(&p);
        const double *hypergradient = copy_of(exact.x, p.dx);
        probe_move(&p, NULL, exact.y, NULL);
        cr_expect_lt(norm_of(probe_gradient(&p, 0, 1).y, p.dy), 1e-11 * first_slope, "%s",
                     sections[s]);

        const probe_answer f = probe_gradient(&p, 1, 0);
        expect_same(sections[s], &exact.value, &f.value, 1, 1e-11);
        double *fx = copy_of(f.x, p.dx), *v = copy_of(f.y, p.dy);
        MUST(bl_solve_linear(p.dy, dense_hessian(&p), 1, v, &err));
        probe_move(&p, NULL, NULL, v);
        expect_same(sections[s], hypergradient, shifted(fx, -1, probe_second(&p).x, p.dx), p.dx,
                    1e-10);
    }
}

static void expect_spectrum(const char *what, const double *matrix, int64_t order, double least,
                            double most)
{
    double *values = zeros(order);
    MUST(bl_symmetric_eigenvalues(order, matrix, values, &err));
    expect_same(what, (double[]){least, most}, (double[]){values[0], values[order - 1]}, 2, 1e-11);
}

Test(hard_calculus, the_lower_constants_are_the_extreme_eigenvalues)
{
    for (int s = 0; s < SECTIONS; s++) {
        probe p = probe_of(test_problem("{problem: %s}", sections[s]));
        const bl_constants *known = &p.problem->constants;
        expect_spectrum(sections[s], dense_hessian(&p), p.dy, known->mu_y, known->l_yy);
    }
}

/* The Hessian of a quadratic F, a row at a time; `slope` is its gradient at 0. */
static double *upper_hessian(probe *p, const double **slope)
{
    *slope = copy_of(probe_exact(p).x, p->dx);
    double *hessian = zeros(p->dx * p->dx);
    for (int64_t i = 0; i < p->dx; i++) {
        double *unit = zeros(p->dx);
        unit[i] = 1;
        probe_move(p, unit, NULL, NULL);
        memcpy(hessian + i * p->dx, shifted(probe_exact(p).x, -1, *slope, p->dx),
               (size_t)p->dx * sizeof *hessian);
    }
    return hessian;
}

Test(hard_calculus, solvers_find_the_least_squares_solution_of_the_examples)
{
    const char *names[] = {"meta-regression", "stackelberg", "graph-energy"};
    for (int n = 0; n < 3; n++) {
        probe p = probe_of(test_problem("{problem: %s}", names[n]));
        const double *slope, *hessian = upper_hessian(&p, &slope);
        const bl_constants *known = &p.problem->constants;
        expect_spectrum(names[n], hessian, p.dx, known->mu_upper, known->l_upper);
        double *solution = shifted(zeros(p.dx), -1, slope, p.dx);
        MUST(bl_solve_linear(p.dx, hessian, 1, solution, &err));

        bl_run *run = test_run("{problem: %s, solver: rahgd, run: {tolerance: 1e-9}}", names[n]);
        cr_expect(test_converge(run, 1000), "%s", names[n]);
        expect_same(names[n], test_point(run, BL_SPACE_X, NULL), solution, p.dx, 1e-7);
    }
}

/* With one state, Phi = (1, 1) and P = (1, 1), the residual is (1 - gamma) y - R. */
Test(hard_calculus, a_given_phi_is_used_without_d)
{
    const char *config = "{problem: {name: actor-critic, states: 1, actions: 2, given: {%sP: [[1], "
                         "[1]], R: [3, 3]}}}";
    const char *features[] = {"Phi: [[1], [1]], ", "Phi: [[1, 0], [0, 1]], ", ""};
    for (int i = 0; i < 3; i++) {
        probe p = probe_of(test_problem(config, features[i]));
        cr_assert_eq(p.dy, i == 0 ? 1 : 2);
        probe_move(&p, NULL, (double[]){10, 10}, NULL);
        cr_expect_float_eq(probe_gradient(&p, 0, 1).value, 4, 1e-12);
    }
}

Test(hard_calculus, given_data_of_the_wrong_kind_are_refused)
{
    const char *config = "{solver: aid, problem: {name: %s}}";
    const char *cases[][2] = {
        {"holds b", "stackelberg, n: 2, d: 1, given: {A: [[1], [2]]}"},
        {"A", "graph-energy, rows: 1, cols: 3, d: 1, given: {A: [[1], [2]], b: [1, 2, 3]}"},
        {"orthonormal", "chain-stochastic, T: 1, dim: 2, rotate: random, given: {U: [[1], [1]]}"},
        {"combinations", "actor-critic, states: 1, actions: 2, d: 1, "
                         "given: {Phi: [[1], [1]], P: [[1], [1]], R: [0, 1]}"},
        {"up to 30", "actor-critic, d: 31"},
        {"bytes", "meta-regression, tasks: 1e9, n_fit: 1e9, d: 4096"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(cases[i][0], config, cases[i][1]);
}

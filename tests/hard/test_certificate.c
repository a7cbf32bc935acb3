/* Why the certificates hold, and that no solver beats one. */
#include "core/lapack.h"
#include "problems/chain/rotated.h"
#include "problems/oracles.h"
#include "support/probe.h"

#include <stdlib.h>
#include <string.h>

static const bl_chain_instance *instance_of(const bl_problem *problem)
{
    return &((const bl_plain_chain *)problem->self)->instance;
}

/* Entry j of the user's y. Those below T share their level with x. */
static int64_t level_of(const bl_chain *chain, int64_t j)
{
    const int64_t w = j - chain->nodes;
    return w < 0 ? j * (chain->path + 1) : w + w / chain->path + 1;
}

static double *filled_below(const bl_chain *chain, int64_t count, int64_t level, uint64_t draw)
{
    double *values = random_entries(count, 1, draw);
    for (int64_t j = 0; j < count; j++)
        values[j] *= level_of(chain, j) < level;
    return values;
}

static int64_t top_level(const bl_chain *chain, const double *values, int64_t count)
{
    int64_t top = -1;
    for (int64_t j = 0; j < count; j++)
        top = values[j] != 0 ? bl_max_int(top, level_of(chain, j)) : top;
    return top;
}

Test(device_hard_certificate, a_call_opens_exactly_one_level)
{
    const char *sections[] = {"chain-ncsc, K: 3, T: 10", "chain-scsc, K: 2, T: 5"};
    for (int s = 0; s < 2; s++) {
        probe p = probe_of(test_problem("{problem: {name: %s}}", sections[s]));
        const bl_chain *chain = &instance_of(p.problem)->chain;
        for (int64_t level = 0; level < p.dy; level++) {
            probe_move(&p, filled_below(chain, p.dx, level, 1), filled_below(chain, p.dy, level, 2),
                       filled_below(chain, p.dy, level, 3));
            int64_t top = -1;
            for (int i = 0; i < 3; i++) {
                const probe_answer a =
                    i < 2 ? probe_gradient(&p, i == 0, i == 1) : probe_second(&p);
                top = bl_max_int(
                    top, bl_max_int(top_level(chain, a.x, p.dx), top_level(chain, a.y, p.dy)));
            }
            cr_expect_eq(top, level, "%s", sections[s]);
        }
    }
}

static const char *const from_eps[] = {
    "{name: chain-ncsc, kappa: 80, eps: 0.015}",
    "{name: chain-ncsc, kappa: 45, eps: 0.004, order: 2, L1: 2, Delta: 0.5}",
    "{name: chain-ncsc, kappa: 45, eps: 0.01, order: 3, sharp: 1}",
    "{name: chain-csc, kappa: 20, eps: 0.05, D: 2}",
    "{name: chain-scsc, kappa: 45, eps: 0.01, mu_x: 0.5, D: 3}"};

Test(hard_certificate, the_gradient_stays_above_its_floor)
{
    for (int s = 0; s < 5; s++) {
        probe p = probe_of(test_problem("{problem: %s}", from_eps[s]));
        const bl_chain_instance *instance = instance_of(p.problem);
        cr_expect_geq(instance->floor * (1 + 1e-12), p.problem->constants.tolerance);
        for (uint64_t draw = 0; draw < 50; draw++) {
            double *x = random_entries(p.dx, 0.02 * (double)draw, draw);
            for (int64_t i = 0; i < p.dx; i++)
                x[i] = i < instance->reach ? (1 + x[i]) / instance->chain.x_scale : 0;
            probe_move(&p, x, NULL, NULL);
            cr_expect_gt(norm_of(probe_exact(&p).x, p.dx), instance->floor, "%s", from_eps[s]);
        }
    }
}

/* The x with the least gradient of a convex chain, among those that are 0 from `reach` on. */
static double *least_squares(probe *p, int64_t reach)
{
    double *x = zeros(p->dx), *columns = zeros(reach * p->dx), *normal = zeros(reach * reach);
    probe_move(p, x, NULL, NULL);
    const double *at_zero = copy_of(probe_exact(p).x, p->dx);
    for (int64_t j = 0; j < reach; j++) {
        x[j] = 1;
        probe_move(p, x, NULL, NULL);
        x[j] = 0;
        const double *slope = probe_exact(p).x;
        for (int64_t i = 0; i < p->dx; i++)
            columns[j * p->dx + i] = slope[i] - at_zero[i];
    }
    for (int64_t j = 0; j < reach; j++) {
        x[j] = -dot_of(columns + j * p->dx, at_zero, p->dx);
        for (int64_t k = 0; k < reach; k++)
            normal[j * reach + k] = dot_of(columns + j * p->dx, columns + k * p->dx, p->dx);
    }
    MUST(bl_solve_linear(reach, normal, 1, x, &err));
    return x;
}

Test(hard_certificate, least_squares_attains_the_convex_floors)
{
    for (int s = 3; s < 5; s++) {
        probe p = probe_of(test_problem("{problem: %s}", from_eps[s]));
        const bl_chain_instance *instance = instance_of(p.problem);
        probe_move(&p, least_squares(&p, instance->reach), NULL, NULL);
        expect_same(from_eps[s], &(double){norm_of(probe_exact(&p).x, p.dx)}, &instance->floor, 1,
                    1e-9);
        probe_move(&p, least_squares(&p, instance->reach + 1), NULL, NULL);
        cr_expect_leq(norm_of(probe_exact(&p).x, p.dx), p.problem->constants.tolerance);
    }
}

Test(hard_certificate, instances_from_eps_are_in_their_class)
{
    for (int s = 0; s < 5; s++) {
        probe p = probe_of(test_problem("{problem: %s}", from_eps[s]));
        const bl_chain_instance *instance = instance_of(p.problem);
        const bl_chain_options *asked = &instance->options;
        cr_expect_leq(instance->constants.l_f, asked->L1);
        cr_expect_leq(4 * instance->chain.cg + instance->chain.mu_y, asked->L1);
        cr_expect_leq(asked->L1 / instance->constants.mu_y, asked->kappa * (1 + 1e-12));
        if (instance->family == BL_CHAIN_NONCONVEX)
            cr_expect_leq(probe_exact(&p).value, asked->Delta);
        else
            expect_same(from_eps[s], &(double){norm_of(least_squares(&p, p.dx), p.dx)}, &asked->D,
                        1, 1e-9);
    }
}

/* Steps a run to its tolerance, or for `most` steps, with x never ahead of the calls. */
static bool expect_certified(bl_run *run, int64_t most)
{
    const int64_t link = instance_of(run->problem)->chain.path + 1;
    const char *name = run->solver.type->name;
    bool converged = false;
    for (int64_t step = 0; step < most && !converged && !run->solver.converged; step++) {
        converged = test_converge(run, 1);
        const double calls = test_metric(run, "calls");
        if (calls > (double)instance_of(run->problem)->levels)
            return converged || test_converge(run, most);
        int64_t count;
        const double *x = test_point(run, BL_SPACE_X, &count);
        for (int64_t i = (int64_t)ceil(calls / (double)link); i < count; i++)
            cr_assert_eq(x[i], 0, "%s", name);
        cr_assert_leq(test_metric(run, "front"), calls, "%s", name);
        cr_assert(!converged || calls > run->problem->constants.certified_calls, "%s", name);
    }
    return converged;
}

Test(hard_certificate, no_solver_gets_ahead_of_its_calls)
{
    int64_t count;
    const bl_solver_type *const *types = bl_solver_types(&count);
    for (int64_t i = 0; i < count; i++) {
        if (strcmp(types[i]->name, "saba") == 0) /* it needs rows of data */
            continue;
        bl_run *run =
            test_run("{problem: {name: chain-ncsc, K: 2, T: 300}, solver: %s}", types[i]->name);
        if (run->solver.kind <= run->problem->certified_kind)
            cr_expect_not(expect_certified(run, 200), "%s", types[i]->name);
        test_close(run);
    }
}

Test(hard_certificate, theory_settings_reach_eps_and_take_longer_than_certified)
{
    const char *solvers[] = {"f2ba", "f2ba+", "accf2ba", "accf2ba+",
                             "aid",  "amigo", "rahgd",   "newton"};
    for (int s = 0; s < 5; s++)
        for (size_t i = 0; i < sizeof solvers / sizeof *solvers; i++) {
            bl_run *run = test_run("{problem: %s, solver: %s}", from_eps[s], solvers[i]);
            cr_expect(expect_certified(run, 100000), "%s on %s", solvers[i], from_eps[s]);
            cr_expect_gt(test_metric(run, "calls"), run->problem->constants.certified_calls);
            test_close(run);
        }
}

Test(device_hard_certificate, a_random_rotation_changes_nothing_for_a_span_solver)
{
    const char *config = "{problem: {name: chain-scsc, K: 2, T: 4, rotate: %s}, solver: %s}";
    const char *solvers[] = {"f2ba+", "aid", "soba"};
    for (int i = 0; i < 3; i++) {
        bl_run *plain = test_run(config, "none", solvers[i]),
               *rotated = test_run(config, "random", solvers[i]);
        for (int turn = 0; turn < 4; turn++) {
            test_advance(plain, 2);
            test_advance(rotated, 2);
            expect_same(solvers[i], &(double){test_metric(rotated, "hypergrad_norm")},
                        &(double){test_metric(plain, "hypergrad_norm")}, 1, 1e-9);
        }
    }
}

/* The largest overlap of a query with a frame's rows from `level` on. */
static double overlap(const bl_chain *chain, const double *frame, bl_space space,
                      const double *query, int64_t length, int64_t levels, int64_t level)
{
    double most = 0;
    for (; level < levels; level++) {
        const int64_t node = level / (chain->path + 1), place = level % (chain->path + 1);
        const int64_t row =
            space == BL_SPACE_X ? node : bl_chain_place(chain, node) + place * BL_CHAIN_STRANDS;
        cr_assert_float_eq(norm_of(frame + row * length, length), 1, 1e-12);
        if (space == BL_SPACE_Y || place == 0)
            most = fmax(most, fabs(dot_of(frame + row * length, query, length)));
    }
    return most;
}

static double *stepped_by_signs(const double *from, const double *slope, int64_t count)
{
    double *to = zeros(count);
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i] - 0.1 * ((slope[i] > 0) - (slope[i] < 0));
    return to;
}

Test(device_hard_certificate, the_adversary_hides_later_levels_from_sign_descent)
{
    enum { LEVELS = 13 };
    probe p =
        probe_of(test_problem("{problem: {name: chain-scsc, K: 3, T: 4, rotate: adversarial}}"));
    const bl_rotated_chain *rotated = p.problem->self;
    const double *x[LEVELS + 1] = {zeros(p.dx)}, *y[LEVELS + 1] = {zeros(p.dy)};
    double monitored[LEVELS];
    for (int t = 0; t < LEVELS; t++) {
        probe_move(&p, x[t], y[t], NULL);
        monitored[t] = norm_of(probe_exact(&p).x, p.dx);
        const probe_answer a = probe_gradient(&p, 1, 1);
        x[t + 1] = stepped_by_signs(x[t], a.x, p.dx);
        y[t + 1] = stepped_by_signs(y[t], a.y, p.dy);
    }
    double *of_x = zeros(rotated->of_x.stored.rows * p.dx),
           *of_y = zeros(rotated->of_y.stored.rows * p.dy);
    MUST(bl_read_vector(p.problem->plan, rotated->of_x.stored, of_x, &err));
    MUST(bl_read_vector(p.problem->plan, rotated->of_y.stored, of_y, &err));
    const bl_chain *chain = &rotated->plain.chain;
    for (int t = 0; t < LEVELS; t++) {
        cr_expect_lt(overlap(chain, of_x, BL_SPACE_X, x[t], p.dx, LEVELS, t), 1e-12);
        cr_expect_lt(overlap(chain, of_y, BL_SPACE_Y, y[t], p.dy, LEVELS, t), 1e-12);
        probe_move(&p, x[t], NULL, NULL);
        expect_same("the norm under the final frames", &monitored[t],
                    &(double){norm_of(probe_exact(&p).x, p.dx)}, 1, 1e-12);
    }
    cr_expect_gt(overlap(chain, of_y, BL_SPACE_Y, y[LEVELS - 1], p.dy, LEVELS, 0), 0.01);
}

Test(hard_certificate, the_adversary_counts_the_solvers_calls_and_no_others)
{
    const char *solvers[] = {"f2ba", "aid", "soba", "newton"};
    for (int i = 0; i < 4; i++) {
        bl_run *run =
            test_run("{problem: {name: chain-csc, K: 2, T: 9, rotate: adversarial}, solver: %s}",
                     solvers[i]);
        test_advance(run, 2);
        cr_expect_gt(test_metric(run, "hypergrad_norm"), 0);
        cr_expect_eq(test_state(run, "frame_clock", NULL)[0], test_metric(run, "calls"), "%s",
                     solvers[i]);
    }
}

/* A message's range for `name`, whose ends must both give an instance. */
static void expect_working_range(const char *problem, const char *asked, const char *name,
                                 const char *other)
{
    const char *text = bl_pool_printf(test_pool(), "{%s, %s}", asked, other);
    const bl_problem_context context = {{1, 0, 1}};
    double ends[2] = {0};
    for (int attempt = 0; attempt < 3; attempt++) {
        bl_node *section;
        const bl_problem_type *type;
        void *options;
        bl_problem *loaded;
        bl_error refusal;
        text = bl_pool_printf(test_pool(), "{name: %s, %s", problem, text + 1);
        MUST(bl_node_parse(test_pool(), text, strlen(text), "test", NULL, &section, &err));
        MUST(bl_find_problem(test_pool(), section, &type, &err));
        MUST(bl_options_read(test_pool(), &type->options, section, "test", "name", &options, &err));
        cr_assert_eq(bl_problem_load(type, options, &context, &loaded, &refusal) == BL_OK,
                     attempt > 0, "%s", text);
        if (attempt == 0) {
            const char *range =
                strstr(refusal.message, bl_pool_printf(test_pool(), "%s may go from", name));
            cr_assert(range, "%s", refusal.message);
            ends[0] = strtod(strstr(range, "from") + 4, NULL);
            ends[1] = strtod(strstr(range, " to ") + 4, NULL);
        } else {
            cr_expect_lt(8 * (double)bl_user_length(loaded, BL_SPACE_Y), bl_host_free_bytes());
        }
        bl_problem_free(loaded);
        text = bl_pool_printf(test_pool(), "{%s: %.17g, %s}", name, ends[attempt % 2], other);
    }
}

Test(hard_certificate, a_refusal_gives_a_range_that_works)
{
    const char *problems[] = {"chain-ncsc", "chain-csc", "chain-stochastic"};
    for (int i = 0; i < 3; i++) {
        expect_working_range(problems[i], "eps: 50", "eps", "kappa: 80");
        expect_working_range(problems[i], "kappa: 80", "kappa", "eps: 50");
        expect_working_range(problems[i], "eps: 1e-40", "eps", "kappa: 80");
        expect_working_range(problems[i], "kappa: 1e30", "kappa", "eps: 0.01");
    }
    expect_working_range("chain-scsc", "eps: 1", "eps", "kappa: 80");
}

Test(hard_certificate, options_that_give_no_instance_are_refused)
{
    const char *cases[][2] = {{"at least 20", "chain-ncsc, kappa: 19"},
                              {"eps may go from", "chain-ncsc, kappa: 1e6, eps: 1e-3"},
                              {"y may have up to", "chain-csc, K: 1e9, T: 1e9"},
                              {"no kappa works", "chain-scsc, eps: 1"},
                              {"not both", "chain-csc, K: 3, kappa: 80"},
                              {"not both", "chain-csc, T: 3, eps: 0.1"},
                              {"give T", "chain-ncsc, nu: 0.5"},
                              {"at most L1", "chain-scsc, mu_x: 2"},
                              {"2048", "chain-csc, K: 10, T: 200, rotate: random"},
                              {"give T", "chain-stochastic, prob: 0.5"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(cases[i][0], "{problem: {name: %s}, solver: aid}", cases[i][1]);
}

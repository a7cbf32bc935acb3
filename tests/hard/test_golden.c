/* The hard instances and the examples against an independent program's values. */
#include "experiment/spec.h"
#include "math/bump.h"
#include "problems/chain/plain.h"
#include "problems/oracles.h"
#include "support/probe.h"

#include <string.h>

static const bl_node *golden(const char *list)
{
    return node_at(test_golden("hard-instances.json"), list);
}

static double *numbers(const bl_node *entry, const char *key, int64_t count)
{
    double *values;
    MUST(bl_node_numbers(test_pool(), node_at(entry, key), 1, &count, &values, &err));
    return values;
}

static const char *section_of(const bl_node *entry)
{
    const bl_node *data = bl_node_find(entry, "data");
    const char *params = node_text(node_at(entry, "params"));
    const bool given = data && data->count > 0;
    return bl_pool_printf(test_pool(), "{name: %s, %s%s%s%s", node_at(entry, "problem")->text,
                          given ? "given: " : "", given ? node_text(data) : "", given ? ", " : "",
                          params + 1);
}

static const char *about(const bl_node *entry, const char *key)
{
    return bl_pool_printf(test_pool(), "%s of %s %s", key, node_at(entry, "problem")->text,
                          node_text(node_at(entry, "params")));
}

static void expect_number(const bl_node *entry, const bl_node *map, const char *key, double got,
                          double tolerance)
{
    if (bl_node_find(map, key))
        expect_same(about(entry, key), &got, &(double){number_at(map, key)}, 1, tolerance);
}

static void expect_info(const bl_node *entry, const bl_problem *problem)
{
    const bl_node *info = node_at(entry, "info");
    const bl_constants *known = &problem->constants;
    expect_number(entry, entry, "dx", (double)bl_user_length(problem, BL_SPACE_X), 0);
    expect_number(entry, entry, "dy", (double)bl_user_length(problem, BL_SPACE_Y), 0);
    expect_number(entry, info, "N", known->certified_calls, 0);
    expect_number(entry, info, "mu_y", known->mu_y, 1e-11);
    expect_number(entry, info, "L_yy", known->l_yy, 1e-11);
    expect_number(entry, info, "L_f", known->l_f, 1e-11);
    expect_number(entry, info, "L_F", known->l_upper, 1e-11);
    expect_number(entry, info, "rho_F", known->rho_upper, 1e-11);
    if (!bl_node_find(info, "K")) {
        expect_number(entry, info, "floor", known->tolerance, 1e-11);
        return;
    }
    const bl_chain_instance *instance = &((const bl_plain_chain *)problem->self)->instance;
    const bl_chain *c = &instance->chain;
    expect_number(entry, info, "K", (double)c->path, 0);
    expect_number(entry, info, "T", (double)c->nodes, 0);
    expect_number(entry, info, "m", (double)instance->reach, 0);
    const char *keys[] = {"beta", "cf",   "cg",    "a",          "b",  "nu",
                          "r",    "mu_x", "floor", "xstar_norm", "L_g"};
    const double values[] = {c->beta,
                             c->cf,
                             c->cg,
                             c->a,
                             c->b,
                             c->q,
                             c->r,
                             c->mu_x,
                             instance->floor,
                             instance->minimiser_norm,
                             4 * c->cg + c->mu_y};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        expect_number(entry, info, keys[i], values[i], 1e-11);
}

Test(hard_golden, the_bump)
{
    const bl_node *bumps = golden("upsilon");
    for (int64_t b = 0; b < bumps->count; b++) {
        const bl_node *entry = bumps->items[b];
        const int64_t count = node_at(entry, "t")->count;
        const double r = number_at(entry, "r"), *t = numbers(entry, "t", count);
        for (int64_t i = 0; i < count; i++) {
            expect_same("value", &(double){bl_bump(t[i], r)}, numbers(entry, "value", count) + i, 1,
                        1e-11);
            expect_same("slope", &(double){BL_BUMP_SLOPE(t[i], 1 / (r * r))},
                        numbers(entry, "slope", count) + i, 1, 1e-11);
        }
    }
}

Test(hard_golden, plans_need_no_memory)
{
    const bl_node *plans = golden("plans");
    for (int64_t i = 0; i < plans->count; i++) {
        const char *text = section_of(plans->items[i]);
        bl_node *section;
        const bl_problem_type *type;
        void *options;
        bl_problem *problem;
        MUST(bl_node_parse(test_pool(), text, strlen(text), "plan", NULL, &section, &err));
        MUST(bl_find_problem(test_pool(), section, &type, &err));
        MUST(bl_options_read(test_pool(), &type->options, section, "plan", "name", &options, &err));
        MUST(bl_problem_load(type, options, &(bl_problem_context){{1, 0, 1}}, &problem, &err));
        expect_info(plans->items[i], problem);
        bl_problem_free(problem);
    }
}

static double *ramp(int64_t count, int64_t a, int64_t b, int64_t m, double less, double scale)
{
    double *values = zeros(count);
    const int64_t half = m / 2;
    for (int64_t j = 0; j < count; j++)
        values[j] = scale * ((double)((a * j + b) % m) / (double)half - less);
    return values;
}

/* `weights` is NULL for a vector that is given in full. */
static void expect_vector(const bl_node *entry, const char *key, const double *got, int64_t count,
                          const double *weights)
{
    if (!weights) {
        expect_same(about(entry, key), got, numbers(entry, key, count), count, 1e-11);
        return;
    }
    const bl_node *digest = node_at(entry, key);
    expect_same(about(entry, key), (double[]){norm_of(got, count), dot_of(got, weights, count)},
                (double[]){number_at(digest, "norm"), number_at(digest, "dot")}, 2, 1e-9);
}

static void expect_answers(const bl_node *entry, probe *p, const double *weights)
{
    const char *keys[][3] = {{"f", "grad_f_x", "grad_f_y"},
                             {"g", "grad_g_x", "grad_g_y"},
                             {"", "cross", "hvp"},
                             {"F", "grad_F", "ystar"}};
    for (int i = 0; i < 4; i++) {
        const probe_answer got = i < 2    ? probe_gradient(p, i == 0, i == 1)
                                 : i == 2 ? probe_second(p)
                                          : probe_exact(p);
        expect_number(entry, entry, keys[i][0], got.value, weights ? 1e-9 : 1e-11);
        expect_vector(entry, keys[i][1], got.x, p->dx, weights);
        expect_vector(entry, keys[i][2], got.y, p->dy, weights);
    }
}

/* Draws single samples until it has seen both sides of the coin. */
static void expect_samples(const bl_node *entry, probe *p)
{
    bl_plan *plan = p->problem->plan;
    bl_metrics metrics = {0};
    bl_begin(plan);
    p->problem->ops->measure(p->problem, p->at, &metrics);
    bl_end(plan);
    cr_assert_str_eq(metrics.names[1], "successes");
    for (int seen = 0, successes = 0; seen != 3;) {
        bl_begin(plan);
        bl_resample(p->problem, 1);
        run_recorded(plan);
        const double *slope = probe_gradient(p, 1, 0).y;
        const int coin = (int)number_value(plan, metrics.values[1]) - successes;
        expect_vector(entry, coin ? "grad_f_y_xi1" : "grad_f_y_xi0", slope, p->dy, NULL);
        successes += coin;
        seen |= 1 << coin;
    }
}

Test(device_hard_golden, small_cases)
{
    const bl_node *cases = golden("cases");
    for (int64_t i = 0; i < cases->count; i++) {
        const bl_node *entry = cases->items[i];
        probe p = probe_of(test_problem("{problem: %s}", section_of(entry)));
        expect_info(entry, p.problem);
        probe_move(&p, numbers(entry, "x", p.dx), numbers(entry, "y", p.dy),
                   numbers(entry, "v", p.dy));
        expect_answers(entry, &p, NULL);
        if (bl_node_find(entry, "grad_f_y_xi0"))
            expect_samples(entry, &p);
    }
}

static void expect_digests(double least, double most)
{
    const bl_node *digests = golden("digests");
    for (int64_t i = 0; i < digests->count; i++) {
        const bl_node *entry = digests->items[i];
        if (number_at(entry, "dy") < least || number_at(entry, "dy") >= most)
            continue;
        probe p = probe_of(test_problem("{problem: %s}", section_of(entry)));
        expect_info(entry, p.problem);
        probe_move(&p, ramp(p.dx, 37, 11, 101, 0.6, number_at(entry, "sx")),
                   ramp(p.dy, 53, 29, 103, 0.7, number_at(entry, "sy")),
                   ramp(p.dy, 71, 5, 107, 1, 1));
        expect_answers(entry, &p, ramp(p.dy, 29, 7, 109, 1, 1));
    }
}

Test(device_hard_golden, long_chains)
{
    expect_digests(0, 2e5);
}

Test(hard_golden, the_longest_chains)
{
    expect_digests(2e5, INFINITY);
}

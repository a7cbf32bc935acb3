/* Newton-CG, on f = |y - 1|^2 / 2 and g = y . (d y) / 2 - x . y, which gives only gradients. */
#include "solvers/lower_solve.h"
#include "solvers/solver.h"
#include "support/run.h"

#include <string.h>

enum { LENGTH = 3 };

typedef struct {
    bl_problem problem;
    bl_vec d, ones, dy, miss;
} diagonal_problem;

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const diagonal_problem *self = problem->self;
    bl_plan *plan = problem->plan;
    bl_entrywise(plan, BL_ENTRY_PRODUCT, self->dy, self->d, call->y);
    bl_combine(plan, self->miss, BL_SUM(bl_plus(call->y), bl_minus(self->ones)));
    if (call->out_x.data)
        bl_combine(plan, call->out_x, BL_SUM(bl_less(call->g, call->y)));
    if (call->out_y.data)
        bl_combine(plan, call->out_y,
                   BL_SUM(bl_times(call->f, self->miss), bl_times(call->g, self->dy),
                          bl_less(call->g, call->x)));
    if (!call->value.data)
        return;
    const bl_num f = bl_scaled(0.5, bl_dot(plan, self->miss, self->miss));
    const bl_num g = bl_subtract(plan, bl_scaled(0.5, bl_dot(plan, call->y, self->dy)),
                                 bl_dot(plan, call->x, call->y));
    bl_assign(plan, call->value,
              bl_add(plan, bl_multiply(plan, call->f, f), bl_multiply(plan, call->g, g)));
}

static bl_vec vector_of(bl_plan *plan, const double *values)
{
    const bl_vec vec = bl_vector(plan, 1, LENGTH);
    bl_write_vector(plan, vec, values);
    return vec;
}

static bl_problem *open_problem(const double *d)
{
    static const bl_problem_ops ops = {.gradient = gradient};
    bl_plan *plan = test_plan(BL_DOUBLE, 1);
    diagonal_problem *self = BL_NEW(test_pool(), diagonal_problem, 1);
    *self = (diagonal_problem){{.context = {.agents = {1, 0, 1}},
                                .ops = &ops,
                                .self = self,
                                .x_length = LENGTH,
                                .y_length = LENGTH,
                                .plan = plan},
                               vector_of(plan, d),
                               vector_of(plan, (double[]){1, 1, 1}),
                               bl_vector(plan, 1, LENGTH),
                               bl_vector(plan, 1, LENGTH)};
    return &self->problem;
}

static void close_problem(bl_problem *problem)
{
    bl_plan_free(problem->plan);
    bl_pool_clear(&problem->pool);
}

/* Gives the shortfall. */
static const char *solve(const double *d, const double *x, const double *y, double *value,
                         double *h)
{
    bl_problem *problem = open_problem(d);
    bl_plan *plan = problem->plan;
    const bl_point at = {vector_of(plan, x), vector_of(plan, y), vector_of(plan, y)};
    const bl_num f = bl_number(plan, 1, 0);
    const bl_vec hypergradient = bl_vector(plan, 1, LENGTH);
    bl_lower_solve *lower = bl_lower_solve_new(problem, test_pool(), at, f, hypergradient);
    MUST(bl_lower_solve_run(lower, 0, &err));
    MUST(bl_read_vector(plan, hypergradient, h, &err));
    *value = number_value(plan, f);
    close_problem(problem);
    return bl_lower_shortfall(lower);
}

/* y* = x / d, so the hypergradient is (x / d - 1) / d. */
Test(device_lower_solve, any_start_leads_to_the_closed_form)
{
    const double d[] = {0.1, 1, 30}, xs[][LENGTH] = {{3, -1, 2}, {0}};
    const double starts[][LENGTH] = {{0}, {1e6, -1e6, 5}, {1e30, 1, 1}, {NAN, 0, INFINITY}};
    for (int i = 0; i < 8; i++) {
        const double *x = xs[i / 4];
        double value, h[LENGTH], want = 0;
        cr_expect_null(solve(d, x, starts[i % 4], &value, h), "case %d", i);
        for (int j = 0; j < LENGTH; j++) {
            want += pow(x[j] / d[j] - 1, 2) / 2;
            cr_expect_float_eq(h[j], (x[j] / d[j] - 1) / d[j], 1e-6, "case %d", i);
        }
        cr_expect_float_eq(value, want, 1e-8 * want, "case %d", i);
    }
}

Test(device_lower_solve, negative_curvature_is_reported_with_the_residual)
{
    double value, h[LENGTH];
    const char *shortfall =
        solve((double[]){-4, 1, 2}, (double[]){1, 1, 1}, (double[]){1, 1, 1}, &value, h);
    cr_assert(shortfall);
    cr_expect(strstr(shortfall, "without positive curvature, at a relative residual of"), "%s",
              shortfall);
}

Test(device_lower_solve, a_solver_reports_a_stuck_linear_solve)
{
    const char *const texts[] = {"{inner_steps: 1, inner_step: 0.1, outer_step: 0.1}",
                                 "{inner_steps: 1, inner_step: 0.1, outer_step: 0.1, "
                                 "linear_steps: 2}"};
    int64_t count, taken;
    const bl_solver_type *const *aid = bl_solver_types(&count);
    while (strcmp((*aid)->name, "aid") != 0)
        aid++;
    for (int i = 0; i < 2; i++) {
        bl_node *map;
        void *options;
        MUST(bl_node_parse(test_pool(), texts[i], strlen(texts[i]), "test", NULL, &map, &err));
        MUST(bl_options_read(test_pool(), &(*aid)->options, map, "aid", "", &options, &err));
        bl_problem *problem = open_problem((double[]){-4, 1, 2});
        bl_solver solver = {
            .type = *aid, .options = options, .plan = problem->plan, .problem = problem};
        MUST((*aid)->create(&solver, &err));
        MUST((*aid)->advance(&solver, 1, &taken, &err));
        cr_expect(strstr(solver.remark, "positive curvature, at a relative residual of 1"), "%s",
                  solver.remark);
        bl_pool_clear(&solver.pool);
        close_problem(problem);
    }
}

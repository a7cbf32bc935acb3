/* The problem meta-regression: x is the point that ridge regression on each task is pulled to. */
#include "problems/examples/data.h"

typedef struct {
    int64_t tasks, d, n_fit, n_val;
    double lam, spread, noise;
    const bl_node *given;
} meta_options;

#define OPTION(...) BL_OPTION(meta_options, __VA_ARGS__)

static const bl_option option_table[] = {
    {OPTION(tasks, INT, "8", "regression tasks"), .range = BL_FROM_TO(1, 1e9)},
    {OPTION(d, INT, "16", "features"), .range = BL_FROM_TO(1, 4096)},
    {OPTION(n_fit, INT, "12", "rows that a task fits"), .range = BL_FROM_TO(1, 1e9)},
    {OPTION(n_val, INT, "24", "rows that score it"), .range = BL_FROM_TO(1, 1e9)},
    {OPTION(lam, REAL, "1", "the pull towards x"), .range = BL_ABOVE(0)},
    {OPTION(spread, REAL, "0.5", "how far the tasks' true weights differ"),
     .range = BL_AT_LEAST(0)},
    {OPTION(noise, REAL, "0.1", "noise in the targets"), .range = BL_AT_LEAST(0)},
    {OPTION(given, NODE, NULL, "the data themselves: A, b, C and e, each a list over the tasks")},
    {0}};

typedef struct {
    bl_matrix rows;
    bl_vec targets, residual, slope;
} least_squares;

typedef struct {
    meta_options options;
    least_squares fit, val;
    bl_matrix hessian, inverse;
    bl_vec gap, solved;
} meta_regression;

/* Records the residual at y, and its gradient if asked. */
static void regress(bl_plan *plan, const least_squares *part, bl_vec y, bool slope)
{
    bl_multiply_matrix(plan, part->residual, part->rows, y);
    bl_combine(plan, part->residual, BL_SUM(bl_plus(part->residual), bl_minus(part->targets)));
    if (slope)
        bl_multiply_matrix(plan, part->slope, bl_transposed(part->rows), part->residual);
}

/* out = times * the sum of the tasks' parts of `vec`. */
static void sum_tasks(bl_plan *plan, int64_t tasks, bl_vec out, bl_num times, bl_vec vec)
{
    bl_average(plan, out, bl_reshaped(vec, tasks));
    bl_combine(plan, out, BL_SUM(bl_times(bl_scaled((double)tasks, times), out)));
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const meta_regression *self = problem->self;
    bl_plan *plan = problem->plan;
    const int64_t tasks = self->options.tasks;
    const bl_num f = bl_scaled(1 / (double)tasks, call->f),
                 pull = bl_scaled(self->options.lam, call->g);
    const bool regresses = call->out_y.data || call->value.data;
    if (regresses && !bl_is_zero(f))
        regress(plan, &self->val, call->y, call->out_y.data);
    if (regresses && !bl_is_zero(call->g))
        regress(plan, &self->fit, call->y, call->out_y.data);
    bl_combine(plan, bl_reshaped(self->gap, tasks),
               BL_SUM(bl_plus(bl_reshaped(call->y, tasks)), bl_minus(call->x)));
    if (call->out_y.data)
        bl_combine(plan, call->out_y,
                   BL_SUM(bl_times(f, self->val.slope), bl_times(call->g, self->fit.slope),
                          bl_times(pull, self->gap)));
    if (call->out_x.data)
        sum_tasks(plan, tasks, call->out_x, bl_scaled(-1, pull), self->gap);
    if (call->value.data) {
        bl_num value = bl_add_half_square(plan, bl_const(0), f, self->val.residual);
        value = bl_add_half_square(plan, value, call->g, self->fit.residual);
        bl_assign(plan, call->value, bl_add_half_square(plan, value, pull, self->gap));
    }
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const meta_regression *self = problem->self;
    if (hvp.data)
        bl_multiply_matrix(problem->plan, hvp, self->hessian, at.v);
    if (cross.data)
        sum_tasks(problem->plan, self->options.tasks, cross, bl_const(-self->options.lam), at.v);
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const meta_regression *self = problem->self;
    bl_plan *plan = problem->plan;
    const int64_t tasks = self->options.tasks;
    const bl_vec gap = bl_reshaped(self->gap, tasks), solved = y.data ? y : self->solved;
    bl_multiply_matrix(plan, self->gap, bl_transposed(self->fit.rows), self->fit.targets);
    bl_combine(plan, gap, BL_SUM(bl_plus(gap), bl_times(bl_const(self->options.lam), x)));
    bl_multiply_matrix(plan, solved, self->inverse, self->gap);
    regress(plan, &self->val, solved, hypergradient.data);
    if (value.data)
        bl_assign(
            plan, value,
            bl_add_half_square(plan, bl_const(0), bl_const(1 / (double)tasks), self->val.residual));
    if (hypergradient.data)
        sum_tasks(plan, tasks, hypergradient, bl_const(self->options.lam / (double)tasks),
                  bl_multiply_matrix(plan, self->gap, self->inverse, self->val.slope));
}

static const bl_problem_ops ops = {.gradient = gradient, .second = second, .exact = exact};

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    const meta_options *o = options;
    problem->user_y_shape[0] = o->tasks;
    problem->user_y_shape[1] = o->d;
    return bl_example_load(problem, &ops, o, sizeof(meta_regression), o->d, o->tasks * o->d, err);
}

static bl_blocks draw_weights(bl_workshop *shop, const meta_options *o)
{
    const bl_blocks weights = bl_zeros(shop, o->tasks, o->d, 1);
    const bl_blocks shared = bl_uniform(shop, 1, o->d, 1);
    for (int64_t i = 0; shared.values && i < o->tasks * o->d; i++)
        weights.values[i] = shared.values[i % o->d];
    return bl_shaken(shop, weights, o->spread);
}

/* Gives the rows. */
static bl_blocks open_part(bl_workshop *shop, least_squares *part, const char *const keys[2],
                           int64_t count, bl_blocks weights)
{
    const meta_options *o = shop->problem->self;
    const bl_blocks rows = bl_given_matrix(shop, keys[0], bl_uniform(shop, o->tasks, count, o->d));
    part->rows = bl_to_matrix(shop, rows);
    part->targets = bl_targets(shop, keys[1], rows, weights, o->noise);
    part->residual = bl_vector_like(shop->problem->plan, part->targets);
    part->slope = bl_problem_vector(shop->problem, BL_SPACE_Y, 1);
    return rows;
}

static bl_status open_meta(bl_problem *problem, bl_error *err)
{
    meta_regression *self = problem->self;
    const meta_options *o = &self->options;
    bl_workshop shop = {problem, o->given, .by_block = true};
    const bl_blocks weights = draw_weights(&shop, o);
    const bl_blocks a = open_part(&shop, &self->fit, (const char *[]){"A", "b"}, o->n_fit, weights);
    const bl_blocks c = open_part(&shop, &self->val, (const char *[]){"C", "e"}, o->n_val, weights);
    const bl_blocks hessian = bl_shifted(bl_inner_product(&shop, a, a), o->lam);
    const bl_blocks identity = bl_shifted(bl_zeros(&shop, o->tasks, o->d, o->d), 1);
    self->hessian = bl_to_matrix(&shop, hessian);
    self->inverse = bl_to_matrix(&shop, bl_quotient(&shop, identity, hessian));
    self->gap = bl_problem_vector(problem, BL_SPACE_Y, 1);
    self->solved = bl_problem_vector(problem, BL_SPACE_Y, 1);

    /* F is a least-squares loss in x, whose rows are those of lam C / H over all tasks. */
    bl_blocks response = bl_quotient(&shop, c, hessian);
    response = (bl_blocks){1, o->tasks * o->n_val, o->d, response.values};
    const bl_spectrum upper = bl_spectrum_of(&shop, bl_inner_product(&shop, response, response));
    const bl_spectrum lower = bl_spectrum_of(&shop, hessian);
    bl_constants *constants = &problem->constants;
    constants->mu_y = lower.least;
    constants->l_yy = lower.most;
    constants->l_f = bl_spectrum_of(&shop, bl_inner_product(&shop, c, c)).most / (double)o->tasks;
    constants->mu_upper = upper.least * o->lam * o->lam / (double)o->tasks;
    constants->l_upper = upper.most * o->lam * o->lam / (double)o->tasks;
    return bl_workshop_close(&shop, err);
}

static const bl_problem_type meta_regression_type = {
    "meta-regression",
    "meta-learning of ridge regressions, with a closed-form answer",
    {sizeof(meta_options), {option_table}},
    .precision = BL_DOUBLE,
    .one_agent = true,
    .load = load,
    .open = open_meta};
BL_REGISTER_PROBLEM(meta_regression_type);

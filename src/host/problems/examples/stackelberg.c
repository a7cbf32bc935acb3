/* The problem stackelberg: a regression whose targets y are moved by an adversary, at a cost. */
#include "problems/examples/data.h"

typedef struct {
    int64_t n, d;
    double lam, wmax, noise;
    const bl_node *given;
} stackelberg_options;

#define OPTION(...) BL_OPTION(stackelberg_options, __VA_ARGS__)

static const bl_option option_table[] = {
    {OPTION(n, INT, "200", "rows"), .range = BL_FROM_TO(2, 1e9)},
    {OPTION(d, INT, "10", "features"), .range = BL_FROM_TO(1, 4096)},
    {OPTION(lam, REAL, "2", "the adversary's cost of moving a target"), .range = BL_ABOVE(1)},
    {OPTION(wmax, REAL, "10", "the row weights run from 1 to its square"), .range = BL_AT_LEAST(1)},
    {OPTION(noise, REAL, "0.1", "noise in the targets"), .range = BL_AT_LEAST(0)},
    {OPTION(given, NODE, NULL, "the data themselves: A and b")},
    {0}};

typedef struct {
    stackelberg_options options;
    bl_matrix a;
    bl_vec b, weights;
    bl_vec error, moved, weighted; /* Ax - y, y - b, and one of them times the weights */
} stackelberg;

static bl_vec weigh(bl_plan *plan, const stackelberg *self, bl_vec vec)
{
    bl_entrywise(plan, BL_ENTRY_PRODUCT, self->weighted, self->weights, vec);
    return self->weighted;
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const stackelberg *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num cost = bl_scaled(self->options.lam, call->g);
    const bl_vec error = self->error, moved = self->moved;
    bl_multiply_matrix(plan, error, self->a, call->x);
    bl_combine(plan, error, BL_SUM(bl_plus(error), bl_minus(call->y)));
    bl_combine(plan, moved, BL_SUM(bl_plus(call->y), bl_minus(self->b)));
    if (call->value.data) {
        const bl_num paid = bl_multiply(plan, cost, bl_dot(plan, moved, weigh(plan, self, moved)));
        const bl_num won =
            bl_multiply(plan, call->g, bl_dot(plan, error, weigh(plan, self, error)));
        bl_assign(
            plan, call->value,
            bl_add_half_square(plan, bl_scaled(0.5, bl_subtract(plan, paid, won)), call->f, error));
    }
    if (call->out_y.data) {
        bl_combine(plan, moved, BL_SUM(bl_times(call->g, error), bl_times(cost, moved)));
        bl_combine(plan, call->out_y,
                   BL_SUM(bl_plus(weigh(plan, self, moved)), bl_less(call->f, error)));
    }
    if (call->out_x.data) {
        bl_combine(plan, error,
                   BL_SUM(bl_times(call->f, error), bl_less(call->g, weigh(plan, self, error))));
        bl_multiply_matrix(plan, call->out_x, bl_transposed(self->a), error);
    }
}

static bool descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps)
{
    const stackelberg *self = problem->self;
    bl_multiply_matrix(problem->plan, self->error, self->a, x);
    for (int lane = 0; lane < count; lane++)
        BL_RECORD(problem->plan, game_descend, lanes[lane], steps, self->options.lam, self->error,
                  self->b, self->weights);
    return true;
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const stackelberg *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_vec weighted = weigh(plan, self, at.v);
    if (hvp.data)
        bl_combine(plan, hvp, BL_SUM(bl_times(bl_const(self->options.lam - 1), weighted)));
    if (cross.data)
        bl_multiply_matrix(plan, cross, bl_transposed(self->a), weighted);
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const stackelberg *self = problem->self;
    bl_plan *plan = problem->plan;
    const double lam = self->options.lam;
    const bl_num gain = bl_const(pow(lam / (lam - 1), 2));
    const bl_vec residual = bl_multiply_matrix(plan, self->error, self->a, x);
    bl_combine(plan, residual, BL_SUM(bl_plus(residual), bl_minus(self->b)));
    if (y.data)
        bl_combine(plan, y, BL_SUM(bl_plus(self->b), bl_less(bl_const(1 / (lam - 1)), residual)));
    if (value.data)
        bl_assign(plan, value, bl_add_half_square(plan, bl_const(0), gain, residual));
    if (hypergradient.data) {
        bl_multiply_matrix(plan, hypergradient, bl_transposed(self->a), residual);
        bl_combine(plan, hypergradient, BL_SUM(bl_times(gain, hypergradient)));
    }
}

static const bl_problem_ops ops = {
    .gradient = gradient, .second = second, .descend = descend, .exact = exact};

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    const stackelberg_options *o = options;
    return bl_example_load(problem, &ops, o, sizeof(stackelberg), o->d, o->n, err);
}

static bl_status open_game(bl_problem *problem, bl_error *err)
{
    stackelberg *self = problem->self;
    const stackelberg_options *o = &self->options;
    bl_workshop shop = {problem, o->given};
    const bl_blocks a = bl_given_matrix(&shop, "A", bl_uniform(&shop, 1, o->n, o->d));
    const bl_blocks truth = bl_uniform(&shop, 1, o->d, 1);
    const bl_blocks weights = bl_zeros(&shop, 1, o->n, 1);
    for (int64_t i = 0; weights.values && i < o->n; i++)
        weights.values[i] = pow(o->wmax, 2 * (double)i / (double)(o->n - 1));
    self->a = bl_to_matrix(&shop, a);
    self->b = bl_targets(&shop, "b", a, truth, o->noise);
    self->weights = bl_to_vector(&shop, weights);
    self->error = bl_vector_like(problem->plan, self->b);
    self->moved = bl_vector_like(problem->plan, self->b);
    self->weighted = bl_vector_like(problem->plan, self->b);

    const bl_spectrum gram = bl_spectrum_of(&shop, bl_inner_product(&shop, a, a));
    const double gain = pow(o->lam / (o->lam - 1), 2);
    bl_constants *constants = &problem->constants;
    constants->mu_y = o->lam - 1;
    constants->l_yy = (o->lam - 1) * o->wmax * o->wmax;
    constants->l_f = 1 + gram.most;
    constants->mu_upper = gain * gram.least;
    constants->l_upper = gain * gram.most;
    return bl_workshop_close(&shop, err);
}

static const bl_problem_type stackelberg_type = {
    "stackelberg",
    "a prediction game against an adversary, with a closed-form answer",
    {sizeof(stackelberg_options), {option_table}},
    .precision = BL_DOUBLE,
    .one_agent = true,
    .load = load,
    .open = open_game};
BL_REGISTER_PROBLEM(stackelberg_type);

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

/* Each task's |rows y - targets|^2 / 2. */
typedef struct {
    bl_matrix rows, gram; /* the Gram matrix is absent where the rows are much smaller */
    bl_vec targets, moment, residual;
} least_squares;

typedef struct {
    meta_options options;
    least_squares fit, val;
    bl_matrix inverse; /* of the y-Hessian of g */
    bl_vec gap, solved;
} meta_regression;

static bl_vec residual_at(bl_plan *plan, const least_squares *part, bl_vec y, bl_vec targets)
{
    return bl_multiply_add(plan, part->residual, bl_const(1), part->rows, y,
                           BL_SUM(bl_minus(targets)));
}

/* out = times the gradient at y + plus, which has up to three terms. Unless `aimed`, the targets
 * are 0. */
static void add_slope(bl_plan *plan, bl_vec out, bl_num times, const least_squares *part, bl_vec y,
                      bool aimed, bl_sum plus)
{
    if (part->gram.stored.data) {
        plus.terms[BL_SUM_TERMS - 1] = bl_less(times, aimed ? part->moment : (bl_vec){0});
        bl_multiply_add(plan, out, times, part->gram, y, plus);
    } else {
        const bl_vec residual = residual_at(plan, part, y, aimed ? part->targets : (bl_vec){0});
        bl_multiply_add(plan, out, times, bl_transposed(part->rows), residual, plus);
    }
}

static bl_num add_value(bl_plan *plan, bl_num sum, bl_num times, const least_squares *part,
                        bl_vec y)
{
    return bl_is_zero(times)
               ? sum
               : bl_add_half_square(plan, sum, times, residual_at(plan, part, y, part->targets));
}

/* out = times * the sum of the tasks' parts of `vec`. */
static void sum_tasks(bl_plan *plan, int64_t tasks, bl_vec out, bl_num times, bl_vec vec)
{
    if (!bl_is_zero(times))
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
    const bl_vec y = call->y, out = call->out_y;
    if (out.data && !bl_is_zero(call->g))
        add_slope(plan, out, call->g, &self->fit, y, true,
                  BL_SUM(bl_times(pull, y), bl_less(pull, call->x)));
    if (out.data && (!bl_is_zero(f) || bl_is_zero(call->g)))
        add_slope(plan, out, f, &self->val, y, true,
                  BL_SUM(bl_times(bl_const(!bl_is_zero(call->g)), out)));
    if (!bl_is_zero(pull) && (call->out_x.data || call->value.data))
        bl_combine(plan, bl_reshaped(self->gap, tasks),
                   BL_SUM(bl_plus(bl_reshaped(y, tasks)), bl_minus(call->x)));
    if (call->out_x.data)
        sum_tasks(plan, tasks, call->out_x, bl_scaled(-1, pull), self->gap);
    if (call->value.data) {
        bl_num value = add_value(plan, bl_const(0), f, &self->val, y);
        value = add_value(plan, value, call->g, &self->fit, y);
        bl_assign(plan, call->value, bl_add_half_square(plan, value, pull, self->gap));
    }
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const meta_regression *self = problem->self;
    const bl_num lam = bl_const(self->options.lam);
    if (hvp.data)
        add_slope(problem->plan, hvp, bl_const(1), &self->fit, at.v, false,
                  BL_SUM(bl_times(lam, at.v)));
    if (cross.data)
        sum_tasks(problem->plan, self->options.tasks, cross, bl_scaled(-1, lam), at.v);
}

static bool descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps)
{
    const meta_regression *self = problem->self;
    if (!self->fit.gram.stored.data)
        return false;
    BL_RECORD(problem->plan, tasks_descend, {self->fit.gram.stored, self->fit.moment},
              {self->val.gram.stored, self->val.moment}, self->options.lam, x,
              {lanes[0], lanes[count - 1]}, count, steps, {self->gap, self->solved});
    return true;
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const meta_regression *self = problem->self;
    bl_plan *plan = problem->plan;
    const int64_t tasks = self->options.tasks;
    const bl_num lam = bl_const(self->options.lam), share = bl_const(1 / (double)tasks);
    const bl_vec solved = y.data ? y : self->solved;
    bl_combine(plan, bl_reshaped(self->gap, tasks),
               BL_SUM(bl_plus(bl_reshaped(self->fit.moment, tasks)), bl_times(lam, x)));
    bl_multiply_matrix(plan, solved, self->inverse, self->gap);
    if (value.data)
        bl_assign(plan, value, add_value(plan, bl_const(0), share, &self->val, solved));
    if (hypergradient.data) {
        add_slope(plan, self->gap, share, &self->val, solved, true, (bl_sum){0});
        sum_tasks(plan, tasks, hypergradient, lam,
                  bl_multiply_matrix(plan, self->solved, self->inverse, self->gap));
    }
}

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    static const bl_problem_ops ops = {
        .gradient = gradient, .second = second, .descend = descend, .exact = exact};
    const meta_options *o = options;
    const meta_regression self = {*o};
    problem->user_y_shape[0] = o->tasks;
    problem->user_y_shape[1] = o->d;
    return bl_example_load(problem, &ops, &self, sizeof self, o->d, o->tasks * o->d, err);
}

static bl_blocks draw_weights(bl_workshop *shop, const meta_options *o)
{
    const bl_blocks weights = bl_zeros(shop, o->tasks, o->d, 1);
    const bl_blocks shared = bl_uniform(shop, 1, o->d, 1);
    for (int64_t i = 0; shared.values && i < o->tasks * o->d; i++)
        weights.values[i] = shared.values[i % o->d];
    return bl_shaken(shop, weights, o->spread);
}

/* Gives the rows, and their Gram matrices in `gram`. */
static bl_blocks open_part(bl_workshop *shop, least_squares *part, const char *const keys[2],
                           int64_t count, bl_blocks weights, bl_blocks *gram)
{
    const meta_options *o = shop->problem->self;
    bl_plan *plan = shop->problem->plan;
    const bl_blocks rows = bl_given_matrix(shop, keys[0], bl_uniform(shop, o->tasks, count, o->d));
    const bl_blocks targets = bl_targets(shop, keys[1], rows, weights, o->noise);
    *gram = bl_inner_product(shop, rows, rows);
    if (o->d <= 2 * (o->n_fit + o->n_val))
        part->gram = bl_to_matrix(shop, *gram, true);
    part->rows = bl_to_matrix(shop, rows, count > o->d);
    part->targets = bl_to_vector(shop, targets);
    part->moment = bl_to_vector(shop, bl_inner_product(shop, rows, targets));
    part->residual = bl_vector_like(plan, part->targets);
    return rows;
}

static bl_status open_meta(bl_problem *problem, bl_error *err)
{
    meta_regression *self = problem->self;
    const meta_options *o = &self->options;
    bl_workshop shop = {problem, o->given, .by_block = true};
    const bl_blocks weights = draw_weights(&shop, o);
    bl_blocks fit_gram, val_gram;
    open_part(&shop, &self->fit, (const char *[]){"A", "b"}, o->n_fit, weights, &fit_gram);
    const bl_blocks c =
        open_part(&shop, &self->val, (const char *[]){"C", "e"}, o->n_val, weights, &val_gram);
    const bl_blocks hessian = bl_shifted(fit_gram, o->lam);
    const bl_blocks identity = bl_shifted(bl_zeros(&shop, o->tasks, o->d, o->d), 1);
    self->inverse = bl_to_matrix(&shop, bl_quotient(&shop, identity, hessian), true);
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
    constants->l_f = bl_spectrum_of(&shop, val_gram).most / (double)o->tasks;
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

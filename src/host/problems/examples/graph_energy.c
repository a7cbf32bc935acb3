/* The problem graph-energy: a linear layer Ax, smoothed over a grid, is fitted to targets b. */
#include "math/grid.h"
#include "problems/examples/data.h"

typedef struct {
    int64_t rows, cols, d;
    double lam, noise;
    const bl_node *given;
} graph_options;

#define OPTION(...) BL_OPTION(graph_options, __VA_ARGS__)

static const bl_option option_table[] = {
    {OPTION(rows, INT, "32", "rows of the grid"), .range = BL_FROM_TO(1, 1e9)},
    {OPTION(cols, INT, "32", "columns of the grid"), .range = BL_FROM_TO(1, 1e9)},
    {OPTION(d, INT, "8", "features of a node"), .range = BL_FROM_TO(1, 4096)},
    {OPTION(lam, REAL, "1", "the weight of smoothness"), .range = BL_AT_LEAST(0)},
    {OPTION(noise, REAL, "0.1", "noise in the targets"), .range = BL_AT_LEAST(0)},
    {OPTION(given, NODE, NULL, "the data themselves: A and b")},
    {0}};

typedef struct {
    graph_options options;
    bl_matrix a, response; /* y* = response x */
    bl_vec b;
    bl_vec layer, smoothed, error;
} graph_energy;

static void smooth(bl_plan *plan, const graph_options *o, bl_vec out, bl_vec in)
{
    BL_RECORD(plan, grid_smooth, o->rows, o->cols, o->lam, in, out);
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const graph_energy *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_vec y = call->y, layer = self->layer, smoothed = self->smoothed, error = self->error;
    if (!bl_is_zero(call->g) && !call->again)
        bl_multiply_matrix(plan, layer, self->a, call->x);
    if (!bl_is_zero(call->g) && (call->out_y.data || call->value.data))
        smooth(plan, &self->options, smoothed, y);
    if (call->out_y.data)
        bl_combine(plan, call->out_y,
                   BL_SUM(bl_times(call->f, y), bl_less(call->f, self->b),
                          bl_times(call->g, smoothed), bl_less(call->g, layer)));
    if (call->value.data) {
        bl_combine(plan, error, BL_SUM(bl_plus(y), bl_minus(self->b)));
        bl_combine(plan, smoothed, BL_SUM(bl_plus(smoothed), bl_minus(y)));
        const bl_num energy = bl_add(plan, bl_distance2(plan, layer, y), bl_dot(plan, y, smoothed));
        const bl_num g = bl_is_zero(call->g) ? call->g : bl_multiply(plan, call->g, energy);
        bl_assign(plan, call->value, bl_add_half_square(plan, bl_scaled(0.5, g), call->f, error));
    }
    if (call->out_x.data) {
        bl_combine(plan, error, BL_SUM(bl_times(call->g, layer), bl_less(call->g, y)));
        bl_multiply_matrix(plan, call->out_x, bl_transposed(self->a), error);
    }
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const graph_energy *self = problem->self;
    if (hvp.data)
        smooth(problem->plan, &self->options, hvp, at.v);
    if (cross.data) {
        bl_multiply_matrix(problem->plan, cross, bl_transposed(self->a), at.v);
        bl_combine(problem->plan, cross, BL_SUM(bl_minus(cross)));
    }
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const graph_energy *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_vec solved = bl_multiply_matrix(plan, y.data ? y : self->layer, self->response, x);
    bl_combine(plan, self->error, BL_SUM(bl_plus(solved), bl_minus(self->b)));
    if (value.data)
        bl_assign(plan, value, bl_scaled(0.5, bl_dot(plan, self->error, self->error)));
    if (hypergradient.data)
        bl_multiply_matrix(plan, hypergradient, bl_transposed(self->response), self->error);
}

static const bl_problem_ops ops = {.gradient = gradient, .second = second, .exact = exact};

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    const graph_options *o = options;
    return bl_example_load(problem, &ops, o, sizeof(graph_energy), o->d, o->rows * o->cols, err);
}

static double laplacian_at(const graph_options *o, const double *y, int64_t at)
{
    const int64_t cols = o->cols, row = at / cols, column = at % cols;
    return BL_GRID_PULL(y[at], y[at - (column > 0)], y[at + (column + 1 < cols)],
                        y[at - (row > 0) * cols], y[at + (row + 1 < o->rows) * cols]);
}

/* Conjugate gradients for one column, to rounding. `work` holds three vectors. */
static void solve_column(const graph_options *o, const double *side, double *solution, double *work)
{
    const int64_t nodes = o->rows * o->cols;
    double *residual = work, *direction = work + nodes, *image = work + 2 * nodes, norm2 = 0;
    for (int64_t i = 0; i < nodes; i++) {
        direction[i] = residual[i] = side[i * o->d];
        norm2 += residual[i] * residual[i];
    }
    for (const double goal = 1e-28 * norm2; norm2 > goal;) {
        double curvature = 0, next = 0;
        for (int64_t i = 0; i < nodes; i++) {
            image[i] = direction[i] + o->lam * laplacian_at(o, direction, i);
            curvature += direction[i] * image[i];
        }
        for (int64_t i = 0; i < nodes; i++) {
            solution[i * o->d] += norm2 / curvature * direction[i];
            residual[i] -= norm2 / curvature * image[i];
            next += residual[i] * residual[i];
        }
        for (int64_t i = 0; i < nodes; i++)
            direction[i] = residual[i] + next / norm2 * direction[i];
        norm2 = next;
    }
}

static bl_status open_graph(bl_problem *problem, bl_error *err)
{
    graph_energy *self = problem->self;
    const graph_options *o = &self->options;
    const int64_t nodes = problem->y_length;
    bl_workshop shop = {problem, o->given};
    const bl_blocks a = bl_given_matrix(&shop, "A", bl_uniform(&shop, 1, nodes, o->d));
    const bl_blocks response = bl_zeros(&shop, 1, nodes, o->d), work = bl_zeros(&shop, 1, 3, nodes);
    for (int64_t column = 0; work.values && column < o->d; column++)
        solve_column(o, a.values + column, response.values + column, work.values);
    const bl_blocks truth = bl_uniform(&shop, 1, o->d, 1);
    self->a = bl_to_matrix(&shop, a);
    self->response = bl_to_matrix(&shop, response);
    self->b = bl_targets(&shop, "b", response, truth, o->noise);
    self->layer = bl_vector_like(problem->plan, self->b);
    self->smoothed = bl_vector_like(problem->plan, self->b);
    self->error = bl_vector_like(problem->plan, self->b);

    const bl_spectrum upper = bl_spectrum_of(&shop, bl_inner_product(&shop, response, response));
    bl_constants *constants = &problem->constants;
    constants->mu_y = constants->l_f = 1;
    constants->l_yy =
        1 + o->lam * (4 + 2 * cos(M_PI / (double)o->rows) + 2 * cos(M_PI / (double)o->cols));
    constants->mu_upper = upper.least;
    constants->l_upper = upper.most;
    return bl_workshop_close(&shop, err);
}

static const bl_problem_type graph_energy_type = {
    "graph-energy",
    "a graph network layer defined by an energy, with a closed-form answer",
    {sizeof(graph_options), {option_table}},
    .precision = BL_DOUBLE,
    .one_agent = true,
    .load = load,
    .open = open_graph};
BL_REGISTER_PROBLEM(graph_energy_type);

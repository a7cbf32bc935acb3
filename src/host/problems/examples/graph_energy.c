/* The problem graph-energy: a linear layer Ax, smoothed over a grid, is fitted to targets b. */
#include "math/grid.h"
#include "problems/examples/layer.h"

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

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    const graph_options *o = options;
    const bl_layer_example graph = {
        o,
        {.f = {.anchor = 1}, .g = {.follow = 1}, .smoothing = o->lam, .columns = o->cols},
        .reach = 1,
        .gain = 1};
    return bl_layer_load(problem, graph, o->d, o->rows * o->cols, err);
}

/* out = y + lam times the Laplacian of y. */
static void smooth(const graph_options *o, const double *y, double *out)
{
    const int64_t cols = o->cols;
    for (int64_t row = 0, at = 0; row < o->rows; row++)
        for (int64_t column = 0; column < cols; column++, at++)
            out[at] =
                y[at] + o->lam * BL_GRID_PULL(y[at], y[at - (column > 0)],
                                              y[at + (column + 1 < cols)], y[at - (row > 0) * cols],
                                              y[at + (row + 1 < o->rows) * cols]);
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
        smooth(o, direction, image);
        for (int64_t i = 0; i < nodes; i++)
            curvature += direction[i] * image[i];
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
    bl_layer_example *self = problem->self;
    const graph_options *o = self->options;
    const int64_t nodes = problem->y_length;
    bl_workshop shop = {problem, o->given};
    const bl_blocks a = bl_given_matrix(&shop, "A", bl_uniform(&shop, 1, nodes, o->d));
    const bl_blocks response = bl_zeros(&shop, 1, nodes, o->d), work = bl_zeros(&shop, 1, 3, nodes);
    for (int64_t column = 0; work.values && column < o->d; column++)
        solve_column(o, a.values + column, response.values + column, work.values);
    bl_layer_open(&shop, a, response, o->noise);
    const bl_blocks links = bl_zeros(&shop, 1, nodes + 1, 1);
    for (int64_t i = 0; links.values && i < nodes; i++)
        links.values[i] = i % o->cols > 0;
    self->layer.links = bl_to_vector(&shop, links);

    bl_constants *constants = &problem->constants;
    constants->mu_y = constants->l_f = 1;
    constants->l_yy =
        1 + o->lam * (4 + 2 * cos(M_PI / (double)o->rows) + 2 * cos(M_PI / (double)o->cols));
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

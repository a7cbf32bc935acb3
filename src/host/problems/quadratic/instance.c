#include "problems/quadratic/instance.h"

#include "core/lapack.h"
#include "math/random.h"

#include <inttypes.h>
#include <string.h>

enum { A, B, SMALL_B, C, D, ARRAYS };

/* Where the agents' terms come from: given arrays, or else draws around a common row. */
typedef struct {
    const bl_quadratic_instance *instance;
    const double *given[ARRAYS];
    bl_stream stream;
    double het;
    double *common, *root;
} source;

static void lay_out(bl_quadratic_instance *instance, int64_t p, int64_t q, double reg)
{
    bl_quadratic *shape = &instance->shape;
    *shape = (bl_quadratic){.p = p, .q = q, .bundle = 1, .a = 0, .coupling = q * q, .reg = reg};
    shape->b = shape->coupling + q * p;
    shape->c = shape->b + q;
    shape->d = shape->c + q;
    shape->rest = shape->d + p;
    instance->row_length = shape->rest + 1;
}

static void transpose(const double *in, int64_t rows, int64_t columns, double *out)
{
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            out[j * rows + i] = in[i * columns + j];
}

static double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* out = shift I + scale M M^T. */
static void gram(const double *m, int64_t rows, int64_t columns, double scale, double shift,
                 double *out)
{
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j <= i; j++)
            out[i * rows + j] = out[j * rows + i] =
                scale * dot(m + i * columns, m + j * columns, columns) + (i == j ? shift : 0);
}

static bl_status check_symmetry(const bl_node *node, const double *a, int64_t agents, int64_t q,
                                bl_error *err)
{
    for (int64_t agent = 0; agent < agents; agent++, a += q * q)
        for (int64_t i = 0; i < q; i++)
            for (int64_t j = 0; j < i; j++)
                if (fabs(a[i * q + j] - a[j * q + i]) > 1e-9 * fabs(a[i * q + i] + a[j * q + j]))
                    return bl_node_fail(node->items[agent], err,
                                        "A of agent %" PRId64 " is not symmetric", agent);
    return BL_OK;
}

static bl_status read_given(bl_problem *problem, const bl_node *given, source *from, int64_t *p,
                            int64_t *q, bl_error *err)
{
    static const char *const names[] = {"A", "B", "b", "c", "d"};
    static const int order[] = {B, A, SMALL_B, C, D}; /* B tells both sizes */
    const int64_t agents = problem->context.agents.total;
    *p = *q = 0;
    for (int i = 0; i < ARRAYS; i++) {
        const int array = order[i];
        const bl_node *node = bl_node_find(given, names[array]);
        if (!node || given->count != ARRAYS)
            return bl_node_fail(given, err, "`given` must hold A, B, b, c and d, and nothing else");
        if (node->count != agents)
            return bl_node_fail(node, err,
                                "%s needs an entry for each agent: it has %" PRId64
                                ", and agents is %" PRId64,
                                names[array], node->count, agents);
        int64_t shape[] = {agents, array == D ? *p : *q, array == A ? *q : *p};
        double *values;
        BL_TRY(bl_node_numbers(&problem->pool, node, array <= B ? 3 : 2, shape, &values, err));
        from->given[array] = values;
        if (array == B) {
            *q = shape[1];
            *p = shape[2];
        }
    }
    return check_symmetry(bl_node_find(given, "A"), from->given[A], agents, *q, err);
}

static void copy_terms(const source *from, int64_t agent, double *row)
{
    const bl_quadratic *shape = &from->instance->shape;
    const int64_t starts[] = {shape->a, shape->coupling, shape->b, shape->c, shape->d, shape->rest};
    for (int array = 0; array < ARRAYS; array++) {
        const int64_t size = starts[array + 1] - starts[array];
        memcpy(row + starts[array], from->given[array] + agent * size, (size_t)size * sizeof *row);
    }
}

static void draw_terms(const source *from, int64_t agent, double *row)
{
    const bl_quadratic *shape = &from->instance->shape;
    const int64_t q = shape->q;
    for (int64_t i = 0; i < shape->rest; i++)
        row[i] = from->common[i] +
                 from->het * bl_random_normal(from->stream, (uint64_t)agent + 1, (uint64_t)i);
    for (int64_t i = shape->coupling; i < shape->b; i++)
        row[i] /= sqrt((double)shape->p);
    memcpy(from->root, row + shape->a, (size_t)(q * q) * sizeof *row);
    gram(from->root, q, q, 1 / ((double)q * (1 + from->het * from->het)), 1, row + shape->a);
}

/* f at x = 0 and y = 0, without its `rest`. */
static double upper_at_origin(const bl_quadratic *shape, const double *row)
{
    const double *c = row + shape->c, *d = row + shape->d;
    return (dot(c, c, shape->q) + shape->reg * dot(d, d, shape->p)) / 2;
}

static void hold(const bl_quadratic_instance *instance, int64_t place, const double *row)
{
    const int64_t bundle = instance->bundle, lane = place % bundle;
    double *terms = instance->agents + (place - lane) * instance->row_length + lane;
    for (int64_t i = 0; i < instance->row_length; i++)
        terms[i * bundle] = row[i];
}

static void fill_rows(bl_quadratic_instance *instance, const source *from, bl_agents agents)
{
    const bl_quadratic *shape = &instance->shape;
    double *mean = instance->mean, upper = 0;
    for (int64_t agent = 0; agent < agents.total; agent++) {
        double *row = instance->solved;
        (from->given[A] ? copy_terms : draw_terms)(from, agent, row);
        for (int64_t i = 0; i < instance->row_length; i++)
            mean[i] += row[i];
        upper += upper_at_origin(shape, row);
        if (agent >= agents.first && agent < agents.first + agents.count)
            hold(instance, agent - agents.first, row);
    }
    for (int64_t i = 0; i < instance->row_length; i++)
        mean[i] /= (double)agents.total;
    mean[shape->rest] = upper / (double)agents.total - upper_at_origin(shape, mean);
}

/* With G = A^-1 B and y0 = A^-1 b, x* solves (G^T G + reg I) x = G^T (c - y0) + reg d. */
static bl_status solve(bl_problem *problem, const bl_quadratic_instance *instance, bl_error *err)
{
    const bl_quadratic *shape = &instance->shape;
    const int64_t p = shape->p, q = shape->q;
    const double *mean = instance->mean;
    double *solved = memcpy(instance->solved, mean, (size_t)instance->row_length * sizeof *mean);
    double *hessian = BL_NEW(&problem->pool, double, (p + q) * (p + 1));
    if (!hessian)
        return bl_pool_fail(&problem->pool, "the quadratic problem", err);
    double *lower = hessian + p * p, *upper = lower + q, *g_by_x = upper + p;

    BL_TRY(bl_symmetric_eigenvalues(q, mean + shape->a, lower, err));
    if (lower[0] <= 0)
        return bl_fail(err, BL_ERR_CONFIG,
                       "the mean of A over the agents is not positive definite");
    transpose(mean + shape->coupling, q, p, g_by_x);
    BL_TRY(bl_solve_linear(q, mean + shape->a, p, g_by_x, err));
    BL_TRY(bl_solve_linear(q, mean + shape->a, 1, solved + shape->b, err));
    transpose(g_by_x, p, q, solved + shape->coupling);
    gram(g_by_x, p, q, 1, shape->reg, hessian);
    for (int64_t j = 0; j < p; j++)
        instance->solution[j] = shape->reg * mean[shape->d + j] +
                                dot(g_by_x + j * q, mean + shape->c, q) -
                                dot(g_by_x + j * q, solved + shape->b, q);
    BL_TRY(bl_solve_linear(p, hessian, 1, instance->solution, err));
    BL_TRY(bl_symmetric_eigenvalues(p, hessian, upper, err));

    bl_constants *constants = &problem->constants;
    constants->mu_y = lower[0];
    constants->l_yy = lower[q - 1];
    constants->kappa = lower[q - 1] / lower[0];
    constants->l_f = fmax(1, shape->reg);
    constants->mu_upper = upper[0];
    constants->l_upper = upper[p - 1];
    constants->rho_upper = 0;
    return BL_OK;
}

bl_status bl_quadratic_make(bl_problem *problem, const bl_quadratic_options *options,
                            bl_quadratic_instance *out, bl_error *err)
{
    bl_pool *pool = &problem->pool;
    source from = {.instance = out,
                   .stream = {problem->context.seed, BL_PURPOSE('q', 'u', 'a', 'd')},
                   .het = options->het};
    int64_t p = options->p, q = options->q;
    if (options->given)
        BL_TRY(read_given(problem, options->given, &from, &p, &q, err));
    lay_out(out, p, q, options->reg);
    const bl_agents agents = problem->context.agents;
    const bool bundled =
        bl_max_int(p, q) <= BL_QUADRATIC_SHORT && agents.total >= BL_QUADRATIC_BUNDLE;
    out->bundle = bundled ? BL_QUADRATIC_BUNDLE : 1;

    out->agents = BL_NEW(pool, double, bl_round_up(agents.count, out->bundle) * out->row_length);
    out->mean = BL_NEW(pool, double, 4 * out->row_length + p);
    if (!out->agents || !out->mean)
        return bl_pool_fail(pool, "the quadratic problem", err);
    out->solved = out->mean + out->row_length;
    from.common = out->solved + out->row_length;
    from.root = from.common + out->row_length;
    out->solution = from.root + out->row_length;
    for (int64_t i = 0; i < out->shape.rest; i++)
        from.common[i] = bl_random_normal(from.stream, 0, (uint64_t)i);
    fill_rows(out, &from, agents);
    return solve(problem, out, err);
}

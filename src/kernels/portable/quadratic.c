/* The oracles of the quadratic problem. A wide holds neighbouring entries of one agent or, where
 * the terms are bundled, the same entry of neighbouring agents. */
#include "math/matrix.h"

/* bl_row for a vector that is known to be there. */
BL_DEVICE_FUNCTION const real *input_row(bl_vec vec, int64_t agent)
{
    return (const real *)vec.data + agent * vec.stride;
}

BL_DEVICE_FUNCTION const real *terms_of(const bl_quadratic *problem, int64_t agent)
{
    return problem->bundle == 1 ? input_row(problem->terms, agent)
                                : input_row(problem->terms, agent / BL_QUADRATIC_BUNDLE) +
                                      agent % BL_QUADRATIC_BUNDLE;
}

typedef struct {
    bool bundled;
    const real *terms, *x, *y, *v;
    wide f, f_in_y, g, pull;
} operands;

/* Wide number `i` of a vector, and of the terms from `first` on. */
BL_DEVICE_FUNCTION wide entry(const operands *in, const real *vector, int64_t length, int64_t i)
{
    return matrix_load(vector + i * BL_WIDE, in->bundled ? (int64_t)BL_WIDE : length - i * BL_WIDE);
}

BL_DEVICE_FUNCTION wide term(const operands *in, int64_t first, int64_t length, int64_t i)
{
    return in->bundled ? wide_load(in->terms + (first + i) * BL_QUADRATIC_BUNDLE)
                       : entry(in, in->terms + first, length, i);
}

/* Wide number `i` of the product of the q x `columns` matrix at `first` with a vector, or of its
 * transpose. */
BL_FUSED_FUNCTION wide product(const operands *in, int64_t first, int64_t q, int64_t columns,
                               bool transposed, const real *vector, int64_t i)
{
    wide sums[BL_PIECE_WIDES] = {wide_of(0)};
    const matrix_view matrix = {in->terms + first, q, columns, columns};
    if (in->bundled)
        for (int64_t k = 0; k < BL_QUADRATIC_SHORT && k < (transposed ? q : columns); k++)
            *sums += wide_load(vector + k * BL_WIDE) *
                     term(in, first, 0, transposed ? k * columns + i : i * columns + k);
    else if (transposed)
        matrix_blend_wides(matrix, vector, i * BL_WIDE, 1,
                           bl_min_int(BL_WIDE, columns - i * BL_WIDE), sums);
    else
        return matrix_dots(matrix, vector, i * BL_WIDE);
    return *sums;
}

enum { IN_X, IN_Y, IN_V, OUTPUTS };

/* Wide number `i` of an output. */
BL_FUSED_FUNCTION wide answer(const bl_quadratic *problem, const operands *in, int output,
                              int64_t i)
{
    const int64_t p = problem->p, q = problem->q;
    if (output == IN_X)
        return in->f * (real)problem->reg * (entry(in, in->x, p, i) - term(in, problem->d, p, i)) +
               in->pull * product(in, problem->coupling, q, p, true, in->v, i);
    const wide fy = entry(in, in->y, q, i) - term(in, problem->c, q, i);
    if (output == IN_V)
        return product(in, problem->a, q, q, true, in->v, i) - in->f * fy;
    const wide gy = product(in, problem->a, q, q, true, in->y, i) -
                    product(in, problem->coupling, q, p, false, in->x, i) -
                    term(in, problem->b, q, i);
    return in->f_in_y * fy + in->g * gy;
}

BL_FUSED_FUNCTION void answer_agent(const bl_quadratic_args *args, const operands *in,
                                    int64_t agent, int output, bl_vec out)
{
    if (!out.data)
        return;
    wide squares = wide_of(0);
    BL_EACH (i, bl_div_up(out.length, BL_WIDE)) {
        const wide value = answer(&args->problem, in, output, i);
        matrix_store(bl_row(out, agent) + i * BL_WIDE, value, out.length - i * BL_WIDE);
        squares += value * value;
    }
    if (!args->norm2[output].data)
        return;
    const double norm2 = bl_team_sum(bl_sum_of_lanes(squares));
    if (bl_team_leads())
        args->norm2[output].data[agent] = norm2;
}

BL_TEAM(agent_team, bl_quadratic_args)
{
    const operands in = {false,
                         terms_of(&args->problem, team),
                         input_row(args->at.x, team),
                         input_row(args->at.y, team),
                         input_row(args->at.v.data ? args->at.v : args->at.y, team),
                         wide_of((real)bl_num_at(args->f, team)),
                         wide_of((real)bl_num_at(args->f_in_y, team)),
                         wide_of((real)bl_num_at(args->g, team)),
                         wide_of((real)bl_num_at(args->pull, team))};
    answer_agent(args, &in, team, IN_X, args->out.x);
    answer_agent(args, &in, team, IN_Y, args->out.y);
    answer_agent(args, &in, team, IN_V, args->out.v);
}

/* The wides of a short vector. */
typedef real short_vector[BL_QUADRATIC_SHORT * BL_WIDE];

BL_DEVICE_FUNCTION wide number_by_lane(bl_num num, int64_t first)
{
    if (num.rows <= 1)
        return wide_of((real)bl_num_at(num, 0));
    real lanes[BL_WIDE];
    for (int64_t lane = 0; lane < BL_WIDE; lane++)
        lanes[lane] = (real)bl_num_at(num, bl_min_int(first + lane, num.rows - 1));
    return wide_load(lanes);
}

BL_FUSED_FUNCTION void answer_agents(const bl_quadratic_args *args, const operands *in,
                                     int64_t first, int output, const bl_vec *out)
{
    if (!out->data)
        return;
    short_vector values;
    wide squares = wide_of(0);
    for (int64_t i = 0; i < out->length; i++) {
        const wide value = answer(&args->problem, in, output, i);
        wide_store(values + i * BL_WIDE, value);
        squares += value * value;
    }
    bl_lanes_to_rows(out, first, values);
    double *norm2 = args->norm2[output].data;
    real by_lane[BL_WIDE];
    wide_store(by_lane, squares);
    for (int64_t lane = 0; norm2 && lane < bl_min_int(BL_WIDE, out->rows - first); lane++)
        norm2[first + lane] = by_lane[lane];
}

BL_ITEM(bundle_item, bl_quadratic_args)
{
    const int64_t first = item * BL_WIDE;
    short_vector x, y, v;
    bl_rows_to_lanes(x, &args->at.x, first);
    bl_rows_to_lanes(y, &args->at.y, first);
    bl_rows_to_lanes(v, &args->at.v, first);
    const operands in = {true,
                         terms_of(&args->problem, first),
                         x,
                         y,
                         args->at.v.data ? v : y,
                         number_by_lane(args->f, first),
                         number_by_lane(args->f_in_y, first),
                         number_by_lane(args->g, first),
                         number_by_lane(args->pull, first)};
    answer_agents(args, &in, first, IN_X, &args->out.x);
    answer_agents(args, &in, first, IN_Y, &args->out.y);
    answer_agents(args, &in, first, IN_V, &args->out.v);
}

BL_KERNEL(quadratic)
{
    const int64_t agents = args->at.y.rows, terms = args->problem.rest;
    if (args->problem.bundle > 1)
        BL_RUN_ITEMS(bundle_item, args, bl_div_up(agents, BL_WIDE), 4 * terms);
    else
        BL_RUN_TEAMS(agent_team, args, agents, 2 * terms);
}

BL_TEAM(value_team, bl_quadratic_value_args)
{
    const bl_quadratic *problem = &args->problem;
    const int64_t p = problem->p, q = problem->q;
    const real *terms = terms_of(problem, team);
    const int64_t apart = problem->bundle;
    const real *x = input_row(args->x, team), *y = input_row(args->y, team);
    double upper = 0, lower = 0;
    BL_EACH (i, q) {
        double slope = -terms[(problem->b + i) * apart];
        for (int64_t j = 0; j < q; j++)
            slope += 0.5 * terms[(problem->a + i * q + j) * apart] * y[j];
        for (int64_t j = 0; j < p; j++)
            slope -= (double)terms[(problem->coupling + i * p + j) * apart] * x[j];
        const double miss = (double)y[i] - terms[(problem->c + i) * apart];
        lower += y[i] * slope;
        upper += miss * miss / 2;
    }
    BL_EACH (j, p) {
        const double miss = (double)x[j] - terms[(problem->d + j) * apart];
        upper += problem->reg * miss * miss / 2;
    }
    const double f = bl_num_at(args->f, team);
    const double sum = bl_team_sum(f * upper + bl_num_at(args->g, team) * lower);
    if (bl_team_leads())
        args->out.data[team] = sum + f * terms[problem->rest * apart];
}

BL_KERNEL(quadratic_value)
{
    BL_RUN_TEAMS(value_team, args, args->y.rows, 2 * args->problem.rest);
}

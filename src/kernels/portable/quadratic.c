/* The oracles of the quadratic problem, with a team for each agent. */
#include "math/lanes.h"

/* bl_row for a vector that is known to be there. */
BL_DEVICE_FUNCTION const real *input_row(bl_vec vec, int64_t agent)
{
    return (const real *)vec.data + agent * vec.stride;
}

/* The columns [first, first + count) of weights^T matrix, for a matrix of rows x columns. */
BL_DEVICE_FUNCTION wide product(const real *matrix, const real *weights, int64_t rows,
                                int64_t columns, int64_t first, int64_t count)
{
    wide sum = wide_of(0);
    for (int64_t row = 0; row < rows; row++)
        sum += weights[row] * wide_load_part(matrix + row * columns + first, count);
    return sum;
}

BL_DEVICE_FUNCTION wide difference(const real *a, const real *b, int64_t first, int64_t count)
{
    return wide_load_part(a + first, count) - wide_load_part(b + first, count);
}

/* Stores part of an agent's output, and gives its squared norm. */
BL_DEVICE_FUNCTION double put(bl_vec out, int64_t agent, wide value, int64_t first, int64_t count)
{
    wide_store_part(bl_row(out, agent) + first, value, count);
    return bl_sum_of_lanes(value * value);
}

BL_DEVICE_FUNCTION void store_norm2(bl_num out, int64_t agent, double part)
{
    if (!out.data)
        return;
    const double sum = bl_team_sum(part);
    if (bl_team_leads())
        out.data[agent] = sum;
}

BL_DEVICE_FUNCTION void x_output(const bl_quadratic_args *args, int64_t agent)
{
    const bl_quadratic *problem = &args->problem;
    const int64_t p = problem->p;
    const real *terms = input_row(problem->terms, agent);
    const real f = (real)(problem->reg * bl_num_at(args->f, agent));
    const real pull = (real)bl_num_at(args->pull, agent);
    double norm2 = 0;
    BL_EACH (i, bl_div_up(p, BL_WIDE)) {
        const int64_t first = i * BL_WIDE, count = bl_min_int(BL_WIDE, p - first);
        const wide fx = difference(input_row(args->at.x, agent), terms + problem->d, first, count);
        const wide pulled = product(terms + problem->b_by_y, input_row(args->pulled, agent),
                                    problem->q, p, first, count);
        norm2 += put(args->out.x, agent, f * fx + pull * pulled, first, count);
    }
    store_norm2(args->norm2[0], agent, norm2);
}

BL_DEVICE_FUNCTION void y_and_v_outputs(const bl_quadratic_args *args, int64_t agent)
{
    const bl_quadratic *problem = &args->problem;
    const int64_t p = problem->p, q = problem->q;
    const real *terms = input_row(problem->terms, agent), *a = terms + problem->a;
    const real *x = input_row(args->at.x, agent), *y = input_row(args->at.y, agent);
    double y_norm2 = 0, v_norm2 = 0;
    BL_EACH (i, bl_div_up(q, BL_WIDE)) {
        const int64_t first = i * BL_WIDE, count = bl_min_int(BL_WIDE, q - first);
        const wide fy = difference(y, terms + problem->c, first, count);
        if (args->out.y.data) {
            const wide gy = product(a, y, q, q, first, count) -
                            product(terms + problem->b_by_x, x, p, q, first, count) -
                            wide_load_part(terms + problem->b + first, count);
            const wide sum =
                (real)bl_num_at(args->f_in_y, agent) * fy + (real)bl_num_at(args->g, agent) * gy;
            y_norm2 += put(args->out.y, agent, sum, first, count);
        }
        if (args->out.v.data) {
            const wide hvp = product(a, input_row(args->at.v, agent), q, q, first, count);
            const wide dv = hvp - (real)bl_num_at(args->f, agent) * fy;
            v_norm2 += put(args->out.v, agent, dv, first, count);
        }
    }
    store_norm2(args->norm2[1], agent, y_norm2);
    store_norm2(args->norm2[2], agent, v_norm2);
}

BL_TEAM(quadratic_team, bl_quadratic_args)
{
    if (args->out.x.data)
        x_output(args, team);
    y_and_v_outputs(args, team);
}

BL_KERNEL(quadratic)
{
    BL_RUN_TEAMS(quadratic_team, args, args->at.y.rows, 2 * args->problem.terms.length);
}

BL_TEAM(value_team, bl_quadratic_value_args)
{
    const bl_quadratic *problem = &args->problem;
    const int64_t p = problem->p, q = problem->q;
    const real *terms = input_row(problem->terms, team);
    const real *x = input_row(args->x, team), *y = input_row(args->y, team);
    double upper = 0, lower = 0;
    BL_EACH (i, q) {
        double slope = -terms[problem->b + i];
        for (int64_t j = 0; j < q; j++)
            slope += 0.5 * terms[problem->a + i * q + j] * y[j];
        for (int64_t j = 0; j < p; j++)
            slope -= (double)terms[problem->b_by_y + i * p + j] * x[j];
        const double miss = (double)y[i] - terms[problem->c + i];
        lower += y[i] * slope;
        upper += miss * miss / 2;
    }
    BL_EACH (j, p) {
        const double miss = (double)x[j] - terms[problem->d + j];
        upper += problem->reg * miss * miss / 2;
    }
    const double f = bl_num_at(args->f, team);
    const double sum = bl_team_sum(f * upper + bl_num_at(args->g, team) * lower);
    if (bl_team_leads())
        args->out.data[team] = sum + f * terms[problem->rest];
}

BL_KERNEL(quadratic_value)
{
    BL_RUN_TEAMS(value_team, args, args->y.rows, 2 * args->problem.terms.length);
}

/* A problem's life, and the way between its stored layout and the user's. */
#include "problems/problem.h"

#include <stdlib.h>
#include <string.h>

BL_REGISTRY(bl_problems, bl_problem_type);

const bl_problem_type *const *bl_problem_types(int64_t *count)
{
    *count = bl_problems_end - bl_problems_begin;
    return bl_problems_begin;
}

bl_status bl_problem_load(const bl_problem_type *type, const void *options,
                          const bl_problem_context *context, bl_problem **out, bl_error *err)
{
    *out = NULL;
    if (type->one_agent && context->agents.total > 1)
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s has no data to share among agents: leave out the network section",
                       type->name);
    bl_problem *problem = malloc(sizeof *problem);
    if (!problem)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to load %s", type->name);
    *problem = (bl_problem){.type = type,
                            .context = *context,
                            .constants = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}};
    const bl_status status = type->load(problem, options, err);
    if (status == BL_OK)
        *out = problem;
    else
        bl_problem_free(problem);
    return status;
}

bl_status bl_problem_open(bl_problem *problem, bl_plan *plan, bl_error *err)
{
    problem->plan = plan;
    return problem->type->open(problem, err);
}

void bl_problem_free(bl_problem *problem)
{
    if (!problem)
        return;
    if (problem->type->close)
        problem->type->close(problem);
    bl_pool_clear(&problem->pool);
    free(problem);
}

bl_num bl_problem_mean(bl_problem *problem, bl_num num)
{
    return bl_ranks_mean(problem->plan, problem->context.ranks, problem->context.agents,
                         bl_mean(problem->plan, num));
}

static int64_t stored_length(const bl_problem *problem, bl_space space)
{
    return space == BL_SPACE_X ? problem->x_length : problem->y_length;
}

bl_vec bl_problem_vector(bl_problem *problem, bl_space space, int64_t rows)
{
    return bl_vector(problem->plan, rows, stored_length(problem, space));
}

int64_t bl_user_length(const bl_problem *problem, bl_space space)
{
    const int64_t length = space == BL_SPACE_X
                               ? problem->user_x_length
                               : problem->user_y_shape[0] * bl_max_int(problem->user_y_shape[1], 1);
    return length > 0 ? length : stored_length(problem, space);
}

static double *staging(bl_problem *problem, int64_t count)
{
    double *values = BL_NEW(&problem->pool, double, count);
    if (!values)
        bl_plan_fail(problem->plan, BL_ERR_MEMORY, "no memory to copy a point: it needs %.0f bytes",
                     problem->pool.refused_bytes);
    return values;
}

bl_status bl_problem_read(bl_problem *problem, bl_space space, bl_vec vec, double *user,
                          bl_error *err)
{
    if (!problem->ops->to_user)
        return bl_read_vector(problem->plan, vec, user, err);
    double *stored = staging(problem, vec.rows * vec.length);
    const bl_status status = bl_read_vector(problem->plan, vec, stored, err);
    for (int64_t row = 0; row < vec.rows && status == BL_OK; row++)
        problem->ops->to_user(problem, space, stored + row * vec.length,
                              user + row * bl_user_length(problem, space));
    bl_pool_drop(&problem->pool, stored);
    return status;
}

void bl_problem_write(bl_problem *problem, bl_space space, bl_vec vec, const double *user)
{
    if (!problem->ops->from_user) {
        bl_write_vector(problem->plan, vec, user);
        return;
    }
    double *stored = staging(problem, vec.rows * vec.length);
    if (!stored)
        return;
    for (int64_t row = 0; row < vec.rows; row++)
        problem->ops->from_user(problem, space, user + row * bl_user_length(problem, space),
                                stored + row * vec.length);
    bl_write_vector(problem->plan, vec, stored);
    bl_pool_drop(&problem->pool, stored);
}

bl_vec bl_problem_start(bl_problem *problem, int64_t rows)
{
    const bl_vec x = bl_problem_vector(problem, BL_SPACE_X, rows);
    const int64_t length = bl_user_length(problem, BL_SPACE_X);
    double *user = x.data && problem->ops->start ? staging(problem, rows * length) : NULL;
    if (user) {
        problem->ops->start(problem, user);
        for (int64_t row = 1; row < rows; row++)
            memcpy(user + row * length, user, (size_t)length * sizeof *user);
        bl_problem_write(problem, BL_SPACE_X, x, user);
        bl_pool_drop(&problem->pool, user);
    }
    return x;
}

/* A problem in C: f = (y - target)^2 / 2 and g = (y - x)^2 / 2, whose solution is x = target.
 *
 *     cc -O2 -shared -fPIC -I../include problem.c -o problem.so
 *     bilevel check problem.yaml
 *     bilevel run problem.yaml
 */
#include <bilevel/plugin.h>

enum { TARGET, X0 };

static const bl_user_option options[] = {
    [TARGET] = {"target", BL_USER_REAL, "1", "where f wants y"},
    [X0] = {"x0", BL_USER_REAL, "3", "the first x"},
    {0},
};

static bl_status upper(void *self, const bl_query *query, bl_error *err)
{
    (void)err;
    const bl_user_value *values = self;
    const double gap = query->y[0] - values[TARGET].real;
    query->value[0] = gap * gap / 2;
    query->out_y[0] = gap;
    return BL_OK;
}

static bl_status lower(void *self, const bl_query *query, bl_error *err)
{
    (void)self, (void)err;
    const double gap = query->y[0] - query->x[0];
    query->value[0] = gap * gap / 2;
    query->out_x[0] = -gap;
    query->out_y[0] = gap;
    return BL_OK;
}

static bl_status open_problem(bl_user_problem *problem, bl_error *err)
{
    (void)err;
    problem->self = (void *)problem->options;
    problem->x_length = problem->y_length = 1;
    problem->x0 = &problem->options[X0].real;
    problem->upper = upper;
    problem->lower = lower;
    return BL_OK;
}

const bl_plugin bilevel_problem = {.version = BL_API_VERSION,
                                   .name = "follow",
                                   .help = "y follows x, and should reach a target",
                                   .options = options,
                                   .open_problem = open_problem,
                                   .concurrent = true};

/* A problem whose losses are both quadratic, so that its solution is known. */
#include "problems/quadratic/instance.h"

typedef struct {
    bl_quadratic_instance instance;
    bl_quadratic agents, mean, solved; /* on the device */
    bl_vec solution;
} quadratic;

static bl_quadratic terms_for(const bl_problem *problem, bl_vec y)
{
    const quadratic *self = problem->self;
    return bl_asks_for_mean(problem, y) && problem->context.agents.total > 1 ? self->mean
                                                                             : self->agents;
}

static void record_gradient(bl_plan *plan, bl_quadratic terms, const bl_gradient_call *call)
{
    if (call->out_x.data || call->out_y.data)
        BL_RECORD(plan, quadratic, .problem = terms, .at = {call->x, call->y},
                  .out = {call->out_x, call->out_y}, .f = call->f, .f_in_y = call->f, .g = call->g,
                  .pull = bl_scaled(-1, call->g));
    if (call->value.data)
        BL_RECORD(plan, quadratic_value, .problem = terms, .x = call->x, .y = call->y, .f = call->f,
                  .g = call->g, .out = call->value);
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    record_gradient(problem->plan, terms_for(problem, call->y), call);
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    BL_RECORD(problem->plan, quadratic, .problem = terms_for(problem, at.y), .at = at,
              .out = {.x = cross, .v = hvp}, .pull = bl_const(-1));
}

static bool directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    const bl_num one = bl_const(1);
    BL_RECORD(problem->plan, quadratic, .problem = terms_for(problem, at.y), .at = at, .out = d,
              .f = one, .g = one, .pull = one, .norm2 = {norm2[0], norm2[1], norm2[2]});
    return true;
}

/* y* = G x + y0 is minus the gy of the solved terms at y = 0, and grad F = fx + G^T fy. */
static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const quadratic *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num one = bl_const(1);
    const bl_vec zero = bl_problem_vector(problem, BL_SPACE_Y, 1), fy = bl_vector_like(plan, zero);
    if (!y.data)
        y = bl_vector_like(plan, zero);
    record_gradient(plan, self->solved,
                    &(bl_gradient_call){.g = bl_const(-1), .x = x, .y = zero, .out_y = y});
    record_gradient(plan, self->mean,
                    &(bl_gradient_call){.f = one, .x = x, .y = y, .out_y = fy, .value = value});
    if (hypergradient.data)
        BL_RECORD(plan, quadratic, .problem = self->solved, .at = {x, y, fy},
                  .out = {.x = hypergradient}, .f = one, .pull = one);
}

static void measure(bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    const quadratic *self = problem->self;
    bl_plan *plan = problem->plan;
    bl_publish(plan, metrics, "x_error", bl_sqrt(plan, bl_distance2(plan, at.x, self->solution)));
}

static const bl_problem_ops ops = {.gradient = gradient,
                                   .second = second,
                                   .directions = directions,
                                   .exact = exact,
                                   .measure = measure};

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    quadratic *self = problem->self = BL_NEW(&problem->pool, quadratic, 1);
    if (!self)
        return bl_pool_fail(&problem->pool, "the quadratic problem", err);
    BL_TRY(bl_quadratic_make(problem, options, &self->instance, err));
    problem->ops = &ops;
    problem->x_length = self->instance.shape.p;
    problem->y_length = self->instance.shape.q;
    problem->pools = problem->pools_all = true;
    problem->work = 2 * (double)(problem->context.agents.total * self->instance.row_length);
    return BL_OK;
}

static bl_quadratic upload(bl_plan *plan, const bl_quadratic_instance *instance,
                           const double *values, int64_t agents, int64_t bundle)
{
    bl_quadratic terms = instance->shape;
    terms.bundle = bundle;
    terms.terms = bl_vector(plan, bl_div_up(agents, bundle), bundle * instance->row_length);
    bl_write_vector(plan, terms.terms, values);
    return terms;
}

static bl_status open_quadratic(bl_problem *problem, bl_error *err)
{
    quadratic *self = problem->self;
    const bl_quadratic_instance *instance = &self->instance;
    bl_plan *plan = problem->plan;
    self->agents =
        upload(plan, instance, instance->agents, problem->context.agents.count, instance->bundle);
    bl_pool_drop(&problem->pool, instance->agents);
    self->mean = upload(plan, instance, instance->mean, 1, 1);
    self->solved = upload(plan, instance, instance->solved, 1, 1);
    self->solution = bl_problem_vector(problem, BL_SPACE_X, 1);
    bl_write_vector(plan, self->solution, instance->solution);
    return bl_plan_status(plan, err);
}

#define OPTION(...) BL_OPTION(bl_quadratic_options, __VA_ARGS__)

static const bl_option options[] = {
    {OPTION(p, INT, "4", "the length of x"), .range = BL_FROM_TO(1, 2048)},
    {OPTION(q, INT, "6", "the length of y"), .range = BL_FROM_TO(1, 2048)},
    {OPTION(het, REAL, "1", "how much the agents differ"), .range = BL_FROM_TO(0, 1e6)},
    {OPTION(reg, REAL, "0.5", "the weight of |x - d|^2 / 2 in the upper loss"),
     .range = BL_ABOVE(0)},
    {OPTION(given, NODE, NULL, "the arrays A, B, b, c and d, by agent, in place of random ones")},
    {0}};

static const bl_problem_type type = {.name = "quadratic",
                                     .help =
                                         "quadratic upper and lower losses, with a known solution",
                                     .options = {sizeof(bl_quadratic_options), {options}},
                                     .precision = BL_DOUBLE,
                                     .load = load,
                                     .open = open_quadratic};
BL_REGISTER_PROBLEM(type);

#include "problems/chain/plain.h"

#include <string.h>

static void publish_sum(bl_plan *plan, bl_num out, bl_num shares)
{
    bl_assign(plan, out, bl_total(plan, BL_TOTAL_SUM, shares));
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const bl_plain_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    if (call->out_y.data)
        BL_RECORD(plan, chain_slope, self->chain, call->f, call->g, call->x, call->y, call->out_y);
    if (call->out_x.data)
        BL_RECORD(plan, chain_cross, self->chain, call->f, call->g, call->x, call->y,
                  .out = call->out_x);
    if (call->value.data) {
        BL_RECORD(plan, chain_value, self->chain, call->f, call->g, call->x, call->y,
                  self->shares[0].data);
        publish_sum(plan, call->value, self->shares[0]);
    }
}

/* g is a quadratic form, so its second derivatives on v are its gradients at (0, v). */
static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    gradient(problem,
             &(bl_gradient_call){.g = bl_const(1), .y = at.v, .out_x = cross, .out_y = hvp});
}

static bool descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps)
{
    const bl_chain *chain = &((bl_plain_chain *)problem->self)->chain;
    bl_chain_descend_args args = {.chain = *chain, .x = x, .count = count, .steps = steps};
    memcpy(args.lanes, lanes, (size_t)count * sizeof *lanes);
    bl_need_scratch(problem->plan, (double)bl_chain_workspace(chain) *
                                       (double)bl_real_size(problem->plan) *
                                       (chain->slots <= BL_CHAIN_SHORT ? count : 1));
    BL_RECORD_ARGS(problem->plan, chain_descend, &args);
    return true;
}

static bool penalty_gradient(bl_problem *problem, bl_num penalty, bl_point at, bl_vec z, bl_vec h)
{
    const bl_plain_chain *self = problem->self;
    BL_RECORD(problem->plan, chain_cross, self->chain, bl_const(1), penalty, at.x, at.y, z, h);
    return true;
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const bl_plain_chain *self = problem->self;
    BL_RECORD(problem->plan, chain_exact, self->chain, self->response, x, y, hypergradient,
              value.data ? self->shares[0].data : NULL);
    if (value.data)
        publish_sum(problem->plan, value, self->shares[0]);
}

static void measure(bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    const bl_plain_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num loss = bl_number(plan, 1, 0);
    gradient(problem, &(bl_gradient_call){.f = bl_const(1), .x = at.x, .y = at.y, .value = loss});
    bl_publish(plan, metrics, "upper_loss", loss);
    BL_RECORD(plan, chain_progress, self->chain, at.x, at.y, self->shares[0].data,
              self->shares[1].data);
    bl_publish(plan, metrics, "front", bl_total(plan, BL_TOTAL_MAX, self->shares[0]));
    bl_publish(plan, metrics, "filled", bl_total(plan, BL_TOTAL_MAX, self->shares[1]));
}

/* The user's y is all of z, then the paths. */
static void rearrange(const bl_problem *problem, bl_space space, const double *from, double *to,
                      bool for_user)
{
    const bl_chain *chain = &((const bl_plain_chain *)problem->self)->chain;
    if (space == BL_SPACE_X) {
        memcpy(to, from, (size_t)chain->nodes * sizeof *to);
        return;
    }
    for (int64_t node = 0; node < chain->nodes; node++) {
        const int64_t row = bl_chain_place(chain, node), path = chain->nodes + node * chain->path;
        for (int64_t place = 0; place <= (node < chain->nodes - 1 ? chain->path : 0); place++) {
            const int64_t stored = row + place * BL_CHAIN_STRANDS;
            const int64_t user = place == 0 ? node : path + place - 1;
            to[for_user ? user : stored] = from[for_user ? stored : user];
        }
    }
}

static void to_user(const bl_problem *problem, bl_space space, const double *stored, double *user)
{
    rearrange(problem, space, stored, user, true);
}

static void from_user(const bl_problem *problem, bl_space space, const double *user, double *stored)
{
    rearrange(problem, space, user, stored, false);
}

const bl_problem_ops bl_plain_chain_ops = {.gradient = gradient,
                                           .second = second,
                                           .descend = descend,
                                           .penalty_gradient = penalty_gradient,
                                           .exact = exact,
                                           .measure = measure,
                                           .to_user = to_user,
                                           .from_user = from_user};

bl_status bl_plain_chain_open(bl_problem *problem, bl_error *err)
{
    bl_plain_chain *self = problem->self;
    BL_TRY(bl_chain_check_memory(&self->instance.sizing, problem->plan, err));
    const int64_t path = self->chain.path;
    double *response = BL_NEW(&problem->pool, double, path);
    if (!response)
        return bl_pool_fail(&problem->pool, "the chain", err);
    for (int64_t k = 0; k < path; k++)
        response[k] = bl_path_response((double)path, (double)k);
    self->response = bl_device_copy(problem->plan, response, path, sizeof *response);
    for (int i = 0; i < 2; i++)
        self->shares[i] = bl_number(problem->plan, self->chain.nodes, 0);
    return bl_plan_status(problem->plan, err);
}

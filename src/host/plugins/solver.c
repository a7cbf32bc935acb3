/* A solver that steps on the host. */
#include "plugins/solver.h"

#include <stdio.h>

/* A fault of one of its calls comes before what the callback makes of it. */
static bl_status call_user(adapter *self, bl_status (*callback)(bl_user_solver *, bl_error *),
                           bl_error *err)
{
    BL_BLANK_ERROR(said);
    const bl_status status = callback(&self->user, &said);
    if (self->user.status != BL_OK)
        return bl_fail(err, self->user.status, "%s", self->fault.message);
    return bl_callback_result(self->plugin, status, &said, err);
}

/* The monitor reads the iterate on the device. */
static void show_iterate(const adapter *self)
{
    const bl_solver *solver = self->solver;
    bl_problem_write(solver->problem, BL_SPACE_X, solver->point.x, self->user.x);
    bl_problem_write(solver->problem, BL_SPACE_Y, solver->point.y, self->user.y);
}

static bl_status make_iterate(adapter *self, bl_error *err)
{
    bl_solver *solver = self->solver;
    bl_user_solver *user = &self->user;
    solver->point.x =
        bl_keep_vector(solver->plan, "x", bl_problem_start(solver->problem, user->rows));
    solver->point.y = bl_keep_vector(solver->plan, "y",
                                     bl_problem_vector(solver->problem, BL_SPACE_Y, user->rows));
    bl_keep_host(solver->plan, "host_steps", &self->steps, 1);
    BL_TRY(bl_plan_status(solver->plan, err));
    if (bl_adapter_keep(self, "host", "x", user->rows * user->x_length, false, &user->x) != BL_OK ||
        bl_adapter_keep(self, "host", "y", user->rows * user->y_length, false, &user->y) != BL_OK)
        return bl_fail(err, self->fault.status, "%s", self->fault.message);
    return bl_problem_read(solver->problem, BL_SPACE_X, solver->point.x, user->x, err);
}

static bl_status create(bl_solver *solver, bl_error *err)
{
    const bl_plugin *plugin = solver->type->preset;
    const bl_problem *problem = solver->problem;
    const bl_constants *known = &problem->constants;
    const bl_agents agents = problem->context.agents;
    const bool local = plugin->decentralized && plugin->version >= 2 && plugin->local;
    if (plugin->decentralized && !local && agents.count < agents.total)
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s does not say that its agents are `local`, so ranks cannot share them: "
                       "run it without a launcher, or with --shard",
                       plugin->name);
    adapter *self = solver->self = BL_NEW(&solver->pool, adapter, 1);
    if (!self)
        return bl_pool_fail(&solver->pool, plugin->name, err);
    *self = (adapter){.user = {plugin->context, solver->options, &bl_adapter_calls, &self->theory,
                               solver->seed, .rows = plugin->decentralized ? agents.count : 1,
                               .x_length = bl_user_length(problem, BL_SPACE_X),
                               .y_length = bl_user_length(problem, BL_SPACE_Y)},
                      .plugin = plugin,
                      .solver = solver,
                      .theory = {known->mu_y, known->l_yy, known->l_f, known->mu_upper,
                                 known->l_upper, known->penalty},
                      .local = local,
                      .opening = true};
    BL_TRY(make_iterate(self, err));
    BL_TRY(call_user(self, plugin->open_solver, err));
    self->opening = false;
    const bl_user_solver *user = &self->user;
    if (!user->step || user->batch < 0 || (unsigned)user->promise > BL_PROMISES_SPAN)
        return bl_fail(err, BL_ERR_CONFIG, "%s must set `step`, a `batch` from 0, and a bl_promise",
                       plugin->name);
    static const bl_solver_kind kinds[] = {BL_SOLVER_ANY, BL_SOLVER_DETERMINISTIC,
                                           BL_SOLVER_ZERO_RESPECTING, BL_SOLVER_SPAN};
    solver->kind = kinds[user->promise];
    if (isfinite(known->certified_calls) && solver->kind > problem->certified_kind)
        snprintf(solver->remark, sizeof solver->remark,
                 "its `promise` is too weak for this instance's certificate to bind it");
    bl_adapter_record(self);
    show_iterate(self);
    return bl_plan_status(solver->plan, err);
}

/* Each rank has judged and measured its own agents. */
static void join_ranks(adapter *self, const bl_problem_context *context)
{
    const int count = self->metrics.count;
    const double share = (double)context->agents.count / (double)context->agents.total;
    double sums[MOST_METRICS + 1];
    for (int i = 0; i < count; i++)
        sums[i] = share * *self->published[i];
    sums[count] = !self->user.converged;
    context->ranks->total(context->ranks, BL_TOTAL_SUM, sums, count + 1);
    for (int i = 0; i < count; i++)
        *self->published[i] = sums[i];
    self->solver->converged = sums[count] == 0;
}

static bl_status take_step(adapter *self, bl_error *err)
{
    self->user.steps = (int64_t)self->steps++;
    BL_TRY(bl_replay(self->solver->plan, self->begin_round, 1, err));
    const bool shared = self->local && self->solver->problem->context.ranks;
    const bl_status status = call_user(self, self->user.step, err);
    /* The other ranks wait in a gossip, so one that gives up must end them all. */
    if (shared && status == BL_ERR_NUMERIC)
        return bl_fail(err, BL_ERR_CALLBACK, "%s", err->message);
    BL_TRY(status);
    self->solver->converged = self->user.converged;
    if (shared)
        join_ranks(self, &self->solver->problem->context);
    return BL_OK;
}

static bl_status advance(bl_solver *solver, int64_t steps, int64_t *taken, bl_error *err)
{
    adapter *self = solver->self;
    bl_status status = BL_OK;
    for (*taken = 0; *taken < steps && !solver->converged && status == BL_OK;) {
        status = take_step(self, err);
        *taken += status == BL_OK;
    }
    show_iterate(self);
    return status;
}

static bl_status show_metrics(bl_plan *plan, const void *args, bl_error *err)
{
    const adapter *self = *(adapter *const *)args;
    for (int i = 0; i < self->metrics.count; i++)
        bl_write_number(plan, self->metrics.values[i], self->published[i]);
    return bl_plan_status(plan, err);
}

static void measure(bl_solver *solver, bl_metrics *metrics)
{
    const adapter *self = solver->self;
    for (int i = 0; i < self->metrics.count; i++)
        bl_publish(solver->plan, metrics, self->metrics.names[i], self->metrics.values[i]);
    if (self->metrics.count > 0)
        bl_record_host(solver->plan, show_metrics, &self, sizeof self);
}

static void release(bl_solver *solver)
{
    const adapter *self = solver->self;
    if (self && self->user.close)
        self->user.close(self->user.self);
}

/* We cannot know what it does with single entries. */
static bool entrywise(const void *options)
{
    (void)options;
    return true;
}

void bl_adapt_solver(bl_solver_type *type)
{
    type->entrywise = entrywise;
    type->create = create;
    type->advance = advance;
    type->measure = measure;
    type->close = release;
}

/* A solver that steps on the host. Each oracle that it may call is recorded once, as a program of
 * its own, so its calls are counted as those of our solvers are. */
#include "plugins/internal.h"

#include "network/network.h"

#include <stdio.h>
#include <string.h>

enum { MOST_METRICS = 16 };

/* The weights of a gradient are numbers on the device, but whether each is 0 is recorded. */
typedef enum { UPPER, LOWER, BOTH_LOSSES, SECOND, DIRECTIONS, ORACLES } oracle;

/* An oracle has a program for each set of its outputs. A gradient's third is its value. */
enum { X, Y, THIRD, OUTPUTS };

typedef struct mixer {
    bl_vec rows;
    bl_program *program;
    struct mixer *next;
} mixer;

typedef struct {
    bl_user_solver user; /* first, so that its calls can find the rest */
    const bl_plugin *plugin;
    bl_solver *solver;
    bl_theory theory;
    bool opening;
    bl_error fault;
    double steps; /* as checkpoints hold it */

    bl_vec in[OUTPUTS], out[OUTPUTS];
    bl_num weights[2], value;
    bl_program *oracles[ORACLES][1 << OUTPUTS], *begin_round, *draw;
    mixer *mixers;

    bl_metrics metrics;
    const double *published[MOST_METRICS];
} adapter;

static bl_space space_of(int place)
{
    return place == X ? BL_SPACE_X : BL_SPACE_Y;
}

/* NULL if the call must do nothing. */
static adapter *admitted(bl_user_solver *user, const char *call, bool when_opening)
{
    adapter *self = (adapter *)user;
    if (user->status == BL_OK && self->opening != when_opening)
        user->status =
            bl_fail(&self->fault, BL_ERR_CONFIG, "%s can call `%s` only %s", self->plugin->name,
                    call, when_opening ? "as it opens" : "in a step");
    return user->status == BL_OK ? self : NULL;
}

/* State */

static bl_status new_state(adapter *self, const char *prefix, const char *name, int64_t count,
                           double **out)
{
    bl_solver *solver = self->solver;
    char full[64];
    snprintf(full, sizeof full, "%s_%s", prefix, name);
    int64_t kept;
    const bl_state *state = bl_plan_state(solver->plan, &kept);
    for (int64_t i = 0; i < kept; i++)
        if (strcmp(state[i].name, full) == 0)
            return bl_fail(&self->fault, BL_ERR_CONFIG, "%s uses the name '%s' twice",
                           self->plugin->name, name);
    *out = BL_NEW(&solver->pool, double, count);
    if (!*out)
        return bl_pool_fail(&solver->pool, name, &self->fault);
    bl_keep_host(solver->plan, full, *out, count);
    return BL_OK;
}

static double *keep(bl_user_solver *user, const char *name, int64_t count)
{
    adapter *self = admitted(user, "keep", true);
    double *values = NULL;
    if (self && (!bl_is_plain_name(name, "") || count < 0))
        user->status = bl_fail(&self->fault, BL_ERR_CONFIG,
                               "%s must keep its state under plain names, with a count from 0",
                               self->plugin->name);
    else if (self)
        user->status = new_state(self, "kept", name, count, &values);
    return values;
}

static bl_status new_metric(adapter *self, const char *name, double **out)
{
    bl_plan *plan = self->solver->plan;
    BL_TRY(bl_check_metric_name(name, &self->fault));
    if (self->metrics.count == MOST_METRICS)
        return bl_fail(&self->fault, BL_ERR_CONFIG, "%s may have %d metrics at most",
                       self->plugin->name, MOST_METRICS);
    BL_TRY(new_state(self, "published", name, 1, out));
    const char *copy = bl_pool_printf(&self->solver->pool, "%s", name);
    if (!copy)
        return bl_pool_fail(&self->solver->pool, name, &self->fault);
    self->published[self->metrics.count] = *out;
    bl_publish(plan, &self->metrics, copy, bl_number(plan, 1, 0));
    return BL_OK;
}

static double *publish(bl_user_solver *user, const char *name)
{
    adapter *self = admitted(user, "publish", true);
    double *value = NULL;
    if (self)
        user->status = new_metric(self, name, &value);
    return value;
}

/* Oracles and gossip */

static void record_oracle(adapter *self, oracle which, int outputs)
{
    bl_problem *problem = self->solver->problem;
    bl_vec out[OUTPUTS] = {0};
    for (int place = 0; place < OUTPUTS; place++)
        if (outputs >> place & 1)
            out[place] = self->out[place];
    const bl_point at = {self->in[X], self->in[Y], self->in[THIRD]};
    bl_begin(problem->plan);
    if (which == DIRECTIONS) {
        bl_directions(problem, at, (bl_point){out[X], out[Y], out[THIRD]}, NULL);
    } else if (which == SECOND) {
        bl_linearize(problem, at);
        bl_second(problem, at, out[Y], out[X]);
    } else {
        bl_gradient(problem,
                    (bl_gradient_call){.f = bl_scaled(which != LOWER, self->weights[0]),
                                       .g = bl_scaled(which != UPPER, self->weights[1]),
                                       .x = at.x,
                                       .y = at.y,
                                       .out_x = out[X],
                                       .out_y = out[Y],
                                       .value = out[THIRD].data ? self->value : (bl_num){0}});
    }
    self->oracles[which][outputs] = bl_end(problem->plan);
}

static bl_status ask(adapter *self, oracle which, const double *const *in, double *const *out)
{
    bl_problem *problem = self->solver->problem;
    bl_error *err = &self->fault;
    const int outputs =
        (out[X] != NULL) << X | (out[Y] != NULL) << Y | (out[THIRD] != NULL) << THIRD;
    if (outputs == 0)
        return BL_OK;
    for (int place = 0; place < (which < SECOND ? THIRD : OUTPUTS); place++) {
        if (!in[place])
            return bl_fail(err, BL_ERR_CALLBACK, "%s called an oracle at NULL", self->plugin->name);
        bl_problem_write(problem, space_of(place), self->in[place], in[place]);
    }
    BL_TRY(bl_replay(problem->plan, self->oracles[which][outputs], 1, err));
    for (int place = 0; place < OUTPUTS; place++)
        if (out[place] && place == THIRD && which < SECOND)
            BL_TRY(bl_read_number(problem->plan, self->value, out[place], err));
        else if (out[place])
            BL_TRY(bl_problem_read(problem, space_of(place), self->out[place], out[place], err));
    return BL_OK;
}

static void gradient(bl_user_solver *user, double f, double g, const double *x, const double *y,
                     double *value, double *out_x, double *out_y)
{
    adapter *self = admitted(user, "gradient", false);
    if (!self)
        return;
    bl_write_number(self->solver->plan, self->weights[0], &f);
    bl_write_number(self->solver->plan, self->weights[1], &g);
    const oracle which = f == 0 ? LOWER : g == 0 ? UPPER : BOTH_LOSSES;
    user->status = ask(self, which, (const double *[]){x, y}, (double *[]){out_x, out_y, value});
}

static void second(bl_user_solver *user, const double *x, const double *y, const double *v,
                   double *cross, double *hvp)
{
    adapter *self = admitted(user, "second", false);
    if (self)
        user->status =
            ask(self, SECOND, (const double *[]){x, y, v}, (double *[]){cross, hvp, NULL});
}

static void directions(bl_user_solver *user, const double *x, const double *y, const double *v,
                       double *dx, double *dy, double *dv)
{
    adapter *self = admitted(user, "directions", false);
    if (self)
        user->status = ask(self, DIRECTIONS, (const double *[]){x, y, v}, (double *[]){dx, dy, dv});
}

/* A program is recorded for each length on its first use. */
static bl_status mix(adapter *self, double *values, int64_t length)
{
    bl_solver *solver = self->solver;
    if (!solver->type->decentralized || !values || length < 1)
        return bl_fail(&self->fault, BL_ERR_CONFIG,
                       "to gossip, %s must be `decentralized`, and send a number at least",
                       self->plugin->name);
    mixer *m = self->mixers;
    while (m && m->rows.length != length)
        m = m->next;
    if (!m) {
        m = BL_NEW(&solver->pool, mixer, 1);
        if (!m)
            return bl_pool_fail(&solver->pool, "a gossip", &self->fault);
        *m =
            (mixer){.rows = bl_vector(solver->plan, self->user.rows, length), .next = self->mixers};
        self->mixers = m;
        bl_begin(solver->plan);
        bl_gossip(solver->network, (bl_gossip_call){m->rows, BL_SUM(bl_plus(m->rows))});
        m->program = bl_end(solver->plan);
    }
    bl_write_vector(solver->plan, m->rows, values);
    BL_TRY(bl_replay(solver->plan, m->program, 1, &self->fault));
    return bl_read_vector(solver->plan, m->rows, values, &self->fault);
}

static void gossip(bl_user_solver *user, double *values, int64_t length)
{
    adapter *self = admitted(user, "gossip", false);
    if (self)
        user->status = mix(self, values, length);
}

static void resample(bl_user_solver *user)
{
    adapter *self = admitted(user, "resample", false);
    if (self)
        user->status = bl_replay(self->solver->plan, self->draw, 1, &self->fault);
}

static const bl_solver_calls calls = {keep,       publish, gradient, second,
                                      directions, gossip,  resample};

/* The solver's life */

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
    if (new_state(self, "host", "x", user->rows * user->x_length, &user->x) != BL_OK ||
        new_state(self, "host", "y", user->rows * user->y_length, &user->y) != BL_OK)
        return bl_fail(err, self->fault.status, "%s", self->fault.message);
    return bl_problem_read(solver->problem, BL_SPACE_X, solver->point.x, user->x, err);
}

static void record_programs(adapter *self)
{
    bl_solver *solver = self->solver;
    bl_plan *plan = solver->plan;
    for (int place = 0; place < OUTPUTS; place++) {
        self->in[place] = bl_problem_vector(solver->problem, space_of(place), self->user.rows);
        self->out[place] = bl_vector_like(plan, self->in[place]);
    }
    for (int loss = 0; loss < 2; loss++)
        self->weights[loss] = bl_number(plan, 1, 0);
    self->value = bl_number(plan, self->user.rows, 0);

    bl_begin(plan);
    bl_resample(solver->problem, self->user.batch);
    self->draw = bl_end(plan);
    for (oracle which = UPPER; which < ORACLES; which++)
        for (int outputs = 1; outputs < 1 << (which == SECOND ? THIRD : OUTPUTS); outputs++)
            record_oracle(self, which, outputs);
    bl_resample(solver->problem, 0);

    bl_begin(plan);
    if (solver->type->decentralized)
        bl_network_begin_round(solver->network);
    bl_repeat(plan, self->draw, 1);
    self->begin_round = bl_end(plan);
}

static bl_status create(bl_solver *solver, bl_error *err)
{
    const bl_plugin *plugin = solver->type->preset;
    const bl_problem *problem = solver->problem;
    const bl_constants *known = &problem->constants;
    const bl_agents agents = problem->context.agents;
    if (plugin->decentralized && agents.count < agents.total)
        return bl_fail(
            err, BL_ERR_CONFIG,
            "%s holds its agents in one process: run it without a launcher, or with --shard",
            plugin->name);
    adapter *self = solver->self = BL_NEW(&solver->pool, adapter, 1);
    if (!self)
        return bl_pool_fail(&solver->pool, plugin->name, err);
    *self = (adapter){.user = {plugin->context, solver->options, &calls, &self->theory,
                               solver->seed, .rows = plugin->decentralized ? agents.count : 1,
                               .x_length = bl_user_length(problem, BL_SPACE_X),
                               .y_length = bl_user_length(problem, BL_SPACE_Y)},
                      .plugin = plugin,
                      .solver = solver,
                      .theory = {known->mu_y, known->l_yy, known->l_f, known->mu_upper,
                                 known->l_upper, known->penalty},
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
    record_programs(self);
    show_iterate(self);
    return bl_plan_status(solver->plan, err);
}

static bl_status take_step(adapter *self, bl_error *err)
{
    self->user.steps = (int64_t)self->steps++;
    BL_TRY(bl_replay(self->solver->plan, self->begin_round, 1, err));
    BL_TRY(call_user(self, self->user.step, err));
    self->solver->converged = self->user.converged;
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

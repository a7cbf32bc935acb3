/* What a user's solver can call. Each oracle is recorded once, as a program of its own, so its
 * calls are counted as those of our solvers are. */
#include "plugins/solver.h"

#include "network/network.h"

#include <stdio.h>
#include <string.h>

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

bl_status bl_adapter_keep(adapter *self, const char *prefix, const char *name, int64_t count,
                          bool common, double **out)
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
    const bool by_agent = self->local && !common;
    if (by_agent && count % self->user.rows != 0)
        return bl_fail(&self->fault, BL_ERR_CONFIG, "%s is `local`, so '%s' needs a row per agent",
                       self->plugin->name, name);
    *out = BL_NEW(&solver->pool, double, count);
    if (!*out)
        return bl_pool_fail(&solver->pool, name, &self->fault);
    if (by_agent)
        bl_keep_host_rows(solver->plan, full, *out, count, self->user.rows);
    else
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
        user->status = bl_adapter_keep(self, "kept", name, count, false, &values);
    return values;
}

static bl_status new_metric(adapter *self, const char *name, double **out)
{
    bl_plan *plan = self->solver->plan;
    BL_TRY(bl_check_metric_name(name, &self->fault));
    if (self->metrics.count == MOST_METRICS)
        return bl_fail(&self->fault, BL_ERR_CONFIG, "%s may have %d metrics at most",
                       self->plugin->name, MOST_METRICS);
    BL_TRY(bl_adapter_keep(self, "published", name, 1, true, out));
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

const bl_solver_calls bl_adapter_calls = {keep,       publish, gradient, second,
                                          directions, gossip,  resample};

void bl_adapter_record(adapter *self)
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

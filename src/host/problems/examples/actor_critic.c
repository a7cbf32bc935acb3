/* The problem actor-critic: x holds a softmax policy's logits, and y a linear critic that fits the
 * Bellman equation. F is minus the expected return. */
#include "core/lapack.h"
#include "problems/examples/data.h"

typedef struct {
    int64_t states, actions, d;
    double gamma;
    const bl_node *given;
} critic_options;

#define OPTION(...) BL_OPTION(critic_options, __VA_ARGS__)

static const bl_option option_table[] = {
    {OPTION(states, INT, "10", "states"), .range = BL_FROM_TO(1, 2048)},
    {OPTION(actions, INT, "3", "actions in each state"), .range = BL_FROM_TO(1, 2048)},
    {OPTION(d, INT, "0", "features of the critic; 0: one for each state and action"),
     .range = BL_AT_LEAST(0)},
    {OPTION(gamma, REAL, "0.9", "the discount"), .range = {0, 1, false, true}},
    {OPTION(given, NODE, NULL, "the data themselves: Phi, P and R")},
    {0}};

/* The constants take a dense eigenvalue problem of this order at most. */
enum { MOST_FEATURES = 2048 };

/* A "pair" vector has an entry for each state and action, and a "state" vector one for each state.
 */
typedef struct {
    critic_options options;
    bl_matrix features, fit; /* Phi, and its pseudo-inverse; absent where Phi is I */
    bl_matrix moves;         /* P */
    bl_matrix policy, ones;  /* Pi and its pattern, as a block of one row for each state */
    bl_vec rewards, start;   /* R, and the uniform distribution over states */
    bl_vec q, error, other_q, other_error, pair, spare;
    bl_vec state, weight;
    double *host_moves, *host_rewards, *work; /* for the closed forms */
} actor_critic;

static void choose(bl_plan *plan, const actor_critic *self, bl_vec x)
{
    BL_RECORD(plan, policy, self->options.states, self->options.actions, x, self->policy.stored);
}

/* Phi v, which is made in `room` unless it is v itself. */
static bl_vec evaluate(bl_plan *plan, const actor_critic *self, bl_vec room, bl_vec v)
{
    return self->options.d > 0 ? bl_multiply_matrix(plan, room, self->features, v) : v;
}

/* out = q - gamma P Pi q - less. */
static void bellman(bl_plan *plan, const actor_critic *self, bl_vec out, bl_vec q, bl_vec less)
{
    bl_multiply_matrix(plan, out, self->moves,
                       bl_multiply_matrix(plan, self->state, self->policy, q));
    bl_combine(plan, out,
               BL_SUM(bl_plus(q), bl_less(bl_const(self->options.gamma), out), bl_minus(less)));
}

/* The weight that the loss puts on each state's value: -f rho - g gamma transpose(P) error. It is
 * left spread over the actions by the policy, in `pair`. */
static void weigh_states(bl_plan *plan, const actor_critic *self, bl_num f, bl_num g, bl_vec error)
{
    bl_multiply_matrix(plan, self->weight, bl_transposed(self->moves), error);
    bl_combine(
        plan, self->weight,
        BL_SUM(bl_less(f, self->start), bl_less(bl_scaled(self->options.gamma, g), self->weight)));
    bl_multiply_matrix(plan, self->pair, bl_transposed(self->policy), self->weight);
}

/* The gradient in y, after weigh_states. */
static void critic_slope(bl_plan *plan, const actor_critic *self, bl_vec out, bl_num g,
                         bl_vec error)
{
    const bool plain = self->options.d == 0;
    bl_combine(plan, plain ? out : self->spare, BL_SUM(bl_plus(self->pair), bl_times(g, error)));
    if (!plain)
        bl_multiply_matrix(plan, out, bl_transposed(self->features), self->spare);
}

/* The gradient in x, after weigh_states: `pair` times each action's advantage under q. */
static void actor_slope(bl_plan *plan, const actor_critic *self, bl_vec out, bl_vec q)
{
    bl_multiply_matrix(plan, self->state, self->policy, q);
    bl_multiply_matrix(plan, out, bl_transposed(self->ones), self->state);
    bl_combine(plan, out, BL_SUM(bl_plus(q), bl_minus(out)));
    bl_entrywise(plan, BL_ENTRY_PRODUCT, out, out, self->pair);
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const actor_critic *self = problem->self;
    bl_plan *plan = problem->plan;
    if (!call->again)
        choose(plan, self, call->x);
    const bl_vec q = evaluate(plan, self, self->q, call->y);
    bellman(plan, self, self->error, q, self->rewards);
    if (call->value.data) {
        const bl_num f = bl_multiply(plan, call->f, bl_dot(plan, self->start, self->state));
        bl_assign(plan, call->value,
                  bl_add_half_square(plan, bl_scaled(-1, f), call->g, self->error));
    }
    weigh_states(plan, self, call->f, call->g, self->error);
    if (call->out_y.data)
        critic_slope(plan, self, call->out_y, call->g, self->error);
    if (call->out_x.data)
        actor_slope(plan, self, call->out_x, q);
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const actor_critic *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num zero = bl_const(0), one = bl_const(1);
    choose(plan, self, at.x);
    const bl_vec other_q = evaluate(plan, self, self->other_q, at.v);
    bellman(plan, self, self->other_error, other_q, (bl_vec){0});
    weigh_states(plan, self, zero, one, self->other_error);
    if (hvp.data)
        critic_slope(plan, self, hvp, one, self->other_error);
    if (!cross.data)
        return;
    const bl_vec q = evaluate(plan, self, self->q, at.y);
    actor_slope(plan, self, cross, q);
    bellman(plan, self, self->error, q, self->rewards);
    weigh_states(plan, self, zero, one, self->error);
    actor_slope(plan, self, self->spare, other_q);
    bl_combine(plan, cross, BL_SUM(bl_plus(cross), bl_plus(self->spare)));
}

/* Solves for the policy's values into `state`, and minus its discounted visits into `weight`. */
static bl_status solve_policy(bl_plan *plan, const void *args, bl_error *err)
{
    const actor_critic *self = args;
    const int64_t states = self->options.states, actions = self->options.actions;
    double *values = self->work, *visits = values + states, *system = visits + states;
    double *turned = system + states * states, *policy = turned + states * states;
    BL_TRY(bl_read_vector(plan, self->policy.stored, policy, err));
    for (int64_t s = 0; s < states; s++) {
        values[s] = 0;
        visits[s] = -1 / (double)states;
        for (int64_t pair = s * actions; pair < (s + 1) * actions; pair++)
            values[s] += policy[pair] * self->host_rewards[pair];
        for (int64_t next = 0; next < states; next++) {
            double chance = 0;
            for (int64_t pair = s * actions; pair < (s + 1) * actions; pair++)
                chance += policy[pair] * self->host_moves[pair * states + next];
            system[s * states + next] = turned[next * states + s] =
                (s == next) - self->options.gamma * chance;
        }
    }
    BL_TRY(bl_solve_linear(states, system, 1, values, err));
    BL_TRY(bl_solve_linear(states, turned, 1, visits, err));
    bl_write_vector(plan, self->state, values);
    bl_write_vector(plan, self->weight, visits);
    return BL_OK;
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const actor_critic *self = problem->self;
    bl_plan *plan = problem->plan;
    choose(plan, self, x);
    bl_record_host(plan, solve_policy, self, sizeof *self);
    const bl_vec q = bl_multiply_matrix(plan, self->q, self->moves, self->state);
    bl_combine(plan, q, BL_SUM(bl_plus(self->rewards), bl_times(bl_const(self->options.gamma), q)));
    if (y.data && self->options.d > 0)
        bl_multiply_matrix(plan, y, self->fit, q);
    else if (y.data)
        bl_copy(plan, y, q);
    if (value.data)
        bl_assign(plan, value, bl_scaled(-1, bl_dot(plan, self->start, self->state)));
    if (hypergradient.data) {
        bl_multiply_matrix(plan, self->pair, bl_transposed(self->policy), self->weight);
        actor_slope(plan, self, hypergradient, q);
    }
}

static const bl_problem_ops ops = {.gradient = gradient, .second = second, .exact = exact};

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    const critic_options *o = options;
    const int64_t pairs = o->states * o->actions, features = o->d > 0 ? o->d : pairs;
    if (features > bl_min_int(pairs, MOST_FEATURES))
        return bl_fail(
            err, BL_ERR_CONFIG,
            "the critic has %lld features, and may have up to %lld: set d to at most that",
            (long long)features, (long long)bl_min_int(pairs, MOST_FEATURES));
    return bl_example_load(problem, &ops, o, sizeof(actor_critic), pairs, features, err);
}

/* Entries uniform on (0, 1). */
static bl_blocks draw_unit(bl_workshop *shop, int64_t rows, int64_t columns)
{
    const bl_blocks matrix = bl_shaken(shop, bl_zeros(shop, 1, rows, columns), 0.5);
    for (int64_t i = 0; matrix.values && i < rows * columns; i++)
        matrix.values[i] += 0.5;
    return matrix;
}

/* Rows that sum to 1, with most of it on a few entries. */
static bl_blocks draw_simplex(bl_workshop *shop, int64_t rows, int64_t columns)
{
    const bl_blocks matrix = draw_unit(shop, rows, columns);
    for (int64_t r = 0; matrix.values && r < rows; r++) {
        double *row = matrix.values + r * columns, total = 0;
        for (int64_t i = 0; i < columns; i++)
            total += row[i] = pow(row[i], 4);
        for (int64_t i = 0; i < columns; i++)
            row[i] /= total;
    }
    return matrix;
}

static bl_vec filled(bl_workshop *shop, int64_t count, double value)
{
    const bl_blocks entries = bl_zeros(shop, 1, count, 1);
    for (int64_t i = 0; entries.values && i < count; i++)
        entries.values[i] = value;
    return bl_to_vector(shop, entries);
}

/* The closed forms hold only if the critic can solve the Bellman equation exactly. */
static void check_spanned(bl_workshop *shop, bl_blocks phi, bl_blocks fit, bl_blocks part)
{
    const bl_blocks fitted = bl_product(shop, phi, bl_inner_product(shop, fit, part));
    for (int64_t i = 0; bl_workshop_ok(shop) && i < part.rows * part.columns; i++)
        if (fabs(fitted.values[i] - part.values[i]) > 1e-8 * (1 + fabs(part.values[i])))
            bl_node_error(shop->given, &shop->fault,
                          "R and the columns of P must be combinations of the columns of Phi");
}

/* The spectrum of the y-Hessian of g under the uniform policy. */
static bl_spectrum first_spectrum(bl_workshop *shop, const critic_options *o, bl_blocks phi,
                                  bl_blocks moves)
{
    const bl_blocks mean = bl_zeros(shop, 1, o->states, phi.columns);
    for (int64_t i = 0; mean.values && i < phi.rows * phi.columns; i++)
        mean.values[i / phi.columns / o->actions * phi.columns + i % phi.columns] +=
            phi.values[i] / (double)o->actions;
    const bl_blocks m = bl_product(shop, moves, mean);
    for (int64_t i = 0; m.values && i < phi.rows * phi.columns; i++)
        m.values[i] = phi.values[i] - o->gamma * m.values[i];
    return bl_spectrum_of(shop, bl_inner_product(shop, m, m));
}

static void open_model(bl_workshop *shop, actor_critic *self)
{
    const critic_options *o = &self->options;
    const int64_t pairs = shop->problem->x_length, features = shop->problem->y_length;
    const bl_blocks phi = o->d > 0 ? bl_given_matrix(shop, "Phi", draw_simplex(shop, pairs, o->d))
                                   : bl_shifted(bl_zeros(shop, 1, pairs, pairs), 1);
    const bl_blocks moves =
        bl_given_matrix(shop, "P", bl_product(shop, phi, draw_simplex(shop, features, o->states)));
    const bl_blocks rewards =
        bl_given_vector(shop, "R", bl_product(shop, phi, draw_unit(shop, features, 1)));
    if (o->d > 0) {
        const bl_blocks fit = bl_quotient(shop, phi, bl_inner_product(shop, phi, phi));
        if (o->given) {
            check_spanned(shop, phi, fit, moves);
            check_spanned(shop, phi, fit, rewards);
        }
        self->features = bl_to_matrix(shop, phi);
        self->fit = bl_transposed(bl_to_matrix(shop, fit));
    }
    self->moves = bl_to_matrix(shop, moves);
    self->rewards = bl_to_vector(shop, rewards);
    self->host_moves = bl_lasting(shop, moves);
    self->host_rewards = bl_lasting(shop, rewards);
    self->work = bl_lasting(shop, bl_zeros(shop, 1, o->states, 2 + 2 * o->states + o->actions));
    const bl_spectrum lower = first_spectrum(shop, o, phi, moves);
    shop->problem->constants.mu_y = lower.least;
    shop->problem->constants.l_yy = lower.most;
}

static bl_status open_critic(bl_problem *problem, bl_error *err)
{
    actor_critic *self = problem->self;
    const int64_t states = self->options.states, pairs = problem->x_length;
    bl_workshop shop = {problem, self->options.given};
    open_model(&shop, self);
    self->policy = (bl_matrix){bl_vector(problem->plan, states, self->options.actions), states};
    self->ones = (bl_matrix){bl_reshaped(filled(&shop, pairs, 1), states), states};
    self->start = filled(&shop, states, 1 / (double)states);
    bl_vec *const for_pairs[] = {&self->q,           &self->error, &self->other_q,
                                 &self->other_error, &self->pair,  &self->spare};
    for (size_t i = 0; i < sizeof for_pairs / sizeof(bl_vec *); i++)
        *for_pairs[i] = bl_vector(problem->plan, 1, pairs);
    self->state = bl_vector(problem->plan, 1, states);
    self->weight = bl_vector(problem->plan, 1, states);
    return bl_workshop_close(&shop, err);
}

static const bl_problem_type actor_critic_type = {
    "actor-critic",
    "a softmax policy and a linear critic on a random decision process",
    {sizeof(critic_options), {option_table}},
    .precision = BL_DOUBLE,
    .one_agent = true,
    .load = load,
    .open = open_critic};
BL_REGISTER_PROBLEM(actor_critic_type);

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
    {OPTION(
         d, INT, "0",
         "features of the critic; 0: those of a given Phi, or else one for each state and action"),
     .range = BL_AT_LEAST(0)},
    {OPTION(gamma, REAL, "0.9", "the discount"), .range = {0, 1, false, true}},
    {OPTION(given, NODE, NULL, "the data themselves: Phi, P and R")},
    {0}};

/* The constants take a dense eigenvalue problem of this order at most. */
enum { MOST_FEATURES = 2048 };

/* What the oracles need of one x. */
typedef struct {
    bl_vec policy;
    bl_matrix
        mean; /* Pi Phi, which turns a critic into the states' values; absent where Phi is I */
} actor;

/* R and the columns of P are Phi times `rewards` and `moves`, so the Bellman residual is Phi times
 * an error that is only as long as y. Products with Phi itself serve the gradient in x alone. */
typedef struct {
    critic_options options;
    bl_matrix features, gram; /* Phi and its Gram matrix; absent where Phi is I */
    bl_matrix moves;
    bl_vec rewards, start; /* `start` is the uniform distribution over states */
    actor current, linearized;
    bl_vec error, weighted;                   /* as long as y */
    bl_vec values, weights;                   /* by state */
    bl_vec q;                                 /* by state and action */
    double *host_moves, *host_rewards, *work; /* P, R, and room for the closed forms */
} actor_critic;

static void choose(bl_plan *plan, const actor_critic *self, const actor *who, bl_vec x)
{
    const critic_options *o = &self->options;
    BL_RECORD(plan, policy, x, who->policy);
    if (o->d > 0)
        bl_multiply_matrix(plan, who->mean.stored,
                           (bl_matrix){self->features.stored, o->states, true}, who->policy);
}

/* Leaves the critic's `values` and `error`, and in `weights` the slope of the weighted losses in
 * each state's value. Gives transpose(Phi) times the residual. Absent rewards are 0. */
static bl_vec criticize(bl_plan *plan, const actor_critic *self, const actor *who, bl_num f,
                        bl_num g, bl_vec y, bl_vec rewards)
{
    const bl_num discount = bl_const(-self->options.gamma);
    if (self->options.d > 0)
        bl_multiply_matrix(plan, self->values, who->mean, y);
    else
        BL_RECORD(plan, policy_mean, who->policy, y, self->values);
    bl_multiply_add(plan, self->error, discount, self->moves, self->values,
                    BL_SUM(bl_plus(y), bl_minus(rewards)));
    const bl_vec weighted = self->options.d > 0
                                ? bl_multiply_matrix(plan, self->weighted, self->gram, self->error)
                                : self->error;
    bl_multiply_add(plan, self->weights, bl_scaled(discount.factor, g), bl_transposed(self->moves),
                    weighted, BL_SUM(bl_less(f, self->start)));
    return weighted;
}

/* The gradient in y, given `weights`. */
static void critic_slope(bl_plan *plan, const actor_critic *self, const actor *who, bl_vec out,
                         bl_term direct)
{
    if (out.data && self->options.d > 0)
        bl_multiply_add(plan, out, bl_const(1), bl_transposed(who->mean), self->weights,
                        BL_SUM(direct));
    else if (out.data)
        BL_RECORD(plan, policy_spread, who->policy, self->weights, .plus = direct, .out = out);
}

/* out = plus + the gradient in x of the values under the critic y, given `weights`. */
static void actor_slope(bl_plan *plan, const actor_critic *self, const actor *who, bl_vec out,
                        bl_vec y, bl_vec plus)
{
    const critic_options *o = &self->options;
    if (!out.data)
        return;
    const bl_vec q = o->d > 0 ? bl_multiply_matrix(plan, self->q, self->features, y) : y;
    BL_RECORD(plan, policy_spread, who->policy, self->weights, q, bl_plus(plus), out);
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const actor_critic *self = problem->self;
    const actor *who = &self->current;
    bl_plan *plan = problem->plan;
    if (!call->again)
        choose(plan, self, who, call->x);
    const bl_vec weighted = criticize(plan, self, who, call->f, call->g, call->y, self->rewards);
    critic_slope(plan, self, who, call->out_y, bl_times(call->g, weighted));
    actor_slope(plan, self, who, call->out_x, call->y, (bl_vec){0});
    if (call->value.data) {
        const bl_num f = bl_multiply(plan, call->f, bl_dot(plan, self->start, self->values));
        const bl_num g = bl_multiply(plan, call->g, bl_dot(plan, self->error, weighted));
        bl_assign(plan, call->value, bl_subtract(plan, bl_scaled(0.5, g), f));
    }
}

static void linearize(bl_problem *problem, bl_point at)
{
    const actor_critic *self = problem->self;
    choose(problem->plan, self, &self->linearized, at.x);
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const actor_critic *self = problem->self;
    const actor *who = &self->linearized;
    bl_plan *plan = problem->plan;
    const bl_num zero = bl_const(0), one = bl_const(1);
    critic_slope(plan, self, who, hvp,
                 bl_plus(criticize(plan, self, who, zero, one, at.v, (bl_vec){0})));
    if (!cross.data)
        return;
    actor_slope(plan, self, who, cross, at.y, (bl_vec){0});
    criticize(plan, self, who, zero, one, at.y, self->rewards);
    actor_slope(plan, self, who, cross, at.v, cross);
}

/* Solves for the policy's values into `values`, and minus its discounted visits into `weights`. */
static bl_status solve_policy(bl_plan *plan, const void *args, bl_error *err)
{
    const actor_critic *self = args;
    const int64_t states = self->options.states, actions = self->options.actions;
    double *values = self->work, *visits = values + states, *system = visits + states;
    double *turned = system + states * states, *policy = turned + states * states;
    BL_TRY(bl_read_vector(plan, self->current.policy, policy, err));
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
    bl_write_vector(plan, self->values, values);
    bl_write_vector(plan, self->weights, visits);
    return BL_OK;
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const actor_critic *self = problem->self;
    bl_plan *plan = problem->plan;
    choose(plan, self, &self->current, x);
    bl_record_host(plan, solve_policy, self, sizeof *self);
    const bl_vec solved =
        bl_multiply_add(plan, y.data ? y : self->error, bl_const(self->options.gamma), self->moves,
                        self->values, BL_SUM(bl_plus(self->rewards)));
    if (value.data)
        bl_assign(plan, value, bl_scaled(-1, bl_dot(plan, self->start, self->values)));
    actor_slope(plan, self, &self->current, hypergradient, solved, (bl_vec){0});
}

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    static const bl_problem_ops ops = {
        .gradient = gradient, .linearize = linearize, .second = second, .exact = exact};
    actor_critic self = {*(const critic_options *)options};
    critic_options *o = &self.options;
    const bl_node *phi = o->given ? bl_node_find(o->given, "Phi") : NULL;
    if (o->d == 0 && phi)
        o->d = bl_max_int(phi->count > 0 ? phi->items[0]->count : 0, 1);
    const int64_t pairs = o->states * o->actions, features = o->d > 0 ? o->d : pairs;
    if (features > bl_min_int(pairs, MOST_FEATURES))
        return bl_fail(
            err, BL_ERR_CONFIG,
            "the critic has %lld features, and may have up to %lld: set d to at most that",
            (long long)features, (long long)bl_min_int(pairs, MOST_FEATURES));
    return bl_example_load(problem, &ops, &self, sizeof self, pairs, features, err);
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

/* P or R, and the combination of the columns of Phi that it is. */
typedef struct {
    bl_blocks whole, part;
} spanned;

/* `drawn` is the part, unless the whole is given. */
static spanned span(bl_workshop *shop, const critic_options *o, bl_blocks phi, bl_blocks drawn,
                    const char *key, bl_blocks (*read)(bl_workshop *, const char *, bl_blocks))
{
    const bl_blocks whole = read(shop, key, bl_product(shop, phi, drawn));
    if (!o->given || o->d == 0)
        return (spanned){whole, o->given ? whole : drawn};
    const bl_blocks fit = bl_quotient(shop, phi, bl_inner_product(shop, phi, phi));
    const bl_blocks part = bl_inner_product(shop, fit, whole), fitted = bl_product(shop, phi, part);
    for (int64_t i = 0; bl_workshop_ok(shop) && i < whole.rows * whole.columns; i++)
        if (fabs(fitted.values[i] - whole.values[i]) > 1e-8 * (1 + fabs(whole.values[i])))
            bl_node_error(shop->given, &shop->fault,
                          "R and the columns of P must be combinations of the columns of Phi");
    return (spanned){whole, part};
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
    const spanned moves =
        span(shop, o, phi, draw_simplex(shop, features, o->states), "P", bl_given_matrix);
    const spanned rewards = span(shop, o, phi, draw_unit(shop, features, 1), "R", bl_given_vector);
    if (o->d > 0) {
        self->features = bl_to_matrix(shop, phi, false);
        self->gram = bl_to_matrix(shop, bl_inner_product(shop, phi, phi), true);
    }
    self->moves = bl_to_matrix(shop, moves.part, features > o->states);
    self->rewards = bl_to_vector(shop, rewards.part);
    self->host_moves = bl_lasting(shop, moves.whole);
    self->host_rewards = bl_lasting(shop, rewards.whole);
    self->work = bl_lasting(shop, bl_zeros(shop, 1, o->states, 2 + 2 * o->states + o->actions));
    const bl_spectrum lower = first_spectrum(shop, o, phi, moves.whole);
    shop->problem->constants.mu_y = lower.least;
    shop->problem->constants.l_yy = lower.most;
}

static actor new_actor(bl_plan *plan, const critic_options *o)
{
    actor who = {.policy = bl_vector(plan, o->states, o->actions)};
    if (o->d > 0)
        who.mean = bl_matrix_new(plan, 1, o->states, o->d);
    return who;
}

static bl_status open_critic(bl_problem *problem, bl_error *err)
{
    actor_critic *self = problem->self;
    bl_plan *plan = problem->plan;
    const int64_t states = self->options.states;
    bl_workshop shop = {problem, self->options.given};
    open_model(&shop, self);
    const bl_blocks start = bl_zeros(&shop, 1, states, 1);
    for (int64_t s = 0; start.values && s < states; s++)
        start.values[s] = 1 / (double)states;
    self->start = bl_to_vector(&shop, start);
    self->current = new_actor(plan, &self->options);
    self->linearized = new_actor(plan, &self->options);
    self->error = bl_problem_vector(problem, BL_SPACE_Y, 1);
    self->weighted = bl_problem_vector(problem, BL_SPACE_Y, 1);
    self->values = bl_vector(plan, 1, states);
    self->weights = bl_vector(plan, 1, states);
    self->q = bl_problem_vector(problem, BL_SPACE_X, 1);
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

/* The problem chain-stochastic: a chain whose next link only a rare sample reveals. */
#include "problems/chain/frame.h"
#include "problems/chain/limits.h"

#define DEFAULT_EPS 0.02

/* NOLINTBEGIN(readability-identifier-naming): users know these by the paper's symbols */
typedef struct {
    int64_t T, dim;
    double kappa, eps, sigma, L1, Delta, beta, prob;
    int rotate;
    const bl_node *given;
} stochastic_options;
/* NOLINTEND(readability-identifier-naming) */

#define OPTION(...) BL_OPTION(stochastic_options, __VA_ARGS__)

static const bl_option option_table[] = {
    {OPTION(kappa, REAL, "4", "the condition number"), .range = BL_AT_LEAST(1)},
    {OPTION(eps, REAL, NULL, "the gradient norm that is hard to reach; 0.02 unless T is given"),
     .range = BL_ABOVE(0)},
    {OPTION(sigma, REAL, "0", "with eps: a bound on the noise of one sample"),
     .range = BL_AT_LEAST(0)},
    {OPTION(Delta, REAL, "1", "with eps: a bound on F(0) - min F"), .range = BL_ABOVE(0)},
    {OPTION(L1, REAL, "1", "the smoothness of f"), .range = BL_ABOVE(0)},
    {OPTION(T, INT, NULL, "links, in place of eps"), .range = BL_AT_LEAST(1)},
    {OPTION(beta, REAL, NULL, "with T: the scale of the variables; 1 if unset"),
     .range = BL_ABOVE(0)},
    {OPTION(prob, REAL, NULL, "with T: the chance that a sample reveals a link; 1 if unset"),
     .range = {0, 1, true}},
    {OPTION(rotate, CHOICE, "none", "hide the coordinates behind a dense frame"),
     .choices = "none|random"},
    {OPTION(dim, INT, NULL, "with rotate: the entries of x and y; 4 T if unset"),
     .range = BL_FROM_TO(1, 4 * BL_FRAME_LIMIT)},
    {OPTION(given, NODE, NULL, "with rotate: the frame U itself")},
    {0}};

typedef struct {
    stochastic_options options; /* with T, beta and prob filled in */
    bl_chain_sizing sizing;
    bl_matrix frame;
    bl_vec u, slope, pull; /* the frame's coordinates, the links' gradient in them, and in y's */
    bl_vec solved;         /* y*(x), in an inner solve */
    bl_num draws, successes;
    bl_num total_successes; /* among the samples that went into gradients of f */
} stochastic_chain;

/* f at `stretch` times a vector. Its gradient there
 * is along_pull * pull + along_point * that vector. */
typedef struct {
    bl_num value, along_pull, along_point;
    bl_vec pull;
} upper_answer;

static bl_num by_tile(bl_plan *plan, bl_vec along)
{
    return bl_number(plan, bl_div_up(along.length, BL_NOISY_TILE), 0);
}

static bl_num joined(bl_plan *plan, bl_total_op op, bl_num parts)
{
    return parts.rows > 1 ? bl_total(plan, op, parts) : parts;
}

/* `shrink` turns `along` into u. A batch of 0 is the exact gradient. */
static bl_noisy_chain_slope_args record_links(bl_problem *problem, bl_vec along, bl_num shrink,
                                              int64_t batch, bool slope, bool value)
{
    const stochastic_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    bl_noisy_chain_slope_args links = {along, .scale = shrink, .noise = bl_const(1)};
    if (slope && batch > 0) {
        bl_assign(plan, self->total_successes,
                  bl_add(plan, self->total_successes, self->successes));
        const bl_num reach = by_tile(plan, along);
        BL_RECORD(plan, noisy_chain_reach, along, shrink, reach);
        links.reach = joined(plan, BL_TOTAL_MAX, reach);
        links.noise = bl_scaled(1 / ((double)batch * self->options.prob), self->successes);
    }
    if (slope) {
        links.out = self->slope;
        links.outward = by_tile(plan, along);
    }
    if (value)
        links.value = by_tile(plan, along);
    BL_RECORD_ARGS(plan, noisy_chain_slope, &links);
    return links;
}

static upper_answer upper(bl_problem *problem, double stretch, bl_vec vec, int64_t batch,
                          bool slope, bool value)
{
    const stochastic_chain *self = problem->self;
    const stochastic_options *o = &self->options;
    bl_plan *plan = problem->plan;
    const double to_s = stretch / o->beta, per_radius2 = 1 / (230.0 * 230 * (double)o->T);
    const double size = o->L1 * o->beta / 155;
    const bl_num s2 = bl_scaled(to_s * to_s, bl_dot(plan, vec, vec));
    const bl_num c2 =
        bl_divide(plan, bl_const(1), bl_add(plan, bl_const(1), bl_scaled(per_radius2, s2)));
    const bl_num c = bl_sqrt(plan, c2);
    const bl_vec along = o->rotate ? bl_multiply_matrix(plan, self->u, self->frame, vec) : vec;
    const bl_noisy_chain_slope_args links =
        record_links(problem, along, bl_scaled(to_s, c), batch, slope, value);

    upper_answer answer = {.along_pull = bl_scaled(size, c), .pull = self->slope};
    if (value)
        answer.value = bl_scaled(size * o->beta, bl_add(plan, bl_scaled(0.1, s2),
                                                        joined(plan, BL_TOTAL_SUM, links.value)));
    if (!slope)
        return answer;
    const bl_num outward = bl_scaled(to_s * per_radius2, joined(plan, BL_TOTAL_SUM, links.outward));
    const bl_num bend = bl_multiply(plan, bl_multiply(plan, c, c2), outward);
    answer.along_point = bl_scaled(size * to_s, bl_subtract(plan, bl_const(0.2), bend));
    if (o->rotate)
        answer.pull = bl_multiply_matrix(plan, self->pull, bl_transposed(self->frame), self->slope);
    return answer;
}

/* Each sample of a batch is a call. The certificate counts samples, so it cannot bind a solver that
 * gets the gradient without noise. */
static void account(bl_problem *problem, const bl_gradient_call *call)
{
    const stochastic_chain *self = problem->self;
    if (problem->sampling.batch > 0)
        bl_charge(problem->plan, (bl_cost){.gradient_calls = (double)problem->sampling.batch - 1});
    else if (call->out_y.data && self->options.prob < 1)
        problem->constants.certified_calls = NAN;
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const stochastic_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num mu = bl_scaled(problem->constants.mu_y, call->g);
    const bl_num tie = bl_scaled(self->options.L1, call->g);
    upper_answer f = {.pull = self->slope};
    if (!bl_is_zero(call->f))
        account(problem, call);
    if (!bl_is_zero(call->f) && (call->out_y.data || call->value.data))
        f = upper(problem, 1, call->y, problem->sampling.batch, call->out_y.data, call->value.data);
    if (call->out_y.data) {
        const bl_num own = bl_add(plan, mu, bl_multiply(plan, call->f, f.along_point));
        const bl_num pull =
            bl_is_zero(call->f) ? call->f : bl_multiply(plan, call->f, f.along_pull);
        bl_combine(plan, call->out_y,
                   BL_SUM(bl_times(own, call->y), bl_less(tie, call->x), bl_times(pull, f.pull)));
    }
    if (call->out_x.data)
        bl_combine(plan, call->out_x, BL_SUM(bl_less(tie, call->y)));
    if (call->value.data) {
        const bl_num rest = bl_subtract(plan, bl_multiply(plan, call->f, f.value),
                                        bl_multiply(plan, tie, bl_dot(plan, call->x, call->y)));
        bl_assign(plan, call->value, bl_add_half_square(plan, rest, mu, call->y));
    }
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const bl_constants *constants = &problem->constants;
    if (hvp.data)
        bl_combine(problem->plan, hvp, BL_SUM(bl_times(bl_const(constants->mu_y), at.v)));
    if (cross.data)
        bl_combine(problem->plan, cross, BL_SUM(bl_less(bl_const(constants->l_f), at.v)));
}

/* Without f, each entry of y only moves towards its own answer, as those of a layer do. */
static bool descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps)
{
    stochastic_chain *self = problem->self;
    if (count > 1 || !bl_is_zero(lanes->f) || steps < 2)
        return false;
    if (self->solved.rows == 0)
        self->solved = bl_problem_vector(problem, BL_SPACE_Y, 1);
    bl_combine(problem->plan, self->solved, BL_SUM(bl_times(bl_const(self->options.kappa), x)));
    BL_RECORD(problem->plan, layer_descend,
              {.g = {.anchor = problem->constants.mu_y}, .b = self->solved}, .lanes = {*lanes},
              .count = 1, .steps = steps);
    return true;
}

static void resample(bl_problem *problem)
{
    const stochastic_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    if (problem->sampling.blocks > 0)
        bl_plan_fail(plan, BL_ERR_CONFIG,
                     "this solver cuts the data into fixed blocks, and chain-stochastic has an "
                     "endless stream of samples");
    BL_RECORD(plan, noisy_chain_draw,
              {problem->context.sampling_seed, BL_PURPOSE('c', 'o', 'i', 'n')},
              problem->sampling.batch, self->options.prob, self->draws, self->successes);
}

/* Only f is noisy. */
static double samples(const bl_problem *problem, bool of_upper, bool of_lower)
{
    (void)of_lower;
    return of_upper ? (double)bl_max_int(problem->sampling.batch, 1) : 1;
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    bl_plan *plan = problem->plan;
    const double kappa = problem->constants.kappa;
    const upper_answer f = upper(problem, kappa, x, 0, hypergradient.data, value.data);
    if (y.data)
        bl_combine(plan, y, BL_SUM(bl_times(bl_const(kappa), x)));
    if (value.data)
        bl_assign(plan, value, f.value);
    if (hypergradient.data)
        bl_combine(plan, hypergradient,
                   BL_SUM(bl_times(bl_scaled(kappa, f.along_pull), f.pull),
                          bl_times(bl_scaled(kappa, f.along_point), x)));
}

static void measure(bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    const stochastic_chain *self = problem->self;
    bl_publish(problem->plan, metrics, "upper_loss", upper(problem, 1, at.y, 0, false, true).value);
    bl_publish(problem->plan, metrics, "successes", self->total_successes);
}

static const bl_problem_ops ops = {.gradient = gradient,
                                   .second = second,
                                   .descend = descend,
                                   .resample = resample,
                                   .samples = samples,
                                   .exact = exact,
                                   .measure = measure};

static double beta_for(const stochastic_options *o, double kappa, double eps)
{
    return 310 * eps / (o->L1 * kappa);
}

static double length_of(const void *context, double kappa, double eps)
{
    const stochastic_options *o = context;
    const double beta = beta_for(o, kappa, eps);
    return isnan(eps) ? (double)o->T : bl_whole(155 * o->Delta / (12 * o->L1 * beta * beta));
}

static bl_status check_options(const stochastic_options *o, bl_error *err)
{
    if (o->T != BL_UNSET && !(isnan(o->eps) && o->sigma == 0))
        return bl_fail(err, BL_ERR_CONFIG, "chain-stochastic takes T, or eps and sigma, not both");
    if (o->T == BL_UNSET && (o->beta > 0 || o->prob > 0))
        return bl_fail(
            err, BL_ERR_CONFIG,
            "chain-stochastic finds beta and prob from eps: to set them, give T instead");
    if (!o->rotate && (o->given || o->dim != BL_UNSET))
        return bl_fail(err, BL_ERR_CONFIG, "dim and given need rotate: random");
    return BL_OK;
}

static bl_status design(stochastic_chain *self, bl_error *err)
{
    stochastic_options *o = &self->options;
    const double eps = o->T == BL_UNSET && isnan(o->eps) ? DEFAULT_EPS : o->eps;
    self->sizing = (bl_chain_sizing){"chain-stochastic", o, length_of, o->kappa, 1, eps};
    BL_TRY(bl_chain_check_length(&self->sizing, err));
    if (isnan(eps)) {
        o->beta = isnan(o->beta) ? 1 : o->beta;
        o->prob = isnan(o->prob) ? 1 : o->prob;
    } else {
        o->T = (int64_t)length_of(o, o->kappa, eps);
        o->beta = beta_for(o, o->kappa, eps);
        o->prob = o->sigma == 0 ? 1 : fmin(1, pow(46 * eps / (o->kappa * o->sigma), 2));
    }
    if (o->dim == BL_UNSET)
        o->dim = o->rotate ? 4 * o->T : o->T;
    if (o->rotate && (o->T > BL_FRAME_LIMIT || o->dim < o->T))
        return bl_fail(err, BL_ERR_CONFIG,
                       "rotate takes up to %d links, and no more than dim; this chain has %lld",
                       BL_FRAME_LIMIT, (long long)o->T);
    return BL_OK;
}

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    BL_TRY(check_options(options, err));
    stochastic_chain *self = problem->self = BL_NEW(&problem->pool, stochastic_chain, 1);
    if (!self)
        return bl_pool_fail(&problem->pool, "the chain", err);
    self->options = *(const stochastic_options *)options;
    BL_TRY(design(self, err));

    const stochastic_options *o = &self->options;
    problem->ops = &ops;
    problem->x_length = problem->y_length = o->dim;
    problem->work = (double)o->T * (o->rotate ? 4 * (double)o->dim : 64);
    problem->certified_kind = o->rotate ? BL_SOLVER_SPAN : BL_SOLVER_ZERO_RESPECTING;
    problem->constants =
        (bl_constants){.mu_y = o->L1 / o->kappa,
                       .l_yy = o->L1 / o->kappa,
                       .l_f = o->L1,
                       .mu_upper = NAN,
                       .l_upper = o->L1 * o->kappa * o->kappa,
                       .rho_upper = NAN,
                       .penalty = 8 * o->kappa, /* the bias is at most an eighth of the estimate */
                       .tolerance = o->L1 * o->beta * o->kappa / 310,
                       .kappa = o->kappa,
                       .certified_calls = fmax(0, floor(((double)o->T - log(4)) / (2 * o->prob)))};
    return BL_OK;
}

static bl_status open_frame(bl_problem *problem, bl_error *err)
{
    stochastic_chain *self = problem->self;
    const stochastic_options *o = &self->options;
    self->frame = (bl_matrix){bl_vector(problem->plan, o->T, o->dim), 1};
    self->u = bl_vector_like(problem->plan, self->slope);
    self->pull = bl_problem_vector(problem, BL_SPACE_Y, 1);
    int64_t schedule[BL_FRAME_LIMIT];
    for (int64_t link = 0; link < o->T; link++)
        schedule[link] = link;
    if (o->given)
        return bl_frame_read(problem, o->given, "U", self->frame.stored, schedule, o->T, err);
    return bl_frame_draw(problem->plan,
                         bl_frame_new(problem, 0, self->frame.stored, schedule, o->T, false), err);
}

static bl_status open_chain(bl_problem *problem, bl_error *err)
{
    stochastic_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    BL_TRY(bl_chain_check_memory(&self->sizing, plan, err));
    self->slope = bl_vector(plan, 1, self->options.T);
    self->draws = bl_keep_number(plan, "chain_draws", bl_number(plan, 1, 0));
    self->successes = bl_keep_number(plan, "chain_last_successes", bl_number(plan, 1, 0));
    self->total_successes = bl_keep_number(plan, "chain_successes", bl_number(plan, 1, 0));
    return self->options.rotate ? open_frame(problem, err) : bl_plan_status(plan, err);
}

static const bl_problem_type chain_stochastic = {
    "chain-stochastic",
    "the hardest nonconvex F for sampled gradients, with a certified least number of samples",
    {sizeof(stochastic_options), {option_table}},
    .precision = BL_DOUBLE,
    .one_agent = true,
    .load = load,
    .open = open_chain};
BL_REGISTER_PROBLEM(chain_stochastic);

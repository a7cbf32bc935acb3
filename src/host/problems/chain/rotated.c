#include "problems/chain/rotated.h"

/* The first or second half of each row. */
static bl_vec half(const bl_plan *plan, bl_vec vec, int which)
{
    vec.length /= 2;
    if (vec.data)
        vec.data = (char *)vec.data + (size_t)(which * vec.length) * bl_real_size(plan);
    return vec;
}

/* One call: the adversary fixes the next level at right angles to every query so far. */
static void query(bl_problem *problem, bl_vec x, bl_vec y)
{
    bl_rotated_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    if (!self->clock.data)
        return;
    for (int i = 0; i < BL_CHAIN_FRAMES; i++) {
        bl_frame_reveal_args call = self->adversary[i];
        call.query = i == 0 ? x : half(plan, y, i - 1);
        call.clock = self->clock;
        BL_RECORD_ARGS(plan, frame_reveal, &call);
    }
    bl_assign(plan, self->clock, bl_add(plan, self->clock, bl_const(1)));
}

static bl_vec project(bl_plan *plan, bl_vec plain, bl_matrix frame, bl_vec vec)
{
    return vec.data ? bl_multiply_matrix(plan, plain, frame, vec) : vec;
}

/* out = the plain answer, rotated, plus `beyond`. */
static void lift(bl_plan *plan, bl_vec out, bl_matrix frame, bl_vec plain, bl_term beyond)
{
    if (out.data)
        bl_multiply_add(plan, out, bl_const(1), bl_transposed(frame), plain, BL_SUM(beyond));
}

static bl_vec if_wanted(bl_vec plain, bl_vec out)
{
    return out.data ? plain : out;
}

static void answer(bl_problem *problem, const bl_gradient_call *call)
{
    const bl_rotated_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num mu_x = bl_scaled(self->plain.instance.chain.mu_x, call->f);
    const bl_num mu_y = bl_scaled(self->plain.instance.chain.mu_y, call->g);
    bl_gradient_call plain = *call;
    plain.x = project(plan, self->x, self->of_x, call->x);
    plain.y = project(plan, self->y, self->of_y, call->y);
    plain.out_x = if_wanted(self->out_x, call->out_x);
    plain.out_y = if_wanted(self->out_y, call->out_y);
    bl_plain_chain_ops.gradient(problem, &plain);
    lift(plan, call->out_x, self->of_x, self->out_x, bl_times(mu_x, call->x));
    lift(plan, call->out_y, self->of_y, self->out_y, bl_times(mu_y, call->y));
    if (call->value.data)
        bl_assign(plan, call->value,
                  bl_add_half_square(plan, bl_add_half_square(plan, call->value, mu_x, call->x),
                                     mu_y, call->y));
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    bl_rotated_chain *self = problem->self;
    if (self->paired && !bl_is_zero(call->f))
        self->paired = false;
    else
        query(problem, call->x, call->y);
    answer(problem, call);
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    gradient(problem,
             &(bl_gradient_call){.g = bl_const(1), .y = at.v, .out_x = cross, .out_y = hvp});
}

/* Declines, but notes that the gradients of f and g that come instead are one call. */
static bool directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    (void)at, (void)norm2;
    ((bl_rotated_chain *)problem->self)->paired = d.y.data && (d.x.data || d.v.data);
    return false;
}

/* Part of the gradient of F lies along directions that the adversary has yet to choose. So this
 * gives only a vector of the right norm: the plain gradient, then the size of what is left. */
static void unrotated_hypergradient(bl_problem *problem, bl_vec x, bl_vec out)
{
    const bl_rotated_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num mu_x = bl_const(self->plain.instance.chain.mu_x);
    lift(plan, out, self->of_x, self->x, bl_minus(x));
    const bl_num beyond = bl_multiply(plan, mu_x, bl_norm(plan, out));
    bl_clear(plan, out);
    bl_combine(plan, (bl_vec){out.data, 1, self->x.length},
               BL_SUM(bl_plus(self->out_x), bl_times(mu_x, self->x)));
    const bl_vec one = {bl_device_reals(plan, &(double){1}, 1), 1, 1};
    bl_combine(plan, (bl_vec){half(plan, out, 1).data, 1, 1}, BL_SUM(bl_times(beyond, one)));
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const bl_rotated_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num mu_x = bl_const(self->plain.instance.chain.mu_x);
    bl_plain_chain_ops.exact(problem, project(plan, self->x, self->of_x, x),
                             if_wanted(self->out_y, y), value,
                             if_wanted(self->out_x, hypergradient));
    lift(plan, y, self->of_y, self->out_y, (bl_term){0});
    if (value.data)
        bl_assign(plan, value, bl_add_half_square(plan, value, mu_x, x));
    if (self->clock.data && hypergradient.data)
        unrotated_hypergradient(problem, x, hypergradient);
    else
        lift(plan, hypergradient, self->of_x, self->out_x, bl_times(mu_x, x));
}

/* Rounding leaves no entry exactly 0 here, so there is no front to report. */
static void measure(bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    const bl_num loss = bl_number(problem->plan, 1, 0);
    answer(problem, &(bl_gradient_call){.f = bl_const(1), .x = at.x, .y = at.y, .value = loss});
    bl_publish(problem->plan, metrics, "upper_loss", loss);
}

static const bl_problem_ops ops = {.gradient = gradient,
                                   .second = second,
                                   .directions = directions,
                                   .exact = exact,
                                   .measure = measure};

bl_status bl_rotated_chain_load(bl_problem *problem, bl_error *err)
{
    bl_plain_chain *plain = problem->self;
    const int64_t levels = plain->instance.levels;
    if (levels > BL_FRAME_LIMIT)
        return bl_fail(
            err, BL_ERR_CONFIG,
            "rotate takes a chain of up to %d levels, and this one has %lld: lower kappa "
            "or raise eps",
            BL_FRAME_LIMIT, (long long)levels);
    plain->chain.mu_x = plain->chain.mu_y = 0;
    problem->ops = &ops;
    problem->x_length = 2 * levels;
    problem->y_length = problem->user_y_shape[0] = 4 * levels;
    problem->work = 16 * (double)(levels * levels);
    problem->certified_kind = plain->instance.options.rotate == BL_ROTATE_RANDOM
                                  ? BL_SOLVER_SPAN
                                  : BL_SOLVER_DETERMINISTIC;
    return BL_OK;
}

/* The row of frame `number` that has this level; -1 if it has none. */
static int64_t row_at(const bl_chain *chain, int number, int64_t level)
{
    const int64_t node = level / (chain->path + 1), place = level % (chain->path + 1);
    if ((place > 0) != (number == 2))
        return -1;
    return number == 0 ? node : bl_chain_place(chain, node) + place * BL_CHAIN_STRANDS;
}

static bl_status open_frame(bl_problem *problem, int number, bl_error *err)
{
    bl_rotated_chain *self = problem->self;
    const bl_chain_instance *instance = &self->plain.instance;
    const bl_vec rows =
        number == 0 ? self->of_x.stored : half(problem->plan, self->of_y.stored, number - 1);
    int64_t schedule[BL_FRAME_LIMIT];
    for (int64_t level = 0; level < instance->levels; level++)
        schedule[level] = row_at(&instance->chain, number, level);
    if (instance->options.given)
        return bl_frame_read(problem, instance->options.given,
                             (const char *[]){"Px", "Pz", "Pw"}[number], rows, schedule,
                             instance->levels, err);
    const bool watchful = instance->options.rotate == BL_ROTATE_ADVERSARIAL;
    self->adversary[number] =
        bl_frame_new(problem, number, rows, schedule, instance->levels, watchful);
    return watchful ? BL_OK : bl_frame_draw(problem->plan, self->adversary[number], err);
}

bl_status bl_rotated_chain_open(bl_problem *problem, bl_error *err)
{
    bl_rotated_chain *self = problem->self;
    bl_plan *plan = problem->plan;
    const int64_t nodes = self->plain.chain.nodes;
    const int64_t entries = self->plain.chain.slots * BL_CHAIN_STRANDS;
    self->of_x = (bl_matrix){bl_vector(plan, nodes, problem->x_length), 1};
    self->of_y = (bl_matrix){bl_vector(plan, entries, problem->y_length), 1};
    self->x = bl_vector(plan, 1, nodes);
    self->y = bl_vector(plan, 1, entries);
    self->out_x = bl_vector_like(plan, self->x);
    self->out_y = bl_vector_like(plan, self->y);
    if (self->plain.instance.options.rotate == BL_ROTATE_ADVERSARIAL) {
        if (bl_plan_device(plan)->precision != BL_DOUBLE)
            return bl_fail(err, BL_ERR_CONFIG, "rotate: adversarial needs double precision");
        self->clock = bl_keep_number(plan, "frame_clock", bl_number(plan, 1, 0));
        bl_keep_vector(plan, "frame_of_x", self->of_x.stored);
        bl_keep_vector(plan, "frame_of_y", self->of_y.stored);
    }
    for (int number = 0; number < BL_CHAIN_FRAMES; number++)
        BL_TRY(open_frame(problem, number, err));
    return bl_plan_status(plan, err);
}

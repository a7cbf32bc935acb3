#include "problems/oracles.h"

/* Working vectors, made on first use and shared by all programs. */
typedef enum { EACH_AGENT, SHIFTED, BEHIND, LOOK, SLOPE, OTHER, ROLES } role;

struct bl_oracle_space {
    bl_vec vectors[ROLES][2][2]; /* by role, space, and whether it has a row per agent */
};

static bl_vec working(bl_problem *problem, role use, bl_space space, int64_t rows)
{
    if (!problem->space)
        problem->space = BL_NEW(&problem->pool, struct bl_oracle_space, 1);
    if (!problem->space) {
        bl_plan_fail(problem->plan, BL_ERR_MEMORY, "no memory to record a step");
        return (bl_vec){0};
    }
    bl_vec *vec = &problem->space->vectors[use][space][rows > 1];
    if (vec->rows == 0)
        *vec = bl_problem_vector(problem, space, rows);
    return *vec;
}

/* The working vector for an output, if that is wanted. */
static bl_vec working_for(bl_problem *problem, role use, bl_space space, bl_vec out)
{
    return out.data ? working(problem, use, space, out.rows) : (bl_vec){0};
}

/* A mean oracle of a problem that does not pool: every agent answers, and we average. Ranks
 * must record the same sums, so no choice here depends on how many agents one holds. */

static bool needs_averaging(const bl_problem *problem, bl_vec y)
{
    return bl_asks_for_mean(problem, y) && problem->context.agents.total > 1 && !problem->pools;
}

static bl_point for_all_agents(const bl_problem *problem, bl_point at)
{
    const int64_t agents = problem->context.agents.count;
    if (!needs_averaging(problem, at.y))
        return at;
    return (bl_point){bl_repeated(at.x, agents), bl_repeated(at.y, agents),
                      bl_repeated(at.v, agents)};
}

static bl_vec answers(bl_problem *problem, bl_space space, bl_vec out)
{
    if (!out.data || !needs_averaging(problem, out))
        return out;
    return working(problem, EACH_AGENT, space, problem->context.agents.count);
}

/* Whether the problem's answer leaves out the agents of other ranks, and must not. */
static bool needs_other_ranks(const bl_problem *problem, bl_vec vec)
{
    return problem->context.ranks && !problem->pools_all && bl_asks_for_mean(problem, vec);
}

static void gather(bl_problem *problem, bl_vec out, bl_vec each)
{
    if (each.data != out.data)
        bl_average(problem->plan, out, each);
    if (needs_other_ranks(problem, out))
        bl_ranks_average(problem->plan, problem->context.ranks, problem->context.agents, out);
}

/* The oracles, uncharged. */

static void gradient(bl_problem *problem, bl_gradient_call call)
{
    const bl_point at = for_all_agents(problem, (bl_point){call.x, call.y});
    bl_gradient_call each = call;
    each.x = at.x;
    each.y = at.y;
    each.out_x = answers(problem, BL_SPACE_X, call.out_x);
    each.out_y = answers(problem, BL_SPACE_Y, call.out_y);
    if (call.value.data && at.y.rows > call.y.rows)
        each.value = bl_number(problem->plan, at.y.rows, 0);
    problem->ops->gradient(problem, &each);
    gather(problem, call.out_x, each.out_x);
    gather(problem, call.out_y, each.out_y);
    if (call.value.data && needs_other_ranks(problem, call.y))
        bl_assign(problem->plan, call.value, bl_problem_mean(problem, each.value));
    else if (each.value.data != call.value.data)
        bl_assign(problem->plan, call.value, bl_mean(problem->plan, each.value));
}

/* Central differences of the gradient of g along v, with the shift that balances truncation against
 * rounding. */
static void second_by_differences(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    bl_plan *plan = problem->plan;
    const bl_num one = bl_const(1);
    const bl_num reach = bl_scaled(cbrt(bl_epsilon(plan)), bl_add(plan, one, bl_norm(plan, at.y)));
    const bl_num shift = bl_scalar(plan, BL_DIVIDE_OR_ZERO, reach, bl_norm(plan, at.v));
    const bl_num per_shift = bl_scalar(plan, BL_DIVIDE_OR_ZERO, bl_const(0.5), shift);
    const bl_vec shifted = working(problem, SHIFTED, BL_SPACE_Y, at.y.rows);
    const bl_vec ahead[] = {cross, hvp};
    const bl_vec behind[] = {working_for(problem, BEHIND, BL_SPACE_X, cross),
                             working_for(problem, BEHIND, BL_SPACE_Y, hvp)};
    for (int side = 0; side < 2; side++) {
        const bl_vec *out = side ? behind : ahead;
        bl_combine(plan, shifted,
                   BL_SUM(bl_plus(at.y), bl_times(bl_scaled(side ? -1 : 1, shift), at.v)));
        gradient(problem, (bl_gradient_call){
                              .g = one, .x = at.x, .y = shifted, .out_x = out[0], .out_y = out[1]});
    }
    for (int space = 0; space < 2; space++)
        if (ahead[space].data)
            bl_combine(
                plan, ahead[space],
                BL_SUM(bl_times(per_shift, ahead[space]), bl_less(per_shift, behind[space])));
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    if (!problem->ops->second) {
        second_by_differences(problem, at, hvp, cross);
        return;
    }
    const bl_vec each_hvp = answers(problem, BL_SPACE_Y, hvp);
    const bl_vec each_cross = answers(problem, BL_SPACE_X, cross);
    problem->ops->second(problem, for_all_agents(problem, at), each_hvp, each_cross);
    gather(problem, hvp, each_hvp);
    gather(problem, cross, each_cross);
}

static void descend(bl_problem *problem, bl_vec x, bl_lane lane, int64_t steps)
{
    bl_plan *plan = problem->plan;
    const bool coasts = !bl_is_zero(lane.momentum) && steps > 1;
    const bl_vec look = coasts ? working(problem, LOOK, BL_SPACE_Y, lane.w.rows) : lane.w;
    const bl_vec slope = working(problem, SLOPE, BL_SPACE_Y, lane.w.rows);
    if (coasts)
        bl_copy(plan, look, lane.w);
    bl_gradient_call call = {.f = lane.f, .g = lane.g, .x = x, .y = look, .out_y = slope};
    for (int64_t done = 0; done < bl_min_int(steps, 2); done++) {
        call.again = done > 0;
        bl_begin(plan);
        gradient(problem, call);
        if (coasts)
            BL_RECORD(plan, accelerate, lane.w, look, slope, lane.step, lane.momentum);
        else
            bl_combine(plan, lane.w, BL_SUM(bl_plus(lane.w), bl_less(lane.step, slope)));
        bl_repeat(plan, bl_end(plan), call.again ? steps - 1 : 1);
    }
}

void bl_direction_norms(bl_plan *plan, bl_point d, const bl_num norm2[3])
{
    const bl_vec parts[] = {d.x, d.y, d.v};
    for (int b = 0; b < 3; b++)
        if (norm2[b].data)
            bl_reduce(plan, BL_REDUCE_DOT, norm2[b], parts[b], parts[b]);
}

static bool fused_directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    if (!problem->ops->directions || needs_averaging(problem, at.y))
        return false;
    if (!needs_other_ranks(problem, at.y))
        return problem->ops->directions(problem, at, d, norm2);
    if (!problem->ops->directions(problem, at, d, (const bl_num[3]){{0}}))
        return false;
    gather(problem, d.x, d.x);
    gather(problem, d.y, d.y);
    gather(problem, d.v, d.v);
    bl_direction_norms(problem->plan, d, norm2);
    return true;
}

static void directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    bl_plan *plan = problem->plan;
    const bl_num one = bl_const(1);
    if (d.y.data)
        gradient(problem, (bl_gradient_call){.g = one, .x = at.x, .y = at.y, .out_y = d.y});
    if (d.x.data || d.v.data) {
        const bl_vec cross = working_for(problem, OTHER, BL_SPACE_X, d.x);
        const bl_vec fy = working_for(problem, OTHER, BL_SPACE_Y, d.v);
        gradient(problem,
                 (bl_gradient_call){.f = one, .x = at.x, .y = at.y, .out_x = d.x, .out_y = fy});
        bl_linearize(problem, at);
        second(problem, at, d.v, cross);
        if (d.x.data)
            bl_combine(plan, d.x, BL_SUM(bl_plus(d.x), bl_minus(cross)));
        if (d.v.data)
            bl_combine(plan, d.v, BL_SUM(bl_plus(d.v), bl_minus(fy)));
    }
    bl_direction_norms(plan, d, norm2);
}

/* The oracles, charged. */

static double samples(const bl_problem *problem, bool upper, bool lower)
{
    return problem->ops->samples ? problem->ops->samples(problem, upper, lower) : 0;
}

static void charge_gradients(bl_problem *problem, bl_num f, bl_num g, int64_t calls)
{
    const double each = samples(problem, !bl_is_zero(f), !bl_is_zero(g));
    bl_charge(problem->plan,
              (bl_cost){.gradient_calls = (double)calls, .samples = (double)calls * each});
}

static void charge_second(bl_problem *problem)
{
    bl_charge(problem->plan, (bl_cost){.hvp_calls = 1, .samples = samples(problem, false, true)});
}

void bl_gradient(bl_problem *problem, bl_gradient_call call)
{
    charge_gradients(problem, call.f, call.g, 1);
    gradient(problem, call);
}

void bl_linearize(bl_problem *problem, bl_point at)
{
    if (problem->ops->linearize)
        problem->ops->linearize(problem, for_all_agents(problem, at));
}

void bl_second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    charge_second(problem);
    second(problem, at, hvp, cross);
}

bool bl_diagonal(bl_problem *problem, bl_point at, bl_vec out)
{
    if (!problem->ops->diagonal)
        return false;
    charge_second(problem);
    const bl_vec each = answers(problem, BL_SPACE_Y, out);
    problem->ops->diagonal(problem, for_all_agents(problem, at), each);
    gather(problem, out, each);
    return true;
}

void bl_descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps)
{
    if (steps <= 0)
        return;
    for (int lane = 0; lane < count; lane++)
        charge_gradients(problem, lanes[lane].f, lanes[lane].g, steps);
    const bool fuses =
        problem->ops->descend && !needs_averaging(problem, x) && !needs_other_ranks(problem, x);
    if (fuses && problem->ops->descend(problem, x, lanes, count, steps))
        return;
    for (int lane = 0; lane < count; lane++)
        if (!(fuses && count > 1 && problem->ops->descend(problem, x, &lanes[lane], 1, steps)))
            descend(problem, x, lanes[lane], steps);
}

void bl_directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    const bl_num unwanted[3] = {{0}};
    const bool curved = d.x.data || d.v.data;
    charge_gradients(problem, bl_const(curved), bl_const(d.y.data != NULL), 1);
    if (curved)
        charge_second(problem);
    if (!norm2)
        norm2 = unwanted;
    if (!fused_directions(problem, at, d, norm2))
        directions(problem, at, d, norm2);
}

void bl_penalty_gradient(bl_problem *problem, bl_num penalty, bl_point at, bl_vec z, bl_vec h)
{
    const bl_num one = bl_const(1);
    charge_gradients(problem, one, one, 1);
    charge_gradients(problem, bl_const(0), one, 1);
    if (problem->ops->penalty_gradient && !needs_averaging(problem, z) &&
        problem->ops->penalty_gradient(problem, penalty, at, z, h)) {
        gather(problem, h, h);
        return;
    }
    const bl_vec at_z = working(problem, OTHER, BL_SPACE_X, h.rows);
    gradient(problem, (bl_gradient_call){.f = one, .g = penalty, .x = at.x, .y = at.y, .out_x = h});
    gradient(problem, (bl_gradient_call){.g = penalty, .x = at.x, .y = z, .out_x = at_z});
    bl_combine(problem->plan, h, BL_SUM(bl_plus(h), bl_minus(at_z)));
}

static void sample(bl_problem *problem, bl_sampling sampling)
{
    problem->sampling = sampling;
    if (sampling.batch == 0 && sampling.blocks == 0)
        return;
    if (problem->ops->resample)
        problem->ops->resample(problem);
    else
        bl_plan_fail(problem->plan, BL_ERR_CONFIG,
                     "this solver draws batches of samples, and %s has none to draw",
                     problem->type->name);
}

void bl_resample(bl_problem *problem, int64_t batch)
{
    sample(problem, (bl_sampling){.batch = batch});
}

void bl_select_block(bl_problem *problem, int64_t blocks, bl_num block)
{
    sample(problem, (bl_sampling){.blocks = blocks, .block = block});
}

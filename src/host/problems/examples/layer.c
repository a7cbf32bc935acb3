#include "problems/examples/layer.h"

#include "problems/oracles.h"

static void record(bl_problem *problem, bl_layer_args call)
{
    const bl_layer_example *self = problem->self;
    const bool follows =
        self->layer.f.follow != 0 && !(bl_is_zero(call.f) && bl_is_zero(call.f_in_y));
    if (!follows && bl_is_zero(call.g) && bl_is_zero(call.g_in_x))
        call.at.x = (bl_vec){0}; /* which spares a pass over A */
    call.layer = self->layer;
    BL_RECORD_ARGS(problem->plan, layer, &call);
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    record(problem, (bl_layer_args){.at = {call->x, call->y},
                                    .out = {call->out_x, call->out_y},
                                    .f = call->f,
                                    .f_in_y = call->f,
                                    .g = call->g,
                                    .g_in_x = call->g,
                                    .value = call->value});
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    record(problem, (bl_layer_args){.at = {.v = at.v},
                                    .out = {.x = cross, .v = hvp},
                                    .cross_in_x = bl_const(1)});
}

static bool directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    record(problem, (bl_layer_args){.at = at,
                                    .out = d,
                                    .f = bl_const(d.x.data || d.v.data),
                                    .g = bl_const(d.y.data != NULL),
                                    .cross_in_x = bl_const(-1)});
    bl_direction_norms(problem->plan, d, norm2);
    return true;
}

/* g is quadratic, so gx at y less gx at z is minus `cross` on z - y. */
static bool penalty_gradient(bl_problem *problem, bl_num penalty, bl_point at, bl_vec z, bl_vec h)
{
    record(problem, (bl_layer_args){.at = {at.x, at.y, z},
                                    .out = {.x = h},
                                    .f = bl_const(1),
                                    .cross_in_x = bl_scaled(-1, penalty),
                                    .less_y = true});
    return true;
}

static void *like_y(bl_problem *problem)
{
    return bl_problem_vector(problem, BL_SPACE_Y, 1).data;
}

static bool descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps)
{
    bl_layer_example *self = problem->self;
    bl_layer_descend_args call = {self->layer, x, .count = count, .steps = steps};
    for (int lane = 0; lane < count; lane++) {
        call.lanes[lane] = lanes[lane];
        if (self->layer.columns > 0 && !self->rooms[lane].offset)
            self->rooms[lane] =
                (bl_layer_room){like_y(problem), {like_y(problem), like_y(problem)}};
        call.rooms[lane] = self->rooms[lane];
    }
    BL_RECORD_ARGS(problem->plan, layer_descend, &call);
    return true;
}

static void exact(bl_problem *problem, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient)
{
    const bl_layer_example *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_num gain = bl_const(self->gain);
    const bl_vec b = self->layer.b, r = self->layer.work;
    bl_multiply_add(plan, r, bl_const(1), self->response, x, BL_SUM(bl_minus(b)));
    if (y.data)
        bl_combine(plan, y, BL_SUM(bl_plus(b), bl_times(bl_const(self->reach), r)));
    if (value.data)
        bl_assign(plan, value, bl_add_half_square(plan, bl_const(0), gain, r));
    if (hypergradient.data)
        bl_multiply_add(plan, hypergradient, gain, bl_transposed(self->response), r, (bl_sum){0});
}

bl_status bl_layer_load(bl_problem *problem, bl_layer_example example, int64_t x_length,
                        int64_t y_length, bl_error *err)
{
    static const bl_problem_ops ops = {.gradient = gradient,
                                       .second = second,
                                       .descend = descend,
                                       .directions = directions,
                                       .penalty_gradient = penalty_gradient,
                                       .exact = exact};
    return bl_example_load(problem, &ops, &example, sizeof example, x_length, y_length, err);
}

bl_spectrum bl_layer_open(bl_workshop *shop, bl_blocks a, bl_blocks response, double noise)
{
    bl_problem *problem = shop->problem;
    bl_layer_example *self = problem->self;
    const bl_matrix layer = bl_to_matrix(shop, a, true);
    self->layer.a = layer.stored;
    self->response = response.values == a.values ? layer : bl_to_matrix(shop, response, true);
    const bl_blocks truth = bl_uniform(shop, 1, a.columns, 1);
    self->layer.b = bl_to_vector(shop, bl_targets(shop, "b", response, truth, noise));
    self->layer.work = bl_problem_vector(problem, BL_SPACE_Y, 1);
    bl_need_scratch(problem->plan, (double)bl_div_up(a.rows, BL_LAYER_TILE) *
                                       (double)(a.columns + 1) * sizeof(double));

    const bl_spectrum gram = bl_spectrum_of(shop, bl_inner_product(shop, response, response));
    problem->constants.mu_upper = self->gain * gram.least;
    problem->constants.l_upper = self->gain * gram.most;
    return gram;
}

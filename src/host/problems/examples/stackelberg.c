/* The problem stackelberg: a regression whose targets y are moved by an adversary, at a cost. */
#include "problems/examples/layer.h"

typedef struct {
    int64_t n, d;
    double lam, wmax, noise;
    const bl_node *given;
} stackelberg_options;

#define OPTION(...) BL_OPTION(stackelberg_options, __VA_ARGS__)

static const bl_option option_table[] = {
    {OPTION(n, INT, "200", "rows"), .range = BL_FROM_TO(2, 1e9)},
    {OPTION(d, INT, "10", "features"), .range = BL_FROM_TO(1, 4096)},
    {OPTION(lam, REAL, "2", "the adversary's cost of moving a target"), .range = BL_ABOVE(1)},
    {OPTION(wmax, REAL, "10", "the row weights run from 1 to its square"), .range = BL_AT_LEAST(1)},
    {OPTION(noise, REAL, "0.1", "noise in the targets"), .range = BL_AT_LEAST(0)},
    {OPTION(given, NODE, NULL, "the data themselves: A and b")},
    {0}};

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    const stackelberg_options *o = options;
    const bl_layer_example game = {o,
                                   {.f = {.follow = 1}, .g = {.follow = -1, .anchor = o->lam}},
                                   .reach = -1 / (o->lam - 1),
                                   .gain = pow(o->lam / (o->lam - 1), 2)};
    return bl_layer_load(problem, game, o->d, o->n, err);
}

static bl_status open_game(bl_problem *problem, bl_error *err)
{
    bl_layer_example *self = problem->self;
    const stackelberg_options *o = self->options;
    bl_workshop shop = {problem, o->given};
    const bl_blocks a = bl_given_matrix(&shop, "A", bl_uniform(&shop, 1, o->n, o->d));
    const bl_spectrum gram = bl_layer_open(&shop, a, a, o->noise);
    const bl_blocks weights = bl_zeros(&shop, 1, o->n, 1);
    for (int64_t i = 0; weights.values && i < o->n; i++)
        weights.values[i] = pow(o->wmax, 2 * (double)i / (double)(o->n - 1));
    self->layer.weights = bl_to_vector(&shop, weights);

    bl_constants *constants = &problem->constants;
    constants->mu_y = o->lam - 1;
    constants->l_yy = (o->lam - 1) * o->wmax * o->wmax;
    constants->l_f = 1 + gram.most;
    return bl_workshop_close(&shop, err);
}

static const bl_problem_type stackelberg_type = {
    "stackelberg",
    "a prediction game against an adversary, with a closed-form answer",
    {sizeof(stackelberg_options), {option_table}},
    .precision = BL_DOUBLE,
    .one_agent = true,
    .load = load,
    .open = open_game};
BL_REGISTER_PROBLEM(stackelberg_type);

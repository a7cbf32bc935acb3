/* What the solvers of this folder share: options, the iterates, and the common lines of a round. */
#pragma once

#include "network/network.h"
#include "solvers/solver.h"

/* The three blocks b of a point. */
enum { BL_X, BL_Y, BL_V, BL_BLOCKS };

typedef struct {
    double step_size, step_x, step_y, step_v, radius;
    int64_t batch;
    double theta, m0;
    int tracking, scheme;
    int64_t inner_y, inner_v;
} bl_round_options;

#define BL_ROUND_OPTION(...) BL_OPTION(bl_round_options, __VA_ARGS__)

/* Every solver takes the first table and one of the next three, by its default steps. */
extern const bl_option bl_round_common[], bl_round_unit_steps[], bl_round_small_steps[],
    bl_round_small_steps_faster_y[], bl_round_theta[];

typedef struct {
    bl_plan *plan;
    bl_problem *problem;
    bl_network *network;
    const bl_round_options *options;
    bl_solver_kind kind;               /* BL_SOLVER_SPAN, unless `record` says otherwise */
    bl_vec b[BL_BLOCKS], d[BL_BLOCKS]; /* the iterates, and room for their directions */
    bl_num s[BL_BLOCKS];               /* the step sizes */
    bl_num pace; /* scales the default steps on y and v; absent if they need no measuring */

    bool adaptive;           /* its steps are s over what it has accumulated */
    double bound[BL_BLOCKS]; /* on those steps; INFINITY: none */
    bl_num k[BL_BLOCKS];     /* the accumulators */
} bl_round;

/* The `preset` of a solver type. `record` makes its own state as it records one round. */
typedef struct {
    void (*record)(bl_round *);
    const bl_option *steps; /* which table of default steps it takes */
} bl_round_rule;

bl_status bl_round_create(bl_solver *solver, bl_error *err);
/* The step that the user gave for a block, or else NAN. */
double bl_round_given_step(const bl_round_options *options, int block);
/* Sets s, bound and pace, given one of the three tables of default steps. */
void bl_round_choose_steps(bl_round *round, const bl_option *defaults);
/* Lowers the pace if g is stiff. */
bl_status bl_round_warm_up(bl_solver *solver, bl_error *err);

/* The fields of a solver type, from its rule and its own option tables (or NULL). */
#define BL_ROUND_SOLVER(record, steps, ...)                                       \
    .options = {sizeof(bl_round_options), {steps, bl_round_common, __VA_ARGS__}}, \
    .preset = &(const bl_round_rule){record, steps}, .create = bl_round_create,   \
    .warm_up = bl_round_warm_up

static inline bl_point bl_point_of(const bl_vec blocks[BL_BLOCKS])
{
    return (bl_point){blocks[BL_X], blocks[BL_Y], blocks[BL_V]};
}

/* State that lasts from round to round, named like "t_x". */
bl_vec bl_round_vector(bl_round *round, const char *name, int block);
bl_num bl_round_number(bl_round *round, const char *name, int block, double start);

/* Draws the samples for the oracles that follow, if the solver samples. */
void bl_round_draw(bl_round *round);

/* All three directions at the current point, on fresh samples. `norm2` may be NULL. */
void bl_round_directions(bl_round *round, const bl_num *norm2);
/* One of them, on the samples at hand. */
bl_vec bl_round_direction(bl_round *round, int block);

/* A gossip of rows shaped like the block's. */
void bl_round_gossip(bl_round *round, int block, bl_gossip_call call);

/* b = W (b - step * direction). */
void bl_round_step(bl_round *round, int block, bl_num step, bl_vec direction);

/* A tracker t follows the mean over the agents of what it is given. */
typedef struct {
    int block;
    bl_vec t, old;
} bl_tracker;

bl_tracker bl_round_tracker(bl_round *round, int block);
/* t = W t + d - old, and old = d. */
void bl_mix_then_track(bl_round *round, bl_tracker tracker, bl_vec d);
/* t = W (t + d - old), and old = d. */
void bl_track_then_mix(bl_round *round, bl_tracker tracker, bl_vec d);

/* h = (1 - theta) h + theta d. */
void bl_round_smooth(bl_round *round, bl_vec h, bl_vec d);

/* Brings v back into the ball of option `radius`, if there is one. */
void bl_round_project(bl_round *round);

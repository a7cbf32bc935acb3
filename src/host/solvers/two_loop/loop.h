/* The two-loop solvers: an inner solve, an estimate h of the hypergradient, and a move of x.
 *
 *     presets.c       the solvers' names and options
 *     settings.c      values for unset options, from the problem's constants
 *     loop.c          the outer loop
 *     estimates.c     the ways to h
 *
 * What is still unset then is left to the automatic rules. Those that decide on the host are calls
 * within the recorded step.
 *
 *     inner_step.c    inner_step, by power iteration
 *     inner_solve.c   inner_steps, by a tolerance
 *     search.c        outer_step, by backtracking
 *     guard.c         Newton-CG, where gradient steps cannot solve the lower level */
#pragma once

#include "solvers/cg.h"
#include "solvers/lower_solve.h"
#include "solvers/solver.h"

typedef enum {
    BL_ESTIMATE_NONE,
    BL_ESTIMATE_PENALTY,
    BL_ESTIMATE_IMPLICIT,
    BL_ESTIMATE_UNROLLED,
    BL_ESTIMATE_TABLED
} bl_estimate;

/* What a solver's name fixes. */
typedef struct {
    bl_estimate estimate;
    bool inner_momentum, outer_momentum;
    bool sampled;       /* it draws batches unless told not to */
    bool one_step;      /* its inner solve is a single step */
    bool exact_v;       /* it solves for v to rounding */
    bool random_length; /* of the Neumann series */
    /* Powers of 1 + step / decay_steps, which multiply the options of these names. */
    struct {
        double outer_step, inner_step, penalty;
    } schedule;
} bl_method;

enum { BL_START_OWN, BL_START_SHARED };
enum { BL_LINEAR_CG, BL_LINEAR_NEUMANN };
enum { BL_LINEAR_COLD, BL_LINEAR_WARM };
#define BL_MOMENTUM_CONVEX BL_WORD(0)
#define BL_MOMENTUM_STRONGLY_CONVEX BL_WORD(1)

typedef struct {
    double outer_step, outer_momentum, restart_radius, perturbation;
    int64_t epoch_steps, warmup_steps;
    double inner_step, inner_momentum;
    int64_t inner_steps;
    double penalty;
    int inner_start;
    int linear_solver, linear_start;
    int64_t linear_steps;
    int64_t batch, decay_steps;
} bl_loop_options;

enum { BL_CHUNK_SIZES = 8 };

typedef struct {
    bl_solver *solver;
    bl_problem *problem;
    bl_plan *plan;
    bl_method method;
    bl_loop_options set; /* with what theory can fill in */
    bool guarded;        /* no option or constant says how to solve the lower level */

    bl_vec x, y, z, v, h;
    bl_vec at;       /* where h is taken; x itself without outer momentum */
    bl_vec velocity; /* x less the x before it */
    bl_num count;    /* of outer steps */
    bl_num k, moved, restarts;
    bl_vec epoch_mean;
    bl_num inner_step, penalty; /* as this step's estimate uses them */
    bl_program *start, *estimate, *finish;

    struct {
        bl_cg cg;
        bl_num failure; /* the relative residual of the last solve that got stuck, or 0 */
        bl_program *factor;
        double draws;
    } linear;

    struct {
        bl_num largest, margin; /* the inner step is 1 over their product */
        bl_vec work;
        bl_program *update, *afresh;
    } curvature;

    struct {
        bl_program *chunks[BL_CHUNK_SIZES], *check, *restore;
        bl_num residual, floor;
        double size; /* the place in `chunks` to start from */
        bool fell_short;
    } inner;

    struct {
        bl_snapshot snapshot;
        bl_program *start, *evaluate, *trial, *retreat;
        bl_num step, merit, noise, slopes[2];
        bl_num longest; /* keeps the next move near the size of the last */
    } search;

    struct {
        bl_lower_solve *solve;
        bl_program *own, *adopt, *inspect, *audit, *remember, *go_back;
        bl_num value, condition, agreement;
        double in_charge; /* 1 once Newton-CG has taken over */
        double steps, first_value, least_value;
    } guard;
} bl_loop;

/* settings.c */

/* Fills in loop->method, loop->set and loop->guarded. */
bl_status bl_loop_settle(bl_loop *loop, bl_error *err);
/* The momentum that gets furthest in so many steps when the condition number is not known. */
double bl_momentum_for(int64_t steps);

/* loop.c */

bl_status bl_loop_create(bl_solver *solver, bl_error *err);
bl_status bl_loop_warm_up(bl_solver *solver, bl_error *err);
bl_status bl_loop_advance(bl_solver *solver, int64_t steps, int64_t *taken, bl_error *err);
void bl_loop_measure(bl_solver *solver, bl_metrics *metrics);

/* A zero vector or a number that checkpoints hold. */
bl_vec bl_loop_vector(bl_loop *loop, const char *name, bl_space space);
bl_num bl_loop_number(bl_loop *loop, const char *name, double start);
/* Records `value` times that power of the schedule's clock. */
bl_num bl_loop_scheduled(bl_loop *loop, bl_num value, double power);
/* Records a start from rest at loop->at. */
void bl_loop_restart(bl_loop *loop);
/* Records a call on the host. */
typedef bl_status bl_loop_rule(bl_loop *loop, bl_error *err);
void bl_loop_decide(bl_loop *loop, bl_loop_rule *rule);

/* estimates.c */

/* Records the inner solves at loop->at, and the estimate loop->h. */
void bl_record_estimate(bl_loop *loop);

/* inner_step.c */

/* Makes loop->curvature. */
void bl_curvature_new(bl_loop *loop);
/* Records the step that the last update allows. */
bl_num bl_curvature_step(bl_loop *loop);

/* inner_solve.c */

/* Records solves that go on until they have cut their residual by a fixed factor. */
void bl_record_inner_solve(bl_loop *loop, const bl_lane *lanes, int count);

/* search.c */

/* Records an outer step. `move` takes x and `at` a step of loop->search.step along h. `mark` is
 * from before the loop kept any state. */
void bl_record_search(bl_loop *loop, bl_program *move, int64_t mark);

/* guard.c */

/* Records loop->estimate or, once that has proved unable, the exact hypergradient. */
void bl_record_guarded(bl_loop *loop);
/* Records the check on F that comes before a step. */
void bl_record_review(bl_loop *loop);
bl_status bl_guard_start(bl_loop *loop, bl_error *err);

/* `newton`: L-BFGS on F, with F and its gradient from Newton-CG solves of the lower level. */
#include "solvers/cg.h"
#include "solvers/line_search.h"
#include "solvers/lower_solve.h"
#include "solvers/solver.h"

#include <stdio.h>

enum { MOST_PAIRS = 32, TRIALS = 12 };

typedef struct {
    int64_t memory;
    double solve_tolerance;
} newton_options;

static const bl_option options[] = {
    {BL_OPTION(newton_options, memory, INT, "10", "pairs that L-BFGS remembers"),
     .range = BL_FROM_TO(1, MOST_PAIRS)},
    {BL_OPTION(newton_options, solve_tolerance, REAL, NULL,
               "relative residual of the solves; auto: falls with the hypergradient"),
     .range = {0, 1, true, true}},
    {0}};

/* A move of x, the change of h that came with it, and 1 over their product; 0 if it is unused. */
typedef struct {
    bl_vec s, r;
    bl_num rho;
} pair;

typedef struct {
    bl_plan *plan;
    const newton_options *options;
    bl_lower_solve *solve;
    bl_vec x, h, direction, old_h;
    bl_num value, size; /* F and |h| */
    bl_num gamma;       /* the inverse curvature where no pair says otherwise */
    bl_num reach;       /* the most that an entry of x may move */
    bl_num length, slopes[2];
    pair pairs[MOST_PAIRS]; /* newest first */
    bl_snapshot snapshot;
    bl_program *aim, *move, *measure, *learn, *forget;
    struct {
        double first_size;
        double strict;  /* 1 once a search has failed, and solves are as tight as they go */
        double stalled; /* 1 once it can go no further because its solves fall short */
    } kept;
} newton;

/* The two-loop recursion, cut short so that no entry moves further than `reach`. */
static void record_aim(newton *s)
{
    bl_plan *plan = s->plan;
    const bl_vec d = s->direction;
    const int64_t pairs = s->options->memory;
    bl_num alpha[MOST_PAIRS] = {{0}};
    bl_copy(plan, s->old_h, s->h);
    bl_combine(plan, d, BL_SUM(bl_minus(s->h)));
    for (int64_t i = 0; i < pairs; i++) {
        alpha[i] = bl_multiply(plan, s->pairs[i].rho, bl_dot(plan, s->pairs[i].s, d));
        bl_combine(plan, d, BL_SUM(bl_plus(d), bl_less(alpha[i], s->pairs[i].r)));
    }
    bl_combine(plan, d, BL_SUM(bl_times(s->gamma, d)));
    for (int64_t i = pairs - 1; i >= 0; i--) {
        const bl_num beta = bl_multiply(plan, s->pairs[i].rho, bl_dot(plan, s->pairs[i].r, d));
        bl_combine(plan, d,
                   BL_SUM(bl_plus(d), bl_times(bl_subtract(plan, alpha[i], beta), s->pairs[i].s)));
    }
    const bl_num cut = bl_min(plan, bl_const(1), bl_divide(plan, s->reach, bl_largest(plan, d)));
    bl_combine(plan, d, BL_SUM(bl_times(cut, d)));
    s->slopes[0] = bl_dot(plan, s->h, d);
}

/* Stores the pair of an accepted step. One without positive curvature is not used, and the next
 * step is longer instead. */
static void record_learn(newton *s)
{
    bl_plan *plan = s->plan;
    const pair *newest = &s->pairs[0];
    for (int64_t i = s->options->memory - 1; i > 0; i--) {
        bl_copy(plan, s->pairs[i].s, s->pairs[i - 1].s);
        bl_copy(plan, s->pairs[i].r, s->pairs[i - 1].r);
    }
    bl_combine(plan, newest->s, BL_SUM(bl_times(s->length, s->direction)));
    bl_combine(plan, newest->r, BL_SUM(bl_plus(s->h), bl_minus(s->old_h)));
    const bl_num product = bl_dot(plan, newest->s, newest->r);
    const bl_num squares = bl_dot(plan, newest->r, newest->r);
    const bl_num longest = bl_largest(plan, newest->s);
    for (int64_t i = s->options->memory - 1; i > 0; i--)
        bl_assign(plan, s->pairs[i].rho, s->pairs[i - 1].rho);
    const bl_num curved = bl_scalar(
        plan, BL_LESS, bl_scaled(-1e-3, bl_multiply(plan, s->length, s->slopes[0])), product);
    bl_assign(plan, newest->rho,
              bl_select(plan, curved, bl_divide(plan, bl_const(1), product), bl_const(0)));
    bl_assign(plan, s->gamma,
              bl_select(plan, curved, bl_divide(plan, product, squares), bl_scaled(2, s->gamma)));
    bl_assign(plan, s->reach, bl_max(plan, bl_const(1), bl_scaled(2, longest)));
}

/* Starts again from steepest descent, with a move of 1. */
static void record_forget(newton *s)
{
    for (int64_t i = 0; i < s->options->memory; i++)
        bl_assign(s->plan, s->pairs[i].rho, bl_const(0));
    bl_assign(s->plan, s->gamma, bl_inverse(s->plan, s->size));
}

static void record_programs(newton *s)
{
    bl_plan *plan = s->plan;
    bl_begin(plan);
    record_aim(s);
    s->aim = bl_end(plan);

    bl_begin(plan);
    bl_combine(plan, s->x, BL_SUM(bl_plus(s->x), bl_times(s->length, s->direction)));
    s->move = bl_end(plan);

    bl_begin(plan);
    s->slopes[1] = bl_dot(plan, s->h, s->direction);
    bl_assign(plan, s->size, bl_norm(plan, s->h));
    s->measure = bl_end(plan);

    bl_begin(plan);
    record_learn(s);
    s->learn = bl_end(plan);

    bl_begin(plan);
    record_forget(s);
    s->forget = bl_end(plan);
}

static void keep_pairs(newton *s)
{
    for (int i = 0; i < s->options->memory; i++) {
        char name[32];
        snprintf(name, sizeof name, "move_%d", i);
        s->pairs[i].s = bl_keep_vector(s->plan, name, bl_vector_like(s->plan, s->x));
        snprintf(name, sizeof name, "change_%d", i);
        s->pairs[i].r = bl_keep_vector(s->plan, name, bl_vector_like(s->plan, s->x));
        snprintf(name, sizeof name, "rho_%d", i);
        s->pairs[i].rho = bl_keep_number(s->plan, name, bl_number(s->plan, 1, 0));
    }
}

static bl_status create(bl_solver *solver, bl_error *err)
{
    bl_plan *plan = solver->plan;
    bl_problem *problem = solver->problem;
    newton *s = solver->self = BL_NEW(&solver->pool, newton, 1);
    if (!s)
        return bl_pool_fail(&solver->pool, "the solver", err);
    *s = (newton){.plan = plan, .options = solver->options};

    const int64_t mark = bl_snapshot_mark(plan);
    solver->point.x = s->x = bl_keep_vector(plan, "x", bl_problem_start(problem, 1));
    solver->point.y = bl_keep_vector(plan, "y", bl_problem_vector(problem, BL_SPACE_Y, 1));
    solver->point.v = bl_keep_vector(plan, "v", bl_problem_vector(problem, BL_SPACE_Y, 1));
    s->h = bl_keep_vector(plan, "h", bl_vector_like(plan, s->x));
    s->value = bl_keep_number(plan, "value", bl_number(plan, 1, 0));
    s->size = bl_keep_number(plan, "size", bl_number(plan, 1, 0));
    s->snapshot = bl_snapshot_since(plan, mark);

    s->gamma = bl_keep_number(plan, "gamma", bl_number(plan, 1, 0));
    s->reach = bl_keep_number(plan, "reach", bl_number(plan, 1, 1));
    bl_keep_host(plan, "first_size", &s->kept.first_size, 1);
    bl_keep_host(plan, "strict", &s->kept.strict, 1);
    bl_keep_host(plan, "stalled", &s->kept.stalled, 1);
    keep_pairs(s);
    s->direction = bl_vector_like(plan, s->x);
    s->old_h = bl_vector_like(plan, s->x);
    s->length = bl_number(plan, 1, 0);
    s->solve = bl_lower_solve_new(problem, &solver->pool, solver->point, s->value, s->h);
    record_programs(s);
    solver->open_steps = true;
    solver->kind = problem->ops->diagonal ? BL_SOLVER_ZERO_RESPECTING : BL_SOLVER_SPAN;
    return bl_plan_status(plan, err);
}

/* `progress` is |h| over its first value. */
static bl_status evaluate(newton *s, double progress, bl_error *err)
{
    double tolerance = s->options->solve_tolerance;
    if (isnan(tolerance))
        tolerance = s->kept.strict != 0 ? 0 : 1e-4 * fmin(1, progress);
    BL_TRY(bl_lower_solve_run(s->solve, tolerance, err));
    return bl_replay(s->plan, s->measure, 1, err);
}

static void pass_on_shortfall(bl_solver *solver)
{
    const char *shortfall = bl_lower_shortfall(((const newton *)solver->self)->solve);
    snprintf(solver->remark, sizeof solver->remark, "%s", shortfall ? shortfall : "");
}

static bl_status start_afresh(bl_solver *solver, bl_error *err)
{
    newton *s = solver->self;
    BL_TRY(evaluate(s, 1, err));
    pass_on_shortfall(solver);
    BL_TRY(bl_replay(s->plan, s->forget, 1, err));
    return s->kept.strict != 0 ? BL_OK : bl_read_number(s->plan, s->size, &s->kept.first_size, err);
}

/* One step of L-BFGS. Leaves everything as it was if it finds no lower point. */
static bl_status search(newton *s, bool *found, bl_error *err)
{
    bl_plan *plan = s->plan;
    bl_line_end from, to;
    double size, length = 1;
    *found = false;
    BL_TRY(bl_replay(plan, s->snapshot.save, 1, err));
    BL_TRY(bl_replay(plan, s->aim, 1, err));
    BL_TRY(bl_read_number(plan, s->value, &from.value, err));
    BL_TRY(bl_read_number(plan, s->size, &size, err));
    const double progress = size / s->kept.first_size;
    const double noise = 16 * bl_epsilon(plan) * fabs(from.value);

    for (int trial = 0; trial < TRIALS && progress > bl_finest_tolerance(plan); trial++) {
        BL_TRY(bl_read_number(plan, bl_scaled(length, s->slopes[0]), &from.slope, err));
        /* A gain that is far below the rounding of F is not worth a solve. */
        if (!(from.slope < -1e-4 * noise))
            break;
        bl_write_number(plan, s->length, &length);
        BL_TRY(bl_replay(plan, s->move, 1, err));
        BL_TRY(evaluate(s, progress, err));
        BL_TRY(bl_read_number(plan, s->value, &to.value, err));
        BL_TRY(bl_read_number(plan, bl_scaled(length, s->slopes[1]), &to.slope, err));
        *found = bl_step_descends(from, to, noise);
        if (*found)
            return bl_replay(plan, s->learn, 1, err);
        BL_TRY(bl_replay(plan, s->snapshot.restore, 1, err));
        length *= bl_step_cut(from, to);
    }
    return BL_OK;
}

/* A failed search is tried again with tight solves and no memory. If that fails too, x is as good
 * as this precision can tell, provided that the solves at x succeeded. */
static bl_status step(bl_solver *solver, bl_error *err)
{
    newton *s = solver->self;
    bool found;
    BL_TRY(search(s, &found, err));
    if (!found) {
        s->kept.strict = 1;
        BL_TRY(start_afresh(solver, err));
        BL_TRY(search(s, &found, err));
    }
    if (found)
        pass_on_shortfall(solver);
    else if (solver->remark[0])
        s->kept.stalled = 1;
    else
        solver->converged = true;
    return BL_OK;
}

static bl_status advance(bl_solver *solver, int64_t steps, int64_t *taken, bl_error *err)
{
    const newton *s = solver->self;
    for (*taken = 0; *taken < steps && !solver->converged; ++*taken)
        if (s->kept.stalled == 0)
            BL_TRY(step(solver, err));
    return BL_OK;
}

static void measure(bl_solver *solver, bl_metrics *metrics)
{
    bl_publish(solver->plan, metrics, "hypergrad_estimate", ((const newton *)solver->self)->size);
}

static const bl_solver_type newton_type = {
    .name = "newton",
    .help = "L-BFGS on exact hypergradients from Newton-CG; for those who want the answer",
    .options = {sizeof(newton_options), {options}},
    .create = create,
    .warm_up = start_afresh,
    .advance = advance,
    .measure = measure};
BL_REGISTER_SOLVER(newton_type);

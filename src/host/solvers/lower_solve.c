#include "solvers/lower_solve.h"

#include "solvers/cg.h"
#include "solvers/line_search.h"

enum { NEWTON_STEPS = 200, CUTS = 30 };

struct bl_lower_solve {
    bl_plan *plan;
    bl_cg newton, adjoint; /* for the Newton step, and for v */
    bl_num length;         /* the share of the Newton step to try */
    bl_num g, slope;       /* at the point last tried; the slope is along the whole step */
    bl_num scale;          /* the squared size that the gradient is judged against */
    bl_program *forget, *evaluate, *prepare, *try_step, *accept;
    bl_program *upper, *start_adjoint[2], *cross;
    char shortfall[160];
};

/* Recording. The gradient of g lives in CG's residual, and a trial point in its direction. */

static void record_lower_gradient(const bl_lower_solve *s, bl_vec y)
{
    const bl_cg *cg = &s->newton;
    bl_gradient(cg->problem,
                (bl_gradient_call){
                    .g = bl_const(1), .x = cg->at.x, .y = y, .out_y = cg->residual, .value = s->g});
}

static void record_newton(bl_lower_solve *s)
{
    bl_plan *plan = s->plan;
    const bl_cg *cg = &s->newton;
    const bl_vec y = cg->at.y, step = cg->at.v, trial = cg->direction;

    bl_begin(plan);
    record_lower_gradient(s, y);
    s->evaluate = bl_end(plan);

    bl_begin(plan);
    bl_clear(plan, y);
    record_lower_gradient(s, y);
    s->forget = bl_end(plan);

    /* The gradient is judged against hvp(y), which for a quadratic tends to the right-hand side. */
    bl_begin(plan);
    bl_cg_linearize(cg);
    bl_second(cg->problem, (bl_point){cg->at.x, y, y}, cg->product, (bl_vec){0});
    bl_cg_measure(cg, s->scale, cg->product);
    bl_cg_start(cg, false);
    s->prepare = bl_end(plan);

    bl_begin(plan);
    bl_combine(plan, trial, BL_SUM(bl_plus(y), bl_less(s->length, step)));
    record_lower_gradient(s, trial);
    bl_reduce(plan, BL_REDUCE_DOT, s->slope, cg->residual, step);
    s->try_step = bl_end(plan);

    bl_begin(plan);
    bl_copy(plan, y, trial);
    s->accept = bl_end(plan);
}

static void record_upper(bl_lower_solve *s, bl_num value, bl_vec h)
{
    bl_plan *plan = s->plan;
    bl_problem *problem = s->newton.problem;
    const bl_cg *cg = &s->adjoint;

    bl_begin(plan);
    bl_gradient(problem, (bl_gradient_call){.f = bl_const(1),
                                            .x = s->newton.at.x,
                                            .y = s->newton.at.y,
                                            .out_x = h,
                                            .out_y = cg->residual,
                                            .value = value});
    s->upper = bl_end(plan);
    if (!cg->problem)
        return;

    for (int warm = 0; warm < 2; warm++) {
        bl_begin(plan);
        bl_repeat(plan, s->upper, 1);
        bl_cg_start(cg, warm);
        s->start_adjoint[warm] = bl_end(plan);
    }

    const bl_vec cross = bl_vector_like(plan, h);
    bl_begin(plan);
    bl_second(problem, cg->at, (bl_vec){0}, cross);
    bl_combine(plan, h, BL_SUM(bl_plus(h), bl_minus(cross)));
    s->cross = bl_end(plan);
}

bl_lower_solve *bl_lower_solve_new(bl_problem *problem, bl_pool *pool, bl_point at, bl_num value,
                                   bl_vec hypergradient)
{
    bl_plan *plan = problem->plan;
    bl_lower_solve *s = BL_NEW(pool, bl_lower_solve, 1);
    if (!s) {
        bl_plan_fail(plan, BL_ERR_MEMORY, "no memory to solve the lower level");
        return NULL;
    }
    *s = (bl_lower_solve){
        .plan = plan,
        .newton = bl_cg_new(problem, (bl_point){at.x, at.y, bl_vector_like(plan, at.y)}, true),
        .length = bl_number(plan, 1, 0),
        .g = bl_number(plan, 1, 0),
        .slope = bl_number(plan, 1, 0),
        .scale = bl_number(plan, 1, 0)};
    if (hypergradient.rows > 0)
        s->adjoint = bl_cg_sharing(&s->newton, at.v);
    record_newton(s);
    record_upper(s, value, hypergradient);
    return s;
}

/* Running. */

typedef enum { MOVED, MOVED_WITHIN_ROUNDING, BLOCKED } progress;

/* Takes as much of the Newton step as lowers g, and leaves the gradient at the new y. */
static bl_status damped_step(bl_lower_solve *s, progress *made, bl_error *err)
{
    double g, first_slope, length = 1;
    BL_TRY(bl_read_number(s->plan, s->g, &g, err));
    BL_TRY(bl_read_number(s->plan, s->newton.gain, &first_slope, err));
    const double noise = 16 * bl_epsilon(s->plan) * fabs(g);
    for (int cut = 0; cut < CUTS && first_slope > 0; cut++) {
        const bl_line_end from = {g, -length * first_slope};
        bl_line_end to;
        bl_write_number(s->plan, s->length, &length);
        BL_TRY(bl_replay(s->plan, s->try_step, 1, err));
        BL_TRY(bl_read_number(s->plan, s->g, &to.value, err));
        BL_TRY(bl_read_number(s->plan, bl_scaled(-length, s->slope), &to.slope, err));
        /* g is convex, so it has fallen if it is still falling, whatever its rounded values say. */
        if ((to.slope <= 0 && isfinite(to.value)) || bl_step_descends(from, to, noise)) {
            *made = g - to.value > noise ? MOVED : MOVED_WITHIN_ROUNDING;
            return bl_replay(s->plan, s->accept, 1, err);
        }
        length *= bl_step_cut(from, to);
    }
    *made = BLOCKED;
    return bl_replay(s->plan, s->evaluate, 1, err);
}

/* Linearizes at y, starts CG on the gradient, and gives the gradient's relative size. A y that has
 * shrunk to the rounding of an earlier one is forgotten: the answer may be 0, which no relative
 * size would reach, and is at any rate nearer to 0 than to where the solve began. */
static bl_status prepare(bl_lower_solve *s, double *largest_scale, double *residual, bl_error *err)
{
    double size, scale;
    BL_TRY(bl_replay(s->plan, s->prepare, 1, err));
    BL_TRY(bl_read_number(s->plan, s->scale, &scale, err));
    if (scale < bl_epsilon(s->plan) * *largest_scale) {
        BL_TRY(bl_replay(s->plan, s->forget, 1, err));
        BL_TRY(bl_replay(s->plan, s->prepare, 1, err));
        scale = *largest_scale = 0;
    }
    *largest_scale = fmax(*largest_scale, scale);
    BL_TRY(bl_read_number(s->plan, s->newton.whole, &size, err));
    *residual = size == 0 ? 0 : sqrt(size / scale);
    return BL_OK;
}

static bl_status minimize(bl_lower_solve *s, double tolerance, bl_error *err)
{
    const double rough = sqrt(bl_epsilon(s->plan));
    double g, largest_scale = 0, residual, before = INFINITY;
    BL_TRY(bl_replay(s->plan, s->evaluate, 1, err));
    BL_TRY(bl_read_number(s->plan, s->g, &g, err));
    if (!isfinite(g))
        BL_TRY(bl_replay(s->plan, s->forget, 1, err));

    bl_outcome cg = {0};
    progress made = MOVED;
    for (int64_t step = 0, budget = BL_CG_STEPS, stalls = 0;; step++, budget -= cg.steps) {
        BL_TRY(prepare(s, &largest_scale, &residual, err));
        stalls += residual > before / 2 && (made != MOVED || residual < rough);
        const bool stalled = stalls == 2 || made == BLOCKED;
        if (residual <= tolerance || (stalled && residual < 10 * rough))
            return BL_OK;
        if (stalled || isnan(residual) || step == NEWTON_STEPS || budget == 0)
            break;
        before = residual;
        const double forcing = fmin(0.25, fmax(sqrt(residual), tolerance / residual / 2));
        BL_TRY(bl_cg_finish(&s->newton, forcing, budget, &cg, err));
        BL_TRY(damped_step(s, &made, err));
    }
    const bl_outcome outcome = {.residual = residual,
                                .fault = cg.fault ? cg.fault : "made no more progress"};
    bl_describe_outcome(outcome, "the lower-level solve", s->shortfall, sizeof s->shortfall);
    return BL_OK;
}

/* The Hessian is still that of the last Newton iterate. */
static bl_status solve_adjoint(bl_lower_solve *s, double tolerance, bl_error *err)
{
    bl_outcome cg;
    BL_TRY(bl_replay(s->plan, s->start_adjoint[true], 1, err));
    BL_TRY(bl_cg_finish(&s->adjoint, tolerance, 0, &cg, err));
    if (!(cg.residual < 10)) /* the old v is no help */
        BL_TRY(bl_replay(s->plan, s->start_adjoint[false], 1, err));
    BL_TRY(bl_cg_finish(&s->adjoint, tolerance, BL_CG_STEPS, &cg, err));
    if (cg.fault && !(cg.residual < 10 * sqrt(bl_epsilon(s->plan))) && !s->shortfall[0])
        bl_describe_outcome(cg, "the hypergradient's linear solve", s->shortfall,
                            sizeof s->shortfall);
    return bl_replay(s->plan, s->cross, 1, err);
}

bl_status bl_lower_solve_point(bl_lower_solve *solve, double tolerance, bl_error *err)
{
    solve->shortfall[0] = '\0';
    return minimize(solve, fmax(tolerance, bl_finest_tolerance(solve->plan)), err);
}

bl_status bl_lower_solve_run(bl_lower_solve *solve, double tolerance, bl_error *err)
{
    tolerance = fmax(tolerance, bl_finest_tolerance(solve->plan));
    BL_TRY(bl_lower_solve_point(solve, tolerance, err));
    return solve->cross ? solve_adjoint(solve, tolerance, err)
                        : bl_replay(solve->plan, solve->upper, 1, err);
}

const char *bl_lower_shortfall(const bl_lower_solve *solve)
{
    return solve->shortfall[0] ? solve->shortfall : NULL;
}

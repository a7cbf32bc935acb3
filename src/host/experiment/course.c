#include "experiment/course.h"

#include "core/clock.h"
#include "core/number.h"

#include <stdio.h>

#define MOMENT 0.1 /* seconds */
#define DEFAULT_CALLS 1e5
#define DIVERGED_AT 1e12 /* the size of an entry of x, y or v */

enum { DEFAULT_STEPS = 1000, STEPS_TO_A_TOLERANCE = 100000000, DIVERGENCE_EVERY = 256 };

const char *bl_ending_name(bl_ending ending)
{
    static const char *const names[] = {"running",   "finished",    "converged", "diverged",
                                        "timed-out", "interrupted", "failed"};
    return names[ending];
}

/* Whether the true hypergradient is cheap enough to look at after every step. */
static bool watches_norm(const bl_run *run)
{
    return run->tolerance > 0 && run->problem->ops->exact;
}

static bool spends_floats(const bl_run *run)
{
    return run->spec.run.max_floats > 0 && run->solver.type->decentralized &&
           run->problem->context.agents.total > 1;
}

/* The default number of steps alone would not bound a run whose steps can cost anything. */
static bool has_default_calls(const bl_run *run)
{
    const bl_run_options *options = &run->spec.run;
    return run->solver.open_steps && options->steps == BL_UNSET && !(options->max_calls > 0) &&
           !(options->max_seconds > 0) && !(run->tolerance > 0);
}

static bool has_cost_budget(const bl_run *run)
{
    return run->spec.run.max_calls > 0 || spends_floats(run) || has_default_calls(run);
}

/* The share spent of the budget in calls or floats that is nearest its end. */
static double cost_spent(const bl_run *run)
{
    const bl_run_options *options = &run->spec.run;
    const double most_calls = has_default_calls(run) ? DEFAULT_CALLS : options->max_calls;
    const bl_cost *cost = bl_plan_cost(run->plan);
    const double calls = cost->gradient_calls + cost->hvp_calls;
    return fmax(most_calls > 0 ? calls / most_calls : 0,
                spends_floats(run) ? cost->floats / options->max_floats : 0);
}

bl_course bl_course_start(bl_run *run)
{
    int64_t steps = run->spec.run.steps;
    if (has_default_calls(run))
        steps = DEFAULT_STEPS;
    else if (steps == BL_UNSET && (has_cost_budget(run) || run->spec.run.max_seconds > 0))
        steps = INT64_MAX;
    else if (steps == BL_UNSET)
        steps = watches_norm(run) ? STEPS_TO_A_TOLERANCE : DEFAULT_STEPS;
    return (bl_course){.run = run, .steps = steps, .chunk = 1};
}

/* By default 1 below step 100, then 2, 5, 10, 20, ... below 200, 500, 1000, 2000, ... */
static int64_t record_interval(const bl_run *run)
{
    if (run->spec.run.record_every != BL_UNSET)
        return run->spec.run.record_every;
    int64_t decade = 1;
    while (run->step / decade >= 500)
        decade *= 10;
    const int64_t leading = run->step / decade;
    return decade * (leading < 100 ? 1 : leading < 200 ? 2 : 5);
}

static bool solves_each_row(const bl_run *run)
{
    const int solve = run->spec.run.solve;
    return solve == BL_SOLVE_RECORDED || run->tolerance > 0 ||
           (solve == BL_SOLVE_FINAL && run->problem->ops->exact);
}

static BL_PRINTF(3, 4) void end(bl_course *course, bl_ending ending, const char *format, ...)
{
    course->ending = ending;
    va_list args;
    va_start(args, format);
    vsnprintf(course->reason, sizeof course->reason, format, args);
    va_end(args);
}

static void end_at_a_limit(bl_course *course)
{
    const bl_run *run = course->run;
    const double max_seconds = run->spec.run.max_seconds;
    if (run->solver.converged)
        end(course, BL_CONVERGED, "by the solver's own rule");
    else if (has_default_calls(run) && cost_spent(run) >= 1)
        end(course, BL_FINISHED,
            "the default of %.0f calls is spent; run.steps sets another budget", DEFAULT_CALLS);
    else if (run->step >= course->steps || cost_spent(run) >= 1)
        course->ending = BL_FINISHED;
    else if (max_seconds > 0 && run->seconds >= max_seconds)
        course->ending = BL_TIMED_OUT;
}

static bl_status check_size(bl_course *course, bl_error *err)
{
    double largest;
    BL_TRY(bl_monitor_largest(course->run->monitor, &largest, err));
    if (largest > DIVERGED_AT)
        end(course, BL_DIVERGED, "by step %lld an entry of the iterate was %s",
            (long long)course->run->step,
            isfinite(largest) ? bl_format_rounded(largest, 3).text : "not finite");
    return BL_OK;
}

static bl_status measure(bl_course *course, bl_error *err)
{
    bl_run *run = course->run;
    bl_row *row = &course->row;
    BL_TRY(bl_run_measure(run, false, row, err));
    const double *loss = bl_row_find(row, "upper_loss");
    if (loss && !isfinite(*loss) && course->ending != BL_DIVERGED)
        end(course, BL_DIVERGED, "by step %lld the upper loss was not finite",
            (long long)run->step);
    if (!solves_each_row(run))
        return BL_OK;
    if (course->ending == BL_DIVERGED) {
        bl_monitor_skip_solve(run->monitor, row);
        return BL_OK;
    }
    BL_TRY(bl_monitor_solve(run->monitor, row, err));
    if (run->tolerance > 0 && *bl_row_find(row, "hypergrad_norm") <= run->tolerance &&
        !row->shortfall)
        end(course, BL_CONVERGED, "%s", "");
    return BL_OK;
}

bl_status bl_course_inspect(bl_course *course, bool interrupted, bl_error *err)
{
    bl_run *run = course->run;
    if (course->taken_back && course->recorded) {
        course->recorded = false; /* its row is in the trace already */
        end(course, BL_INTERRUPTED, "%s", "");
        return BL_OK;
    }
    double norm = NAN;
    if (watches_norm(run))
        BL_TRY(bl_monitor_exact_norm(run->monitor, &norm, err));
    if (!course->broken)
        end_at_a_limit(course);
    if (norm <= run->tolerance)
        end(course, BL_CONVERGED, "%s", "");

    course->recorded = course->ending != BL_RUNNING || run->step % record_interval(run) == 0;
    if (course->recorded || run->step % DIVERGENCE_EVERY == 0)
        BL_TRY(check_size(course, err));
    course->recorded |= course->ending != BL_RUNNING;
    if (course->recorded)
        BL_TRY(measure(course, err));
    const bl_watcher *watcher = &run->watcher;
    if (course->recorded && watcher->see && !watcher->see(watcher->context, run, &course->row) &&
        course->ending == BL_RUNNING)
        end(course, BL_FINISHED, "stopped by the caller");
    if (course->ending != BL_RUNNING || !interrupted)
        return BL_OK;

    /* A row off the schedule decides nothing, or the resumed run would differ from a whole one. */
    if (!course->recorded)
        BL_TRY(measure(course, err));
    course->recorded = true;
    end(course, BL_INTERRUPTED, "%s", "");
    return BL_OK;
}

/* A solver that gives up on the numbers is a result, like one that diverges. */
static bl_status absorb(bl_course *course, bl_status status, const bl_error *failure, bl_error *err)
{
    if (status == BL_OK)
        return BL_OK;
    if (status != BL_ERR_NUMERIC || bl_plan_status(course->run->plan, NULL) != BL_OK)
        return bl_fail(err, status, "%s", failure->message);
    course->broken = true;
    end(course, BL_FAILED, "%.500s", failure->message);
    return BL_OK;
}

bl_status bl_course_warm_up(bl_course *course, bl_error *err)
{
    bl_error failure;
    bl_allow_stop(course->run->plan, course->run->stop);
    const bl_status status = bl_run_warm_up(course->run, &failure);
    if (!course->run->plan || !bl_forbid_stop(course->run->plan))
        return absorb(course, status, &failure, err);
    course->broken = true;
    course->ending = BL_INTERRUPTED;
    return BL_OK;
}

/* Single steps, so that the run stops at the very first one that meets its target. */
static bl_status advance_watching(bl_run *run, int64_t steps, bl_error *err)
{
    const bool by_norm = watches_norm(run), by_cost = has_cost_budget(run);
    for (int64_t taken = 0; taken < steps && !run->solver.converged; taken++) {
        double norm = NAN;
        const int64_t before = run->step;
        BL_TRY(bl_run_advance(run, 1, err));
        if (by_norm)
            BL_TRY(bl_monitor_exact_norm(run->monitor, &norm, err));
        if (run->step == before || norm <= run->tolerance || (by_cost && cost_spent(run) >= 1))
            break;
    }
    return BL_OK;
}

bl_status bl_course_advance(bl_course *course, bl_error *err)
{
    bl_run *run = course->run;
    const int64_t first = run->step, interval = record_interval(run);
    const int64_t to_inspection =
        bl_min_int(interval - first % interval, DIVERGENCE_EVERY - first % DIVERGENCE_EVERY);
    const int64_t steps =
        bl_min_int(bl_min_int(to_inspection, course->steps - first), course->chunk);

    const double start = bl_now();
    bl_error failure;
    const bl_status status = watches_norm(run) || has_cost_budget(run)
                                 ? advance_watching(run, steps, &failure)
                                 : bl_run_advance(run, steps, &failure);
    BL_TRY(absorb(course, status, &failure, err));
    course->taken_back = status == BL_OK && run->step == first && !run->solver.converged;

    /* All ranks go by the slowest one's clock. */
    double clocks[] = {run->seconds, bl_now() - start};
    bl_ranks_largest(run->ranks, clocks, 2);
    run->seconds = clocks[0];
    const double max_seconds = run->spec.run.max_seconds;
    const double span = max_seconds > 0 ? fmin(MOMENT, (max_seconds - run->seconds) / 2) : MOMENT;
    const double affordable = span * (double)(run->step - first) / (clocks[1] + 1e-9);
    course->chunk =
        (int64_t)fmax(1, fmin(affordable, fmin(4 * (double)course->chunk, DIVERGENCE_EVERY)));
    return BL_OK;
}

/* The last checkpoint is written by now, so a resumed run only repeats this solve. */
static bl_status solve_at_the_end(bl_course *course, bl_error *err)
{
    bl_run *run = course->run;
    bl_allow_stop(run->plan, run->stop);
    const bl_status status = bl_monitor_solve(run->monitor, &course->row, err);
    if (!bl_forbid_stop(run->plan))
        return status;
    end(course, BL_INTERRUPTED, "%s", "");
    return BL_OK;
}

bl_status bl_course_finish(bl_course *course, bl_error *err)
{
    bl_run *run = course->run;
    const bool whole = course->ending == BL_FINISHED || course->ending == BL_CONVERGED ||
                       course->ending == BL_TIMED_OUT;
    if (whole && run->spec.run.solve == BL_SOLVE_FINAL && !solves_each_row(run))
        BL_TRY(solve_at_the_end(course, err));
    if (isfinite(run->problem->constants.kappa))
        bl_row_add(&course->row, "kappa", run->problem->constants.kappa);
    return BL_OK;
}

double bl_course_progress(const bl_course *course)
{
    const bl_run *run = course->run;
    const double max_seconds = run->spec.run.max_seconds;
    if (course->steps == STEPS_TO_A_TOLERANCE)
        return NAN;
    const double steps = (double)run->step / (double)bl_max_int(course->steps, 1);
    return fmin(
        1, fmax(fmax(steps, cost_spent(run)), max_seconds > 0 ? run->seconds / max_seconds : 0));
}

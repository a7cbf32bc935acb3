/* Whole steps of a config, through the same calls as `bilevel run`. */
#include "experiment/config.h"
#include "experiment/run.h"
#include "harness/session.h"

#include <string.h>

#define COUNTED_SECONDS 0.02
enum { FEWEST_STEPS = 8, COUNTED_STEPS = 1024 };

static bl_status advance(void *context, int64_t times, bl_error *err)
{
    bl_run *run = context;
    const int64_t wanted = run->step + times;
    BL_TRY(bl_run_advance(run, times, err));
    if (run->step < wanted)
        return bl_fail(err, BL_ERR_CONFIG, "the solver ended after %lld steps, too few to time",
                       (long long)run->step);
    return BL_OK;
}

/* The caller frees `*run`, also on failure. */
static bl_status open_run(bench_context *bench, const bl_node *root, bl_run **run, bl_error *err)
{
    bl_config config;
    bl_spec spec;
    *run = NULL;
    BL_TRY(bl_config_read(&bench->pool, root, &config, err));
    if (config.runs != 1)
        return bl_node_fail(root, err, "to be timed, a config must have one run");
    BL_TRY(bl_config_spec(&bench->pool, &config, 0, &spec, err));
    spec.run.device = bench->device.kind == BL_CUDA ? BL_DEVICE_CUDA : BL_DEVICE_CPU;
    spec.run.precision = bench->device.precision;
    spec.run.solve = BL_SOLVE_NEVER;
    BL_TRY(bl_run_load(&spec, &(bl_run_context){bench->data}, run, err));
    BL_TRY(bl_run_open(*run, bench->device.threads, err));
    return bl_run_warm_up(*run, err);
}

static bl_status time_document(bench_context *bench, const char *label, const bl_node *root,
                               bench_work work, bl_error *err)
{
    bl_run *run;
    bl_status status = open_run(bench, root, &run, err);
    if (status == BL_OK)
        status = bench_call(bench, label, advance, run, work, err);
    bl_run_free(run);
    return status;
}

bl_status bench_steps(bench_context *bench, const char *label, const char *config, bench_work work,
                      bl_error *err)
{
    if (!bench_wants(bench, label))
        return BL_OK;
    bl_node *root;
    BL_TRY(bl_node_parse(&bench->pool, config, strlen(config), label, NULL, &root, err));
    return time_document(bench, label, root, work, err);
}

static void add_work(bench_work *total, bench_work part, double times)
{
    total->read += times * part.read;
    total->written += times * part.written;
    total->gathers += times * part.gathers;
    total->flops += times * part.flops;
}

static double state_reals(const bl_plan *plan)
{
    int64_t count;
    double reals = 0;
    for (const bl_state *state = bl_plan_state(plan, &count); count-- > 0; state++)
        reals += (double)(state->vec.rows * state->vec.length);
    return reals;
}

/* Each call reads a y and writes one, and a gossip what it sends. A step also reads and writes all
 * the vectors that the solver keeps. */
static bench_work counted_work(const bl_run *run, bench_unit_work unit, double steps)
{
    const bl_cost cost = *bl_plan_cost(run->plan);
    const double calls = (cost.gradient_calls + cost.hvp_calls) / steps;
    const double agents = (double)run->problem->context.agents.count;
    const double size = (double)bl_real_size(run->plan), state = size * state_reals(run->plan);
    const double y = size * (double)(run->solver.point.y.rows * run->problem->y_length);
    bench_work work = {state, state, .footprint = unit.data_bytes + state + 2 * y,
                       .gathered = unit.sample.gathered};
    add_work(&work, unit.sample, agents * cost.samples / steps);
    add_work(&work, unit.call, agents * calls);
    add_work(&work, (bench_work){.read = y, .written = y}, calls);
    const double sent = size * agents * cost.floats / steps;
    add_work(&work, (bench_work){.read = sent, .written = sent}, 1);
    return work;
}

static double calls_of(const bl_run *run)
{
    const bl_cost *cost = bl_plan_cost(run->plan);
    return cost->gradient_calls + cost->hvp_calls;
}

/* Steps need not be alike, so batches are compared by their time for a call. The best one sets the
 * pace, since a single stall can be longer than all the rest. */
static bl_status time_first_steps(bench_context *bench, const char *label, bl_run *run,
                                  bench_unit_work unit, bl_error *err)
{
    BL_TRY(bl_run_advance(run, 1, err)); /* touches every page, and builds the graphs */
    const int64_t first = run->step;
    *bl_plan_cost(run->plan) = (bl_cost){0};
    run->seconds = 0;
    double per_call = INFINITY;
    while (run->seconds < COUNTED_SECONDS * (run->step < FEWEST_STEPS ? 10 : 1) &&
           run->step < COUNTED_STEPS && !run->solver.converged) {
        const double seconds = run->seconds, calls = calls_of(run);
        BL_TRY(bl_run_advance(run, run->step, err));
        per_call = fmin(per_call, (run->seconds - seconds) / (calls_of(run) - calls));
    }
    if (!isfinite(per_call))
        return BL_OK;
    const double steps = (double)(run->step - first);
    return bench_add_row(bench, label, per_call * calls_of(run) / steps,
                         counted_work(run, unit, steps), err);
}

bl_status bench_counted_steps(bench_context *bench, const char *label, const char *config,
                              bench_unit_work unit, bl_error *err)
{
    if (!bench_wants(bench, label))
        return BL_OK;
    bl_node *root;
    bl_run *run;
    BL_TRY(bl_node_parse(&bench->pool, config, strlen(config), label, NULL, &root, err));
    bl_status status = open_run(bench, root, &run, err);
    const bool refused = run && status == BL_ERR_CONFIG;
    if (run && status == BL_OK)
        status = time_first_steps(bench, label, run, unit, err);
    bl_run_free(run);
    return refused ? BL_OK : status;
}

bl_status bench_config_file(bench_context *bench, const char *path, bl_error *err)
{
    bl_node *root;
    bench->session->case_name = "config";
    bl_status status = bl_config_load(&bench->pool, path, &root, err);
    if (status == BL_OK)
        status = time_document(bench, "step", root, (bench_work){0}, err);
    bl_pool_clear(&bench->pool);
    return status;
}

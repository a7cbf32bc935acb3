#include "experiment/run.h"

#include "core/clock.h"
#include "network/network.h"

#include <stdlib.h>
#include <string.h>

/* Says which section of the config a refusal is about, unless it names a place itself. */
static bl_status located(const bl_run *run, const char *section, bl_status status, bl_error *err)
{
    const bl_node *node = bl_node_find(run->spec.sections, section);
    if (status != BL_ERR_CONFIG || !err || !node || !node->origin)
        return status;
    const size_t length = strlen(node->origin);
    const bool placed =
        strncmp(err->message, node->origin, length) == 0 && err->message[length] == ':';
    if (!placed && strncmp(err->message, "--", 2) != 0)
        bl_node_error(node, err, "%s", err->message);
    return status;
}

static bl_status load(bl_run *run, const bl_run_context *shared, bl_error *err)
{
    const bl_spec *spec = &run->spec;
    const uint64_t seed = (uint64_t)spec->run.seed;
    BL_TRY(located(run, "network", bl_network_new(spec->network_options, seed, &run->network, err),
                   err));
    if (run->ranks && spec->problem->one_agent)
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s has one agent, which %d ranks cannot share: run it in one process, or "
                       "share out a sweep with --shard",
                       spec->problem->name, run->ranks->count);
    bl_agents agents;
    BL_TRY(located(run, "network", bl_network_split(run->network, run->ranks, &agents, err), err));
    const bl_problem_context context = {.agents = agents,
                                        .ranks = run->ranks,
                                        .seed = spec->data_seed,
                                        .sampling_seed = seed,
                                        .entrywise = spec->entrywise,
                                        .data = shared->data,
                                        .notes = shared->notes};
    const bl_status status =
        bl_problem_load(spec->problem, spec->problem_options, &context, &run->problem, err);
    BL_TRY(located(run, "problem", status, err));

    const double own = run->problem->constants.tolerance;
    run->tolerance = !isnan(spec->run.tolerance) ? spec->run.tolerance : isnan(own) ? 0 : own;
    return BL_OK;
}

static int own_gpu(const bl_run *run)
{
    return run->ranks ? run->ranks->local_rank : 0;
}

static bl_status load_and_place(bl_run *run, const bl_run_context *shared, bl_error *err)
{
    BL_TRY(load(run, shared, err));
    return bl_pick_device((bl_device_wish)run->spec.run.device, run->problem->work, own_gpu(run),
                          &run->device, err);
}

static bl_status match_inputs(bl_run *run, bl_error *err)
{
    const bool data = bl_ranks_alike(run->ranks, run->problem->data_digest);
    const bool graph = bl_ranks_alike(run->ranks, bl_network_describe(run->network).digest);
    double on_cpu = run->device.kind == BL_CPU;
    bl_ranks_largest(run->ranks, &on_cpu, 1);
    if (on_cpu > 0)
        bl_retreat_to_cpu(&run->device, &(bl_error){BL_ERR_DEVICE, "some rank has no GPU to use"});
    return data && graph ? BL_OK
                         : bl_fail(err, BL_ERR_DATA, "its %s differs from that of rank 0",
                                   data ? "network.file" : "data");
}

bl_status bl_run_load(const bl_spec *spec, const bl_run_context *context, bl_run **out,
                      bl_error *err)
{
    const double start = bl_now();
    bl_run *run = calloc(1, sizeof *run);
    *out = NULL;
    if (!run) {
        bl_ranks_agree(context->ranks, bl_fail(err, BL_ERR_MEMORY, "no memory to start a run"),
                       err);
        return BL_ERR_MEMORY;
    }
    *run = (bl_run){.spec = *spec, .ranks = context->ranks};
    bl_status status = bl_ranks_agree(run->ranks, load_and_place(run, context, err), err);
    if (status == BL_OK && run->ranks)
        status = bl_ranks_agree(run->ranks, match_inputs(run, err), err);
    run->setup_seconds = bl_now() - start;
    if (status == BL_OK)
        *out = run;
    else
        bl_run_free(run);
    return status;
}

bl_status bl_run_open_problem(bl_run *run, int threads, bl_error *err)
{
    const bl_device_choice choice = {run->device.kind, (bl_precision)run->spec.run.precision,
                                     threads, own_gpu(run),
                                     run->ranks ? run->ranks->local_count : 1};
    BL_TRY(bl_plan_new(choice, &run->plan, err));
    return located(run, "problem", bl_problem_open(run->problem, run->plan, err), err);
}

static bl_status open_all(bl_run *run, int threads, bl_error *err)
{
    const bl_spec *spec = &run->spec;
    BL_TRY(bl_run_open_problem(run, threads, err));
    bl_network_open(run->network, run->plan);
    run->solver = (bl_solver){.type = spec->solver,
                              .options = spec->solver_options,
                              .plan = run->plan,
                              .problem = run->problem,
                              .network = run->network,
                              .seed = (uint64_t)spec->run.seed};
    run->problem->per_agent = spec->solver->decentralized;
    BL_TRY(located(run, "solver", spec->solver->create(&run->solver, err), err));
    const bool solves = spec->run.solve != BL_SOLVE_NEVER || run->tolerance > 0;
    BL_TRY(bl_monitor_new(&run->solver, run->network, solves, &run->monitor, err));
    return located(run, "solver", bl_wait(run->plan, err), err);
}

/* Each rank repeats the arithmetic on mean points, and must come to the same decisions from it. */
static bl_status match_rounding(const bl_run *run, bl_error *err)
{
    const char *name = bl_plan_device(run->plan)->name;
    char leading[sizeof bl_plan_device(run->plan)->name];
    memcpy(leading, name, sizeof leading);
    bl_ranks_share(run->ranks, leading, sizeof leading);
    if (run->device.kind != BL_CPU || strcmp(name, leading) == 0)
        return BL_OK;
    return bl_fail(err, BL_ERR_CONFIG,
                   "it runs on %s and rank 0 on %s, which round differently: set BILEVEL_ISA to "
                   "one that all machines have",
                   name, leading);
}

static void unload(bl_run *run)
{
    if (run->solver.type && run->solver.type->close)
        run->solver.type->close(&run->solver);
    bl_problem_free(run->problem);
    bl_plan_free(run->plan);
    bl_network_free(run->network);
    bl_pool_clear(&run->solver.pool);
    run->solver = (bl_solver){0};
    run->problem = NULL;
    run->plan = NULL;
    run->network = NULL;
}

static void tell_of_device(const bl_run *run)
{
    if (*run->device.remark && run->spec.index == 0)
        bl_note(run->problem->context.notes, "%s", run->device.remark);
}

/* Passes a failure on, unless the run can move to the CPU. A problem opens only once, so it is then
 * loaded anew. */
static bl_status retreat(bl_run *run, int threads, const bl_error *failure, bl_error *err)
{
    if (!bl_retreat_to_cpu(&run->device, failure))
        return bl_fail(err, failure->status, "%s", failure->message);
    const bl_run_context shared = {run->problem->context.data, run->problem->context.notes,
                                   run->ranks};
    unload(run);
    BL_TRY(bl_ranks_agree(run->ranks, load(run, &shared, err), err));
    return bl_ranks_agree(run->ranks, open_all(run, threads, err), err);
}

bl_status bl_run_open(bl_run *run, int threads, bl_error *err)
{
    const double start = bl_now();
    bl_error failure = {0};
    failure.status = bl_ranks_agree(run->ranks, open_all(run, threads, &failure), &failure);
    if (failure.status != BL_OK)
        BL_TRY(retreat(run, threads, &failure, err));
    tell_of_device(run);
    BL_TRY(bl_ranks_agree(run->ranks, match_rounding(run, err), err));
    run->setup_seconds += bl_now() - start;
    return BL_OK;
}

static bl_status warm_up(bl_run *run, bl_error *err)
{
    if (run->solver.type->warm_up)
        BL_TRY(run->solver.type->warm_up(&run->solver, err));
    return bl_wait(run->plan, err);
}

/* A warm-up may need more memory. A rank cannot retreat from it, since the others have gone on. */
bl_status bl_run_warm_up(bl_run *run, bl_error *err)
{
    const double start = bl_now();
    bl_error failure = {0};
    run->device.may_retreat &= !run->ranks;
    failure.status = warm_up(run, &failure);
    if (failure.status != BL_OK) {
        BL_TRY(retreat(run, bl_plan_device(run->plan)->threads, &failure, err));
        tell_of_device(run);
        BL_TRY(warm_up(run, err));
    }
    run->setup_seconds += bl_now() - start;
    return BL_OK;
}

void bl_run_free(bl_run *run)
{
    if (run)
        unload(run);
    free(run);
}

bl_status bl_run_advance(bl_run *run, int64_t steps, bl_error *err)
{
    bl_solver *solver = &run->solver;
    if (steps <= 0 || solver->converged)
        return BL_OK;
    const double start = bl_now();
    int64_t taken;
    const bl_status status = bl_solver_advance(solver, steps, run->stop, &taken, err);
    if (taken > 0) /* steps that were taken back are taken again, and timed then */
        run->seconds += bl_now() - start;
    run->step += taken;
    return status;
}

static void add_cost(const bl_run *run, bl_row *row)
{
    const bl_cost *cost = bl_plan_cost(run->plan);
    bl_row_add(row, "step", (double)run->step);
    bl_row_add(row, "seconds", run->seconds);
    bl_row_add(row, "calls", cost->gradient_calls + cost->hvp_calls);
    bl_row_add(row, "gradient_calls", cost->gradient_calls);
    bl_row_add(row, "hvp_calls", cost->hvp_calls);
    bl_row_add(row, "samples", cost->samples);
    if (run->solver.type->decentralized || run->spec.network_options)
        bl_row_add(row, "floats", cost->floats);
}

/* A certificate says nothing of a wider kind of solver, or of a looser tolerance. */
static void add_certificate(const bl_run *run, bl_row *row)
{
    const bl_constants *known = &run->problem->constants;
    if (!isfinite(known->certified_calls) || run->solver.kind > run->problem->certified_kind ||
        run->tolerance > known->tolerance)
        return;
    bl_row_add(row, "certified_calls", known->certified_calls);
    bl_row_add(row, "calls_per_certified", *bl_row_find(row, "calls") / known->certified_calls);
}

bl_status bl_run_measure(bl_run *run, bool solved, bl_row *row, bl_error *err)
{
    row->count = 0;
    row->shortfall = NULL;
    add_cost(run, row);
    BL_TRY(bl_monitor_measure(run->monitor, row, err));
    add_certificate(run, row);
    return solved ? bl_monitor_solve(run->monitor, row, err) : BL_OK;
}

bl_status bl_run_point(bl_run *run, bl_space space, double *values, bl_error *err)
{
    bl_point mean;
    BL_TRY(bl_monitor_mean(run->monitor, &mean, err));
    if (!values)
        return BL_OK;
    return bl_problem_read(run->problem, space, space == BL_SPACE_X ? mean.x : mean.y, values, err);
}

/* Replaying programs: a walk down the list, or a graph where the device has them. */
#include "core/clock.h"
#include "plan/internal.h"

#include <math.h>

/* A longer program is walked, and the programs that it repeats become the graphs. */
#define GRAPH_LAUNCHES 4096

/* Asking may take a lock, which costs as much as a turn of a small program. */
enum { TURNS_PER_QUESTION = 16 };

static void run(bl_plan *plan, bl_program *program, int64_t times, bool capturing);

static void call_host(bl_plan *plan, const bl_entry *entry)
{
    bl_device *device = &plan->device;
    bl_error err = {0};
    device->backend->leave(device);
    const bl_status status = entry->host(plan, entry->args, &err);
    device->backend->enter(device);
    if (status != BL_OK)
        bl_plan_fail(plan, status, "%s", err.message);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a solver nests its loops */
static void walk(bl_plan *plan, const bl_program *program, bool capturing)
{
    for (int64_t i = 0; i < program->count && plan->fault.status == BL_OK; i++) {
        const bl_entry *entry = &program->entries[i];
        if (entry->kernel)
            entry->kernel(&plan->device, entry->args);
        else if (entry->body)
            run(plan, entry->body, entry->times, capturing);
        else
            call_host(plan, entry);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool capture(bl_plan *plan, bl_program *program)
{
    bl_device *device = &plan->device;
    if (device->backend->begin_graph(device, &plan->fault) != BL_OK)
        return false;
    walk(plan, program, true);
    device->backend->end_graph(device, &program->graph, &plan->fault);
    if (!program->graph)
        program->launches = INFINITY; /* it is walked from now on */
    return program->graph != NULL;
}

static void heed_stop(bl_plan *plan)
{
    if (++plan->turns % TURNS_PER_QUESTION != 0 || plan->fault.status != BL_OK)
        return;
    plan->stopped = plan->stop.asked(plan->stop.context);
    if (plan->stopped)
        bl_plan_fail(plan, BL_ERR_INTERRUPTED, "interrupted");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void run(bl_plan *plan, bl_program *program, int64_t times, bool capturing)
{
    const bl_backend *backend = plan->device.backend;
    for (int64_t turn = 0; turn < times && plan->fault.status == BL_OK; turn++) {
        /* The first turn is walked, so that what kernels set up on first use is not captured. */
        const bool as_graph = backend->begin_graph && !capturing && program->replayed &&
                              program->launches <= GRAPH_LAUNCHES;
        if (as_graph && (program->graph || capture(plan, program)))
            backend->replay_graph(&plan->device, program->graph);
        else
            walk(plan, program, capturing);
        program->replayed = true;
        if (plan->stop.asked && !capturing)
            heed_stop(plan);
    }
}

void bl_allow_stop(bl_plan *plan, bl_stop stop)
{
    plan->stop = stop;
}

bool bl_forbid_stop(bl_plan *plan)
{
    const bool stopped = plan->stopped;
    plan->stop = (bl_stop){0};
    plan->stopped = false;
    if (stopped)
        plan->fault = (bl_error){0};
    return stopped;
}

/* Turns that call the host are not alike, so their times cannot be compared. */
static void run_on_best_threads(bl_plan *plan, bl_program *program, int64_t times)
{
    bl_device *device = &plan->device;
    bl_race *race = &program->race;
    const int threads = device->threads;
    if (device->kind != BL_CPU || threads == 1 || race->settled || isinf(program->launches)) {
        run(plan, program, times, false);
        return;
    }
    for (int64_t turns; times > 0 && plan->fault.status == BL_OK; times -= turns) {
        turns = bl_race_turns(race, times);
        device->threads = race->alone ? 1 : threads;
        const double start = bl_now();
        run(plan, program, turns, false);
        bl_race_note(race, turns, bl_now() - start);
    }
    device->threads = threads;
}

bl_status bl_replay(bl_plan *plan, bl_program *program, int64_t times, bl_error *err)
{
    bl_provide_scratch(plan);
    if (plan->fault.status == BL_OK) {
        plan->device.backend->enter(&plan->device);
        run_on_best_threads(plan, program, times);
        plan->device.backend->leave(&plan->device);
        bl_add_cost(&plan->cost, program->cost, times);
    }
    return bl_plan_status(plan, err);
}

bl_status bl_wait(bl_plan *plan, bl_error *err)
{
    if (plan->fault.status == BL_OK)
        plan->device.backend->wait(&plan->device, &plan->fault);
    return bl_plan_status(plan, err);
}

void bl_drop_graphs(bl_plan *plan)
{
    for (bl_program *program = plan->programs; program; program = program->earlier) {
        if (program->graph)
            plan->device.backend->drop_graph(&plan->device, program->graph);
        program->graph = NULL;
    }
}

#include "solvers/solver.h"

#include <string.h>

BL_REGISTRY(bl_solvers, bl_solver_type);

const bl_solver_type *const *bl_solver_types(int64_t *count)
{
    *count = bl_solvers_end - bl_solvers_begin;
    return bl_solvers_begin;
}

static bl_status advance(bl_solver *solver, int64_t steps, int64_t *taken, bl_error *err)
{
    *taken = solver->type->advance ? 0 : steps;
    BL_TRY(solver->type->advance ? solver->type->advance(solver, steps, taken, err)
                                 : bl_replay(solver->plan, solver->step, steps, err));
    return bl_wait(solver->plan, err);
}

bl_status bl_solver_advance(bl_solver *solver, int64_t steps, bl_stop stop, int64_t *taken,
                            bl_error *err)
{
    if (!solver->open_steps || !stop.asked)
        return advance(solver, steps, taken, err);
    bl_plan *plan = solver->plan;
    if (!solver->undo.save)
        solver->undo = bl_snapshot_since(plan, 0);
    const bl_solver before = *solver;
    const bl_cost cost = *bl_plan_cost(plan);
    *taken = 0;
    BL_TRY(bl_replay(plan, solver->undo.save, 1, err));

    bl_allow_stop(plan, stop);
    const bl_status status = advance(solver, steps, taken, err);
    if (!bl_forbid_stop(plan))
        return status;
    *taken = 0;
    solver->converged = before.converged;
    memcpy(solver->remark, before.remark, sizeof solver->remark);
    *bl_plan_cost(plan) = cost;
    return bl_replay(plan, solver->undo.restore, 1, err);
}

#include "solvers/solver.h"

BL_REGISTRY(bl_solvers, bl_solver_type);

const bl_solver_type *const *bl_solver_types(int64_t *count)
{
    *count = bl_solvers_end - bl_solvers_begin;
    return bl_solvers_begin;
}

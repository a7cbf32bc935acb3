#include "solvers/snapshot.h"

int64_t bl_snapshot_mark(const bl_plan *plan)
{
    int64_t count;
    bl_plan_state(plan, &count);
    return count;
}

static void record_copy(bl_plan *plan, const bl_state *to, const bl_state *from)
{
    if (to->kind == BL_STATE_VECTOR)
        bl_copy(plan, to->vec, from->vec);
    else if (to->kind == BL_STATE_NUMBER)
        bl_assign(plan, to->num, from->num);
}

bl_snapshot bl_snapshot_since(bl_plan *plan, int64_t mark)
{
    int64_t count;
    const bl_state *state = bl_plan_state(plan, &count);
    bl_pool pool = {0};
    bl_state *copies = BL_NEW(&pool, bl_state, count);
    if (!copies) {
        bl_plan_fail(plan, BL_ERR_MEMORY, "no memory to record a step");
        return (bl_snapshot){0};
    }
    bl_snapshot snapshot;
    bl_begin(plan);
    for (int64_t i = mark; i < count; i++) {
        copies[i].kind = state[i].kind;
        if (state[i].kind == BL_STATE_VECTOR)
            copies[i].vec = bl_vector_like(plan, state[i].vec);
        else if (state[i].kind == BL_STATE_NUMBER)
            copies[i].num = bl_number(plan, state[i].num.rows, 0);
        record_copy(plan, &copies[i], &state[i]);
    }
    snapshot.save = bl_end(plan);
    bl_begin(plan);
    for (int64_t i = mark; i < count; i++)
        record_copy(plan, &state[i], &copies[i]);
    snapshot.restore = bl_end(plan);
    bl_pool_clear(&pool);
    return snapshot;
}

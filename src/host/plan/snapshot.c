#include "plan/snapshot.h"

#include "plan/internal.h"

#include <string.h>

int64_t bl_snapshot_mark(const bl_plan *plan)
{
    return plan->state_count;
}

static bl_state room_for(bl_plan *plan, bl_state state)
{
    if (state.kind == BL_STATE_VECTOR)
        state.vec = bl_vector_like(plan, state.vec);
    else if (state.kind == BL_STATE_NUMBER)
        state.num = bl_number(plan, state.num.rows, 0);
    else
        state.host = bl_plan_host(plan, state.host_count, sizeof(double));
    return state;
}

typedef struct {
    bl_state to, from;
} copy;

static bl_status copy_on_host(bl_plan *plan, const void *args, bl_error *err)
{
    (void)plan, (void)err;
    const copy *call = args;
    memcpy(call->to.host, call->from.host, (size_t)call->to.host_count * sizeof(double));
    return BL_OK;
}

static void record_copy(bl_plan *plan, copy call)
{
    if (call.to.kind == BL_STATE_VECTOR)
        bl_copy(plan, call.to.vec, call.from.vec);
    else if (call.to.kind == BL_STATE_NUMBER)
        bl_assign(plan, call.to.num, call.from.num);
    else
        bl_record_host(plan, copy_on_host, &call, sizeof call);
}

bl_snapshot bl_snapshot_since(bl_plan *plan, int64_t mark)
{
    bl_snapshot snapshot = {0};
    bl_state *saved = bl_plan_host(plan, plan->state_count, sizeof *saved);
    if (!saved)
        return snapshot;
    bl_begin(plan);
    for (int64_t i = mark; i < plan->state_count; i++) {
        saved[i] = room_for(plan, plan->state[i]);
        record_copy(plan, (copy){saved[i], plan->state[i]});
    }
    snapshot.save = bl_end(plan);
    bl_begin(plan);
    for (int64_t i = mark; i < plan->state_count; i++)
        record_copy(plan, (copy){plan->state[i], saved[i]});
    snapshot.restore = bl_end(plan);
    return snapshot;
}

#include "problems/chain/frame.h"

#include <stdio.h>

static int64_t vectors_in(const int64_t *schedule, int64_t calls)
{
    int64_t count = 0;
    for (int64_t call = 0; call < calls; call++)
        count += schedule[call] >= 0;
    return count;
}

bl_frame_reveal_args bl_frame_new(bl_problem *problem, int number, bl_vec rows,
                                  const int64_t *schedule, int64_t calls, bool watchful)
{
    bl_plan *plan = problem->plan;
    const int64_t room = vectors_in(schedule, calls) + (watchful ? calls : 0);
    const bl_frame_reveal_args frame = {
        .frame = rows,
        .basis = bl_vector(plan, room, rows.length),
        .seen = bl_number(plan, 1, 0),
        .schedule = bl_device_copy(plan, schedule, calls, sizeof *schedule),
        .calls = calls,
        .stream = {problem->context.seed, BL_PURPOSE('f', 'r', 'm', '0' + number)}};
    bl_need_scratch(plan, (double)room * sizeof(double));
    if (watchful) {
        char name[32];
        snprintf(name, sizeof name, "frame%d_basis", number);
        bl_keep_vector(plan, name, frame.basis);
        snprintf(name, sizeof name, "frame%d_seen", number);
        bl_keep_number(plan, name, frame.seen);
    }
    return frame;
}

bl_status bl_frame_draw(bl_plan *plan, bl_frame_reveal_args frame, bl_error *err)
{
    frame.clock = bl_number(plan, 1, 0);
    bl_begin(plan);
    BL_RECORD_ARGS(plan, frame_reveal, &frame);
    bl_assign(plan, frame.clock, bl_add(plan, frame.clock, bl_const(1)));
    return bl_replay(plan, bl_end(plan), frame.calls, err);
}

static bool orthonormal(bl_blocks frame)
{
    for (int64_t a = 0; a < frame.columns; a++)
        for (int64_t b = 0; b <= a; b++) {
            double dot = 0;
            for (int64_t i = 0; i < frame.rows; i++)
                dot += frame.values[i * frame.columns + a] * frame.values[i * frame.columns + b];
            if (fabs(dot - (a == b)) > 1e-9)
                return false;
        }
    return true;
}

bl_status bl_frame_read(bl_problem *problem, const bl_node *given, const char *key, bl_vec rows,
                        const int64_t *schedule, int64_t calls, bl_error *err)
{
    bl_blocks frame = {1, rows.length, vectors_in(schedule, calls)}, column;
    BL_TRY(bl_blocks_read(problem, given, key, 2, &frame, err));
    if (!orthonormal(frame))
        return bl_node_fail(bl_node_find(given, key), err, "the columns of %s must be orthonormal",
                            key);
    BL_TRY(bl_blocks_new(&problem->pool, 1, 1, rows.length, &column, err));
    BL_TRY(bl_plan_status(problem->plan, err));
    for (int64_t call = 0, next = 0; call < calls; call++) {
        if (schedule[call] < 0)
            continue;
        for (int64_t i = 0; i < rows.length; i++)
            column.values[i] = frame.values[i * frame.columns + next];
        next++;
        const size_t offset = (size_t)(schedule[call] * rows.stride) * bl_real_size(problem->plan);
        bl_write_vector(problem->plan, (bl_vec){(char *)rows.data + offset, 1, rows.length},
                        column.values);
    }
    return bl_plan_status(problem->plan, err);
}

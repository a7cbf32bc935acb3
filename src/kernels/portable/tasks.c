/* The inner solves of meta-regression. */
#include "math/descent.h"
#include "math/matrix.h"

/* A task's least squares: its matrix, its moment, and its weight in a lane's loss. */
typedef struct {
    matrix_view gram;
    const real *moment;
    real weight;
} task_loss;

BL_FUSED_FUNCTION task_loss loss_of(bl_task_losses losses, int64_t task, double weight)
{
    const int64_t d = losses.gram.length;
    const task_loss loss = {matrix_block(losses.gram, d, task),
                            (const real *)losses.moment.data + task * d, (real)weight};
    return loss;
}

BL_DEVICE_FUNCTION void descend_task(const bl_tasks_descend_args *args, const bl_lane *lane,
                                     int64_t task)
{
    const int64_t d = args->x.length, tasks = lane->w.length / d;
    const double g = bl_num_at(lane->g, 0);
    const task_loss losses[] = {loss_of(args->fit, task, g),
                                loss_of(args->val, task, bl_num_at(lane->f, 0) / (double)tasks)};
    const real pull = (real)(g * args->lam), *x = (const real *)args->x.data;
    const real step = (real)bl_num_at(lane->step, 0), momentum = (real)bl_num_at(lane->momentum, 0);
    real *y = (real *)lane->w.data + task * d;
    real *look = (real *)args->looks[0].data + task * d,
         *next_look = (real *)args->looks[1].data + task * d;
    BL_EACH (i, d)
        look[i] = y[i];
    for (int64_t turn = 0; turn < args->steps; turn++) {
        bl_team_sync();
        BL_EACH (piece, bl_div_up(d, BL_PIECE)) {
            wide products[2][BL_PIECE_WIDES];
            for (int k = 0; k < 2; k++)
                if (losses[k].weight != 0)
                    matrix_blend(losses[k].gram, look, piece * BL_PIECE, products[k]);
            BL_EACH_WIDE (w, at, piece * BL_PIECE, d) {
                const wide here = matrix_load(look + at, d - at);
                wide slope = pull * (here - matrix_load(x + at, d - at));
                for (int k = 0; k < 2; k++)
                    if (losses[k].weight != 0)
                        slope += losses[k].weight *
                                 (products[k][w] - matrix_load(losses[k].moment + at, d - at));
                const wide next = BL_DESCENT_NEXT(here, slope, step);
                matrix_store(next_look + at,
                             BL_DESCENT_LOOK(next, matrix_load(y + at, d - at), momentum), d - at);
                matrix_store(y + at, next, d - at);
            }
        }
        real *const used = look;
        look = next_look;
        next_look = used;
    }
    bl_team_sync();
}

/* Tasks do not interact, so each takes all its steps while its matrices are in cache. */
BL_TEAM(task_team, bl_tasks_descend_args)
{
    for (int lane = 0; lane < args->count; lane++)
        descend_task(args, &args->lanes[lane], team);
}

BL_KERNEL(tasks_descend)
{
    const int64_t d = args->x.length;
    BL_RUN_TEAMS(task_team, args, args->lanes[0].w.length / d,
                 args->steps * d * bl_div_up(d, BL_PIECE_WIDES));
}

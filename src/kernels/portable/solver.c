/* The kernels of the one-machine solvers. */
#include "math/random.h"
#include "portable/portable.h"

BL_ITEM(invert_item, bl_invert_args)
{
    real *entry = bl_row(args->vec, 0) + item;
    *entry = *entry > BL_REAL_MIN ? 1 / *entry : 0;
}

BL_KERNEL(invert)
{
    BL_RUN_ITEMS(invert_item, args, args->vec.length, 4);
}

/* A normal vector gives the direction. It is drawn twice, which is rare and saves storing it. */
typedef struct {
    bl_perturb_args ball;
    int64_t pieces;
    double *squares, *entries; /* by piece */
} perturbation;

BL_DEVICE_FUNCTION bl_stream stream_of(const bl_perturb_args *ball)
{
    const bl_stream stream = {ball->seed, BL_PURPOSE('b', 'a', 'l', 'l')};
    return stream;
}

BL_DEVICE_FUNCTION double direction_at(const bl_perturb_args *ball, int64_t i)
{
    const uint64_t draw = (uint64_t)bl_num_at(ball->draw, 0);
    return bl_row(ball->mask, 0)[i] != 0 ? bl_random_normal(stream_of(ball), draw, (uint64_t)i) : 0;
}

BL_TEAM(measure_direction, perturbation)
{
    const bl_perturb_args *ball = &args->ball;
    const int64_t first = team * BL_REDUCE_BLOCK;
    if (bl_num_at(ball->radius, 0) == 0)
        return;
    double squares = 0, entries = 0;
    BL_EACH (i, bl_min_int(BL_REDUCE_BLOCK, ball->x.length - first)) {
        const double normal = direction_at(ball, first + i);
        squares += normal * normal;
        entries += bl_row(ball->mask, 0)[first + i] != 0;
    }
    squares = bl_team_sum(squares);
    entries = bl_team_sum(entries);
    if (bl_team_leads()) {
        args->squares[team] = squares;
        args->entries[team] = entries;
    }
}

BL_TEAM(move_along_direction, perturbation)
{
    const bl_perturb_args *ball = &args->ball;
    const int64_t first = team * BL_REDUCE_BLOCK;
    const double radius = bl_num_at(ball->radius, 0);
    if (radius == 0)
        return;
    double squares = 0, entries = 0;
    BL_EACH (piece, args->pieces) {
        squares += args->squares[piece];
        entries += args->entries[piece];
    }
    const double norm = sqrt(bl_team_sum(squares));
    const double volume = bl_random_uniform(stream_of(ball), (uint64_t)bl_num_at(ball->draw, 0),
                                            (uint64_t)ball->x.length);
    const double scale = radius * pow(volume, 1 / bl_team_sum(entries)) / norm;
    BL_EACH (i, bl_min_int(BL_REDUCE_BLOCK, ball->x.length - first))
        bl_row(ball->x, 0)[first + i] += (real)(scale * direction_at(ball, first + i));
}

BL_KERNEL(perturb)
{
    const int64_t pieces = bl_div_up(args->x.length, BL_REDUCE_BLOCK);
    double *parts = (double *)device->scratch;
    const perturbation job = {*args, pieces, parts, parts + pieces};
    BL_RUN_TEAMS(measure_direction, &job, pieces, bl_min_int(args->x.length, BL_REDUCE_BLOCK));
    BL_RUN_TEAMS(move_along_direction, &job, pieces, bl_min_int(args->x.length, BL_REDUCE_BLOCK));
}

BL_ITEM(pick_item, bl_pick_args)
{
    const bl_stream stream = {args->seed, BL_PURPOSE('p', 'i', 'c', 'k')};
    args->out.data[item] =
        (double)bl_random_below(stream, (uint64_t)bl_num_at(args->draw, 0), 0, args->count);
}

BL_KERNEL(pick)
{
    BL_RUN_ITEMS(pick_item, args, 1, 1);
}

BL_ITEM(recall_item, bl_recall_args)
{
    real *fresh = bl_row(args->fresh, 0) + item, *mean = bl_row(args->mean, 0) + item;
    real *old = bl_row(args->table, (int64_t)bl_num_at(args->row, 0)) + item;
    const real change = *fresh - *old;
    *old = *fresh;
    *fresh = change + *mean;
    *mean += change / (real)args->table.rows;
}

BL_KERNEL(recall)
{
    BL_RUN_ITEMS(recall_item, args, args->fresh.length, 8);
}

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
BL_TEAM(perturb_team, bl_perturb_args)
{
    const double radius = bl_num_at(args->radius, 0);
    if (radius == 0)
        return;
    const bl_stream stream = {args->seed, BL_PURPOSE('b', 'a', 'l', 'l')};
    const uint64_t draw = (uint64_t)bl_num_at(args->draw, 0);
    const real *mask = bl_row(args->mask, 0);
    double squares = 0, entries = 0;
    BL_EACH (i, args->x.length) {
        const double normal = mask[i] != 0 ? bl_random_normal(stream, draw, (uint64_t)i) : 0;
        squares += normal * normal;
        entries += mask[i] != 0;
    }
    const double norm = sqrt(bl_team_sum(squares));
    const double volume = bl_random_uniform(stream, draw, (uint64_t)args->x.length);
    const double scale = radius * pow(volume, 1 / bl_team_sum(entries)) / norm;
    BL_EACH (i, args->x.length)
        if (mask[i] != 0)
            bl_row(args->x, 0)[i] += (real)(scale * bl_random_normal(stream, draw, (uint64_t)i));
}

BL_KERNEL(perturb)
{
    BL_RUN_TEAMS(perturb_team, args, 1, args->x.length);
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

/* Gradients, values and closed forms of the deterministic chains. */
#include "math/chain.h"

/* An item walks this many slots or rows of one group. */
enum { RUN = BL_WIDE > 1 ? 512 : 8, ROW_RUN = BL_WIDE > 1 ? 128 : 1 };

BL_ITEM(slope_item, bl_chain_slope_args)
{
    const bl_chain chain = args->chain;
    const chain_weights weights = chain_weigh(&chain, args->f, args->g);
    const real *__restrict__ x = bl_row(args->x, 0), *__restrict__ y = (const real *)args->y.data;
    real *__restrict__ out = (real *)args->out.data;
    const int64_t group = item % CHAIN_GROUPS * CHAIN_GROUP, start = item / CHAIN_GROUPS * RUN;
    const int64_t end = bl_min_int(start + RUN, chain.slots);
    const wide strands = group_strands(group);
    chain_spot spot = chain_spot_of(&chain, start);
    chain_row row = chain_row_at(&chain, spot.row, strands);
    wide heard = chain_x(&chain, spot.place < 2 ? x : NULL, spot.row, group);
    chain_window near = {chain_slot(&chain, y, start - 1, group),
                         chain_slot(&chain, y, start, group)};
    for (int64_t slot = start; slot < end; slot++) {
        near.right = chain_slot(&chain, y, slot + 1, group);
        if (spot.place == chain.path)
            heard = chain_x(&chain, x, spot.row + 1, group);
        group_store(out + slot * BL_CHAIN_STRANDS + group,
                    chain_slope(&weights, near, row, spot.place, chain.path, heard));
        near.left = near.self;
        near.self = near.right;
        if (++spot.place > chain.path) {
            spot.place = 0;
            row = chain_row_at(&chain, ++spot.row, strands);
        }
    }
}

BL_KERNEL(chain_slope)
{
    BL_RUN_ITEMS(slope_item, args, bl_div_up(args->chain.slots, RUN) * CHAIN_GROUPS, 4 * RUN);
}

BL_DEVICE_FUNCTION wide difference(const bl_chain_cross_args *args, int64_t slot, int64_t group)
{
    const wide y = chain_slot(&args->chain, (const real *)args->y.data, slot, group);
    return args->less.data
               ? y - chain_slot(&args->chain, (const real *)args->less.data, slot, group)
               : y;
}

BL_ITEM(cross_item, bl_chain_cross_args)
{
    const bl_chain *chain = &args->chain;
    const real tie = (real)(bl_num_at(args->g, 0) * chain->cg);
    const real mu = (real)(bl_num_at(args->f, 0) * chain->mu_x);
    const real *x = mu != 0 ? bl_row(args->x, 0) : NULL;
    real *out = bl_row(args->out, 0);
    const int64_t group = item % CHAIN_GROUPS * CHAIN_GROUP, start = item / CHAIN_GROUPS * ROW_RUN;
    for (int64_t row = start; row < bl_min_int(start + ROW_RUN, chain->rows); row++) {
        const int64_t slot = row * (chain->path + 1);
        const wide ahead = wide_select(chain_row_at(chain, row, group_strands(group)).linked,
                                       difference(args, slot + 1, group), wide_of(0));
        real pulls[BL_WIDE];
        wide_store(pulls,
                   difference(args, slot - 1, group) - difference(args, slot, group) - ahead);
        for (int i = 0; i < CHAIN_GROUP; i++) {
            const int64_t node = (group + i) * chain->rows + row;
            if (node < chain->nodes)
                out[node] = tie * pulls[i] + (x ? mu * x[node] : 0);
        }
    }
}

BL_KERNEL(chain_cross)
{
    BL_RUN_ITEMS(cross_item, args, bl_div_up(args->chain.rows, ROW_RUN) * CHAIN_GROUPS,
                 32 * ROW_RUN);
}

/* The kernels that follow give an item to each row, in the order of storage, and work in double. */

BL_DEVICE_FUNCTION int64_t node_of(const bl_chain *chain, int64_t item)
{
    return item % BL_CHAIN_STRANDS * chain->rows + item / BL_CHAIN_STRANDS;
}

BL_DEVICE_FUNCTION double square(double value)
{
    return value * value;
}

/* The terms that f and F share, at t = p_i or u_i. */
BL_DEVICE_FUNCTION double anchor_and_bump(const bl_chain *chain, int64_t node, double t)
{
    const double anchor = node == 0 ? chain->root_nu * square(t - 1) / 2 : 0;
    const bool bumpy = node < chain->nodes - 1 && chain->q != 0;
    return square(chain->beta) * (anchor + (bumpy ? chain->q * bl_bump(t, chain->r) : 0));
}

BL_ITEM(value_item, bl_chain_value_args)
{
    const bl_chain *chain = &args->chain;
    const int64_t node = node_of(chain, item), path = chain->path;
    if (node >= chain->nodes)
        return;
    const real *x = bl_row(args->x, 0) + node, *y = bl_row(args->y, 0);
    const real *row = y + bl_chain_place(chain, node);
    const double z = row[0];
    double squares = z * z, lower = -z * x[0];
    double upper = anchor_and_bump(chain, node, chain->z_scale * z);
    if (node < chain->nodes - 1) {
        const double first = row[BL_CHAIN_STRANDS], next_z = y[bl_chain_place(chain, node + 1)];
        double w = first;
        for (int64_t place = 1; place <= path; place++) {
            const double next = row[place * BL_CHAIN_STRANDS];
            squares += next * next;
            lower += square(next - w) / 2;
            w = next;
        }
        lower += x[1] * w - x[0] * first;
        upper += (chain->a * (z * z + next_z * next_z) + chain->b * (z * first - next_z * w)) / 2;
    }
    args->shares[node] =
        bl_num_at(args->f, 0) * (chain->mu_x * square(x[0]) / 2 + chain->cf * upper) +
        bl_num_at(args->g, 0) * (chain->mu_y * squares / 2 + chain->cg * lower);
}

BL_KERNEL(chain_value)
{
    BL_RUN_ITEMS(value_item, args, args->chain.rows * BL_CHAIN_STRANDS, 4 * args->chain.path + 64);
}

BL_ITEM(minimiser_item, bl_chain_exact_args)
{
    const bl_chain *chain = &args->chain;
    const int64_t node = node_of(chain, item), path = chain->path;
    if (node >= chain->nodes)
        return;
    const real *x = bl_row(args->x, 0) + node;
    real *row = bl_row(args->y, 0) + bl_chain_place(chain, node);
    row[0] = (real)(square((double)path) * x[0]);
    for (int64_t k = 0; k < path && node < chain->nodes - 1; k++)
        row[(k + 1) * BL_CHAIN_STRANDS] =
            (real)(args->response[k] * x[0] - args->response[path - 1 - k] * x[1]);
}

/* These two need only x, so their items are the nodes in order. */

BL_ITEM(hyperobjective_item, bl_chain_exact_args)
{
    const bl_chain *chain = &args->chain;
    const real *x = bl_row(args->x, 0) + item;
    const double gap = item < chain->nodes - 1 ? chain->x_scale * ((double)x[0] - x[1]) : 0;
    args->shares[item] = chain->mu_x * square(x[0]) / 2 +
                         chain->cf * (anchor_and_bump(chain, item, chain->x_scale * x[0]) +
                                      square(chain->beta * gap) / 2);
}

BL_ITEM(hypergradient_item, bl_chain_exact_args)
{
    const bl_chain *chain = &args->chain;
    const real *x = bl_row(args->x, 0) + item;
    const double scale = chain->x_scale, u = scale * x[0];
    double slope = item == 0 ? chain->root_nu * (u - 1) : u - scale * x[-1];
    if (item < chain->nodes - 1) {
        slope += u - scale * x[1];
        if (chain->q != 0)
            slope += chain->q * BL_BUMP_SLOPE(u, 1 / square(chain->r));
    }
    bl_row(args->hypergradient, 0)[item] =
        (real)(chain->mu_x * x[0] + chain->cf * square(chain->beta) * scale * slope);
}

BL_KERNEL(chain_exact)
{
    if (args->y.data)
        BL_RUN_ITEMS(minimiser_item, args, args->chain.rows * BL_CHAIN_STRANDS,
                     2 * args->chain.path + 16);
    if (args->shares)
        BL_RUN_ITEMS(hyperobjective_item, args, args->chain.nodes, 64);
    if (args->hypergradient.data)
        BL_RUN_ITEMS(hypergradient_item, args, args->chain.nodes, 8);
}

BL_ITEM(progress_item, bl_chain_progress_args)
{
    const bl_chain *chain = &args->chain;
    const int64_t node = node_of(chain, item);
    if (node >= chain->nodes)
        return;
    const real *x = bl_row(args->x, 0), *row = bl_row(args->y, 0) + bl_chain_place(chain, node);
    int64_t place = node < chain->nodes - 1 ? chain->path : 0;
    while (place > 0 && row[place * BL_CHAIN_STRANDS] == 0)
        place--;
    const bool awake = place > 0 || row[0] != 0 || x[node] != 0;
    const int64_t level = node * (chain->path + 1);
    args->front[node] = awake ? (double)(level + place + 1) : 0;
    args->filled[node] = x[0] > 0 && x[node] >= x[0] / 2 ? (double)(level + 1) : 0;
}

BL_KERNEL(chain_progress)
{
    BL_RUN_ITEMS(progress_item, args, args->chain.rows * BL_CHAIN_STRANDS, args->chain.path + 16);
}

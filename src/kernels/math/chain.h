/* The stencil of the deterministic chains. A `wide` holds one slot of a group of strands, and the
 * group is named by its first strand. */
#pragma once

#include "math/bump.h"
#include "math/lanes.h"

enum {
    CHAIN_GROUP = (int)BL_WIDE < (int)BL_CHAIN_STRANDS ? (int)BL_WIDE : (int)BL_CHAIN_STRANDS,
    CHAIN_GROUPS = BL_CHAIN_STRANDS / CHAIN_GROUP
};

BL_DEVICE_FUNCTION wide group_load(const real *from)
{
    return (int)CHAIN_GROUP == (int)BL_WIDE ? wide_load(from) : wide_load_part(from, CHAIN_GROUP);
}

BL_DEVICE_FUNCTION void group_store(real *to, wide value)
{
    if ((int)CHAIN_GROUP == (int)BL_WIDE)
        wide_store(to, value);
    else
        wide_store_part(to, value, CHAIN_GROUP);
}

BL_DEVICE_FUNCTION wide group_strands(int64_t group)
{
    return bl_lane_numbers() + (real)group;
}

/* A slot of y. One that lies a little past either end is found in the neighbouring strands. */
BL_DEVICE_FUNCTION wide chain_slot(const bl_chain *chain, const real *y, int64_t slot,
                                   int64_t group)
{
    if (slot >= 0 && slot < chain->slots)
        return group_load(y + slot * BL_CHAIN_STRANDS + group);
    const int64_t shift = slot < 0 ? -1 : 1;
    const wide strands = group_strands(group + shift);
    return wide_select(
        (strands >= 0) & (strands < (real)BL_CHAIN_STRANDS),
        group_load(y + (slot - shift * chain->slots) * BL_CHAIN_STRANDS + group + shift),
        wide_of(0));
}

/* The x of a row, which may also lie past either end. */
BL_DEVICE_FUNCTION wide chain_x(const bl_chain *chain, const real *x, int64_t row, int64_t group)
{
    if (!x)
        return wide_of(0);
    real values[BL_WIDE] = {0};
    for (int i = 0; i < CHAIN_GROUP; i++) {
        const int64_t node = (group + i) * chain->rows + row;
        values[i] = node >= 0 && node < chain->nodes ? x[node] : 0;
    }
    return wide_load(values);
}

/* A slot as a row and a place in it: 0 for z, then 1 to K along the path. */
typedef struct {
    int64_t row, place;
} chain_spot;

BL_DEVICE_FUNCTION chain_spot chain_spot_of(const bl_chain *chain, int64_t slot)
{
    const int64_t row = (slot < 0 ? slot - chain->path : slot) / (chain->path + 1);
    const chain_spot spot = {row, slot - row * (chain->path + 1)};
    return spot;
}

/* In which strands a row has a z, has a path, and is the chain's first. */
typedef struct {
    wide_mask present, linked, leading;
} chain_row;

BL_DEVICE_FUNCTION chain_row chain_row_at(const bl_chain *chain, int64_t row, wide strands)
{
    if (row < 0) {
        row += chain->rows;
        strands = wide_select(strands > 0, strands - 1, wide_of(BL_CHAIN_STRANDS));
    } else if (row >= chain->rows) {
        row -= chain->rows;
        strands += 1;
    }
    const chain_row kind = {strands < (real)(chain->last_strand + (row <= chain->last_row)),
                            strands < (real)(chain->last_strand + (row < chain->last_row)),
                            strands < (real)(row == 0)};
    return kind;
}

/* The coefficients of the y-gradient of f times the upper loss plus g times the lower. */
typedef struct {
    real mu, tie;                   /* from g */
    real own, couple, anchor, bump; /* from f */
    real z_scale, per_r2;
    bool upper, bumpy;
} chain_weights;

BL_DEVICE_FUNCTION chain_weights chain_weigh(const bl_chain *chain, bl_num upper, bl_num lower)
{
    const double f = bl_num_at(upper, 0) * chain->cf, g = bl_num_at(lower, 0);
    const double per_p = f * chain->beta * chain->beta * chain->z_scale;
    const chain_weights weights = {(real)(g * chain->mu_y),
                                   (real)(g * chain->cg),
                                   (real)(f * chain->a),
                                   (real)(f * chain->b / 2),
                                   (real)(per_p * chain->root_nu),
                                   (real)(per_p * chain->q),
                                   (real)chain->z_scale,
                                   (real)(1 / (chain->r * chain->r)),
                                   f != 0,
                                   chain->q != 0};
    return weights;
}

/* An entry of y and its neighbours. */
typedef struct {
    wide left, self, right;
} chain_window;

/* Differences come first: 2 + 1/K^2 on a diagonal would lose mu in single precision. */
BL_DEVICE_FUNCTION wide chain_path_slope(const chain_weights *c, chain_window y)
{
    return c->mu * y.self + c->tie * ((y.self - y.left) + (y.self - y.right));
}

BL_DEVICE_FUNCTION wide chain_z_slope(const chain_weights *c, chain_window y, chain_row row, wide x)
{
    const wide slope = c->mu * y.self - c->tie * x;
    if (!c->upper)
        return slope;
    const wide p = c->z_scale * y.self;
    wide ahead = c->own * y.self + c->couple * y.right;
    if (c->bumpy)
        ahead += c->bump * BL_BUMP_SLOPE(p, c->per_r2);
    const wide behind = c->own * y.self - c->couple * y.left;
    return slope + wide_select(row.linked, ahead, wide_of(0)) +
           wide_select(row.leading, c->anchor * (p - 1), behind);
}

BL_DEVICE_FUNCTION wide chain_first_slope(const chain_weights *c, chain_window y, wide x)
{
    return c->mu * y.self + c->tie * ((y.self - y.right) - x) + c->couple * y.left;
}

BL_DEVICE_FUNCTION wide chain_last_slope(const chain_weights *c, chain_window y, wide next_x)
{
    return c->mu * y.self + c->tie * ((y.self - y.left) + next_x) - c->couple * y.right;
}

/* The slope at any place, and 0 in the padding. `x` is the next row's at the end of a path. */
BL_DEVICE_FUNCTION wide chain_slope(const chain_weights *c, chain_window y, chain_row row,
                                    int64_t place, int64_t path, wide x)
{
    if (place == 0)
        return wide_select(row.present, chain_z_slope(c, y, row, x), wide_of(0));
    const wide slope = place == 1      ? chain_first_slope(c, y, x)
                       : place == path ? chain_last_slope(c, y, x)
                                       : chain_path_slope(c, y);
    return wide_select(row.linked, slope, wide_of(0));
}

/* The losses of `bl_layer`, a wide of entries at a time. */
#pragma once

#include "math/grid.h"
#include "math/matrix.h"

/* A weighted sum of f and g, in reals. */
typedef struct {
    real follow_f, follow_g, anchor_f, anchor_g, smoothing;
} blend;

BL_FUSED_FUNCTION blend blend_of(const bl_layer *layer, double f, double g)
{
    const blend loss = {(real)(f * layer->f.follow), (real)(g * layer->g.follow),
                        (real)(f * layer->f.anchor), (real)(g * layer->g.anchor),
                        (real)(g * layer->smoothing)};
    return loss;
}

/* A wide of entries: their data, Ax, y, and the grid's Laplacian of y. */
typedef struct {
    wide weight, b, fitted, y, pull;
} entries;

BL_FUSED_FUNCTION wide follow_of(blend loss, entries e)
{
    return loss.follow_f + loss.follow_g * e.weight;
}

BL_FUSED_FUNCTION wide anchor_of(blend loss, entries e)
{
    return loss.anchor_f + loss.anchor_g * e.weight;
}

BL_FUSED_FUNCTION wide slope_in_fitted(blend loss, entries e)
{
    return follow_of(loss, e) * (e.fitted - e.y);
}

BL_FUSED_FUNCTION wide slope_in_y(blend loss, entries e)
{
    return anchor_of(loss, e) * (e.y - e.b) - slope_in_fitted(loss, e) + loss.smoothing * e.pull;
}

/* The slope in y is this times y, plus the slope at 0, plus the grid's part. */
BL_FUSED_FUNCTION wide scale_of(blend loss, entries e)
{
    return follow_of(loss, e) + anchor_of(loss, e);
}

BL_FUSED_FUNCTION wide twice_the_value(blend loss, entries e)
{
    return anchor_of(loss, e) * (e.y - e.b) * (e.y - e.b) +
           slope_in_fitted(loss, e) * (e.fitted - e.y) + loss.smoothing * e.y * e.pull;
}

/* A wide's first entry, and how many there are from it on. A wide that is `inside` is whole, and so
 * are its neighbours on the grid. */
typedef struct {
    int64_t at, left;
    bool inside;
} place;

BL_FUSED_FUNCTION wide load(const void *vector, place p)
{
    return matrix_load((const real *)vector + p.at, p.inside ? (int64_t)BL_WIDE : p.left);
}

BL_FUSED_FUNCTION void store(void *vector, place p, wide value)
{
    matrix_store((real *)vector + p.at, value, p.inside ? (int64_t)BL_WIDE : p.left);
}

BL_FUSED_FUNCTION bool is_inside(const bl_layer *layer, int64_t first, int64_t count)
{
    return first >= layer->columns && first + count + layer->columns <= layer->b.length;
}

/* The entries `shift` further on. One that does not exist is replaced by the entry itself. */
BL_FUSED_FUNCTION wide shifted(const real *y, place p, int64_t shift, wide self)
{
    return p.inside ? wide_load(y + p.at + shift)
                    : matrix_load_within(y, p.at + shift, p.at + p.left, self);
}

BL_FUSED_FUNCTION wide laplacian(const real *links, int64_t columns, const real *y, place p)
{
    const wide self = load(y, p);
    const wide left = wide_select(load(links, p) > 0, shifted(y, p, -1, self), self);
    const wide right = wide_select(load(links + 1, p) > 0, shifted(y, p, 1, self), self);
    return BL_GRID_PULL(self, left, right, shifted(y, p, -columns, self),
                        shifted(y, p, columns, self));
}

BL_FUSED_FUNCTION entries at_origin(const bl_layer *layer, wide fitted, place p)
{
    const entries e = {layer->weights.data ? load(layer->weights.data, p) : wide_of(1),
                       load(layer->b.data, p), fitted, wide_of(0), wide_of(0)};
    return e;
}

/* `e` at a y that may be absent, with its Laplacian if that is wanted and there is a grid. */
BL_FUSED_FUNCTION entries moved_to(const bl_layer *layer, entries e, const void *y, place p,
                                   bool pulls)
{
    if (y)
        e.y = load(y, p);
    if (y && pulls && layer->columns > 0)
        e.pull = laplacian((const real *)layer->links.data, layer->columns, (const real *)y, p);
    return e;
}

BL_FUSED_FUNCTION void fit(const bl_layer *layer, bl_vec x, int64_t first,
                           wide fitted[BL_PIECE_WIDES])
{
    if (x.data)
        matrix_blend(matrix_block(layer->a, layer->a.rows, 0), (const real *)x.data, first, fitted);
    for (int w = 0; w < BL_PIECE_WIDES && !x.data; w++)
        fitted[w] = wide_of(0);
}

static inline int64_t tiles_of(const bl_layer *layer)
{
    return bl_div_up(layer->b.length, BL_LAYER_TILE);
}

BL_FUSED_FUNCTION int64_t tile_length(const bl_layer *layer, int64_t tile)
{
    return bl_min_int(BL_LAYER_TILE, layer->b.length - tile * BL_LAYER_TILE);
}

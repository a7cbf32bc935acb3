/* The oracles of stackelberg and graph-energy, each in one pass over the layer's matrix. */
#include "math/descent.h"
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

static int64_t tiles_of(const bl_layer *layer)
{
    return bl_div_up(layer->b.length, BL_LAYER_TILE);
}

BL_FUSED_FUNCTION int64_t tile_length(const bl_layer *layer, int64_t tile)
{
    return bl_min_int(BL_LAYER_TILE, layer->b.length - tile * BL_LAYER_TILE);
}

/* The oracles. */

typedef struct {
    bl_layer_args call;
    int64_t tiles;
    double *parts; /* by entry of x and then the value, and by tile */
} oracle_job;

typedef struct {
    blend in_x, cross, in_y, f, g;
} oracle_losses;

/* Leaves the slope in Ax in `work`, and gives the entries' value. */
BL_FUSED_FUNCTION double answer(const bl_layer_args *call, const oracle_losses *loss, wide fitted,
                                place p)
{
    const bl_layer *layer = &call->layer;
    const entries origin = at_origin(layer, fitted, p);
    const entries e =
        moved_to(layer, origin, call->at.y.data, p, call->out.y.data || call->value.data);
    entries along = moved_to(layer, origin, call->at.v.data, p, call->out.v.data);
    along.b = along.fitted = wide_of(0);
    if (call->out.y.data)
        store(call->out.y.data, p, slope_in_y(loss->in_y, e));
    if (call->out.v.data)
        store(call->out.v.data, p, slope_in_y(loss->g, along) - slope_in_y(loss->f, e));
    if (call->less_y)
        along.y -= e.y;
    if (call->out.x.data)
        store(layer->work.data, p,
              slope_in_fitted(loss->in_x, e) + slope_in_fitted(loss->cross, along));
    return call->value.data ? bl_sum_of_lanes(twice_the_value(loss->in_y, e)) / 2 : 0;
}

BL_TEAM(oracle_team, oracle_job)
{
    const bl_layer_args *call = &args->call;
    const bl_layer *layer = &call->layer;
    const double f = bl_num_at(call->f, 0);
    const oracle_losses loss = {blend_of(layer, f, bl_num_at(call->g_in_x, 0)),
                                blend_of(layer, 0, bl_num_at(call->cross_in_x, 0)),
                                blend_of(layer, bl_num_at(call->f_in_y, 0), bl_num_at(call->g, 0)),
                                blend_of(layer, f, 0), blend_of(layer, 0, 1)};
    const int64_t start = team * BL_LAYER_TILE, length = tile_length(layer, team);
    double value = 0;
    BL_EACH (piece, bl_div_up(length, BL_PIECE)) {
        wide fitted[BL_PIECE_WIDES];
        fit(layer, call->at.x, start + piece * BL_PIECE, fitted);
        BL_EACH_WIDE (w, at, start + piece * BL_PIECE, start + length) {
            const place inner = {at, layer->b.length - at, true}, edge = {at, inner.left, false};
            value += is_inside(layer, at, BL_WIDE) ? answer(call, &loss, fitted[w], inner)
                                                   : answer(call, &loss, fitted[w], edge);
        }
    }
    value = bl_team_sum(value);
    if (bl_team_leads())
        args->parts[layer->a.rows * args->tiles + team] = value;
    for (int64_t j = 0; j < call->out.x.length; j++) {
        const double part =
            matrix_team_dot((const real *)layer->a.data + j * layer->a.stride + start,
                            (const real *)layer->work.data + start, length);
        if (bl_team_leads())
            args->parts[j * args->tiles + team] = part;
    }
}

BL_TEAM(join_team, oracle_job)
{
    const bl_layer_args *call = &args->call;
    const bool of_x = team < call->out.x.length;
    const double *parts = args->parts + (of_x ? team : call->layer.a.rows) * args->tiles;
    double sum = 0;
    BL_EACH (tile, args->tiles)
        sum += parts[tile];
    sum = bl_team_sum(sum);
    if (bl_team_leads() && of_x)
        ((real *)call->out.x.data)[team] = (real)sum;
    else if (bl_team_leads())
        call->value.data[0] = sum;
}

BL_KERNEL(layer)
{
    const oracle_job job = {*args, tiles_of(&args->layer), (double *)device->scratch};
    const int64_t per_entry = 4 + (args->at.x.length + args->out.x.length) / 4;
    BL_RUN_TEAMS(oracle_team, &job, job.tiles, per_entry * BL_LAYER_TILE);
    if (args->out.x.data || args->value.data)
        BL_RUN_TEAMS(join_team, &job, args->out.x.length + (args->value.data != NULL), job.tiles);
}

/* The inner solves. */

typedef struct {
    blend loss;
    real step, momentum;
} pace;

BL_FUSED_FUNCTION pace pace_of(const bl_layer *layer, const bl_lane *lane)
{
    const pace how = {blend_of(layer, bl_num_at(lane->f, 0), bl_num_at(lane->g, 0)),
                      (real)bl_num_at(lane->step, 0), (real)bl_num_at(lane->momentum, 0)};
    return how;
}

/* A wide of one lane. `offset` is its slope at 0. */
typedef struct {
    wide y, look, scale, offset;
} walker;

/* Without a grid the entries do not interact, so each takes all its steps in registers. Steps wait
 * for each other, so a lone lane can fill both places at no cost. */
BL_FUSED_FUNCTION void descend_piece(const bl_layer_descend_args *args, const pace how[BL_LANES],
                                     int64_t first, bool inside)
{
    const bl_layer *layer = &args->layer;
    const int64_t length = layer->b.length;
    wide fitted[BL_PIECE_WIDES];
    fit(layer, args->x, first, fitted);
    walker walkers[BL_LANES][BL_PIECE_WIDES];
    for (int64_t w = 0; w < BL_PIECE_WIDES; w++) {
        const int64_t at = inside ? first + w * BL_WIDE : bl_min_int(first + w * BL_WIDE, length);
        const place p = {at, length - at, inside};
        const entries e = at_origin(layer, fitted[w], p);
        for (int lane = 0; lane < BL_LANES; lane++) {
            const wide y = load(args->lanes[lane < args->count ? lane : 0].w.data, p);
            const blend loss = how[lane].loss;
            const walker start = {y, y, scale_of(loss, e), slope_in_y(loss, e)};
            walkers[lane][w] = start;
        }
    }
    for (int64_t turn = 0; turn < args->steps; turn++)
        for (int lane = 0; lane < BL_LANES; lane++)
            for (int w = 0; w < BL_PIECE_WIDES; w++) {
                walker *on = &walkers[lane][w];
                const wide next =
                    BL_DESCENT_NEXT(on->look, on->scale * on->look + on->offset, how[lane].step);
                on->look = BL_DESCENT_LOOK(next, on->y, how[lane].momentum);
                on->y = next;
            }
    for (int lane = 0; lane < BL_LANES; lane++)
        for (int64_t w = 0; w < BL_PIECE_WIDES; w++) {
            const place p = {first + w * BL_WIDE, length - first - w * BL_WIDE, inside};
            if (lane < args->count && (inside || p.left > 0))
                store(args->lanes[lane].w.data, p, walkers[lane][w].y);
        }
}

BL_TEAM(apart_team, bl_layer_descend_args)
{
    const bl_layer *layer = &args->layer;
    const pace how[BL_LANES] = {pace_of(layer, &args->lanes[0]),
                                pace_of(layer, &args->lanes[args->count - 1])};
    BL_EACH (piece, bl_div_up(tile_length(layer, team), BL_PIECE)) {
        const int64_t first = team * BL_LAYER_TILE + piece * BL_PIECE;
        if (is_inside(layer, first, BL_PIECE))
            descend_piece(args, how, first, true);
        else
            descend_piece(args, how, first, false);
    }
}

/* On a grid each step is a pass from one of a lane's `looks` to the other. */
typedef struct {
    bl_layer_descend_args call;
    int64_t turn, tiles;
} step_job;

BL_DEVICE_FUNCTION void start_tile(const bl_layer_descend_args *call, int lane, int64_t tile)
{
    const bl_layer *layer = &call->layer;
    const blend loss = pace_of(layer, &call->lanes[lane]).loss;
    BL_EACH (piece, bl_div_up(tile_length(layer, tile), BL_PIECE)) {
        const int64_t first = tile * BL_LAYER_TILE + piece * BL_PIECE;
        wide fitted[BL_PIECE_WIDES];
        fit(layer, call->x, first, fitted);
        BL_EACH_WIDE (w, at, first, layer->b.length) {
            const place p = {at, layer->b.length - at, false};
            store(call->rooms[lane].offset, p, slope_in_y(loss, at_origin(layer, fitted[w], p)));
            store(call->rooms[lane].looks[0], p, load(call->lanes[lane].w.data, p));
        }
    }
}

BL_FUSED_FUNCTION void step_tile(const bl_layer_descend_args *call, int lane, int from,
                                 int64_t tile, bool inside)
{
    const bl_layer *layer = &call->layer;
    const pace how = pace_of(layer, &call->lanes[lane]);
    const bl_layer_room room = call->rooms[lane];
    const real *links = (const real *)layer->links.data, *look = (const real *)room.looks[from];
    void *y = call->lanes[lane].w.data, *next_look = room.looks[!from];
    const int64_t columns = layer->columns, length = layer->b.length;
    const entries unweighted = {wide_of(1)};
    const wide scale = scale_of(how.loss, unweighted);
    BL_EACH (i, bl_div_up(tile_length(layer, tile), BL_WIDE)) {
        const int64_t at = tile * BL_LAYER_TILE + i * BL_WIDE;
        const place p = {at, length - at, inside};
        const wide here = load(look, p);
        const wide slope = scale * here + load(room.offset, p) +
                           how.loss.smoothing * laplacian(links, columns, look, p);
        const wide next = BL_DESCENT_NEXT(here, slope, how.step);
        store(next_look, p, BL_DESCENT_LOOK(next, load(y, p), how.momentum));
        store(y, p, next);
    }
}

/* Turn 0 sets out, and each later one is a step. */
BL_DEVICE_FUNCTION void take_turn(const bl_layer_descend_args *call, int lane, int64_t turn,
                                  int64_t tile)
{
    if (turn == 0)
        start_tile(call, lane, tile);
    else if (is_inside(&call->layer, tile * BL_LAYER_TILE, BL_LAYER_TILE))
        step_tile(call, lane, turn % 2 == 0, tile, true);
    else
        step_tile(call, lane, turn % 2 == 0, tile, false);
}

BL_TEAM(turn_team, step_job)
{
    for (int lane = 0; lane < args->call.count; lane++)
        take_turn(&args->call, lane, args->turn, team);
}

/* A lane that fits in a core's cache is best left to one team, which waits for no other. */
enum { FEW_TILES = 4 * BL_WIDE };

BL_TEAM(lane_team, step_job)
{
    for (int64_t turn = 0; turn <= args->call.steps; turn++) {
        for (int64_t tile = 0; tile < args->tiles; tile++)
            take_turn(&args->call, (int)team, turn, tile);
        bl_team_sync();
    }
}

BL_KERNEL(layer_descend)
{
    const int64_t tiles = tiles_of(&args->layer), per_entry = 4 + args->x.length / 4;
    step_job job = {*args, 0, tiles};
    if (args->layer.columns == 0)
        BL_RUN_TEAMS(apart_team, args, tiles, (per_entry + args->steps / 2) * BL_LAYER_TILE);
    else if (tiles <= FEW_TILES)
        BL_RUN_TEAMS(lane_team, &job, args->count,
                     (per_entry + args->steps) * args->layer.b.length);
    else
        for (; job.turn <= args->steps; job.turn++)
            BL_RUN_TEAMS(turn_team, &job, tiles, 4 * BL_LAYER_TILE);
}

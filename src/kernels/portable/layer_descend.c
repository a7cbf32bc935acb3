/* The inner solves of stackelberg and graph-energy. */
#include "math/descent.h"
#include "math/layer.h"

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
        BL_RUN_TEAMS(apart_team, args, tiles,
                     (per_entry + bl_div_up(args->steps, 2)) * BL_LAYER_TILE);
    else if (tiles <= FEW_TILES)
        BL_RUN_TEAMS(lane_team, &job, args->count,
                     (per_entry + args->steps) * args->layer.b.length);
    else
        for (; job.turn <= args->steps; job.turn++)
            BL_RUN_TEAMS(turn_team, &job, tiles, 4 * BL_LAYER_TILE);
}

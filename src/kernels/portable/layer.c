/* The oracles of stackelberg and graph-energy, each in one pass over the layer's matrix. */
#include "math/layer.h"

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
    const bool of_x = call->out.x.data && team < call->out.x.length;
    const double *parts = args->parts + (of_x ? team : call->layer.a.rows) * args->tiles;
    double sum = 0;
    BL_EACH (tile, args->tiles)
        sum += parts[tile];
    sum = bl_team_sum(sum);
    if (bl_team_leads() && of_x)
        ((real *)call->out.x.data)[team] = (real)sum;
    else if (bl_team_leads() && call->value.data)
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

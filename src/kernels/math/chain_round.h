/* A round of an inner solve on a chain, as both back ends cut it up. See ops/chain.h. */
#pragma once

#include "math/chain.h"
#include "math/descent.h"

typedef struct {
    bl_chain chain;
    const real *x;
    bl_lane lanes[BL_LANES];
    real *workspace; /* the first lane's; the others follow it */
    int64_t tiles, steps;
    int64_t tile_slots, longer_tiles; /* the first tiles have one slot more */
    bool first, last; /* the look-ahead point is not read in the one, nor written in the other */
} chain_round;

/* The same slots of the iterate and of the look-ahead point. */
typedef struct {
    real *w, *look;
} chain_pair;

BL_INLINE int64_t chain_tile_start(const chain_round *round, int64_t tile)
{
    return tile * round->tile_slots + bl_min_int(tile, round->longer_tiles);
}

BL_INLINE chain_pair chain_whole(const chain_round *round, int64_t lane)
{
    const chain_pair pair = {(real *)round->lanes[lane].w.data,
                             round->workspace + lane * bl_chain_workspace(&round->chain)};
    return pair;
}

/* The copy of the `steps` slots before a tile (side 0) or after it (side 1). */
BL_INLINE chain_pair chain_edge(const chain_round *round, int64_t lane, int64_t tile, int side)
{
    const int64_t size = round->steps * BL_CHAIN_STRANDS;
    real *w = chain_whole(round, lane).look + round->chain.slots * BL_CHAIN_STRANDS +
              (2 * tile + side) * 2 * size;
    const chain_pair pair = {w, w + size};
    return pair;
}

/* A team for each lane and tile. */
BL_TEAM(chain_save_edges, chain_round)
{
    const int64_t lane = team / args->tiles, tile = team % args->tiles;
    const chain_pair whole = chain_whole(args, lane);
    for (int side = 0; side < 2; side++) {
        const chain_pair edge = chain_edge(args, lane, tile, side);
        const int64_t start = chain_tile_start(args, tile + side) - (side ? 0 : args->steps);
        BL_EACH (i, args->steps * CHAIN_GROUPS) {
            const int64_t slot = start + i / CHAIN_GROUPS, group = i % CHAIN_GROUPS * CHAIN_GROUP;
            group_store(edge.w + i * CHAIN_GROUP, chain_slot(&args->chain, whole.w, slot, group));
            if (!args->first)
                group_store(edge.look + i * CHAIN_GROUP,
                            chain_slot(&args->chain, whole.look, slot, group));
        }
    }
}

/* Takes the steps of a round on every tile of `count` lanes. */
typedef void chain_advance(bl_device *device, const chain_round *round, int count);

/* Solves `count` lanes from `first_lane` on. A chain that is one tile needs no copies of edges, and
 * so only one round. */
static inline void chain_solve(bl_device *device, const bl_chain_descend_args *args, int first_lane,
                               int count, int64_t tiles, chain_advance *advance)
{
    const int64_t skipped = args->chain.slots <= BL_CHAIN_SHORT ? first_lane : 0;
    chain_round round = {args->chain, bl_row(args->x, 0)};
    for (int lane = 0; lane < count; lane++)
        round.lanes[lane] = args->lanes[first_lane + lane];
    round.workspace = (real *)device->scratch + skipped * bl_chain_workspace(&args->chain);
    round.tiles = tiles;
    round.tile_slots = args->chain.slots / tiles;
    round.longer_tiles = args->chain.slots % tiles;
    int64_t rounds = tiles == 1 ? 1 : bl_div_up(args->steps, BL_CHAIN_DEPTH);
    for (int64_t left = args->steps; left > 0; left -= round.steps, rounds--) {
        round.steps = bl_div_up(left, rounds);
        round.first = left == args->steps;
        round.last = left == round.steps;
        if (tiles > 1)
            BL_RUN_TEAMS(chain_save_edges, &round, count * tiles, 32 * round.steps);
        advance(device, &round, count);
    }
}

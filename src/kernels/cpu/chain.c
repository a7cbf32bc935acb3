/* Inner solves on the deterministic chains: sweeps in place, with the window in registers. */
#include "math/chain_round.h"

/* A tile, its edges and its x stay in the second-level cache, which keeps up with the sweep. */
enum { TILE = 1024, SPAN = TILE + 2 * BL_CHAIN_DEPTH, SPAN_ROWS = SPAN / 3 + 3 };

/* What the sweeps over one tile share. */
typedef struct {
    const bl_chain *chain;
    chain_weights weights;
    real step, momentum;
    int64_t first_row;
    wide x[CHAIN_GROUPS][SPAN_ROWS]; /* from first_row on */
} tile_setting;

/* Slots in a row of memory. The first step looks from w, and the last leaves only w. */
typedef struct {
    const real *from;
    real *w, *to;
    int64_t slot, count;
} stretch;

static stretch stretch_of(chain_pair pair, int64_t skipped, int64_t slot, int64_t count, bool first,
                          bool last)
{
    real *w = pair.w + skipped * BL_CHAIN_STRANDS, *look = pair.look + skipped * BL_CHAIN_STRANDS;
    return (stretch){first ? w : look, w, last ? w : look, slot, count};
}

/* A sweep under way. */
typedef struct {
    stretch over;
    int64_t at;
    chain_window y;
    real step, momentum;
} cursor;

BL_INLINE void move(cursor *c, wide slope)
{
    const wide next = BL_DESCENT_NEXT(c->y.self, slope, c->step);
    const wide last = group_load(c->over.w + c->at);
    group_store(c->over.to + c->at, BL_DESCENT_LOOK(next, last, c->momentum));
    group_store(c->over.w + c->at, next);
    c->y.left = c->y.self;
    c->y.self = c->y.right;
    c->at += BL_CHAIN_STRANDS;
}

BL_INLINE chain_window look_on(cursor *c)
{
    c->y.right = group_load(c->over.from + c->at + BL_CHAIN_STRANDS);
    return c->y;
}

BL_INLINE void move_along_path(cursor *c, const chain_weights *weights, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        move(c, chain_path_slope(weights, look_on(c)));
}

/* One step on a stretch of one group, between the slots `left` and `beyond`. Gives the value that
 * its last slot had. */
static wide sweep(const tile_setting *tile, const stretch *over, int64_t group, wide left,
                  wide beyond)
{
    const bl_chain chain = *tile->chain;
    const chain_weights weights = tile->weights;
    const wide strands = group_strands(group);
    const int64_t path = chain.path;
    cursor c = {*over, group, {left, group_load(over->from + group)}, tile->step, tile->momentum};
    chain_spot spot = chain_spot_of(&chain, over->slot);
    const wide *x = &tile->x[group / CHAIN_GROUP][spot.row - tile->first_row];
    for (int64_t remaining = over->count; remaining > 0;) {
        const chain_row row = chain_row_at(&chain, spot.row, strands);
        int64_t done = 1;
        if (spot.place == 0 && remaining > path + 1) {
            move(&c, chain_slope(&weights, look_on(&c), row, 0, 2, x[0]));
            move(&c, chain_slope(&weights, look_on(&c), row, 1, 2, x[0]));
            move_along_path(&c, &weights, path - 2);
            move(&c, chain_slope(&weights, look_on(&c), row, 2, 2, x[1]));
            done = path + 1;
        } else if (spot.place > 1 && spot.place < path && remaining > 1) {
            done = bl_min_int(path - spot.place, remaining - 1);
            move_along_path(&c, &weights, done);
        } else {
            c.y.right = remaining > 1 ? look_on(&c).right : beyond;
            move(&c, chain_slope(&weights, c.y, row, spot.place, path, x[spot.place == path]));
        }
        remaining -= done;
        spot.place += done;
        if (spot.place > path) {
            spot = (chain_spot){spot.row + 1, 0};
            x++;
        }
    }
    return c.y.left;
}

static void prepare(tile_setting *tile, const chain_round *round, int64_t start, int64_t end)
{
    const bl_lane *lane = &round->lanes[0];
    tile->chain = &round->chain;
    tile->weights = chain_weigh(&round->chain, lane->f, lane->g);
    tile->step = (real)bl_num_at(lane->step, 0);
    tile->momentum = (real)bl_num_at(lane->momentum, 0);
    tile->first_row = chain_spot_of(&round->chain, start).row;
    const int64_t rows = chain_spot_of(&round->chain, end - 1).row + 2 - tile->first_row;
    for (int64_t g = 0; g < CHAIN_GROUPS; g++)
        for (int64_t row = 0; row < rows; row++)
            tile->x[g][row] =
                chain_x(&round->chain, round->x, tile->first_row + row, g * CHAIN_GROUP);
}

/* The strands pass their ends to each other at every step. */
static void advance_whole(bl_device *device, const chain_round *round, int count)
{
    (void)device, (void)count;
    const int64_t slots = round->chain.slots;
    tile_setting tile;
    prepare(&tile, round, 0, slots);
    for (int64_t step = 0; step < round->steps; step++) {
        const stretch all =
            stretch_of(chain_whole(round, 0), 0, 0, slots, step == 0, step == round->steps - 1);
        wide before[CHAIN_GROUPS], after[CHAIN_GROUPS];
        for (int64_t g = 0; g < CHAIN_GROUPS; g++) {
            before[g] = chain_slot(&round->chain, all.from, -1, g * CHAIN_GROUP);
            after[g] = chain_slot(&round->chain, all.from, slots, g * CHAIN_GROUP);
        }
        for (int64_t g = 0; g < CHAIN_GROUPS; g++)
            sweep(&tile, &all, g * CHAIN_GROUP, before[g], after[g]);
    }
}

/* At each step one more slot at the far end of either edge goes stale, and is dropped. */
static void advance_tile(const chain_round *round, int64_t number)
{
    const int64_t start = chain_tile_start(round, number),
                  end = chain_tile_start(round, number + 1);
    const chain_pair whole = chain_whole(round, 0);
    const chain_pair edges[] = {chain_edge(round, 0, number, 0), chain_edge(round, 0, number, 1)};
    tile_setting tile;
    prepare(&tile, round, start - round->steps, end + round->steps);
    for (int64_t step = 0; step < round->steps; step++) {
        const bool first = round->first && step == 0;
        const int64_t fresh = round->steps - step - 1;
        const stretch before = stretch_of(edges[0], step + 1, start - fresh, fresh, first, false);
        const stretch body =
            stretch_of(whole, start, start, end - start, first, round->last && fresh == 0);
        const stretch after = stretch_of(edges[1], 0, end, fresh, first, false);
        for (int64_t group = 0; group < BL_CHAIN_STRANDS; group += CHAIN_GROUP) {
            wide left = group_load(before.from - BL_CHAIN_STRANDS + group);
            if (fresh > 0)
                left = sweep(&tile, &before, group, left, group_load(body.from + group));
            left = sweep(&tile, &body, group, left, group_load(after.from + group));
            if (fresh > 0)
                sweep(&tile, &after, group, left,
                      group_load(after.from + fresh * BL_CHAIN_STRANDS + group));
        }
    }
}

static void tile_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    for (int64_t tile = first; tile < last; tile++)
        advance_tile(context, tile);
}

static void advance_tiles(bl_device *device, const chain_round *round, int count)
{
    (void)count;
    bl_cpu_run(device, tile_tasks, round, round->tiles, 4.0 * TILE * (double)round->steps);
}

static void solve_lane(bl_device *device, const bl_chain_descend_args *args, int lane)
{
    if (args->chain.slots <= SPAN)
        chain_solve(device, args, lane, 1, 1, advance_whole);
    else
        chain_solve(device, args, lane, 1, bl_div_up(args->chain.slots, TILE), advance_tiles);
}

typedef struct {
    const bl_chain_descend_args *args;
    void *scratch;
} short_solve;

static void lane_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const short_solve *job = context;
    bl_device alone = {.threads = 1, .scratch = job->scratch};
    for (int64_t lane = first; lane < last; lane++)
        solve_lane(&alone, job->args, (int)lane);
}

BL_KERNEL(chain_descend)
{
    if (args->chain.slots <= BL_CHAIN_SHORT) {
        bl_cpu_run(device, lane_tasks, &(short_solve){args, device->scratch}, args->count,
                   4 * (double)args->chain.slots * (double)args->steps);
        return;
    }
    for (int lane = 0; lane < args->count; lane++)
        solve_lane(device, args, lane);
}

/* Inner solves on the deterministic chains. A block holds a tile and its edges in registers for a
 * whole round, and passes the look-ahead point through shared memory, with one barrier a step. A
 * chain that fits in one block is solved in one launch. */
#include "cuda/quad.h"
#include "math/chain_round.h"

enum { THREADS = 512, HELD = QUAD, ENTRIES = THREADS * HELD, SPAN = ENTRIES / BL_CHAIN_STRANDS };
enum { NOWHERE = ENTRIES }; /* the entry of shared memory that stays 0 */
enum { MIDDLE_PLACE = 2, LAST_PLACE = 3 };

typedef struct {
    real w, look, x;
    short left, right;
    char place; /* see short_place */
    chain_row row;
} held_entry;

/* A block's slots: [start, end) and `edge` more on either side. */
typedef struct {
    int64_t start, end, edge;
    int count; /* of entries, edges included */
} block_span;

/* Where the block's entry number `at` is read from. */
BL_DEVICE_FUNCTION chain_pair source_of(const chain_round *round, block_span span, int at)
{
    const int64_t slot = span.start - span.edge + at / BL_CHAIN_STRANDS;
    const bool inside = slot >= span.start && slot < span.end, after = slot >= span.end;
    const chain_pair from =
        inside ? chain_whole(round, blockIdx.y) : chain_edge(round, blockIdx.y, blockIdx.x, after);
    const int64_t origin = inside ? 0 : after ? span.end : span.start - span.edge;
    const int64_t place = (slot - origin) * BL_CHAIN_STRANDS + at % BL_CHAIN_STRANDS;
    return {from.w + place, from.look + place};
}

BL_DEVICE_FUNCTION void fetch(const chain_round *round, block_span span, int at, held_entry *entry)
{
    const chain_pair from = source_of(round, span, at);
    entry->w = *from.w;
    entry->look = round->first ? entry->w : *from.look;
}

/* A GPU divides slowly, above all in 64 bits. A block passes at most one end of a long path. */
BL_DEVICE_FUNCTION chain_spot spot_after(chain_spot origin, int slots, int64_t period)
{
    const int64_t place = origin.place + slots;
    const int rows = period > SPAN ? place >= period : (int)((unsigned)place / (unsigned)period);
    return {origin.row + rows, place - rows * period};
}

/* The place of the same kind on a path of 3. */
BL_DEVICE_FUNCTION int short_place(const bl_chain *chain, chain_spot spot)
{
    return spot.place == chain->path ? LAST_PLACE : (int)bl_min_int(spot.place, MIDDLE_PLACE);
}

BL_DEVICE_FUNCTION real x_heard(const chain_round *round, int64_t row, int place, int strand)
{
    return place == MIDDLE_PLACE
               ? 0
               : chain_x(&round->chain, round->x, row + (place == LAST_PLACE), strand);
}

/* The ends of a strand meet the strands beside it. At the ends of an edge that is wrong, but those
 * entries are stale in any case. */
BL_DEVICE_FUNCTION void describe(const chain_round *round, block_span span, chain_spot origin,
                                 int at, held_entry *entry)
{
    const bl_chain *chain = &round->chain;
    const int strand = at % BL_CHAIN_STRANDS, wrap = span.count - BL_CHAIN_STRANDS - 1;
    const chain_spot spot = spot_after(origin, at / BL_CHAIN_STRANDS, chain->path + 1);
    entry->place = (char)short_place(chain, spot);
    entry->row = chain_row_at(chain, spot.row, (real)strand);
    entry->x = x_heard(round, spot.row, entry->place, strand);
    entry->left = (short)(at >= BL_CHAIN_STRANDS ? at - BL_CHAIN_STRANDS
                          : strand > 0           ? at + wrap
                                                 : NOWHERE);
    entry->right = (short)(at + BL_CHAIN_STRANDS < span.count ? at + BL_CHAIN_STRANDS
                           : strand < BL_CHAIN_STRANDS - 1    ? at - wrap
                                                              : NOWHERE);
}

BL_DEVICE_FUNCTION void put_back(const chain_round *round, block_span span, int at,
                                 const held_entry *entry)
{
    const int64_t place = (span.start - span.edge) * BL_CHAIN_STRANDS + at;
    if (place < span.start * BL_CHAIN_STRANDS || place >= span.end * BL_CHAIN_STRANDS)
        return;
    const chain_pair whole = chain_whole(round, blockIdx.y);
    whole.w[place] = entry->w;
    if (!round->last)
        whole.look[place] = entry->look;
}

/* Over the entries that a thread holds, unrolled so that they stay in registers. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `i` and `at` are being declared */
#define EACH_HELD(i, at)                                               \
    _Pragma("unroll") for (int i = 0, at = (int)threadIdx.x; i < HELD; \
                           i++, at += THREADS) if (at < span.count)
/* NOLINTEND(bugprone-macro-parentheses) */

BL_DEVICE_FUNCTION block_span span_of(const chain_round *round)
{
    block_span span = {chain_tile_start(round, blockIdx.x), chain_tile_start(round, blockIdx.x + 1),
                       round->tiles > 1 ? round->steps : 0};
    span.count = (int)(span.end - span.start + 2 * span.edge) * BL_CHAIN_STRANDS;
    return span;
}

typedef struct {
    chain_weights weights;
    real size, momentum;
} step_rule;

BL_DEVICE_FUNCTION step_rule rule_of(const chain_round *round)
{
    const bl_lane *lane = &round->lanes[blockIdx.y];
    return {chain_weigh(&round->chain, lane->f, lane->g), (real)bl_num_at(lane->step, 0),
            (real)bl_num_at(lane->momentum, 0)};
}

BL_DEVICE_FUNCTION void take_step(const step_rule *rule, const real *looks, held_entry *entry)
{
    const chain_window y = {looks[entry->left], entry->look, looks[entry->right]};
    const real slope =
        chain_slope(&rule->weights, y, entry->row, entry->place, LAST_PLACE, entry->x);
    const real next = BL_DESCENT_NEXT(y.self, slope, rule->size);
    entry->look = BL_DESCENT_LOOK(next, entry->w, rule->momentum);
    entry->w = next;
}

static __global__ void __launch_bounds__(THREADS) advance_kernel(BL_ARGS(chain_round) round)
{
    __shared__ real looks[2][ENTRIES + 1];
    const block_span span = span_of(&round);
    const chain_spot origin = chain_spot_of(&round.chain, span.start - span.edge);
    held_entry held[HELD];
    EACH_HELD (i, at)
        fetch(&round, span, at, &held[i]);
    EACH_HELD (i, at)
        describe(&round, span, origin, at, &held[i]);
    if (threadIdx.x < 2)
        looks[threadIdx.x][NOWHERE] = 0;
    const step_rule rule = rule_of(&round);
    for (int64_t step = 0; step < round.steps; step++) {
        EACH_HELD (i, at)
            looks[step & 1][at] = held[i].look;
        __syncthreads();
        EACH_HELD (i, at)
            take_step(&rule, looks[step & 1], &held[i]);
    }
    EACH_HELD (i, at)
        put_back(&round, span, at, &held[i]);
}

/* On a multiprocessor. Turing's holds only two. */
#if __CUDA_ARCH__ >= 800 && BL_REAL_BITS == 32
enum { LONE_BLOCKS = 3 };
#else
enum { LONE_BLOCKS = 2 };
#endif

/* A solve of one step on a long chain must keep up with memory, which leaves it some 80
 * instructions an entry. So a thread takes four strands of one slot, and one thread works out what
 * all share. */
static __global__ void __launch_bounds__(THREADS, LONE_BLOCKS)
    lone_step_kernel(BL_ARGS(chain_round) round)
{
    enum { SLOT_QUADS = BL_CHAIN_STRANDS / QUAD };
    __shared__ quad looks[THREADS];
    __shared__ step_rule rule;
    __shared__ chain_spot origin;
    const bl_chain *chain = &round.chain;
    const block_span span = span_of(&round);
    const int at = (int)threadIdx.x * QUAD;
    const quad look = at < span.count ? load_quad(source_of(&round, span, at).w) : quad{};
    if (threadIdx.x == 0) {
        rule = rule_of(&round);
        origin = chain_spot_of(chain, span.start - span.edge);
    }
    looks[threadIdx.x] = look;
    __syncthreads();
    const chain_spot spot = spot_after(origin, at / BL_CHAIN_STRANDS, chain->path + 1);
    if (at < BL_CHAIN_STRANDS || at >= span.count - BL_CHAIN_STRANDS)
        return;
    if (spot.row < 0 || spot.row >= chain->rows)
        __builtin_unreachable(); /* which spares chain_row_at its tests */

    const quad *own = &looks[threadIdx.x];
    const int place = short_place(chain, spot);
    quad slope;
    const auto find_slopes = [&](int kind) {
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            const int strand = at % BL_CHAIN_STRANDS + k;
            const chain_window y = {own[-SLOT_QUADS].at[k], own->at[k], own[SLOT_QUADS].at[k]};
            slope.at[k] = chain_slope(&rule.weights, y, chain_row_at(chain, spot.row, (real)strand),
                                      kind, LAST_PLACE, x_heard(&round, spot.row, kind, strand));
        }
    };
    if (place == MIDDLE_PLACE) /* as a constant, for the commonest case */
        find_slopes(MIDDLE_PLACE);
    else
        find_slopes(place);
    store_quad(chain_whole(&round, blockIdx.y).w + (span.start - 1) * BL_CHAIN_STRANDS + at,
               BL_DESCENT_NEXT(*own, slope, rule.size));
}

static void advance(bl_device *device, const chain_round *round, int count)
{
    const bool lone = round->steps == 1 && round->first && round->last && round->tiles > 1;
    bl_launch(device, lone ? lone_step_kernel : advance_kernel, {round->tiles, count}, THREADS, 0,
              *round);
}

BL_KERNEL(chain_descend)
{
    static_assert(SPAN - 2 * BL_CHAIN_DEPTH >= BL_CHAIN_LEAST_TILE, "the workspace is too small");
    const int64_t slots = args->chain.slots;
    const int64_t tile = SPAN - 2 * bl_min_int(args->steps, BL_CHAIN_DEPTH);
    const int together = slots <= BL_CHAIN_SHORT ? args->count : 1;
    for (int lane = 0; lane < args->count; lane += together)
        chain_solve(device, args, lane, together, slots <= SPAN ? 1 : bl_div_up(slots, tile),
                    advance);
}

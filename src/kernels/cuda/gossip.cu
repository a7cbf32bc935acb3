/* Gossip in place, by the schedule that ops/gossip.h describes. A warp takes one row of a piece. */
#include "cuda/launch.h"

enum {
    THREADS = 256,
    WARPS = THREADS / BL_WARP,
    PIECE = BL_GPU_PIECE_BYTES / sizeof(real),
    PER_THREAD = PIECE / BL_WARP,
    HUB_LINKS = 128
};

/* A thread's entries of a row: `count` of them, a warp apart, from column `first` of the vectors
 * and column `in_band` of the staged rows. */
typedef struct {
    int64_t first, in_band;
    int count;
} columns;

typedef struct {
    real at[PER_THREAD];
} entries;

BL_DEVICE_FUNCTION columns columns_of(int64_t band_first, int64_t band_width)
{
    const int64_t in_band = (int64_t)blockIdx.y * PIECE + threadIdx.x % BL_WARP;
    const int64_t left = bl_div_up(band_width - in_band, BL_WARP);
    return {band_first + in_band, in_band, (int)bl_min_int(left, PER_THREAD)};
}

BL_DEVICE_FUNCTION entries load(const real *from, columns mine)
{
    entries values;
    for (int k = 0; k < PER_THREAD; k++)
        values.at[k] = k < mine.count ? from[k * BL_WARP] : 0;
    return values;
}

BL_DEVICE_FUNCTION void store(real *to, entries values, columns mine)
{
    for (int k = 0; k < PER_THREAD; k++)
        if (k < mine.count)
            to[k * BL_WARP] = values.at[k];
}

/* All the loads come before any arithmetic, so that they are in flight together. */
BL_DEVICE_FUNCTION entries add_terms(entries total, const bl_sum &sum, int64_t agent, columns mine)
{
    entries terms[BL_SUM_TERMS] = {};
    real times[BL_SUM_TERMS] = {};
    for (int t = 0; t < BL_SUM_TERMS && sum.terms[t].vec.data; t++) {
        times[t] = (real)bl_num_at(sum.terms[t].times, agent);
        if (times[t] != 0)
            terms[t] = load(bl_row(sum.terms[t].vec, agent) + mine.first, mine);
    }
    for (int t = 0; t < BL_SUM_TERMS; t++)
        for (int k = 0; k < PER_THREAD; k++)
            total.at[k] += times[t] * terms[t].at[k];
    return total;
}

static __global__ void __launch_bounds__(THREADS)
    stage_rows(BL_ARGS(bl_gossip_args) args, real *staged, int64_t band_first, int64_t band_width)
{
    const int64_t row = bl_thread_number() / BL_WARP;
    if (row >= args.schedule.staged_count)
        return;
    const columns mine = columns_of(band_first, band_width);
    const int64_t agent = args.schedule.staged[row], held = args.links.agents;
    store(staged + row * args.schedule.staged_stride + mine.in_band,
          agent < held ? add_terms({}, args.mixed, agent, mine)
                       : load(bl_row(args.halo, agent - held) + mine.first, mine),
          mine);
}

/* This thread's columns of the window and of the staged rows. */
typedef struct {
    const real *window, *staged;
    int64_t staged_stride;
} sums;

BL_DEVICE_FUNCTION entries load_sum(sums from, int32_t place, columns mine)
{
    return place >= 0 ? load(from.window + place * PIECE, mine)
                      : load(from.staged + ~place * from.staged_stride, mine);
}

/* The pull of every `step`-th link, from the agent's `skipped`-th on. */
BL_DEVICE_FUNCTION entries pull_on(const bl_gossip_args &args, sums from, int64_t agent,
                                   entries own, int skipped, int step, columns mine)
{
    entries pull = {};
    const int64_t last = args.links.offsets[agent + 1];
#pragma unroll 4
    for (int64_t link = args.links.offsets[agent] + skipped; link < last; link += step) {
        const real weight = ((const real *)args.links.weights)[link];
        const entries theirs = load_sum(from, args.schedule.link_places[link], mine);
        for (int k = 0; k < PER_THREAD; k++)
            pull.at[k] += weight * (theirs.at[k] - own.at[k]);
    }
    return pull;
}

BL_DEVICE_FUNCTION void finish(const bl_gossip_args &args, int64_t agent, entries own, entries pull,
                               columns mine)
{
    for (int k = 0; k < PER_THREAD; k++)
        own.at[k] += (real)args.strength * pull.at[k];
    store(bl_row(args.out, agent) + mine.first, add_terms(own, args.local, agent, mine), mine);
    for (int s = 0; s < args.sequel_count; s++)
        store(bl_row(args.sequels[s].out, agent) + mine.first,
              add_terms({}, args.sequels[s].sum, agent, mine), mine);
}

/* Whether the agents in [first, last) have enough links to hold a hub. */
BL_DEVICE_FUNCTION bool hold_a_hub(const bl_gossip_args &args, int64_t first, int64_t last)
{
    return args.links.offsets[last] - args.links.offsets[first] > HUB_LINKS;
}

/* The warps of the block share a hub's links. */
BL_DEVICE_FUNCTION void mix_hub(const bl_gossip_args &args, sums from, int64_t agent, columns mine)
{
    __shared__ entries pulls[THREADS];
    const entries own = load_sum(from, args.schedule.places[agent], mine);
    entries pull = pull_on(args, from, agent, own, (int)threadIdx.x / BL_WARP, WARPS, mine);
    pulls[threadIdx.x] = pull;
    __syncthreads();
    if (threadIdx.x < BL_WARP) {
        for (unsigned other = threadIdx.x + BL_WARP; other < THREADS; other += BL_WARP)
            for (int k = 0; k < PER_THREAD; k++)
                pull.at[k] += pulls[other].at[k];
        finish(args, agent, own, pull, mine);
    }
    __syncthreads();
}

static __global__ void __launch_bounds__(THREADS)
    mix_segments(BL_ARGS(bl_gossip_args) args, const real *staged, int64_t band_first,
                 int64_t band_width)
{
    __shared__ real shared[BL_GPU_SEGMENT * PIECE];
    real *window = shared + threadIdx.x % BL_WARP;
    const columns mine = columns_of(band_first, band_width);
    const int64_t start = (int64_t)blockIdx.x * BL_GPU_SEGMENT;
    const int64_t first = start + threadIdx.x / BL_WARP;
    const int64_t last = bl_min_int(start + BL_GPU_SEGMENT, args.links.agents);

    for (int64_t agent = first; agent < last; agent += WARPS)
        if (args.schedule.places[agent] >= 0)
            store(window + (agent - start) * PIECE, add_terms({}, args.mixed, agent, mine), mine);
    __syncthreads();

    const sums from = {window, staged + mine.in_band, args.schedule.staged_stride};
    for (int64_t agent = first; agent < last; agent += WARPS)
        if (!hold_a_hub(args, agent, agent + 1)) {
            const entries own = load_sum(from, args.schedule.places[agent], mine);
            finish(args, agent, own, pull_on(args, from, agent, own, 0, 1, mine), mine);
        }
    for (int64_t agent = start; agent < last && hold_a_hub(args, agent, last); agent++)
        if (hold_a_hub(args, agent, agent + 1))
            mix_hub(args, from, agent, mine);
}

BL_KERNEL(gossip)
{
    const bl_gossip_schedule *schedule = &args->schedule;
    real *staged = (real *)device->scratch;
    for (int64_t first = 0; first < args->out.length; first += schedule->band) {
        const int64_t width = bl_min_int(schedule->band, args->out.length - first);
        const int64_t pieces = bl_div_up(width, PIECE);
        if (schedule->staged_count > 0)
            bl_launch(device, stage_rows, {bl_div_up(schedule->staged_count, WARPS), pieces},
                      THREADS, 0, *args, staged, first, width);
        bl_launch(device, mix_segments, {bl_div_up(args->links.agents, BL_GPU_SEGMENT), pieces},
                  THREADS, 0, *args, staged, first, width);
    }
}

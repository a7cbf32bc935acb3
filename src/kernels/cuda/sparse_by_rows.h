/* The sparse backward pass where there is no transpose: for batches, and for each agent's own rows.
 * A thread takes one feature through all the rows, a block of rows at a time. */
#pragma once

#include "cuda/sparse_pack.h"

/* Where each row meets each warp's features. */
struct meetings {
    unsigned features[WARPS][THREADS]; /* a bit for each that the row has */
    const real *values[WARPS][THREADS];
};

/* A thread for each row. `start` is the block's first feature. */
BL_DEVICE_FUNCTION void find_meetings(const bl_sparse_pass_args &args, int64_t place, bool exists,
                                      int64_t start, meetings &met)
{
    const int64_t *ends = exists ? args.rows.offsets + stored_row(&args.pass, place) : nullptr;
    const int64_t last = exists ? ends[1] : 0;
    int64_t entry = exists ? bl_first_at_least(args.rows.index, ends[0], last, start) : 0;
    for (int warp = 0; warp < WARPS; warp++) {
        met.values[warp][threadIdx.x] = (const real *)args.rows.value + entry;
        unsigned features = 0;
        for (; entry < last && args.rows.index[entry] < start + (warp + 1) * BL_WARP; entry++)
            features |= 1U << args.rows.index[entry] % BL_WARP;
        met.features[warp][threadIdx.x] = features;
    }
}

/* Adds `count` rows to this thread's sums. Rows go in groups whose loads overlap. */
template <int SIZE, int PACKS>
BL_DEVICE_FUNCTION void add_rows(const bl_linear_pass *pass, const meetings &met, int count,
                                 const real *residuals, int width, pack<SIZE> (&sums)[PACKS])
{
    enum { GROUP = 16 / sizeof(real) };
    const unsigned warp = threadIdx.x / BL_WARP, own = 1U << threadIdx.x % BL_WARP;
    for (int first = 0; first < count; first += GROUP) {
        unsigned features[GROUP], any = 0;
#pragma unroll
        for (int r = 0; r < GROUP; r++)
            any |= features[r] = met.features[warp][first + r];
        if (!(any & own))
            continue;
        real values[GROUP] = {};
        pack<SIZE> read[GROUP][PACKS] = {};
#pragma unroll
        for (int r = 0; r < GROUP; r++) {
            const real *row = residuals + (first + r) * bl_residual_width(pass);
            if (features[r] & own)
                values[r] = met.values[warp][first + r][__popc(features[r] & (own - 1))];
#pragma unroll
            for (int p = 0; p < PACKS; p++)
                if (features[r] & own && p * SIZE < width)
                    read[r][p] = ((const pack<SIZE> *)row)[p];
        }
#pragma unroll
        for (int r = 0; r < GROUP; r++)
#pragma unroll
            for (int k = 0; k < PACKS * SIZE; k++)
                sums[k / SIZE].at[k % SIZE] +=
                    bl_entry_weight(pass, values[r]) * read[r][k / SIZE].at[k % SIZE];
    }
}

template <int SIZE>
BL_DEVICE_FUNCTION void feature_panel(const bl_sparse_pass_args &args, real *scratch, int64_t agent,
                                      int channel, int64_t first, int64_t start, meetings &met)
{
    enum { PACKS = SIZE == PACK ? PANEL / PACK : 2 }; /* a narrower panel has 1 or 2 classes */
    const bl_linear_pass *pass = &args.pass;
    const int width = panel_width(pass, first);
    pack<SIZE> sums[PACKS] = {};
    for (int part = 0; part < 2; part++) {
        if (!bl_goes_backward(pass, channel, (bl_part)part))
            continue;
        const int64_t *ends = pass->rows.offsets[part] + agent;
        for (int64_t batch = ends[0]; batch < ends[1]; batch += THREADS) {
            const int count = (int)bl_min_int(THREADS, ends[1] - batch);
            find_meetings(args, batch + threadIdx.x, (int)threadIdx.x < count, start, met);
            __syncthreads();
            add_rows(pass, met, count, by_place(pass, scratch, channel, batch) + first, width,
                     sums);
            __syncthreads();
        }
    }
    const int64_t feature = start + threadIdx.x;
    if (feature >= pass->layout.features)
        return;
    const bl_finish finish = bl_finish_of(pass, channel, agent);
    const int64_t place = first * pass->layout.features + feature * width;
#pragma unroll
    for (int p = 0; p < PACKS; p++)
        if (p * SIZE < width)
            finish_pack(pass->kind, finish, place + p * SIZE, sums[p],
                        bl_row(pass->ridge, agent)[feature]);
}

/* A block takes THREADS features of one agent, panel and channel. The most frequent features come
 * first, so that the blocks that take longest start first. */
static __global__ void __launch_bounds__(THREADS, 3)
    backward_by_rows(BL_ARGS(bl_sparse_pass_args) args, real *scratch, unsigned panels)
{
    __shared__ meetings met;
    const unsigned channels = args.pass.channels, agents = (unsigned)args.pass.rows.agents;
    const int channel = (int)(blockIdx.x % channels);
    const int64_t first = (int64_t)(blockIdx.x / channels % panels) * PANEL;
    const unsigned task = blockIdx.x / channels / panels;
    const int64_t agent = task % agents, start = (int64_t)(task / agents) * THREADS;
    if (panel_width(&args.pass, first) >= PACK)
        feature_panel<PACK>(args, scratch, agent, channel, first, start, met);
    else
        feature_panel<1>(args, scratch, agent, channel, first, start, met);
}

static void go_backward_by_rows(bl_device *device, const bl_sparse_pass_args *args)
{
    const bl_linear_pass *pass = &args->pass;
    const int64_t panels = bl_div_up(pass->layout.width, PANEL);
    const int64_t tasks = pass->rows.agents * bl_div_up(pass->layout.features, THREADS);
    bl_launch(device, backward_by_rows, tasks * panels * pass->channels, THREADS, 0, *args,
              (real *)device->scratch, (unsigned)panels);
}

/* A pass of the linear model over sparse rows. A line gets a few threads, a warp or a block, by its
 * length. */
#include "cuda/libraries.h"
#include "cuda/sparse_by_rows.h"

/* One panel of a matrix whose lines are gathered. */
struct source {
    const real *first;
    int64_t stride;
};

/* A thread's share in the sums over one panel: classes from `offset` on, and every slots-th entry.
 */
struct share {
    int offset, slot, slots, packs;
};

BL_DEVICE_FUNCTION share share_of(int width, int size, int member, int members)
{
    const int packs = width / size;
    return {member % packs * size, member / packs, members / packs, packs};
}

template <int SIZE, int FIRST, int LAST>
BL_DEVICE_FUNCTION void gather_channels(const bl_sparse_lines &matrix, int64_t line,
                                        const source (&from)[BL_LANES], share mine, bool squared,
                                        pack<SIZE> (&sums)[BL_LANES])
{
    const int64_t last = matrix.offsets[line + 1];
#pragma unroll 4
    for (int64_t entry = matrix.offsets[line] + mine.slot; entry < last; entry += mine.slots) {
        const int64_t index = __ldg(matrix.index + entry);
        const real stored = __ldg((const real *)matrix.value + entry);
        const real value = squared ? stored * stored : stored;
#pragma unroll
        for (int c = FIRST; c <= LAST; c++) {
            const pack<SIZE> read =
                *(const pack<SIZE> *)(from[c].first + index * from[c].stride + mine.offset);
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                sums[c].at[i] += value * read.at[i];
        }
    }
}

/* The channels that have a source walk the line together, so that its entries are read once. */
template <int SIZE>
BL_DEVICE_FUNCTION void gather(const bl_sparse_lines &matrix, int64_t line,
                               const source (&from)[BL_LANES], share mine, bool squared,
                               pack<SIZE> (&sums)[BL_LANES])
{
    if (from[0].first && from[1].first)
        gather_channels<SIZE, 0, 1>(matrix, line, from, mine, squared, sums);
    else if (from[0].first)
        gather_channels<SIZE, 0, 0>(matrix, line, from, mine, squared, sums);
    else if (from[1].first)
        gather_channels<SIZE, 1, 1>(matrix, line, from, mine, squared, sums);
}

/* Adds up the slots of `members` threads. Those of slot 0 get the totals. */
template <int SIZE>
BL_DEVICE_FUNCTION void join(pack<SIZE> (&sums)[BL_LANES], share mine, int members)
{
    __shared__ real by_warp[WARPS][BL_LANES][PANEL];
    for (int distance = mine.packs; distance < members && distance < BL_WARP; distance *= 2)
#pragma unroll
        for (int k = 0; k < BL_LANES * SIZE; k++)
            sums[k / SIZE].at[k % SIZE] +=
                __shfl_xor_sync(BL_WHOLE_WARP, sums[k / SIZE].at[k % SIZE], distance);
    if (members <= BL_WARP)
        return;
#pragma unroll
    for (int k = 0; k < BL_LANES * SIZE; k++)
        if ((int)threadIdx.x % BL_WARP < mine.packs)
            by_warp[threadIdx.x / BL_WARP][k / SIZE][mine.offset + k % SIZE] =
                sums[k / SIZE].at[k % SIZE];
    __syncthreads();
    for (int warp = 1; mine.slot == 0 && warp < WARPS; warp++)
#pragma unroll
        for (int k = 0; k < BL_LANES * SIZE; k++)
            sums[k / SIZE].at[k % SIZE] += by_warp[warp][k / SIZE][mine.offset + k % SIZE];
    __syncthreads();
}

/* Calls function<SIZE> for each panel, with the widest pack that fits it. */
#define FOR_PANELS(pass, function, ...)                                 \
    for (int first = 0; first < (pass)->layout.width; first += PANEL) { \
        if (panel_width(pass, first) >= PACK)                           \
            function<PACK>(first, __VA_ARGS__);                         \
        else                                                            \
            function<1>(first, __VA_ARGS__);                            \
    }

template <int SIZE>
BL_DEVICE_FUNCTION void row_panel(int first, const bl_sparse_pass_args &args, real *scratch,
                                  const bl_row_tile &rows, int row, int members)
{
    const bl_linear_pass *pass = &args.pass;
    const int width = panel_width(pass, first);
    const share mine = share_of(width, SIZE, (int)threadIdx.x % members, members);
    source from[BL_LANES] = {};
    pack<SIZE> sums[BL_LANES] = {};
#pragma unroll
    for (int c = 0; c < BL_LANES; c++)
        if (bl_goes_forward(pass, c, rows.part))
            from[c] = {bl_row(pass->channel[c].in, rows.agent) + first * pass->layout.features,
                       width};
    gather(args.rows, stored_row(pass, rows.place + row), from, mine, false, sums);
    join(sums, mine, members);
    /* A channel that does not go forward gets zeros, which its padding must hold. */
#pragma unroll
    for (int k = 0; k < BL_LANES * SIZE; k++)
        if (mine.slot == 0 && k / SIZE < pass->channels)
            by_place(pass, scratch, k / SIZE, rows.place + row)[first + mine.offset + k % SIZE] =
                sums[k / SIZE].at[k % SIZE];
}

BL_DEVICE_FUNCTION bool is_long_row(const bl_sparse_pass_args &args, int64_t place)
{
    const int64_t *ends = args.rows.offsets + stored_row(&args.pass, place);
    return ends[1] - ends[0] > BL_LONG_LINE;
}

/* A thread per row goes over its classes several times, so few classes move to shared memory. */
BL_DEVICE_FUNCTION void find_residuals(const bl_linear_pass *pass, real *scratch,
                                       const bl_row_tile &rows)
{
    enum { MOST_WIDTH = 128 };
    __shared__ real near[BL_LANES][WARPS * MOST_WIDTH];
    const int64_t width = bl_residual_width(pass),
                  reals = width <= MOST_WIDTH ? rows.count * width : 0;
    for (int c = 0; c < pass->channels; c++)
        for (int64_t k = threadIdx.x; k < reals; k += THREADS)
            near[c][k] = by_place(pass, scratch, c, rows.place)[k];
    __syncthreads();
    if (threadIdx.x < rows.count) {
        bl_row_tile row = {rows.part, rows.agent, rows.place + threadIdx.x, 1, {}, 1};
#pragma unroll
        for (int c = 0; c < BL_LANES; c++)
            row.logits[c] = reals > 0 ? near[c] + threadIdx.x * width
                                      : by_place(pass, scratch, c % pass->channels, row.place);
        bl_residuals(pass, &row);
    }
    __syncthreads();
    for (int c = 0; c < pass->channels; c++)
        for (int64_t k = threadIdx.x; k < reals; k += THREADS)
            by_place(pass, scratch, c, rows.place)[k] = near[c][k];
}

/* A block takes WARPS neighbouring places of one list. */
BL_DEVICE_FUNCTION bl_row_tile rows_of_block(const bl_selection &rows, unsigned lower_tiles,
                                             unsigned tiles)
{
    const int64_t agent = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    const bl_part part = tile < lower_tiles ? BL_LOWER_ROWS : BL_UPPER_ROWS;
    const int64_t *ends = rows.offsets[part] + agent;
    const int64_t start = ends[0] + (part == BL_LOWER_ROWS ? tile : tile - lower_tiles) * WARPS;
    return {part, agent, start, bl_min_int(WARPS, ends[1] - start), {}, 1};
}

/* A warp for each row, then all together for each long one. */
static __global__ void __launch_bounds__(THREADS, 3)
    forward(BL_ARGS(bl_sparse_pass_args) args, real *scratch, unsigned lower_tiles, unsigned tiles)
{
    __shared__ bl_row_tile rows; /* the gathers need every register */
    if (threadIdx.x == 0)
        rows = rows_of_block(args.pass.rows, lower_tiles, tiles);
    __syncthreads();
    const int own = (int)threadIdx.x / BL_WARP;
    if (!args.test_row && own < rows.count && !is_long_row(args, rows.place + own))
        FOR_PANELS(&args.pass, row_panel, args, scratch, rows, own, BL_WARP)
    for (int row = 0; !args.test_row && row < rows.count; row++)
        if (is_long_row(args, rows.place + row))
            FOR_PANELS(&args.pass, row_panel, args, scratch, rows, row, THREADS)
    __syncthreads();
    find_residuals(&args.pass, scratch, rows);
}

template <int SIZE>
BL_DEVICE_FUNCTION void column_panel(int first, const bl_sparse_pass_args &args, real *scratch,
                                     int64_t column, bool exists, int members)
{
    const bl_linear_pass *pass = &args.pass;
    const int width = panel_width(pass, first);
    const share mine = share_of(width, SIZE, (int)threadIdx.x % members, members);
    pack<SIZE> sums[BL_LANES] = {};
    for (int part = 0; part < 2 && exists; part++) {
        source from[BL_LANES] = {};
#pragma unroll
        for (int c = 0; c < BL_LANES; c++)
            if (bl_goes_backward(pass, c, (bl_part)part))
                from[c] = {by_place(pass, scratch, c, 0) + first, bl_residual_width(pass)};
        gather(args.columns[part], column, from, mine, pass->kind == BL_PASS_DIAGONAL, sums);
    }
    join(sums, mine, members);
    if (!exists || mine.slot != 0)
        return;
    const int64_t place = first * pass->layout.features + column * width + mine.offset;
    const real ridge = bl_row(pass->ridge, 0)[column];
#pragma unroll
    for (int c = 0; c < BL_LANES; c++)
        if (c < pass->channels)
            finish_pack(pass->kind, bl_finish_of(pass, c, 0), place, sums[c], ridge);
}

/* The long columns come first, so that the blocks that take longest start first. */
static __global__ void __launch_bounds__(THREADS)
    backward_by_columns(BL_ARGS(bl_sparse_pass_args) args, real *scratch, int64_t warp_blocks)
{
    int64_t block = blockIdx.x, start = 0, end = args.long_columns;
    int members = THREADS;
    if (block >= args.long_columns + warp_blocks) {
        block -= args.long_columns + warp_blocks;
        start = args.longer_than_short, end = args.pass.layout.features, members = PANEL / PACK;
    } else if (block >= args.long_columns) {
        block -= args.long_columns;
        start = args.long_columns, end = args.longer_than_short, members = BL_WARP;
    }
    const int64_t column = start + (block * THREADS + threadIdx.x) / members;
    FOR_PANELS(&args.pass, column_panel, args, scratch, column, column < end, members)
}

static void go_backward_by_columns(bl_device *device, const bl_sparse_pass_args *args)
{
    const int64_t warp_blocks = bl_div_up(args->longer_than_short - args->long_columns, WARPS);
    const int64_t short_blocks =
        bl_div_up(args->pass.layout.features - args->longer_than_short, THREADS * PACK / PANEL);
    bl_launch(device, backward_by_columns, args->long_columns + warp_blocks + short_blocks, THREADS,
              0, *args, (real *)device->scratch, warp_blocks);
}

static void multiply_test_rows(bl_device *device, const bl_sparse_pass_args *args)
{
    const bl_linear_pass *pass = &args->pass;
    const int64_t rows = pass->rows.longest[BL_UPPER_ROWS], features = pass->layout.features;
    const int64_t pitch = bl_residual_width(pass), entry = args->first_test_entry;
    const bl_cuda_sparse matrix = {rows,
                                   features,
                                   args->test_entries,
                                   args->test_row,
                                   args->rows.index + entry,
                                   (const real *)args->rows.value + entry};
    real *logits = (real *)device->scratch + pass->rows.first[BL_UPPER_ROWS] * pitch;
    bl_cuda_clear(device, logits, (size_t)(rows * pitch) * sizeof(real));
    for (int64_t first = 0; first < pass->layout.width; first += PANEL) {
        const int64_t width = bl_min_int(PANEL, pass->layout.width - first);
        bl_cuda_spmm(
            device, {logits + first, rows, width, true, pitch, 0}, matrix,
            {bl_row(pass->channel[0].in, 0) + first * features, features, width, true, width, 0});
    }
}

BL_KERNEL(sparse_pass)
{
    const bl_linear_pass *pass = &args->pass;
    if (args->test_row)
        multiply_test_rows(device, args);
    int64_t tiles[2];
    for (int part = 0; part < 2; part++)
        tiles[part] =
            bl_reads_part(pass, (bl_part)part) ? bl_div_up(pass->rows.longest[part], WARPS) : 0;
    bl_launch(device, forward, pass->rows.agents * (tiles[0] + tiles[1]), THREADS, 0, *args,
              (real *)device->scratch, (unsigned)tiles[0], (unsigned)(tiles[0] + tiles[1]));
    if (!pass->channel[0].out.data)
        return;
    if (args->by_columns)
        go_backward_by_columns(device, args);
    else
        go_backward_by_rows(device, args);
}

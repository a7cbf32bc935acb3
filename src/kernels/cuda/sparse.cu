/* A pass of the linear model over sparse rows. Threads gather up to four classes of an entry with
 * one load, and a line gets a few threads, a warp or a block, by its length. Logits, and then
 * residuals, lie in the scratch by channel, place and class. */
#include "cuda/libraries.h"
#include "math/linear.h"

enum { THREADS = 256, WARPS = THREADS / BL_WARP, PANEL = BL_SPARSE_PANEL, PACK = 4 };

template <int SIZE> struct alignas(SIZE * sizeof(real) < 16 ? SIZE * sizeof(real) : 16) pack {
    real at[SIZE];
};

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

BL_DEVICE_FUNCTION int panel_width(const bl_linear_pass *pass, int64_t first)
{
    return (int)bl_min_int(PANEL, pass->layout.width - first);
}

BL_DEVICE_FUNCTION share share_of(int width, int size, int member, int members)
{
    const int packs = width / size;
    return {member % packs * size, member / packs, members / packs, packs};
}

BL_DEVICE_FUNCTION real *by_place(const bl_linear_pass *pass, real *scratch, int channel,
                                  int64_t place)
{
    return scratch + (channel * bl_residual_places(pass) + place) * bl_residual_width(pass);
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
#define FOR_PANELS(pass, function, ...)                                     \
    for (int64_t first = 0; first < (pass)->layout.width; first += PANEL) { \
        if (panel_width(pass, first) >= PACK)                               \
            function<PACK>(first, __VA_ARGS__);                             \
        else                                                                \
            function<1>(first, __VA_ARGS__);                                \
    }

BL_DEVICE_FUNCTION int64_t stored_row(const bl_linear_pass *pass, int64_t place)
{
    return pass->rows.row ? pass->rows.row[place] : place;
}

template <int SIZE>
BL_DEVICE_FUNCTION void row_panel(int64_t first, const bl_sparse_pass_args &args, real *scratch,
                                  bl_part part, int64_t agent, int64_t place, int members)
{
    const bl_linear_pass *pass = &args.pass;
    const int width = panel_width(pass, first);
    const share mine = share_of(width, SIZE, (int)threadIdx.x % members, members);
    source from[BL_LANES] = {};
    pack<SIZE> sums[BL_LANES] = {};
#pragma unroll
    for (int c = 0; c < BL_LANES; c++)
        if (bl_goes_forward(pass, c, part))
            from[c] = {bl_row(pass->channel[c].in, agent) + first * pass->layout.features, width};
    gather(args.rows, stored_row(pass, place), from, mine, false, sums);
    join(sums, mine, members);
    /* A channel that does not go forward gets zeros, which its padding must hold. */
#pragma unroll
    for (int k = 0; k < BL_LANES * SIZE; k++)
        if (mine.slot == 0 && k / SIZE < pass->channels)
            by_place(pass, scratch, k / SIZE, place)[first + mine.offset + k % SIZE] =
                sums[k / SIZE].at[k % SIZE];
}

BL_DEVICE_FUNCTION bool is_long_row(const bl_sparse_pass_args &args, int64_t place)
{
    const int64_t *ends = args.rows.offsets + stored_row(&args.pass, place);
    return ends[1] - ends[0] > BL_LONG_LINE;
}

/* A thread per row goes over its classes several times, so few classes move to shared memory. */
BL_DEVICE_FUNCTION void find_residuals(const bl_linear_pass *pass, real *scratch, bl_row_tile rows)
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

/* A block takes WARPS neighbouring places of one list: a warp each, then the long ones together. */
static __global__ void __launch_bounds__(THREADS, 3)
    forward(BL_ARGS(bl_sparse_pass_args) args, real *scratch, int64_t lower_tiles, int64_t tiles)
{
    const bl_linear_pass *pass = &args.pass;
    const int64_t agent = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    const bl_part part = tile < lower_tiles ? BL_LOWER_ROWS : BL_UPPER_ROWS;
    const int64_t *ends = pass->rows.offsets[part] + agent;
    const int64_t start = ends[0] + (part == BL_LOWER_ROWS ? tile : tile - lower_tiles) * WARPS;
    const int64_t end = bl_min_int(start + WARPS, ends[1]), own = start + threadIdx.x / BL_WARP;
    const bool gathers = !args.test_row;
    if (gathers && own < end && !is_long_row(args, own))
        FOR_PANELS(pass, row_panel, args, scratch, part, agent, own, BL_WARP)
    for (int64_t place = start; gathers && place < end; place++)
        if (is_long_row(args, place))
            FOR_PANELS(pass, row_panel, args, scratch, part, agent, place, THREADS)
    __syncthreads();
    find_residuals(pass, scratch, {part, agent, start, end - start, {}, 1});
}

BL_DEVICE_FUNCTION void finish_weight(const bl_linear_pass *pass, const bl_finish &finish,
                                      int64_t place, real sum, real ridge)
{
    BL_FINISH_WEIGHTS(real, wide_load, wide_store, pass->kind, finish, place, sum, ridge);
}

template <int SIZE>
BL_DEVICE_FUNCTION void column_panel(int64_t first, const bl_sparse_pass_args &args, real *scratch,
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
    for (int c = 0; c < BL_LANES; c++) {
        if (c >= pass->channels)
            continue;
        /* Through registers, so that the weights move in whole packs. */
        bl_finish finish = bl_finish_of(pass, c, 0);
        pack<SIZE> *in = (pack<SIZE> *)(finish.in + place),
                   *out = (pack<SIZE> *)(finish.out + place);
        const bool coasts = pass->kind == BL_PASS_DESCEND && in != out;
        pack<SIZE> look = *in, iterate = coasts ? *out : look;
        finish.in = look.at;
        finish.out = iterate.at;
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            finish_weight(pass, finish, i, sums[c].at[i], ridge);
        if (coasts)
            *in = look;
        *out = iterate;
    }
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

enum { RANGE = 256 };

/* Adds the rows of one list to the sums of a range of features. The threads find where a batch of
 * rows meets the range; then a row's entries, which are distinct features, are added at once. */
BL_DEVICE_FUNCTION void add_rows(const bl_sparse_pass_args &args, const real *residuals,
                                 const int64_t *ends, int64_t start, int width, real *sums)
{
    __shared__ int64_t first_entry[THREADS];
    __shared__ int entries[THREADS];
    const bl_linear_pass *pass = &args.pass;
    for (int64_t batch = ends[0]; batch < ends[1]; batch += THREADS) {
        const int count = (int)bl_min_int(THREADS, ends[1] - batch);
        if ((int)threadIdx.x < count) {
            const int64_t *row = args.rows.offsets + stored_row(pass, batch + threadIdx.x);
            const int64_t first = bl_first_at_least(args.rows.index, row[0], row[1], start);
            first_entry[threadIdx.x] = first;
            entries[threadIdx.x] =
                (int)(bl_first_at_least(args.rows.index, first, row[1], start + RANGE) - first);
        }
        __syncthreads();
        for (int row = 0; row < count; row++) {
            if (entries[row] == 0)
                continue;
            for (int k = (int)threadIdx.x; k < entries[row] * width; k += THREADS) {
                const int64_t entry = first_entry[row] + k / width;
                sums[(args.rows.index[entry] - start) * width + k % width] +=
                    bl_entry_weight(pass, ((const real *)args.rows.value)[entry]) *
                    residuals[(batch + row) * bl_residual_width(pass) + k % width];
            }
            __syncthreads();
        }
        __syncthreads();
    }
}

static __global__ void __launch_bounds__(THREADS)
    backward_by_rows(BL_ARGS(bl_sparse_pass_args) args, real *scratch, int64_t ranges)
{
    __shared__ real sums[RANGE * PANEL];
    const bl_linear_pass *pass = &args.pass;
    const int64_t agent = blockIdx.x / ranges, start = blockIdx.x % ranges * RANGE;
    const int count = (int)bl_min_int(RANGE, pass->layout.features - start);
    for (int64_t first = 0; first < pass->layout.width; first += PANEL)
        for (int c = 0; c < pass->channels; c++) {
            const int width = panel_width(pass, first);
            for (int k = (int)threadIdx.x; k < count * width; k += THREADS)
                sums[k] = 0;
            for (int part = 0; part < 2; part++)
                if (bl_goes_backward(pass, c, (bl_part)part))
                    add_rows(args, by_place(pass, scratch, c, 0) + first,
                             pass->rows.offsets[part] + agent, start, width, sums);
            const bl_finish finish = bl_finish_of(pass, c, agent);
            for (int k = (int)threadIdx.x; k < count * width; k += THREADS)
                finish_weight(pass, finish, first * pass->layout.features + start * width + k,
                              sums[k], bl_row(pass->ridge, agent)[start + k / width]);
        }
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
    real *scratch = (real *)device->scratch;
    if (args->test_row)
        multiply_test_rows(device, args);
    int64_t tiles[2];
    for (int part = 0; part < 2; part++)
        tiles[part] =
            bl_reads_part(pass, (bl_part)part) ? bl_div_up(pass->rows.longest[part], WARPS) : 0;
    bl_launch(device, forward, pass->rows.agents * (tiles[0] + tiles[1]), THREADS, 0, *args,
              scratch, tiles[0], tiles[0] + tiles[1]);
    if (!pass->channel[0].out.data)
        return;
    if (args->by_columns) {
        const int64_t warp_blocks = bl_div_up(args->longer_than_short - args->long_columns, WARPS);
        const int64_t short_blocks =
            bl_div_up(pass->layout.features - args->longer_than_short, THREADS * PACK / PANEL);
        bl_launch(device, backward_by_columns, args->long_columns + warp_blocks + short_blocks,
                  THREADS, 0, *args, scratch, warp_blocks);
    } else {
        const int64_t ranges = bl_div_up(pass->layout.features, RANGE);
        bl_launch(device, backward_by_rows, pass->rows.agents * ranges, THREADS, 0, *args, scratch,
                  ranges);
    }
}

/* Passes over dense rows. A block takes one task forward, to residuals and backward, so its rows
 * and weights come from memory once. */
#include "cuda/dense_library.h"
#include "cuda/quad.h"

enum { ROWS = BL_DENSE_WARP_ROWS, MOST_THREADS = 256, MOST_SHARED_BYTES = 32 << 10 };
enum { MANY = 5 }; /* the classes taken at a time, unless there is only one */

template <typename Entry> BL_DEVICE_FUNCTION real unit_of(void)
{
    return sizeof(Entry) == 1 ? (real)BL_BYTE_UNIT : 1;
}

/* Where the blocks keep their logits: in shared memory, or if that is too small then in scratch. */
typedef struct {
    real *scratch;
    int64_t pitch, upper; /* from column to column, and from the lower rows to the upper */
} logit_space;

/* One part of a block's task. Column c of its logits starts at logits + c * pitch. */
typedef struct {
    bl_places places;
    real *logits;
    int64_t pitch;
} part_task;

BL_DEVICE_FUNCTION part_task part_task_of(const bl_dense_pass_args *args, bl_part part,
                                          int64_t agent, int64_t slice, logit_space space)
{
    part_task task = {
        {0, 0}, space.scratch ? space.scratch : (real *)bl_dynamic_shared(), space.pitch};
    if (!bl_dense_reads(&args->pass, part))
        return task;
    task.places = bl_dense_slice(args, part, agent, slice);
    if (part == BL_UPPER_ROWS)
        task.logits += space.upper;
    if (space.scratch)
        task.logits +=
            ((task.places.first - args->pass.rows.first[part]) / ROWS + blockIdx.x) * ROWS;
    return task;
}

/* Asks for all of an agent's row at once, so that no later step waits for memory. */
BL_DEVICE_FUNCTION void prefetch_row([[maybe_unused]] bl_vec vec, [[maybe_unused]] int64_t agent)
{
#ifndef BL_CUDA_SHIM
    const int64_t line = 128 / sizeof(real);
    BL_EACH (i, vec.stride / line)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(bl_row(vec, agent) + i * line));
#endif
}

/* Past the end of the places it gives the last row again. */
BL_DEVICE_FUNCTION int64_t row_at(const bl_dense_pass_args *args, bl_places places, int64_t r)
{
    return bl_stored_row(&args->pass.rows, places.first + bl_min_int(r, places.count - 1));
}

/* Adds up each of a row's sums over the warp, where lanes 4 r to 4 r + 3 get row r's. Halving the
 * rows at each exchange takes 9 shuffles in place of 40. */
BL_DEVICE_FUNCTION real add_across(real (&sums)[ROWS])
{
#pragma unroll
    for (int half = ROWS / 2; half > 0; half /= 2) {
        const int distance = half * (BL_WARP / ROWS);
        const bool upper = threadIdx.x & distance;
#pragma unroll
        for (int r = 0; r < half; r++)
            sums[r] = (upper ? sums[r + half] : sums[r]) +
                      __shfl_xor_sync(BL_WHOLE_WARP, upper ? sums[r] : sums[r + half], distance);
    }
    return bl_warp_sum(sums[0], BL_WARP / ROWS);
}

/* A warp multiplies ROWS rows from `first` on by up to CLASSES classes of weights. */
template <typename Entry, int CLASSES>
BL_DEVICE_FUNCTION void forward_group(const bl_dense_pass_args *args, const part_task &task,
                                      int64_t first, const real *weights, int classes, real *logits)
{
    const int64_t features = args->pass.layout.features;
    const int lane = threadIdx.x % BL_WARP;
    const Entry *values = (const Entry *)args->rows.values;
    int row[ROWS];
    int extent = 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        row[r] = (int)row_at(args, task.places, first + r);
        extent = (int)bl_max_int(extent, args->rows.extent[row[r]]);
    }
    real sums[CLASSES][ROWS] = {};
    for (int j = lane * QUAD; j < extent; j += BL_WARP * QUAD) {
        quad w[CLASSES];
#pragma unroll
        for (int c = 0; c < CLASSES; c++)
            w[c] = load_quad(weights + (c < classes ? c : 0) * features + j);
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const quad a = load_quad(values + j + row[r] * features);
#pragma unroll
            for (int c = 0; c < CLASSES; c++)
                for (int k = 0; k < QUAD; k++)
                    sums[c][r] += a.at[k] * w[c].at[k];
        }
    }
#pragma unroll
    for (int c = 0; c < CLASSES; c++) {
        const real logit = add_across(sums[c]) * unit_of<Entry>();
        if (c < classes && lane % (BL_WARP / ROWS) == 0)
            logits[c * task.pitch + first + lane / (BL_WARP / ROWS)] = logit;
    }
}

/* The warps take turns at the groups of rows and classes, and `turn` counts on between calls. */
template <typename Entry, int CLASSES>
BL_DEVICE_FUNCTION void go_forward(const bl_dense_pass_args *args, int64_t agent, int channel,
                                   const part_task &task, unsigned &turn)
{
    const bl_weight_layout &layout = args->pass.layout;
    const real *weights = bl_row(args->pass.channel[channel].in, agent);
    for (int first = 0; first < task.places.count; first += ROWS)
        for (int c = 0; c < layout.classes; c += CLASSES) {
            turn = (turn + 1) * BL_WARP < blockDim.x ? turn + 1 : 0;
            if (turn == threadIdx.x / BL_WARP)
                forward_group<Entry, CLASSES>(args, task, first, weights + c * layout.features,
                                              (int)bl_min_int(CLASSES, layout.classes - c),
                                              task.logits +
                                                  (channel * layout.classes + c) * task.pitch);
        }
}

/* A thread for each row. The residuals that fill the last quad of rows are 0. */
BL_DEVICE_FUNCTION void find_residuals(const bl_linear_pass *pass, int64_t agent, part_task lower,
                                       part_task upper)
{
    const int64_t lower_end = bl_round_up(lower.places.count, QUAD);
    BL_EACH (i, lower_end + bl_round_up(upper.places.count, QUAD)) {
        const bl_part part = i < lower_end ? BL_LOWER_ROWS : BL_UPPER_ROWS;
        const part_task task = i < lower_end ? lower : upper;
        const int64_t r = i < lower_end ? i : i - lower_end;
        real *logits = task.logits + r;
        if (r < task.places.count)
            bl_dense_residuals(pass, part, agent, {task.places.first + r, 1}, logits, task.pitch);
        else
            for (int64_t c = 0; c < bl_dense_columns(pass); c++)
                logits[c * task.pitch] = 0;
    }
}

/* Adds rows^T R, for one quad of features and up to CLASSES columns from `column` on. */
template <typename Entry, int CLASSES>
BL_DEVICE_FUNCTION void go_backward(const bl_dense_pass_args *args, const part_task &task,
                                    int64_t feature, int64_t column, int classes,
                                    quad (&sums)[CLASSES])
{
    const Entry *values = (const Entry *)args->rows.values + feature;
    for (int64_t first = 0; first < task.places.count; first += QUAD) {
        quad a[QUAD];
#pragma unroll
        for (int r = 0; r < QUAD; r++) {
            a[r] = load_quad(values +
                             row_at(args, task.places, first + r) * args->pass.layout.features);
            if (args->pass.kind == BL_PASS_DIAGONAL)
                a[r] = unit_of<Entry>() * a[r] * a[r];
        }
#pragma unroll
        for (int c = 0; c < CLASSES; c++) {
            const quad residuals =
                load_quad(task.logits + (column + (c < classes ? c : 0)) * task.pitch + first);
#pragma unroll
            for (int r = 0; r < QUAD; r++)
                sums[c] = sums[c] + residuals.at[r] * a[r];
        }
    }
}

/* One thread's share in ending an agent's backward pass, a quad of features at a time. */
typedef struct {
    const bl_linear_pass *pass;
    int64_t agent;
    double norm2[BL_LANES + 1]; /* the channels', then that of dx */
    quad cross;                 /* the sum over classes of y v */
} ending;

/* The channels' inputs for up to CLASSES classes. They are loaded together, since a load that
 * follows a store would wait for its turn. */
template <int CLASSES> using class_inputs = quad[BL_LANES][CLASSES];

template <int CLASSES>
BL_DEVICE_FUNCTION void load_inputs(ending &end, int64_t first, int count, int64_t feature,
                                    class_inputs<CLASSES> &inputs)
{
    const bl_linear_pass *pass = end.pass;
#pragma unroll
    for (int c = 0; c < CLASSES; c++) {
#pragma unroll
        for (int channel = 0; channel < BL_LANES; channel++) {
            const real *in = bl_row(pass->channel[channel].in, end.agent);
            inputs[channel][c] = in && c < count
                                     ? load_quad(in + (first + c) * pass->layout.features + feature)
                                     : quad{};
        }
        end.cross = end.cross + inputs[0][c] * inputs[1][c];
    }
}

BL_DEVICE_FUNCTION void finish_weights(ending &end, int channel, int64_t c, int64_t feature,
                                       quad input, quad ridge, quad sum)
{
    const bl_linear_pass *pass = end.pass;
    const bl_finish finish = bl_finish_of(pass, channel, end.agent);
    const int64_t place = c * pass->layout.features + feature;
    quad result; /* the last value stored is that of `out` */
    const auto load = [&](const real *from) {
        return from == finish.in + place ? input : load_quad(from);
    };
    const auto store = [&](real *to, quad value) { store_quad(to, result = value); };
    BL_FINISH_WEIGHTS(quad, load, store, pass->kind, finish, place, sum, ridge);
    if (pass->channel[channel].norm2.data)
        end.norm2[channel] += square_of(result);
}

BL_DEVICE_FUNCTION void finish_dx(ending &end, int64_t feature, quad ridge)
{
    if (!end.pass->dx.data)
        return;
    const quad dx = (real)-1 * ridge * end.cross;
    store_quad(bl_row(end.pass->dx, end.agent) + feature, dx);
    end.norm2[BL_LANES] += square_of(dx);
    end.cross = {};
}

BL_DEVICE_FUNCTION void finish_norms(const ending &end)
{
#pragma unroll
    for (int k = 0; k <= BL_LANES; k++) {
        double *out = k < BL_LANES ? end.pass->channel[k].norm2.data : end.pass->dx_norm2.data;
        const double total = out ? bl_block_sum(end.norm2[k]) : 0;
        if (out && threadIdx.x == 0)
            out[end.agent] = total;
    }
}

/* Ends the agent's pass. add_sums(channel, first class, count, feature, sums) gives rows^T R. */
template <int CLASSES, typename Source>
BL_DEVICE_FUNCTION void finish_agent(const bl_linear_pass *pass, int64_t agent, Source add_sums)
{
    ending end = {pass, agent};
    for (int64_t j = threadIdx.x * QUAD; j < pass->layout.features; j += blockDim.x * QUAD) {
        const quad ridge = load_quad(bl_row(pass->ridge, agent) + j);
        for (int64_t first = 0; first < pass->layout.classes; first += CLASSES) {
            const int count = (int)bl_min_int(CLASSES, pass->layout.classes - first);
            class_inputs<CLASSES> inputs;
            load_inputs<CLASSES>(end, first, count, j, inputs);
#pragma unroll
            for (int channel = 0; channel < BL_LANES; channel++) {
                if (!pass->channel[channel].out.data)
                    continue;
                quad sums[CLASSES] = {};
                add_sums(channel, first, count, j, sums);
#pragma unroll
                for (int c = 0; c < CLASSES; c++)
                    if (c < count)
                        finish_weights(end, channel, first + c, j, inputs[channel][c], ridge,
                                       sums[c]);
            }
        }
        finish_dx(end, j, ridge);
    }
    finish_norms(end);
}

/* Stores what add_sums gives, for finish_kernel. */
template <int CLASSES, typename Source>
BL_DEVICE_FUNCTION void leave_sums(const bl_linear_pass *pass, real *out, Source add_sums)
{
    const int64_t classes = pass->layout.classes, features = pass->layout.features;
    for (int64_t j = threadIdx.x * QUAD; j < features; j += blockDim.x * QUAD)
        for (int channel = 0; channel < pass->channels; channel++)
            for (int64_t first = 0; first < classes; first += CLASSES) {
                const int count = (int)bl_min_int(CLASSES, classes - first);
                quad sums[CLASSES] = {};
                add_sums(channel, first, count, j, sums);
#pragma unroll
                for (int c = 0; c < CLASSES; c++)
                    if (c < count)
                        store_quad(out + (channel * classes + first + c) * features + j, sums[c]);
            }
}

template <typename Entry, int CLASSES>
static __global__ void __launch_bounds__(MOST_THREADS, sizeof(real) == 4 ? 2 : 1)
    slice_kernel(BL_ARGS(bl_dense_pass_args) args, real *partials, logit_space space)
{
    const bl_linear_pass *pass = &args.pass;
    const int64_t agent = blockIdx.x / (unsigned)args.slices;
    const int64_t slice = blockIdx.x % (unsigned)args.slices;
    if (args.slices == 1) {
        prefetch_row(pass->channel[0].in, agent);
        prefetch_row(pass->channel[1].in, agent);
        prefetch_row(pass->ridge, agent);
    }
    __shared__ part_task tasks[2]; /* the products need every register */
    if (threadIdx.x < 2)
        tasks[threadIdx.x] = part_task_of(&args, (bl_part)threadIdx.x, agent, slice, space);
    __syncthreads();

    unsigned turn = 0;
#pragma unroll 1
    for (int k = 0; k < 2 * BL_LANES; k++)
        if (bl_goes_forward(pass, k / 2, (bl_part)(k % 2)))
            go_forward<Entry, CLASSES>(&args, agent, k / 2, tasks[k % 2], turn);
    __syncthreads();
    find_residuals(pass, agent, tasks[BL_LOWER_ROWS], tasks[BL_UPPER_ROWS]);
    __syncthreads();

    const auto add_sums = [&](int channel, int64_t first, int count, int64_t j,
                              quad(&sums)[CLASSES]) {
#pragma unroll 1
        for (int part = 0; part < 2; part++)
            if (bl_goes_backward(pass, channel, (bl_part)part))
                go_backward<Entry>(&args, tasks[part], j, channel * pass->layout.classes + first,
                                   count, sums);
#pragma unroll
        for (int c = 0; c < CLASSES; c++)
            sums[c] = unit_of<Entry>() * sums[c];
    };
    if (partials)
        leave_sums<CLASSES>(pass, partials + blockIdx.x * bl_dense_sum_reals(pass), add_sums);
    else if (pass->kind != BL_PASS_SCORE)
        finish_agent<CLASSES>(pass, agent, add_sums);
}

static __global__ void __launch_bounds__(MOST_THREADS)
    finish_kernel(BL_ARGS(bl_dense_pass_args) args, const real *partials)
{
    const bl_weight_layout layout = args.pass.layout;
    const real *own = partials + blockIdx.x * args.slices * bl_dense_sum_reals(&args.pass);
    finish_agent<MANY>(
        &args.pass, blockIdx.x,
        [&](int channel, int64_t first, int count, int64_t j, quad(&sums)[MANY]) {
#pragma unroll
            for (int c = 0; c < MANY; c++)
                if (c < count)
                    sums[c] = load_quad(
                        own + (channel * layout.classes + first + c) * layout.features + j);
        });
}

static int64_t longest_slice(const bl_dense_pass_args *args, bl_part part)
{
    const int64_t longest = bl_dense_reads(&args->pass, part) ? args->pass.rows.longest[part] : 0;
    return bl_round_up(bl_dense_slice_rows(args, longest), ROWS);
}

static void launch_slices(bl_device *device, const bl_dense_pass_args *args, int threads,
                          real *partials)
{
    const bl_linear_pass *pass = &args->pass;
    const int64_t lower = longest_slice(args, BL_LOWER_ROWS);
    logit_space space = {nullptr, lower + longest_slice(args, BL_UPPER_ROWS), lower};
    size_t shared_bytes = (size_t)(space.pitch * bl_dense_columns(pass)) * sizeof(real);
    if (shared_bytes > MOST_SHARED_BYTES) {
        space = {(real *)device->scratch + bl_dense_partial_reals(args), bl_dense_logit_pitch(args),
                 bl_dense_logit_room(args, BL_LOWER_ROWS)};
        shared_bytes = 0;
    }
    const bool one = pass->layout.classes == 1;
    const auto kernel = args->rows.bytes
                            ? one ? slice_kernel<uint8_t, 1> : slice_kernel<uint8_t, MANY>
                        : one ? slice_kernel<real, 1>
                              : slice_kernel<real, MANY>;
    bl_launch(device, kernel, pass->rows.agents * args->slices, threads, shared_bytes, *args,
              partials, space);
}

BL_KERNEL(dense_pass)
{
    const bl_linear_pass *pass = &args->pass;
    real *partials = bl_dense_partial_reals(args) > 0 ? (real *)device->scratch : nullptr;
    const int threads =
        (int)bl_min_int(bl_round_up(pass->layout.features / QUAD, BL_WARP), MOST_THREADS);
    if (args->by_library)
        multiply_by_library(device, args);
    else
        launch_slices(device, args, threads, partials);
    if (partials) {
        bl_dense_add_slices(device, args);
        bl_launch(device, finish_kernel, pass->rows.agents, threads, 0, *args,
                  (const real *)partials);
    }
}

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

/* In shared memory, since the products need every register. */
typedef struct {
    int64_t agent;
    part_task parts[2];
} block_task;

BL_DEVICE_FUNCTION part_task part_task_of(const bl_dense_pass_args *args, bl_part part,
                                          int64_t agent, int64_t slice, logit_space space)
{
    part_task task = {
        {0, 0}, space.scratch ? space.scratch : (real *)bl_dynamic_shared(), space.pitch};
    if (!bl_reads_part(&args->pass, part))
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

/* The warps take turns at the groups of rows and classes, channel by channel. */
template <typename Entry, int CLASSES>
BL_DEVICE_FUNCTION void go_forward(const bl_dense_pass_args *args, const block_task &task)
{
    const bl_linear_pass *pass = &args->pass;
    for (unsigned turn = threadIdx.x / BL_WARP;; turn += blockDim.x / BL_WARP) {
        const unsigned classes = (unsigned)pass->layout.classes;
        const unsigned class_groups = (classes + CLASSES - 1) / CLASSES;
        const unsigned lower = (unsigned)bl_div_up(task.parts[BL_LOWER_ROWS].places.count, ROWS);
        const unsigned groups =
            lower + (unsigned)bl_div_up(task.parts[BL_UPPER_ROWS].places.count, ROWS);
        if (turn / class_groups >= groups * pass->channels)
            return;
        const unsigned c = turn % class_groups * CLASSES, group = turn / class_groups % groups;
        const int channel = turn / class_groups >= groups;
        const bl_part part = group < lower ? BL_LOWER_ROWS : BL_UPPER_ROWS;
        const part_task &own = task.parts[part];
        if (bl_goes_forward(pass, channel, part))
            forward_group<Entry, CLASSES>(args, own, (group < lower ? group : group - lower) * ROWS,
                                          bl_row(pass->channel[channel].in, task.agent) +
                                              c * pass->layout.features,
                                          (int)bl_min_int(CLASSES, classes - c),
                                          own.logits + (channel * classes + c) * own.pitch);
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

/* Ends one channel's backward pass for a quad of features in `count` classes, and gives the squared
 * norm of the output. The inputs are loaded first, since a load that follows a store would wait. */
template <int CLASSES>
BL_DEVICE_FUNCTION double finish_classes(const bl_linear_pass *pass, int channel, int64_t agent,
                                         int64_t first_place, int count, quad ridge,
                                         const quad (&sums)[CLASSES])
{
    const bl_finish finish = bl_finish_of(pass, channel, agent);
    quad inputs[CLASSES] = {};
#pragma unroll
    for (int c = 0; c < CLASSES; c++)
        if (c < count && pass->kind != BL_PASS_DIAGONAL)
            inputs[c] = load_quad(finish.in + first_place + c * pass->layout.features);
    double norm2 = 0;
#pragma unroll
    for (int c = 0; c < CLASSES && c < count; c++) {
        const int64_t place = first_place + c * pass->layout.features;
        quad result; /* the last value stored is that of `out` */
        const auto load = [&](const real *from) {
            return from == finish.in + place ? inputs[c] : load_quad(from);
        };
        const auto store = [&](real *to, quad value) { store_quad(to, result = value); };
        BL_FINISH_WEIGHTS(quad, load, store, pass->kind, finish, place, sums[c], ridge);
        if (pass->channel[channel].norm2.data)
            norm2 += square_of(result);
    }
    return norm2;
}

/* The same for dx. */
BL_DEVICE_FUNCTION double finish_dx(const bl_linear_pass *pass, int64_t agent, int64_t feature,
                                    quad ridge)
{
    const real *y = bl_row(pass->channel[0].in, agent), *v = bl_row(pass->channel[1].in, agent);
    quad cross = {};
#pragma unroll MANY
    for (int64_t c = 0; c < pass->layout.classes; c++) {
        const int64_t place = c * pass->layout.features + feature;
        cross = cross + load_quad(y + place) * load_quad(v + place);
    }
    const quad dx = (real)-1 * ridge * cross;
    store_quad(bl_row(pass->dx, agent) + feature, dx);
    return square_of(dx);
}

BL_DEVICE_FUNCTION void store_norm2(bl_num out, int64_t agent, double part)
{
    const double total = out.data ? bl_block_sum(part) : 0;
    if (out.data && threadIdx.x == 0)
        out.data[agent] = total;
}

/* Ends the agent's pass. add_sums(channel, first class, count, feature, sums) gives rows^T R.
 * `agent` is a reference, so that it need not take registers. */
template <int CLASSES, typename Source>
BL_DEVICE_FUNCTION void finish_agent(const bl_linear_pass *pass, const int64_t &agent,
                                     Source add_sums)
{
    const int64_t classes = pass->layout.classes, features = pass->layout.features;
    double norm2[BL_LANES] = {}, dx_norm2 = 0;
    for (int64_t j = threadIdx.x * QUAD; j < features; j += blockDim.x * QUAD) {
        const quad ridge = load_quad(bl_row(pass->ridge, agent) + j);
        if (pass->dx.data)
            dx_norm2 += finish_dx(pass, agent, j, ridge);
#pragma unroll
        for (int channel = 0; channel < BL_LANES; channel++)
            for (int64_t first = 0; pass->channel[channel].out.data && first < classes;
                 first += CLASSES) {
                const int count = (int)bl_min_int(CLASSES, classes - first);
                quad sums[CLASSES] = {};
                add_sums(channel, first, count, j, sums);
                norm2[channel] +=
                    finish_classes(pass, channel, agent, first * features + j, count, ridge, sums);
            }
    }
    store_norm2(pass->channel[0].norm2, agent, norm2[0]);
    store_norm2(pass->channel[1].norm2, agent, norm2[1]);
    store_norm2(pass->dx_norm2, agent, dx_norm2);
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
    const unsigned slice = blockIdx.x % (unsigned)args.slices;
    if (args.slices == 1) {
        prefetch_row(pass->channel[0].in, agent);
        prefetch_row(pass->channel[1].in, agent);
        prefetch_row(pass->ridge, agent);
    }
    __shared__ block_task task;
    if (threadIdx.x == 0)
        task = {agent,
                {part_task_of(&args, BL_LOWER_ROWS, agent, slice, space),
                 part_task_of(&args, BL_UPPER_ROWS, agent, slice, space)}};
    __syncthreads();
    go_forward<Entry, CLASSES>(&args, task);
    __syncthreads();
    find_residuals(pass, task.agent, task.parts[BL_LOWER_ROWS], task.parts[BL_UPPER_ROWS]);
    __syncthreads();

    const auto add_sums = [&](int channel, int64_t first, int count, int64_t j,
                              quad(&sums)[CLASSES]) {
#pragma unroll 1
        for (int part = 0; part < 2; part++)
            if (bl_goes_backward(pass, channel, (bl_part)part))
                go_backward<Entry>(&args, task.parts[part], j,
                                   channel * pass->layout.classes + first, count, sums);
#pragma unroll
        for (int c = 0; c < CLASSES; c++)
            sums[c] = unit_of<Entry>() * sums[c];
    };
    if (partials)
        leave_sums<CLASSES>(pass, partials + blockIdx.x * bl_dense_sum_reals(pass), add_sums);
    else if (pass->kind != BL_PASS_SCORE)
        finish_agent<CLASSES>(pass, task.agent, add_sums);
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
    const int64_t longest = bl_reads_part(&args->pass, part) ? args->pass.rows.longest[part] : 0;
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

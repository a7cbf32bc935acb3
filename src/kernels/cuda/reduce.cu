/* Sums along rows and over agents, in double and in a fixed order. */
#include "cuda/reduce.h"

#include "cuda/launch.h"

enum { THREADS = 256, DEPTH = 8, SHORT_ROW = BL_WARP * DEPTH };

BL_DEVICE_FUNCTION double joined(bl_reduce_op op, double so_far, double a, double b)
{
    if (op == BL_REDUCE_LARGEST)
        return fmax(so_far, isnan(a) ? INFINITY : fabs(a));
    return so_far + (op == BL_REDUCE_DOT ? a * b : (a - b) * (a - b));
}

/* Over the entries `first`, `first + step`, ... before `end`. Zeros change no result, so they fill
 * the last batch of loads. */
BL_DEVICE_FUNCTION double partial(const bl_reduce_args *args, int64_t row, int64_t first,
                                  int64_t end, int step)
{
    const real *a = bl_row(args->a, row), *b = bl_row(args->b, row);
    double result = 0;
    for (; first < end; first += DEPTH * step) {
        real left[DEPTH], right[DEPTH];
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            const int64_t i = first + k * step;
            left[k] = i < end ? a[i] : 0;
            right[k] = i < end ? b[i] : 0;
        }
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            result = joined(args->op, result, left[k], right[k]);
    }
    return result;
}

BL_DEVICE_FUNCTION double block_result(bl_reduce_op op, double part)
{
    return op == BL_REDUCE_LARGEST ? bl_block_join(BL_MAX, part) : bl_block_sum(part);
}

static __global__ void __launch_bounds__(THREADS)
    short_rows_kernel(BL_ARGS(bl_reduce_args) args, int lanes)
{
    const int64_t row = bl_thread_number() >> (__ffs(lanes) - 1);
    const int lane = (int)threadIdx.x & (lanes - 1);
    const bool present = row < args.out.rows;
    const double part = present ? partial(&args, row, lane, args.a.length, lanes) : 0;
    const double result =
        args.op == BL_REDUCE_LARGEST ? bl_warp_join(BL_MAX, part, lanes) : bl_warp_sum(part, lanes);
    if (present && lane == 0)
        args.out.data[row] = result;
}

static __global__ void __launch_bounds__(THREADS)
    pieces_kernel(BL_ARGS(bl_reduce_args) args, unsigned pieces, double *parts)
{
    const int64_t first = (int64_t)(blockIdx.x % pieces) * BL_REDUCE_BLOCK;
    const int64_t end = bl_min_int(first + BL_REDUCE_BLOCK, args.a.length);
    const double result = block_result(
        args.op, partial(&args, blockIdx.x / pieces, first + threadIdx.x, end, (int)blockDim.x));
    if (threadIdx.x == 0)
        parts[blockIdx.x] = result;
}

static __global__ void __launch_bounds__(THREADS)
    join_kernel(bl_reduce_op op, unsigned pieces, const double *parts, double *out)
{
    double result = 0;
    for (unsigned piece = threadIdx.x; piece < pieces; piece += blockDim.x) {
        const double part = parts[(int64_t)blockIdx.x * pieces + piece];
        result = op == BL_REDUCE_LARGEST ? fmax(result, part) : result + part;
    }
    result = block_result(op, result);
    if (threadIdx.x == 0)
        out[blockIdx.x] = result;
}

void BL_SYMBOL(reduce)(bl_device *device, const bl_reduce_args *args)
{
    const int64_t rows = args->out.rows, length = args->a.length;
    const int threads = bl_power_of_two(bl_div_up(length, DEPTH), 1, THREADS);
    if (length <= SHORT_ROW) {
        const int block = bl_power_of_two(rows * threads, BL_WARP, THREADS);
        bl_launch(device, short_rows_kernel, bl_div_up(rows * threads, block), block, 0, *args,
                  threads);
        return;
    }
    const unsigned pieces = (unsigned)bl_div_up(length, BL_REDUCE_BLOCK);
    double *parts = pieces == 1 ? args->out.data : (double *)device->scratch;
    bl_launch(device, pieces_kernel, rows * pieces, threads, 0, *args, pieces, parts);
    if (pieces > 1)
        bl_launch(device, join_kernel, rows, bl_power_of_two(pieces, BL_WARP, THREADS), 0, args->op,
                  pieces, parts, args->out.data);
}

/* Row g of `out` is the sum of the g-th `group` rows of `in`, over `divisor`. */
struct column_sums {
    bl_vec in;
    int64_t group;
    double divisor;
    void *out;
};

/* A block takes `columns` columns of one group, and its threads take the rows in turn. */
template <typename In, typename Out>
static __global__ void __launch_bounds__(THREADS)
    columns_kernel(BL_ARGS(column_sums) job, unsigned columns, unsigned tiles)
{
    __shared__ double sums[THREADS];
    const int64_t group = blockIdx.x / tiles;
    const int64_t column = (int64_t)(blockIdx.x % tiles) * columns + threadIdx.x % columns;
    const int64_t end =
        column < job.in.length ? bl_min_int((group + 1) * job.group, job.in.rows) : 0;
    double sum = 0;
#pragma unroll DEPTH
    for (int64_t row = group * job.group + threadIdx.x / columns; row < end;
         row += THREADS / columns)
        sum += ((const In *)job.in.data)[row * job.in.stride + column];
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= columns || column >= job.in.length)
        return;
    for (unsigned other = threadIdx.x + columns; other < THREADS; other += columns)
        sum += sums[other];
    ((Out *)job.out)[group * job.in.length + column] = (Out)(sum / job.divisor);
}

template <typename In, typename Out> static void sum_columns(bl_device *device, column_sums job)
{
    const unsigned columns =
        job.group <= 2 * DEPTH ? THREADS : bl_power_of_two(job.in.length, 4, BL_WARP);
    const unsigned tiles = (unsigned)bl_div_up(job.in.length, columns);
    bl_launch(device, columns_kernel<In, Out>, bl_div_up(job.in.rows, job.group) * tiles, THREADS,
              0, job, columns, tiles);
}

BL_KERNEL(average)
{
    const bl_vec in = args->in;
    const int64_t groups = bl_div_up(in.rows, BL_AVERAGE_ROWS);
    if (groups == 1) {
        sum_columns<real, real>(device, {in, in.rows, (double)in.rows, args->out.data});
        return;
    }
    const bl_vec sums = {device->scratch, groups, in.length, in.length};
    sum_columns<real, double>(device, {in, BL_AVERAGE_ROWS, 1, sums.data});
    sum_columns<double, real>(device, {sums, groups, (double)in.rows, args->out.data});
}

/* Entry-by-entry operations on vectors. Rows have any length and alignment, so a thread keeps
 * several coalesced loads in flight instead of one wide one. */
#include "cuda/launch.h"
#include "cuda/reduce.h"

enum { THREADS = 256, DEPTH = 4 };

/* A tile is `lanes` threads by DEPTH entries. A long row has many; short rows share a block. */
struct tiling {
    int lanes;
    unsigned tiles; /* in a row */
};

/* A thread's entries: `first`, and each `lanes`-th after it. */
struct share {
    int64_t row, first;
    int lanes, count;
};

BL_DEVICE_FUNCTION share share_of(bl_vec out, tiling shape)
{
    const int shift = __ffs(shape.lanes) - 1;
    const int64_t row =
        (int64_t)(blockIdx.x / shape.tiles) * (THREADS >> shift) + (threadIdx.x >> shift);
    const int64_t first =
        (int64_t)(blockIdx.x % shape.tiles) * THREADS * DEPTH + (threadIdx.x & (shape.lanes - 1));
    const int64_t left = row < out.rows ? (out.length - first + shape.lanes - 1) >> shift : 0;
    return share{row, first, shape.lanes, (int)bl_min_int(left, DEPTH)};
}

BL_DEVICE_FUNCTION void load(real *values, bl_vec vec, share own, bool wanted)
{
    const real *row = wanted ? (const real *)vec.data + own.row * vec.stride + own.first : NULL;
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
        values[k] = wanted && k < own.count ? row[k * own.lanes] : 0;
}

BL_DEVICE_FUNCTION void store(bl_vec vec, share own, const real *values)
{
    real *row = (real *)vec.data + own.row * vec.stride + own.first;
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
        if (k < own.count)
            row[k * own.lanes] = values[k];
}

template <typename Args>
static void over_tiles(bl_device *device, void (*kernel)(Args, tiling), const Args *args)
{
    const bl_vec out = args->out;
    const tiling shape = {bl_power_of_two(bl_div_up(out.length, DEPTH), 1, THREADS),
                          (unsigned)bl_div_up(out.length, THREADS * DEPTH)};
    bl_launch(device, kernel, bl_div_up(out.rows, THREADS / shape.lanes) * shape.tiles, THREADS, 0,
              *args, shape);
}

template <int TERMS>
static __global__ void __launch_bounds__(THREADS)
    combine_kernel(BL_ARGS(bl_combine_args) args, tiling shape)
{
    const share own = share_of(args.out, shape);
    if (own.count <= 0)
        return;
    real times[BL_SUM_TERMS], values[BL_SUM_TERMS][DEPTH], sum[DEPTH] = {};
#pragma unroll
    for (int t = 0; t < TERMS; t++)
        times[t] = (real)bl_num_at(args.sum.terms[t].times, own.row);
#pragma unroll
    for (int t = 0; t < TERMS; t++)
        load(values[t], args.sum.terms[t].vec, own, times[t] != 0);
#pragma unroll
    for (int t = 0; t < TERMS; t++)
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            sum[k] += times[t] * values[t][k];
    store(args.out, own, sum);
}

static void combine(bl_device *device, const bl_combine_args *args)
{
    void (*const by_terms[BL_SUM_TERMS + 1])(bl_combine_args, tiling) = {
        combine_kernel<0>, combine_kernel<1>, combine_kernel<2>, combine_kernel<3>,
        combine_kernel<4>};
    int terms = 0;
    while (terms < BL_SUM_TERMS && args->sum.terms[terms].vec.data)
        terms++;
    over_tiles(device, by_terms[terms], args);
}

static __global__ void __launch_bounds__(THREADS)
    entrywise_kernel(BL_ARGS(bl_entrywise_args) args, tiling shape)
{
    const share own = share_of(args.out, shape);
    if (own.count <= 0)
        return;
    real a[DEPTH], b[DEPTH];
    load(a, args.a, own, true);
    load(b, args.b, own, true);
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
        if (k < own.count)
            a[k] = args.op == BL_ENTRY_PRODUCT ? a[k] * b[k] : a[k] / b[k];
    store(args.out, own, a);
}

BL_KERNEL(vector_pass)
{
    for (const bl_vector_pass_args *step = args; step; step = step->next)
        if (step->kind == BL_STEP_COMBINE)
            combine(device, &step->combine);
        else if (step->kind == BL_STEP_ENTRYWISE)
            over_tiles(device, entrywise_kernel, &step->entrywise);
        else
            BL_SYMBOL(reduce)(device, &step->reduce);
}

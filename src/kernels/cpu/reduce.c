/* Sums along rows and over agents, in double and in a fixed order. */
#include "cpu/parallel.h"
#include "cpu/simd.h"
#include "math/scalar.h"

typedef struct {
    const bl_reduce_args *args;
    int64_t blocks;
    double *parts; /* by row and block */
} reduction;

static double largest(const real *a, int64_t count)
{
    wide most = {0};
    for (int64_t i = 0; i < count; i += BL_WIDE) {
        const wide value =
            i + BL_WIDE <= count ? wide_load(a + i) : wide_load_part(a + i, count - i);
        const wide size = wide_max(value, -value);
        most = wide_max(most, wide_select(size >= 0, size, wide_of(INFINITY)));
    }
    double result = 0;
    for (int lane = 0; lane < BL_WIDE; lane++)
        result = most[lane] > result ? most[lane] : result;
    return result;
}

BL_INLINE double add_term(bl_reduce_op op, double sum, double a, double b)
{
    const double left = op == BL_REDUCE_DOT ? a : a - b, right = op == BL_REDUCE_DOT ? b : a - b;
#ifdef __FMA__
    return fma(left, right,
               sum); /* not left to the compiler, which may fuse one copy of a loop only */
#else
    return left * right + sum;
#endif
}

BL_INLINE double product_sum(bl_reduce_op op, const real *a, const real *b, int64_t count)
{
    /* The lanes are spelt out, since a compiler's own reduction has no fixed order. */
    enum { LANES = 32 };
    double lanes[LANES] = {0}, sum = 0;
    int64_t first = 0;
    for (; first + LANES <= count; first += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = add_term(op, lanes[lane], a[first + lane], b[first + lane]);
    for (int half = LANES / 2; first > 0 && half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    for (int64_t i = first; i < count; i++)
        sum = add_term(op, sum, a[i], b[i]);
    return lanes[0] + sum;
}

static void reduce_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const reduction *job = context;
    const bl_reduce_args *args = job->args;
    for (int64_t task = first; task < last; task++) {
        const int64_t row = job->blocks == 1 ? task : task / job->blocks;
        const int64_t start = (task - row * job->blocks) * BL_REDUCE_BLOCK;
        const int64_t count = bl_min_int(BL_REDUCE_BLOCK, args->a.length - start);
        const real *a = bl_row(args->a, row) + start, *b = bl_row(args->b, row) + start;
        job->parts[task] = args->op == BL_REDUCE_LARGEST ? largest(a, count)
                           : args->op == BL_REDUCE_DOT
                               ? product_sum(BL_REDUCE_DOT, a, b, count)
                               : product_sum(BL_REDUCE_DISTANCE2, a, b, count);
    }
}

BL_KERNEL(reduce)
{
    const int64_t blocks = bl_div_up(args->a.length, BL_REDUCE_BLOCK);
    const reduction job = {args, blocks, blocks == 1 ? args->out.data : device->scratch};
    bl_cpu_run(device, reduce_tasks, &job, args->out.rows * blocks,
               (double)bl_min_int(args->a.length, BL_REDUCE_BLOCK));
    const bl_scalar_op join = args->op == BL_REDUCE_LARGEST ? BL_MAX : BL_ADD;
    for (int64_t row = 0; blocks > 1 && row < args->out.rows; row++) {
        double result = 0;
        for (int64_t block = 0; block < blocks; block++)
            result = bl_scalar_result(join, result, job.parts[row * blocks + block], 0);
        args->out.data[row] = result;
    }
}

enum { AVERAGE_COLUMNS = 2048 };

typedef struct {
    const bl_average_args *args;
    int64_t groups, tiles;
    double *sums; /* by group of rows and column */
} averaging;

static void group_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const averaging *job = context;
    const bl_vec in = job->args->in;
    for (int64_t task = first; task < last; task++) {
        const int64_t group = task / job->tiles, column = task % job->tiles * AVERAGE_COLUMNS;
        const int64_t count = bl_min_int(AVERAGE_COLUMNS, in.length - column);
        const int64_t end = bl_min_int(in.rows, (group + 1) * BL_AVERAGE_ROWS);
        double *sums = job->sums + group * in.length + column;
        memset(sums, 0, (size_t)count * sizeof *sums);
        for (int64_t row = group * BL_AVERAGE_ROWS; row < end; row++) {
            const real *values = bl_row(in, row) + column;
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                sums[i] += values[i];
        }
    }
}

static void column_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const averaging *job = context;
    const bl_vec in = job->args->in;
    for (int64_t column = first; column < last; column++) {
        double sum = 0;
        for (int64_t group = 0; group < job->groups; group++)
            sum += job->sums[group * in.length + column];
        bl_row(job->args->out, 0)[column] = (real)(sum / (double)in.rows);
    }
}

BL_KERNEL(average)
{
    const bl_vec in = args->in;
    const averaging job = {args, bl_div_up(in.rows, BL_AVERAGE_ROWS),
                           bl_div_up(in.length, AVERAGE_COLUMNS), device->scratch};
    bl_cpu_run(
        device, group_tasks, &job, job.groups * job.tiles,
        (double)(bl_min_int(in.rows, BL_AVERAGE_ROWS) * bl_min_int(in.length, AVERAGE_COLUMNS)));
    bl_cpu_run(device, column_tasks, &job, in.length, 4 * (double)job.groups);
}

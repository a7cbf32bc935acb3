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

/* A register of doubles, and as many reals. */
enum { SUMS = BL_WIDE_BYTES / sizeof(double) };
typedef double wide_sum __attribute__((vector_size(BL_WIDE_BYTES)));
typedef real few_reals __attribute__((vector_size(SUMS * sizeof(real)), aligned(sizeof(real))));

BL_INLINE wide_sum load_doubles(const real *from, int64_t count)
{
    if (count >= SUMS)
        return __builtin_convertvector(*(const few_reals *)from, wide_sum);
    const wide part = wide_load_part(from, count);
    return __builtin_convertvector(*(const few_reals *)&part, wide_sum);
}

BL_INLINE wide_sum term(bl_reduce_op op, const real *a, const real *b, int64_t count)
{
    const wide_sum left = load_doubles(a, count), right = load_doubles(b, count);
    return op == BL_REDUCE_DOT ? left * right : (left - right) * (left - right);
}

/* The lanes are spelt out, since a compiler's own reduction has no fixed order. */
BL_INLINE double product_sum(bl_reduce_op op, const real *a, const real *b, int64_t count)
{
    enum { CHAINS = 4 };
    wide_sum chains[CHAINS] = {0};
    int64_t i = 0;
    for (; i + CHAINS * SUMS <= count; i += CHAINS * SUMS)
        for (int chain = 0; chain < CHAINS; chain++)
            chains[chain] += term(op, a + i + chain * SUMS, b + i + chain * SUMS, SUMS);
    wide_sum lanes = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    for (; i < count; i += SUMS)
        lanes += term(op, a + i, b + i, count - i);
    double sum = 0;
    for (int lane = 0; lane < SUMS; lane++)
        sum += lanes[lane];
    return sum;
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

enum { AVERAGE_COLUMNS = 8192 };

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
        int64_t row = group * BL_AVERAGE_ROWS;
        for (; row + 4 <= end; row += 4) {
            const real *values = bl_row(in, row) + column;
            const int64_t next = in.stride;
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                sums[i] += ((double)values[i] + values[i + next]) +
                           ((double)values[i + 2 * next] + values[i + 3 * next]);
        }
        for (; row < end; row++) {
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

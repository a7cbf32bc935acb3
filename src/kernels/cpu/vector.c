/* Passes over vectors. A task takes one piece through all the steps, while it is in cache. */
#include "cpu/parallel.h"
#include "cpu/simd.h"
#include "math/scalar.h"
#include "math/sum.h"

/* One block of a long row, or as many short rows as fill a block. */
typedef struct {
    int64_t row, rows, first, count;
} piece;

/* Sums of vectors */

BL_INLINE void add_terms(real *out, const real *const *in, const real *times, int terms,
                         int64_t count)
{
    int64_t i = 0;
    for (; i + BL_WIDE <= count; i += BL_WIDE) {
        wide sum = times[0] * wide_load(in[0] + i);
        for (int t = 1; t < terms; t++)
            sum += times[t] * wide_load(in[t] + i);
        wide_store(out + i, sum);
    }
    if (i < count) {
        wide sum = times[0] * wide_load_part(in[0] + i, count - i);
        for (int t = 1; t < terms; t++)
            sum += times[t] * wide_load_part(in[t] + i, count - i);
        wide_store_part(out + i, sum, count - i);
    }
}

BL_INLINE void combine_row(const bl_combine_args *args, int64_t row, int64_t first, int64_t count)
{
    real *out = (real *)args->out.data + row * args->out.stride + first;
    const real *in[BL_SUM_TERMS];
    real times[BL_SUM_TERMS];
    const int terms = bl_terms_in_row(&args->sum, row, first, in, times);
    if (terms == 0)
        memset(out, 0, (size_t)count * sizeof(real));
    else if (terms == 1 && times[0] == 1 && in[0] == out)
        return;
    else if (terms == 1)
        add_terms(out, in, times, 1, count);
    else if (terms == 2)
        add_terms(out, in, times, 2, count);
    else if (terms == 3)
        add_terms(out, in, times, 3, count);
    else
        add_terms(out, in, times, BL_SUM_TERMS, count);
}

/* Whether all rows have the same coefficients and no gaps, so that they can go as one. */
static bool rows_join(const bl_combine_args *args)
{
    bool join = args->out.stride == args->out.length;
    for (int t = 0; t < BL_SUM_TERMS && args->sum.terms[t].vec.data; t++)
        join &=
            args->sum.terms[t].vec.stride == args->out.length && args->sum.terms[t].times.rows <= 1;
    return join;
}

BL_INLINE void combine(const bl_combine_args *args, piece at)
{
    if (at.rows > 1 && rows_join(args))
        at = (piece){at.row, 1, 0, at.rows * at.count};
    for (int64_t row = at.row; row < at.row + at.rows; row++)
        combine_row(args, row, at.first, at.count);
}

BL_INLINE void entrywise(const bl_entrywise_args *args, piece at)
{
    for (int64_t row = at.row; row < at.row + at.rows; row++) {
        real *out = bl_row(args->out, row) + at.first;
        const real *a = bl_row(args->a, row) + at.first, *b = bl_row(args->b, row) + at.first;
        if (args->op == BL_ENTRY_PRODUCT) {
#pragma omp simd
            for (int64_t i = 0; i < at.count; i++)
                out[i] = a[i] * b[i];
        } else {
#pragma omp simd
            for (int64_t i = 0; i < at.count; i++)
                out[i] = a[i] / b[i];
        }
    }
}

/* Sums along rows, in double and in a fixed order */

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

BL_INLINE double square(double value)
{
    return value * value;
}

/* The lanes are spelt out, since a compiler's own reduction has no fixed order. */
BL_INLINE double product_sum(bl_reduce_op op, const real *a, const real *b, int64_t count)
{
    double sum = 0;
    if (count < SUMS) {
        for (int64_t i = 0; i < count; i++)
            sum += op == BL_REDUCE_DOT ? (double)a[i] * b[i] : square((double)a[i] - b[i]);
        return sum;
    }
    enum { CHAINS = 4 };
    wide_sum chains[CHAINS] = {0};
    int64_t i = 0;
    for (; i + CHAINS * SUMS <= count; i += CHAINS * SUMS)
        for (int chain = 0; chain < CHAINS; chain++)
            chains[chain] += term(op, a + i + chain * SUMS, b + i + chain * SUMS, SUMS);
    wide_sum lanes = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    for (; i < count; i += SUMS)
        lanes += term(op, a + i, b + i, count - i);
    for (int lane = 0; lane < SUMS; lane++)
        sum += lanes[lane];
    return sum;
}

BL_INLINE void reduce(const bl_reduce_args *args, piece at, double *out)
{
    const real *a = bl_row(args->a, at.row) + at.first, *b = bl_row(args->b, at.row) + at.first;
    for (int64_t r = 0; r < at.rows; r++, a += args->a.stride, b += args->b.stride)
        out[r] = args->op == BL_REDUCE_LARGEST ? largest(a, at.count)
                 : args->op != BL_REDUCE_DOT   ? product_sum(BL_REDUCE_DISTANCE2, a, b, at.count)
                 : a == b ? product_sum(BL_REDUCE_DOT, a, a, at.count) /* converts once */
                          : product_sum(BL_REDUCE_DOT, a, b, at.count);
}

static void join_blocks(const bl_reduce_args *args, const double *parts, int64_t blocks)
{
    const bl_scalar_op join = args->op == BL_REDUCE_LARGEST ? BL_MAX : BL_ADD;
    for (int64_t row = 0; row < args->out.rows; row++) {
        double result = 0;
        for (int64_t block = 0; block < blocks; block++)
            result = bl_scalar_result(join, result, parts[row * blocks + block], 0);
        args->out.data[row] = result;
    }
}

/* The pass */

/* `parts`, unless rows are one block, takes a result for each reduction, `pitch` apart. */
BL_INLINE void take_steps(const bl_vector_pass_args *step, piece at, double *parts, int64_t pitch)
{
    for (int64_t reductions = 0; step; step = step->next)
        if (step->kind == BL_STEP_COMBINE)
            combine(&step->combine, at);
        else if (step->kind == BL_STEP_ENTRYWISE)
            entrywise(&step->entrywise, at);
        else
            reduce(&step->reduce, at,
                   parts ? parts + pitch * reductions++ : step->reduce.out.data + at.row);
}

typedef struct {
    const bl_vector_pass_args *args;
    int64_t blocks; /* in a row */
    int64_t rows;   /* in a piece */
    double *parts;  /* by reduction, row and block */
} pass;

static void pass_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const pass *job = context;
    const bl_vector_pass_args *args = job->args;
    for (int64_t task = first; task < last; task++) {
        const int64_t row = task / job->blocks * job->rows;
        const int64_t start = task % job->blocks * BL_REDUCE_BLOCK;
        const piece at = {row, bl_min_int(job->rows, args->rows - row), start,
                          bl_min_int(BL_REDUCE_BLOCK, args->length - start)};
        take_steps(args, at, job->blocks > 1 ? job->parts + task : NULL, args->rows * job->blocks);
    }
}

static __attribute__((noinline)) void spread_pass(bl_device *device,
                                                  const bl_vector_pass_args *args)
{
    const int64_t length = bl_min_int(args->length, BL_REDUCE_BLOCK);
    const pass job = {args, bl_div_up(args->length, BL_REDUCE_BLOCK), BL_REDUCE_BLOCK / length,
                      device->scratch};
    bl_cpu_run(device, pass_tasks, &job, bl_div_up(args->rows, job.rows) * job.blocks,
               (double)(job.rows * length));
    int64_t reductions = 0;
    for (const bl_vector_pass_args *step = args; step && job.blocks > 1; step = step->next)
        if (step->kind == BL_STEP_REDUCE)
            join_blocks(&step->reduce, job.parts + reductions++ * args->rows * job.blocks,
                        job.blocks);
}

BL_KERNEL(vector_pass)
{
    if (args->length == 0 || (args->rows == 1 && args->length <= BL_REDUCE_BLOCK))
        take_steps(args, (piece){0, 1, 0, args->length}, NULL, 0);
    else
        spread_pass(device, args);
}

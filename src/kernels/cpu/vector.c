/* Entry-by-entry operations on vectors. */
#include "cpu/parallel.h"
#include "cpu/simd.h"

enum { BLOCK = 4096 };

/* A task is one block of one row. */
typedef struct {
    int64_t row, first, count;
} piece;

static piece piece_of(bl_vec out, int64_t task)
{
    if (out.length <= BLOCK)
        return (piece){task, 0, out.length};
    const int64_t blocks = bl_div_up(out.length, BLOCK), first = task % blocks * BLOCK;
    return (piece){task / blocks, first, bl_min_int(BLOCK, out.length - first)};
}

static void over_pieces(bl_device *device, bl_tasks *tasks, const void *args, bl_vec out)
{
    bl_cpu_run(device, tasks, args, out.rows * bl_div_up(out.length, BLOCK),
               (double)bl_min_int(out.length, BLOCK));
}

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

static void combine_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const bl_combine_args *args = context;
    for (int64_t task = first; task < last; task++) {
        const piece at = piece_of(args->out, task);
        real *out = bl_row(args->out, at.row) + at.first;
        const real *in[BL_SUM_TERMS];
        real times[BL_SUM_TERMS];
        int terms = 0;
        for (int t = 0; t < BL_SUM_TERMS && args->sum.terms[t].vec.data; t++) {
            in[terms] = bl_row(args->sum.terms[t].vec, at.row) + at.first;
            times[terms] = (real)bl_num_at(args->sum.terms[t].times, at.row);
            terms += times[terms] != 0;
        }
        if (terms == 0)
            memset(out, 0, (size_t)at.count * sizeof(real));
        else if (terms == 1 && times[0] == 1 && in[0] == out)
            continue;
        else if (terms == 1)
            add_terms(out, in, times, 1, at.count);
        else if (terms == 2)
            add_terms(out, in, times, 2, at.count);
        else if (terms == 3)
            add_terms(out, in, times, 3, at.count);
        else
            add_terms(out, in, times, BL_SUM_TERMS, at.count);
    }
}

BL_KERNEL(combine)
{
    over_pieces(device, combine_tasks, args, args->out);
}

static void entrywise_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const bl_entrywise_args *args = context;
    for (int64_t task = first; task < last; task++) {
        const piece at = piece_of(args->out, task);
        real *out = bl_row(args->out, at.row) + at.first;
        const real *a = bl_row(args->a, at.row) + at.first, *b = bl_row(args->b, at.row) + at.first;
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

BL_KERNEL(entrywise)
{
    over_pieces(device, entrywise_tasks, args, args->out);
}

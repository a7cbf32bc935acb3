/* The algebra that solvers record between oracles. */
#include "harness/bench.h"

#include <stdio.h>

static bl_status time_shape(bench_context *bench, int64_t rows, int64_t length, bl_error *err)
{
    bl_plan *plan = bench->plan;
    const bl_vec a = bl_vector(plan, rows, length), b = bl_vector_like(plan, a);
    const bl_vec mean = bl_vector(plan, 1, length);
    const double bytes = (double)(rows * length) * bench->real_size;
    bl_begin(plan);
    bl_clear(plan, a); /* Pages that were never written are all one page of zeros. */
    bl_clear(plan, b);
    BL_TRY(bl_replay(plan, bl_end(plan), 1, err));

    char label[64];
    snprintf(label, sizeof label, "combine/%lldx%lld", (long long)rows, (long long)length);
    bl_begin(plan);
    bl_combine(plan, a, BL_SUM(bl_plus(a), bl_less(bl_const(0.5), b)));
    BL_TRY(bench_program(bench, label, bl_end(plan),
                         (bench_work){.read = 2 * bytes, .written = bytes, .footprint = 2 * bytes},
                         err));

    snprintf(label, sizeof label, "dot/%lldx%lld", (long long)rows, (long long)length);
    bl_begin(plan);
    bl_dot(plan, a, b);
    BL_TRY(bench_program(bench, label, bl_end(plan), (bench_work){.read = 2 * bytes}, err));
    if (rows == 1)
        return BL_OK;

    snprintf(label, sizeof label, "average/%lldx%lld", (long long)rows, (long long)length);
    bl_begin(plan);
    bl_average(plan, mean, a);
    return bench_program(bench, label, bl_end(plan), (bench_work){.read = bytes}, err);
}

BENCH_CASE(vector, "vector")
{
    BL_TRY(time_shape(bench, 1, 1200000, err));
    BL_TRY(time_shape(bench, 4096, 7840, err));
    return time_shape(bench, 100000, 50, err);
}

/* The mean over agents, summed in double and in a fixed order. */
#include "cpu/parallel.h"
#include "math/real.h"

#include <string.h>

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

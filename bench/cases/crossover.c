/* Steps of growing jobs on the CPU and on the GPU, to find where `auto` should change over. */
#include "experiment/device.h"
#include "harness/files.h"
#include "harness/problem.h"
#include "harness/session.h"

#include <string.h>

enum { SIZES = 6, GROWTH = 3 };

typedef struct {
    const char *label;
    const char *problem; /* lacks the value of its last key: the size, or the file */
    const char *solver;
    int64_t first_size;
    int64_t rows_per_agent; /* 0: one machine */
    bench_rows file;        /* all but the number of rows */
} family;

#define F2BA                                                                 \
    "{name: f2ba+, inner_steps: 10, inner_step: 1e-4, inner_momentum: 0.5, " \
    "outer_step: 1e-4, penalty: 10}"

static bl_status read_work(bench_context *bench, bl_problem *problem, const void *work,
                           bl_error *err)
{
    (void)bench, (void)err;
    *(double *)work = problem->work;
    return BL_OK;
}

static bl_status time_on(bench_context *bench, bl_device_kind kind, const char *label,
                         const char *config, double *seconds, bl_error *err)
{
    const bl_device_kind chosen = bench->device.kind;
    const json_t *rows = bench->session->rows;
    bench->device.kind = kind;
    label = bl_pool_printf(&bench->pool, "%s/%s", label, kind == BL_CPU ? "cpu" : "cuda");
    const bl_status status = bench_steps(bench, label, config, (bench_work){0}, err);
    bench->device.kind = chosen;
    *seconds = json_number_value(
        json_object_get(json_array_get(rows, json_array_size(rows) - 1), "seconds"));
    return status;
}

/* Gives the job's work, and whether the GPU is the faster. */
static bl_status time_size(bench_context *bench, family job, int64_t size, double *work,
                           bool *gains, bl_error *err)
{
    bl_pool *pool = &bench->pool;
    const char *last = bl_pool_printf(pool, "%d", (int)size);
    job.file.rows = size;
    if (job.file.features)
        BL_TRY(bench_write_rows(bench, job.file, &last, err));
    const char *problem = bl_pool_printf(pool, "{%s %s}", job.problem, last);
    const int agents = job.rows_per_agent ? (int)(size / job.rows_per_agent) : 1;
    BL_TRY(bench_problem(bench, problem, agents, read_work, work, err));

    const char *label = bl_pool_printf(pool, "%s/work=%.1e", job.label, *work);
    const char *config = bl_pool_printf(pool, "{problem: %s, solver: %s, network: {agents: %d}}",
                                        problem, job.solver, agents);
    double on_cpu, on_gpu = INFINITY;
    BL_TRY(time_on(bench, BL_CPU, label, config, &on_cpu, err));
    if (bench->device.kind == BL_CUDA)
        BL_TRY(time_on(bench, BL_CUDA, label, config, &on_gpu, err));
    *gains = on_gpu < on_cpu;
    return BL_OK;
}

static bl_status find_crossover(bench_context *bench, family job, bl_error *err)
{
    double crossover = INFINITY;
    for (int64_t turn = 0, size = job.first_size; turn < SIZES; turn++, size *= GROWTH) {
        double work;
        bool gains;
        BL_TRY(time_size(bench, job, size, &work, &gains, err));
        crossover = gains ? fmin(crossover, work) : INFINITY;
    }
    if (isfinite(crossover))
        printf("%s: the GPU wins from work=%.1e on; auto takes it from %.1e\n", job.label,
               crossover, BL_GPU_WORK);
    else if (bench->device.kind == BL_CUDA)
        printf("%s: the GPU loses even the largest\n", job.label);
    return BL_OK;
}

BENCH_CASE(crossover, "crossover")
{
    static const family families[] = {
        {"sparse", "name: regularize, data:", F2BA, 150, .file = {0, 5000, 50, 8}},
        {"dense", "name: synthetic-logistic, p: 60, rows:", F2BA, 500},
        {"agents", "name: synthetic-logistic, p: 60, rows:", "adasdbo", 500, 10},
        {"chain", "name: chain-ncsc, K: 9, T:", F2BA, 5000},
    };
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (bench_wants(bench, families[i].label))
            BL_TRY(find_crossover(bench, families[i], err));
    return BL_OK;
}

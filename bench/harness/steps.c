/* Whole steps of a config, through the same calls as `bilevel run`. */
#include "experiment/config.h"
#include "experiment/run.h"
#include "harness/session.h"

#include <string.h>

static bl_status advance(void *context, int64_t times, bl_error *err)
{
    bl_run *run = context;
    const int64_t wanted = run->step + times;
    BL_TRY(bl_run_advance(run, times, err));
    if (run->step < wanted)
        return bl_fail(err, BL_ERR_CONFIG, "the solver ended after %lld steps, too few to time",
                       (long long)run->step);
    return BL_OK;
}

static bl_status time_document(bench_context *bench, const char *label, const bl_node *root,
                               bench_work work, bl_error *err)
{
    bl_config config;
    bl_spec spec;
    BL_TRY(bl_config_read(&bench->pool, root, &config, err));
    if (config.runs != 1)
        return bl_node_fail(root, err, "to be timed, a config must have one run");
    BL_TRY(bl_config_spec(&bench->pool, &config, 0, &spec, err));
    spec.run.device = bench->device.kind == BL_CUDA ? BL_DEVICE_CUDA : BL_DEVICE_CPU;
    spec.run.precision = bench->device.precision;
    spec.run.solve = BL_SOLVE_NEVER;

    const bl_run_context context = {bench->data};
    bl_run *run;
    BL_TRY(bl_run_load(&spec, &context, &run, err));
    bl_status status = bl_run_open(run, bench->device.threads, err);
    if (status == BL_OK)
        status = bl_run_warm_up(run, err);
    if (status == BL_OK)
        status = bench_call(bench, label, advance, run, work, err);
    bl_run_free(run);
    return status;
}

bl_status bench_steps(bench_context *bench, const char *label, const char *config, bench_work work,
                      bl_error *err)
{
    if (!bench_wants(bench, label))
        return BL_OK;
    bl_node *root;
    BL_TRY(bl_node_parse(&bench->pool, config, strlen(config), label, NULL, &root, err));
    return time_document(bench, label, root, work, err);
}

bl_status bench_config_file(bench_context *bench, const char *path, bl_error *err)
{
    bl_node *root;
    bench->session->case_name = "config";
    bl_status status = bl_config_load(&bench->pool, path, &root, err);
    if (status == BL_OK)
        status = time_document(bench, "step", root, (bench_work){0}, err);
    bl_pool_clear(&bench->pool);
    return status;
}

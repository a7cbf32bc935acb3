/* Runs on a GPU that is in trouble. */
#include "conditions.h"
#include "experiment/config.h"
#include "support/run.h"
#include "tuning/tune.h"

#include <string.h>

/* Large enough for `auto` to want a GPU. */
#define LARGE                                                                         \
    "{problem: {name: synthetic-logistic, rows: 25000, p: 60}, network: {agents: 2}," \
    " solver: sldbo, run: {device: %s, solve: never}}"

/* Unlike test_run, it leaves `auto` as it is. */
static bl_status open_large(const char *device, bl_run **run, bl_error *err)
{
    bl_pool *pool = test_pool();
    const char *text = bl_pool_printf(pool, LARGE, device);
    bl_node *root;
    bl_config config;
    bl_spec spec;
    BL_TRY(bl_node_parse(pool, text, strlen(text), "test", NULL, &root, err));
    BL_TRY(bl_config_read(pool, root, &config, err));
    BL_TRY(bl_config_spec(pool, &config, 0, &spec, err));
    BL_TRY(bl_run_load(&spec, &(bl_run_context){0}, run, err));
    return bl_run_open(*run, 1, err);
}

/* `auto` gives the CPU's result and names the cause, with which `cuda` fails. */
static void expect_retreat(const char *cause)
{
    bl_run *run = NULL, *on_cpu = test_run(LARGE, "cpu");
    MUST(open_large("auto", &run, &err));
    cr_expect_eq(bl_plan_device(run->plan)->kind, BL_CPU);
    cr_expect(strstr(run->device.remark, cause), "%s", run->device.remark);
    MUST(bl_run_warm_up(run, &err));
    test_advance(run, 3);
    test_advance(on_cpu, 3);
    cr_expect_eq(test_metric(run, "upper_loss"), test_metric(on_cpu, "upper_loss"));
    bl_run_free(run);

    bl_error err = {0};
    cr_expect_neq(open_large("cuda", &run, &err), BL_OK);
    cr_expect(strstr(err.message, cause), "%s", err.message);
    bl_run_free(run);
}

Test(device_auto, takes_a_sound_gpu)
{
    bl_run *run = NULL;
    MUST(open_large("auto", &run, &err));
    cr_expect_eq(bl_plan_device(run->plan)->kind, BL_CUDA);
    cr_expect_str_empty(run->device.remark);
    bl_run_free(run);
}

Test(device_auto, leaves_a_gpu_that_cannot_run_the_kernels)
{
    shim_gpu.lacks_kernels = true;
    expect_retreat("no kernel image");
}

Test(device_auto, leaves_a_gpu_that_is_too_small)
{
    shim_gpu.free_bytes = 1 << 20;
    expect_retreat("of GPU memory");
}

Test(device_auto, leaves_a_gpu_that_another_process_fills)
{
    shim_gpu.refuses_memory = true;
    expect_retreat("refused");
}

Test(device_auto, leaves_a_gpu_that_fails_in_the_warm_up)
{
    bl_run *run = NULL;
    MUST(open_large("auto", &run, &err));
    shim_gpu.lacks_kernels = true;
    MUST(bl_run_warm_up(run, &err));
    cr_expect_eq(bl_plan_device(run->plan)->kind, BL_CPU);
    test_advance(run, 1);
    bl_run_free(run);
}

Test(device_auto, a_spoilt_capture_changes_no_result)
{
    double losses[2];
    for (int spoilt = 0; spoilt < 2; spoilt++) {
        shim_gpu.spoils_captures = spoilt;
        bl_run *run = test_run("{problem: quadratic, solver: sldbo, network: {agents: 3}}");
        test_advance(run, 4);
        losses[spoilt] = test_metric(run, "upper_loss");
    }
    cr_expect_eq(losses[0], losses[1]);
}

Test(device_auto, tune_leaves_a_gpu_that_is_too_small)
{
    const int64_t rows = (int64_t)(BL_GPU_WORK / 20);
    double *values = BL_NEW(test_pool(), double, rows);
    for (int64_t i = 0; i < rows; i++)
        values[i] = (double)i;
    const bl_dataset data = {rows, 1, BL_DENSE_ROWS, .values = values, .targets = values};
    bl_tuned tuned;
    shim_gpu.free_bytes = 1 << 20;
    MUST(bl_tune(test_pool(), &data, NULL, &(bl_fit_settings){BL_DEVICE_AUTO}, &tuned, &err));
    cr_expect(tuned.device.kind == BL_CPU && strstr(tuned.device.remark, "of GPU memory"));
    cr_expect_float_eq(tuned.weights[0], 1, 1e-4);
}

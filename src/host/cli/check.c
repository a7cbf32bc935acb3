/* bilevel check */
#include "cli/cli.h"

#include "experiment/check.h"

static void print_findings(const bl_spec *spec, const bl_check *check)
{
    printf("%s%s%s\n", spec->problem->name, *check->device ? ", on " : "", check->device);
    for (const bl_finding *f = check->findings; f < check->findings + check->count; f++)
        printf("  %-14s against %-18s error %.1e (allowed %.0e)  %s\n", f->oracle, f->against,
               f->error, f->allowed, f->error <= f->allowed ? "ok" : "WRONG");
    fflush(stdout);
}

static bl_status check(cli_call *call, bl_error *err)
{
    bl_config config;
    BL_TRY(cli_read_config(call, &config, err));
    const bl_run_context context = {bl_data_cache_new(&call->notes), &call->notes};
    if (!context.data)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to start the check");
    const bl_status status = bl_check_config(&call->pool, &config, &context, print_findings, err);
    bl_data_cache_free(context.data);
    return status;
}

static const cli_command check_command = {
    .name = "check",
    .operands = "CONFIG",
    .help = "test derivatives against finite differences, and the device against the CPU",
    .order = 5,
    .least = 1,
    .most = 1,
    .common = "set|device|precision|threads|quiet",
    .run = check,
};

CLI_REGISTER(check_command);

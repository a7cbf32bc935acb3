/* bilevel check */
#include "cli/cli.h"

#include "experiment/check.h"

/* Prints the findings, and adds the oracles that fail to `wrong`. */
static void print_findings(bl_pool *pool, const bl_spec *spec, const bl_check *check,
                           const char **wrong)
{
    printf("%s%s%s\n", spec->problem->name, *check->device ? ", on " : "", check->device);
    for (const bl_finding *f = check->findings; f < check->findings + check->count; f++) {
        const bool passes = f->error <= f->allowed;
        printf("  %-14s against %-18s error %.1e (allowed %.0e)  %s\n", f->oracle, f->against,
               f->error, f->allowed, passes ? "ok" : "WRONG");
        if (!passes && bl_name_place(*wrong, f->oracle) < 0)
            *wrong = bl_names_with(pool, *wrong, f->oracle);
    }
    fflush(stdout);
}

static bool same_problem(const bl_spec *a, const bl_spec *b)
{
    return bl_node_equal(bl_node_find(a->sections, "problem"),
                         bl_node_find(b->sections, "problem")) &&
           bl_node_equal(bl_node_find(a->sections, "network"),
                         bl_node_find(b->sections, "network"));
}

/* The first run of each solver stands for its sweep. */
static bl_status check_config(bl_pool *pool, const bl_config *config, const bl_run_context *context,
                              bl_error *err)
{
    const char *wrong = NULL;
    bl_spec spec, last = {0};
    for (int64_t entry = 0, index = 0; index < config->runs;
         index += config->entries[entry++].runs) {
        BL_TRY(bl_config_spec(pool, config, index, &spec, err));
        if (entry > 0 && same_problem(&spec, &last))
            continue;
        bl_check check;
        BL_TRY(bl_check_problem(&spec, context, &check, err));
        print_findings(pool, &spec, &check, &wrong);
        last = spec;
    }
    if (wrong)
        return bl_fail(err, BL_ERR_NUMERIC, "the check failed for %s",
                       bl_names_phrase(wrong, "and").text);
    return BL_OK;
}

static bl_status check(cli_call *call, bl_error *err)
{
    bl_config config;
    BL_TRY(cli_read_config(call, &config, err));
    const bl_run_context context = {bl_data_cache_new(&call->notes), &call->notes};
    if (!context.data)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to start the check");
    const bl_status status = check_config(&call->pool, &config, &context, err);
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

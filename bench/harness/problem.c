#include "harness/problem.h"

#include "experiment/spec.h"

#include <string.h>

bl_status bench_problem(bench_context *bench, const char *section, int64_t agents,
                        bench_oracles *time, const void *job, bl_error *err)
{
    const bl_problem_context context = {.agents = {agents, 0, agents}, .data = bench->data};
    bl_node *node;
    const bl_problem_type *type;
    void *options;
    bl_problem *problem;
    BL_TRY(bl_node_parse(&bench->pool, section, strlen(section), "benchmark", NULL, &node, err));
    BL_TRY(bl_find_problem(&bench->pool, node, &type, err));
    BL_TRY(bl_options_read(&bench->pool, &type->options, node, type->name, "name", &options, err));
    bl_plan_free(bench->plan);
    BL_TRY(bl_plan_new(bench->device, &bench->plan, err));
    BL_TRY(bl_problem_load(type, options, &context, &problem, err));
    bl_status status = bl_problem_open(problem, bench->plan, err);
    if (status == BL_OK)
        status = time(bench, problem, job, err);
    bl_problem_free(problem);
    return status;
}

/* Timing a problem's oracles, without a solver. */
#pragma once

#include "harness/bench.h"
#include "problems/oracles.h"

typedef bl_status bench_oracles(bench_context *bench, bl_problem *problem, const void *job,
                                bl_error *err);

/* Calls `time` with the problem of a config's section, open on a new bench->plan. */
bl_status bench_problem(bench_context *bench, const char *section, int64_t agents,
                        bench_oracles *time, const void *job, bl_error *err);

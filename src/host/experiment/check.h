/* Checks a problem's derivatives against finite differences, and a device against the CPU. */
#pragma once

#include "experiment/config.h"
#include "experiment/run.h"

typedef struct {
    const char *oracle, *against;
    double error, allowed; /* relative; it passes if error <= allowed */
} bl_finding;

enum { BL_FINDINGS = 24 };

typedef struct {
    int count;
    bl_finding findings[BL_FINDINGS];
    char device[160]; /* what was compared with the CPU in double precision; empty if nothing */
} bl_check;

/* Works at a random point near the start, on the mean over the agents. The solver plays no part. */
bl_status bl_check_problem(const bl_spec *spec, const bl_run_context *context, bl_check *out,
                           bl_error *err);

/* Checks each problem of a config, where a solver's first run stands for its sweep. Fails with
 * BL_ERR_NUMERIC and the oracles that are wrong. `show` may be NULL. */
bl_status bl_check_config(bl_pool *pool, const bl_config *config, const bl_run_context *context,
                          void (*show)(const bl_spec *, const bl_check *), bl_error *err);

/* Checks a problem's derivatives against finite differences, and a device against the CPU. */
#pragma once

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

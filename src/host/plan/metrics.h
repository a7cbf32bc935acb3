/* Named numbers that a program computes and the run loop reads. */
#pragma once

#include "plan/plan.h"

enum { BL_METRICS = 40 };

typedef struct {
    int count;
    const char *names[BL_METRICS];
    bl_num values[BL_METRICS];
} bl_metrics;

/* Adds a one-row number under a name that outlives the list, or replaces the one of that name. */
void bl_publish(bl_plan *plan, bl_metrics *metrics, const char *name, bl_num value);

/* A copy of the state that a plan keeps, for taking back a step. */
#pragma once

#include "plan/algebra.h"

typedef struct {
    bl_program *save, *restore;
} bl_snapshot;

/* Marks the place from which bl_snapshot_since counts. 0 is the start. */
int64_t bl_snapshot_mark(const bl_plan *plan);

/* Covers what has been kept since the mark. */
bl_snapshot bl_snapshot_since(bl_plan *plan, int64_t mark);

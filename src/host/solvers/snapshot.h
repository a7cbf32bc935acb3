/* A copy of a solver's state on the device, for taking back a trial step. */
#pragma once

#include "plan/algebra.h"

typedef struct {
    bl_program *save, *restore;
} bl_snapshot;

/* Marks the place from which bl_snapshot_since counts. */
int64_t bl_snapshot_mark(const bl_plan *plan);

/* Covers the vectors and numbers kept since the mark. */
bl_snapshot bl_snapshot_since(bl_plan *plan, int64_t mark);

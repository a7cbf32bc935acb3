/* Which device a job runs on. Under `auto`, a GPU that cannot take the job never makes it fail. */
#pragma once

#include "experiment/spec.h"

/* `auto` takes a GPU from so many operations in one gradient on. A few cores do fewer in the time
 * of the gradient's launches. The benchmark `crossover` measures it. */
#define BL_GPU_WORK 1e7

typedef struct {
    bl_device_kind kind;
    bool may_retreat; /* `auto` chose the GPU */
    char remark[320]; /* why `auto` passed over a GPU that is there; empty if it did not */
} bl_placement;

/* `work` is the rough number of operations in one gradient, and `ordinal` the GPU to try. Fails if
 * a GPU is demanded in vain. */
bl_status bl_pick_device(bl_device_wish wish, double work, int ordinal, bl_placement *out,
                         bl_error *err);

/* Whether the job should start again on the CPU after this failure. If so, it is placed there. */
bool bl_retreat_to_cpu(bl_placement *placement, const bl_error *failure);

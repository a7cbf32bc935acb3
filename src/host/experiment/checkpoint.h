/* The file `checkpoint` in a run's folder: all that the run needs to go on with the same bits, on
 * either device and any number of ranks. Only rank 0 touches the file. docs/results.md gives the
 * format. */
#pragma once

#include "experiment/opening.h"
#include "experiment/trace.h"

typedef struct {
    int64_t step;        /* set by reading; a run is written at its own step */
    bl_trace_mark trace; /* the rows before that step */
    bl_opening opening;
} bl_checkpoint_place;

bl_status bl_checkpoint_write(bl_run *run, const bl_checkpoint_place *place, const char *folder,
                              bl_care care, bl_error *err);

/* Checks that the file is whole and was made with the settings and data of `run`. If that is open,
 * and not merely loaded, it also takes the stored state; all ranks then call it, and fail alike. */
bl_status bl_checkpoint_read(bl_run *run, const char *folder, bl_checkpoint_place *place,
                             bl_error *err);

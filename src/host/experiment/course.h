/* When a run is measured and when it stops. Both depend on the step alone, time limits aside, so a
 * trace does not depend on how the run was cut up.
 *
 *     bl_course course = bl_course_start(run);
 *     bl_course_warm_up(&course, ...);
 *     while (bl_course_inspect(&course, ...) == BL_OK && course.ending == BL_RUNNING)
 *         bl_course_advance(&course, ...);
 *     bl_course_finish(&course, ...);
 */
#pragma once

#include "experiment/run.h"

typedef enum {
    BL_RUNNING,
    BL_FINISHED,
    BL_CONVERGED,
    BL_DIVERGED,
    BL_TIMED_OUT,
    BL_INTERRUPTED,
    BL_FAILED
} bl_ending;

/* The `status` of a run in summary.json. */
const char *bl_ending_name(bl_ending ending);

typedef struct {
    bl_run *run;
    int64_t steps; /* the limit; INT64_MAX if there is none */
    bl_row row;    /* the latest measured */
    bool recorded; /* `row` is of this step, and belongs in the trace */
    bl_ending ending;
    char reason[512];

    bool broken;     /* the solver gave up within a step, so its state cannot be gone on from */
    bool taken_back; /* a stop has undone the latest steps, so this one has been inspected */
    int64_t chunk;   /* steps that take a moment */
} bl_course;

/* For a run that is open. */
bl_course bl_course_start(bl_run *run);

/* Before the first step, unless the run was restored from a checkpoint. */
bl_status bl_course_warm_up(bl_course *course, bl_error *err);

/* Measures the run if this step is recorded, and decides whether it ends here. */
bl_status bl_course_inspect(bl_course *course, bool interrupted, bl_error *err);

/* Takes steps until one must be inspected, or for about a tenth of a second. */
bl_status bl_course_advance(bl_course *course, bl_error *err);

/* Adds the final-only metrics to the row of a run that has ended. */
bl_status bl_course_finish(bl_course *course, bl_error *err);

/* How much of its budget the run has spent, from 0 to 1; NAN if it stops at a tolerance. */
double bl_course_progress(const bl_course *course);

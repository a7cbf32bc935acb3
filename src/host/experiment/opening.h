/* A checkpoint cannot hold a user's code or the data behind it. So it holds where the run's first
 * steps led, and a resumed run takes them again to see that they still do. */
#pragma once

#include "experiment/course.h"
#include "plugins/plugins.h"

enum { BL_OPENING_STEPS = 4, BL_OPENING_VALUES = 4 };

/* All zero: unknown, as for a run with no plug-in. */
typedef struct {
    bool known;
    int64_t step;
    bl_code_digest digest; /* of the solver's code, if it declares one */
    double values[BL_OPENING_VALUES];
} bl_opening;

/* Call it after each bl_course_inspect. It makes the course take its first steps one by one. */
bl_status bl_opening_note(bl_opening *opening, bl_course *course, bl_error *err);

/* NULL if it is unknown. */
bl_node *bl_opening_node(bl_pool *pool, const bl_opening *opening);
bl_opening bl_opening_read(const bl_node *node);

/* Refuses to resume a run whose plug-ins no longer give that opening. Given a `scratch` folder to
 * make and remove, it also refuses a solver whose checkpoints lack some of its state. All ranks
 * call it, and it may fail on one alone. */
bl_status bl_opening_check(const bl_opening *stored, const bl_spec *spec,
                           const bl_run_context *context, const char *scratch, bl_error *err);

/* Orthonormal frames that hide a chain's coordinates, fixed a vector at a time. */
#pragma once

#include "problems/matrix.h"

/* Frames are dense, so a rotated chain is for small checks. */
enum { BL_FRAME_LIMIT = 2048 };

/* A frame whose vectors are rows of `rows`. Call t fixes row schedule[t], unless that is negative.
 * `number` tells a problem's frames apart. One that is `watchful` has room for a query with each
 * call, and is kept in checkpoints. Record the result as a frame_reveal, with a clock. */
bl_frame_reveal_args bl_frame_new(bl_problem *problem, int number, bl_vec rows,
                                  const int64_t *schedule, int64_t calls, bool watchful);

/* Fixes all of a frame's vectors now. */
bl_status bl_frame_draw(bl_plan *plan, bl_frame_reveal_args frame, bl_error *err);

/* Or takes them, in the order of the schedule, from the columns of the entry `key` of `given`. */
bl_status bl_frame_read(bl_problem *problem, const bl_node *given, const char *key, bl_vec rows,
                        const int64_t *schedule, int64_t calls, bl_error *err);

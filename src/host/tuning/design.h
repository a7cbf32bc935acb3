/* A user's rows as the linear model wants them: with a last feature of 1 for the intercept, and
 * standardised unless that would fill in sparse rows or widen bytes. Of sparse features, only those
 * that are out of proportion with the rest are rescaled. */
#pragma once

#include "core/pool.h"
#include "data/dataset.h"
#include "ops/linear.h"

typedef struct {
    bl_dataset rows; /* first, so that its make_row can find the rest */
    bl_loss loss;
    int64_t outputs; /* columns of weights: 1 unless there are more than two classes */

    /* By feature of the sources. A value becomes (value - center) / scale. */
    double *center, *scale;
    double *deviation; /* of the values */
    double *sizes;     /* the variance of a dense feature; otherwise its mean square in `rows` */
    double row_size;   /* the mean squared length of a row, the intercept aside */
    double target_center, target_scale;

    const bl_dataset *sources[2];
} bl_design;

/* The rows of `data`, then those of `more`, which may be NULL and must be alike. Both must outlive
 * the design, which lives in `pool`. */
bl_status bl_design_make(bl_pool *pool, const bl_dataset *data, const bl_dataset *more,
                         bl_design *out, bl_error *err);

/* Turns weights for the design's rows, (features + 1) x outputs, into those for the sources'. */
void bl_design_unscale(const bl_design *design, double *weights);

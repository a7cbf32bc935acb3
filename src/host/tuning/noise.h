/* How many labels were drawn at random, judged by the chances that a model gives them. */
#pragma once

#include <stdint.h>

/* From each label's likelihood if it is right, over that if it was drawn. */
double bl_drawn_share(const double *likelihoods, int64_t count);

typedef struct {
    int64_t count, classes;
    const int32_t *labels;
    const float *logits; /* count x classes; none above 0 */
} bl_scored_rows;

/* Of a row's label, with its logits multiplied by `sharpness`. */
double bl_sharpened_loss(const bl_scored_rows *rows, int64_t row, double sharpness);

/* Classes that overlap look much like sharp ones with wrong labels. Gives the lowest sharpness, and
 * so the fewest wrong labels, that the rows do not speak against. */
double bl_find_sharpness(const bl_scored_rows *rows);

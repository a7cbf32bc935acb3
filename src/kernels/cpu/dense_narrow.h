/* The two products of a dense pass on a table with few features. Vectors run down the rows, so none
 * of them is spent on padding, and only the end of a task adds up across one. */
#pragma once

#include "math/lanes.h"

enum { STRIP_WIDES = 8, STRIP = STRIP_WIDES * BL_WIDE };

/* STRIP rows, of which feature j starts at first + j * pitch. */
typedef struct {
    const real *first;
    int64_t pitch, features;
} strip;

static void strip_forward(const strip *rows, const real *weights, real *logits)
{
    wide sums[STRIP_WIDES] = {0};
    for (int64_t j = 0; j < rows->features; j++)
        for (int64_t k = 0; k < STRIP_WIDES; k++)
            sums[k] += weights[j] * wide_load(rows->first + j * rows->pitch + k * BL_WIDE);
    for (int64_t k = 0; k < STRIP_WIDES; k++)
        wide_store(logits + k * BL_WIDE, sums[k]);
}

/* Adds to a wide of sums for each feature. */
BL_INLINE void strip_backward(const strip *rows, const real *residuals, bool squared, real *sums)
{
    wide held[STRIP_WIDES];
    for (int64_t k = 0; k < STRIP_WIDES; k++)
        held[k] = wide_load(residuals + k * BL_WIDE);
    for (int64_t j = 0; j < rows->features; j++) {
        wide sum = wide_load(sums + j * BL_WIDE);
        for (int64_t k = 0; k < STRIP_WIDES; k++) {
            const wide entries = wide_load(rows->first + j * rows->pitch + k * BL_WIDE);
            sum += held[k] * (squared ? entries * entries : entries);
        }
        wide_store(sums + j * BL_WIDE, sum);
    }
}

/* There are more features than the processor follows streams. */
static void expect_next_strip(const strip *rows)
{
    for (int64_t j = 0; j < rows->features; j++)
        for (int64_t i = 0; i < STRIP; i += 64 / sizeof(real))
            __builtin_prefetch(rows->first + j * rows->pitch + STRIP + i);
}

/* A dense pass over long lists of a narrow table. Vectors run down the rows, so none of
 * them is spent on padding, and only the end of a task adds up across one. */
#pragma once

#include "cpu/dense_work.h"
#include "math/lanes.h"

enum { STRIP_WIDES = 8, STRIP = STRIP_WIDES * BL_WIDE, STRIP_PITCH = STRIP + BL_WIDE };

/* STRIP rows of a stored strip, which has more if registers are short. */
typedef struct {
    const real *values;
    int64_t features;
} strip;

static void strip_forward(strip rows, const real *weights, real *logits, wanted *next)
{
    wide sums[STRIP_WIDES] = {0};
    for (int64_t j = 0; j < rows.features; j++) {
        for (int64_t k = 0; k < STRIP_WIDES; k++)
            sums[k] += weights[j] * wide_load(rows.values + j * BL_DENSE_STRIP_ROWS + k * BL_WIDE);
        fetch_ahead(next, 2);
    }
    for (int64_t k = 0; k < STRIP_WIDES; k++)
        wide_store(logits + k * BL_WIDE, sums[k]);
}

/* Adds to a wide of sums for each feature. */
BL_INLINE void strip_backward(strip rows, const real *residuals, bool squared, real *sums,
                              wanted *next)
{
    wide held[STRIP_WIDES];
    for (int64_t k = 0; k < STRIP_WIDES; k++)
        held[k] = wide_load(residuals + k * BL_WIDE);
    for (int64_t j = 0; j < rows.features; j++) {
        wide sum[2] = {wide_load(sums + j * BL_WIDE)};
        for (int64_t k = 0; k < STRIP_WIDES; k++) {
            const wide entries = wide_load(rows.values + j * BL_DENSE_STRIP_ROWS + k * BL_WIDE);
            sum[k % 2] += held[k] * (squared ? entries * entries : entries);
        }
        wide_store(sums + j * BL_WIDE, sum[0] + sum[1]);
        fetch_ahead(next, 4);
    }
}

/* The places lie within one strip. */
static void pass_strip(const workspace *work, bl_part part, bl_places places)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t features = work->args->rows.pitch;
    const int64_t before = places.first % STRIP, after = STRIP - before - places.count;
    const int64_t first = places.first - before, within = first % BL_DENSE_STRIP_ROWS;
    const real *stored = work->args->rows.strips;
    const strip rows = {stored + (first - within) * features + within, features};
    wanted next = want(stored + (first + BL_DENSE_STRIP_ROWS) * features,
                       STRIP * features * (int64_t)sizeof(real));
    const column_range forward = columns_going(pass, part, bl_goes_forward);
    for (int64_t c = forward.first; c < forward.last; c++)
        strip_forward(rows, weights_of(work, work->agent, c), work->logits + c * STRIP_PITCH,
                      &next);
    to_residuals(work, part, places, work->logits + before, STRIP_PITCH);

    const column_range backward = columns_going(pass, part, bl_goes_backward);
    for (int64_t c = backward.first; c < backward.last; c++) {
        real *residuals = work->logits + c * STRIP_PITCH,
             *sums = work->room + c * features * BL_WIDE;
        if (places.count < STRIP) {
            memset(residuals, 0, (size_t)before * sizeof(real));
            memset(residuals + STRIP - after, 0, (size_t)after * sizeof(real));
        }
        if (pass->kind == BL_PASS_DIAGONAL)
            strip_backward(rows, residuals, true, sums, &next);
        else
            strip_backward(rows, residuals, false, sums, &next);
    }
}

static void pass_strips(const workspace *work, bl_part part, bl_places all)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t used = work->args->rows.pitch;
    memset(work->room, 0, (size_t)(bl_dense_columns(pass) * used) * sizeof(wide));
    for (int64_t first = all.first, last = first + all.count; first < last;) {
        const int64_t count = bl_min_int(STRIP - first % STRIP, last - first);
        pass_strip(work, part, (bl_places){first, count});
        first += count;
    }
    const column_range backward = columns_going(pass, part, bl_goes_backward);
    for (int64_t c = backward.first; c < backward.last; c++)
        for (int64_t j = 0; j < used; j++)
            work->sums[c * pass->layout.features + j] +=
                bl_sum_of_lanes(wide_load(work->room + (c * used + j) * BL_WIDE));
}

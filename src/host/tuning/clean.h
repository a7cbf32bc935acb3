/* Finding the rows whose labels look wrong. */
#pragma once

#include "tuning/fit.h"

/* What models that never saw a row make of it. */
typedef struct {
    int64_t row;
    double doubt;     /* -log(score), which keeps its order where the score underflows */
    double weight;    /* the estimated chance that the label is right */
    double suggested; /* the likeliest class, or the fitted value */
} bl_row_verdict;

enum { BL_CLEAN_ROUNDS = 3 };

typedef struct {
    bl_row_verdict *rows; /* least trusted first */
    int64_t count;
    struct {
        double seconds, loss, wrong_share;
    } rounds[BL_CLEAN_ROUNDS];
    int64_t suspects; /* rows whose label is more likely wrong than right */
    double calls;
    bl_fit_place device;
} bl_cleaned;

/* `trusted` and `groups` may be NULL. The result lives in `pool`. */
bl_status bl_clean(bl_pool *pool, const bl_dataset *data, const bl_dataset *trusted,
                   const int32_t *groups, const bl_fit_settings *settings, bl_cleaned *out,
                   bl_error *err);

/* Learning the penalties of a linear model, with rows held out from both levels as the judge. */
#pragma once

#include "tuning/fit.h"

typedef enum { BL_ONE_PENALTY, BL_PENALTY_CURVE, BL_FREE_PENALTIES } bl_penalty_kind;

/* Means over the held-out rows. The loss of a regression is half the squared error. */
typedef struct {
    double loss, accuracy;
} bl_score;

/* One setting of the penalties that was tried. */
typedef struct {
    bl_penalty_kind kind;
    double seconds, calls;
    double validation_loss; /* which the search has seen, so it flatters */
    bl_score held_out;
} bl_candidate;

enum { BL_FREE_STEPS = 20, BL_CANDIDATES = BL_FREE_STEPS + 2 };

typedef struct {
    bl_design design;
    double *weights; /* (features + 1) x design.outputs, for the data as given; intercepts last */
    double *log_penalties; /* by feature: on the sum of the losses, in the design's units */

    bl_candidate candidates[BL_CANDIDATES]; /* the first is the best single penalty */
    int candidate_count, chosen;
    int64_t held_out_rows;
    int outer_folds, inner_folds;
    bl_score guessing; /* of the classes' shares, or the mean */
    bool has_skill;    /* it beats guessing beyond doubt */

    double seconds, calls;
    bl_fit_place device;
    char shortfall[200]; /* of the last solve; empty if it met its tolerance */
} bl_tuned;

/* `groups` may be NULL; else rows with one code, from 0, stay in one fold. The result lives in
 * `pool`, and must not move. */
bl_status bl_tune(bl_pool *pool, const bl_dataset *data, const int32_t *groups,
                  const bl_fit_settings *settings, bl_tuned *out, bl_error *err);

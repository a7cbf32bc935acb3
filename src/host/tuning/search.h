/* Lowering the validation loss of a few folds over the penalties.
 *
 * x holds the logarithm of each feature's penalty on the sum of the rows' losses, so that it
 * carries over to more rows. Its last entry, the intercept's, stays small and fixed. */
#pragma once

#include "tuning/fit.h"
#include "tuning/folds.h"

/* All zero: closed. */
typedef struct {
    bl_pool pool;
    const bl_design *design;
    const bl_fit_settings *settings;
    bl_fit fits[BL_FOLDS];
    int count;

    double *x, *slope; /* where it stands, and the hypergradient there */
    double loss;       /* the mean over its validation folds */
    double *trial, *trial_slope, *part;
    double single; /* the best single x */
    double share;  /* one over the rows that validate */
    double stride; /* of a free step */
} bl_search;

/* The spec of a fit whose x is such penalties. */
bl_linear_spec bl_penalty_spec(const bl_design *design, bl_subset train, bl_subset val);

/* Each fold in `validating` validates once, with the rest of `usable` to train on. Both are sets of
 * bits. With one such fold, the rows that are not usable are its test set. The caller closes the
 * search, also after a failure. */
bl_status bl_search_open(bl_search *search, const bl_design *design, const bl_folds *folds,
                         unsigned usable, unsigned validating, const bl_fit_settings *settings,
                         bl_device_choice device, bl_error *err);
void bl_search_close(bl_search *search);

/* Finds the best single penalty. */
bl_status bl_search_single(bl_search *search, bl_error *err);

/* Whether the features differ enough in size for bl_search_curve. */
bool bl_has_curve(const bl_design *design);

/* From a single penalty, finds the best that is piecewise linear in the log of a feature's size. */
bl_status bl_search_curve(bl_search *search, bl_error *err);

/* Moves every penalty by itself, one step down the hypergradient. */
bl_status bl_search_free_step(bl_search *search, bl_error *err);

/* Goes back to the single penalty. */
bl_status bl_search_return(bl_search *search, bl_error *err);

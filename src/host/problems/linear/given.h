/* Labelled rows written out in a config, for small worked examples. */
#pragma once

#include "problems/linear/model.h"

#define BL_GIVEN_ROWS_HELP \
    "rows to use instead: train, val and test, each with a, label and perhaps owner"

/* Fills in the spec's sets and owners. Labels are -1 or 1 under the spec's logistic loss, and
 * otherwise count from 0; `classes` below 1 takes their number from the largest. */
bl_status bl_given_rows(bl_problem *problem, const bl_node *given, int64_t classes,
                        bl_linear_spec *spec, bl_error *err);

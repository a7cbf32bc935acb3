/* The options that name and split a user's labelled rows. */
#pragma once

#include "problems/linear/model.h"

/* The first member of the options of a problem that lists bl_corpus_options and bl_labelled_table.
 */
typedef struct {
    bl_corpus_request source;
    int holdout, partition;
    int64_t train_rows, val_rows;
    double alpha, x0;
} bl_labelled_options;

extern const bl_option bl_labelled_table[];

/* Loads the rows, and fills in the spec's sets, partition, loss and start. */
bl_status bl_labelled_spec(bl_problem *problem, const bl_labelled_options *options,
                           bl_linear_spec *spec, bl_error *err);

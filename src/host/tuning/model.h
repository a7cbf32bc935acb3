/* A tuned linear model: applying it, and its file. docs/tuning.md gives the format. */
#pragma once

#include "data/encoding.h"
#include "tuning/fit.h"

typedef struct {
    int64_t features, classes; /* no classes: a regression */
    const double *weights;     /* (features + 1) x bl_model_outputs; the intercepts come last */
} bl_model;

/* Two classes share one column, which is the log-odds of the second. */
static inline int64_t bl_model_outputs(const bl_model *model)
{
    return model->classes > 2 ? model->classes : 1;
}

/* The class that a row's predictions favour. A single one is the chance of class 1. */
static inline int64_t bl_likeliest(const double *chances, int64_t outputs)
{
    int64_t best = outputs == 1 && chances[0] > 0.5;
    for (int64_t c = 1; c < outputs; c++)
        best = chances[c] > chances[best] ? c : best;
    return best;
}

/* Writes bl_model_outputs predictions for each row, and its loss unless `losses` is NULL: NAN for a
 * row without a known label. One pass costs less than a copy to a GPU, so it runs on the host. */
bl_status bl_model_predict(const bl_model *model, const bl_dataset *rows,
                           const bl_fit_settings *settings, double *predictions, double *losses,
                           bl_error *err);

/* The file `model` in `folder`. What is read lives in `pool`. */
bl_status bl_model_write(const bl_model *model, const bl_encoding *encoding, const char *folder,
                         bl_error *err);
bl_status bl_model_read(bl_pool *pool, const char *folder, bl_model *model, bl_encoding *encoding,
                        bl_error *err);

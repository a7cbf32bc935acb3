/* A tuned model's weights, for people. */
#pragma once

#include "data/corpus.h"
#include "tuning/tune.h"

/* Writes coefficients.csv, in the units of the user's file, and gives the report's table of the
 * features that matter most, which the caller owns. */
bl_status bl_coefficients_write(const bl_tuned *tuned, const bl_corpus *corpus, const char *folder,
                                struct json_t **table, bl_error *err);

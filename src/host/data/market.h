/* Matrix Market files. */
#pragma once

#include "data/text.h"

typedef struct {
    int32_t row, column; /* from 0 */
    double value;        /* 1 in a pattern file */
    int64_t line;
} bl_market_entry;

/* The entries in the file's order, repeats included. In a symmetric file, each one off the diagonal
 * is followed by its mirror image. The zeros of an `array` file are left out. */
typedef struct {
    int64_t rows, columns, count;
    bl_market_entry *entries;
} bl_market;

/* Whether the text starts with the format's banner. */
bool bl_market_detect(bl_text text);

bl_status bl_market_parse(bl_pool *pool, bl_text text, bl_market *out, bl_error *err);

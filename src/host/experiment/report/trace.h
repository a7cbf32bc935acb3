/* Reads a trace.csv, ours or another program's, in memory that hardly grows with its length. */
#pragma once

#include "core/pool.h"

typedef struct {
    int columns;
    const char **names; /* empty for a column that has no name, or holds text */
    int64_t rows;
    double *values; /* row by row; NAN for an empty cell */
} bl_trace;

/* Keeps the first 512 rows, 256 of each further doubling, and the last. Which rows those are
 * depends on nothing else, so the traces of two seeds stay aligned. */
bl_status bl_trace_read(bl_pool *pool, const char *path, const bl_notes *notes, bl_trace *out,
                        bl_error *err);

/* -1 if there is no such column. */
int bl_trace_column(const bl_trace *trace, const char *name);

static inline double bl_trace_value(const bl_trace *trace, int64_t row, int column)
{
    return trace->values[row * trace->columns + column];
}

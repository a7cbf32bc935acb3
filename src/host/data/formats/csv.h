/* Delimited text: its records, and how a file lays them out. */
#pragma once

#include "data/growth.h"
#include "data/raw.h"

/* Set `pool`, `text` and `delimiter`, and leave the rest zero. A space stands for any blanks. */
typedef struct {
    bl_pool *pool;
    bl_text text;
    char delimiter;

    /* The record last taken: trimmed, unquoted, and valid until the next. */
    BL_ARRAY(bl_span) cells;
    int64_t filled; /* the cells up to the last that is not empty */
    bl_text place;  /* names the line where it starts, for messages */
    bl_text before; /* would take it again */

    BL_ARRAY(char) unquoted;
    bool ended, short_of_memory;
} bl_csv;

/* Takes the next record that is neither empty nor a comment. At the end `filled` is 0. */
bl_status bl_csv_next(bl_csv *csv, bl_error *err);

/* Cuts a line into trimmed cells where it lies, and gives their number; or -1 if they do not fit,
 * or its quotes need bl_csv_next. */
int64_t bl_csv_cut(char delimiter, bl_span line, bl_span *cells, int64_t room);

typedef struct {
    bl_text start; /* at the header, or else the first row */
    char delimiter;
    bool has_header, decimal_comma;
    int64_t width; /* without the empty columns that closing delimiters make */
} bl_csv_layout;

/* Judges from the first records. A column that `options` names marks the header. */
bl_status bl_csv_find_layout(bl_text text, const bl_read_options *options, bl_csv_layout *out,
                             bl_error *err);

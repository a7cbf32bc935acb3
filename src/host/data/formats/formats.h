/* The readers behind bl_raw_read, and what they share. */
#pragma once

#include "data/raw.h"

/* One file being read into `raw`, whose path is set. */
typedef struct {
    bl_pool *pool;
    const bl_read_options *options;
    bl_raw *raw;
    bl_error *err;
} bl_reading;

#define bl_reading_no_memory(reading) \
    bl_pool_fail((reading)->pool, (reading)->raw->path, (reading)->err)

bool bl_libsvm_detect(bl_text text);
bl_status bl_libsvm_read(const bl_reading *reading, bl_text text);
bl_status bl_market_read(const bl_reading *reading, bl_text text);
bl_status bl_table_read(const bl_reading *reading, bl_text text);

/* .npy and IDX. */
bool bl_array_detect(bl_bytes bytes);
bl_status bl_array_read(const bl_reading *reading, bl_bytes bytes);
/* `path` names the file that `bytes` came from. */
bl_status bl_array_read_labels(const bl_reading *reading, const char *path, bl_bytes bytes);
/* How many numbers an array holds in each row; 0 if it is damaged. */
int64_t bl_array_width(bl_bytes bytes);

/* Counts the words of text files as they come, in any order. */
typedef struct bl_documents bl_documents;
/* UTF-8, unless `latin1`. NULL if there is no memory. */
bl_documents *bl_documents_new(const bl_reading *reading, bool latin1);
bl_status bl_documents_add(bl_documents *documents, const char *name, bl_bytes bytes);
bl_status bl_documents_finish(bl_documents *documents);

/* Makes the columns of a table that is `width` wide, and gives them their roles. Those that may be
 * features are numbers until the reader finds otherwise. `names` may be NULL. */
bl_status bl_choose_columns(const bl_reading *reading, const bl_span *names, int64_t width);

/* Gives each number column its place, and the matrix its width. */
void bl_place_columns(bl_raw *raw);

/* Appends an empty column with text. A label column becomes the label. NULL if no memory. */
bl_raw_column *bl_add_column(const bl_reading *reading, const char *name, bl_role role);

/* These append a cell to a column with text. */
bl_status bl_add_cell(const bl_reading *reading, bl_raw_column *column, bl_span text);
bl_status bl_add_number_cell(const bl_reading *reading, bl_raw_column *column, double number);

/* After its last cell, gives a column's equal cells equal codes. */
bl_status bl_settle_cells(const bl_reading *reading, bl_raw_column *column);

/* Checks the result and derives what all formats have in common. */
bl_status bl_reading_finish(const bl_reading *reading);

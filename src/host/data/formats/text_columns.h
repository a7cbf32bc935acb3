/* A second look at the columns of a table that did not read as numbers. */
#pragma once

#include "data/formats/formats.h"

/* Many numbers that all have one unit are no categories. If the column holds those, it gets the
 * unit and the role of numbers, and must be read again. */
bl_status bl_find_unit(const bl_reading *reading, bl_raw_column *column);

/* A column of numbers with a few words in it has a fault, and must not pass for categories. */
bl_status bl_refuse_stray_words(const bl_reading *reading, const bl_raw_column *column);

/* Says why a cell of a number column is none. */
bl_status bl_fail_not_number(const bl_reading *reading, const bl_raw_column *column, int64_t row,
                             bl_span cell);

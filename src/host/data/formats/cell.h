/* What the text of one cell stands for. */
#pragma once

#include "data/text.h"

/* A number as people write it: 1e-3, 1,234.5 (1.234,5 with `decimal_comma`), $12, 12%, (12), 12-.
 * "inf" and "nan" are numbers. */
bool bl_cell_number(bl_span cell, bool decimal_comma, double *value);

/* A date with the year first, as days from 1970: 2024-03-01 or 2024/03/01, perhaps with a time of
 * day. What follows the seconds, such as a zone, is passed over. */
bool bl_cell_date(bl_span cell, double *days);

/* Whether the cell is empty, or one of the marks that stand for a missing number. */
bool bl_cell_is_missing(bl_span cell);

bool bl_cell_is_utf8(bl_span cell);

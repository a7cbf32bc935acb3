/* What the text of one cell stands for. */
#pragma once

#include "data/raw.h"

/* The part of bl_cell_number that a plain number with a decimal point never reaches. */
bool bl_cell_written_number(bl_span cell, bl_cell_style style, double *value);

/* A number as people write it: 1e-3, 1,234.5 (1.234,5 with decimal commas), $12, 12%, (12), 12-.
 * "inf" and "nan" are numbers. */
static inline bool bl_cell_number(bl_span cell, bl_cell_style style, double *value)
{
    return (!style.decimal_comma && bl_span_number(cell, value)) ||
           bl_cell_written_number(cell, style, value);
}

/* What goes with the cell's number, as in `12 kg` or `EUR 12`; empty if there is none. A time
 * such as 1:30 counts its last part, and has its form for a unit. */
bl_span bl_cell_unit(bl_span cell, bl_cell_style style, double *value);

/* A date as days from 1970: 2024-03-01, 2024/03/01, 1.3.2024, 1 Mar 2024 or March 1, 2024; or with
 * a known `order`, 01/03/2024. A time of day may follow; a zone after that is passed over. */
bool bl_cell_date(bl_span cell, bl_cell_style style, bl_date_order order, double *days);

/* Whether the cell is empty, or one of the marks that stand for a missing number. */
bool bl_cell_is_missing(bl_span cell, bl_cell_style style);

bool bl_cell_is_utf8(bl_span cell);

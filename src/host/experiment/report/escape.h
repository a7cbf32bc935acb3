/* Users' text, made safe for each place that it is written to. */
#pragma once

#include "core/pool.h"

#include <stdio.h>

/* Formats text for people: valid UTF-8, with a space for each control character. Never NULL: when
 * memory runs out it is empty, and the pool's `refused_bytes` tells. */
const char *bl_label(bl_pool *pool, const char *format, ...) BL_PRINTF(2, 3);

/* The label "first, second", or whichever of them is not empty. */
const char *bl_label_join(bl_pool *pool, const char *first, const char *second);

void bl_put_html(FILE *out, const char *text);
void bl_put_latex(FILE *out, const char *text);
/* As a quoted string, which gnuplot must then draw `noenhanced`. */
void bl_put_gnuplot(FILE *out, const char *text);
/* As one field. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
void bl_put_csv(FILE *out, const char *text);

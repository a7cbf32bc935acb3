/* A figure as a gnuplot script with its data, and gnuplot's drawing of them. */
#pragma once

#include "experiment/report/figure.h"

#include <stdio.h>

#define BL_SCRIPT_START "# To redraw: gnuplot -c "

/* NAME.dat, and NAME.gp, which reads it. */
void bl_gnuplot_data(FILE *out, const bl_figure *figure);
void bl_gnuplot_script(FILE *out, bl_pool *pool, const bl_figure *figure);

/* Writes those two into `folder` for each figure, then NAME.svg and NAME.pdf, and sets `svg`.
 * Trouble with gnuplot is only a note. */
bl_status bl_gnuplot_draw(bl_pool *pool, bl_figure *figures, const char *folder,
                          const bl_notes *notes, bl_error *err);

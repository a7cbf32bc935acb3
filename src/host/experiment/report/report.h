/* Tables, figures and a page, made from results on disk alone. */
#pragma once

#include "core/options.h"

/* The options of one entry of a config's `plots`. */
extern const bl_option_set bl_plot_options;

/* Refuses a bad `plots` list before any work. Accepts NULL. */
bl_status bl_plots_check(const bl_node *plots, bl_error *err);

typedef struct bl_report bl_report;

/* Reads results folders, and traces that other programs wrote. Slices of one sweep are joined, and
 * anything else is overlaid. `settings` is a config whose `title`, `notes`, `plots` and
 * `run.rank_by` replace the stored ones, or NULL. It and `notes` must outlive the report.
 * On failure `*out` is NULL. */
bl_status bl_report_open(const char *const *paths, int count, const bl_node *settings,
                         const bl_notes *notes, bl_report **out, bl_error *err);
void bl_report_free(bl_report *report);

/* Text for people, in UTF-8 and free of control characters. */
typedef struct {
    int64_t rows; /* the header included; 0: there is no such table */
    int columns;
    const char **cells; /* row by row */
    bool *numeric;      /* per column: align it to the right */
} bl_text_table;

/* A row for each solver's best setting on each problem, with the median over seeds. */
const bl_text_table *bl_report_results(const bl_report *report);
/* The slopes that `plots` asks for, beside the predicted ones. */
const bl_text_table *bl_report_slopes(const bl_report *report);

/* Writes report.html, the tables and figures/ into `folder`, which must exist. A figure that cannot
 * be drawn, as when there is no gnuplot, is a note and no failure. */
bl_status bl_report_write(bl_report *report, const char *folder, bl_error *err);

/* Removes the figures that reports have written into this folder, and it too if that is all. */
bl_status bl_figures_remove(const char *folder, bl_error *err);

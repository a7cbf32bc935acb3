/* What to draw: the entries of `plots`, or else a choice made from the results. */
#pragma once

#include "experiment/report/groups.h"

enum { BL_PLOT_METRICS = 4 };

typedef enum { BL_LOG_NONE, BL_LOG_X, BL_LOG_Y, BL_LOG_XY } bl_log_axes;
typedef enum { BL_SHOW_BEST, BL_SHOW_ALL } bl_shown_settings;

typedef struct {
    const char *x, *title, *x_label, *y_label, *split, *beneath;
    const bl_node *y, *only, *where, *slopes;
    int log, settings;
    double y_min, y_max;

    const char *metrics[BL_PLOT_METRICS]; /* the names in `y` */
    int metric_count;
    bool chosen; /* by us, so that it is no fault if there is nothing to draw */
} bl_plot;

bl_status bl_plots_of(const bl_groups *groups, bl_plot **plots, int64_t *count, bl_error *err);

/* Whether x is a number of a whole run, and no column of its trace. */
bl_status bl_plot_is_per_run(const bl_groups *groups, const bl_plot *plot, bool *out,
                             bl_error *err);

/* Whether `only` and `where` let the group in. */
bool bl_plot_admits(const bl_groups *groups, const bl_plot *plot, const bl_group *group);

/* Figures as numbers and text, before anything draws them. */
#pragma once

#include "experiment/report/plots.h"

/* A point that fell short is a lower bound. One that diverged has no y, unless it ends a curve. */
typedef enum { BL_MARK_PLAIN, BL_MARK_SHORT, BL_MARK_DIVERGED } bl_mark;

typedef struct {
    double x;
    bl_spread y;
    bl_mark mark;
} bl_figure_point;

typedef struct {
    const char *name;
    int colour, variant; /* the variant picks a dash pattern */
    bool bound;          /* drawn thin and grey, beneath the rest */
    bool diverged;       /* a curve that ends in a cross */
    bl_figure_point *points;
    int64_t count;
    double slope; /* fitted; NAN if there is none */
    const char *predicted;
} bl_series;

typedef struct {
    const char *label;
    bool log;
    double min, max;
    const char **names; /* of the places 0, 1, ... on an axis of categories */
    int64_t name_count;
} bl_axis;

typedef struct bl_figure {
    const bl_plot *plot;
    const char *name; /* of its files */
    const char *title, *caption;
    bool per_run;
    bl_axis x, y;
    bl_series *series;
    int count;
    const char *svg; /* once it is drawn */
    struct bl_figure *next;
} bl_figure;

/* Gives a list, which is NULL if there is nothing to draw. */
bl_status bl_figures_make(const bl_groups *groups, bl_figure **out, bl_error *err);

/* The parts of bl_figures_make. */

/* The median and range over the group's seeds, row by row of their traces. */
bl_status bl_series_curve(const bl_groups *groups, const bl_group *group, const char *x,
                          const char *y, bl_series *series, bl_error *err);

/* A point for each group, in order of x, and their slope. Adds categories to the figure's axis. */
bl_status bl_series_points(const bl_groups *groups, bl_group_list list, const char *y,
                           bl_figure *figure, bl_series *series, bl_error *err);

/* Chooses the scales and ranges, and ends each diverged curve where it leaves them. False if no
 * point can be shown. */
bool bl_figure_fit_axes(bl_figure *figure);

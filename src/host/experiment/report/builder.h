/* What splits.c, which deals a plot's runs into figures, shares with figure.c, which makes one. */
#pragma once

#include "experiment/report/figure.h"

typedef struct {
    const bl_groups *groups;
    bl_pool *pool;
    bl_figure *first, **end;

    const bl_plot *plot;
    bool per_run, best_only;
    const char *x_key; /* the swept key that moves a point along x */
    const char *split;
    const char *fixed[3]; /* those two, where there are such */
    const char **unnamed; /* the keys that the legend of the figure in hand leaves out */
} bl_figure_builder;

/* Whether item `i` is in an even selection of `most`, with both ends. */
static inline bool bl_is_picked(int64_t i, int64_t count, int64_t most)
{
    return count <= most || i == 0 ||
           i * (most - 1) / (count - 1) != (i - 1) * (most - 1) / (count - 1);
}

static inline int64_t bl_count_labels(bl_group_list list)
{
    int64_t count = 0;
    for (int64_t i = 0; i < list.count; i++)
        count += i == 0 || list.items[i]->solver != list.items[i - 1]->solver;
    return count;
}

/* Which groups share a line. */
bl_status bl_classify_lines(const bl_figure_builder *b, bl_group_list list, bl_classes *lines,
                            bl_error *err);

/* Adds a figure of the groups to the builder's list, unless it would be empty. */
bl_status bl_add_figure(bl_figure_builder *b, bl_group_list list, const char *subtitle,
                        bl_error *err);

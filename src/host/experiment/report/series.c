/* The numbers of one line in a figure. */
#include "experiment/report/escape.h"
#include "experiment/report/figure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool counts(const bl_group *group, const bl_result *run)
{
    return group->broken == group->count || !bl_result_broken(run);
}

/* One seed's x and y, row by row. */
typedef struct {
    int64_t rows;
    double (*points)[2];
} curve;

static bl_status copy_columns(bl_pool *pool, const bl_trace *trace, const char *const names[2],
                              curve *out, bl_error *err)
{
    *out = (curve){trace->rows, bl_pool_alloc(pool, trace->rows, sizeof *out->points)};
    if (!out->points)
        return bl_pool_fail(pool, "a figure", err);
    for (int axis = 0; axis < 2; axis++) {
        const int column = bl_trace_column(trace, names[axis]);
        for (int64_t row = 0; row < trace->rows; row++)
            out->points[row][axis] = column < 0 ? NAN : bl_trace_value(trace, row, column);
    }
    return BL_OK;
}

static bl_status read_curve(bl_pool *pool, bl_results *results, bl_result *run,
                            const char *const names[2], curve *out, bl_error *err)
{
    bl_pool scratch = {0};
    const bl_trace *trace;
    bl_status status = bl_result_trace(results, run, &scratch, &trace, err);
    if (status == BL_OK)
        status = copy_columns(pool, trace, names, out, err);
    bl_pool_clear(&scratch);
    return status;
}

/* A run that ended early keeps its last row, so that the median stays one of all the seeds. */
static bl_spread row_spread(const bl_groups *groups, const curve *curves, int64_t seeds,
                            int64_t row, int axis)
{
    int64_t count = 0;
    for (const curve *c = curves; c < curves + seeds; c++)
        if (c->rows > 0)
            groups->scratch[count++] = c->points[row < c->rows ? row : c->rows - 1][axis];
    return bl_spread_of(groups->scratch, count);
}

static bl_status merge_seeds(bl_pool *scratch, const bl_groups *groups, const bl_group *group,
                             const char *const names[2], bl_series *series, bl_error *err)
{
    curve *curves = BL_NEW(scratch, curve, group->count);
    if (!curves)
        return bl_pool_fail(scratch, "a figure", err);
    int64_t rows = 0;
    for (int64_t i = 0; i < group->count; i++) {
        if (counts(group, group->runs[i]))
            BL_TRY(read_curve(scratch, groups->results, group->runs[i], names, &curves[i], err));
        rows = curves[i].rows > rows ? curves[i].rows : rows;
    }
    series->points = BL_NEW(&groups->results->pool, bl_figure_point, rows);
    if (!series->points)
        return bl_pool_fail(&groups->results->pool, "a figure", err);
    for (int64_t row = 0; row < rows; row++) {
        const bl_figure_point point = {row_spread(groups, curves, group->count, row, 0).median,
                                       row_spread(groups, curves, group->count, row, 1)};
        if (isfinite(point.x) && isfinite(point.y.median))
            series->points[series->count++] = point;
    }
    return BL_OK;
}

bl_status bl_series_curve(const bl_groups *groups, const bl_group *group, const char *x,
                          const char *y, bl_series *series, bl_error *err)
{
    bl_pool *pool = &groups->results->pool, scratch = {0};
    const bl_status status =
        merge_seeds(&scratch, groups, group, (const char *[]){x, y}, series, err);
    bl_pool_clear(&scratch);
    BL_TRY(status);
    series->diverged = group->broken == group->count;
    if (series->diverged)
        series->name = bl_label(pool, "%s (%s)", series->name, group->runs[0]->status);
    else if (group->broken > 0)
        series->name = bl_label(pool, "%s (%lld of %lld diverged)", series->name,
                                (long long)group->broken, (long long)group->count);
    return BL_OK;
}

static double place_on_axis(const bl_groups *groups, const bl_group *group, bl_figure *figure)
{
    bl_axis *axis = &figure->x;
    const json_t *value = json_object_get(group->runs[0]->swept, figure->plot->x);
    if (!axis->names)
        return bl_group_spread(groups, group, figure->plot->x).median;
    if (!value)
        return NAN;
    const char *name = bl_json_label(&groups->results->pool, value, false);
    int64_t place = 0;
    while (place < axis->name_count && strcmp(axis->names[place], name) != 0)
        place++;
    if (place == axis->name_count)
        axis->names[axis->name_count++] = name;
    return (double)place;
}

static int by_x(const void *first, const void *second)
{
    const bl_figure_point *a = first, *b = second;
    return (a->x > b->x) - (a->x < b->x);
}

/* Least squares on the logarithms, of the plain points only. */
static double fitted_slope(const bl_series *series)
{
    double n = 0, mean_x = 0, mean_y = 0, xx = 0, xy = 0;
    for (const bl_figure_point *p = series->points; p < series->points + series->count; p++)
        if (p->mark == BL_MARK_PLAIN && p->x > 0 && p->y.median > 0) {
            const double x = log(p->x), y = log(p->y.median), dx = x - mean_x;
            n++;
            mean_x += dx / n;
            mean_y += (y - mean_y) / n;
            xx += dx * (x - mean_x);
            xy += dx * (y - mean_y);
        }
    return xx > 0 ? xy / xx : NAN;
}

bl_status bl_series_points(const bl_groups *groups, bl_group_list list, const char *y,
                           bl_figure *figure, bl_series *series, bl_error *err)
{
    series->points = BL_NEW(&groups->results->pool, bl_figure_point, list.count);
    if (!series->points)
        return bl_pool_fail(&groups->results->pool, "a figure", err);
    for (int64_t i = 0; i < list.count; i++) {
        const bl_group *group = list.items[i];
        bl_figure_point point = {place_on_axis(groups, group, figure),
                                 bl_group_spread(groups, group, y)};
        if (!series->bound && group->broken == group->count)
            point = (bl_figure_point){point.x, {NAN, NAN, NAN}, BL_MARK_DIVERGED};
        else if (!series->bound && (group->broken > 0 || bl_group_fell_short(groups, group, y)))
            point.mark = BL_MARK_SHORT;
        if (isfinite(point.x) && (point.mark == BL_MARK_DIVERGED || isfinite(point.y.median)))
            series->points[series->count++] = point;
    }
    qsort(series->points, (size_t)series->count, sizeof *series->points, by_x);
    if (figure->plot->slopes && !figure->x.names)
        series->slope = fitted_slope(series);
    return BL_OK;
}

/* The scales and ranges of a figure. */
#include "core/options.h"
#include "experiment/report/figure.h"

typedef struct {
    double min, max, least_positive;
} extent;

static const extent no_extent = {INFINITY, -INFINITY, INFINITY};

static void widen(extent *e, double value)
{
    /* Anything larger overflows in gnuplot's arithmetic. */
    if (!(fabs(value) < 1e300))
        return;
    e->min = fmin(e->min, value);
    e->max = fmax(e->max, value);
    if (value > 1e-300)
        e->least_positive = fmin(e->least_positive, value);
}

static bool spans(extent e, double ratio)
{
    return e.min >= 0 && e.max >= ratio * e.least_positive;
}

static void set_range(bl_axis *axis, extent e, bool logarithmic, double margin)
{
    axis->log = logarithmic && isfinite(e.least_positive) && !axis->names;
    const double min = axis->log ? log10(e.least_positive) : e.min;
    const double max = axis->log ? log10(e.max) : e.max;
    const bool flat = max - min <= 1e-9 * fabs(max);
    const double pad = flat ? (max != 0 && !axis->log ? 0.1 * fabs(max) : 1) : margin * (max - min);
    axis->min = axis->log ? pow(10, fmax(min - pad, -305)) : min - pad;
    axis->max = axis->log ? pow(10, fmin(max + pad, 305)) : max + pad;
}

static void end_inside(const bl_figure *figure, bl_series *series)
{
    int64_t count = 1;
    while (count < series->count && series->points[count].y.median <= figure->y.max &&
           series->points[count].y.median >= figure->y.min)
        count++;
    if (count < series->count) {
        /* Up to the frame, on the line towards the first point beyond it. */
        const bl_figure_point from = series->points[count - 1];
        bl_figure_point *to = &series->points[count++];
        const double edge = to->y.median > figure->y.max ? figure->y.max : figure->y.min;
        const double share = figure->y.log
                                 ? log(edge / from.y.median) / log(to->y.median / from.y.median)
                                 : (edge - from.y.median) / (to->y.median - from.y.median);
        *to = (bl_figure_point){from.x + fmin(fmax(share, 0), 1) * (to->x - from.x),
                                {edge, edge, edge}};
    }
    series->count = count;
    series->points[count - 1].x = fmax(series->points[count - 1].x, figure->x.min);
    series->points[count - 1].mark = BL_MARK_DIVERGED;
}

/* Diverged curves would flatten the others, so only their starts count, unless they are alone. */
static extent y_extent(const bl_figure *figure)
{
    bool any_sound = false;
    for (int s = 0; s < figure->count; s++)
        any_sound |= !figure->series[s].diverged;
    extent y = no_extent;
    for (const bl_series *s = figure->series; s < figure->series + figure->count; s++)
        for (int64_t i = 0; i < (s->diverged && any_sound ? 1 : s->count); i++) {
            if (figure->x.log && s->points[i].x <= 0 && !s->diverged)
                continue; /* it has no place on the axis */
            widen(&y, s->points[i].y.low);
            widen(&y, s->points[i].y.high);
        }
    return y;
}

/* Such as a solver that sends nothing, against the logarithm of floats sent. */
static void drop_unplaced_lines(bl_figure *figure)
{
    int kept = 0;
    for (const bl_series *s = figure->series; s < figure->series + figure->count; s++)
        if (!figure->x.log || s->diverged || s->points[s->count - 1].x > 0)
            figure->series[kept++] = *s;
    figure->count = kept;
}

static bool is_logarithmic(const bl_plot *plot, int axis, bool wide)
{
    return plot->log != BL_UNSET ? plot->log & axis : plot->slopes || wide;
}

bool bl_figure_fit_axes(bl_figure *figure)
{
    const bl_plot *plot = figure->plot;
    extent x = no_extent, ends = no_extent;
    for (const bl_series *s = figure->series; s < figure->series + figure->count; s++) {
        for (int64_t i = 0; i < s->count; i++)
            widen(&x, s->points[i].x);
        if (!s->diverged)
            widen(&ends, s->points[s->count - 1].x);
    }
    if (x.min > x.max)
        return false;

    const bool wide_x = figure->per_run ? x.min > 0 && spans(x, 20) : spans(ends, 100);
    set_range(&figure->x, x, is_logarithmic(plot, BL_LOG_X, wide_x),
              figure->x.names   ? 0.15
              : figure->per_run ? 0.05
                                : 0);
    drop_unplaced_lines(figure);
    const extent y = y_extent(figure);
    if (y.min > y.max)
        return false;
    set_range(&figure->y, y,
              is_logarithmic(plot, BL_LOG_Y, spans(y, 200)) &&
                  !(plot->y_min <= 0 || plot->y_max <= 0),
              0.05);
    if (!isnan(plot->y_min))
        figure->y.min = plot->y_min;
    if (!isnan(plot->y_max))
        figure->y.max = plot->y_max;
    for (int s = 0; s < figure->count; s++)
        if (figure->series[s].diverged)
            end_inside(figure, &figure->series[s]);
    return figure->y.min < figure->y.max;
}

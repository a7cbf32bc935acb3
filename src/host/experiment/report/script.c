#include "core/number.h"
#include "experiment/report/escape.h"
#include "experiment/report/gnuplot.h"

#include <math.h>
#include <string.h>

#define NUMBER(value) bl_format_rounded(value, 12).text

/* Sizes in points. Scaled to one column of a two-column paper, the type is 8 points. */
enum { WIDTH = 360, FRAME = 190, BELOW = 42, ROW = 15, STRIP = 8, LINE_LETTERS = 54, SAMPLE = 7 };

enum { LEGEND_TYPE = 11, SMALL_TYPE = 9 }; /* the latter where it saves rows */
enum { MARKS = 5 };                        /* on a curve */

/* Okabe and Ito's colours, which stay apart under the common kinds of colour blindness. Shapes
 * repeat at another period, and serve in greyscale too. */
static const char *const colours[] = {"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                                      "#E69F00", "#56B4E9", "#000000", "#882255"};
static const int shapes[] = {7, 5, 9, 13, 11, 15};
enum { COLOURS = sizeof colours / sizeof *colours, SHAPES = sizeof shapes / sizeof *shapes };

static const char *colour_of(const bl_series *series)
{
    return series->bound ? "#666666" : colours[series->colour % COLOURS];
}

static bool has_mark(const bl_series *series, bl_mark mark)
{
    for (int64_t i = 0; i < series->count; i++)
        if (series->points[i].mark == mark)
            return true;
    return false;
}

static bool has_band(const bl_series *series)
{
    for (int64_t i = 0; i < series->count; i++)
        if (series->points[i].y.low < series->points[i].y.high)
            return !series->diverged;
    return false;
}

static const char *legend_of(bl_pool *pool, const bl_series *series)
{
    if (isnan(series->slope))
        return series->name;
    return bl_label(pool, "%s: slope %s%s%s", series->name,
                    bl_format_rounded(series->slope, 3).text,
                    *series->predicted ? ", predicted " : "", series->predicted);
}

void bl_gnuplot_data(FILE *out, const bl_figure *figure)
{
    fputs("# x, median, least, greatest, mark (1: fell short, 2: diverged). A block per line.\n",
          out);
    for (const bl_series *s = figure->series; s < figure->series + figure->count; s++) {
        fprintf(out, "# %s\n", s->name);
        for (const bl_figure_point *p = s->points; p < s->points + s->count; p++)
            fprintf(out, "%s %s %s %s %d\n", NUMBER(p->x), NUMBER(p->y.median), NUMBER(p->y.low),
                    NUMBER(p->y.high), (int)p->mark);
        fputs("\n\n", out);
    }
}

static void put_text(FILE *out, const char *command, const char *text)
{
    fprintf(out, "%s ", command);
    bl_put_gnuplot(out, text);
    fputs(" noenhanced", out);
}

/* Each is placed by name: given only a spacing, gnuplot may start the ticks at the end of the axis
 * and still label them as whole powers. */
static void put_powers_of_ten(FILE *out, char name, const bl_axis *axis, int stride)
{
    fprintf(out, "set %ctics (", name);
    const int first = stride * (int)ceil(log10(axis->min) / stride);
    for (int power = first; power <= log10(axis->max); power += stride)
        fprintf(out, "%s\"10^{%d}\" 1e%d", power > first ? ", " : "", power, power);
    fputs(")\n", out);
}

static void put_scaled_tick(FILE *out, double value, int power)
{
    if (value == 0)
        fputs("\"0\" 0", out);
    else
        fprintf(out, "\"%s×10^{%d}\" %s", NUMBER(value / pow(10, power)), power, NUMBER(value));
}

/* Under two decades, powers of ten alone would leave the axis all but bare. Long numbers get fewer
 * ticks. */
static void put_close_ticks(FILE *out, char name, const bl_axis *axis)
{
    static const double many[] = {1, 2, 5, 0}, few[] = {1, 3, 0};
    const bool scaled = axis->max >= 1e5 || axis->min <= 1e-4;
    const double *steps = scaled && axis->max > 10 * axis->min ? few : many;
    fprintf(out, "set %ctics (", name);
    const char *separator = "";
    for (int power = (int)floor(log10(axis->min)); power <= log10(axis->max); power++)
        for (const double *step = steps; *step > 0; step++, separator = ", ") {
            fputs(separator, out);
            if (scaled)
                put_scaled_tick(out, *step * pow(10, power), power);
            else
                fputs(NUMBER(*step * pow(10, power)), out);
        }
    fputs(")\n", out);
}

/* All with one power of ten, where gnuplot would write 500000 beside 1x10^6. */
static void put_large_ticks(FILE *out, char name, const bl_axis *axis, double step)
{
    const int power = (int)floor(log10(axis->max)), first = (int)ceil(axis->min / step);
    fprintf(out, "set %ctics (", name);
    for (int i = first; i * step <= axis->max; i++) {
        fputs(i > first ? ", " : "", out);
        put_scaled_tick(out, i * step, power);
    }
    fputs(")\n", out);
}

static void put_axis(FILE *out, char name, const bl_axis *axis)
{
    put_text(out, name == 'x' ? "set xlabel" : "set ylabel", axis->label);
    fputc('\n', out);
    fprintf(out, "set %crange [%s:%s]\n", name, NUMBER(axis->min), NUMBER(axis->max));
    const double decades = axis->log ? log10(axis->max) - log10(axis->min) : 0;
    if (axis->log)
        fprintf(out, "set logscale %c\n", name);
    if (axis->names) {
        fprintf(out, "set %ctics noenhanced (", name);
        for (int64_t i = 0; i < axis->name_count; i++) {
            bl_put_gnuplot(out, axis->names[i]);
            fprintf(out, " %lld%s", (long long)i, i + 1 < axis->name_count ? ", " : ")\n");
        }
    } else if (decades >= 2) {
        put_powers_of_ten(out, name, axis, (int)ceil(decades / 8));
    } else if (decades >= 0.7) {
        put_close_ticks(out, name, axis);
    } else {
        const double rough = (axis->max - axis->min) / (name == 'x' ? 5 : 7);
        const double unit = pow(10, floor(log10(rough)));
        const double step = unit * (rough > 5 * unit ? 10 : rough > 2 * unit ? 5 : 2);
        if (axis->max >= 1e5 && axis->min >= -step && unit * 1e3 > axis->max)
            put_large_ticks(out, name, axis, step);
        else
            fprintf(out, "set %ctics nologscale %s\n", name, NUMBER(step));
    }
}

static int legend_rows(bl_pool *pool, const bl_figure *figure, int type)
{
    size_t longest = 0;
    for (int s = 0; s < figure->count; s++) {
        const size_t letters = strlen(legend_of(pool, &figure->series[s]));
        longest = letters > longest ? letters : longest;
    }
    const int letters = LINE_LETTERS * LEGEND_TYPE / type, entry = (int)longest + SAMPLE;
    const int columns = entry > letters ? 1 : letters / entry;
    return (figure->count + columns - 1) / columns;
}

/* Runs that diverged have no y, so their crosses stand above the frame, a row for each line. */
static int put_crosses(FILE *out, const bl_figure *figure)
{
    int rows = 0;
    for (const bl_series *s = figure->series; s < figure->series + figure->count; s++) {
        rows += figure->per_run && has_mark(s, BL_MARK_DIVERGED);
        for (const bl_figure_point *p = s->points; p < s->points + s->count; p++) {
            if (p->mark != BL_MARK_DIVERGED || (figure->x.log && p->x <= 0) ||
                (figure->y.log && p->y.median <= 0))
                continue;
            fprintf(out, "set label at first %s, %s %s front point pt 2 ps 1.2 lw 2 lc \"%s\"\n",
                    NUMBER(p->x), figure->per_run ? "graph" : "first",
                    NUMBER(figure->per_run ? 1 + (double)rows * STRIP / FRAME : p->y.median),
                    colour_of(s));
        }
    }
    if (rows > 0)
        fprintf(out, "set label \"diverged\" at graph -0.01, %s right textcolor \"#444444\"\n",
                NUMBER(1 + (rows + 1) * STRIP / 2.0 / FRAME));
    return rows;
}

static void put_layout(FILE *out, bl_pool *pool, const bl_figure *figure)
{
    const bool smaller =
        legend_rows(pool, figure, SMALL_TYPE) + 2 <= legend_rows(pool, figure, LEGEND_TYPE);
    const int type = smaller ? SMALL_TYPE : LEGEND_TYPE;
    const int crosses = put_crosses(out, figure), rows = legend_rows(pool, figure, type);
    const int bottom = rows * ROW * type / LEGEND_TYPE + 4 + BELOW;
    const int height = bottom + FRAME + crosses * STRIP + (*figure->title ? 26 : 10);
    /* The two terminals differ in their line heights and in the sizes of their marks. */
    fprintf(out,
            "if (ARG1 eq \"svg\") {\n"
            "    set terminal svg size %d, %d dynamic font \"Helvetica,12\" background \"white\"\n"
            "    set key spacing 0.88\n"
            "    set xtics offset 0, 0.35\n"
            "    set xlabel offset 0, 0.85\n"
            "} else {\n"
            "    set terminal pdfcairo size %d / 72.0, %d / 72.0 font \"Helvetica,12\" \\\n"
            "        fontscale 0.72 linewidth 1.7 pointscale 1.2\n"
            "    set key spacing 1.35 width 2\n"
            "}\n",
            WIDTH, height, WIDTH, height);
    fprintf(out, "set bmargin at screen %d.0 / %d\nset tmargin at screen %d.0 / %d\n", bottom,
            height, bottom + FRAME, height);
    fputs("set rmargin at screen 0.93\n", out);
    fprintf(out,
            "set key at screen 0.52, screen 0.005 center bottom vertical maxrows %d Left reverse "
            "samplen 2.5 font \",%d\" noenhanced\n",
            rows, type);
    if (*figure->title) {
        put_text(out, "set label", figure->title);
        fprintf(out, " at screen 0.55, 1 - 11.0 / %d center\n", height);
    }
}

/* The marks of a curve stand evenly along its part of the x axis, and out of step with those of the
 * other curves, however its rows are spaced. */
static void put_marks(FILE *out, const bl_figure *figure, int index, int shape)
{
    const bl_series *s = &figure->series[index];
    const bool log_x = figure->x.log;
    const bl_figure_point *p = s->points, *last = p + s->count - 1;
    while (log_x && p < last && p->x <= 0)
        p++;
    const double from = p->x, phase = (index + 0.5) / figure->count;
    fprintf(out, ", \\\n    data index %d using 1:(", index);
    for (int mark = 0; mark < MARKS; mark++) {
        const double share = (mark + phase) / MARKS;
        const double x =
            log_x ? from * pow(last->x / from, share) : from + share * (last->x - from);
        while (p < last && p->x < x)
            p++;
        fprintf(out, "%s$0 == %lld", mark ? " || " : "", (long long)(p - s->points));
    }
    fprintf(out, " ? $2 : NaN) with points pt %d ps 0.7 lc \"%s\" notitle", shape, colour_of(s));
}

static void put_line(FILE *out, bl_pool *pool, const bl_figure *figure, int index)
{
    const bl_series *s = &figure->series[index];
    const int shape = shapes[s->colour % SHAPES];
    fprintf(out, "    data index %d using 1:2 with %s lc \"%s\" dt %d ", index,
            s->bound ? "lines" : "linespoints", colour_of(s),
            1 + (s->variant + s->bound + s->colour / COLOURS) % 5);
    if (s->bound)
        fputs("lw 1.2", out);
    else
        fprintf(out, "lw 1.5 pt %d ps 0.7 pi %lld", shape,
                figure->per_run ? 1 : (long long)s->count + 1);
    put_text(out, " title", legend_of(pool, s));
    if (!figure->per_run)
        put_marks(out, figure, index, shape);
    if (has_mark(s, BL_MARK_SHORT))
        fprintf(out,
                ", \\\n    data index %d using 1:($5 == 1 ? $2 : NaN) with points pt %d ps 0.4 "
                "lc \"white\" notitle",
                index, shape);
}

void bl_gnuplot_script(FILE *out, bl_pool *pool, const bl_figure *figure)
{
    fprintf(out, BL_SCRIPT_START "%s.gp pdf > %s.pdf, and likewise for svg.\n", figure->name,
            figure->name);
    fprintf(out, "data = \"%s.dat\"\nset encoding utf8\n", figure->name);
    put_layout(out, pool, figure);
    fputs("set border 3 lw 0.8\nset tics nomirror out scale 0.6, 0.3\n"
          "set grid lc \"#e4e4e4\" dt 1 lw 0.6\nset clip two\n"
          "set style fill transparent solid 0.13 noborder\n",
          out);
    put_axis(out, 'x', &figure->x);
    put_axis(out, 'y', &figure->y);
    /* A band cannot reach down to 0 on a logarithmic axis. */
    fputs(figure->y.log
              ? "low(least, median) = least > 0 ? least : median > 0 ? median : NaN\nplot \\\n"
              : "low(least, median) = least\nplot \\\n",
          out);
    for (int s = 0; s < figure->count; s++)
        if (has_band(&figure->series[s]))
            fprintf(out, "    data index %d using %s lc \"%s\" notitle, \\\n", s,
                    figure->per_run ? "1:2:(low($3, $2)):4 with yerrorbars pt 0"
                                    : "1:(low($3, $2)):4 with filledcurves",
                    colour_of(&figure->series[s]));
    int left = figure->count;
    for (int bounds = 0; bounds <= 1; bounds++)
        for (int s = 0; s < figure->count; s++)
            if (figure->series[s].bound == bounds) {
                put_line(out, pool, figure, s);
                fputs(--left ? ", \\\n" : "\n", out);
            }
}

/* Finds columns that give the label away, as one that the label was computed from does. */
#include "data/encoding/parts.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 20, ROWS_A_GROUP = 4, GLANCE_ROWS = 256 };

/* A column or the label: numbers, or else codes of `groups` kinds. */
typedef struct {
    const double *numbers;
    int64_t stride;
    const int32_t *codes;
    int64_t groups;
    bl_subset rows;
} variable;

static double value_at(const variable *v, int64_t i)
{
    const int64_t row = bl_subset_row(v->rows, i);
    if (v->codes)
        return v->codes[row];
    return v->numbers ? v->numbers[row * v->stride] : NAN;
}

typedef struct {
    double low, high;
} range;

static int compare_ranges(const void *a, const void *b)
{
    const double left = ((const range *)a)->low, right = ((const range *)b)->low;
    return (left > right) - (left < right);
}

/* The range of `values` within each group that has any, and how many of those there are. */
static int64_t find_ranges(const variable *groups, const variable *values, int64_t step,
                           range *ranges)
{
    for (int64_t g = 0; g < groups->groups; g++)
        ranges[g] = (range){INFINITY, -INFINITY};
    for (int64_t i = 0; i < groups->rows.count; i += step) {
        range *r = &ranges[(int64_t)value_at(groups, i)];
        *r = (range){fmin(r->low, value_at(values, i)), fmax(r->high, value_at(values, i))};
    }
    int64_t count = 0;
    for (int64_t g = 0; g < groups->groups; g++)
        if (ranges[g].low <= ranges[g].high)
            ranges[count++] = ranges[g];
    return count;
}

/* Whether each group has one code of `values`, or a range of its numbers to itself. */
static bool groups_decide(const variable *groups, const variable *values, int64_t step,
                          range *ranges)
{
    if (!groups->codes || groups->groups * ROWS_A_GROUP > groups->rows.count)
        return false;
    const int64_t count = find_ranges(groups, values, step, ranges);
    qsort(ranges, (size_t)count, sizeof *ranges, compare_ranges);
    for (int64_t g = 0; g < count; g++)
        if (values->codes ? ranges[g].low < ranges[g].high
                          : g > 0 && ranges[g].low <= ranges[g - 1].high)
            return false;
    return true;
}

static bool on_a_line(const variable *x, const variable *y, int64_t step)
{
    double n = 0, mean_x = 0, mean_y = 0, xx = 0, yy = 0, xy = 0;
    for (int64_t i = 0; i < x->rows.count; i += step) {
        const double dx = value_at(x, i) - mean_x, dy = value_at(y, i) - mean_y;
        if (isnan(dx))
            continue;
        n++;
        mean_x += dx / n;
        mean_y += dy / n;
        xx += dx * dx * (n - 1) / n;
        yy += dy * dy * (n - 1) / n;
        xy += dx * dy * (n - 1) / n;
    }
    return n >= FEWEST_ROWS && xy * xy > 0.9999 * xx * yy;
}

/* Looks at every `step`-th row. */
static bool gives_away(const variable *column, const variable *label, int64_t step, range *ranges)
{
    if (!column->codes && !label->codes)
        return on_a_line(column, label, step);
    return groups_decide(column, label, step, ranges) || groups_decide(label, column, step, ranges);
}

bl_status bl_find_leaks(const bl_coding *coding, const bl_dataset *labels, bl_encoding *encoding)
{
    const bl_raw *raw = coding->raw;
    const int64_t rows = coding->rows.count;
    if (rows < FEWEST_ROWS)
        return BL_OK;
    range *ranges = BL_NEW(coding->scratch, range, rows / ROWS_A_GROUP);
    if (!ranges)
        return bl_coding_no_memory(coding);
    const variable label = {labels->targets, 1, labels->labels, labels->classes, {.count = rows}};
    for (int64_t c = 0; c < encoding->column_count; c++) {
        const bl_raw_column *source = &raw->columns[c];
        bl_column *column = &encoding->columns[c];
        variable v = {.rows = coding->rows};
        if (column->role == BL_ROLE_NUMBER) {
            v.numbers = raw->matrix.values + source->place;
            v.stride = raw->matrix.features;
        } else if (column->role == BL_ROLE_CATEGORY) {
            v.codes = source->codes.items;
            v.groups = bl_dictionary_size(&source->texts);
        } else {
            continue;
        }
        /* A glance clears most columns. */
        column->gives_label_away = gives_away(&v, &label, rows / GLANCE_ROWS + 1, ranges) &&
                                   gives_away(&v, &label, 1, ranges);
    }
    return BL_OK;
}

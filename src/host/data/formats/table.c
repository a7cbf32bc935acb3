/* The rows of a delimited text file. */
#include "data/formats/cell.h"
#include "data/formats/csv.h"
#include "data/formats/text_columns.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>

enum {
    BATCH_CELLS = 1 << 16,
    APART = 64,       /* spare cells, which keep the threads off each other's cache lines */
    SHORT_COUNT = 4,  /* digits; pixels and flags skip the general parser */
    TRIAL_ROWS = 200, /* read first, to find most text columns before the whole file is */
};

/* A line that the threads have read ahead. */
typedef struct {
    bl_span text;
    bool plain; /* it is a whole row, with nothing to learn or to refuse */
} line_ahead;

typedef struct {
    const bl_reading *reading;
    bl_csv csv;
    BL_ARRAY(double) numbers;
    BL_ARRAY(int64_t) places, texts; /* the columns of numbers, and those whose text is kept */
    line_ahead *lines;
    bl_span *line_texts; /* by line: its cells of the `texts` columns */
    bl_span *thread_cells;
    bool again; /* this pass has learnt what a column holds too late for its earlier rows */
} table;

/* NAN if the cell is missing. */
static inline bool read_number(bl_span cell, bl_cell_style style, double *value)
{
    int64_t count;
    if (bl_span_size(cell) <= SHORT_COUNT && bl_span_count(cell, &count)) {
        *value = (double)count;
        return true;
    }
    if (bl_cell_number(cell, style, value))
        return !isinf(*value);
    *value = NAN;
    return bl_cell_is_missing(cell, style);
}

/* 01/03/2024. The first that can be read in one way only settles its column's order. */
static bool read_ordered_date(table *t, bl_raw_column *column, bl_span cell, double *days)
{
    const bl_cell_style style = t->reading->raw->style;
    if (column->date_order == BL_ORDER_UNKNOWN) {
        const bool by_day = bl_cell_date(cell, style, BL_DAY_FIRST, days),
                   by_month = bl_cell_date(cell, style, BL_MONTH_FIRST, days);
        if (by_day && by_month && !column->doubtful_date)
            column->doubtful_date = t->reading->raw->lines.count;
        if (by_day == by_month)
            return by_day;
        column->date_order = by_day ? BL_DAY_FIRST : BL_MONTH_FIRST;
        t->again = true;
    }
    return bl_cell_date(cell, style, column->date_order, days);
}

/* A number with the column's unit, or a date in its order. */
static bool read_quantity(const bl_raw_column *column, bl_span cell, bl_cell_style style,
                          double *value)
{
    if (column->unit)
        return bl_span_equal(bl_cell_unit(cell, style, value), bl_span_of(column->unit));
    return column->has_dates && (bl_cell_date(cell, style, column->date_order, value) ||
                                 bl_cell_date(cell, style, BL_ORDER_UNKNOWN, value));
}

static inline bool read_cell(const table *t, int64_t place, const bl_span *cells, double *value)
{
    const bl_raw *raw = t->reading->raw;
    const int64_t c = t->places.items[place];
    return read_number(cells[c], raw->style, value) ||
           read_quantity(&raw->columns[c], cells[c], raw->style, value);
}

static bl_status read_row(table *t)
{
    const bl_reading *reading = t->reading;
    bl_raw *raw = reading->raw;
    const bl_csv *csv = &t->csv;
    if (csv->filled > raw->column_count || csv->cells.count < raw->column_count)
        return bl_text_fail(&csv->place, reading->err,
                            "too %s fields: %" PRId64 " where the %s has %" PRId64,
                            csv->filled > raw->column_count ? "many" : "few", csv->cells.count,
                            raw->has_header ? "header" : "first row", raw->column_count);
    if (!BL_PUSH(reading->pool, raw->lines, csv->place.line))
        return bl_reading_no_memory(reading);
    double *numbers = t->numbers.items + t->numbers.count;
    t->numbers.count += raw->matrix.features;
    for (const int64_t *c = t->texts.items; c < t->texts.items + t->texts.count; c++)
        BL_TRY(bl_add_cell(reading, &raw->columns[*c], csv->cells.items[*c]));
    for (int64_t place = 0; place < t->places.count; place++) {
        if (read_cell(t, place, csv->cells.items, &numbers[place]))
            continue;
        const bl_span cell = csv->cells.items[t->places.items[place]];
        bl_raw_column *column = &raw->columns[t->places.items[place]];
        column->has_dates =
            !column->unit && (bl_cell_date(cell, raw->style, BL_ORDER_UNKNOWN, &numbers[place]) ||
                              read_ordered_date(t, column, cell, &numbers[place]));
        if (column->has_dates)
            continue;
        if (reading->options->like)
            return bl_fail_not_number(reading, column, raw->lines.count - 1, cell);
        column->role = BL_ROLE_CATEGORY;
        t->again = true;
    }
    return BL_OK;
}

static int64_t batch_lines(const bl_raw *raw)
{
    return 1 + BATCH_CELLS / raw->column_count;
}

/* Leaves whatever may be a comment, an empty row or a fault to read_row. */
static bool read_ahead(const table *t, int64_t i, bl_span *cells, double *numbers)
{
    const int64_t width = t->reading->raw->column_count;
    const bl_span line = t->lines[i].text;
    int64_t count = bl_csv_cut(t->csv.delimiter, line, cells, width + 1);
    if (count < width)
        return false;
    while (count > 0 && !bl_span_size(cells[count - 1]))
        count--;
    if (count == 0 || count > width || *line.first == '#')
        return false;
    for (int64_t k = 0; k < t->texts.count; k++)
        t->line_texts[i * t->texts.count + k] = cells[t->texts.items[k]];
    int64_t place = 0;
    while (place < t->places.count && read_cell(t, place, cells, &numbers[place]))
        place++;
    return place == t->places.count;
}

/* Takes a line whose numbers are `numbers`, which lie at their place or beyond. */
static bl_status take_plain_line(table *t, int64_t i, const double *numbers)
{
    const bl_reading *reading = t->reading;
    bl_raw *raw = reading->raw;
    bl_text *text = &t->csv.text;
    text->rest.first = t->lines[i + 1].text.first;
    if (!BL_PUSH(reading->pool, raw->lines, ++text->line))
        return bl_reading_no_memory(reading);
    if (numbers != t->numbers.items + t->numbers.count)
        memmove(t->numbers.items + t->numbers.count, numbers,
                (size_t)t->places.count * sizeof *numbers);
    t->numbers.count += t->places.count;
    for (int64_t k = 0; k < t->texts.count; k++)
        BL_TRY(bl_add_cell(reading, &raw->columns[t->texts.items[k]],
                           t->line_texts[i * t->texts.count + k]));
    return BL_OK;
}

/* The threads cut the next lines and read their numbers. Their texts are then taken in order. */
static bl_status read_batch(table *t, int64_t most)
{
    const bl_raw *raw = t->reading->raw;
    int64_t count = 0;
    bl_text ahead = t->csv.text;
    while (count < most && count < batch_lines(raw) && bl_text_line(&ahead, &t->lines[count].text))
        count++;
    t->lines[count].text.first = ahead.rest.first;
    if (!BL_RESERVE(t->reading->pool, t->numbers, count * t->places.count + 1))
        return bl_reading_no_memory(t->reading);
    double *numbers = t->numbers.items + t->numbers.count;
#pragma omp parallel for if (count == batch_lines(raw))
    for (int64_t i = 0; i < count; i++)
        t->lines[i].plain =
            read_ahead(t, i, t->thread_cells + omp_get_thread_num() * (raw->column_count + APART),
                       numbers + i * t->places.count);
    for (int64_t i = 0; i < count; i++) {
        if (t->lines[i].text.first != t->csv.text.rest.first)
            continue; /* bl_csv_next has taken it with an earlier one */
        if (t->lines[i].plain) {
            BL_TRY(take_plain_line(t, i, numbers + i * t->places.count));
            continue;
        }
        BL_TRY(bl_csv_next(&t->csv, t->reading->err));
        if (t->csv.filled)
            BL_TRY(read_row(t));
    }
    return BL_OK;
}

static bl_status read_rows(table *t, bl_text start, int64_t most)
{
    bl_raw *raw = t->reading->raw;
    t->places.count = t->texts.count = 0;
    for (int64_t c = 0; c < raw->column_count; c++) {
        bl_raw_column *column = &raw->columns[c];
        column->has_text |= column->role == BL_ROLE_CATEGORY;
        column->codes.count = 0;
        if ((column->has_text && !BL_PUSH(t->reading->pool, t->texts, c)) ||
            (column->role == BL_ROLE_NUMBER && !BL_PUSH(t->reading->pool, t->places, c)))
            return bl_reading_no_memory(t->reading);
    }
    bl_place_columns(raw);
    t->csv.text = start;
    t->again = false;
    t->numbers.count = raw->lines.count = 0;
    while (raw->lines.count < most && bl_span_size(t->csv.text.rest) > 0)
        BL_TRY(read_batch(t, most - raw->lines.count));
    raw->matrix.rows = raw->lines.count;
    raw->matrix.values = t->numbers.items;
    return BL_OK;
}

static bl_status read_header(table *t, const bl_csv_layout *layout)
{
    if (!layout->has_header)
        return bl_choose_columns(t->reading, NULL, layout->width);
    BL_TRY(bl_csv_next(&t->csv, t->reading->err));
    bl_span *names = t->csv.cells.items;
    /* NumPy writes its header as a comment. */
    if (bl_span_size(names[0]) > 2 && memcmp(names[0].first, "# ", 2) == 0)
        names[0].first += 2;
    return bl_choose_columns(t->reading, names, layout->width);
}

static const char *describe(bl_pool *pool, const bl_csv_layout *layout)
{
    static const char delimiters[] = "\t;|, ";
    static const char *const names[] = {"tabs", "semicolons", "bars", "commas", "blanks"};
    return bl_pool_printf(pool, "table with %s, %s line %" PRId64,
                          names[strchr(delimiters, layout->delimiter) - delimiters],
                          layout->has_header ? "header on" : "no header, from",
                          layout->start.line + 1);
}

bl_status bl_table_read(const bl_reading *reading, bl_text text)
{
    bl_raw *raw = reading->raw;
    bl_csv_layout layout;
    BL_TRY(bl_csv_find_layout(text, reading->options, &layout, reading->err));
    raw->style.decimal_comma = layout.decimal_comma;
    raw->format = describe(reading->pool, &layout);
    if (!raw->format)
        return bl_reading_no_memory(reading);
    table t = {reading,
               {.pool = reading->pool, .text = layout.start, .delimiter = layout.delimiter}};
    BL_TRY(read_header(&t, &layout));
    t.lines = BL_NEW(reading->pool, line_ahead, batch_lines(raw) + 1);
    t.line_texts = BL_NEW(reading->pool, bl_span, batch_lines(raw) * raw->column_count);
    t.thread_cells =
        BL_NEW(reading->pool, bl_span, omp_get_max_threads() * (raw->column_count + APART));
    if (!t.lines || !t.line_texts || !t.thread_cells)
        return bl_reading_no_memory(reading);
    const bl_text start = t.csv.text;
    BL_TRY(read_rows(&t, start, TRIAL_ROWS));
    do {
        BL_TRY(read_rows(&t, start, INT64_MAX));
        const bool complete = !t.again && !reading->options->like && raw->style.lenient;
        for (int64_t c = 0; complete && c < raw->column_count; c++)
            if (raw->columns[c].role == BL_ROLE_CATEGORY) {
                BL_TRY(bl_find_unit(reading, &raw->columns[c]));
                t.again |= raw->columns[c].role == BL_ROLE_NUMBER;
            }
    } while (t.again);
    for (const bl_raw_column *column = raw->columns; column < raw->columns + raw->column_count;
         column++)
        if (column->role == BL_ROLE_NUMBER && column->doubtful_date &&
            column->date_order == BL_ORDER_UNKNOWN)
            return bl_raw_fail(raw, column->doubtful_date - 1, reading->err,
                               "the dates in `%s` may start with the day or the month; write them "
                               "as 2024-03-01, or drop the column",
                               column->name);
    for (int64_t c = 0; c < raw->column_count && !reading->options->like; c++)
        if (raw->columns[c].role == BL_ROLE_CATEGORY || raw->columns[c].role == BL_ROLE_LABEL)
            BL_TRY(bl_refuse_stray_words(reading, &raw->columns[c]));
    return BL_OK;
}

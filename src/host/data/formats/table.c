/* The rows of a delimited text file. */
#include "data/formats/cell.h"
#include "data/formats/csv.h"
#include "data/formats/formats.h"

#include <inttypes.h>
#include <math.h>

enum {
    SHORT_COUNT = 4,    /* digits; pixels and flags skip the general parser */
    TRIAL_ROWS = 200,   /* read first, to find most text columns before the whole file is */
    FEW_CATEGORIES = 16 /* so many distinct numbers beside words may be codes: 1, 2, 3+ */
};

typedef struct {
    const bl_reading *reading;
    bl_csv csv;
    BL_ARRAY(double) numbers;
    BL_ARRAY(int64_t) places, texts; /* the columns of numbers, and those whose text is kept */
    bool again; /* this pass has learnt what a column holds too late for its earlier rows */
} table;

static bl_status fail_not_number(const bl_reading *reading, const bl_raw_column *column,
                                 int64_t row, bl_span cell)
{
    const bool comma = reading->raw->decimal_comma;
    double value;
    const char *cause = "is not a number; correct it, empty the cell or drop the column";
    if (bl_cell_number(cell, comma, &value))
        cause = "is not a finite number";
    else if (bl_cell_number(cell, !comma, &value))
        cause = comma ? "has a decimal point, and the rest of the file decimal commas"
                      : "has a decimal comma, and the rest of the file decimal points";
    return bl_raw_fail(reading->raw, row, reading->err, "`%.*s` in the number column `%s` %s",
                       BL_SHOW(cell), column->name, cause);
}

/* NAN if the cell is missing. */
static inline bool read_number(bl_span cell, bool decimal_comma, double *value)
{
    int64_t count;
    if (bl_span_size(cell) <= SHORT_COUNT && bl_span_count(cell, &count)) {
        *value = (double)count;
        return true;
    }
    if (bl_cell_number(cell, decimal_comma, value))
        return !isinf(*value);
    *value = NAN;
    return bl_cell_is_missing(cell);
}

/* 01/03/2024. The first that can be read in one way only settles its column's order. */
static bool read_ordered_date(table *t, bl_raw_column *column, bl_span cell, double *days)
{
    if (column->date_order == BL_ORDER_UNKNOWN) {
        const bool by_day = bl_cell_date(cell, BL_DAY_FIRST, days),
                   by_month = bl_cell_date(cell, BL_MONTH_FIRST, days);
        if (by_day && by_month && !column->doubtful_date)
            column->doubtful_date = t->reading->raw->lines.count;
        if (by_day == by_month)
            return by_day;
        column->date_order = by_day ? BL_DAY_FIRST : BL_MONTH_FIRST;
        t->again = true;
    }
    return bl_cell_date(cell, column->date_order, days);
}

/* A number with the column's unit, or a date. */
static bool read_quantity(table *t, bl_raw_column *column, bl_span cell, double *value)
{
    if (column->unit)
        return bl_span_equal(bl_cell_unit(cell, t->reading->raw->decimal_comma, value),
                             bl_span_of(column->unit));
    column->has_dates =
        bl_cell_date(cell, BL_ORDER_UNKNOWN, value) || read_ordered_date(t, column, cell, value);
    return column->has_dates;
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
    if (!BL_PUSH(reading->pool, raw->lines, csv->place.line) ||
        !BL_RESERVE(reading->pool, t->numbers, raw->matrix.features + 1))
        return bl_reading_no_memory(reading);
    double *numbers = t->numbers.items + t->numbers.count;
    t->numbers.count += raw->matrix.features;
    for (const int64_t *c = t->texts.items; c < t->texts.items + t->texts.count; c++)
        BL_TRY(bl_add_cell(reading, &raw->columns[*c], csv->cells.items[*c]));
    for (int64_t place = 0; place < t->places.count; place++) {
        const bl_span cell = csv->cells.items[t->places.items[place]];
        if (read_number(cell, raw->decimal_comma, &numbers[place]))
            continue;
        bl_raw_column *column = &raw->columns[t->places.items[place]];
        if (read_quantity(t, column, cell, &numbers[place]))
            continue;
        if (reading->options->like)
            return fail_not_number(reading, column, raw->lines.count - 1, cell);
        column->role = BL_ROLE_CATEGORY;
        t->again = true;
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
    while (raw->lines.count < most) {
        BL_TRY(bl_csv_next(&t->csv, t->reading->err));
        if (!t->csv.filled)
            break;
        BL_TRY(read_row(t));
    }
    raw->matrix.rows = raw->lines.count;
    raw->matrix.values = t->numbers.items;
    return BL_OK;
}

typedef enum { NUMBER, WORD, MISREAD, MISSING, CELL_KINDS } cell_kind;

static cell_kind kind_of(bl_span cell, bool decimal_comma)
{
    double value;
    if (read_number(cell, decimal_comma, &value))
        return isnan(value) ? MISSING : NUMBER;
    if (bl_cell_date(cell, BL_ORDER_UNKNOWN, &value))
        return NUMBER;
    return bl_cell_number(cell, false, &value) || bl_cell_number(cell, true, &value) ? MISREAD
                                                                                     : WORD;
}

/* A column of numbers with a few words in it has a fault, and must not pass for categories. */
static bl_status refuse_stray_words(const bl_reading *reading, const bl_raw_column *column)
{
    const bl_raw *raw = reading->raw;
    uint8_t *kinds = BL_NEW(reading->pool, uint8_t, bl_dictionary_size(&column->texts));
    if (!kinds)
        return bl_reading_no_memory(reading);
    int64_t distinct[CELL_KINDS] = {0}, cells[CELL_KINDS] = {0}, stray = -1;
    const int64_t texts = bl_dictionary_size(&column->texts);
#pragma omp parallel for reduction(+ : distinct) if (texts > BL_MANY_CELLS)
    for (int64_t code = 0; code < texts; code++) {
        kinds[code] = kind_of(bl_dictionary_text(&column->texts, code), raw->decimal_comma);
        distinct[kinds[code]]++;
    }
    for (int64_t i = raw->matrix.rows - 1; i >= 0; i--) {
        const cell_kind kind = kinds[column->codes.items[i]];
        cells[kind]++;
        stray = kind == WORD || kind == MISREAD ? i : stray;
    }
    bl_pool_drop(reading->pool, kinds);
    const bool measured = distinct[NUMBER] > FEW_CATEGORIES &&
                          (distinct[WORD] <= 3 || cells[NUMBER] >= 9 * cells[WORD]);
    const bool lone_word = cells[WORD] == 1 && cells[NUMBER] >= 2;
    if (stray >= 0 && (!cells[WORD] || measured || lone_word))
        return fail_not_number(reading, column, stray, bl_span_of(bl_raw_cell(column, stray)));
    return BL_OK;
}

/* Many numbers that all have one unit are no categories, and are read again as numbers. */
static bl_status find_unit(table *t, bl_raw_column *column)
{
    const bl_dictionary *texts = &column->texts;
    if (column->role != BL_ROLE_CATEGORY || column->unit ||
        bl_dictionary_size(texts) <= FEW_CATEGORIES)
        return BL_OK;
    bl_span unit = {0};
    for (int64_t code = 0; code < bl_dictionary_size(texts); code++) {
        const bl_span text = bl_dictionary_text(texts, code);
        double value;
        if (bl_cell_is_missing(text))
            continue;
        const bl_span own = bl_cell_unit(text, t->reading->raw->decimal_comma, &value);
        if (!bl_span_size(own) || (unit.first && !bl_span_equal(own, unit)))
            return BL_OK;
        unit = own;
    }
    if (!unit.first)
        return BL_OK;
    column->role = BL_ROLE_NUMBER;
    column->unit = bl_pool_printf(t->reading->pool, "%s", unit.first);
    t->again = true;
    return column->unit ? BL_OK : bl_reading_no_memory(t->reading);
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
    raw->decimal_comma = layout.decimal_comma;
    raw->format = describe(reading->pool, &layout);
    if (!raw->format)
        return bl_reading_no_memory(reading);
    table t = {reading,
               {.pool = reading->pool, .text = layout.start, .delimiter = layout.delimiter}};
    BL_TRY(read_header(&t, &layout));
    const bl_text start = t.csv.text;
    BL_TRY(read_rows(&t, start, TRIAL_ROWS));
    do {
        BL_TRY(read_rows(&t, start, INT64_MAX));
        const bool complete = !t.again && !reading->options->like;
        for (int64_t c = 0; complete && c < raw->column_count; c++)
            BL_TRY(find_unit(&t, &raw->columns[c]));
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
            BL_TRY(refuse_stray_words(reading, &raw->columns[c]));
    return BL_OK;
}

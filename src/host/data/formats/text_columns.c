#include "data/formats/text_columns.h"

#include "data/formats/cell.h"

#include <math.h>

enum { FEW_CATEGORIES = 16 }; /* so many distinct numbers beside words may be codes: 1, 2, 3+ */

static bl_cell_style with_other_mark(bl_cell_style style)
{
    return (bl_cell_style){!style.decimal_comma, style.lenient};
}

bl_status bl_fail_not_number(const bl_reading *reading, const bl_raw_column *column, int64_t row,
                             bl_span cell)
{
    const bl_cell_style style = reading->raw->style;
    double value;
    const char *cause = "is not a number; correct it, empty the cell or drop the column";
    if (bl_cell_number(cell, style, &value))
        cause = "is not a finite number";
    else if (bl_cell_number(cell, with_other_mark(style), &value))
        cause = style.decimal_comma
                    ? "has a decimal point, and the rest of the file decimal commas"
                    : "has a decimal comma, and the rest of the file decimal points";
    return bl_raw_fail(reading->raw, row, reading->err, "`%.*s` in the number column `%s` %s",
                       BL_SHOW(cell), column->name, cause);
}

typedef enum { NUMBER, WORD, MISREAD, MISSING, CELL_KINDS } cell_kind;

static cell_kind kind_of(bl_span cell, bl_cell_style style)
{
    double value;
    if (bl_cell_number(cell, style, &value))
        return isnan(value) ? MISSING : isinf(value) ? MISREAD : NUMBER;
    if (bl_cell_is_missing(cell, style))
        return MISSING;
    if (bl_cell_date(cell, style, BL_ORDER_UNKNOWN, &value))
        return NUMBER;
    return bl_cell_number(cell, with_other_mark(style), &value) ? MISREAD : WORD;
}

bl_status bl_refuse_stray_words(const bl_reading *reading, const bl_raw_column *column)
{
    const bl_raw *raw = reading->raw;
    uint8_t *kinds = BL_NEW(reading->pool, uint8_t, bl_dictionary_size(&column->texts));
    if (!kinds)
        return bl_reading_no_memory(reading);
    int64_t distinct[CELL_KINDS] = {0}, cells[CELL_KINDS] = {0}, stray = -1;
    const int64_t texts = bl_dictionary_size(&column->texts);
#pragma omp parallel for reduction(+ : distinct) if (texts > BL_MANY_CELLS)
    for (int64_t code = 0; code < texts; code++) {
        kinds[code] = kind_of(bl_dictionary_text(&column->texts, code), raw->style);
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
        return bl_fail_not_number(reading, column, stray, bl_span_of(bl_raw_cell(column, stray)));
    return BL_OK;
}

bl_status bl_find_unit(const bl_reading *reading, bl_raw_column *column)
{
    const bl_dictionary *texts = &column->texts;
    if (column->unit || bl_dictionary_size(texts) <= FEW_CATEGORIES)
        return BL_OK;
    bl_span unit = {0};
    for (int64_t code = 0; code < bl_dictionary_size(texts); code++) {
        const bl_span text = bl_dictionary_text(texts, code);
        double value;
        if (bl_cell_is_missing(text, reading->raw->style))
            continue;
        const bl_span own = bl_cell_unit(text, reading->raw->style, &value);
        if (!bl_span_size(own) || (unit.first && !bl_span_equal(own, unit)))
            return BL_OK;
        unit = own;
    }
    if (!unit.first)
        return BL_OK;
    column->role = BL_ROLE_NUMBER;
    column->unit = bl_pool_printf(reading->pool, "%.*s", (int)bl_span_size(unit), unit.first);
    return column->unit ? BL_OK : bl_reading_no_memory(reading);
}

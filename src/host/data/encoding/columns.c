/* Fits a table's columns: scales for numbers, categories for text, and which to leave out. */
#include "data/encoding/parts.h"

#include <math.h>

/* A text column with more categories than this keeps only those that recur. */
enum { ALL_CATEGORIES = 32 };

/* Fewer rows may count up by chance. */
enum { COUNTED_ROWS = 10 };

/* Sums are taken from the first value, so that a large mean does not swamp a small spread. */
typedef struct {
    double first, sum, squares, low, high;
    int64_t count;
} moments;

static void measure_cell(moments *m, double value)
{
    if (isnan(value))
        return;
    if (m->count++ == 0)
        m->first = m->low = m->high = value;
    const double offset = value - m->first;
    m->sum += offset;
    m->squares += offset * offset;
    m->low = value < m->low ? value : m->low;
    m->high = value > m->high ? value : m->high;
}

static moments *measure_numbers(const bl_coding *coding)
{
    enum { BAND = 128 }; /* columns for one thread */
    const bl_dataset *matrix = &coding->raw->matrix;
    const int64_t width = matrix->features;
    moments *all = BL_NEW(coding->scratch, moments, width);
    if (!all)
        return NULL;
#pragma omp parallel for schedule(dynamic) if (width > BAND && matrix->rows * width > BL_MANY_CELLS)
    for (int64_t first = 0; first < width; first += BAND)
        for (int64_t i = 0; i < coding->rows.count; i++) {
            const double *row = matrix->values + bl_subset_row(coding->rows, i) * width;
            for (int64_t j = first; j < first + BAND && j < width; j++)
                measure_cell(&all[j], row[j]);
        }
    return all;
}

static bool ends_with(const char *name, const char *suffix)
{
    return strlen(name) >= strlen(suffix) &&
           strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
}

static bool has_id_name(const char *name)
{
    static const char *const suffixes[] = {"_id", " id", ".id", "Id", "ID"};
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
        if (ends_with(name, suffixes[i]))
            return true;
    return bl_span_is(bl_span_of(name), "id") || strcmp(name, "Unnamed: 0") == 0;
}

/* Whole numbers that mostly differ, under a name such as `id`; or a first column of row numbers. */
static bl_status is_identifier(const bl_coding *coding, const bl_raw_column *column, bool *out)
{
    const bl_raw *raw = coding->raw;
    const int64_t rows = raw->matrix.rows, stride = raw->matrix.features;
    const double *values = raw->matrix.values + column->place;
    /* The index that pandas and R write has no name, and may be shuffled. */
    const bool first = column == raw->columns && raw->column_count > 2;
    const bool named = has_id_name(column->name) ||
                       (first && raw->has_header && strcmp(column->name, "column 1") == 0);
    bool counts = first && rows >= COUNTED_ROWS && (values[0] == 0 || values[0] == 1);
    for (int64_t i = 0; counts && i < rows; i++)
        counts = values[i * stride] == values[0] + (double)i;
    *out = counts;
    bl_dictionary seen = {0};
    for (int64_t i = 0; named && !counts && i < rows; i++) {
        const double *value = &values[i * stride];
        if (*value != floor(*value) && !isnan(*value))
            return BL_OK;
        const bl_span bits = {(const char *)value, (const char *)(value + 1)};
        if (bl_dictionary_add(coding->scratch, &seen, bits) < 0)
            return bl_coding_no_memory(coding);
    }
    *out |= 2 * bl_dictionary_size(&seen) > rows;
    return BL_OK;
}

bl_status bl_check_default_label(const bl_coding *coding)
{
    const bl_raw *raw = coding->raw;
    const int64_t rows = raw->matrix.rows;
    if (!raw->label_by_default || rows < COUNTED_ROWS ||
        bl_dictionary_size(&raw->label->texts) < rows)
        return BL_OK;
    const double first = floor(raw->label_numbers[raw->label->codes.items[0]]);
    bool counts = raw->column_count > 2, named = has_id_name(raw->label->name);
    for (int64_t i = 0; i < rows && (counts || named); i++) {
        const double value = raw->label_numbers[raw->label->codes.items[i]];
        counts &= value == first + (double)i;
        named &= value == floor(value) || isnan(value);
    }
    if (counts || named)
        return bl_fail(coding->err, BL_ERR_DATA,
                       "%s: the last column, `%s`, is an identifier; " BL_NAME_THE_LABEL, raw->path,
                       raw->label->name);
    return BL_OK;
}

static bl_status fit_number(const bl_coding *coding, const bl_raw_column *source, moments m,
                            bl_column *column)
{
    bool identifier;
    BL_TRY(is_identifier(coding, source, &identifier));
    column->date_order = source->date_order;
    column->marks_missing = m.count < coding->rows.count;
    if (m.count == 0)
        column->why_unused = "empty";
    else if (m.low == m.high && !column->marks_missing)
        column->why_unused = "constant";
    else if (identifier)
        column->why_unused = "an identifier";
    if (column->why_unused)
        return BL_OK;
    const double mean = m.sum / (double)m.count;
    column->center = m.first + mean;
    column->scale = sqrt(m.squares / (double)m.count - mean * mean);
    /* The squares of extreme values leave the range of doubles. */
    if (!isnormal(column->scale))
        column->scale = isnormal(m.high - m.low) ? m.high - m.low : 1;
    if (!isfinite(column->center) || !isfinite(m.high - m.low))
        return bl_fail(coding->err, BL_ERR_DATA, "%s: the numbers in `%s` are too large to add up",
                       coding->raw->path, column->name);
    return BL_OK;
}

static bl_status fit_categories(const bl_coding *coding, const bl_raw_column *source,
                                bl_column *column)
{
    const int64_t *uses = bl_count_texts(coding, source);
    if (!uses)
        return bl_coding_no_memory(coding);
    int64_t distinct = 0, single = 0;
    for (int64_t code = 0; code < bl_dictionary_size(&source->texts); code++) {
        distinct += uses[code] > 0;
        single += uses[code] == 1;
    }
    if (distinct == 1)
        column->why_unused = "constant";
    else if (single == distinct ? distinct >= 10 : 20 * single > 19 * coding->rows.count)
        column->why_unused = "text that hardly repeats";
    else if (!bl_dictionary_add_sorted(coding->pool, &source->texts, uses,
                                       distinct > ALL_CATEGORIES ? 2 : 1, &column->categories))
        return bl_coding_no_memory(coding);
    return BL_OK;
}

bl_status bl_fit_columns(const bl_coding *coding, bl_encoding *encoding)
{
    const bl_raw *raw = coding->raw;
    const moments *numbers = measure_numbers(coding);
    encoding->has_header = raw->has_header;
    /* Labels from another file are no column of this one. */
    encoding->column_count = raw->column_count - raw->labels_apart;
    encoding->columns = BL_NEW(coding->pool, bl_column, encoding->column_count);
    if (!numbers || !encoding->columns)
        return bl_coding_no_memory(coding);
    for (int64_t c = 0; c < encoding->column_count; c++) {
        const bl_raw_column *source = &raw->columns[c];
        bl_column *column = &encoding->columns[c];
        *column = (bl_column){bl_pool_printf(coding->pool, "%s", source->name), source->role};
        if (!column->name)
            return bl_coding_no_memory(coding);
        if (column->role == BL_ROLE_NUMBER)
            BL_TRY(fit_number(coding, source, numbers[source->place], column));
        if (column->role == BL_ROLE_CATEGORY)
            BL_TRY(fit_categories(coding, source, column));
        if (column->why_unused)
            column->role = BL_ROLE_UNUSED;
        encoding->features += bl_column_features(column);
    }
    return BL_OK;
}

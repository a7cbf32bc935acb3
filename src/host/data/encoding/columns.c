/* Fits a table's columns: scales for numbers, categories for text, and which to leave out. */
#include "data/encoding/parts.h"

#include <math.h>

/* A text column with more categories than this keeps only those that recur. */
enum { ALL_CATEGORIES = 32 };

/* Fewer rows may count up by chance. */
enum { COUNTED_ROWS = 10 };

/* Free text has so many words a cell on average. */
enum { PROSE_WORDS = 3 };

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

static moments *measure_numbers(const bl_coding *coding, const bl_limits *limits)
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
                if (!limits || !bl_is_wild(&limits[j], row[j]))
                    measure_cell(&all[j], row[j]);
        }
    return all;
}

typedef enum { MEASURE, RECURRING_ID, IDENTIFIER } number_kind;

/* Whole numbers under a name such as `id`, or a first column of row numbers, measure nothing. */
static number_kind kind_of_numbers(const bl_raw *raw, const bl_raw_column *column)
{
    const int64_t rows = raw->matrix.rows, stride = raw->matrix.features;
    const double *values = raw->matrix.values + column->place;
    bool counts = column == raw->columns && !column->unit && raw->column_count > 2 &&
                  rows >= COUNTED_ROWS && (values[0] == 0 || values[0] == 1);
    for (int64_t i = 0; counts && i < rows; i++)
        counts = values[i * stride] == values[0] + (double)i;
    if (counts || !bl_has_id_name(raw, column))
        return counts ? IDENTIFIER : MEASURE;
    int64_t distinct = 0;
    for (int64_t i = 0, newest = -1; i < rows; i++) {
        if (values[i * stride] > floor(values[i * stride]))
            return MEASURE;
        distinct += column->codes.items[i] > newest;
        newest = column->codes.items[i] > newest ? column->codes.items[i] : newest;
    }
    return 2 * distinct > rows ? IDENTIFIER : RECURRING_ID;
}

bl_status bl_check_default_label(const bl_coding *coding)
{
    const bl_raw *raw = coding->raw;
    const int64_t rows = raw->matrix.rows;
    if (!raw->label_by_default || rows < COUNTED_ROWS ||
        bl_dictionary_size(&raw->label->texts) < rows)
        return BL_OK;
    const double first = floor(raw->label_numbers[raw->label->codes.items[0]]);
    bool counts = raw->column_count > 2, named = bl_has_id_name(raw, raw->label);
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
    if (source->unit && !(column->unit = bl_pool_printf(coding->pool, "%s", source->unit)))
        return bl_coding_no_memory(coding);
    column->date_order = source->date_order;
    column->marks_missing = m.count < coding->rows.count;
    if (m.count == 0)
        column->why_unused = "empty";
    else if (m.low == m.high && !column->marks_missing)
        column->why_unused = "constant";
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

/* Free text gets a feature for each word that is in two rows or more. */
static bl_status fit_words(const bl_coding *coding, const bl_raw_column *source,
                           const int64_t *uses, bl_column *column)
{
    bl_word_counter counter;
    int64_t *ends, words = 0, cells = 0;
    BL_TRY(bl_count_words(coding, source, &counter, &ends));
    int64_t *rows_with = BL_NEW(coding->scratch, int64_t, bl_dictionary_size(&counter.words));
    if (!rows_with)
        return bl_coding_no_memory(coding);
    for (int64_t code = 0; code < bl_dictionary_size(&source->texts); code++) {
        cells += uses[code] > 0;
        words += uses[code] > 0 ? ends[code + 1] - ends[code] : 0;
        for (int64_t k = ends[code]; k < ends[code + 1]; k++)
            rows_with[counter.counts.items[k].word] += uses[code];
    }
    if (words >= PROSE_WORDS * cells &&
        !bl_dictionary_add_sorted(coding->pool, &counter.words, rows_with, 2, &column->categories))
        return bl_coding_no_memory(coding);
    if (bl_dictionary_size(&column->categories) > 0)
        column->role = BL_ROLE_WORDS;
    return BL_OK;
}

static bl_status fit_categories(const bl_coding *coding, const bl_raw_column *source,
                                bl_column *column)
{
    const int64_t *uses = bl_count_texts(coding, source);
    if (!uses)
        return bl_coding_no_memory(coding);
    int64_t distinct = 0, single = 0, phrases = 0;
    for (int64_t code = 0; code < bl_dictionary_size(&source->texts); code++) {
        distinct += uses[code] > 0;
        single += uses[code] == 1;
        phrases += uses[code] > 0 && strchr(bl_dictionary_text(&source->texts, code).first, ' ');
    }
    if (coding->for_model && distinct > ALL_CATEGORIES && 2 * phrases > distinct)
        BL_TRY(fit_words(coding, source, uses, column));
    if (column->role == BL_ROLE_WORDS)
        return BL_OK;
    column->recurring_id = bl_has_id_name(coding->raw, source);
    if (distinct == 1)
        column->why_unused = "constant";
    else if (single == distinct ? distinct >= 10 : 20 * single > 19 * coding->rows.count)
        column->why_unused = "text that hardly repeats";
    else if (!bl_dictionary_add_sorted(coding->pool, &source->texts, uses,
                                       distinct > ALL_CATEGORIES ? 2 : 1, &column->categories))
        return bl_coding_no_memory(coding);
    return BL_OK;
}

bl_status bl_fit_columns(const bl_coding *coding, const bl_dataset *labels, bl_encoding *encoding)
{
    const bl_raw *raw = coding->raw;
    const bl_limits *limits =
        coding->for_model ? bl_feature_limits(coding->scratch, coding->rows, labels, true) : NULL;
    const moments *numbers = measure_numbers(coding, limits);
    encoding->has_header = raw->has_header;
    /* Labels from another file are no column of this one. */
    encoding->column_count = raw->column_count - raw->labels_apart;
    encoding->columns = BL_NEW(coding->pool, bl_column, encoding->column_count);
    if (!numbers || !encoding->columns || (coding->for_model && !limits))
        return bl_coding_no_memory(coding);
    for (int64_t c = 0; c < encoding->column_count; c++) {
        const bl_raw_column *source = &raw->columns[c];
        bl_column *column = &encoding->columns[c];
        *column = (bl_column){bl_pool_printf(coding->pool, "%s", source->name), source->role};
        if (!column->name)
            return bl_coding_no_memory(coding);
        const number_kind kind =
            source->role == BL_ROLE_NUMBER ? kind_of_numbers(raw, source) : MEASURE;
        if (kind == IDENTIFIER)
            column->why_unused = "an identifier";
        else if (kind == RECURRING_ID && coding->for_model)
            column->role = BL_ROLE_CATEGORY;
        else if (column->role == BL_ROLE_NUMBER) {
            column->limits = limits ? limits[source->place] : BL_NO_LIMITS;
            BL_TRY(fit_number(coding, source, numbers[source->place], column));
        }
        if (column->role == BL_ROLE_CATEGORY)
            BL_TRY(fit_categories(coding, source, column));
        if (column->why_unused)
            column->role = BL_ROLE_UNUSED;
        encoding->features += bl_column_features(column);
    }
    return BL_OK;
}

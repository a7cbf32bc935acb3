/* Turns the cells of a table into features. */
#include "core/number.h"
#include "data/encoding/parts.h"
#include "data/encoding/spelling.h"
#include "data/formats/sparse.h"

#include <inttypes.h>
#include <math.h>

/* Rows are stored sparse once one-hot columns make them this many times wider than the table. */
enum { DENSE_GROWTH = 4, ALWAYS_DENSE = 32 };

/* A column of the encoding, joined to the file's. */
typedef struct {
    const bl_column *column;
    const bl_raw_column *source;
    int32_t first;       /* feature */
    int32_t *categories; /* of the source's texts, or of their words */
    const bl_word_count *words;
    int64_t *word_ends; /* by text */
    bool has_wild;
} joined;

typedef BL_ARRAY(joined) joined_list;

static bl_status join_texts(const bl_coding *coding, const bl_encoding *encoding, joined *j)
{
    if (j->column->role == BL_ROLE_CATEGORY) {
        j->categories =
            coding->raw->follows && !encoding->exact_categories
                ? bl_match_spellings(coding->scratch, &j->source->texts, coding->raw->style,
                                     &j->column->categories)
                : bl_dictionary_map(coding->scratch, &j->source->texts, &j->column->categories);
        return j->categories ? BL_OK : bl_coding_no_memory(coding);
    }
    bl_word_counter counter;
    BL_TRY(bl_count_words(coding, j->source, &counter, &j->word_ends));
    j->words = counter.counts.items;
    j->categories = bl_dictionary_map(coding->scratch, &counter.words, &j->column->categories);
    return j->categories ? BL_OK : bl_coding_no_memory(coding);
}

static bl_status join_columns(const bl_coding *coding, const bl_encoding *encoding,
                              joined_list *list)
{
    const bl_raw *raw = coding->raw;
    bl_dictionary names = {0};
    BL_ARRAY(const bl_raw_column *) sources = {0};
    for (const bl_raw_column *source = raw->columns; source < raw->columns + raw->column_count;
         source++)
        if (source->role == BL_ROLE_NUMBER || source->role == BL_ROLE_CATEGORY)
            if (bl_dictionary_add(coding->scratch, &names, bl_span_of(source->name)) < 0 ||
                !BL_PUSH(coding->scratch, sources, source))
                return bl_coding_no_memory(coding);
    int32_t first = 0;
    for (int64_t c = 0; c < encoding->column_count; c++) {
        const bl_column *column = &encoding->columns[c];
        if (!bl_column_features(column))
            continue;
        const int32_t found = bl_dictionary_find(&names, bl_span_of(column->name));
        const bl_raw_column *source =
            found >= 0 && found < sources.count ? sources.items[found] : NULL;
        const bool number = column->role == BL_ROLE_NUMBER;
        if (!source || (number ? source->role != BL_ROLE_NUMBER : !source->has_text))
            return bl_fail(coding->err, BL_ERR_DATA,
                           "%s has no column `%s` like the training data's", raw->path,
                           column->name);
        joined added = {column, source, first};
        if (!number)
            BL_TRY(join_texts(coding, encoding, &added));
        if (!BL_PUSH(coding->scratch, *list, added))
            return bl_coding_no_memory(coding);
        first += (int32_t)bl_column_features(column);
    }
    return BL_OK;
}

/* A number or a category sets one feature at most. Returns it, or -1. */
static inline int32_t encode_cell(joined *j, const double *numbers, int64_t row, double *value)
{
    *value = 1;
    if (j->column->role == BL_ROLE_CATEGORY) {
        const int32_t category = j->categories[j->source->codes.items[row]];
        return category < 0 ? -1 : j->first + category;
    }
    const double number = numbers[j->source->place];
    const bool wild = bl_is_wild(&j->column->limits, number);
    if (wild) {
#pragma omp atomic write
        j->has_wild = true;
    }
    if (isnan(number) || wild)
        return j->column->marks_missing ? j->first + 1 : -1;
    *value = (number - j->column->center) / j->column->scale;
    return j->first;
}

/* The damped counts of a cell's words, scaled to length 1. */
static bool encode_words(const bl_coding *coding, const joined *j, int64_t row,
                         bl_sparse_builder *sparse)
{
    const int64_t *ends = j->word_ends + j->source->codes.items[row];
    double squares = 0;
    for (int64_t k = ends[0]; k < ends[1]; k++)
        squares += j->categories[j->words[k].word] < 0 ? 0 : pow(bl_damped(j->words[k].count), 2);
    for (int64_t k = ends[0]; k < ends[1]; k++) {
        const int32_t word = j->categories[j->words[k].word];
        if (word >= 0 && !bl_sparse_add(coding->pool, sparse, j->first + word,
                                        bl_damped(j->words[k].count) / sqrt(squares)))
            return false;
    }
    return true;
}

/* Into `dense`, which is zeroed, or else `sparse`. */
static bl_status encode_row(const bl_coding *coding, const joined_list *list, int64_t i,
                            double *dense, bl_sparse_builder *sparse, bl_error *err)
{
    const bl_dataset *matrix = &coding->raw->matrix;
    const int64_t row = bl_subset_row(coding->rows, i);
    const double *numbers = matrix->values + row * matrix->features;
    for (joined *j = list->items; j < list->items + list->count; j++) {
        if (j->word_ends && !encode_words(coding, j, row, sparse))
            return bl_coding_no_memory(coding);
        if (j->word_ends)
            continue;
        double value;
        const int32_t feature = encode_cell(j, numbers, row, &value);
        if (isinf(value))
            return bl_raw_fail(coding->raw, row, err,
                               "`%s` is too far from the training data's values", j->column->name);
        if (feature >= 0 && dense)
            dense[feature] = value;
        else if (feature >= 0 && !bl_sparse_add(coding->pool, sparse, feature, value))
            return bl_coding_no_memory(coding);
    }
    return dense || bl_sparse_end_row(coding->pool, sparse, NULL) ? BL_OK
                                                                  : bl_coding_no_memory(coding);
}

static bl_status encode_sparse(const bl_coding *coding, const joined_list *list, bl_dataset *out)
{
    bl_sparse_builder rows = {0};
    if (!bl_sparse_reserve(coding->pool, &rows, out->rows, out->rows * list->count))
        return bl_coding_no_memory(coding);
    for (int64_t i = 0; i < out->rows; i++)
        BL_TRY(encode_row(coding, list, i, NULL, &rows, coding->err));
    return bl_sparse_finish(coding->pool, &rows, out) ? BL_OK : bl_coding_no_memory(coding);
}

static bl_status encode_dense(const bl_coding *coding, const joined_list *list, bl_dataset *out)
{
    double *values = BL_NEW_LARGE(coding->pool, double, out->rows * out->features);
    if (!values)
        return bl_coding_no_memory(coding);
    int64_t faulty = out->rows;
#pragma omp parallel for reduction(min : faulty) if (out->rows * list->count > BL_MANY_CELLS)
    for (int64_t i = 0; i < out->rows; i++)
        if (encode_row(coding, list, i, values + i * out->features, NULL, NULL) != BL_OK &&
            i < faulty)
            faulty = i;
    out->storage = BL_DENSE_ROWS;
    out->values = values;
    /* The first faulty row is done again, for its message. */
    return faulty < out->rows ? encode_row(coding, list, faulty, values, NULL, coding->err) : BL_OK;
}

static const char *name_feature(bl_pool *pool, const bl_column *column, int64_t k)
{
    if (column->role != BL_ROLE_NUMBER)
        return bl_pool_printf(pool, "%s%s%s", column->name,
                              column->role == BL_ROLE_WORDS ? " has " : "=",
                              bl_dictionary_text(&column->categories, k).first);
    return k ? bl_pool_printf(pool, "%s is missing", column->name) : column->name;
}

/* Names the first cell of a column that is wild, or is no known category. */
static void point_out_strangers(const bl_coding *coding, const joined *j)
{
    const bl_raw *raw = coding->raw;
    int64_t count = 0, first = 0;
    for (int64_t i = coding->rows.count - 1; i >= 0; i--) {
        const int64_t row = bl_subset_row(coding->rows, i);
        if (j->has_wild
                ? bl_is_wild(&j->column->limits,
                             raw->matrix.values[row * raw->matrix.features + j->source->place])
                : j->categories[j->source->codes.items[row]] < 0)
            count++, first = row;
    }
    bl_error at;
    if (j->has_wild)
        bl_raw_error(raw, first, &at,
                     "%s in `%s` is far from the column's other values, and counts as missing",
                     j->source->has_dates
                         ? "the date"
                         : bl_format_number(
                               raw->matrix.values[first * raw->matrix.features + j->source->place])
                               .text,
                     j->column->name);
    else
        bl_raw_error(raw, first, &at,
                     "`%.60s` in `%s` is not among the model's categories, and counts as none",
                     bl_raw_cell(j->source, first), j->column->name);
    if (count > 0)
        bl_note(coding->notes, "warning: %s (%" PRId64 " such cell%s)", at.message, count,
                count == 1 ? "" : "s");
}

bl_status bl_encode_table(const bl_coding *coding, const bl_encoding *encoding, bl_dataset *out)
{
    joined_list list = {0};
    BL_TRY(join_columns(coding, encoding, &list));
    const char **names = BL_NEW(coding->pool, const char *, encoding->features);
    if (!names)
        return bl_coding_no_memory(coding);
    out->feature_names = names;
    bool dense = out->features <= DENSE_GROWTH * list.count + ALWAYS_DENSE;
    for (const joined *j = list.items; j < list.items + list.count; j++) {
        dense &= !j->word_ends;
        for (int64_t k = 0; k < bl_column_features(j->column); k++)
            if (!(*names++ = name_feature(coding->pool, j->column, k)))
                return bl_coding_no_memory(coding);
    }
    BL_TRY(dense ? encode_dense(coding, &list, out) : encode_sparse(coding, &list, out));
    for (const joined *j = list.items; j < list.items + list.count; j++)
        if (j->has_wild || (j->column->role == BL_ROLE_CATEGORY && coding->raw->follows))
            point_out_strangers(coding, j);
    return BL_OK;
}

/* Turns the cells of a table into features. */
#include "data/encoding/parts.h"
#include "data/formats/sparse.h"

#include <math.h>

/* Rows are stored sparse once one-hot columns make them this many times wider than the table. */
enum { DENSE_GROWTH = 4, ALWAYS_DENSE = 32 };

/* A column of the encoding, joined to the file's. */
typedef struct {
    const bl_column *column;
    const bl_raw_column *source;
    const int32_t *categories; /* of the source's texts */
    int32_t first;             /* feature */
} joined;

typedef BL_ARRAY(joined) joined_list;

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
        if (found < 0 || found >= sources.count || sources.items[found]->role != column->role)
            return bl_fail(coding->err, BL_ERR_DATA,
                           "%s has no column `%s` like the training data's", raw->path,
                           column->name);
        const bl_raw_column *source = sources.items[found];
        const joined added = {
            column, source, bl_dictionary_map(coding->scratch, &source->texts, &column->categories),
            first};
        if (!added.categories || !BL_PUSH(coding->scratch, *list, added))
            return bl_coding_no_memory(coding);
        first += (int32_t)bl_column_features(column);
    }
    return BL_OK;
}

/* A cell sets one feature at most. Returns it, or -1. */
static inline int32_t encode_cell(const joined *j, const double *numbers, int64_t row,
                                  double *value)
{
    *value = 1;
    if (j->column->role == BL_ROLE_CATEGORY) {
        const int32_t category = j->categories[j->source->codes.items[row]];
        return category < 0 ? -1 : j->first + category;
    }
    const double number = numbers[j->source->place];
    if (isnan(number))
        return j->column->marks_missing ? j->first + 1 : -1;
    *value = (number - j->column->center) / j->column->scale;
    return j->first;
}

/* Into `dense`, which is zeroed, or else `sparse`. */
static bl_status encode_row(const bl_coding *coding, const joined_list *list, int64_t i,
                            double *dense, bl_sparse_builder *sparse, bl_error *err)
{
    const bl_dataset *matrix = &coding->raw->matrix;
    const int64_t row = bl_subset_row(coding->rows, i);
    const double *numbers = matrix->values + row * matrix->features;
    for (const joined *j = list->items; j < list->items + list->count; j++) {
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
    double *values = BL_NEW(coding->pool, double, out->rows * out->features);
    if (!values)
        return bl_coding_no_memory(coding);
    bl_ask_huge_pages(values, (size_t)(out->rows * out->features) * sizeof *values);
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
    if (column->role == BL_ROLE_CATEGORY)
        return bl_pool_printf(pool, "%s=%s", column->name,
                              bl_dictionary_text(&column->categories, k).first);
    return k ? bl_pool_printf(pool, "%s is missing", column->name) : column->name;
}

bl_status bl_encode_table(const bl_coding *coding, const bl_encoding *encoding, bl_dataset *out)
{
    joined_list list = {0};
    BL_TRY(join_columns(coding, encoding, &list));
    const char **names = BL_NEW(coding->pool, const char *, encoding->features);
    if (!names)
        return bl_coding_no_memory(coding);
    out->feature_names = names;
    for (int64_t c = 0; c < list.count; c++)
        for (int64_t k = 0; k < bl_column_features(list.items[c].column); k++)
            if (!(*names++ = name_feature(coding->pool, list.items[c].column, k)))
                return bl_coding_no_memory(coding);
    return out->features <= DENSE_GROWTH * list.count + ALWAYS_DENSE
               ? encode_dense(coding, &list, out)
               : encode_sparse(coding, &list, out);
}

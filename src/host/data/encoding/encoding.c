#include "data/encoding/parts.h"
#include "data/formats/sparse.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Unused features cost little up to this width, or with this many entries for each feature. */
enum { NARROW_ENOUGH = 1024, FULL_ENOUGH = 8 };

int64_t *bl_count_texts(const bl_coding *coding, const bl_raw_column *column)
{
    int64_t *uses = BL_NEW(coding->scratch, int64_t, bl_dictionary_size(&column->texts));
    for (int64_t i = 0; uses && i < coding->rows.count; i++)
        uses[column->codes.items[bl_subset_row(coding->rows, i)]]++;
    return uses;
}

bl_status bl_count_words(const bl_coding *coding, const bl_raw_column *column,
                         bl_word_counter *counter, int64_t **ends)
{
    const int64_t texts = bl_dictionary_size(&column->texts);
    *ends = BL_NEW(coding->scratch, int64_t, texts + 1);
    if (!*ends)
        return bl_coding_no_memory(coding);
    bl_words_start(counter, coding->scratch, false);
    for (int64_t code = 0; code < texts; code++) {
        BL_TRY(bl_words_count(counter, bl_dictionary_text(&column->texts, code), coding->raw->path,
                              coding->err));
        (*ends)[code + 1] = counter->counts.count;
    }
    return BL_OK;
}

const char **bl_list_texts(bl_pool *pool, const bl_dictionary *dictionary)
{
    const char **texts = BL_NEW(pool, const char *, bl_dictionary_size(dictionary));
    for (int64_t code = 0; texts && code < bl_dictionary_size(dictionary); code++)
        texts[code] = bl_dictionary_text(dictionary, code).first;
    return texts;
}

static bl_status fit_vocabulary(const bl_coding *coding, bl_encoding *encoding)
{
    const bl_dataset *matrix = &coding->raw->matrix;
    int64_t *uses = BL_NEW(coding->scratch, int64_t, matrix->features);
    for (int64_t i = 0; uses && i < coding->rows.count; i++) {
        const int64_t row = bl_subset_row(coding->rows, i);
        for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++)
            uses[matrix->indices[k]]++;
    }
    if (!uses || !bl_dictionary_add_sorted(coding->pool, &coding->raw->words, uses, 1,
                                           &encoding->vocabulary))
        return bl_coding_no_memory(coding);
    encoding->features = bl_dictionary_size(&encoding->vocabulary);
    encoding->damps_counts = coding->for_model;
    return BL_OK;
}

static bl_status fit(const bl_coding *coding, bl_task task, bl_encoding *encoding)
{
    const bl_raw *raw = coding->raw;
    *encoding = (bl_encoding){
        .kind = raw->kind, .index_base = !raw->has_index_zero, .label_index = raw->label_index};
    BL_TRY(bl_check_default_label(coding));
    BL_TRY(bl_fit_classes(coding, task, encoding));
    if (raw->kind == BL_RAW_TABLE) {
        bl_coding aside = *coding;
        aside.pool = coding->scratch;
        bl_dataset labels = {0};
        BL_TRY(bl_encode_labels(&aside, encoding, &labels));
        BL_TRY(bl_fit_columns(coding, &labels, encoding));
        BL_TRY(bl_find_leaks(coding, &labels, encoding));
    } else if (raw->kind == BL_RAW_DOCUMENTS) {
        BL_TRY(fit_vocabulary(coding, encoding));
    } else {
        encoding->features = raw->matrix.features - (raw->numbered ? encoding->index_base : 0);
    }
    if (encoding->features <= 0)
        return bl_fail(coding->err, BL_ERR_DATA,
                       "%s (%s) has nothing to learn from beside the label `%s`", raw->path,
                       raw->format, raw->label->name);
    return BL_OK;
}

bl_status bl_encoding_fit(bl_pool *pool, const bl_raw *raw, bl_subset rows, bl_task task,
                          bool for_model, bl_encoding *out, bl_error *err)
{
    bl_pool scratch = {0};
    const bl_status status =
        fit(&(bl_coding){pool, &scratch, raw, rows, err, .for_model = for_model}, task, out);
    bl_pool_clear(&scratch);
    return status;
}

static bl_status check_kind(const bl_encoding *encoding, const bl_raw *raw, bl_error *err)
{
    static const char *const kinds[] = {[BL_RAW_SPARSE] = "sparse rows",
                                        [BL_RAW_IMAGES] = "images",
                                        [BL_RAW_TABLE] = "a table",
                                        [BL_RAW_DOCUMENTS] = "text files"};
    if (raw->kind != encoding->kind)
        return bl_fail(err, BL_ERR_DATA, "%s holds %s, and the training data held %s", raw->path,
                       kinds[raw->kind], kinds[encoding->kind]);
    const bool fixed = raw->kind == BL_RAW_IMAGES || (raw->kind == BL_RAW_SPARSE && !raw->numbered);
    if (fixed && raw->matrix.features != bl_encoding_width(encoding))
        return bl_fail(err, BL_ERR_DATA,
                       "%s has %" PRId64 " features, and the training data had %" PRId64, raw->path,
                       raw->matrix.features, bl_encoding_width(encoding));
    return BL_OK;
}

bl_status bl_encoding_widen(bl_pool *pool, bl_encoding *encoding, const bl_raw *raw, bl_subset rows,
                            bl_error *err)
{
    BL_TRY(check_kind(encoding, raw, err));
    if (raw->numbered) {
        const int64_t end = encoding->features + encoding->index_base;
        encoding->index_base &= !raw->has_index_zero;
        encoding->features =
            (raw->matrix.features > end ? raw->matrix.features : end) - encoding->index_base;
    }
    bl_pool scratch = {0};
    const bl_status status =
        bl_widen_classes(&(bl_coding){pool, &scratch, raw, rows, err}, encoding);
    bl_pool_clear(&scratch);
    return status;
}

static bl_span key_of(const int32_t *index)
{
    return (bl_span){(const char *)index, (const char *)(index + 1)};
}

static int compare_indices(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

static bl_status narrow(const bl_coding *coding, bl_encoding *encoding)
{
    const bl_dataset *matrix = &coding->raw->matrix;
    bl_dictionary used = {0};
    for (int64_t k = 0; k < matrix->offsets[matrix->rows]; k++) {
        const int32_t feature =
            matrix->indices[k] - (coding->raw->numbered ? encoding->index_base : 0);
        if (bl_dictionary_add(coding->scratch, &used, key_of(&feature)) < 0)
            return bl_coding_no_memory(coding);
    }
    const int64_t count = bl_dictionary_size(&used);
    if (count == 0 || 2 * count > encoding->features)
        return BL_OK;
    encoding->indices = BL_NEW(coding->pool, int32_t, count);
    if (!encoding->indices)
        return bl_coding_no_memory(coding);
    for (int64_t j = 0; j < count; j++)
        memcpy(&encoding->indices[j], bl_dictionary_text(&used, j).first, sizeof(int32_t));
    qsort(encoding->indices, (size_t)count, sizeof(int32_t), compare_indices);
    encoding->width = encoding->features;
    encoding->features = count;
    return BL_OK;
}

bl_status bl_encoding_narrow(bl_pool *pool, bl_encoding *encoding, const bl_raw *raw, bl_error *err)
{
    if (raw->kind != BL_RAW_SPARSE || encoding->features <= NARROW_ENOUGH ||
        encoding->features * FULL_ENOUGH <= raw->matrix.offsets[raw->matrix.rows])
        return BL_OK;
    bl_pool scratch = {0};
    const bl_status status = narrow(&(bl_coding){pool, &scratch, raw, .err = err}, encoding);
    bl_pool_clear(&scratch);
    return status;
}

static void tame(const bl_encoding *encoding, const bl_raw *raw, bl_dataset *data,
                 const bl_notes *notes)
{
    const int64_t wild =
        encoding->limits ? bl_tame(data, encoding->limits, (double *)data->values) : 0;
    if (wild)
        bl_note(notes,
                "warning: %s: values far from all others of their feature, replaced by its mean: "
                "%" PRId64,
                raw->path, wild);
}

bl_status bl_encoding_limit(bl_pool *pool, bl_encoding *encoding, const bl_raw *raw,
                            bl_dataset *data, const bl_notes *notes, bl_error *err)
{
    if (encoding->kind != BL_RAW_SPARSE)
        return BL_OK;
    encoding->limits = bl_feature_limits(pool, (bl_subset){data, data->rows}, data, false);
    tame(encoding, raw, data, notes);
    return encoding->limits ? BL_OK : bl_pool_fail(pool, raw->path, err);
}

/* A file whose indices span the training data's, one further along or back, has another base. */
static bl_status check_base(const bl_encoding *encoding, const bl_raw *raw, bl_error *err)
{
    const bool shifted =
        encoding->index_base
            ? raw->has_index_zero
            : !raw->has_index_zero && raw->matrix.features == bl_encoding_width(encoding) + 1;
    if (raw->numbered && shifted)
        return bl_fail(err, BL_ERR_DATA,
                       "%s counts its indices from %d, and the training data counted from %d",
                       raw->path, !encoding->index_base, encoding->index_base);
    return BL_OK;
}

static void scale_to_unit_length(double *values, int64_t count)
{
    double squares = 0;
    for (int64_t k = 0; k < count; k++)
        squares += values[k] * values[k];
    const double length = sqrt(squares);
    for (int64_t k = 0; k < count; k++)
        values[k] /= length;
}

/* `words` gives the feature of each word of documents, and is NULL for other sparse rows. */
static bl_status encode_sparse(const bl_coding *coding, const bl_encoding *encoding,
                               const int32_t *words, bl_dataset *out)
{
    const bl_dataset *matrix = &coding->raw->matrix;
    const int base = coding->raw->numbered ? encoding->index_base : 0;
    bl_dictionary narrowed = {0};
    for (int64_t j = 0; encoding->indices && j < encoding->features; j++)
        if (bl_dictionary_add(coding->scratch, &narrowed, key_of(&encoding->indices[j])) < 0)
            return bl_coding_no_memory(coding);
    bl_sparse_builder rows = {0};
    if (!bl_sparse_reserve(coding->pool, &rows, out->rows, matrix->offsets[matrix->rows]))
        return bl_coding_no_memory(coding);
    for (int64_t i = 0; i < coding->rows.count; i++) {
        const int64_t row = bl_subset_row(coding->rows, i), start = rows.row_start;
        for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++) {
            int32_t feature = words ? words[matrix->indices[k]] : matrix->indices[k] - base;
            if (encoding->indices)
                feature = bl_dictionary_find(&narrowed, key_of(&feature));
            if (feature >= 0 && feature < encoding->features && matrix->values[k] != 0 &&
                !bl_sparse_add(coding->pool, &rows, feature,
                               encoding->damps_counts ? bl_damped(matrix->values[k])
                                                      : matrix->values[k]))
                return bl_coding_no_memory(coding);
        }
        if (!bl_sparse_end_row(coding->pool, &rows, NULL))
            return bl_coding_no_memory(coding);
        if (words && rows.row_start > start)
            scale_to_unit_length(rows.values.items + start, rows.row_start - start);
    }
    return bl_sparse_finish(coding->pool, &rows, out) ? BL_OK : bl_coding_no_memory(coding);
}

static bl_status encode_documents(const bl_coding *coding, const bl_encoding *encoding,
                                  bl_dataset *out)
{
    const int32_t *words =
        bl_dictionary_map(coding->scratch, &coding->raw->words, &encoding->vocabulary);
    out->feature_names = bl_list_texts(coding->pool, &encoding->vocabulary);
    if (!words || !out->feature_names)
        return bl_coding_no_memory(coding);
    return encode_sparse(coding, encoding, words, out);
}

static bl_status encode_images(const bl_coding *coding, bl_dataset *out)
{
    const int64_t width = out->features;
    uint8_t *bytes = BL_NEW(coding->pool, uint8_t, out->rows * width);
    if (!bytes)
        return bl_coding_no_memory(coding);
    for (int64_t i = 0; i < out->rows; i++)
        memcpy(bytes + i * width,
               coding->raw->matrix.bytes + bl_subset_row(coding->rows, i) * width, (size_t)width);
    out->storage = BL_BYTE_ROWS;
    out->bytes = bytes;
    return BL_OK;
}

static bl_status encode(const bl_coding *coding, const bl_encoding *encoding, bl_dataset *out)
{
    BL_TRY(check_kind(encoding, coding->raw, coding->err));
    BL_TRY(check_base(encoding, coding->raw, coding->err));
    *out = (bl_dataset){.rows = coding->rows.count, .features = encoding->features};
    BL_TRY(bl_encode_labels(coding, encoding, out));
    if (encoding->kind == BL_RAW_TABLE)
        return bl_encode_table(coding, encoding, out);
    if (encoding->kind == BL_RAW_DOCUMENTS)
        return encode_documents(coding, encoding, out);
    return encoding->kind == BL_RAW_IMAGES ? encode_images(coding, out)
                                           : encode_sparse(coding, encoding, NULL, out);
}

bl_status bl_encode(bl_pool *pool, const bl_encoding *encoding, const bl_raw *raw, bl_subset rows,
                    const bl_notes *notes, bl_dataset *out, bl_error *err)
{
    bl_pool scratch = {0};
    const bl_status status =
        encode(&(bl_coding){pool, &scratch, raw, rows, err, notes}, encoding, out);
    if (status == BL_OK)
        tame(encoding, raw, out, notes);
    bl_pool_clear(&scratch);
    return status;
}

/* How raw rows become features and classes. Fitted on training rows, stored with a model, and
 * applied unchanged to every other file. */
#pragma once

#include "data/limits.h"
#include "data/raw.h"

#define BL_TASK_NAMES "classify|regress|guess"
typedef enum { BL_TASK_CLASSIFY, BL_TASK_REGRESS, BL_TASK_GUESS } bl_task;

typedef struct {
    const char *name;
    bl_role role;
    /* A number becomes (number - center) / scale, and 0 where it is missing or wild. */
    double center, scale;
    bl_limits limits;
    bool marks_missing; /* a second feature is 1 there */
    const char *unit;
    bl_date_order date_order;
    bl_dictionary categories; /* or words: a feature each. Any other sets none of them */
    /* Findings of the fit, which are not stored. */
    const char *why_unused; /* NULL unless the fit left the column out */
    bool gives_label_away, recurring_id;
} bl_column;

typedef struct bl_encoding {
    bl_raw_kind kind;
    int64_t features;

    int index_base;      /* of LIBSVM files */
    int64_t label_index; /* as in bl_raw */
    /* Of narrowed sparse rows: which of the file's `width` features each one is. Otherwise NULL. */
    int32_t *indices;
    int64_t width;
    bl_limits *limits; /* of sparse rows, by feature; NULL: none */
    bl_dictionary vocabulary;
    bool damps_counts;  /* a word that is n times in a document counts as 1 + log n */
    bl_column *columns; /* of a table, in the order of the file and of the features */
    int64_t column_count;
    bool has_header;
    bool exact_categories; /* another spelling of one is not looked for, as in format 1 */

    /* Each class as the user first wrote it, in sorted order. Empty for regression. */
    bl_dictionary classes;
    double *class_numbers; /* NULL unless all are numbers; then 1, +1 and 1.0 are one class */
} bl_encoding;

/* `rows` must all have labels. The result lives in `pool`, and does not point into `raw`. A table
 * that is `for_model` also gets limits, words, and categories for identifiers that recur. */
bl_status bl_encoding_fit(bl_pool *pool, const bl_raw *raw, bl_subset rows, bl_task task,
                          bool for_model, bl_encoding *out, bl_error *err);

/* Takes in the classes and LIBSVM indices of some labelled rows of another file, which may
 * renumber both. Call it before any bl_encode. */
bl_status bl_encoding_widen(bl_pool *pool, bl_encoding *encoding, const bl_raw *raw, bl_subset rows,
                            bl_error *err);

/* Where most features of sparse rows are in no row of `raw`, as hashed ones are, leaves those out.
 * Call it after any bl_encoding_widen, and before any bl_encode. */
bl_status bl_encoding_narrow(bl_pool *pool, bl_encoding *encoding, const bl_raw *raw,
                             bl_error *err);

/* Gives sparse rows their limits, and tames `data`, which bl_encode has made of the training rows.
 */
bl_status bl_encoding_limit(bl_pool *pool, bl_encoding *encoding, const bl_raw *raw,
                            bl_dataset *data, const bl_notes *notes, bl_error *err);

/* Says what was understood of the rows that the encoding was fitted on. */
void bl_encoding_describe(const bl_encoding *encoding, const bl_raw *raw, bl_subset rows,
                          const bl_notes *notes);

/* Row i of the result is row bl_subset_row(rows, i) of `raw`. It has labels or targets if `raw`
 * does: -1 or NAN for one that is missing or is no class of the encoding. Features that the
 * encoding does not know are left out. The result lives in `pool`; its names are the encoding's.
 * `notes`, which may be NULL, hears of wild cells and new categories. */
bl_status bl_encode(bl_pool *pool, const bl_encoding *encoding, const bl_raw *raw, bl_subset rows,
                    const bl_notes *notes, bl_dataset *out, bl_error *err);

/* A new reference, or NULL if there is no memory. */
struct json_t *bl_encoding_to_json(const bl_encoding *encoding);

/* `origin` names the file in messages. */
bl_status bl_encoding_from_json(bl_pool *pool, struct json_t *json, const char *origin,
                                bl_encoding *out, bl_error *err);

/* The features before any narrowing. */
static inline int64_t bl_encoding_width(const bl_encoding *encoding)
{
    return encoding->indices ? encoding->width : encoding->features;
}

static inline int64_t bl_column_features(const bl_column *column)
{
    if (column->role == BL_ROLE_NUMBER)
        return 1 + column->marks_missing;
    return bl_dictionary_size(&column->categories);
}

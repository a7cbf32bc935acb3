/* A user's file in memory as it was written: parsed, but not yet turned into features. */
#pragma once

#include "data/dataset.h"
#include "data/dictionary.h"

/* The largest feature index that a file may use. */
#define BL_LAST_INDEX (INT32_MAX - 1)

enum { BL_MOST_CLASSES = 50000 };

/* More than this are worth sharing out among threads. */
enum { BL_MANY_CELLS = 200000 };

typedef enum {
    BL_RAW_SPARSE,   /* LIBSVM, Matrix Market */
    BL_RAW_IMAGES,   /* bytes in IDX or .npy */
    BL_RAW_TABLE,    /* CSV and its kin, and other arrays */
    BL_RAW_DOCUMENTS /* a folder or archive of text files */
} bl_raw_kind;

typedef enum {
    BL_ROLE_NUMBER,
    BL_ROLE_CATEGORY,
    BL_ROLE_WORDS, /* of an encoding's column alone; readers take all text for categories */
    BL_ROLE_LABEL,
    BL_ROLE_UNUSED
} bl_role;

/* How a file's cells are read. */
typedef struct {
    bool decimal_comma;
    /* For models: also units, currency codes, two-digit years and more marks of a missing number.
     * A problem does without, since its checkpoints depend on what becomes a feature. */
    bool lenient;
} bl_cell_style;

/* Of dates such as 01/03/2024. */
typedef enum { BL_ORDER_UNKNOWN, BL_DAY_FIRST, BL_MONTH_FIRST } bl_date_order;

typedef struct {
    const char *name; /* "column 3" where the file gives none */
    bl_role role;
    int64_t place;    /* of a number column, within a row of the matrix */
    const char *unit; /* what follows each of its numbers, or NULL */
    bool has_dates;
    bl_date_order date_order;
    int64_t doubtful_date; /* the first row, from 1, with one that can be read both ways */
    /* The cells as they were written: of categories, labels, and columns asked for. */
    bool has_text;
    bl_dictionary texts;
    BL_ARRAY(int32_t) codes;
} bl_raw_column;

typedef struct {
    const char *path;
    const char *format; /* in words */
    bl_raw_kind kind;
    /* Unlabelled. A table's numbers, with NAN for a missing cell; or the counts of `words`, in no
     * order within a row; or the file's own entries. */
    bl_dataset matrix;
    BL_ARRAY(int64_t) lines; /* where each row starts; empty if the format has no lines */

    bool numbered;       /* the indices are the file's own, so their base and end are open */
    bool has_index_zero; /* in such a file */
    int64_t label_index; /* the column of a sparse matrix that was the label, from 1; or 0 */
    bl_dictionary words;

    /* All of a table's. Other kinds have their label here, and documents a column "file". */
    bl_raw_column *columns;
    int64_t column_count;
    bool has_header;
    bl_cell_style style;
    bool follows; /* it was read leniently, and like a training file */

    bl_raw_column *label;  /* NULL if there is none */
    bool label_by_default; /* it is a table's last column, and was not asked for */
    bool labels_apart;     /* they came from another file, and are the last column here */
    double *label_numbers; /* the value of each of its texts; NAN for a word */
} bl_raw;

typedef struct {
    const char *const *names;
    int64_t count;
} bl_names;

/* All zero suits a training file. A column is given by its name, or by its number from 1. */
typedef struct {
    const char *label;  /* NULL: the last column */
    const char *labels; /* a file with a label for each row, for arrays and matrices */
    bl_names drop;      /* no features */
    bl_names keep;      /* their text is stored, whatever else they are used for */
    const char *group;  /* both dropped and kept */
    bool lenient;       /* as in bl_cell_style */
    /* Takes the columns that a fitted encoding took, in place of `label` and `drop`. Labels may
     * then be absent. */
    const struct bl_encoding *like;
} bl_read_options;

/* Tells the format from the content. The result lives in `pool`, and has a row at least. */
bl_status bl_raw_read(bl_pool *pool, const char *path, const bl_read_options *options, bl_raw *out,
                      bl_error *err);

/* NULL if there is no such column. */
bl_raw_column *bl_raw_find(const bl_raw *raw, const char *name_or_number);

/* Whether it is `id`, `store_id` or the like, or the index that pandas and R write. */
bool bl_has_id_name(const bl_raw *raw, const bl_raw_column *column);

/* Needs `has_text`. Equal cells have equal `codes`, except among a great many labels. */
static inline const char *bl_raw_cell(const bl_raw_column *column, int64_t row)
{
    return bl_dictionary_text(&column->texts, column->codes.items[row]).first;
}

static inline bl_subset bl_raw_rows(const bl_raw *raw)
{
    return (bl_subset){&raw->matrix, raw->matrix.rows, NULL};
}

/* The rows that have a label. Fails if there are none, and notes any that it leaves out. */
bl_status bl_raw_labelled_rows(bl_pool *pool, const bl_raw *raw, const bl_notes *notes,
                               bl_subset *out, bl_error *err);

/* Puts the file and the row's line, or else its number, before the message in `err`. */
void bl_name_row(const bl_raw *raw, int64_t row, bl_error *err);

#define bl_raw_error(raw, row, err, ...) \
    (bl_error_set(err, BL_ERR_DATA, __VA_ARGS__), bl_name_row(raw, row, err))
#define bl_raw_fail(raw, row, err, ...) (bl_raw_error(raw, row, err, __VA_ARGS__), BL_ERR_DATA)

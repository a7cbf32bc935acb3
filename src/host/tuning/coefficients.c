#include "tuning/coefficients.h"

#include "core/number.h"
#include "core/output.h"
#include "experiment/report/escape.h"

#include <jansson.h>

enum { LISTED = 20, DIGITS = 7 };

typedef struct {
    const bl_tuned *tuned;
    const bl_corpus *corpus;
    int64_t features, outputs;
    const bl_column **numbers; /* by feature: the table column that it is the number of, or NULL */
    double *intercepts;
} listing;

/* The encoding has standardised a table's numbers, which the coefficients undo. */
static void find_units(listing *l)
{
    const bl_encoding *encoding = l->corpus->encoding;
    const double *weights = l->tuned->weights;
    for (int64_t c = 0; c < l->outputs; c++)
        l->intercepts[c] = weights[l->features * l->outputs + c];
    int64_t j = 0;
    for (const bl_column *column = encoding->columns; j < l->features && column; column++) {
        for (int64_t c = 0; column->role == BL_ROLE_NUMBER && c < l->outputs; c++) {
            l->numbers[j] = column;
            l->intercepts[c] -= weights[j * l->outputs + c] * column->center / column->scale;
        }
        j += bl_column_features(column);
    }
}

static double coefficient(const listing *l, int64_t j, int64_t c)
{
    return l->tuned->weights[j * l->outputs + c] / (l->numbers[j] ? l->numbers[j]->scale : 1);
}

/* How far one standard deviation of the feature moves the outputs. */
static double importance(const listing *l, int64_t j)
{
    double squares = 0;
    for (int64_t c = 0; c < l->outputs; c++)
        squares += pow(l->tuned->weights[j * l->outputs + c], 2);
    return sqrt(squares) * l->tuned->design.deviation[j];
}

/* A feature without a name goes by its index in the file. */
static const char *name_of(const listing *l, int64_t j, bl_number_text *room)
{
    const char *const *names = l->corpus->data->feature_names;
    if (names)
        return names[j];
    const bl_encoding *encoding = l->corpus->encoding;
    const int64_t index = (encoding->indices ? encoding->indices[j] : j) +
                          (encoding->kind == BL_RAW_SPARSE ? encoding->index_base : 1);
    snprintf(room->text, sizeof room->text, "%lld",
             (long long)index + (encoding->label_index > 0 && index >= encoding->label_index));
    return room->text;
}

static void put_number(FILE *file, double value)
{
    putc_unlocked(',', file);
    fputs_unlocked(bl_format_rounded(value, DIGITS).text, file);
}

static void put_all(FILE *file, const listing *l)
{
    const bl_dataset *data = l->corpus->data;
    fputs("feature,importance,penalty", file);
    for (int64_t c = 0; c < l->outputs; c++) {
        fputc(',', file);
        bl_put_csv(file,
                   data->classes > 0 ? data->class_names[c + (l->outputs == 1)] : "coefficient");
    }
    fputs("\n(intercept),,", file);
    for (int64_t c = 0; c < l->outputs; c++)
        put_number(file, l->intercepts[c]);
    for (int64_t j = 0; j < l->features; j++) {
        bl_number_text room;
        fputc('\n', file);
        bl_put_csv(file, name_of(l, j, &room));
        put_number(file, importance(l, j));
        put_number(file, exp(l->tuned->log_penalties[j]));
        for (int64_t c = 0; c < l->outputs; c++)
            put_number(file, coefficient(l, j, c));
    }
    fputc('\n', file);
}

static json_t *table_row(const listing *l, int64_t j)
{
    const bl_dataset *data = l->corpus->data;
    int64_t favoured = 0;
    for (int64_t c = 1; c < l->outputs; c++)
        favoured = coefficient(l, j, c) > coefficient(l, j, favoured) ? c : favoured;
    const double value = coefficient(l, j, favoured);
    if (l->outputs == 1)
        favoured = value > 0;
    bl_number_text room;
    return json_pack("[s f s f f]", name_of(l, j, &room), importance(l, j),
                     data->classes > 0 ? data->class_names[favoured]
                     : favoured        ? "higher values"
                                       : "lower values",
                     value, exp(l->tuned->log_penalties[j]));
}

static json_t *leading_features(const listing *l)
{
    struct {
        int64_t feature;
        double importance;
    } leaders[LISTED + 1] = {0};
    for (int64_t j = 0; j < l->features; j++) {
        const double own = importance(l, j);
        int place = LISTED;
        for (; place > 0 && own > leaders[place - 1].importance; place--)
            leaders[place] = leaders[place - 1];
        leaders[place].feature = j;
        leaders[place].importance = own;
    }
    json_t *rows = json_array();
    for (int place = 0; place < LISTED && leaders[place].importance > 0; place++)
        json_array_append_new(rows, table_row(l, leaders[place].feature));
    return json_pack("{ss s[sssss] so}", "title", "The features that mattered most", "columns",
                     "feature", "importance", "points to", "coefficient", "penalty", "rows", rows);
}

bl_status bl_coefficients_write(const bl_tuned *tuned, const bl_corpus *corpus, const char *folder,
                                json_t **table, bl_error *err)
{
    bl_pool pool = {0};
    listing l = {tuned, corpus, corpus->data->features, tuned->design.outputs};
    l.numbers = BL_NEW(&pool, const bl_column *, l.features);
    l.intercepts = BL_NEW(&pool, double, l.outputs);
    bl_output output;
    bl_status status = l.numbers && l.intercepts
                           ? bl_output_open(&output, folder, "coefficients.csv", err)
                           : bl_pool_fail(&pool, "the coefficients", err);
    if (status == BL_OK) {
        find_units(&l);
        put_all(output.file, &l);
        status = bl_output_commit(&output, err);
    }
    *table = status == BL_OK ? leading_features(&l) : NULL;
    bl_pool_clear(&pool);
    return status;
}

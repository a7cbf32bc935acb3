/* bilevel predict */
#include "cli/tuning.h"

#include "core/number.h"
#include "data/named.h"
#include "experiment/report/escape.h"
#include "tuning/model.h"

typedef struct {
    bl_model model;
    bl_encoding encoding;
    bl_raw raw;
    bl_names kept;
    const bl_raw_column **columns; /* those kept */
    double *values;
} prediction;

static void print_header(const prediction *p)
{
    for (int64_t k = 0; k < p->kept.count; k++) {
        bl_put_csv(stdout, p->columns[k]->name);
        putchar(',');
    }
    fputs("prediction", stdout);
    for (int32_t c = 0; c < p->model.classes; c++) {
        putchar(',');
        bl_put_csv(stdout, bl_dictionary_text(&p->encoding.classes, c).first);
    }
    putchar('\n');
}

static void print_row(const prediction *p, int64_t row)
{
    const int64_t outputs = bl_model_outputs(&p->model);
    const double *values = p->values + row * outputs;
    for (int64_t k = 0; k < p->kept.count; k++) {
        bl_put_csv(stdout, bl_raw_cell(p->columns[k], row));
        putchar(',');
    }
    if (p->model.classes > 0)
        bl_put_csv(stdout,
                   bl_dictionary_text(&p->encoding.classes, bl_likeliest(values, outputs)).first);
    else
        fputs(bl_format_number(values[0]).text, stdout);
    for (int64_t c = 0; c < p->model.classes; c++) {
        const double chance = outputs > 1 ? values[c] : c == 1 ? values[0] : 1 - values[0];
        putchar(',');
        fputs(bl_format_rounded(chance, 9).text, stdout);
    }
    putchar('\n');
}

/* A named data set stands for its test part. */
static bl_status read_rows(cli_call *call, prediction *p, bl_error *err)
{
    const bl_named_set *set = bl_named_find(call->operands[1]);
    const bl_read_options options = {.keep = p->kept, .lenient = true, .like = &p->encoding};
    bl_raw parts[2];
    if (set)
        BL_TRY(bl_named_read(&call->pool, set, &call->notes, parts, err));
    else
        BL_TRY(bl_raw_read(&call->pool, call->operands[1], &options, &parts[1], err));
    p->raw = parts[1];
    p->columns = BL_NEW(&call->pool, const bl_raw_column *, p->kept.count);
    for (int64_t k = 0; p->columns && k < p->kept.count; k++) {
        p->columns[k] = bl_raw_find(&p->raw, p->kept.names[k]);
        if (!p->columns[k] || !p->columns[k]->has_text)
            return bl_fail(err, BL_ERR_CONFIG, "%s has no column %s to keep", call->operands[1],
                           p->kept.names[k]);
    }
    return bl_node_built(&call->pool, err);
}

static bl_status predict(cli_call *call, bl_error *err)
{
    bl_fit_settings settings;
    prediction p;
    bl_dataset rows;
    BL_TRY(cli_fit_settings(call, &settings, err));
    BL_TRY(cli_list(call, "keep", &p.kept, err));
    BL_TRY(bl_model_read(&call->pool, call->operands[0], &p.model, &p.encoding, err));
    BL_TRY(read_rows(call, &p, err));
    BL_TRY(bl_encode(&call->pool, &p.encoding, &p.raw, bl_raw_rows(&p.raw), settings.notes, &rows,
                     err));
    p.values = BL_NEW(&call->pool, double, rows.rows *bl_model_outputs(&p.model));
    if (!p.values)
        return bl_pool_fail(&call->pool, "the predictions", err);
    BL_TRY(bl_model_predict(&p.model, &rows, &settings, p.values, NULL, err));
    print_header(&p);
    for (int64_t row = 0; row < rows.rows; row++)
        print_row(&p, row);
    return BL_OK;
}

static const cli_flag predict_flags[] = {
    {"keep", "COLUMN", "copy a column of DATA to the output; repeatable"}, {0}};

static const cli_command predict_command = {
    "predict",
    "DIR DATA",
    "apply the model that `tune` left in DIR, as CSV on standard output",
    4,
    2,
    2,
    "device|threads|quiet",
    predict_flags,
    predict};
CLI_REGISTER(predict_command);

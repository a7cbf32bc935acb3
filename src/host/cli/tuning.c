/* bilevel tune, clean and predict */
#include "cli/cli.h"

#include "core/number.h"
#include "experiment/report/escape.h"
#include "tuning/model.h"
#include "tuning/record.h"

#include <string.h>

static bool show_stage(void *context, const char *stage)
{
    const cli_call *call = context;
    if (!call->quiet && cli_progress_due())
        cli_progress(NAN, "%s: %s", call->command->name, stage);
    return !cli_interrupted();
}

/* --quiet must not hide that the answer may be to the wrong question. */
static void show_warning(void *context, const char *line)
{
    (void)context;
    if (strncmp(line, "warning", strlen("warning")) == 0)
        fprintf(stderr, "%s\n", line);
}

static const bl_notes warnings = {show_warning};

/* Leaves `*place` as it is if the flag was not given. */
static bl_status read_choice(const cli_call *call, const char *flag, const char *choices,
                             int *place, bl_error *err)
{
    const char *word = cli_value(call, flag);
    if (word && bl_name_place(choices, word) < 0)
        return bl_refuse_name(NULL, err, flag, word, choices);
    *place = word ? bl_name_place(choices, word) : *place;
    return BL_OK;
}

static bl_status read_settings(cli_call *call, bl_fit_settings *settings, bl_error *err)
{
    const char *text = cli_value(call, "seed");
    double seed = 1;
    if (text && !(bl_parse_number(text, &seed) && seed >= 0 && seed < 1e15 && seed == floor(seed)))
        return bl_fail(err, BL_ERR_CONFIG, "--seed must be a whole number from 0, not '%s'", text);
    int device = BL_DEVICE_AUTO, precision = BL_SINGLE;
    BL_TRY(read_choice(call, "device", "auto|cpu|cuda", &device, err));
    BL_TRY(read_choice(call, "precision", "single|double", &precision, err));
    *settings = (bl_fit_settings){device,
                                  (bl_precision)precision,
                                  call->threads,
                                  (uint64_t)seed,
                                  call->quiet ? &warnings : &call->notes,
                                  show_stage,
                                  call};
    return BL_OK;
}

/* Every value of a flag that may be repeated. */
static bl_status read_list(cli_call *call, const char *flag, bl_names *out, bl_error *err)
{
    const char **names = BL_NEW(&call->pool, const char *, call->flag_count);
    *out = (bl_names){names, 0};
    for (int i = 0; names && i < call->flag_count; i++)
        if (strcmp(call->flags[i].name, flag) == 0)
            names[out->count++] = call->flags[i].value;
    return bl_node_built(&call->pool, err);
}

static bl_status read_request(cli_call *call, bl_corpus_request *request, bl_error *err)
{
    int task = BL_TASK_GUESS;
    bl_names dropped;
    BL_TRY(read_choice(call, "task", BL_TASK_NAMES, &task, err));
    BL_TRY(read_list(call, "drop", &dropped, err));
    bl_node *drop = bl_node_collection(&call->pool, NULL, BL_NODE_LIST, dropped.count);
    for (int64_t i = 0; drop && i < dropped.count; i++)
        drop->items[i] = bl_node_scalar(&call->pool, NULL, dropped.names[i]);
    *request = (bl_corpus_request){.data = call->operands[0],
                                   .val = cli_value(call, "trusted"),
                                   .test = cli_value(call, "test"),
                                   .label = cli_value(call, "label"),
                                   .drop = drop,
                                   .labels = cli_value(call, "labels"),
                                   .val_labels = cli_value(call, "trusted-labels"),
                                   .test_labels = cli_value(call, "test-labels"),
                                   .task = (bl_task)task,
                                   .group = cli_value(call, "group")};
    return bl_node_built(&call->pool, err);
}

static bl_status run_command(cli_call *call, const bl_data_command *command, bl_error *err)
{
    bl_fit_settings settings;
    bl_corpus_request request;
    bl_folder folder;
    BL_TRY(read_settings(call, &settings, err));
    BL_TRY(read_request(call, &request, err));
    const char *stem =
        bl_pool_printf(&call->pool, "%s-%.150s", command->name, cli_stem(call, request.data));
    BL_TRY(bl_node_built(&call->pool, err));
    BL_TRY(cli_claim_folder(call, stem, &folder, err));
    cli_catch_signals();
    const char *path = folder.path.text;
    bl_status status = bl_data_command_run(command, &request, &settings, &folder, err);
    cli_progress_end();
    if (status == BL_OK)
        status = cli_report(call, &path, 1, NULL, path, err);
    bl_folder_release(&folder);
    return status;
}

static bl_status tune(cli_call *call, bl_error *err)
{
    return run_command(call, &bl_tune_command, err);
}

static bl_status clean(cli_call *call, bl_error *err)
{
    return run_command(call, &bl_clean_command, err);
}

#define TABLE_FLAGS                                                                   \
    {"label", "COLUMN", "the label's column, by name or number (default: the last)"}, \
        {"drop", "COLUMN", "leave a column out; repeatable"},                         \
        {"group", "COLUMN", "keep rows that agree in this column within one fold"},   \
        {"task", "NAME", "classify or regress (default: guessed from the labels)"},   \
        {"labels", "FILE", "the labels of an array or matrix"},                       \
    {                                                                                 \
        "seed", "N", "draws the folds (default: 1)"                                   \
    }

static const cli_flag tune_flags[] = {
    {"test", "FILE", "score the saved model on these rows, which nothing else sees"},
    {"test-labels", "FILE", "their labels, if they are apart"},
    TABLE_FLAGS,
    {0},
};

static const cli_flag clean_flags[] = {
    {"trusted", "FILE", "rows whose labels are known to be right"},
    {"trusted-labels", "FILE", "their labels, if they are apart"},
    TABLE_FLAGS,
    {0},
};

#define COMMON "out|overwrite|device|precision|threads|quiet"

static const cli_command tune_command = {
    "tune", "DATA",     "learn a linear model and its penalties from labelled rows",
    2,      1,          1,
    COMMON, tune_flags, tune};
static const cli_command clean_command = {
    "clean", "DATA", "rank the rows whose labels look wrong", 3, 1, 1, COMMON, clean_flags, clean};
CLI_REGISTER(tune_command);
CLI_REGISTER(clean_command);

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
    const bl_read_options options = {.keep = p->kept, .like = &p->encoding};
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
    BL_TRY(read_settings(call, &settings, err));
    BL_TRY(read_list(call, "keep", &p.kept, err));
    BL_TRY(bl_model_read(&call->pool, call->operands[0], &p.model, &p.encoding, err));
    BL_TRY(read_rows(call, &p, err));
    BL_TRY(bl_encode(&call->pool, &p.encoding, &p.raw, bl_raw_rows(&p.raw), &rows, err));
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

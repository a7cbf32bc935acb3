/* bilevel tune and clean */
#include "cli/tuning.h"

#include "core/number.h"
#include "tuning/record.h"

#include <string.h>
#include <sys/stat.h>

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

bl_status cli_fit_settings(cli_call *call, bl_fit_settings *settings, bl_error *err)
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

bl_status cli_list(cli_call *call, const char *flag, bl_names *out, bl_error *err)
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
    BL_TRY(cli_list(call, "drop", &dropped, err));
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
    BL_TRY(cli_fit_settings(call, &settings, err));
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

/* Adds an entry of a config to the flags, once for each item if it is a list. */
static bl_status add_setting(cli_call *call, const bl_node *entry, bl_error *err)
{
    const char *keys = "data|precision";
    for (const cli_flag *flag = call->command->flags; flag->name; flag++)
        keys = bl_names_with(&call->pool, keys, flag->name);
    if (bl_name_place(keys, entry->key) < 0)
        return bl_refuse_name(entry, err, "key", entry->key, keys);
    const bool list = entry->kind == BL_NODE_LIST,
               path = bl_name_place("data|labels|test|test-labels|trusted|trusted-labels",
                                    entry->key) >= 0;
    for (int64_t i = 0; i < (list ? entry->count : 1); i++) {
        const bl_node *item = list ? entry->items[i] : entry;
        if (item->kind != BL_NODE_SCALAR)
            return bl_node_fail(item, err, "%s takes a plain value", entry->key);
        call->flags =
            bl_pool_resize(&call->pool, call->flags, call->flag_count + 1, sizeof *call->flags);
        const char *value =
            path ? bl_option_path(&call->pool, &bl_corpus_options[0], item) : item->text;
        BL_TRY(bl_node_built(&call->pool, err));
        call->flags[call->flag_count++] = (cli_given_flag){entry->key, value};
    }
    return BL_OK;
}

static bl_status adopt(cli_call *call, const bl_node *root, const cli_command *command,
                       bl_error *err)
{
    const bl_node *settings = bl_node_find(root, command->name);
    if (cli_value(call, "set") || cli_value(call, "resume") || cli_value(call, "shard"))
        return bl_node_fail(settings, err, "a config of `%s` takes no --set, --resume or --shard",
                            command->name);
    if (root->count > 1 + !!bl_node_find(root, "title") + !!bl_node_find(root, "notes") +
                          !!bl_node_find(root, "plots") ||
        !bl_node_find(settings, "data"))
        return bl_node_fail(settings, err,
                            "a config of `%s` has that one section, which names its `data`",
                            command->name);
    call->command = command;
    for (int64_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i]->key, "precision") != 0 || !cli_value(call, "precision"))
            BL_TRY(add_setting(call, settings->items[i], err));
    call->operands[0] = (char *)cli_value(call, "data");
    return call->operands[0] ? BL_OK : bl_node_fail(settings, err, "`data` is needed");
}

bl_status cli_adopt_data_config(cli_call *call, bl_error *err)
{
    struct stat facts; /* a pipe can be read but once */
    bl_node *root;
    if (stat(call->operands[0], &facts) != 0 || !S_ISREG(facts.st_mode))
        return BL_OK;
    BL_TRY(bl_node_load(&call->pool, call->operands[0], &root, err));
    const cli_command *command = bl_node_find(root, "tune") ? &tune_command : &clean_command;
    return bl_node_find(root, command->name) ? adopt(call, root, command, err) : BL_OK;
}

#include "tuning/record.h"

#include "core/clock.h"
#include "core/number.h"
#include "experiment/trace.h"

#include <string.h>

void bl_add_finding(bl_record_of_run *record, const char *format, ...)
{
    char sentence[600];
    va_list args;
    va_start(args, format);
    vsnprintf(sentence, sizeof sentence, format, args);
    va_end(args);
    json_array_append_new(record->findings, json_string(sentence));
}

bl_path bl_record_folder(const bl_record_of_run *record, const char *folder)
{
    return bl_path_in(bl_path_in(folder, "runs").text, record->command);
}

static const char *precision_name(const bl_record_of_run *record)
{
    return record->device.precision == BL_DOUBLE ? "double" : "single";
}

/* From anywhere, so that the config runs from anywhere. */
static void set_path(bl_pool *pool, json_t *settings, const char *key, const char *path)
{
    if (path)
        bl_json_set_text(settings, key,
                         bl_option_path(pool, &bl_corpus_options[0], &(bl_node){.text = path}));
}

/* Each key is a flag of the command. */
static json_t *settings_of(bl_pool *pool, const bl_record_of_run *record)
{
    const bl_corpus_request *request = record->request;
    json_t *settings = json_object(), *dropped = json_array();
    set_path(pool, settings, "data", request->data);
    set_path(pool, settings, "labels", request->labels);
    set_path(pool, settings, "test", request->test);
    set_path(pool, settings, "test-labels", request->test_labels);
    set_path(pool, settings, "trusted", request->val);
    set_path(pool, settings, "trusted-labels", request->val_labels);
    bl_json_set_text(settings, "label", request->label);
    bl_json_set_text(settings, "group", request->group);
    for (int64_t i = 0; request->drop && i < request->drop->count; i++)
        json_array_append_new(dropped, json_string(request->drop->items[i]->text));
    json_object_set_new(settings, "drop", dropped);
    bl_json_set_text(settings, "task",
                     (const char *[]){"classify", "regress", "guess"}[request->task]);
    json_object_set_new(settings, "seed", json_integer((json_int_t)record->settings->seed));
    bl_json_set_text(settings, "precision", precision_name(record));
    return settings;
}

static bl_status write_config(bl_pool *pool, const bl_record_of_run *record, const char *folder,
                              bl_error *err)
{
    json_t *config = json_object();
    bl_json_set_text(
        config, "title",
        bl_pool_printf(pool, "bilevel %s %s", record->command, basename(record->request->data)));
    json_t *notes = json_copy(record->findings);
    json_array_extend(notes, record->understood);
    json_object_set_new(config, "notes", notes);
    json_object_set_new(config, record->command, settings_of(pool, record));
    char *json = json_dumps(config, 0);
    json_decref(config);
    bl_node *root = NULL, *plots;
    const bl_status status =
        json ? bl_node_parse(pool, json, strlen(json), "config.yaml", NULL, &root, err) : BL_OK;
    free(json);
    BL_TRY(status);
    BL_TRY(bl_node_parse(pool, record->plots, strlen(record->plots), "config.yaml", NULL, &plots,
                         err));
    const char *yaml = root ? bl_node_yaml(pool, bl_node_with(pool, root, "plots", plots)) : NULL;
    if (!yaml)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to write config.yaml");
    return bl_output_write(folder, "config.yaml", yaml, strlen(yaml), err);
}

static bl_status write_trace(const bl_record_of_run *record, const char *folder, bl_error *err)
{
    bl_trace_file trace;
    BL_TRY(
        bl_trace_file_open(&trace, bl_record_folder(record, folder).text, (bl_trace_mark){0}, err));
    bl_status status = BL_OK;
    for (int step = 0; step <= record->steps && status == BL_OK; step++)
        status = bl_trace_file_append(&trace, &record->trace[step], err);
    if (status == BL_OK)
        status = bl_trace_file_commit(&trace, err);
    bl_trace_file_close(&trace);
    return status;
}

static json_t *result_of(const bl_record_of_run *record)
{
    json_t *metrics = json_object();
    for (int i = 0; i < record->metrics.count; i++)
        json_object_set_new(metrics, record->metrics.names[i],
                            bl_json_number(record->metrics.values[i]));
    const char *name = record->command;
    json_t *result =
        json_pack("{ss si ss ss s{} ss si sf sf ss ss so sO*}", "id", name, "index", 0, "solver",
                  name, "label", name, "swept", "status", "finished", "steps", record->steps,
                  "seconds", record->seconds, "setup_seconds", record->setup_seconds, "device",
                  record->device.kind == BL_CUDA ? "cuda" : "cpu", "precision",
                  precision_name(record), "metrics", metrics, "tables", record->tables);
    bl_json_set_text(result, "device_name", record->device.name);
    bl_json_set_text(result, "remark", *record->remark ? record->remark : record->device.remark);
    return result;
}

static bl_status write_record(const bl_record_of_run *record, const char *folder, bl_error *err)
{
    bl_pool pool = {0};
    const bl_status status = write_config(&pool, record, folder, err);
    bl_pool_clear(&pool);
    BL_TRY(status);
    BL_TRY(write_trace(record, folder, err));
    bl_summary summary;
    BL_TRY(bl_summary_begin(&summary, folder, (bl_shard){0}, err));
    json_t *result = result_of(record);
    bl_summary_add(&summary, result);
    json_decref(result);
    BL_TRY(bl_summary_end(&summary, err));
    bl_note(record->settings->notes, "%s took %s s on %s", record->command,
            bl_format_rounded(record->seconds, 2).text, record->device.name);
    for (size_t i = 0; i < json_array_size(record->findings); i++)
        bl_note(record->settings->notes, "%s",
                json_string_value(json_array_get(record->findings, i)));
    return BL_OK;
}

bl_status bl_record_make_room(const bl_record_of_run *record, const bl_folder *folder,
                              bl_error *err)
{
    bl_summary empty; /* it marks the folder as one of results, should the rest not follow */
    BL_TRY(bl_folder_clear(folder, err));
    BL_TRY(bl_summary_begin(&empty, folder->path.text, (bl_shard){0}, err));
    BL_TRY(bl_summary_end(&empty, err));
    return bl_make_folder(bl_record_folder(record, folder->path.text).text, err);
}

/* What the reader understood goes to the user at once, and into the report. */
static void pass_on_note(void *context, const char *line)
{
    bl_record_of_run *record = context;
    bl_note(record->settings->notes, "%s", line);
    json_array_append_new(record->understood, json_string(line + strspn(line, " ")));
}

bl_status bl_data_command_run(const bl_data_command *command, const bl_corpus_request *request,
                              const bl_fit_settings *settings, const bl_folder *folder,
                              bl_error *err)
{
    const double start = bl_now();
    bl_record_of_run record = {command->name, request, settings};
    bl_data_cache *cache = bl_data_cache_new(&(bl_notes){pass_on_note, &record});
    if (!cache)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", request->data);
    record.understood = json_array();
    record.findings = json_array();
    bl_corpus_request wanted = *request;
    wanted.purpose = command->purpose;
    bl_corpus corpus;
    bl_status status = bl_corpus_load(cache, &wanted, &corpus, err);
    record.setup_seconds = bl_now() - start;

    bl_pool pool = {0};
    if (status == BL_OK)
        status = command->work(&pool, &corpus, &record, folder, err);
    if (status == BL_OK)
        status = write_record(&record, folder->path.text, err);
    json_decref(record.understood);
    json_decref(record.findings);
    json_decref(record.tables);
    bl_pool_clear(&pool);
    bl_data_cache_free(cache);
    return status;
}

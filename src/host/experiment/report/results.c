#include "experiment/report/results.h"

#include "core/number.h"
#include "data/file.h"
#include "experiment/report/escape.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEWEST_FORMAT = 1 };

static const char *member_text(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

/* The last part of a path, less ".csv"; for a file named trace.csv, the name of its folder. */
static const char *source_name(bl_pool *pool, const char *path)
{
    char *full = realpath(path, NULL);
    if (!full)
        return bl_label(pool, "%s", path);
    if (strcmp(basename(full), "trace.csv") == 0)
        *strrchr(full, '/') = '\0';
    char *ending = strrchr(basename(full), '.');
    if (ending && strcasecmp(ending, ".csv") == 0)
        *ending = '\0';
    const char *name = bl_label(pool, "%s", basename(full));
    free(full);
    return name;
}

static bl_status make_room(bl_results *results, int64_t more, bl_error *err)
{
    bl_result *runs =
        bl_pool_resize(&results->pool, results->runs, results->count + more, sizeof *runs);
    if (!runs)
        return bl_pool_fail(&results->pool, "the results", err);
    results->runs = runs;
    return BL_OK;
}

static bl_result *add_run(bl_results *results, int source, json_t *record, const char *trace_path)
{
    bl_result *run = &results->runs[results->count];
    const json_t *index = json_object_get(record, "index");
    *run = (bl_result){
        .source = source,
        .index = json_is_integer(index) ? json_integer_value(index) : results->count,
        .label = bl_label(&results->pool, "%s",
                          member_text(record, "label", member_text(record, "solver", "run"))),
        .status = bl_label(&results->pool, "%s", member_text(record, "status", "finished")),
        .record = record,
        .swept = json_object_get(record, "swept"),
        .metrics = json_object_get(record, "metrics"),
        .trace_path = trace_path,
    };
    results->count++;
    json_object_update_missing(results->swept_keys, run->swept);
    json_object_update_missing(results->metric_names, run->metrics);
    return run;
}

static bl_status read_foreign_trace(bl_results *results, const char *path, bl_error *err)
{
    bl_result read = {.trace_path = path};
    const bl_trace *trace;
    BL_TRY(bl_result_trace(results, &read, &trace, err));
    if (trace->rows == 0)
        return bl_fail(err, BL_ERR_DATA, "%s has no rows of numbers with commas between them",
                       path);
    BL_TRY(make_room(results, 1, err));

    json_t *metrics = json_object();
    bool diverged = false;
    for (int c = 0; c < trace->columns; c++) {
        const double last = bl_trace_value(trace, trace->rows - 1, c);
        if (*trace->names[c])
            json_object_set_new(metrics, trace->names[c],
                                isfinite(last) ? json_real(last) : json_null());
        diverged |= isinf(last) && isfinite(bl_trace_value(trace, 0, c));
    }
    const int source = results->source_count++;
    results->sources[source].name = source_name(&results->pool, path);
    json_t *record = json_pack("{s:s, s:s, s:o}", "label", results->sources[source].name, "status",
                               diverged ? "diverged" : "finished", "metrics", metrics);
    if (json_array_append_new(results->documents, record) != 0)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", path);
    add_run(results, source, record, path)->trace = read.trace;
    return BL_OK;
}

static bl_status read_summary(bl_results *results, const char *path, json_t **out, bl_error *err)
{
    json_error_t fault;
    *out = json_load_file(path, 0, &fault);
    if (json_array_append_new(results->documents, *out) != 0)
        return bl_fail(err, BL_ERR_DATA, "%s:%d: %s", path, fault.line, fault.text);
    const json_int_t format = json_integer_value(json_object_get(*out, "format"));
    if (format > NEWEST_FORMAT)
        return bl_fail(err, BL_ERR_DATA, "%s has format %lld, which needs a newer bilevel", path,
                       format);
    if (format < 1 || !json_is_array(json_object_get(*out, "runs")))
        return bl_fail(err, BL_ERR_DATA, "%s lacks \"format\" or \"runs\"", path);
    return BL_OK;
}

static bl_status read_config(bl_pool *pool, const char *folder, bl_source *source, bl_error *err)
{
    const char *path = bl_pool_printf(pool, "%s/config.yaml", folder);
    if (!path || access(path, F_OK) != 0)
        return BL_OK;
    bl_bytes bytes;
    bl_node *config;
    BL_TRY(bl_file_read(pool, path, &bytes, err));
    BL_TRY(bl_node_parse(pool, bytes.data, (size_t)bytes.size, path, NULL, &config, err));
    source->config_text = bytes.data;
    source->config = config;
    return BL_OK;
}

static bool is_slice(const bl_source *source)
{
    return source->config_text && json_is_object(json_object_get(source->summary, "shard"));
}

/* The source that `read` is a slice of, or else a new one. */
static int place_source(bl_results *results, const bl_source *read)
{
    for (int s = 0; s < results->source_count && is_slice(read); s++)
        if (is_slice(&results->sources[s]) &&
            strcmp(results->sources[s].config_text, read->config_text) == 0)
            return s;
    results->sources[results->source_count] = *read;
    return results->source_count++;
}

static bl_status read_folder(bl_results *results, const char *folder, const char *summary_path,
                             bl_error *err)
{
    bl_pool *pool = &results->pool;
    json_t *summary;
    BL_TRY(read_summary(results, summary_path, &summary, err));
    bl_source read = {.name = source_name(pool, folder), .summary = summary};
    BL_TRY(read_config(pool, folder, &read, err));
    const int source = place_source(results, &read);
    results->sources[source].slices++;

    const json_t *runs = json_object_get(summary, "runs");
    BL_TRY(make_room(results, (int64_t)json_array_size(runs), err));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *record = json_array_get(runs, i);
        const char *id = member_text(record, "id", NULL);
        if (!id)
            return bl_fail(err, BL_ERR_DATA, "%s: run %zu has no \"id\"", summary_path, i + 1);
        const char *trace_path = bl_pool_printf(pool, "%s/runs/%s/trace.csv", folder, id);
        add_run(results, source, record,
                trace_path && access(trace_path, F_OK) == 0 ? trace_path : NULL);
    }
    return BL_OK;
}

static bl_status read_path(bl_results *results, const char *path, bl_error *err)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return bl_fail(err, BL_ERR_DATA, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISDIR(about.st_mode))
        return read_foreign_trace(results, path, err);
    const char *summary = bl_pool_printf(&results->pool, "%s/summary.json", path);
    const char *trace = bl_pool_printf(&results->pool, "%s/trace.csv", path);
    if (!summary || !trace)
        return bl_pool_fail(&results->pool, "the results", err);
    if (access(summary, F_OK) == 0)
        return read_folder(results, path, summary, err);
    if (access(trace, F_OK) == 0)
        return read_foreign_trace(results, trace, err);
    return bl_fail(err, BL_ERR_DATA, "%s holds neither a summary.json nor a trace.csv", path);
}

static int by_place(const void *first, const void *second)
{
    const bl_result *a = first, *b = second;
    if (a->source != b->source)
        return a->source - b->source;
    return (a->index > b->index) - (a->index < b->index);
}

/* A run that two slices hold would count as two seeds. */
static bl_status refuse_repeats(const bl_results *results, bl_error *err)
{
    for (int64_t r = 1; r < results->count; r++)
        if (by_place(&results->runs[r - 1], &results->runs[r]) == 0)
            return bl_fail(err, BL_ERR_DATA, "two slices hold the run %s: name each slice once",
                           member_text(results->runs[r].record, "id", ""));
    return BL_OK;
}

static void tell_sources_apart(bl_results *results)
{
    for (int s = results->source_count - 1; s > 0; s--)
        for (int earlier = 0; earlier < s; earlier++)
            if (strcmp(results->sources[s].name, results->sources[earlier].name) == 0)
                results->sources[s].name =
                    bl_label(&results->pool, "%s %d", results->sources[s].name, s + 1);

    /* A label leads to its one source, or to -1. */
    json_t *owners = json_object();
    for (int64_t r = 0; r < results->count; r++) {
        const bl_result *run = &results->runs[r];
        const json_t *owner = json_object_get(owners, run->label);
        const bool shared = owner && json_integer_value(owner) != run->source;
        json_object_set_new(owners, run->label, json_integer(shared ? -1 : run->source));
    }
    for (int64_t r = 0; r < results->count; r++) {
        bl_result *run = &results->runs[r];
        const bl_source *source = &results->sources[run->source];
        if (!source->summary)
            run->label = source->name;
        else if (json_integer_value(json_object_get(owners, run->label)) < 0)
            run->label = bl_label(&results->pool, "%s (%s)", run->label, source->name);
    }
    json_decref(owners);
}

static void note_missing_slices(bl_results *results, bl_source *source)
{
    const json_t *shard = json_object_get(source->summary, "shard");
    const json_int_t count = json_integer_value(json_object_get(shard, "count"));
    if (source->slices >= count)
        return;
    source->gap = bl_label(&results->pool, "This report holds %lld of the %lld slices of a sweep.",
                           (long long)source->slices, count);
    bl_note(results->notes, "%s", source->gap);
}

bl_status bl_results_read(bl_results *results, const char *const *paths, int count, bl_error *err)
{
    results->documents = json_array();
    results->swept_keys = json_object();
    results->metric_names = json_object();
    results->sources = BL_NEW(&results->pool, bl_source, count);
    if (!results->sources)
        return bl_pool_fail(&results->pool, "the results", err);
    for (int i = 0; i < count; i++)
        BL_TRY(read_path(results, paths[i], err));
    if (results->count > 1)
        qsort(results->runs, (size_t)results->count, sizeof *results->runs, by_place);
    tell_sources_apart(results);
    for (int s = 0; s < results->source_count; s++)
        note_missing_slices(results, &results->sources[s]);
    return refuse_repeats(results, err);
}

void bl_results_close(bl_results *results)
{
    json_decref(results->documents);
    json_decref(results->swept_keys);
    json_decref(results->metric_names);
    bl_pool_clear(&results->pool);
}

const bl_node *bl_results_setting(const bl_results *results, const char *section, const char *key)
{
    for (int s = -1; s < results->source_count; s++) {
        const bl_node *config = s < 0 ? results->settings : results->sources[s].config;
        const bl_node *found = bl_node_find(section ? bl_node_find(config, section) : config, key);
        if (found && found->kind == BL_NODE_SCALAR && !found->quoted &&
            strcmp(found->text, "auto") == 0)
            return NULL;
        if (found)
            return found;
    }
    return NULL;
}

bl_status bl_result_trace(bl_results *results, bl_result *run, const bl_trace **out, bl_error *err)
{
    if (!run->trace) {
        run->trace = BL_NEW(&results->pool, bl_trace, 1);
        if (!run->trace)
            return bl_pool_fail(&results->pool, "a trace", err);
        if (run->trace_path)
            BL_TRY(bl_trace_read(&results->pool, run->trace_path, results->notes, run->trace, err));
    }
    *out = run->trace;
    return BL_OK;
}

double bl_result_number(const bl_result *run, const char *name)
{
    const json_t *places[] = {run->swept, run->metrics, run->record};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const json_t *value = json_object_get(places[i], name);
        if (value)
            return json_is_number(value) ? json_number_value(value) : NAN;
    }
    return strncmp(name, "1/", 2) == 0 ? 1 / bl_result_number(run, name + 2) : NAN;
}

const char *bl_json_label(bl_pool *pool, const json_t *value, bool exact)
{
    if (!value)
        return "";
    if (json_is_string(value))
        return bl_label(pool, "%s", json_string_value(value));
    if (json_is_real(value)) {
        const double number = json_real_value(value);
        return bl_label(pool, "%s",
                        exact ? bl_format_number(number).text : bl_format_rounded(number, 6).text);
    }
    char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(exact ? 17 : 6));
    const char *text = bl_label(pool, "%s", dumped ? dumped : "");
    free(dumped);
    return text;
}

/* Reading folders and traces, joining slices, and telling experiments apart. */
#include "experiment/report/results.h"

#include "data/file.h"
#include "experiment/report/document.h"
#include "experiment/report/escape.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bl_status read_foreign_trace(bl_results *results, const char *path, bl_error *err)
{
    bl_trace *trace = BL_NEW(&results->pool, bl_trace, 1);
    if (!trace)
        return bl_pool_fail(&results->pool, "a trace", err);
    BL_TRY(bl_trace_read(&results->pool, path, results->notes, trace, err));
    if (trace->rows == 0)
        return bl_fail(err, BL_ERR_DATA, "%s has no rows of numbers with commas between them",
                       path);

    json_t *metrics = json_object();
    bool diverged = false;
    for (int c = 0; c < trace->columns; c++) {
        const double last = bl_trace_value(trace, trace->rows - 1, c);
        if (*trace->names[c])
            json_object_set_new(metrics, trace->names[c],
                                isfinite(last) ? json_real(last) : json_null());
        diverged |= isinf(last) && isfinite(bl_trace_value(trace, 0, c));
    }
    const char *name = source_name(&results->pool, path);
    json_t *record = json_pack("{s:s, s:s, s:o}", "label", name, "status",
                               diverged ? "diverged" : "finished", "metrics", metrics);
    json_object_set(record, "steps", json_object_get(metrics, "step"));
    const bl_status status = bl_results_add(results, record, NULL, err);
    json_decref(record);
    BL_TRY(status);
    results->runs[results->count - 1].trace = trace;
    results->sources[results->source_count++].name = name;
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

typedef struct {
    bl_results *results;
    const char *folder;
} arrival;

static bl_status take_record(void *context, json_t *record, bl_error *err)
{
    const arrival *to = context;
    if (!json_is_string(json_object_get(record, "id")))
        return bl_fail(err, BL_ERR_DATA, "a run in %s/summary.json has no \"id\"", to->folder);
    return bl_results_add(to->results, record, to->folder, err);
}

static bl_status read_folder(bl_results *results, const char *path, const char *summary_path,
                             bl_error *err)
{
    bl_pool *pool = &results->pool;
    const int64_t first = results->count;
    arrival to = {results, bl_pool_printf(pool, "%s", path)};
    json_t *head = json_object();
    const bl_status status = bl_document_read(summary_path, head, take_record, &to, err);
    bl_source read = {.name = source_name(pool, path), .summary = bl_results_share(results, head)};
    BL_TRY(status);
    if (!to.folder || !read.summary)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", summary_path);
    BL_TRY(read_config(pool, path, &read, err));
    const int source = place_source(results, &read);
    results->sources[source].slices++;
    for (int64_t r = first; r < results->count; r++)
        results->runs[r].source = source;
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
                           results->runs[r].id);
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
    results->shared = json_object();
    results->places = json_object();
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
    for (int64_t r = 0; r < results->count; r++)
        json_decref(results->runs[r].swept);
    json_decref(results->shared);
    json_decref(results->places);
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

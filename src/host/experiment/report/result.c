/* What a report keeps of one run. */
#include "experiment/report/results.h"

#include "core/number.h"
#include "experiment/report/escape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The names and spare room of a trace weigh as much as LEAST_ROWS of its rows. */
enum { MOST_HELD_VALUES = 1 << 18, LEAST_ROWS = 24 };

static const char *member_text(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

json_t *bl_results_share(bl_results *results, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (text && !json_object_get(results->shared, text))
        json_object_set(results->shared, text, value);
    json_t *copy = json_object_get(results->shared, text);
    json_decref(value);
    free(text);
    return copy;
}

static const char *shared_label(bl_results *results, const char *text)
{
    bl_pool scratch = {0};
    const json_t *copy = bl_results_share(results, json_string(bl_label(&scratch, "%s", text)));
    bl_pool_clear(&scratch);
    return json_string_value(copy);
}

static json_t *shared_facts(bl_results *results, const json_t *record)
{
    static const char *const keys[] = {"label",       "reason",    "remark", "device",
                                       "device_name", "precision", "tables"};
    json_t *facts = json_object();
    for (size_t k = 0; k < sizeof keys / sizeof *keys; k++)
        json_object_set(facts, keys[k], json_object_get(record, keys[k]));
    return bl_results_share(results, facts);
}

/* A metric hides a member of the record that has its name. */
static bool keep_numbers(bl_results *results, bl_result *run, json_t *record)
{
    json_t *holders[] = {record, json_object_get(record, "metrics")}, *places = results->places;
    const char *name;
    const json_t *value;
    for (int h = 0; h < 2; h++)
        json_object_foreach (holders[h], name, value)
            if (json_is_number(value) && !json_object_get(places, name))
                json_object_set_new(places, name,
                                    json_integer((json_int_t)json_object_size(places)));
    run->number_count = (int)json_object_size(places);
    run->numbers = BL_NEW(&results->pool, double, run->number_count);
    if (!run->numbers)
        return false;
    json_object_foreach (places, name, value) {
        const json_t *metric = json_object_get(holders[1], name);
        const json_t *number = metric ? metric : json_object_get(record, name);
        run->numbers[json_integer_value(value)] =
            json_is_number(number) ? json_number_value(number) : NAN;
    }
    return true;
}

bl_status bl_results_add(bl_results *results, json_t *record, const char *folder, bl_error *err)
{
    bl_pool *pool = &results->pool;
    if ((results->count & (results->count - 1)) == 0) {
        bl_result *runs = bl_pool_resize(pool, results->runs, 2 * results->count + 1, sizeof *runs);
        if (!runs)
            return bl_pool_fail(pool, "the results", err);
        results->runs = runs;
    }
    const json_t *index = json_object_get(record, "index");
    bl_result run = {
        .source = results->source_count,
        .index = json_is_integer(index) ? json_integer_value(index) : results->count,
        .label = shared_label(results,
                              member_text(record, "label", member_text(record, "solver", "run"))),
        .status = shared_label(results, member_text(record, "status", "finished")),
        .id = bl_pool_printf(pool, "%s", member_text(record, "id", "")),
        .folder = folder,
        .facts = shared_facts(results, record),
    };
    if (!run.label || !run.status || !run.id || !run.facts || !keep_numbers(results, &run, record))
        return bl_fail(err, BL_ERR_MEMORY, "no memory for the results");
    run.swept = json_incref(json_object_get(record, "swept"));
    results->runs[results->count++] = run;
    json_object_update_missing(results->swept_keys, run.swept);
    json_object_update_missing(results->metric_names, json_object_get(record, "metrics"));
    return BL_OK;
}

bl_status bl_result_trace(bl_results *results, bl_result *run, bl_pool *scratch,
                          const bl_trace **out, bl_error *err)
{
    *out = run->trace;
    if (run->trace)
        return BL_OK;
    const bool held = results->held_values < MOST_HELD_VALUES;
    bl_pool *pool = held ? &results->pool : scratch;
    bl_trace *trace = BL_NEW(pool, bl_trace, 1);
    const char *path = bl_pool_printf(pool, "%s/runs/%s/trace.csv", run->folder, run->id);
    if (!trace || !path)
        return bl_pool_fail(pool, "a trace", err);
    if (access(path, F_OK) == 0)
        BL_TRY(bl_trace_read(pool, path, results->notes, trace, err));
    if (held) {
        run->trace = trace;
        results->held_values += (trace->rows + LEAST_ROWS) * trace->columns;
    }
    *out = trace;
    return BL_OK;
}

double bl_result_number(const bl_results *results, const bl_result *run, const char *name)
{
    const json_t *swept = json_object_get(run->swept, name);
    if (swept)
        return json_is_number(swept) ? json_number_value(swept) : NAN;
    const json_t *place = json_object_get(results->places, name);
    if (place)
        return json_integer_value(place) < run->number_count
                   ? run->numbers[json_integer_value(place)]
                   : NAN;
    return strncmp(name, "1/", 2) == 0 ? 1 / bl_result_number(results, run, name + 2) : NAN;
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

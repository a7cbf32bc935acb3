#include "experiment/summary.h"

#include "network/network.h"

#include <omp.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

json_t *bl_json_number(double value)
{
    if (value == floor(value) && fabs(value) < 1e15)
        return json_integer((json_int_t)value);
    return isfinite(value) ? json_real(value) : json_null();
}

/* Messages quote files, and may be cut within a character, so they need not be UTF-8. */
void bl_json_set_text(json_t *object, const char *key, const char *text)
{
    if (!text || !*text || json_object_set_new(object, key, json_string(text)) == 0)
        return;
    char plain[1024];
    snprintf(plain, sizeof plain, "%s", text);
    for (char *c = plain; *c; c++)
        if (*c & 0x80)
            *c = '?';
    json_object_set_new(object, key, json_string(plain));
}

static json_t *swept_values(const bl_node *swept)
{
    json_t *values = json_object();
    bl_pool pool = {0};
    for (int64_t i = 0; swept && i < swept->count; i++) {
        const bl_node *item = swept->items[i];
        const int truth =
            item->text && !item->quoted ? bl_name_place("false|true", item->text) : -1;
        double value;
        if (bl_node_number(item, &value) && isfinite(value))
            json_object_set_new(values, item->key, bl_json_number(value));
        else if (truth >= 0)
            json_object_set_new(values, item->key, json_boolean(truth));
        else
            bl_json_set_text(values, item->key,
                             item->text ? item->text : bl_node_line(&pool, item));
    }
    bl_pool_clear(&pool);
    return values;
}

static json_t *budget_of(const bl_spec *spec)
{
    const bl_run_options *run = &spec->run;
    return json_pack("{so so so so}", "steps",
                     run->steps == BL_UNSET ? json_null() : json_integer(run->steps), "max_seconds",
                     bl_json_number(run->max_seconds), "max_calls", bl_json_number(run->max_calls),
                     "max_floats", bl_json_number(run->max_floats));
}

static json_t *result_of(const bl_spec *spec, bl_ending ending, const char *reason)
{
    json_t *result = json_pack(
        "{ss sI ss ss ss so ss si si si ss ss so}", "id", spec->id, "index",
        (json_int_t)spec->index, "problem", spec->problem->name, "solver", spec->solver->name,
        "label", spec->label, "swept", swept_values(spec->swept), "status", bl_ending_name(ending),
        "steps", 0, "seconds", 0, "setup_seconds", 0, "device",
        spec->run.device == BL_DEVICE_CUDA ? "cuda" : "cpu", "precision",
        spec->run.precision == BL_DOUBLE ? "double" : "single", "budget", budget_of(spec));
    bl_json_set_text(result, "reason", reason);
    return result;
}

json_t *bl_result_of_refusal(const bl_spec *spec, const char *reason)
{
    json_t *result = result_of(spec, BL_FAILED, reason);
    json_object_set_new(result, "metrics", json_object());
    return result;
}

static void add_network(json_t *result, json_t *metrics, const bl_run *run)
{
    const bl_network_facts facts = bl_network_describe(run->network);
    json_object_set_new(result, "agents", json_integer(facts.agents));
    double gap;
    bool estimated;
    if (facts.agents == 1 || !run->solver.type->decentralized ||
        bl_network_gap(run->network, &gap, &estimated, NULL) != BL_OK)
        return;
    json_object_set_new(metrics, "spectral_gap", bl_json_number(gap));
    json_object_set_new(result, "network",
                        json_pack("{ss sI so sb}", "topology", facts.topology, "edges",
                                  (json_int_t)facts.edges, "spectral_gap", bl_json_number(gap),
                                  "gap_estimated", estimated));
}

json_t *bl_result_of_run(const bl_course *course)
{
    const bl_run *run = course->run;
    const bl_device *device = bl_plan_device(run->plan);
    json_t *result = result_of(&run->spec, course->ending, course->reason),
           *metrics = json_object();
    for (int i = 0; i < course->row.count; i++)
        json_object_set_new(metrics, course->row.names[i], bl_json_number(course->row.values[i]));
    char remark[1024];
    const char *shortfall = course->row.shortfall, *own = run->solver.remark;
    const char *device_remark = run->device.remark;
    snprintf(remark, sizeof remark, "%s%s%s%s%s%s", device_remark,
             *device_remark && (*own || shortfall) ? "; " : "", own, *own && shortfall ? "; " : "",
             shortfall ? "the solved metrics are rough: " : "", shortfall ? shortfall : "");
    bl_json_set_text(result, "remark", remark);
    bl_json_set_text(result, "device", device->kind == BL_CUDA ? "cuda" : "cpu");
    bl_json_set_text(result, "device_name", device->name);
    if (device->kind == BL_CPU)
        json_object_set_new(result, "threads", json_integer(device->threads));
    json_object_set_new(result, "steps", json_integer(run->step));
    json_object_set_new(result, "seconds", json_real(run->seconds));
    json_object_set_new(result, "setup_seconds", json_real(run->setup_seconds));
    json_object_set_new(result, "tolerance", bl_json_number(run->tolerance));
    add_network(result, metrics, run);
    json_object_set_new(result, "metrics", metrics);
    return result;
}

bl_ending bl_result_ending(const json_t *result)
{
    const char *status = json_string_value(json_object_get(result, "status"));
    for (int ending = BL_FINISHED; status && ending <= BL_FAILED; ending++)
        if (strcmp(status, bl_ending_name((bl_ending)ending)) == 0)
            return (bl_ending)ending;
    return BL_RUNNING;
}

bool bl_result_is_final(const json_t *result, const bl_spec *spec)
{
    const bl_ending ending = bl_result_ending(result);
    json_t *budget = budget_of(spec);
    const bool same_budget = json_equal(budget, json_object_get(result, "budget"));
    json_decref(budget);
    return ending == BL_CONVERGED || ending == BL_DIVERGED ||
           (same_budget && (ending == BL_FINISHED || ending == BL_TIMED_OUT));
}

bl_status bl_result_write(const json_t *result, const char *run_folder, bl_care care, bl_error *err)
{
    if (!result)
        return bl_fail(err, BL_ERR_MEMORY, "no memory for the result in %s", run_folder);
    bl_output output;
    BL_TRY(bl_output_open(&output, run_folder, "result.json", err));
    output.care = care;
    json_dumpf(result, output.file, JSON_INDENT(2));
    fputc('\n', output.file);
    return bl_output_commit(&output, err);
}

json_t *bl_result_read(const char *run_folder)
{
    return json_load_file(bl_path_in(run_folder, "result.json").text, 0, NULL);
}

/* NumPy's format 1.0: a header padded to 128 bytes, then the doubles. */
void bl_npy_put(FILE *file, const double *values, int64_t length, int64_t columns)
{
    char header[118];
    snprintf(header, sizeof header,
             columns > 0 ? "{'descr': '<f8', 'fortran_order': False, 'shape': (%lld, %lld), }"
                         : "{'descr': '<f8', 'fortran_order': False, 'shape': (%lld,), }",
             (long long)(length / bl_max_int(columns, 1)), (long long)columns);
    fprintf(file, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, (int)sizeof header, 0, header);
    fwrite(values, sizeof *values, (size_t)length, file);
}

static bl_status write_space(bl_pool *pool, bl_run *run, bl_space space, const char *folder,
                             bl_care care, bl_error *err)
{
    const char *name = space == BL_SPACE_X ? "x.npy" : "y.npy";
    const int64_t length = bl_user_length(run->problem, space);
    double *values = BL_NEW(pool, double, length);
    if (!values)
        return bl_pool_fail(pool, name, err);
    BL_TRY(bl_run_point(run, space, values, err));
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, name, err));
    output.care = care;
    bl_npy_put(output.file, values, length,
               space == BL_SPACE_Y ? run->problem->user_y_shape[1] : 0);
    return bl_output_commit(&output, err);
}

bl_status bl_point_write(bl_run *run, const char *run_folder, bl_care care, bl_error *err)
{
    bl_pool pool = {0};
    bl_status status = write_space(&pool, run, BL_SPACE_X, run_folder, care, err);
    if (status == BL_OK)
        status = write_space(&pool, run, BL_SPACE_Y, run_folder, care, err);
    bl_pool_clear(&pool);
    return status;
}

static json_t *describe_machine(void)
{
    json_t *machine = json_object();
    char line[256], processor[128] = "";
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && !*processor && fgets(line, sizeof line, file))
        sscanf(line, "model name : %127[^\n]", processor);
    if (file)
        fclose(file);
    bl_json_set_text(machine, "processor", processor);
    json_object_set_new(machine, "cores", json_integer(omp_get_num_procs()));
    const double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    json_object_set_new(machine, "memory_gb", bl_json_number(round(bytes / 1e9)));
    struct utsname system;
    if (uname(&system) == 0) {
        snprintf(line, sizeof line, "%s %s %s", system.sysname, system.release, system.machine);
        bl_json_set_text(machine, "system", line);
    }
    return machine;
}

bl_status bl_summary_begin(bl_summary *summary, const char *folder, bl_shard shard, bl_error *err)
{
    summary->runs = 0;
    BL_TRY(bl_output_open(&summary->output, folder, "summary.json", err));
    FILE *file = summary->output.file;
    fputs("{\n\"format\": 1,\n\"version\": \"" BL_VERSION "\",\n", file);
    if (shard.count > 0)
        fprintf(file, "\"shard\": {\"index\": %lld, \"count\": %lld},\n", (long long)shard.index,
                (long long)shard.count);
    json_t *machine = describe_machine();
    fputs("\"machine\": ", file);
    if (json_dumpf(machine, file, 0) != 0)
        fputs("{}", file);
    json_decref(machine);
    fputs(",\n\"runs\": [", file);
    return BL_OK;
}

void bl_summary_add(bl_summary *summary, const json_t *result)
{
    if (summary->runs++ > 0)
        fputs(", ", summary->output.file);
    json_dumpf(result, summary->output.file, JSON_INDENT(2));
}

bl_status bl_summary_end(bl_summary *summary, bl_error *err)
{
    fputs("]\n}\n", summary->output.file);
    return bl_output_commit(&summary->output, err);
}

/* By its opening alone, which needs no memory for the runs. */
bool bl_summary_is_ours(const char *folder)
{
    FILE *file = fopen(bl_path_in(folder, "summary.json").text, "re");
    if (!file)
        return false;
    char quote;
    const bool ours = fscanf(file, " { \"format\": %*[0-9], \"version\": %c", &quote) == 1;
    fclose(file);
    return ours;
}

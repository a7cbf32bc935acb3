/* bilevel run */
#include "cli/cli.h"

#include "core/clock.h"
#include "experiment/experiment.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A larger experiment does not get a line for each of its runs. */
enum { LISTED_RUNS = 40 };

typedef struct {
    const cli_call *call;
    int64_t runs;
    double start;
    _Atomic int64_t ended, ended_earlier;
    atomic_bool announced[2]; /* by device */
} watcher;

typedef struct {
    char text[32];
} duration;

static duration time_text(double seconds)
{
    duration d;
    if (seconds < 120)
        snprintf(d.text, sizeof d.text, "%.*f s", seconds < 10 ? 2 : 0, seconds);
    else if (seconds < 7200)
        snprintf(d.text, sizeof d.text, "%.0f min", seconds / 60);
    else
        snprintf(d.text, sizeof d.text, "%.1f h", seconds / 3600);
    return d;
}

static void announce_device(watcher *w, const bl_run *run)
{
    const bl_device *device = bl_plan_device(run->plan);
    if (w->announced[device->kind] || atomic_exchange(&w->announced[device->kind], true))
        return;
    char ranks[64] = "";
    if (run->ranks)
        snprintf(ranks, sizeof ranks, ", over %d ranks of %d thread%s", run->ranks->count,
                 device->threads, device->threads == 1 ? "" : "s");
    cli_say("%lld run%s on %s%s, in %s precision", (long long)w->runs, w->runs == 1 ? "" : "s",
            device->name, ranks, device->precision == BL_DOUBLE ? "double" : "single");
}

static void show_progress(void *context, const bl_course *course)
{
    watcher *w = context;
    const bl_run *run = course->run;
    if (w->call->quiet)
        return;
    announce_device(w, run);
    if (!cli_progress_due())
        return;
    static const char *const shown[] = {"upper_loss", "test_accuracy", "hypergrad_norm", NULL};
    char metrics[200] = "", left[48] = "";
    for (const char *const *name = shown; *name; name++) {
        const double *value = bl_row_find(&course->row, *name);
        const size_t used = strlen(metrics);
        if (value)
            snprintf(metrics + used, sizeof metrics - used, "  %s %.4g", *name, *value);
    }
    const double of_run = bl_course_progress(course);
    const double done = (double)w->ended + (isnan(of_run) ? 0 : of_run);
    const double done_here = done - (double)w->ended_earlier;
    if (done_here > 0 && !isnan(of_run))
        snprintf(left, sizeof left, ", %s left",
                 time_text((bl_now() - w->start) * ((double)w->runs - done) / done_here).text);
    cli_progress(isnan(of_run) && w->runs == 1 ? NAN : fmin(1, done / (double)w->runs),
                 "%s step %lld, %.4g/s%s%s", run->spec.label, (long long)run->step,
                 run->seconds > 0 ? (double)run->step / run->seconds : 0, left, metrics);
}

static const char *text_in(const json_t *result, const char *key)
{
    const char *text = json_string_value(json_object_get(result, key));
    return text ? text : "";
}

static void show_ending(void *context, const json_t *result, bool earlier)
{
    watcher *w = context;
    w->ended++;
    w->ended_earlier += earlier;
    const char *reason = text_in(result, "reason"), *remark = text_in(result, "remark");
    const bl_ending ending = bl_result_ending(result);
    if (!result || w->call->quiet || (w->runs > LISTED_RUNS && ending != BL_FAILED))
        return;
    cli_say("%s (%s): %s%s after %lld steps, %s%s%s%s%s", text_in(result, "label"),
            text_in(result, "id"), earlier ? "already " : "", text_in(result, "status"),
            (long long)json_integer_value(json_object_get(result, "steps")),
            time_text(json_number_value(json_object_get(result, "seconds"))).text,
            *reason ? "; " : "", reason, *remark ? "; " : "", remark);
}

static bool is_interrupted(void *context)
{
    (void)context;
    return cli_interrupted();
}

static bl_status read_shard(const char *text, bl_shard *shard, bl_error *err)
{
    *shard = (bl_shard){0};
    if (!text)
        return BL_OK;
    char *end;
    shard->index = strtol(text, &end, 10);
    shard->count = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || shard->index < 1 || shard->index > shard->count || shard->count > INT32_MAX)
        return bl_fail(err, BL_ERR_CONFIG,
                       "--shard takes I/K with I from 1 to K, as in 2/8, not '%s'", text);
    return BL_OK;
}

static bl_status run_into(cli_call *call, const bl_config *config, bl_shard shard,
                          const bl_folder *folder, bl_error *err)
{
    watcher w = {.call = call, .runs = bl_shard_runs(shard, config->runs), .start = bl_now()};
    const bl_experiment experiment = {.config = config,
                                      .folder = folder,
                                      .resume = cli_value(call, "resume"),
                                      .shard = shard,
                                      .threads = call->threads,
                                      .notes = &call->notes,
                                      .ranks = call->ranks,
                                      .observer = {&w, show_progress, show_ending, is_interrupted},
                                      .plugins = &call->plugins};
    bl_tally tally;
    cli_catch_signals();
    bl_status status = bl_experiment_run(&experiment, &tally, err);
    call->stranded = tally.stranded;
    if (call->stranded || !bl_leads(call->ranks))
        return status;
    const char *path = folder->path.text;
    const bool reportable = tally.written && w.runs > 0 && status != BL_ERR_IO;
    if (status == BL_OK)
        status = bl_tally_verdict(&tally, w.runs, err);
    if (status == BL_ERR_INTERRUPTED)
        bl_error_set(err, status, "interrupted; go on with --resume --out %s", path);
    if (!reportable)
        return status;
    const bl_status reported = cli_report(call, &path, 1, NULL, path, status == BL_OK ? err : NULL);
    return status == BL_OK ? reported : status;
}

static bl_status prepare(cli_call *call, bl_config *config, bl_shard *shard, bl_folder *folder,
                         bl_error *err)
{
    BL_TRY(read_shard(cli_value(call, "shard"), shard, err));
    BL_TRY(cli_read_config(call, config, err));
    char stem[NAME_MAX];
    snprintf(stem, sizeof stem, shard->count > 0 ? "%.150s-shard-%lld-of-%lld" : "%.150s",
             cli_stem(call, call->operands[0]), (long long)shard->index, (long long)shard->count);
    return bl_leads(call->ranks) ? cli_claim_folder(call, stem, folder, err) : BL_OK;
}

static bl_status run(cli_call *call, bl_error *err)
{
    BL_TRY(cli_adopt_data_config(call, err));
    if (call->command->run != run)
        return call->command->run(call, err);
    BL_TRY(cli_join_ranks(call, err));
    bl_config config = {0};
    bl_shard shard;
    bl_folder folder = {0};
    const bl_status prepared = prepare(call, &config, &shard, &folder, err);
    bl_status status = bl_ranks_agree(call->ranks, prepared, err);
    if (status == BL_OK)
        status = run_into(call, &config, shard, &folder, err);
    if (prepared == BL_OK && bl_leads(call->ranks))
        bl_folder_release(&folder);
    return status;
}

static const cli_flag flags[] = {
    {"shard", "I/K", "run only slice I of K (from 1) of the runs; `bilevel plot` joins the slices"},
    {0},
};

static const cli_command run_command = {
    .name = "run",
    .operands = "CONFIG",
    .help = "run an experiment, from a YAML file or a shipped config",
    .order = 1,
    .least = 1,
    .most = 1,
    .common = "set|resume|out|overwrite|device|precision|threads|quiet",
    .flags = flags,
    .run = run,
};

CLI_REGISTER(run_command);

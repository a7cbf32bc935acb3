#include "experiment/ledger.h"

#include <string.h>

static bl_status compare_run(bl_pool *pool, const bl_config *before, const bl_config *now,
                             int64_t index, bl_error *err)
{
    bl_spec old, current;
    BL_TRY(bl_config_spec(pool, before, index, &old, err));
    BL_TRY(bl_config_spec(pool, now, index, &current, err));
    const bl_node *settings[] = {bl_spec_resolved(pool, &old), bl_spec_resolved(pool, &current)};
    BL_TRY(bl_node_built(pool, err));
    return bl_spec_continues(settings[0], settings[1], err);
}

static bl_status compare_configs(bl_pool *pool, const char *path, const bl_config *now,
                                 const bl_plugins *plugins, bl_error *err)
{
    bl_node *root;
    bl_config before;
    BL_TRY(bl_node_load(pool, path, &root, err));
    if (plugins)
        bl_plugins_recall(plugins, root);
    BL_TRY(bl_config_read(pool, root, &before, err));
    if (before.runs != now->runs)
        return bl_fail(err, BL_ERR_CONFIG,
                       "the solvers or the sweep have changed, from %lld runs to %lld",
                       (long long)before.runs, (long long)now->runs);
    bl_status status = BL_OK;
    for (int64_t index = 0; index < now->runs && status == BL_OK; index++) {
        bl_pool scratch = {0};
        status = compare_run(&scratch, &before, now, index, err);
        bl_pool_clear(&scratch);
    }
    return status;
}

bl_status bl_ledger_open(bl_ledger *ledger, bl_pool *pool, bool resume, const bl_plugins *plugins,
                         bl_error *err)
{
    bl_node *resolved;
    ledger->deferred = BL_NEW(pool, bool, ledger->config->runs);
    BL_TRY(bl_config_resolved(pool, ledger->config, &resolved, err));
    ledger->resolved = bl_node_yaml(pool, resolved);
    if (!ledger->resolved)
        return bl_fail(err, BL_ERR_CONFIG, "a value or path in the config is not UTF-8 text");

    /* Resuming never clears runs away, even if their config is gone. */
    const char *folder = ledger->folder->path.text;
    const bl_path stored = bl_path_in(folder, "config.yaml");
    ledger->resuming =
        resume && bl_summary_is_ours(folder) &&
        (bl_path_exists(stored.text) || bl_path_exists(bl_path_in(folder, "runs").text));
    const bl_status status =
        ledger->resuming ? compare_configs(pool, stored.text, ledger->config, plugins, err) : BL_OK;
    return status == BL_OK ? BL_OK
                           : bl_fail(err, status, "cannot resume %s: %s", folder, err->message);
}

/* An empty summary comes first, since that is what marks a folder as ours. */
bl_status bl_ledger_begin(const bl_ledger *ledger, bl_error *err)
{
    const char *folder = ledger->folder->path.text;
    if (!ledger->resuming) {
        bl_summary empty;
        BL_TRY(bl_folder_clear(ledger->folder, err));
        BL_TRY(bl_summary_begin(&empty, folder, ledger->shard, err));
        empty.output.care = ledger->care;
        BL_TRY(bl_summary_end(&empty, err));
    }
    bl_output config;
    BL_TRY(bl_output_open(&config, folder, "config.yaml", err));
    config.care = ledger->care;
    fputs(ledger->resolved, config.file);
    return bl_output_commit(&config, err);
}

static bl_status add_job(const bl_ledger *ledger, bl_job *job, int64_t index, bl_summary *summary,
                         bl_error *err)
{
    BL_TRY(bl_job_init(job, ledger->config, index, ledger->folder->path.text, err));
    if (ledger->deferred[index])
        BL_TRY(bl_job_settle(job, err));
    ledger->deferred[index] = false;
    job->result = bl_result_read(job->folder.text);
    if (job->result) {
        bl_json_set_text(job->result, "label", job->spec.label); /* a resume may change it */
        bl_summary_add(summary, job->result);
    }
    return BL_OK;
}

/* Deferred files reach the disk before they get their names, and those before the summary does. */
static bl_status add_jobs(const bl_ledger *ledger, bl_summary *summary, bl_error *err)
{
    const char *folder = ledger->folder->path.text;
    const bool any_deferred = memchr(ledger->deferred, true, (size_t)ledger->config->runs);
    bl_status status = any_deferred ? bl_sync_disk(folder, err) : BL_OK;
    for (int64_t index = 0; index < ledger->config->runs && status == BL_OK; index++) {
        bl_job job = {0};
        status = add_job(ledger, &job, index, summary, err);
        bl_job_close(&job);
    }
    return status == BL_OK && any_deferred ? bl_sync_disk(folder, err) : status;
}

bl_status bl_ledger_summarize(const bl_ledger *ledger, bl_error *err)
{
    bl_summary summary;
    BL_TRY(bl_summary_begin(&summary, ledger->folder->path.text, ledger->shard, err));
    summary.output.care = ledger->care;
    bl_status status = add_jobs(ledger, &summary, err);
    if (status == BL_OK)
        status = bl_summary_end(&summary, err);
    bl_output_abandon(&summary.output);
    return status;
}

/* Building a config, and running or checking it whole. */
#include "api/internal.h"

#include "experiment/check.h"
#include "experiment/experiment.h"
#include "experiment/report/report.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

const char *bl_version(void)
{
    return BL_VERSION;
}

bl_status bl_check_threads(int threads, bl_error *err)
{
    if (threads < 0 || threads > BL_MOST_THREADS)
        return bl_fail(err, BL_ERR_CONFIG,
                       "threads must be from 1 to %d, or 0 for all cores, not %d", BL_MOST_THREADS,
                       threads);
    return BL_OK;
}

int bl_swap_threads(int threads)
{
    const int before = omp_get_max_threads();
    if (threads > 0)
        omp_set_num_threads(threads);
    return before;
}

bl_status bl_study_new(const bl_study_settings *settings, bl_study **out, bl_error *err)
{
    *out = NULL;
    static const bl_study_settings usual = {BL_API_VERSION};
    settings = settings ? settings : &usual;
    BL_TRY(bl_check_version(settings->version, "bl_study_settings", err));
    BL_TRY(bl_check_threads(settings->threads, err));
    bl_study *study = *out = calloc(1, sizeof *study);
    if (!study)
        return bl_fail(err, BL_ERR_MEMORY, "no memory for a study");
    study->settings = *settings;
    study->notes = (bl_notes){settings->note, settings->context};
    study->plugins = (bl_plugins){settings->load_script, settings->context};
    return BL_OK;
}

void bl_study_free(bl_study *study)
{
    if (!study)
        return;
    bl_plugins_clear(&study->plugins);
    bl_pool_clear(&study->pool);
    free(study);
}

bl_status bl_study_add(bl_study *study, const bl_plugin *plugin, bl_error *err)
{
    return bl_plugins_add(&study->plugins, plugin, err);
}

bl_status bl_study_add_rows(bl_study *study, const char *name, const bl_rows *rows, bl_error *err)
{
    bl_offered_rows *added = BL_NEW(&study->pool, bl_offered_rows, 1);
    const char *path = bl_pool_printf(&study->pool, BL_IN_MEMORY "%s", name);
    if (!added || !path)
        return bl_pool_fail(&study->pool, name, err);
    for (const bl_offered_rows *other = study->offered; other; other = other->next)
        if (strcmp(other->name, path) == 0)
            return bl_fail(err, BL_ERR_CONFIG, "there are rows named '%s' already", name);
    *added = (bl_offered_rows){.name = path, .next = study->offered};
    BL_TRY(bl_rows_view(rows, true, &added->rows, err));
    study->offered = added;
    return BL_OK;
}

bl_status bl_study_load(bl_study *study, const char *source, bl_error *err)
{
    const char *kept = bl_pool_printf(&study->pool, "%s", source);
    bl_node *root;
    BL_TRY(bl_node_built(&study->pool, err));
    BL_TRY(bl_config_load(&study->pool, kept, &root, err));
    study->root = root;
    return BL_OK;
}

bl_status bl_study_parse(bl_study *study, const char *text, bl_error *err)
{
    bl_node *root;
    BL_TRY(bl_node_parse(&study->pool, text, strlen(text), "config", NULL, &root, err));
    study->root = root;
    return BL_OK;
}

bl_status bl_study_set(bl_study *study, const char *assignment, bl_error *err)
{
    bl_node *root = study->root;
    BL_TRY(bl_plugins_bind(&study->plugins, root, err));
    BL_TRY(bl_config_set(&study->pool, &root, assignment, "--set", err));
    study->root = root;
    return BL_OK;
}

bl_status bl_use_begin(bl_study *study, bl_study_use *use, bl_error *err)
{
    *use = (bl_study_use){.context = {bl_data_cache_new(&study->notes), &study->notes}};
    if (!use->context.data)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to start a study");
    bl_data_cache_offer(use->context.data, study->offered);
    BL_TRY(bl_plugins_bind(&study->plugins, study->root, err));
    return bl_config_read(&use->pool, study->root, &use->config, err);
}

void bl_use_end(bl_study_use *use)
{
    bl_data_cache_free(use->context.data);
    bl_pool_clear(&use->pool);
}

void bl_study_interrupt(bl_study *study)
{
    study->interrupted = true;
}

bool bl_study_interrupted(void *study)
{
    return ((bl_study *)study)->interrupted;
}

static bl_status write_report(bl_study *study, const char *folder, bl_error *err)
{
    bl_report *report;
    BL_TRY(bl_report_open(&folder, 1, NULL, &study->notes, &report, err));
    const bl_status status = bl_report_write(report, folder, err);
    bl_report_free(report);
    return status;
}

static bl_status run_into(bl_study *study, const bl_study_use *use, const bl_folder *folder,
                          int flags, bl_error *err)
{
    const bl_experiment experiment = {
        .config = &use->config,
        .folder = folder,
        .resume = flags & BL_STUDY_RESUME,
        .scratch = flags & BL_STUDY_SCRATCH,
        .threads = study->settings.threads,
        .notes = &study->notes,
        .observer = {.context = study, .interrupted = bl_study_interrupted},
        .plugins = &study->plugins,
        .watcher = {study->settings.watch ? bl_show_session : NULL, study},
        .data = use->context.data};
    bl_tally tally;
    bl_status status = bl_experiment_run(&experiment, &tally, err);
    if (status == BL_OK || (tally.spared && flags & BL_STUDY_MAY_DIVERGE)) {
        status = bl_tally_verdict(&tally, use->config.runs, err);
        status = status == BL_ERR_NUMERIC && flags & BL_STUDY_MAY_DIVERGE ? BL_OK : status;
    }
    if (!tally.written || flags & BL_STUDY_NO_REPORT || status == BL_ERR_IO)
        return status;
    const bl_status reported = write_report(study, folder->path.text, status == BL_OK ? err : NULL);
    return status == BL_OK ? reported : status;
}

static bl_status run_study(bl_study *study, bl_study_use *use, const char *path, int flags,
                           bl_error *err)
{
    BL_TRY(bl_use_begin(study, use, err));
    if (!path || !*path || (flags & BL_STUDY_RESUME && flags & BL_STUDY_OVERWRITE))
        return bl_fail(err, BL_ERR_CONFIG,
                       "a study needs a folder, which it may resume or overwrite but not both");
    const bl_folder_mode mode = flags & BL_STUDY_RESUME      ? BL_FOLDER_RESUME
                                : flags & BL_STUDY_OVERWRITE ? BL_FOLDER_OVERWRITE
                                                             : BL_FOLDER_NEW;
    bl_folder folder;
    BL_TRY(bl_folder_claim(&folder, (bl_folder_request){.path = path, .mode = mode}, err));
    const bl_status status = run_into(study, use, &folder, flags, err);
    bl_folder_release(&folder);
    return status;
}

bl_status bl_study_run(bl_study *study, const char *folder, int flags, bl_error *err)
{
    bl_study_use use;
    const bl_status status = run_study(study, &use, folder, flags, err);
    bl_use_end(&use);
    study->interrupted = false;
    return status;
}

bl_status bl_study_check(bl_study *study, bl_error *err)
{
    const int threads = bl_swap_threads(study->settings.threads);
    bl_study_use use;
    bl_status status = bl_use_begin(study, &use, err);
    if (status == BL_OK)
        status = bl_check_config(&use.pool, &use.config, &use.context, NULL, err);
    bl_use_end(&use);
    bl_swap_threads(threads);
    return status;
}

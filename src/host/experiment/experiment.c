#include "experiment/experiment.h"

#include "core/clock.h"
#include "experiment/ledger.h"

#include <omp.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* A run with fewer operations in a gradient gains more from a core of its own than from threads. */
#define SMALL_WORK 1e7
#define SUMMARY_EVERY 30.0 /* seconds */

/* Beyond a few runs, one wait for the whole disk is shorter than a wait for each file. */
enum { FEW_RUNS = 8, MOST_WORKERS = 256 };

typedef struct {
    const bl_experiment *given;
    bl_run_context context;
    int threads, workers;
    int64_t runs; /* of the shard */

    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t changed;
    int64_t next;
    int active;
    bool alone; /* the latest run wants all the cores, so the next is assumed to as well */
    bool halted;
    bool unmarked; /* some failure does not show in the summary */
    bl_ledger ledger;
    double summary_due;
    bl_tally *tally;
    bl_error failure; /* the one to report */
} schedule;

int64_t bl_shard_runs(bl_shard shard, int64_t runs)
{
    return shard.count > 0 ? (runs + shard.count - shard.index) / shard.count : runs;
}

static int64_t index_in_config(bl_shard shard, int64_t place)
{
    return shard.count > 0 ? place * shard.count + shard.index - 1 : place;
}

static bl_status begin_folder(schedule *s, bl_error *err)
{
    bl_ranks *ranks = s->given->ranks;
    BL_TRY(bl_ranks_agree(ranks, bl_leads(ranks) ? bl_ledger_begin(&s->ledger, err) : BL_OK, err));
    s->tally->written = true;
    return BL_OK;
}

/* In a large sweep this takes seconds, so it then comes less often. */
static bl_status summarize(schedule *s, bl_error *err)
{
    const double start = bl_now();
    const bl_status status =
        bl_leads(s->given->ranks) ? bl_ledger_summarize(&s->ledger, err) : BL_OK;
    s->summary_due = bl_now() + fmax(SUMMARY_EVERY, 20 * (bl_now() - start));
    return status;
}

static bl_status prepare(bl_pool *pool, schedule *s, bl_error *err)
{
    const bl_experiment *e = s->given;
    s->context =
        (bl_run_context){e->data ? e->data : bl_data_cache_new(e->notes), e->notes, e->ranks};
    if (!s->context.data)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to start an experiment");
    return bl_ledger_open(&s->ledger, pool, e->resume && bl_leads(e->ranks), e->plugins, err);
}

static bl_status match_configs(const schedule *s, bl_error *err)
{
    const bl_experiment *e = s->given;
    const char *text = s->ledger.resolved;
    const bool same_config =
        bl_ranks_alike(e->ranks, crc32_z(0, (const Bytef *)text, strlen(text)));
    const bool same_shard =
        bl_ranks_alike(e->ranks, (uint64_t)(e->shard.count << 32 | e->shard.index));
    if (same_config && same_shard)
        return BL_OK;
    return bl_fail(err, BL_ERR_CONFIG,
                   "its %s differs from that of rank 0, but ranks share the same runs: start "
                   "separate jobs for different ones",
                   same_config ? "--shard" : "config");
}

/* Ranks that no launcher has bound to cores share those of their machine. */
static int default_threads(const bl_ranks *ranks)
{
    if (!ranks)
        return omp_get_max_threads();
    const int64_t share = bl_max_int(sysconf(_SC_NPROCESSORS_ONLN) / ranks->local_count, 1);
    return (int)bl_min_int(share, omp_get_max_threads());
}

/* Sharing the cores. Small runs go side by side with a thread each; a large one goes alone. */

static bool stopping(void *context)
{
    schedule *s = context;
    pthread_mutex_lock(&s->mutex);
    const bool halted = s->halted;
    pthread_mutex_unlock(&s->mutex);
    return halted || s->given->observer.interrupted(s->given->observer.context);
}

static void pass_progress(void *context, const bl_course *course)
{
    const bl_observer *observer = &((schedule *)context)->given->observer;
    if (observer->progress)
        observer->progress(observer->context, course);
}

/* Waits for its turn, and gives the place of the next run in the shard, or -1. */
static int64_t take_next(schedule *s)
{
    const bl_observer *observer = &s->given->observer;
    pthread_mutex_lock(&s->mutex);
    while (s->alone && s->active > 0)
        pthread_cond_wait(&s->changed, &s->mutex);
    double interrupted = observer->interrupted(observer->context);
    if (!s->halted)
        bl_ranks_largest(s->given->ranks, &interrupted, 1);
    const bool done = s->next == s->runs || s->halted || interrupted > 0;
    const int64_t place = done ? -1 : s->next++;
    s->active += !done;
    pthread_mutex_unlock(&s->mutex);
    return place;
}

static void wait_until_alone(schedule *s)
{
    pthread_mutex_lock(&s->mutex);
    s->alone = true;
    s->active--;
    while (s->active > 0)
        pthread_cond_wait(&s->changed, &s->mutex);
    s->alone = true;
    s->active++;
    pthread_mutex_unlock(&s->mutex);
}

static void admit_others(schedule *s)
{
    pthread_mutex_lock(&s->mutex);
    s->alone = false;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->mutex);
}

/* For work whose failure the other ranks do not hear of. */
static bl_status unshared(schedule *s, bl_status status)
{
    if (status != BL_OK && s->given->ranks)
        s->tally->stranded = true;
    return status;
}

/* The first job goes alone until the folder is begun. */
static bl_status carry_out(schedule *s, bl_job *job, int64_t place, bl_error *err)
{
    const bl_experiment *e = s->given;
    const int64_t index = index_in_config(e->shard, place);
    BL_TRY(bl_ranks_agree(e->ranks, bl_job_init(job, e->config, index, e->folder->path.text, err),
                          err));
    BL_TRY(bl_job_load(job, &s->context, s->ledger.resuming, err));
    job->may_defer = s->runs > FEW_RUNS;
    job->care = s->ledger.care;
    job->run->watcher = e->watcher;
    const bool small =
        s->workers > 1 && job->run->device.kind == BL_CPU && job->run->problem->work < SMALL_WORK;
    const int threads = small ? s->threads / s->workers : s->threads;
    if (!small)
        wait_until_alone(s);
    omp_set_num_threads(threads);
    BL_TRY(unshared(s, bl_job_check_plugins(job, &s->context, err)));
    if (!job->earlier)
        BL_TRY(bl_job_open(job, threads, err));
    if (place == 0)
        BL_TRY(begin_folder(s, err));
    if (small)
        admit_others(s);
    const bl_observer observer = {.context = s, .progress = pass_progress, .interrupted = stopping};
    return job->earlier ? BL_OK : unshared(s, bl_job_run(job, &observer, err));
}

/* With the mutex held. A fault of one setting spares the other runs; any other halts them. */
static void note_failure(schedule *s, bl_job *job, bl_error *err)
{
    const bool of_one_run = err->status == BL_ERR_CONFIG || err->status == BL_ERR_MEMORY;
    bl_ranks *ranks = s->given->ranks;
    bool spared = of_one_run && s->tally->written && !s->tally->stranded && bl_leads(ranks) &&
                  job->spec.problem && bl_job_refuse(job, err->message, err) == BL_OK;
    if (!s->tally->stranded)
        bl_ranks_share(ranks, &spared, sizeof spared);
    if (s->failure.status == BL_OK || (!spared && !s->halted))
        s->failure = *err;
    s->halted |= !spared;
    s->unmarked |= !spared || job->resuming;
    if (!spared) {
        json_decref(job->result);
        job->result = NULL;
    }
}

static void count_ending(bl_tally *tally, const json_t *result)
{
    const bl_ending ending = bl_result_ending(result);
    const char *reason = json_string_value(json_object_get(result, "reason"));
    tally->endings[ending]++;
    if (!*tally->first_reason && reason && (ending == BL_DIVERGED || ending == BL_FAILED))
        snprintf(tally->first_reason, sizeof tally->first_reason, "%s: %s",
                 json_string_value(json_object_get(result, "label")), reason);
}

static void *work(void *context)
{
    schedule *s = context;
    const bl_observer *observer = &s->given->observer;
    omp_set_num_threads(s->threads);
    for (int64_t place; (place = take_next(s)) >= 0;) {
        bl_job job = {0};
        bl_error err = {0};
        err.status = carry_out(s, &job, place, &err);
        bl_run_free(job.run); /* before the next one takes its memory */
        job.run = NULL;

        pthread_mutex_lock(&s->mutex);
        if (err.status != BL_OK)
            note_failure(s, &job, &err);
        if (job.result)
            count_ending(s->tally, job.result);
        if (observer->ended)
            observer->ended(observer->context, job.result, job.earlier);
        if (err.status == BL_OK)
            s->ledger.deferred[job.spec.index] = job.care == BL_CARE_DEFER;
        /* So that a long study can be plotted as it goes. The last summary reports any failure. */
        if (s->tally->written && s->next < s->runs && bl_now() > s->summary_due)
            summarize(s, NULL);
        s->active--;
        pthread_cond_broadcast(&s->changed);
        pthread_mutex_unlock(&s->mutex);
        bl_job_close(&job);
    }
    return NULL;
}

static void work_together(schedule *s)
{
    const int callers_threads = omp_get_max_threads();
    pthread_t helpers[MOST_WORKERS];
    int started = 0;
    while (started + 1 < s->workers && pthread_create(&helpers[started], NULL, work, s) == 0)
        started++;
    work(s);
    for (int i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    omp_set_num_threads(callers_threads);
}

bl_status bl_experiment_run(const bl_experiment *experiment, bl_tally *tally, bl_error *err)
{
    *tally = (bl_tally){0};
    schedule s = {.given = experiment,
                  .threads = experiment->threads > 0 ? experiment->threads
                                                     : default_threads(experiment->ranks),
                  .runs = bl_shard_runs(experiment->shard, experiment->config->runs),
                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER,
                  .alone = true,
                  .ledger = {experiment->config, experiment->folder, experiment->shard,
                             experiment->scratch ? BL_CARE_NONE : BL_CARE_WAIT},
                  .summary_due = bl_now() + SUMMARY_EVERY,
                  .tally = tally};
    bl_ranks *ranks = experiment->ranks;
    const bool in_turn = ranks || experiment->watcher.see ||
                         (experiment->plugins && !bl_plugins_concurrent(experiment->plugins));
    s.workers = (int)bl_min_int(bl_min_int(s.threads, s.runs), in_turn ? 1 : MOST_WORKERS);
    bl_pool pool = {0};
    s.failure.status = bl_ranks_agree(ranks, prepare(&pool, &s, &s.failure), &s.failure);
    if (s.failure.status == BL_OK)
        s.failure.status = bl_ranks_agree(ranks, match_configs(&s, &s.failure), &s.failure);
    if (s.failure.status == BL_OK && s.runs == 0)
        s.failure.status = begin_folder(&s, &s.failure);
    if (s.failure.status == BL_OK)
        work_together(&s);

    bl_error last;
    if (tally->written && summarize(&s, &last) != BL_OK) {
        tally->written = false;
        s.failure = s.halted ? s.failure : last;
    }
    tally->spared = s.failure.status != BL_OK && tally->written && !s.unmarked &&
                    tally->endings[BL_FAILED] < s.runs;
    if (!experiment->data)
        bl_data_cache_free(s.context.data);
    bl_pool_clear(&pool);
    if (err && s.failure.status != BL_OK)
        *err = s.failure;
    return s.failure.status;
}

bl_status bl_tally_verdict(const bl_tally *tally, int64_t runs, bl_error *err)
{
    const int64_t *endings = tally->endings, lost = endings[BL_DIVERGED] + endings[BL_FAILED];
    if (endings[BL_FINISHED] + endings[BL_CONVERGED] + endings[BL_TIMED_OUT] + lost < runs)
        return bl_fail(err, BL_ERR_INTERRUPTED, "interrupted");
    if (runs > 0 && lost == runs)
        return bl_fail(err, BL_ERR_NUMERIC, "%s %s. %s", runs == 1 ? "the run" : "every run",
                       endings[BL_FAILED] > 0 ? "failed" : "diverged", tally->first_reason);
    return BL_OK;
}

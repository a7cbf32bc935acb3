/* One run of an experiment, with its folder: trace, checkpoints and results. */
#pragma once

#include "experiment/checkpoint.h"
#include "experiment/config.h"
#include "experiment/summary.h"

/* How an experiment tells of its progress. Runs that go side by side call from their own threads.
 */
typedef struct {
    void *context;
    /* Called about ten times a second, or more often. */
    void (*progress)(void *context, const bl_course *course);
    /* `earlier` marks a run that an earlier process had finished. No result: it halted the rest. */
    void (*ended)(void *context, const json_t *result, bool earlier);
    /* Whether to start no more runs, and interrupt those under way. */
    bool (*interrupted)(void *context);
} bl_observer;

typedef struct {
    bl_pool pool;
    bl_spec spec;
    bl_path folder;
    bl_run *run;
    bool resuming;             /* from a checkpoint */
    bool earlier;              /* an earlier process has ended it */
    json_t *result;            /* once it has ended; on rank 0 alone */
    bl_checkpoint_place place; /* for its checkpoint */
    bl_trace_file trace;

    /* BL_CARE_NONE writes no checkpoints. Waiting for the disk costs a brief run more than its
     * steps. If the caller sets `may_defer`, `care` can end as BL_CARE_DEFER, and the caller then
     * owes it bl_job_settle. */
    bool may_defer;
    bl_care care;
} bl_job;

/* Names the job, in a zeroed struct that the caller must close. */
bl_status bl_job_init(bl_job *job, const bl_config *config, int64_t index, const char *results,
                      bl_error *err);

/* Loads the problem. With `resume`, a job that has nothing left to do gets its earlier result. */
bl_status bl_job_load(bl_job *job, const bl_run_context *context, bool resume, bl_error *err);

/* Checks that the plug-ins of a resumed job are still the same. Like bl_job_run, it may fail on one
 * rank while the others go on waiting for it. */
bl_status bl_job_check_plugins(const bl_job *job, const bl_run_context *context, bl_error *err);

/* Opens the run and restores its checkpoint. Neither this nor loading writes anything. */
bl_status bl_job_open(bl_job *job, int threads, bl_error *err);

/* Runs to the end, or until the observer interrupts, and writes the folder. */
bl_status bl_job_run(bl_job *job, const bl_observer *observer, bl_error *err);

/* Names the files of a deferred job, after bl_sync_disk. Until then a resume would run it again. */
bl_status bl_job_settle(const bl_job *job, bl_error *err);

/* Records why the job could not start, unless it has an earlier result. */
bl_status bl_job_refuse(bl_job *job, const char *reason, bl_error *err);

void bl_job_close(bl_job *job);

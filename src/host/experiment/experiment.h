/* All the runs of a config, into a results folder. */
#pragma once

#include "experiment/folder.h"
#include "experiment/job.h"

typedef struct {
    const bl_config *config;
    const bl_folder *folder;
    bool resume;
    bool scratch; /* the folder will be thrown away, so it need not survive anything */
    bl_shard shard;
    int threads; /* 0: all cores */
    const bl_notes *notes;
    bl_ranks *ranks;      /* NULL: one process. Only rank 0 needs a claimed folder */
    bl_observer observer; /* only `interrupted` is required */

    /* Optional. Runs take turns on the caller's thread if a watcher or a plug-in needs it. */
    const bl_plugins *plugins; /* those that the config is bound to */
    bl_watcher watcher;
    bl_data_cache *data;
} bl_experiment;

typedef struct {
    bool written;  /* the folder holds this experiment's summary.json and config.yaml */
    bool stranded; /* this rank failed within a run, so the others must be ended from outside */
    bool spared;   /* the failure is only that of some runs, which are marked as failed */
    int64_t endings[BL_FAILED + 1]; /* how many runs had each */
    char first_reason[600];         /* why the first run that diverged or failed did */
} bl_tally;

/* How many of the config's runs fall to the shard. */
int64_t bl_shard_runs(bl_shard shard, int64_t runs);

/* The folder is left as it was unless the first run can start. A later one that is refused is
 * marked as failed while the others go on, and its failure is returned at the end. A run that
 * diverges or is interrupted is no failure. */
bl_status bl_experiment_run(const bl_experiment *experiment, bl_tally *tally, bl_error *err);

/* What the endings of the `runs` mean: BL_ERR_INTERRUPTED if any is unfinished, and BL_ERR_NUMERIC
 * if all diverged or failed. */
bl_status bl_tally_verdict(const bl_tally *tally, int64_t runs, bl_error *err);

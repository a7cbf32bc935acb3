/* What a results folder says of the whole experiment: config.yaml and summary.json. */
#pragma once

#include "experiment/folder.h"
#include "experiment/job.h"

typedef struct {
    const bl_config *config;
    const bl_folder *folder;
    bl_shard shard;
    bl_care care;

    /* Set by bl_ledger_open. */
    const char *resolved; /* the text of config.yaml */
    bool resuming;        /* the folder holds earlier work on this experiment */
    bool *deferred;       /* by run: its files wait for the next summary */
} bl_ledger;

/* Writes nothing. With `resume`, it refuses a folder that holds another experiment. `plugins` are
 * those that the config is bound to, or NULL. The ledger lives in `pool`. */
bl_status bl_ledger_open(bl_ledger *ledger, bl_pool *pool, bool resume, const bl_plugins *plugins,
                         bl_error *err);

/* Removes earlier results, unless it is resuming, and writes the config. */
bl_status bl_ledger_begin(const bl_ledger *ledger, bl_error *err);

/* Gathers the runs that have ended into summary.json. All that it lists is then on the disk. */
bl_status bl_ledger_summarize(const bl_ledger *ledger, bl_error *err);

/* What the files of this folder share. */
#pragma once

#include "experiment/config.h"
#include "experiment/run.h"

#include <bilevel/study.h>

#include <stdatomic.h>

struct bl_study {
    bl_study_settings settings;
    bl_notes notes;
    bl_pool pool;
    bl_plugins plugins;
    const bl_offered_rows *offered;
    bl_node *root;
    atomic_bool interrupted;
};

/* One use of a study. Its data is read anew, since files may change between uses. */
typedef struct {
    bl_pool pool;
    bl_config config;
    bl_run_context context;
} bl_study_use;

/* The caller ends the use, also after a failure. */
bl_status bl_use_begin(bl_study *study, bl_study_use *use, bl_error *err);
void bl_use_end(bl_study_use *use);

bl_status bl_check_threads(int threads, bl_error *err);

/* Makes `threads` the default of this thread, unless it is 0, and gives what to pass to undo it. */
int bl_swap_threads(int threads);

/* Whether bl_study_interrupt has been called, and not yet answered. */
bool bl_study_interrupted(void *study);

/* The `see` of a bl_watcher whose context is a study. */
bool bl_show_session(void *study, bl_run *run, const bl_row *row);

/* Checks the caller's rows, which may lack labels unless `labelled`, and points to their arrays. */
bl_status bl_rows_view(const bl_rows *rows, bool labelled, bl_dataset *out, bl_error *err);

/* The runs of one or more results folders, as they are on disk. */
#pragma once

#include "core/node.h"
#include "experiment/report/trace.h"

#include <jansson.h>

/* One experiment: a folder, all the slices of a sweep, or another program's trace. */
typedef struct {
    const char *name;
    const char *config_text; /* NULL if there is none */
    const bl_node *config;
    const json_t *summary; /* of the first slice, without its runs */
    int64_t slices;        /* how many were read */
    const char *gap;       /* says that slices are missing, if they are */
} bl_source;

typedef struct {
    int source;
    int64_t index;     /* its place in the source */
    const char *label; /* differs between sources */
    const char *status, *id;
    const char *folder; /* of its experiment; NULL for another program's trace */
    json_t *facts;      /* the members of its record that the page shows; often shared */
    json_t *swept;
    double *numbers; /* by bl_results.places */
    int number_count;
    const bl_trace *trace; /* if it is held */
} bl_result;

typedef struct {
    bl_pool pool; /* for everything in a report */
    const bl_notes *notes;
    const bl_node *settings; /* replace those of the sources; may be NULL */
    json_t *shared;          /* owns each distinct JSON value, under its text */
    bl_source *sources;
    int source_count;
    bl_result *runs; /* by source, then index */
    int64_t count;
    json_t *swept_keys, *metric_names; /* objects whose keys are those of any run */
    json_t *places;                    /* of each name among the numbers of a run */
    int64_t held_values;               /* in the traces that are held */
} bl_results;

/* `results` starts with `notes` and `settings` alone, and is closed even if this fails. */
bl_status bl_results_read(bl_results *results, const char *const *paths, int count, bl_error *err);
void bl_results_close(bl_results *results);

/* A top-level key of the config, or one within `section`. NULL if no source has it. */
const bl_node *bl_results_setting(const bl_results *results, const char *section, const char *key);

/* Takes `value`, and gives the one copy that all equal values share. NULL without memory. */
json_t *bl_results_share(bl_results *results, json_t *value);

/* The run belongs to the source that comes next, until its folder proves to be a slice. */
bl_status bl_results_add(bl_results *results, json_t *record, const char *folder, bl_error *err);

/* The first few megabytes of traces are held for the next call; any other goes into `scratch`. A
 * run that failed before its first step has a trace of no rows. */
bl_status bl_result_trace(bl_results *results, bl_result *run, bl_pool *scratch,
                          const bl_trace **out, bl_error *err);

/* A swept key, a final metric or a member of the record, or "1/" and one of them. NAN if absent. */
double bl_result_number(const bl_results *results, const bl_result *run, const char *name);

/* A scalar as it is shown; `exact` keeps every digit. Empty for NULL. */
const char *bl_json_label(bl_pool *pool, const json_t *value, bool exact);

/* A config: a problem, some solvers and perhaps a sweep. Its runs are made one at a time, so that
 * a sweep takes no memory for their number. */
#pragma once

#include "experiment/spec.h"
#include "plugins/plugins.h"

/* One of the listed solvers. */
typedef struct {
    const bl_node *sections; /* of its runs, before the swept values */
    const bl_node *sweep;    /* the keys that apply to it, each with its list of values */
    int64_t runs;
} bl_config_entry;

typedef struct {
    /* The document, with solvers as a list, paths absolute and ranges written out. */
    const bl_node *root;
    bl_config_entry *entries;
    int64_t entry_count;
    int64_t runs;
} bl_config;

/* Parses the YAML file `source`, or else the shipped config of that name. */
bl_status bl_config_load(bl_pool *pool, const char *source, bl_node **out, bl_error *err);

/* A document that names plug-ins goes through bl_plugins_bind before each of the next two. */

/* Applies "KEY=VALUE" to a document, which may be NULL. It beats what solvers override and what is
 * swept. `origin` is the flag that it came from, for messages. */
bl_status bl_config_set(bl_pool *pool, bl_node **root, const char *assignment, const char *origin,
                        bl_error *err);

/* Checks the document and the options of every run in it. The config lives in `pool`. */
bl_status bl_config_read(bl_pool *pool, const bl_node *root, bl_config *out, bl_error *err);

/* The run numbered `index` from 0. The spec lives in `pool` and in the config. */
bl_status bl_config_spec(bl_pool *pool, const bl_config *config, int64_t index, bl_spec *out,
                         bl_error *err);

/* A document with every option filled in, which gives the same runs. */
bl_status bl_config_resolved(bl_pool *pool, const bl_config *config, bl_node **out, bl_error *err);

typedef struct {
    const char *name, *text;
} bl_shipped_config;

/* The files of configs/, built into the library. A NULL name ends the list. */
extern const bl_shipped_config bl_shipped_configs[];

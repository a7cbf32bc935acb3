/* What the files of this folder share. */
#pragma once

#include "plugins/plugins.h"

typedef struct bl_plugin_entry {
    bl_problem_type problem; /* first, so that a problem can find the rest; no name: a solver */
    bl_solver_type solver;
    const bl_plugin *plugin;
    const char *key; /* what a config calls it: its name, or an absolute path */
    void *library;
    struct bl_plugin_entry *next;
} bl_plugin_entry;

/* NULL if there is none. */
const bl_plugin_entry *bl_plugin_find(const bl_plugins *plugins, const char *key, bool solver);

/* "FILE" or "FILE:NAME", which is the key, taken apart. The texts must outlive the plug-ins. */
typedef struct {
    const char *key, *file, *name;
    bool is_script;
} bl_plugin_path;

/* On success the plug-in is the first entry. */
bl_status bl_plugin_load(bl_plugins *plugins, bl_plugin_path path, bool solver, bl_error *err);

/* These fill in the functions of a type. */
void bl_adapt_problem(bl_problem_type *type);
void bl_adapt_solver(bl_solver_type *type);

/* Whether it is safe in a folder's name and a CSV header: up to 40 letters, digits, underscores and
 * characters of `also`, starting with a letter or an underscore. */
bool bl_is_plain_name(const char *name, const char *also);

/* Refuses a name for a user's metric that is not plain, or that a trace has already. */
bl_status bl_check_metric_name(const char *name, bl_error *err);

/* Gives back the status of a user's callback. `said` is what it wrote, which may be nothing. */
bl_status bl_callback_result(const bl_plugin *plugin, bl_status status, bl_error *said,
                             bl_error *err);

/* An error for a callback to write in, without the cost of clearing its whole message. */
#define BL_BLANK_ERROR(name) \
    bl_error name;           \
    (name).message[0] = '\0'

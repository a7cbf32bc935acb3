/* The problems and solvers that users bring, made into types like our own. */
#pragma once

#include "solvers/solver.h"

#include <bilevel/plugin.h>

/* All zero: none, and no scripts. */
typedef struct {
    bl_script_loader *load_script;
    void *context;
    bl_pool pool;
    struct bl_plugin_entry *entries;
} bl_plugins;

/* Makes the plug-in known under its own name. */
bl_status bl_plugins_add(bl_plugins *plugins, const bl_plugin *plugin, bl_error *err);

/* Loads what a config's document names by path, makes those paths absolute, and marks its nodes:
 * `plugin` in a name, and `option` in each value or swept key that is one of that plug-in's. The
 * document may be NULL, and must not outlive the plug-ins. */
bl_status bl_plugins_bind(bl_plugins *plugins, bl_node *root, bl_error *err);
/* The same, but it loads nothing, since a stored config must not get to run code. */
void bl_plugins_recall(const bl_plugins *plugins, bl_node *root);

/* The type that a marked name stands for. NULL for any other node. */
const bl_problem_type *bl_plugin_problem(const bl_node *name);
const bl_solver_type *bl_plugin_solver(const bl_node *name);

typedef struct {
    uint32_t code, method;
} bl_code_digest;

/* What the plug-in of a marked name declares of its code, or else zeros. */
bl_code_digest bl_plugin_digest(const bl_node *name);

/* Whether every plug-in lets runs go side by side. */
bool bl_plugins_concurrent(const bl_plugins *plugins);

void bl_plugins_clear(bl_plugins *plugins);

/* Refuses a caller's struct that this release cannot read. */
bl_status bl_check_version(int version, const char *what, bl_error *err);

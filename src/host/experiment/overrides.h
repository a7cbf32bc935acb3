/* Changing a config's document, as --set and sweeps do. bl_config_set is made of these. */
#pragma once

#include "core/node.h"

#define BL_TOP_KEYS "title|notes|problem|solver|network|run|sweep|plots"

/* Refuses a section that is given, and is no mapping. */
bl_status bl_check_mapping(const bl_node *section, const char *name, bl_error *err);

/* A new list of the solvers' entries, each a mapping if it is valid. NULL without memory. */
bl_node *bl_listed_solvers(bl_pool *pool, const bl_node *root);

/* `owner` with one option of one of its sections set, or removed if `value` is NULL. */
bl_node *bl_with_option(bl_pool *pool, const bl_node *owner, const char *section,
                        const char *option, const bl_node *value);

/* Sets the option in each entry of such a list that has it, and fails if none has. */
bl_status bl_set_in_solvers(bl_pool *pool, bl_node *solvers, const char *option,
                            const bl_node *value, bl_error *err);

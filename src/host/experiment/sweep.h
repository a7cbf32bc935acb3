/* The `sweep` section: dotted keys, each with a list or a range of values. */
#pragma once

#include "experiment/spec.h"

enum { BL_MOST_RUNS = 100000 };

typedef struct {
    char section[16];
    const char *option; /* NULL if the key has no dot */
} bl_dotted_key;

bl_dotted_key bl_split_key(const char *key);

/* The plug-in's option that `value` sets, or else the one of that name in any problem, any solver,
 * `network` or `run`. NULL if none has it. */
const bl_option *bl_section_option(const char *section, const char *name, const bl_node *value);

/* `value` as an absolute path if the option is one, so that it means the same from any folder. */
bl_node *bl_pinned_value(bl_pool *pool, const bl_option *option, const bl_node *value);

/* The section with every value as a list: ranges written out, and paths absolute. */
bl_status bl_sweep_expand(bl_pool *pool, const bl_node *sweep, bl_node **out, bl_error *err);

/* The values of combination `index` of an expanded sweep. The last key changes fastest. */
bl_node *bl_sweep_point(bl_pool *pool, const bl_node *sweep, int64_t index);

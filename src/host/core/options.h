/* Options are declared once, in a table. Parsing, messages, `bilevel list`, the resolved config
 * and the reference docs all read it. */
#pragma once

#include "core/names.h"

#include <math.h>

/* The type of the field that an option fills, and what it holds when the option is unset. */
typedef enum {
    BL_OPTION_INT,    /* int64_t; BL_UNSET */
    BL_OPTION_REAL,   /* double; NAN. The i-th of its `choices`, if any, reads as BL_WORD(i) */
    BL_OPTION_FLAG,   /* bool; false */
    BL_OPTION_CHOICE, /* int, the place in `choices`; BL_UNSET */
    BL_OPTION_TEXT,   /* const char *; NULL */
    BL_OPTION_PATH,   /* const char *, made absolute unless it is one of `choices`; NULL */
    BL_OPTION_NODE    /* const bl_node *, for lists and arrays; NULL */
} bl_option_type;

enum { BL_UNSET = -1 };
#define BL_WORD(index) (-1.0 - (index))

typedef struct {
    double min, max;
    bool above, below; /* the bound itself is not allowed */
} bl_range;

/* clang-format off */
#define BL_ANY {-INFINITY, INFINITY, true, true}
#define BL_AT_LEAST(min) {min, INFINITY, false, true}
#define BL_ABOVE(min) {min, INFINITY, true, true}
#define BL_FROM_TO(min, max) {min, max, false, false}
/* clang-format on */

typedef struct {
    const char *name; /* NULL ends a table */
    bl_option_type type;
    size_t offset;
    const char *preset;  /* the default, as YAML; NULL: unset, which users write as `auto` */
    const char *help;    /* one line */
    bl_range range;      /* of a number */
    const char *choices; /* "first|second" */
} bl_option;

/* Starts a row: {BL_OPTION(my_options, steps, INT, "10", "inner steps"), .range = BL_AT_LEAST(1)}
 */
#define BL_OPTION(owner, field, kind, default_text, help_text)                  \
    .name = #field, .type = BL_OPTION_##kind, .offset = offsetof(owner, field), \
    .preset = (default_text), .help = (help_text)

enum { BL_OPTION_TABLES = 8 };

/* All the options of one solver, problem or section. Families share tables. */
typedef struct {
    size_t size; /* of the struct that every table points into */
    const bl_option *tables[BL_OPTION_TABLES];
    const char *presets; /* defaults that differ from the tables': "{step_y: 0.02}" */
} bl_option_set;

/* Makes the struct in `pool`: defaults, then the entries of `map`, which may be NULL. `owner` names
 * the set in messages, and `skipped` lists keys that someone else reads ("name|label"). Fields
 * that no table of the set covers are zero. */
bl_status bl_options_read(bl_pool *pool, const bl_option_set *set, const bl_node *map,
                          const char *owner, const char *skipped, void **out, bl_error *err);

/* The options of a set in order; NULL past the last. */
const bl_option *bl_option_at(const bl_option_set *set, int place);
const bl_option *bl_option_find(const bl_option_set *set, const char *name);

/* `map` with every option of the set that it lacks at its default, or at `auto` if it has none. */
bl_node *bl_options_resolve(bl_pool *pool, const bl_option_set *set, const bl_node *map);

/* What an option accepts: "a whole number of at least 1". */
bl_phrase bl_option_accepts(const bl_option *option);

/* Starts a path that stands for a caller's arrays, and for no file. */
#define BL_IN_MEMORY "memory:"

/* The value of a BL_OPTION_PATH written as `node`; NULL if there is no memory. */
const char *bl_option_path(bl_pool *pool, const bl_option *option, const bl_node *node);

/* Whether `node` leaves the option at its default. */
bool bl_option_is_auto(const bl_option *option, const bl_node *node);

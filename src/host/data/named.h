/* The public data sets that are known by name. */
#pragma once

#include "data/raw.h"

#define BL_DATA_NAMES "20news|mnist|fashion-mnist|cifar10"

enum { BL_NAMED_FILES = 4 };

typedef struct {
    const char *name; /* within the set's folder */
    const char *url, *sum;
} bl_named_file;

typedef struct {
    const char *name, *help;
    const char *folder; /* within a data folder: "" or a name and a slash */
    bl_named_file files[BL_NAMED_FILES];
    const char *unpacked; /* a file that shows an unpacked copy, which also serves; or NULL */
    bl_status (*read)(bl_pool *, const char *folder, bl_raw parts[2], bl_error *);
} bl_named_set;

const bl_named_set *bl_named_sets(int64_t *count);

/* NULL if `name` is none of BL_DATA_NAMES. */
const bl_named_set *bl_named_find(const char *name);

/* The folder that holds the set's files, with a closing slash; or NULL. Looks in $BILEVEL_DATA, the
 * user's cache and /usr/share/datasets. */
const char *bl_named_locate(bl_pool *pool, const bl_named_set *set);

/* Locates the set, or else downloads it to the user's cache. */
bl_status bl_named_fetch(bl_pool *pool, const bl_named_set *set, const bl_notes *notes,
                         const char **folder, bl_error *err);

/* Fetches the set, and reads its training and its test part. */
bl_status bl_named_read(bl_pool *pool, const bl_named_set *set, const bl_notes *notes,
                        bl_raw parts[2], bl_error *err);

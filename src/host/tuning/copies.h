/* Rows that are copies of others. One that is held out while its twin trains would reward a model
 * for learning by heart. */
#pragma once

#include "core/pool.h"
#include "data/dataset.h"

/* Gives equal rows one code, from 0, in `pool`. Gives NULL if few rows recur, or if they do so by
 * chance, as those of a few categories do. */
bl_status bl_find_copies(bl_pool *pool, const bl_dataset *data, const bl_notes *notes,
                         const int32_t **groups, bl_error *err);

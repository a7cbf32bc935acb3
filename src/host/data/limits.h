/* Wild cells: typos, and codes such as 999999 for "missing". One of them would flatten its column.
 * A cell is wild if a gap of several times the range of all the others sets it apart, and their
 * tail is too light to reach across. */
#pragma once

#include "core/pool.h"
#include "data/dataset.h"

#include <bilevel/rows.h>

#include <math.h>

#define BL_NO_LIMITS ((bl_limits){-INFINITY, INFINITY, 0})

static inline bool bl_is_wild(const bl_limits *limits, double value)
{
    return value < limits->low || value > limits->high;
}

/* The limits of each feature of some dense or sparse rows, in which NAN is passed over. Far cells
 * are spared if they tell of the labels, of which `labelled` has one for each of the rows; but not
 * if they are a code and `marked`, which says that wild cells will set a feature of their own.
 * NULL if there is no memory. */
bl_limits *bl_feature_limits(bl_pool *pool, bl_subset rows, const bl_dataset *labelled,
                             bool marked);

/* The limits of the rows' targets. Where a wild one `costs_row`, they spare far targets that come
 * several at a time, and one whose row has a far feature too: these are the large cases. */
bl_limits bl_target_limits(const double *targets, bl_subset rows, bool costs_row);

/* Counts the wild cells. Unless `values` is NULL, it gets the data's own, which it may be, with the
 * usual value in place of each wild one. */
int64_t bl_tame(const bl_dataset *data, const bl_limits *limits, double *values);

/* Texts that are written differently and mean the same. Both functions give an array in `pool` with
 * an entry for each of `texts`, or NULL if there is no memory. */
#pragma once

#include "data/raw.h"

/* Each text's own code, unless it is a rare spelling of a common one, as `Yes.` is among `yes`.
 * Where both are common, as `a` and `A` are among letters, they are meant to differ. */
int32_t *bl_usual_spellings(bl_pool *pool, const bl_dictionary *texts, const int64_t *uses);

/* Each text's code in `known`, also if a spreadsheet has saved it again as TRUE for True, or 1
 * for 1.0; or else -1. */
int32_t *bl_match_spellings(bl_pool *pool, const bl_dictionary *texts, bl_cell_style style,
                            const bl_dictionary *known);

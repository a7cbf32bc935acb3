/* A sum of vectors, as one row of it is added up. */
#pragma once

#include "math/real.h"

/* Lists the terms whose coefficient in this row is not 0, each from entry `first` on, and gives
 * their number. Both arrays have room for BL_SUM_TERMS. */
BL_INLINE int bl_terms_in_row(const bl_sum *sum, int64_t row, int64_t first, const real **in,
                              real *times)
{
    int terms = 0;
    for (int t = 0; t < BL_SUM_TERMS && sum->terms[t].vec.data; t++) {
        in[terms] = bl_row(sum->terms[t].vec, row) + first;
        times[terms] = (real)bl_num_at(sum->terms[t].times, row);
        terms += times[terms] != 0;
    }
    return terms;
}

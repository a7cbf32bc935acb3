/* What the sparse kernels share. Threads move up to four classes of a feature or row with one load.
 * Logits, and then residuals, lie in the scratch by channel, place and class. */
#pragma once

#include "math/linear.h"

enum { THREADS = 256, WARPS = THREADS / BL_WARP, PANEL = BL_SPARSE_PANEL, PACK = 4 };

template <int SIZE> struct alignas(SIZE * sizeof(real) < 16 ? SIZE * sizeof(real) : 16) pack {
    real at[SIZE];
};

BL_DEVICE_FUNCTION int panel_width(const bl_linear_pass *pass, int64_t first)
{
    return (int)bl_min_int(PANEL, pass->layout.width - first);
}

BL_DEVICE_FUNCTION real *by_place(const bl_linear_pass *pass, real *scratch, int channel,
                                  int64_t place)
{
    return scratch + (channel * bl_residual_places(pass) + place) * bl_residual_width(pass);
}

BL_DEVICE_FUNCTION int64_t stored_row(const bl_linear_pass *pass, int64_t place)
{
    return pass->rows.row ? pass->rows.row[place] : place;
}

/* Ends the backward pass for the weights from `place` on. They go through registers, so that they
 * move in whole packs. */
template <int SIZE>
BL_DEVICE_FUNCTION void finish_pack(bl_pass_kind kind, bl_finish finish, int64_t place,
                                    pack<SIZE> sums, real ridge)
{
    pack<SIZE> *in = (pack<SIZE> *)(finish.in + place), *out = (pack<SIZE> *)(finish.out + place);
    const bool coasts = kind == BL_PASS_DESCEND && in != out;
    pack<SIZE> look = *in, iterate = coasts ? *out : look;
    finish.in = look.at;
    finish.out = iterate.at;
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        BL_FINISH_WEIGHTS(real, wide_load, wide_store, kind, finish, i, sums.at[i], ridge);
    if (coasts)
        *in = look;
    *out = iterate;
}

/* The end of a dense pass: from an agent's sums to its results and their norms. */
#pragma once

#include "cpu/dense_work.h"

typedef double wide_total __attribute__((vector_size(BL_WIDE_BYTES)));

/* Adds the squares of the entries, in double. */
BL_INLINE wide_total add_squares(wide_total total, wide value)
{
#if BL_REAL_BITS == 64
    return total + value * value;
#else
    union {
        double __attribute__((vector_size(2 * BL_WIDE_BYTES))) whole;
        wide_total half[2];
    } exact = {__builtin_convertvector(value, __typeof__(exact.whole))};
    return total + (exact.half[0] * exact.half[0] + exact.half[1] * exact.half[1]);
#endif
}

BL_INLINE void store_total(bl_num out, int64_t agent, wide_total total)
{
    if (!out.data)
        return;
#ifdef __AVX512F__
    out.data[agent] = _mm512_reduce_add_pd(total);
#else
    out.data[agent] = 0;
    for (size_t lane = 0; lane < sizeof total / sizeof(double); lane++)
        out.data[agent] += total[lane];
#endif
}

BL_INLINE void store_result(real *to, wide value, bool streams)
{
    if (streams)
        wide_stream(to, value);
    else
        wide_store(to, value);
}

/* The last value stored is that of `out`. */
#define STORE_RESULT(to, value) (result = (value), store_result(to, result, streams))

/* Ends the backward pass for one class, and adds the squares of the results to `norm2`. */
BL_INLINE wide_total finish_class(bl_pass_kind kind, const workspace *work, int channel, int64_t c,
                                  bool streams, wide_total norm2)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t features = pass->layout.features, filled = work->filled[channel];
    const bl_finish finish = bl_finish_of(pass, channel, work->agent);
    const real *sums = work->sums + (channel * pass->layout.classes + c) * features;
    const real *ridge = bl_row(pass->ridge, work->agent);
    for (int64_t j = 0; j < features; j += BL_WIDE) {
        wide result;
        const wide sum = j < filled ? wide_load(sums + j) : wide_of(0);
        BL_FINISH_WEIGHTS(wide, wide_load, STORE_RESULT, kind, finish, c * features + j, sum,
                          wide_load(ridge + j));
        norm2 = add_squares(norm2, result);
    }
    return norm2;
}

/* Adds one class's y v to `cross`. */
BL_INLINE void add_cross(const workspace *work, int64_t c, real *cross)
{
    const bl_weight_layout layout = work->args->pass.layout;
    const real *y = weights_of(work, work->agent, c);
    const real *v = weights_of(work, work->agent, layout.classes + c);
    for (int64_t j = 0; j < layout.features; j += BL_WIDE)
        wide_store(cross + j, wide_load(y + j) * wide_load(v + j) +
                                  (c > 0 ? wide_load(cross + j) : wide_of(0)));
}

BL_INLINE void finish_dx(const workspace *work, const real *cross, bool streams)
{
    const bl_linear_pass *pass = &work->args->pass;
    const real *ridge = bl_row(pass->ridge, work->agent);
    real *dx = bl_row(pass->dx, work->agent);
    wide_total norm2 = {0};
    for (int64_t j = 0, features = pass->layout.features; j < features; j += BL_WIDE) {
        const wide result = -wide_load(ridge + j) * wide_load(cross + j);
        store_result(dx + j, result, streams);
        norm2 = add_squares(norm2, result);
    }
    store_total(pass->dx_norm2, work->agent, norm2);
}

static void finish_agent(const workspace *work, bool streams)
{
    const bl_linear_pass *pass = &work->args->pass;
    wide_total norm2[BL_LANES] = {0};
    for (int64_t c = 0; c < pass->layout.classes; c++) {
        for (int channel = 0; channel < BL_LANES; channel++) {
            if (channel >= pass->channels || !pass->channel[channel].out.data)
                continue;
            norm2[channel] =
                pass->kind == BL_PASS_DESCEND || pass->kind == BL_PASS_DIAGONAL
                    ? finish_class(pass->kind, work, channel, c, false, norm2[channel])
                    : finish_class(BL_PASS_GRADIENT, work, channel, c, streams, norm2[channel]);
        }
        if (pass->dx.data)
            add_cross(work, c, work->room);
    }
    for (int channel = 0; channel < BL_LANES; channel++)
        store_total(pass->channel[channel].norm2, work->agent, norm2[channel]);
    if (pass->dx.data)
        finish_dx(work, work->room, streams);
}

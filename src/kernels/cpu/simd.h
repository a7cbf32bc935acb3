/* `wide`: as many reals as one register of this compilation's instruction set holds. C's operators
 * work on it entry by entry, and a real beside it is repeated. */
#pragma once

#include "math/real.h"

#include <sleef.h>
#include <string.h>

#if defined(__AVX512F__)
#define BL_WIDE_BYTES 64
#define BL_SLEEF(name, ulp) \
    BL_BY_PRECISION(Sleef_##name##f16_##ulp##avx512f, Sleef_##name##d8_##ulp##avx512f)
#elif defined(__AVX2__)
#define BL_WIDE_BYTES 32
#define BL_SLEEF(name, ulp) \
    BL_BY_PRECISION(Sleef_##name##f8_##ulp##avx2, Sleef_##name##d4_##ulp##avx2)
#else
#define BL_WIDE_BYTES 16
#define BL_SLEEF(name, ulp) BL_BY_PRECISION(Sleef_##name##f4_##ulp, Sleef_##name##d2_##ulp)
#endif

#if BL_REAL_BITS == 64
#define BL_BY_PRECISION(single, double_) double_
typedef int64_t real_bits;
#else
#define BL_BY_PRECISION(single, double_) single
typedef int32_t real_bits;
#endif

enum { BL_WIDE = BL_WIDE_BYTES * 8 / BL_REAL_BITS };

typedef real wide __attribute__((vector_size(BL_WIDE_BYTES)));
/* What comparing two wides gives: all ones or all zeros in each entry. */
typedef real_bits wide_mask __attribute__((vector_size(BL_WIDE_BYTES)));
typedef real wide_anywhere __attribute__((vector_size(BL_WIDE_BYTES), aligned(sizeof(real))));

BL_INLINE wide wide_load(const real *from)
{
    return *(const wide_anywhere *)from;
}

BL_INLINE void wide_store(real *to, wide value)
{
    *(wide_anywhere *)to = value;
}

BL_INLINE wide wide_of(real value)
{
    return value - (wide){0};
}

/* A store that passes the caches by, to an address aligned like a wide. The task that streams ends
 * with wide_stream_end(). */
BL_INLINE void wide_stream(real *to, wide value)
{
#if BL_WIDE_BYTES == 64
    _mm512_stream_si512((__m512i *)to, (__m512i)value);
#elif BL_WIDE_BYTES == 32
    _mm256_stream_si256((__m256i *)to, (__m256i)value);
#else
    _mm_stream_si128((__m128i *)to, (__m128i)value);
#endif
}

BL_INLINE void wide_stream_end(void)
{
    _mm_sfence();
}

/* A masked access stalls behind a store that its whole width overlaps. Half a wide needs no mask.
 */
#define BL_IS_HALF_WIDE(count) (__builtin_constant_p(count) && 2 * (count) == BL_WIDE)

BL_INLINE wide_mask wide_lane_numbers(void)
{
    wide_mask lanes;
    for (int lane = 0; lane < BL_WIDE; lane++)
        lanes[lane] = lane;
    return lanes;
}

/* The first `count` entries, which are at most BL_WIDE; the rest are 0. */
BL_INLINE wide wide_load_part(const real *from, int64_t count)
{
#ifdef __AVX512F__
    if (BL_IS_HALF_WIDE(count))
        return (wide)_mm512_zextsi256_si512(_mm256_loadu_si256((const __m256i *)from));
    return BL_BY_PRECISION(_mm512_maskz_loadu_ps, _mm512_maskz_loadu_pd)((1U << count) - 1, from);
#elif defined(__AVX2__)
    if (BL_IS_HALF_WIDE(count))
        return (wide)_mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *)from));
    return BL_BY_PRECISION(_mm256_maskload_ps, _mm256_maskload_pd)(
        from, (__m256i)(wide_lane_numbers() < (real_bits)count));
#else
    wide value = {0};
    memcpy(&value, from, (size_t)count * sizeof(real));
    return value;
#endif
}

BL_INLINE void wide_store_part(real *to, wide value, int64_t count)
{
#ifdef __AVX512F__
    if (BL_IS_HALF_WIDE(count))
        _mm256_storeu_ps((float *)to, _mm512_castps512_ps256((__m512)value));
    else
        BL_BY_PRECISION(_mm512_mask_storeu_ps, _mm512_mask_storeu_pd)(to, (1U << count) - 1, value);
#else /* AVX2's masked store is slow on AMD's processors */
#pragma GCC unroll 4
    for (int64_t size = BL_WIDE, done = 0; size > 0; size /= 2)
        if (count & size) {
            memcpy(to + done, (const real *)&value + done, (size_t)size * sizeof(real));
            done += size;
        }
#endif
}

BL_INLINE wide wide_select(wide_mask where, wide then, wide otherwise)
{
#if BL_WIDE_BYTES == 16 /* gcc 12 turns the plain form into a select that SSE2 lacks, and crashes \
                         */
    const __m128 mask = (__m128)where;
    return (wide)_mm_or_ps(_mm_and_ps(mask, (__m128)then), _mm_andnot_ps(mask, (__m128)otherwise));
#else
    return (wide)((where & (wide_mask)then) | (~where & (wide_mask)otherwise));
#endif
}

/* Entry i is from[lanes[i]]. */
BL_INLINE wide wide_pick(wide from, wide_mask lanes)
{
#ifdef __clang__
    wide picked;
    for (int i = 0; i < BL_WIDE; i++)
        picked[i] = from[lanes[i]];
    return picked;
#else
    return __builtin_shuffle(from, lanes);
#endif
}

BL_INLINE wide wide_max(wide a, wide b)
{
    return wide_select(a > b, a, b);
}

#ifdef __AVX512F__
#define BL_AVX512(name) BL_BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)

/* 2^n times the series at x - n log 2. A call of SLEEF's would cost its caller every register. */
BL_INLINE wide wide_exp(wide x)
{
    const real log2_high = (real)0x1.62e4p-1, log2_low = (real)0x1.7f7d1cf79abcap-20;
    x = BL_AVX512(min)(wide_of(800), BL_AVX512(max)(wide_of(-800), x)); /* NaN passes */
    const wide n = BL_AVX512(roundscale)(x * (real)M_LOG2E, 0);
    const wide r = x - n * log2_high - n * log2_low;
    double factorial = BL_BY_PRECISION(5040, 6227020800);
    wide series = wide_of((real)(1 / factorial));
#pragma GCC unroll 13
    for (int k = BL_BY_PRECISION(7, 13); k > 0; k--) {
        factorial /= k;
        series = series * r + (real)(1 / factorial);
    }
    return BL_AVX512(scalef)(series, n);
}
#else
BL_INLINE wide wide_exp(wide x)
{
    return BL_SLEEF(exp, u10)(x);
}
#endif

BL_INLINE wide wide_log(wide x)
{
    return BL_SLEEF(log, u10)(x);
}

BL_INLINE wide wide_log1p(wide x)
{
    return BL_SLEEF(log1p, u10)(x);
}

BL_INLINE wide wide_erfc(wide x)
{
    return BL_SLEEF(erfc, u15)(x);
}

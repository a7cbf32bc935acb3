/* The two skinny products of a dense pass, on a tile of rows. Vectors run along the features, and a
 * block of SPAN x COLUMNS sums stays in registers. A column is one class of one channel. */
#pragma once

#include "cpu/simd.h"

#include <immintrin.h>

enum { SPAN = BL_WIDE_BYTES == 64 ? 4 : 2, COLUMNS = 5, TILE_ROWS = BL_DENSE_TILE_ROWS };

/* Memory that will be read next. The products fetch a little of it at each turn of their inner
 * loops, so that arithmetic and memory traffic overlap. */
enum { AHEAD_RANGES = 4, AHEAD_BYTES = 128 };

typedef struct {
    struct {
        const char *next;
        int64_t left;
    } ranges[AHEAD_RANGES];
    const char *cached; /* to fetch when nothing is left */
} lookahead;

BL_INLINE const char *take_ahead(lookahead *ahead, int64_t turns)
{
    for (int r = 0; r < AHEAD_RANGES; r++)
        if (ahead->ranges[r].left > 0) {
            const char *next = ahead->ranges[r].next;
            ahead->ranges[r].next += turns * AHEAD_BYTES;
            ahead->ranges[r].left -= turns * AHEAD_BYTES;
            return next;
        }
    return ahead->cached;
}

BL_INLINE void fetch_ahead(const char *from, int64_t turn)
{
    for (int line = 0; line < AHEAD_BYTES; line += 64)
        __builtin_prefetch(from + turn * AHEAD_BYTES + line);
}

typedef struct {
    const void *row[TILE_ROWS];        /* the last one is repeated to fill its span */
    int64_t extents[TILE_ROWS / SPAN]; /* the widest in each span of rows */
    int64_t count, extent;
    bool bytes; /* the rows hold bytes, not reals */
} row_tile;

/* For where a wide holds at most four reals. */
BL_INLINE __m128i few_bytes(const void *from)
{
    int32_t word = 0;
    memcpy(&word, from, BL_WIDE < 4 ? BL_WIDE : 4);
    return _mm_cvtsi32_si128(word);
}

/* Bytes come as whole numbers. Widening them at each use beats doing it once, since the tile then
 * stays in the first cache. */
BL_INLINE wide load_entries(bool bytes, const void *row, int64_t feature)
{
    if (!bytes)
        return wide_load((const real *)row + feature);
    const void *from = (const uint8_t *)row + feature;
#if defined(__AVX512F__)
    return BL_BY_PRECISION(_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(from))),
                           _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadl_epi64(from))));
#elif defined(__AVX2__)
    return BL_BY_PRECISION(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(from))),
                           _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(few_bytes(from))));
#else
    const __m128i zero = _mm_setzero_si128();
    return BL_BY_PRECISION(_mm_cvtepi32_ps, _mm_cvtepi32_pd)(
        _mm_unpacklo_epi16(_mm_unpacklo_epi8(few_bytes(from), zero), zero));
#endif
}

#if BL_WIDE_BYTES * 8 / BL_REAL_BITS == 16
#define EVERY_OTHER(k) EIGHT_OTHERS(k), EIGHT_OTHERS((k) + 16)
#elif BL_WIDE_BYTES * 8 / BL_REAL_BITS == 8
#define EVERY_OTHER(k) EIGHT_OTHERS(k)
#elif BL_WIDE_BYTES * 8 / BL_REAL_BITS == 4
#define EVERY_OTHER(k) FOUR_OTHERS(k)
#else
#define EVERY_OTHER(k) (k), (k) + 2
#endif
#define FOUR_OTHERS(k) (k), (k) + 2, (k) + 4, (k) + 6
#define EIGHT_OTHERS(k) FOUR_OTHERS(k), FOUR_OTHERS((k) + 8)

/* The sums of neighbouring entries: those of a, then those of b. */
BL_INLINE wide add_pairs(wide a, wide b)
{
#ifdef __clang__
    return __builtin_shufflevector(a, b, EVERY_OTHER(0)) +
           __builtin_shufflevector(a, b, EVERY_OTHER(1));
#else
    return __builtin_shuffle(a, b, (wide_mask){EVERY_OTHER(0)}) +
           __builtin_shuffle(a, b, (wide_mask){EVERY_OTHER(1)});
#endif
}

/* Halves the entries that each sum is spread over, and gives how many wides then hold them. */
BL_INLINE int halve_sums(wide *sums, int count)
{
#pragma GCC unroll 10
    for (int k = 0; k < count; k += 2)
        sums[k / 2] = add_pairs(sums[k], sums[k + 1 < count ? k + 1 : k]);
    return (count + 1) / 2;
}

/* totals[k] becomes `unit` times the sum of the entries of sums[k]. Written without a loop over the
 * halvings, which would keep the sums out of registers. */
BL_INLINE void add_across(wide *sums, int count, real unit, real *totals)
{
    count = halve_sums(sums, count);
    count = BL_WIDE > 2 ? halve_sums(sums, count) : count;
    count = BL_WIDE > 4 ? halve_sums(sums, count) : count;
    count = BL_WIDE > 8 ? halve_sums(sums, count) : count;
    for (int k = 0; k < count; k++)
        wide_store(totals + k * BL_WIDE, sums[k] * unit);
}

BL_INLINE void forward_block(int columns, bool bytes, const void *const *row,
                             const real *const *weights, int64_t extent, real *logits,
                             const char *ahead)
{
    wide sums[COLUMNS * SPAN];
#pragma GCC unroll 20
    for (int k = 0; k < columns * SPAN; k++)
        sums[k] = wide_of(0);
    for (int64_t turn = 0, j = 0; j < extent; turn++, j += BL_WIDE) {
        wide a[SPAN];
        for (int r = 0; r < SPAN; r++)
            a[r] = load_entries(bytes, row[r], j);
        for (int c = 0; c < columns; c++) {
            const wide w = wide_load(weights[c] + j);
            for (int r = 0; r < SPAN; r++)
                sums[c * SPAN + r] += a[r] * w;
        }
        fetch_ahead(ahead, turn);
    }
    real totals[COLUMNS * SPAN + BL_WIDE];
    add_across(sums, columns * SPAN, bytes ? (real)BL_BYTE_UNIT : 1, totals);
    for (int64_t c = 0; c < columns; c++)
        memcpy(logits + c * TILE_ROWS, totals + c * SPAN, SPAN * sizeof(real));
}

/* Makes the number of columns a constant in each call of `block`. */
#define WITH_COLUMNS(columns, block, ...) \
    switch (columns) {                    \
    case 1:                               \
        block(1, __VA_ARGS__);            \
        break;                            \
    case 2:                               \
        block(2, __VA_ARGS__);            \
        break;                            \
    case 3:                               \
        block(3, __VA_ARGS__);            \
        break;                            \
    case 4:                               \
        block(4, __VA_ARGS__);            \
        break;                            \
    default:                              \
        block(COLUMNS, __VA_ARGS__);      \
    }

BL_INLINE void forward_rows(int columns, bool bytes, const row_tile *tile,
                            const real *const *weights, real *logits, lookahead *ahead)
{
    for (int64_t r = 0; r < tile->count; r += SPAN) {
        const int64_t extent = tile->extents[r / SPAN];
        forward_block(columns, bytes, tile->row + r, weights, extent, logits + r,
                      take_ahead(ahead, extent / BL_WIDE));
    }
}

/* logits[c * TILE_ROWS + r] = row r . weights[c], for at most COLUMNS columns. */
static void multiply_forward(const row_tile *tile, const real *const *weights, int64_t columns,
                             real *logits, lookahead *ahead)
{
    if (tile->bytes)
        WITH_COLUMNS(columns, forward_rows, true, tile, weights, logits, ahead)
    else
        WITH_COLUMNS(columns, forward_rows, false, tile, weights, logits, ahead)
}

/* Sums by column and feature. `fresh` ones are written, and others added to. */
typedef struct {
    real *at;
    int64_t pitch;
    bool fresh;
} column_sums;

BL_INLINE void backward_block(int columns, bool bytes, int span, const row_tile *tile,
                              int64_t feature, const real *residuals, column_sums out,
                              const char *ahead)
{
    wide sums[COLUMNS][SPAN];
    for (int c = 0; c < columns; c++)
        for (int64_t s = 0; s < span; s++)
            sums[c][s] =
                out.fresh ? wide_of(0) : wide_load(out.at + c * out.pitch + feature + s * BL_WIDE);
    for (int64_t r = 0; r < tile->count; r++) {
        wide a[SPAN];
        for (int64_t s = 0; s < span; s++)
            a[s] = load_entries(bytes, tile->row[r], feature + s * BL_WIDE);
        for (int64_t c = 0; c < columns; c++)
            for (int s = 0; s < span; s++)
                sums[c][s] += a[s] * residuals[c * TILE_ROWS + r];
        fetch_ahead(ahead, r);
    }
    for (int c = 0; c < columns; c++)
        for (int64_t s = 0; s < span; s++)
            wide_store(out.at + c * out.pitch + feature + s * BL_WIDE, sums[c][s]);
}

BL_INLINE void backward_features(int columns, bool bytes, const row_tile *tile,
                                 const real *residuals, column_sums out, lookahead *ahead)
{
    const int64_t stretch = (int64_t)SPAN * BL_WIDE;
    int64_t j = 0;
    for (; j + stretch <= tile->extent; j += stretch)
        backward_block(columns, bytes, SPAN, tile, j, residuals, out,
                       take_ahead(ahead, tile->count));
    for (; j < tile->extent; j += BL_WIDE)
        backward_block(columns, bytes, 1, tile, j, residuals, out, take_ahead(ahead, tile->count));
}

/* Column c of `out` gets the sum of residuals[c * TILE_ROWS + r] * row r, up to the tile's extent,
 * for at most COLUMNS columns. The residuals are spent. */
static void multiply_backward(const row_tile *tile, real *residuals, int64_t columns,
                              column_sums out, lookahead *ahead)
{
    for (int64_t i = 0; tile->bytes && i < columns * TILE_ROWS; i += BL_WIDE)
        wide_store(residuals + i, wide_load(residuals + i) * (real)BL_BYTE_UNIT);
    if (tile->bytes)
        WITH_COLUMNS(columns, backward_features, true, tile, residuals, out, ahead)
    else
        WITH_COLUMNS(columns, backward_features, false, tile, residuals, out, ahead)
}

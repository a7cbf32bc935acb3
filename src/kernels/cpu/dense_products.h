/* The two skinny products of a dense pass, on a tile of rows. Vectors run along the features, and a
 * block of SPAN x COLUMNS sums stays in registers. */
#pragma once

#include "cpu/dense_across.h"
#include "cpu/dense_work.h"

#include <immintrin.h>

enum { SPAN = BL_WIDE_BYTES == 64 ? 4 : 2, COLUMNS = 5, TILE_ROWS = BL_DENSE_TILE_ROWS };

typedef struct {
    int64_t count;
    bool bytes; /* the rows hold bytes, not reals */
    /* From the longest row to the shortest, which is repeated to fill its span. */
    const void *row[TILE_ROWS];
    int32_t extent[TILE_ROWS], place[TILE_ROWS];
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
        return load_once((const real *)row + feature);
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

enum { SPREAD = BL_WIDE / SPAN };

/* Leaves each logit spread over SPREAD entries. */
BL_INLINE void forward_block(int columns, bool bytes, const row_tile *tile, int64_t first,
                             const real *const *weights, real (*spread)[TILE_ROWS * SPREAD],
                             workspace *work)
{
    wanted *range = most_wanted(work), ahead = *range;
    wide sums[COLUMNS][SPAN];
    for (int c = 0; c < columns; c++)
        for (int r = 0; r < SPAN; r++)
            sums[c][r] = wide_of(0);
    for (int64_t j = 0; j < tile->extent[first]; j += BL_WIDE) {
        wide a[SPAN];
        for (int r = 0; r < SPAN; r++)
            a[r] = load_entries(bytes, tile->row[first + r], j);
        for (int c = 0; c < columns; c++) {
            const wide w = wide_load(weights[c] + j);
            for (int r = 0; r < SPAN; r++)
                sums[c][r] += a[r] * w;
        }
        fetch_ahead(&ahead, 2);
    }
    *range = ahead;
#pragma GCC unroll 5
    for (int c = 0; c < columns; c++) {
        const wide totals = add_across(sums[c], SPAN);
        for (int r = 0; r < SPAN; r++)
            memcpy(spread[c] + tile->place[first + r] * SPREAD, (const real *)&totals + r * SPREAD,
                   SPREAD * sizeof(real));
    }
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
                            const real *const *weights, real *logits, workspace *work)
{
    real spread[COLUMNS][TILE_ROWS * SPREAD];
    for (int64_t first = 0; first < tile->count; first += SPAN)
        forward_block(columns, bytes, tile, first, weights, spread, work);
    for (int64_t first = 0; first < tile->count; first += BL_WIDE)
        for (int64_t c = 0; c < columns; c++) {
            wide parts[SPREAD];
            for (int64_t k = 0; k < SPREAD; k++)
                parts[k] = wide_load(spread[c] + first * SPREAD + k * BL_WIDE);
            wide_store(logits + c * TILE_ROWS + first,
                       add_across(parts, SPREAD) * (bytes ? (real)BL_BYTE_UNIT : 1));
        }
}

/* logits[c * TILE_ROWS + r] = row r . weights[c], for at most COLUMNS columns. */
static void multiply_forward(const row_tile *tile, const real *const *weights, int64_t columns,
                             real *logits, workspace *work)
{
    if (tile->bytes)
        WITH_COLUMNS(columns, forward_rows, true, tile, weights, logits, work)
    else
        WITH_COLUMNS(columns, forward_rows, false, tile, weights, logits, work)
}

/* Sums by column and feature. `fresh` ones are written, and others added to. */
typedef struct {
    real *at;
    int64_t pitch;
    bool fresh;
} column_sums;

/* Takes the first `count` rows. */
BL_INLINE void backward_block(int columns, bool bytes, int span, const row_tile *tile,
                              int64_t count, int64_t feature, const real *residuals,
                              column_sums out, workspace *work)
{
    wanted *range = most_wanted(work), ahead = *range;
    wide sums[COLUMNS][SPAN];
    for (int c = 0; c < columns; c++)
        for (int64_t s = 0, j = feature; s < span; s++, j += BL_WIDE)
            sums[c][s] = out.fresh ? wide_of(0) : wide_load(out.at + c * out.pitch + j);
    for (int64_t r = 0; r < count; r++) {
        const real *own = residuals + tile->place[r];
        wide a[SPAN];
        for (int64_t s = 0; s < span; s++)
            a[s] = load_entries(bytes, tile->row[r], feature + s * BL_WIDE);
        for (int64_t c = 0; c < columns; c++)
            for (int s = 0; s < span; s++)
                sums[c][s] += a[s] * own[c * TILE_ROWS];
        fetch_ahead(&ahead, 2);
    }
    *range = ahead;
    for (int c = 0; c < columns; c++)
        for (int64_t s = 0, j = feature; s < span; s++, j += BL_WIDE)
            wide_store(out.at + c * out.pitch + j, sums[c][s]);
}

BL_INLINE void backward_features(int columns, bool bytes, const row_tile *tile,
                                 const real *residuals, column_sums out, workspace *work)
{
    const int64_t stretch = (int64_t)SPAN * BL_WIDE, extent = tile->extent[0];
    for (int64_t j = 0, count = tile->count; j < extent;) {
        /* With few rows, a mispredicted end of the loop would cost more than their zeros do. */
        while (count > 2 * SPAN && tile->extent[count - 1] <= j)
            count--;
        if (j + stretch <= extent) {
            backward_block(columns, bytes, SPAN, tile, count, j, residuals, out, work);
            j += stretch;
        } else {
            backward_block(columns, bytes, 1, tile, count, j, residuals, out, work);
            j += BL_WIDE;
        }
    }
}

/* Column c of `out` gets the sum of residuals[c * TILE_ROWS + r] * row r, up to the tile's extent,
 * for at most COLUMNS columns. The residuals are spent. */
static void multiply_backward(const row_tile *tile, real *residuals, int64_t columns,
                              column_sums out, workspace *work)
{
    for (int64_t i = 0; tile->bytes && i < columns * TILE_ROWS; i += BL_WIDE)
        wide_store(residuals + i, wide_load(residuals + i) * (real)BL_BYTE_UNIT);
    if (tile->bytes)
        WITH_COLUMNS(columns, backward_features, true, tile, residuals, out, work)
    else
        WITH_COLUMNS(columns, backward_features, false, tile, residuals, out, work)
}

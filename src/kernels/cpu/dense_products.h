/* The two skinny products of a dense pass, on a tile of rows. Vectors run along the features, and a
 * block of SPAN x COLUMNS sums stays in registers. A column is one class of one channel. */
#pragma once

#include "cpu/simd.h"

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
        __builtin_prefetch(from + turn * AHEAD_BYTES + line, 0, 2);
}

typedef struct {
    const real *row[TILE_ROWS];        /* the last one is repeated to fill its span */
    int64_t extents[TILE_ROWS / SPAN]; /* the widest in each span of rows */
    int64_t count, extent;
} row_tile;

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

/* totals[k] becomes the sum of the entries of sums[k]. */
BL_INLINE void add_across(wide *sums, int count, real *totals)
{
#pragma GCC unroll 4
    for (int width = BL_WIDE; width > 1; width /= 2) {
#pragma GCC unroll 10
        for (int k = 0; k < count; k += 2)
            sums[k / 2] = add_pairs(sums[k], sums[k + 1 < count ? k + 1 : k]);
        count = (count + 1) / 2;
    }
    for (int64_t k = 0; k < count; k++)
        wide_store(totals + k * BL_WIDE, sums[k]);
}

BL_INLINE void forward_block(int columns, const real *const *row, const real *const *weights,
                             int64_t extent, real *logits, const char *ahead)
{
    wide sums[COLUMNS * SPAN] = {0};
    for (int64_t j = 0; j < extent; j += BL_WIDE) {
        wide a[SPAN];
        for (int r = 0; r < SPAN; r++)
            a[r] = wide_load(row[r] + j);
        for (int c = 0; c < columns; c++) {
            const wide w = wide_load(weights[c] + j);
            for (int r = 0; r < SPAN; r++)
                sums[c * SPAN + r] += a[r] * w;
        }
        fetch_ahead(ahead, j / BL_WIDE);
    }
    real totals[COLUMNS * SPAN + BL_WIDE];
    add_across(sums, columns * SPAN, totals);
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

BL_INLINE void forward_rows(int columns, const row_tile *tile, const real *const *weights,
                            real *logits, lookahead *ahead)
{
    for (int64_t r = 0; r < tile->count; r += SPAN) {
        const int64_t extent = tile->extents[r / SPAN];
        forward_block(columns, tile->row + r, weights, extent, logits + r,
                      take_ahead(ahead, extent / BL_WIDE));
    }
}

/* logits[c * TILE_ROWS + r] = row r . weights[c], for at most COLUMNS columns. */
static void multiply_forward(const row_tile *tile, const real *const *weights, int64_t columns,
                             real *logits, lookahead *ahead)
{
    WITH_COLUMNS(columns, forward_rows, tile, weights, logits, ahead)
}

/* Sums by column and feature. `fresh` ones are written, and others added to. */
typedef struct {
    real *at;
    int64_t pitch;
    bool fresh;
} column_sums;

BL_INLINE void backward_block(int columns, int span, const row_tile *tile, int64_t feature,
                              const real *residuals, column_sums out, const char *ahead)
{
    wide sums[COLUMNS][SPAN];
    for (int c = 0; c < columns; c++)
        for (int64_t s = 0; s < span; s++)
            sums[c][s] =
                out.fresh ? wide_of(0) : wide_load(out.at + c * out.pitch + feature + s * BL_WIDE);
    for (int64_t r = 0; r < tile->count; r++) {
        wide a[SPAN];
        for (int64_t s = 0; s < span; s++)
            a[s] = wide_load(tile->row[r] + feature + s * BL_WIDE);
        for (int64_t c = 0; c < columns; c++)
            for (int s = 0; s < span; s++)
                sums[c][s] += a[s] * residuals[c * TILE_ROWS + r];
        fetch_ahead(ahead, r);
    }
    for (int c = 0; c < columns; c++)
        for (int64_t s = 0; s < span; s++)
            wide_store(out.at + c * out.pitch + feature + s * BL_WIDE, sums[c][s]);
}

BL_INLINE void backward_features(int columns, const row_tile *tile, const real *residuals,
                                 column_sums out, lookahead *ahead)
{
    const int64_t stretch = (int64_t)SPAN * BL_WIDE;
    int64_t j = 0;
    for (; j + stretch <= tile->extent; j += stretch)
        backward_block(columns, SPAN, tile, j, residuals, out, take_ahead(ahead, tile->count));
    for (; j < tile->extent; j += BL_WIDE)
        backward_block(columns, 1, tile, j, residuals, out, take_ahead(ahead, tile->count));
}

/* Column c of `out` gets the sum of residuals[c * TILE_ROWS + r] * row r, up to the tile's extent,
 * for at most COLUMNS columns. */
static void multiply_backward(const row_tile *tile, const real *residuals, int64_t columns,
                              column_sums out, lookahead *ahead)
{
    WITH_COLUMNS(columns, backward_features, tile, residuals, out, ahead)
}

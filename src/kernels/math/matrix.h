/* Products of a row-major matrix with a vector, a `wide` of the result at a time. */
#pragma once

#include "math/shuffle.h"

/* A piece is so many wides, whose sums hide each other's latency. */
enum { BL_PIECE_WIDES = BL_WIDE > 1 ? 4 : 1, BL_PIECE = BL_PIECE_WIDES * BL_WIDE };

/* A wide, or the `available` entries that are left if they are fewer. */
BL_FUSED_FUNCTION wide matrix_load(const real *from, int64_t available)
{
    return available >= BL_WIDE ? wide_load(from) : wide_load_part(from, available);
}

/* The wide from entry `first` on, with `outside` where that lies before 0 or from `length` on. */
BL_FUSED_FUNCTION wide matrix_load_within(const real *vector, int64_t first, int64_t length,
                                          wide outside)
{
    if (first >= 0 && first + BL_WIDE <= length)
        return wide_load(vector + first);
    if (first + BL_WIDE <= 0 || first >= length)
        return outside;
    real lanes[BL_WIDE];
    wide_store(lanes, outside);
    for (int64_t i = bl_max_int(first, 0); i < bl_min_int(first + BL_WIDE, length); i++)
        lanes[i - first] = vector[i];
    return wide_load(lanes);
}

BL_FUSED_FUNCTION void matrix_store(real *to, wide value, int64_t available)
{
    if (available >= BL_WIDE)
        wide_store(to, value);
    else
        wide_store_part(to, value, available);
}

typedef struct {
    const real *entries;
    int64_t rows, columns, stride;
} matrix_view;

/* Block number `block`, where each has `rows` of the rows of `vec`. */
BL_FUSED_FUNCTION matrix_view matrix_block(bl_vec vec, int64_t rows, int64_t block)
{
    const matrix_view view = {(const real *)vec.data + block * rows * vec.stride, rows, vec.length,
                              vec.stride};
    return view;
}

/* Joins 1, 2 or 4 wides into one, in which each keeps its share of the lanes and its sum. */
BL_FUSED_FUNCTION wide matrix_fold(const wide parts[4], int count)
{
    const wide low = count > 1 ? bl_pair_sums(parts[0], parts[1]) : parts[0];
    return count > 2 ? bl_pair_sums(low, bl_pair_sums(parts[2], parts[3])) : low;
}

enum { BL_DOT_GROUP = BL_WIDE < 4 ? BL_WIDE : 4 };

/* The products of a group of rows with `vector`, folded. */
BL_FUSED_FUNCTION wide matrix_group_dots(matrix_view matrix, const real *vector, int64_t first)
{
    const int64_t left = matrix.rows - first;
    const real *rows[BL_DOT_GROUP];
    wide sums[4];
    for (int r = 0; r < BL_DOT_GROUP; r++) {
        rows[r] = matrix.entries + (first + (r < left ? r : 0)) * matrix.stride;
        sums[r] = wide_of(0);
    }
    int64_t i = 0;
    for (; i + BL_WIDE <= matrix.columns; i += BL_WIDE)
        for (int r = 0; r < BL_DOT_GROUP; r++)
            sums[r] += wide_load(rows[r] + i) * wide_load(vector + i);
    if (i < matrix.columns)
        for (int r = 0; r < BL_DOT_GROUP; r++)
            sums[r] += wide_load_part(rows[r] + i, matrix.columns - i) *
                       wide_load_part(vector + i, matrix.columns - i);
    for (int r = 1; r < BL_DOT_GROUP; r++)
        sums[r] = r < left ? sums[r] : wide_of(0);
    return matrix_fold(sums, BL_DOT_GROUP);
}

/* Lane i is the product of row first + i with `vector`, or 0 past the last row. */
BL_FUSED_FUNCTION wide matrix_dots(matrix_view matrix, const real *vector, int64_t first)
{
    wide groups[4];
    for (int64_t g = 0, row = first; g < BL_WIDE / BL_DOT_GROUP; g++, row += BL_DOT_GROUP)
        groups[g] = row < matrix.rows ? matrix_group_dots(matrix, vector, row) : wide_of(0);
    return matrix_fold(groups, BL_WIDE / BL_DOT_GROUP);
}

/* The weighted sum of the rows, in `wides` wides from column `first`. The last has `last` entries.
 */
BL_FUSED_FUNCTION void matrix_blend_wides(matrix_view matrix, const real *weights, int64_t first,
                                          int64_t wides, int64_t last, wide *sums)
{
    wide halves[2][BL_PIECE_WIDES];
    for (int w = 0; w < wides; w++)
        halves[0][w] = halves[1][w] = wide_of(0);
    for (int64_t pair = 0; pair < matrix.rows; pair += 2)
        for (int half = 0; half < 2 && pair + half < matrix.rows; half++) {
            const real *row = matrix.entries + (pair + half) * matrix.stride + first;
            for (int64_t w = 0; w < wides; w++)
                halves[half][w] +=
                    weights[pair + half] *
                    matrix_load(row + w * BL_WIDE, w + 1 < wides ? (int64_t)BL_WIDE : last);
        }
    for (int w = 0; w < BL_PIECE_WIDES; w++)
        sums[w] = w < wides ? halves[0][w] + halves[1][w] : wide_of(0);
}

/* The same for the piece from column `first` on, with zeros past the last column. */
BL_FUSED_FUNCTION void matrix_blend(matrix_view matrix, const real *weights, int64_t first,
                                    wide sums[BL_PIECE_WIDES])
{
    const int64_t left = matrix.columns - first, wide_length = BL_WIDE;
    if (left >= BL_PIECE || BL_PIECE == 1)
        matrix_blend_wides(matrix, weights, first, BL_PIECE_WIDES, wide_length, sums);
    else if (left <= wide_length)
        matrix_blend_wides(matrix, weights, first, 1, left, sums);
    else if (left <= 2 * wide_length)
        matrix_blend_wides(matrix, weights, first, 2, left - wide_length, sums);
    else if (left <= 3 * wide_length)
        matrix_blend_wides(matrix, weights, first, 3, left - 2 * wide_length, sums);
    else
        matrix_blend_wides(matrix, weights, first, 4, left - 3 * wide_length, sums);
}

/* The product of two rows, which a whole team takes together. */
BL_FUSED_FUNCTION double matrix_team_dot(const real *a, const real *b, int64_t length)
{
    wide sums[BL_PIECE_WIDES], total = wide_of(0);
    for (int w = 0; w < BL_PIECE_WIDES; w++)
        sums[w] = total;
    BL_EACH (piece, length / BL_PIECE)
        for (int64_t w = 0, at = piece * BL_PIECE; w < BL_PIECE_WIDES; w++, at += BL_WIDE)
            sums[w] += wide_load(a + at) * wide_load(b + at);
    for (int64_t at = length - length % BL_PIECE; at < length; at += BL_WIDE)
        total += matrix_load(a + at, length - at) * matrix_load(b + at, length - at);
    for (int w = 0; w < BL_PIECE_WIDES; w++)
        total += sums[w];
    return bl_team_sum(bl_sum_of_lanes(total));
}

/* Visits the wides of a piece that exist: `w` is the number of each, and `at` its first entry. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `w` and `at` are being declared */
#define BL_EACH_WIDE(w, at, first, length) \
    for (int64_t w = 0, at = (first); w < BL_PIECE_WIDES && at < (length); w++, at += BL_WIDE)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A dense pass over short or sampled lists of a narrow table. Two columns of weights or sums stay
 * in registers while the rows go by. Agents with few rows take each stage together, since alone
 * each stage would wait for the one before. */
#pragma once

#include "cpu/dense_across.h"
#include "cpu/dense_work.h"

enum { RUN_ROWS = BL_DENSE_TILE_ROWS, HELD_WIDES = 4, PAIR = 2 };

/* Consecutive places of one part. The group's agent k has those from ends[k] to ends[k + 1]. */
typedef struct {
    const real *row[RUN_ROWS];
    int64_t ends[BL_DENSE_GROUP + 1];
    wanted ahead;
} run;

/* What one product takes: one agent's rows, up to PAIR columns and up to HELD_WIDES wides. */
typedef struct {
    int64_t agent, column, feature;
    int columns, wides;
} patch;

/* Past the end of a row lies the next one. */
BL_INLINE wide within_row(const workspace *work, int64_t feature, wide value)
{
    return wide_select(wide_lane_numbers() < (real_bits)(work->args->rows.pitch - feature), value,
                       wide_of(0));
}

/* Leaves each row's products to be added across. */
BL_INLINE void patch_forward(const workspace *work, run *rows, patch at, wide (*products)[RUN_ROWS])
{
    wide weights[PAIR][HELD_WIDES];
    for (int c = 0; c < at.columns; c++) {
        const real *from = weights_of(work, work->agent + at.agent, at.column + c);
        for (int64_t w = 0, j = at.feature; w < at.wides; w++, j += BL_WIDE)
            weights[c][w] = wide_load(from + j);
    }
    wanted ahead = rows->ahead;
    for (int64_t r = rows->ends[at.agent], end = rows->ends[at.agent + 1]; r < end; r++) {
        wide sums[PAIR];
        for (int c = 0; c < at.columns; c++)
            sums[c] = at.feature > 0 ? products[c][r] : wide_of(0);
        for (int64_t w = 0; w < at.wides; w++) {
            const int64_t j = at.feature + w * BL_WIDE;
            wide entries = load_once(rows->row[r] + j);
            if (w + 1 == at.wides)
                entries = within_row(work, j, entries);
            for (int c = 0; c < at.columns; c++)
                sums[c] += entries * weights[c][w];
        }
        for (int c = 0; c < at.columns; c++)
            products[c][r] = sums[c];
        fetch_ahead(&ahead, 2);
    }
    rows->ahead = ahead;
}

BL_INLINE void patch_backward(const workspace *work, run *rows, patch at)
{
    const bl_linear_pass *pass = &work->args->pass;
    const real *residuals = work->logits + at.column * RUN_ROWS;
    wide sums[PAIR][HELD_WIDES] = {0};
    wanted ahead = rows->ahead;
    for (int64_t r = rows->ends[at.agent], end = rows->ends[at.agent + 1]; r < end; r++) {
        for (int64_t w = 0; w < at.wides; w++) {
            const wide entries = load_once(rows->row[r] + at.feature + w * BL_WIDE);
            for (int64_t c = 0; c < at.columns; c++)
                sums[c][w] += entries * residuals[c * RUN_ROWS + r];
        }
        fetch_ahead(&ahead, 2);
    }
    rows->ahead = ahead;
    for (int c = 0; c < at.columns; c++) {
        real *to = work->sums + at.agent * bl_dense_sum_reals(pass) +
                   (at.column + c) * pass->layout.features;
        for (int64_t w = 0, j = at.feature; w < at.wides; w++, j += BL_WIDE)
            wide_store(to + j, wide_load(to + j) + within_row(work, j, sums[c][w]));
    }
}

/* Forward if there is room for `products`, and else backward. */
BL_INLINE void multiply_group(const workspace *work, run *rows, patch at, int wides,
                              wide (*products)[RUN_ROWS])
{
    at.wides = wides;
    for (at.agent = 0; at.agent < work->agents; at.agent++)
        if (products)
            patch_forward(work, rows, at, products);
        else
            patch_backward(work, rows, at);
}

BL_INLINE void multiply_run(const workspace *work, run *rows, int64_t column, int columns,
                            wide (*products)[RUN_ROWS])
{
    const int64_t features = work->args->rows.pitch;
    patch at = {.column = column, .columns = columns};
    for (; at.feature < features; at.feature += (int64_t)HELD_WIDES * BL_WIDE) {
        const int64_t wides = bl_div_up(features - at.feature, BL_WIDE);
        if (wides == 1)
            multiply_group(work, rows, at, 1, products);
        else if (wides == 2)
            multiply_group(work, rows, at, 2, products);
        else if (wides == 3)
            multiply_group(work, rows, at, 3, products);
        else
            multiply_group(work, rows, at, HELD_WIDES, products);
    }
}

static void run_forward(const workspace *work, run *rows, column_range range)
{
    wide products[PAIR][RUN_ROWS];
    const int64_t count = rows->ends[work->agents];
    for (int64_t column = range.first; column < range.last; column += PAIR) {
        const int64_t columns = bl_min_int(PAIR, range.last - column);
        if (columns == 1)
            multiply_run(work, rows, column, 1, products);
        else
            multiply_run(work, rows, column, PAIR, products);
        for (int64_t c = 0; c < columns; c++)
            for (int64_t r = 0; r < count; r += BL_WIDE)
                wide_store(work->logits + (column + c) * RUN_ROWS + r,
                           add_across(products[c] + r, BL_WIDE));
    }
}

static void run_backward(const workspace *work, run *rows, column_range range)
{
    for (int64_t column = range.first; column < range.last; column += PAIR)
        if (column + 1 == range.last)
            multiply_run(work, rows, column, 1, NULL);
        else
            multiply_run(work, rows, column, PAIR, NULL);
}

static void load_run(const workspace *work, bl_part part, bl_places places, run *rows)
{
    const bl_selection *lists = &work->args->pass.rows;
    const real *values = work->args->rows.values;
    const int64_t pitch = work->args->rows.pitch;
    for (int64_t r = 0; r < places.count; r++)
        rows->row[r] = values + bl_stored_row(lists, places.first + r) * pitch;
    for (int64_t r = 0; lists->row && r < places.count; r++)
        for (int64_t j = 0; j < pitch; j += LINE_BYTES / sizeof(real))
            __builtin_prefetch(rows->row[r] + j);
    rows->ahead = rows_after(work, places);
    rows->ends[0] = 0;
    for (int64_t k = 1; k < work->agents; k++)
        rows->ends[k] = lists->offsets[part][work->agent + k] - places.first;
    rows->ends[work->agents] = places.count;
}

static void square_run(const workspace *work, run *rows)
{
    const int64_t features = work->args->pass.layout.features;
    for (int64_t r = 0; r < rows->ends[work->agents]; r++) {
        real *squares = work->room + r * features;
        for (int64_t j = 0; j < features; j += BL_WIDE)
            wide_store(squares + j, wide_load(rows->row[r] + j) * wide_load(rows->row[r] + j));
        rows->row[r] = squares;
    }
}

/* The places of a group of several agents make one run. */
static void pass_runs(const workspace *work, bl_part part, bl_places all)
{
    const bl_linear_pass *pass = &work->args->pass;
    for (int64_t done = 0; done < all.count; done += RUN_ROWS) {
        const bl_places places = {all.first + done, bl_min_int(RUN_ROWS, all.count - done)};
        run rows;
        load_run(work, part, places, &rows);
        if (pass->kind == BL_PASS_DIAGONAL)
            square_run(work, &rows);
        run_forward(work, &rows, columns_going(pass, part, bl_goes_forward));
        to_residuals(work, part, places, work->logits, RUN_ROWS);

        run_backward(work, &rows, columns_going(pass, part, bl_goes_backward));
    }
}

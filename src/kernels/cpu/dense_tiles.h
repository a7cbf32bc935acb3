/* A dense pass over tiles of rows. Each goes forward and backward while it is in cache. */
#pragma once

#include "cpu/dense_products.h"

/* Replaces the tile's rows by their squares, made in `room`. */
static void square_rows(row_tile *tile, real *room)
{
    const real unit = tile->bytes ? (real)BL_BYTE_UNIT : 1;
    for (int64_t r = 0; r < tile->count; r++, room += tile->extent[0]) {
        for (int64_t j = 0; j < tile->extent[0]; j += BL_WIDE) {
            const wide value = load_entries(tile->bytes, tile->row[r], j) * unit;
            wide_store(room + j, value * value);
        }
        tile->row[r] = room;
    }
    tile->bytes = false;
}

/* Rows of like extents then share their blocks, which end with the longest. */
static void sort_by_extent(const bl_dense_pass_args *args, bl_places places, row_tile *tile)
{
    int32_t extent[TILE_ROWS] = {0}, rank[TILE_ROWS] = {0};
    bool ragged = false;
    for (int32_t r = 0; r < places.count; r++) {
        tile->place[r] = r;
        tile->extent[r] = extent[r] =
            args->rows.extent[bl_stored_row(&args->pass.rows, places.first + r)];
        ragged |= extent[r] != extent[0];
    }
    if (!ragged)
        return;
    for (int32_t other = 0; other < places.count; other++)
        for (int32_t r = 0; r < TILE_ROWS; r++)
            rank[r] += extent[other] + (other < r) > extent[r];
    for (int32_t r = 0; r < places.count; r++) {
        tile->place[rank[r]] = r;
        tile->extent[rank[r]] = extent[r];
    }
}

static void load_tile(const bl_dense_pass_args *args, bl_places places, row_tile *tile)
{
    const bl_dense_rows *rows = &args->rows;
    sort_by_extent(args, places, tile);
    const char *values = rows->values;
    const int64_t size = row_bytes(rows);
    for (int64_t r = 0; r < places.count; r++)
        tile->row[r] =
            values + size * bl_stored_row(&args->pass.rows, places.first + tile->place[r]);
    for (int64_t r = places.count; r % SPAN != 0; r++) {
        tile->row[r] = tile->row[r - 1];
        tile->place[r] = (int32_t)r;
    }
    tile->count = places.count;
    tile->bytes = rows->bytes;
}

static void go_forward(workspace *work, bl_part part, const row_tile *tile)
{
    const column_range range = columns_going(&work->args->pass, part, bl_goes_forward);
    for (int64_t first = range.first; first < range.last; first += COLUMNS) {
        const int64_t columns = bl_min_int(COLUMNS, range.last - first);
        const real *weights[COLUMNS];
        for (int64_t c = 0; c < columns; c++)
            weights[c] = weights_of(work, work->agent, first + c);
        multiply_forward(tile, weights, columns, work->logits + first * TILE_ROWS, work);
    }
}

/* Stores the channel's sums up to `extent`. */
static void fill_sums(workspace *work, int channel, int64_t extent)
{
    const bl_weight_layout *layout = &work->args->pass.layout;
    const int64_t filled = work->filled[channel];
    for (int64_t c = 0; filled < extent && c < layout->classes; c++)
        memset(work->sums + (channel * layout->classes + c) * layout->features + filled, 0,
               (size_t)(extent - filled) * sizeof(real));
    work->filled[channel] = bl_max_int(filled, extent);
}

static void go_backward(workspace *work, bl_part part, const row_tile *tile)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t classes = pass->layout.classes, features = pass->layout.features;
    const int low = !bl_goes_backward(pass, 0, part), high = bl_goes_backward(pass, 1, part);
    const bool fresh = work->filled[low] == 0 && work->filled[high] == 0;
    for (int channel = low; channel <= high; channel++)
        if (fresh)
            work->filled[channel] = tile->extent[0];
        else
            fill_sums(work, channel, tile->extent[0]);
    for (int64_t first = low * classes; first < (high + 1) * classes; first += COLUMNS)
        multiply_backward(tile, work->logits + first * TILE_ROWS,
                          bl_min_int(COLUMNS, (high + 1) * classes - first),
                          (column_sums){work->sums + first * features, features, fresh}, work);
}

static void pass_tiles(workspace *work, bl_part part, bl_places all)
{
    const int64_t most = work->args->rows.bytes ? TILE_ROWS : TILE_ROWS / 2; /* to fit the cache */
    for (int64_t done = 0; done < all.count; done += most) {
        const bl_places places = {all.first + done, bl_min_int(most, all.count - done)};
        row_tile tile;
        load_tile(work->args, places, &tile);
        work->ahead[WANTED_ROWS] = rows_after(work, places);
        if (work->args->pass.kind == BL_PASS_DIAGONAL)
            square_rows(&tile, work->room);
        go_forward(work, part, &tile);
        to_residuals(work, part, places, work->logits, TILE_ROWS);
        go_backward(work, part, &tile);
    }
}

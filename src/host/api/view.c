/* Checking a caller's rows. */
#include "api/internal.h"

#define bad_row(err, row, what) \
    bl_fail(err, BL_ERR_DATA, "row %lld (from 0) has " what, (long long)(row))

static bl_status check_features(const bl_rows *rows, int64_t row, bl_error *err)
{
    const int64_t first = rows->offsets ? rows->offsets[row] : row * rows->features;
    const int64_t end = rows->offsets ? rows->offsets[row + 1] : first + rows->features;
    if (rows->offsets &&
        (end < first || end > rows->offsets[rows->count] || (row == 0 && first != 0)))
        return bad_row(err, row, "offsets that do not rise from 0");
    if (end > first && (!rows->values || (rows->offsets && !rows->indices)))
        return bl_fail(err, BL_ERR_CONFIG, "the rows lack their values or indices");
    for (int64_t entry = first, last = -1; entry < end; entry++) {
        if (!isfinite(rows->values[entry]))
            return bad_row(err, row, "a value that is NaN or infinite");
        if (!rows->offsets)
            continue;
        if (rows->indices[entry] <= last || rows->indices[entry] >= rows->features)
            return bad_row(err, row, "indices that do not rise, or are past the last feature");
        last = rows->indices[entry];
    }
    return BL_OK;
}

static bl_status check_label(const bl_rows *rows, int64_t row, bl_error *err)
{
    if (rows->classes > 0 ? !rows->labels : !rows->targets)
        return bl_fail(err, BL_ERR_CONFIG,
                       "the rows need labels, or targets if they have no classes");
    if (rows->classes > 0 && (rows->labels[row] < 0 || rows->labels[row] >= rows->classes))
        return bad_row(err, row, "a label that is none of the classes");
    if (rows->classes == 0 && !isfinite(rows->targets[row]))
        return bad_row(err, row, "a target that is NaN or infinite");
    if (rows->groups && (rows->groups[row] < 0 || rows->groups[row] >= rows->count))
        return bad_row(err, row, "a group that is negative, or not below the number of rows");
    return BL_OK;
}

bl_status bl_rows_view(const bl_rows *rows, bool labelled, bl_dataset *out, bl_error *err)
{
    BL_TRY(bl_check_version(rows->version, "bl_rows", err));
    if (rows->count < 1 || rows->features < 1 || rows->features > BL_LAST_INDEX)
        return bl_fail(err, BL_ERR_DATA, "data needs a row at least, and from 1 to %d features",
                       BL_LAST_INDEX);
    if (rows->classes < 0 || rows->classes == 1 || rows->classes > BL_MOST_CLASSES)
        return bl_fail(err, BL_ERR_DATA, "data has from 2 to %d classes, not %lld class%s",
                       BL_MOST_CLASSES, (long long)rows->classes, rows->classes == 1 ? "" : "es");
    for (int64_t row = 0; row < rows->count; row++) {
        BL_TRY(check_features(rows, row, err));
        if (labelled)
            BL_TRY(check_label(rows, row, err));
    }
    *out = (bl_dataset){.rows = rows->count,
                        .features = rows->features,
                        .storage = rows->offsets ? BL_SPARSE_ROWS : BL_DENSE_ROWS,
                        .offsets = rows->offsets,
                        .indices = rows->offsets ? rows->indices : NULL,
                        .values = rows->values,
                        .classes = rows->classes,
                        .labels = labelled && rows->classes > 0 ? rows->labels : NULL,
                        .targets = labelled && rows->classes == 0 ? rows->targets : NULL};
    return BL_OK;
}

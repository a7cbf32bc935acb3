/* Products through cuBLAS and cuSPARSE, in the device's precision.
 *
 * The first call of each shape may allocate, so it must not be captured. That holds for any
 * recorded kernel: a program runs once before it becomes a graph. */
#pragma once

#include "cuda/state.h"

/* Reals on the device. Each size and `pitch` is below 2^31. */
struct bl_cuda_matrix {
    void *data;
    int64_t rows, columns;
    bool row_major;
    int64_t pitch;        /* from a row to the next, or else from a column to the next */
    int64_t batch_stride; /* 0: one matrix serves the whole batch */
};

static inline bl_cuda_matrix bl_transposed(bl_cuda_matrix m)
{
    return {m.data, m.columns, m.rows, !m.row_major, m.pitch, m.batch_stride};
}

/* out = a b for each of `batch` triples. Never in reduced precision. */
void bl_cuda_gemm(bl_device *device, bl_cuda_matrix out, bl_cuda_matrix a, bl_cuda_matrix b,
                  int64_t batch);

/* Entries on the device, sorted by row. */
struct bl_cuda_sparse {
    int64_t rows, columns, entries;
    const int32_t *row, *column;
    const void *values;
    /* `row` holds offsets, not a row for each entry. That is faster, but its bits do not repeat. */
    bool compressed;
};

/* out = a b, where `out` and `b` have the same order. `out` must hold no NaN, since cuSPARSE does
 * not promise to ignore it. */
void bl_cuda_spmm(bl_device *device, bl_cuda_matrix out, bl_cuda_sparse a, bl_cuda_matrix b);

void bl_cuda_close_libraries(bl_device *device);

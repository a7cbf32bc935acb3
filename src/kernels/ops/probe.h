/* What the benchmarks measure other kernels by: the limits of a device, and a plain product. */
#pragma once

#include "types.h"

#define BL_PROBE_KERNELS(X) X(probe) X(csr_product)

typedef enum {
    BL_PROBE_READ,          /* adds up `in` */
    BL_PROBE_COPY,          /* out = in */
    BL_PROBE_STREAMED_COPY, /* the same, past the cache */
    BL_PROBE_GATHER,        /* adds up the lines of `in` that `lines` names */
    BL_PROBE_FLOPS          /* multiplies and adds in registers */
} bl_probe_kind;

enum {
    BL_PROBE_BYTES = 1 << 16,      /* that a block reads or copies */
    BL_PROBE_LINE_BYTES = 64,      /* that one gather reads */
    BL_PROBE_GATHERS = 1 << 12,    /* in a block */
    BL_PROBE_BLOCK_FLOPS = 3 << 20 /* in a block */
};

typedef struct {
    bl_probe_kind kind;
    int64_t blocks;
    const void *in; /* reals */
    void *out;
    const int32_t *lines;
    double *totals; /* by block, of what it added up */
} bl_probe_args;

/* out = a CSR matrix times `in`. Both hold reals, `width` to a row. On a GPU it is cuSPARSE's. */
typedef struct {
    int64_t rows, columns, entries, width;
    const int32_t *offsets, *index;
    const void *values;
    void *in, *out;
} bl_csr_product_args;

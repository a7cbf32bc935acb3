/* The products of a dense pass through cuBLAS. With many classes its tiles reuse each row more
 * often than our kernel's do. */
#pragma once

#include "cuda/libraries.h"
#include "math/dense.h"

typedef struct {
    bl_linear_pass pass;
    bl_part part;
    real *logits;
    int64_t pitch;
} stored_logits;

BL_ITEM(residual_item, stored_logits)
{
    bl_dense_residuals(&args->pass, args->part, 0, {args->pass.rows.first[args->part] + item, 1},
                       args->logits + item, args->pitch);
}

/* Leaves the part's sums in the slice of the same number. */
static void multiply_part(bl_device *device, const bl_dense_pass_args *args, bl_part part)
{
    const bl_linear_pass *pass = &args->pass;
    const int64_t classes = pass->layout.classes, features = pass->layout.features;
    const int64_t count = pass->rows.last[part] - pass->rows.first[part];
    real *logits = (real *)device->scratch + bl_dense_partial_reals(args);
    real *sums = (real *)device->scratch + part * bl_dense_sum_reals(pass);
    const bl_cuda_matrix rows = {(real *)args->rows.values + pass->rows.first[part] * features,
                                 count, features, true, features};
    const auto by_class = [&](void *data, int channel, int64_t length) {
        return bl_cuda_matrix{(real *)data + channel * classes * length, classes, length, true,
                              length};
    };
    for (int channel = 0; channel < pass->channels; channel++)
        if (bl_goes_forward(pass, channel, part))
            bl_cuda_gemm(device, by_class(logits, channel, count),
                         by_class(pass->channel[channel].in.data, 0, features), bl_transposed(rows),
                         1);
    const stored_logits stored = {*pass, part, logits, count};
    BL_RUN_ITEMS(residual_item, &stored, count, classes);
    for (int channel = 0; channel < pass->channels; channel++)
        if (bl_goes_backward(pass, channel, part))
            bl_cuda_gemm(device, by_class(sums, channel, features),
                         by_class(logits, channel, count), rows, 1);
}

static void multiply_by_library(bl_device *device, const bl_dense_pass_args *args)
{
    bl_cuda_clear(device, device->scratch, (size_t)bl_dense_partial_reals(args) * sizeof(real));
    for (int part = 0; part < 2; part++)
        if (bl_reads_part(&args->pass, (bl_part)part) && args->pass.rows.longest[part] > 0)
            multiply_part(device, args, (bl_part)part);
}

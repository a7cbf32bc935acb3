#include "portable/portable.h"

BL_ITEM(dot_item, bl_csr_product_args)
{
    real sum = 0;
    for (int32_t entry = args->offsets[item]; entry < args->offsets[item + 1]; entry++)
        sum += ((const real *)args->values)[entry] * ((const real *)args->in)[args->index[entry]];
    ((real *)args->out)[item] = sum;
}

BL_ITEM(row_item, bl_csr_product_args)
{
    real *__restrict__ out = (real *)args->out + item * args->width;
    for (int64_t c = 0; c < args->width; c++)
        out[c] = 0;
    for (int32_t entry = args->offsets[item]; entry < args->offsets[item + 1]; entry++) {
        const real *in = (const real *)args->in + args->index[entry] * args->width;
        const real value = ((const real *)args->values)[entry];
        for (int64_t c = 0; c < args->width; c++)
            out[c] += value * in[c];
    }
}

BL_KERNEL(csr_product)
{
    const int64_t work = args->width * bl_div_up(args->entries, args->rows);
    if (args->width == 1)
        BL_RUN_ITEMS(dot_item, args, args->rows, work);
    else
        BL_RUN_ITEMS(row_item, args, args->rows, work);
}

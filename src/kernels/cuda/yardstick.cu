#include "cuda/libraries.h"
#include "math/real.h"

BL_KERNEL(csr_product)
{
    bl_cuda_spmm(
        device, {args->out, args->rows, args->width, true, args->width},
        {args->rows, args->columns, args->entries, args->offsets, args->index, args->values, true},
        {args->in, args->columns, args->width, true, args->width});
}

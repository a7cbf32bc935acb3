#include "plan/cuda_module.h"

bl_status bl_cuda_backend(const bl_backend **out, bl_error *err)
{
    *out = NULL;
    return bl_fail(err, BL_ERR_CONFIG, "this build has no CUDA module");
}

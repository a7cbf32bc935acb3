/* Takes the place of plan/cuda_module.c: the back end is linked in, and is the one under test. */
#include "plan/cuda_module.h"

#include <stdlib.h>

bl_cuda_entry_point bl_cuda_entry;

__attribute__((constructor)) static void test_the_shim(void)
{
    setenv("BILEVEL_TEST_DEVICE", "cuda", 1);
}

bool bl_cuda_present(void)
{
    return true;
}

bl_status bl_cuda_backend(const bl_backend **out, bl_error *err)
{
    const char *obstacle;
    *out = bl_cuda_entry(&obstacle);
    return obstacle ? bl_fail(err, BL_ERR_CONFIG, "%s", obstacle) : BL_OK;
}

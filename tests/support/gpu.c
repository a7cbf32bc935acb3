/* Tests meant for a GPU stop at once where there is none, with a status that CTest calls a skip. */
#include "plan/cuda_module.h"
#include "support/device.h"

#include <criterion/hooks.h>
#include <stdio.h>
#include <stdlib.h>

enum { SKIPPED = 77 };

ReportHook(PRE_ALL)(struct criterion_test_set *tests)
{
    (void)tests;
    const bl_backend *backend;
    bl_error err;
    if (test_device() == BL_CUDA && bl_cuda_backend(&backend, &err) != BL_OK) {
        fprintf(stderr, "The GPU tests were NOT run: %s\n", err.message);
        _Exit(SKIPPED);
    }
}

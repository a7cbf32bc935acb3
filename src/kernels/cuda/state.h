/* What the CUDA back end keeps for each open device. */
#pragma once

#include "kernels.h"

#include <cuda_runtime.h>

struct bl_cuda_state {
    int ordinal;
    cudaStream_t stream;
    bl_error fault;                      /* the first; nothing is launched after it */
    struct bl_cuda_libraries *libraries; /* made on first use */
};

static inline bl_cuda_state *bl_cuda(const bl_device *device)
{
    return (bl_cuda_state *)device->state;
}

static inline bool bl_cuda_sound(const bl_device *device)
{
    return bl_cuda(device)->fault.status == BL_OK;
}

/* Keeps the first failure, for the next wait or copy to report. `doing` follows "while". */
void bl_cuda_fail(bl_device *device, const char *doing, const char *cause);

/* The same for a runtime call's result. True if nothing has failed so far. */
bool bl_cuda_check(bl_device *device, cudaError_t result, const char *doing);

/* Queues the zeroing of device memory. */
void bl_cuda_clear(bl_device *device, void *memory, size_t bytes);

/* A number of blocks, or {x, y}, where y stops at 65,535. */
struct bl_grid {
    int64_t x, y;
    bl_grid(int64_t across, int64_t down = 1) : x(across), y(down)
    {
    }
};

/* Fills in `config`. False if there is nothing to launch, or a fault. */
bool bl_cuda_configure(bl_device *device, bl_grid grid, int threads, size_t shared_bytes,
                       cudaLaunchConfig_t *config);

/* What a test may do to the shim's GPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t free_bytes;
    bool refuses_memory, lacks_kernels;
    bool spoils_captures; /* as another thread does that waits for the whole GPU */
} shim_conditions;

extern shim_conditions shim_gpu;

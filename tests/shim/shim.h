/* What the shim's own files share. */
#pragma once

#include <cuda_runtime.h>

#include <functional>

/* Runs a grid to its end. One at a time. */
void shim_run_grid(const cudaLaunchConfig_t &config, void (*body)(const void *),
                   const void *closure);

/* Does `work` now, with device memory open to it, or stores it if the stream is capturing. */
void shim_queue(cudaStream_t stream, std::function<void()> work);

bool shim_on_device(const void *memory, size_t bytes);

/* False while this thread captures a graph, which the attempt then spoils. */
bool shim_may_block();

/* What the shim's own files share. */
#pragma once

#include <cuda_runtime.h>

#include <functional>

/* runtime.cpp */

/* Does `work` now, with device memory open to it, or stores it if the stream is capturing. */
void shim_queue(cudaStream_t stream, std::function<void()> work);

bool shim_on_device(const void *memory, size_t bytes);

/* For calls that allocate or wait. Aborts if this thread is capturing a graph. */
void shim_forbid_in_capture();

/* fibres.cpp */

/* Runs a grid to its end. One at a time. */
void shim_run_grid(const cudaLaunchConfig_t &config, void (*body)(const void *),
                   const void *closure);

constexpr size_t SHIM_STACK_BYTES = 256 << 10, SHIM_MOST_THREADS = 1024;
extern char *const shim_stacks;

static inline bool shim_on_fibre_stack(const void *memory)
{
    return (uintptr_t)memory - (uintptr_t)shim_stacks < SHIM_MOST_THREADS * SHIM_STACK_BYTES;
}

[[noreturn]] void shim_fail(const char *what);

/* watcher.cpp, with the runtime's lock held */

/* Lets kernels touch the memory. `shared` memory is each block's own. */
void shim_watch(const void *memory, size_t bytes, bool shared);
void shim_unwatch(const void *memory);
/* Whether the bytes lie within one array of the device. */
bool shim_watches(const void *memory, size_t bytes);

void shim_note_grid(const void *closure, size_t bytes);
void shim_note_block();
void shim_note_barrier();

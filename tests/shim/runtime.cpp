/* The CUDA runtime calls of the back end, with an H100's limits. Work is done when it is queued.
 * Device memory is heap memory that, under ASan, only queued work may touch. */
#include "conditions.h"
#include "shim.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

struct shim_graph {
    std::vector<std::function<void()>> nodes;
};

struct shim_stream {
    shim_graph *capture;
};

shim_conditions shim_gpu = {(size_t)4 << 30};

namespace
{

constexpr size_t MOST_SHARED_BYTES = 48 << 10, MOST_PARAMETER_BYTES = 4096, ALIGNMENT = 256;

std::recursive_mutex mutex;
using lock = std::lock_guard<std::recursive_mutex>;

/* Never destroyed, since a test may free its plans at exit. */
auto &allocations = *new std::map<const void *, size_t>;
auto &capturing = *new std::set<std::thread::id>;

void open_memory([[maybe_unused]] bool open)
{
#ifdef __SANITIZE_ADDRESS__
    for (const auto &[memory, bytes] : allocations)
        (open ? __asan_unpoison_memory_region : __asan_poison_memory_region)(memory, bytes);
#endif
}

bool fits(const cudaLaunchConfig_t &config)
{
    const dim3 grid = config.gridDim, block = config.blockDim;
    return grid.x >= 1 && grid.x <= INT32_MAX && grid.y >= 1 && grid.y <= UINT16_MAX &&
           grid.z == 1 && block.x >= 32 && block.x <= 1024 && block.x % 32 == 0 && block.y == 1 &&
           block.z == 1;
}

} // namespace

void shim_queue(cudaStream_t stream, std::function<void()> work)
{
    if (stream->capture) {
        stream->capture->nodes.push_back(std::move(work));
        return;
    }
    const lock held(mutex);
    open_memory(true);
    work();
    open_memory(false);
}

bool shim_on_device(const void *memory, size_t bytes)
{
    const lock held(mutex);
    return shim_watches(memory, bytes);
}

void shim_forbid_in_capture()
{
    const lock held(mutex);
    if (capturing.count(std::this_thread::get_id()))
        shim_fail("a call allocates, copies or waits while a graph is recorded");
}

cudaError_t shim_launch(const cudaLaunchConfig_t *config, void (*body)(const void *),
                        const void *closure, size_t size)
{
    if (shim_gpu.lacks_kernels)
        return cudaErrorNoKernelImageForDevice;
    if (config->stream->capture && shim_gpu.spoils_captures)
        return cudaErrorStreamCaptureInvalidated;
    if (!fits(*config))
        return cudaErrorInvalidConfiguration;
    if (config->dynamicSmemBytes > MOST_SHARED_BYTES || size > MOST_PARAMETER_BYTES)
        return cudaErrorInvalidValue;
    const char *bytes = (const char *)closure;
    shim_queue(config->stream, [shape = *config, body, copy = std::vector(bytes, bytes + size)] {
        shim_note_grid(copy.data(), copy.size());
        shim_run_grid(shape, body, copy.data());
    });
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *const texts[] = {"no error",
                                 "invalid argument",
                                 "out of memory",
                                 "invalid configuration argument",
                                 "operation failed due to a previous error during capture",
                                 "driver version is insufficient",
                                 "no kernel image is available for execution on the device"};
    return texts[error];
}

cudaError_t cudaGetLastError()
{
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal)
{
    return ordinal == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int)
{
    *properties = {"host shim"};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    *available = *total = shim_gpu.free_bytes;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    const lock held(mutex);
    shim_forbid_in_capture();
    if (shim_gpu.refuses_memory || bytes > shim_gpu.free_bytes ||
        posix_memalign(memory, ALIGNMENT, bytes) != 0)
        return cudaErrorMemoryAllocation;
    memset(*memory, 0xff, bytes);
    ASAN_POISON_MEMORY_REGION(*memory, bytes);
    allocations[*memory] = bytes;
    shim_watch(*memory, bytes, false);
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory)
{
    const lock held(mutex);
    shim_forbid_in_capture();
    allocations.erase(memory);
    shim_unwatch(memory);
    free(memory);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream)
{
    if (!shim_on_device(memory, bytes))
        return cudaErrorInvalidValue;
    shim_queue(stream, [=] { memset(memory, byte, bytes); });
    return cudaSuccess;
}

/* A graph would keep the host's address, which is gone by the time of the replay. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind direction,
                            cudaStream_t stream)
{
    if (direction != cudaMemcpyDeviceToDevice)
        shim_forbid_in_capture();
    if (shim_on_device(to, bytes) == (direction == cudaMemcpyDeviceToHost) ||
        shim_on_device(from, bytes) == (direction == cudaMemcpyHostToDevice))
        return cudaErrorInvalidValue;
    shim_queue(stream, [=] { memcpy(to, from, bytes); });
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    *stream = new shim_stream{};
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    shim_forbid_in_capture();
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode)
{
    const lock held(mutex);
    shim_forbid_in_capture();
    capturing.insert(std::this_thread::get_id());
    stream->capture = new shim_graph;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    const lock held(mutex);
    const bool whole = capturing.erase(std::this_thread::get_id()) && !shim_gpu.spoils_captures;
    *graph = whole ? stream->capture : nullptr;
    if (!whole)
        delete stream->capture;
    stream->capture = nullptr;
    return whole ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long)
{
    *ready = new shim_graph(*graph);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream)
{
    shim_forbid_in_capture();
    shim_queue(stream, [ready] {
        for (const auto &node : ready->nodes)
            node();
    });
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready)
{
    return cudaGraphDestroy(ready);
}

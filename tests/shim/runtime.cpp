/* The CUDA runtime calls of the back end, with an H100's limits. Work is done when it is queued.
 * Device memory is heap memory that, under ASan, only queued work may touch. */
#include "shim.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include <map>
#include <mutex>
#include <thread>
#include <vector>

struct shim_graph {
    std::vector<std::function<void()>> nodes;
};

struct shim_stream {
    shim_graph *capture;
};

namespace
{

constexpr size_t MEMORY_BYTES = (size_t)4 << 30, PLAIN_SHARED = 48 << 10, MOST_SHARED = 227 << 10;
constexpr size_t MOST_PARAMETER_BYTES = 4096, ALIGNMENT = 256;
constexpr int PROCESSORS = 3; /* few, so that loops over a resident grid go round */

std::recursive_mutex mutex;
using lock = std::lock_guard<std::recursive_mutex>;

/* Never destroyed, since a test may free its plans at exit. */
auto &allocations = *new std::map<const char *, size_t, std::greater<>>;
auto &shared_limits = *new std::map<const void *, size_t>;
auto &captures = *new std::map<std::thread::id, bool>; /* whether each is spoilt */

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
    const auto holder = allocations.lower_bound((const char *)memory);
    return holder != allocations.end() &&
           (uintptr_t)memory + bytes <= (uintptr_t)holder->first + holder->second;
}

bool shim_may_block()
{
    const lock held(mutex);
    const auto capture = captures.find(std::this_thread::get_id());
    if (capture != captures.end())
        capture->second = true;
    return capture == captures.end();
}

cudaError_t shim_launch(const cudaLaunchConfig_t *config, const void *kernel,
                        void (*body)(const void *), const void *closure, size_t size)
{
    const lock held(mutex);
    if (!fits(*config))
        return cudaErrorInvalidConfiguration;
    if (config->dynamicSmemBytes > shared_limits.try_emplace(kernel, PLAIN_SHARED).first->second ||
        size > MOST_PARAMETER_BYTES)
        return cudaErrorInvalidValue;
    const char *bytes = (const char *)closure;
    shim_queue(config->stream, [shape = *config, body, copy = std::vector(bytes, bytes + size)] {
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
                                 "operation not permitted when stream is capturing",
                                 "operation failed due to a previous error during capture",
                                 "driver version is insufficient"};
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
    *properties = {"host shim", PROCESSORS, MOST_SHARED};
    return cudaSuccess;
}

/* The true size is unknown here. This leaves room for the block sums. */
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *)
{
    attributes->sharedSizeBytes = 256;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute, int value)
{
    const lock held(mutex);
    if ((size_t)value > MOST_SHARED)
        return cudaErrorInvalidValue;
    shared_limits[kernel] = value;
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    *available = *total = MEMORY_BYTES;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    const lock held(mutex);
    if (!shim_may_block())
        return cudaErrorStreamCaptureUnsupported;
    if (bytes > MEMORY_BYTES || posix_memalign(memory, ALIGNMENT, bytes) != 0)
        return cudaErrorMemoryAllocation;
    memset(*memory, 0xff, bytes);
    ASAN_POISON_MEMORY_REGION(*memory, bytes);
    allocations[(const char *)*memory] = bytes;
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory)
{
    const lock held(mutex);
    if (!shim_may_block())
        return cudaErrorStreamCaptureUnsupported;
    allocations.erase((const char *)memory);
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
    const bool upward = direction == cudaMemcpyHostToDevice;
    if (!shim_may_block())
        return cudaErrorStreamCaptureUnsupported;
    if (shim_on_device(to, bytes) != upward || shim_on_device(from, bytes) == upward)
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
    return shim_may_block() ? cudaSuccess : cudaErrorStreamCaptureUnsupported;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode)
{
    const lock held(mutex);
    if (!shim_may_block())
        return cudaErrorStreamCaptureUnsupported;
    captures[std::this_thread::get_id()] = false;
    stream->capture = new shim_graph;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    const lock held(mutex);
    const auto capture = captures.extract(std::this_thread::get_id());
    const bool whole = capture && !capture.mapped();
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
    if (!shim_may_block())
        return cudaErrorStreamCaptureUnsupported;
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

/* The CUDA back end: memory, a stream for each open device, and graphs. */
#include "cuda/libraries.h"

#include <stdio.h>
#include <stdlib.h>

extern bl_kernel *const bl_kernels_cuda_32[], *const bl_kernels_cuda_64[];

void bl_cuda_fail(bl_device *device, const char *doing, const char *cause)
{
    bl_error *fault = &bl_cuda(device)->fault;
    if (fault->status != BL_OK)
        return;
    fault->status = BL_ERR_DEVICE;
    snprintf(fault->message, sizeof fault->message, "the GPU failed while %s: %s", doing, cause);
}

bool bl_cuda_check(bl_device *device, cudaError_t result, const char *doing)
{
    if (result != cudaSuccess)
        bl_cuda_fail(device, doing, cudaGetErrorString(result));
    return bl_cuda_sound(device);
}

static bl_status report(const bl_device *device, bl_error *err)
{
    const bl_error *fault = &bl_cuda(device)->fault;
    if (fault->status != BL_OK && err)
        *err = *fault;
    return fault->status;
}

/* The current GPU belongs to the thread, which may serve other plans between two calls. */
static void select_gpu(bl_device *device)
{
    bl_cuda_check(device, cudaSetDevice(bl_cuda(device)->ordinal), "being selected");
}

/* The limit belongs to the kernel, which all threads share, so it is only ever set to the most. */
static bool allow_shared(bl_device *device, const void *kernel)
{
    const char *doing = "reserving shared memory";
    cudaFuncAttributes attributes = {};
    if (!bl_cuda_check(device, cudaFuncGetAttributes(&attributes, kernel), doing))
        return false;
    const int most = (int)(bl_cuda(device)->shared_limit - attributes.sharedSizeBytes);
    return bl_cuda_check(
        device, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        doing);
}

bool bl_cuda_configure(bl_device *device, const void *kernel, bl_grid grid, int threads,
                       size_t shared_bytes, cudaLaunchConfig_t *config)
{
    if (grid.x > INT32_MAX || grid.y > UINT16_MAX)
        bl_cuda_fail(device, "launching a kernel", "the job needs more blocks than a grid holds");
    if (grid.x <= 0 || grid.y <= 0 || !bl_cuda_sound(device))
        return false;
    config->gridDim = dim3((unsigned)grid.x, (unsigned)grid.y);
    config->blockDim = dim3((unsigned)threads);
    config->dynamicSmemBytes = shared_bytes;
    config->stream = bl_cuda(device)->stream;
    return shared_bytes == 0 || allow_shared(device, kernel);
}

static void start(bl_device *device)
{
    const char *doing = "starting";
    bl_cuda_state *state = bl_cuda(device);
    int count = 0;
    if (!bl_cuda_check(device, cudaGetDeviceCount(&count), doing))
        return;
    state->ordinal = device->ordinal % count;
    select_gpu(device);
    cudaDeviceProp properties = {};
    if (!bl_cuda_check(device, cudaGetDeviceProperties(&properties, state->ordinal), doing))
        return;
    state->processors = properties.multiProcessorCount;
    state->shared_limit = properties.sharedMemPerBlockOptin;
    snprintf(device->name, sizeof device->name, "cuda (%.100s)", properties.name);
    bl_cuda_check(device, cudaStreamCreateWithFlags(&state->stream, cudaStreamNonBlocking), doing);
}

static bl_status cuda_open(bl_device *device, bl_error *err)
{
    device->state = calloc(1, sizeof(bl_cuda_state));
    if (!device->state) {
        if (err)
            *err = bl_error{BL_ERR_MEMORY, "no memory to start a run"};
        return BL_ERR_MEMORY;
    }
    device->kernels = device->precision == BL_DOUBLE ? bl_kernels_cuda_64 : bl_kernels_cuda_32;
    start(device);
    const bl_status status = report(device, err);
    if (status != BL_OK)
        free(device->state);
    return status;
}

static void cuda_close(bl_device *device)
{
    select_gpu(device);
    bl_cuda_close_libraries(device);
    cudaStreamDestroy(bl_cuda(device)->stream);
    free(device->state);
}

static double cuda_free_bytes(bl_device *device)
{
    size_t available = 0, total = 0;
    select_gpu(device);
    bl_cuda_check(device, cudaMemGetInfo(&available, &total), "counting its memory");
    return (double)available;
}

static void *cuda_alloc(bl_device *device, size_t bytes)
{
    void *memory = NULL;
    select_gpu(device);
    if (cudaMalloc(&memory, bytes) != cudaSuccess) {
        cudaGetLastError(); /* or a library would take it for its own */
        return NULL;
    }
    bl_cuda_check(device, cudaMemsetAsync(memory, 0, bytes, bl_cuda(device)->stream),
                  "clearing memory");
    return memory;
}

static void cuda_release(bl_device *device, void *memory, size_t)
{
    select_gpu(device);
    cudaFree(memory);
}

static bl_status cuda_wait(bl_device *device, bl_error *err)
{
    select_gpu(device);
    bl_cuda_check(device, cudaStreamSynchronize(bl_cuda(device)->stream), "computing");
    return report(device, err);
}

template <cudaMemcpyKind direction>
static bl_status cuda_copy(bl_device *device, void *to, const void *from, size_t bytes,
                           bl_error *err)
{
    select_gpu(device);
    bl_cuda_check(device, cudaMemcpyAsync(to, from, bytes, direction, bl_cuda(device)->stream),
                  "computing or copying");
    return cuda_wait(device, err);
}

static void cuda_leave(bl_device *)
{
}

/* Thread-local, so that other threads may allocate and wait meanwhile. */
static bl_status cuda_begin_graph(bl_device *device, bl_error *err)
{
    if (bl_cuda_sound(device))
        bl_cuda_check(
            device,
            cudaStreamBeginCapture(bl_cuda(device)->stream, cudaStreamCaptureModeThreadLocal),
            "recording a graph");
    return report(device, err);
}

static bl_status cuda_end_graph(bl_device *device, void **graph, bl_error *err)
{
    cudaGraph_t captured = NULL;
    cudaGraphExec_t ready = NULL;
    if (bl_cuda_check(device, cudaStreamEndCapture(bl_cuda(device)->stream, &captured),
                      "recording a graph"))
        bl_cuda_check(device, cudaGraphInstantiate(&ready, captured, 0), "preparing a graph");
    if (captured)
        cudaGraphDestroy(captured);
    *graph = ready;
    return report(device, err);
}

static void cuda_replay_graph(bl_device *device, void *graph)
{
    bl_cuda_check(device, cudaGraphLaunch((cudaGraphExec_t)graph, bl_cuda(device)->stream),
                  "replaying a graph");
}

static void cuda_drop_graph(bl_device *device, void *graph)
{
    select_gpu(device);
    cudaGraphExecDestroy((cudaGraphExec_t)graph);
}

static const char *find_obstacle(void)
{
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorInsufficientDriver)
        return "the NVIDIA driver is older than the CUDA toolkit that this was built with";
    return result == cudaSuccess ? NULL : cudaGetErrorString(result);
}

/* The module's one export. */
extern "C" BL_API const bl_backend *bl_cuda_entry(const char **obstacle)
{
    static const bl_backend backend = {
        .abi = BL_BACKEND_ABI,
        .open = cuda_open,
        .close = cuda_close,
        .free_bytes = cuda_free_bytes,
        .alloc = cuda_alloc,
        .release = cuda_release,
        .upload = cuda_copy<cudaMemcpyHostToDevice>,
        .download = cuda_copy<cudaMemcpyDeviceToHost>,
        .enter = select_gpu,
        .leave = cuda_leave,
        .wait = cuda_wait,
        .begin_graph = cuda_begin_graph,
        .end_graph = cuda_end_graph,
        .replay_graph = cuda_replay_graph,
        .drop_graph = cuda_drop_graph,
    };
    *obstacle = find_obstacle();
    return &backend;
}

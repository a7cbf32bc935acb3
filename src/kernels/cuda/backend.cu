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

void bl_cuda_clear(bl_device *device, void *memory, size_t bytes)
{
    if (bytes > 0)
        bl_cuda_check(device, cudaMemsetAsync(memory, 0, bytes, bl_cuda(device)->stream),
                      "clearing memory");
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

bool bl_cuda_configure(bl_device *device, bl_grid grid, int threads, size_t shared_bytes,
                       cudaLaunchConfig_t *config)
{
    if (grid.x > INT32_MAX || grid.y > UINT16_MAX)
        bl_cuda_fail(device, "launching a kernel", "the job needs more blocks than a grid holds");
    config->gridDim = dim3((unsigned)grid.x, (unsigned)grid.y);
    config->blockDim = dim3((unsigned)threads);
    config->dynamicSmemBytes = shared_bytes;
    config->stream = bl_cuda(device)->stream;
    return grid.x > 0 && grid.y > 0 && bl_cuda_sound(device);
}

static bl_status cuda_wait(bl_device *device, bl_error *err)
{
    select_gpu(device);
    bl_cuda_check(device, cudaStreamSynchronize(bl_cuda(device)->stream), "computing");
    return report(device, err);
}

static __global__ void do_nothing()
{
}

/* Kernels are loaded on first use, so only a launch shows whether this GPU can run them. */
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
    cudaLaunchConfig_t config = {};
    if (bl_cuda_check(device, cudaGetDeviceProperties(&properties, state->ordinal), doing) &&
        bl_cuda_check(device, cudaStreamCreateWithFlags(&state->stream, cudaStreamNonBlocking),
                      doing) &&
        bl_cuda_configure(device, 1, 32, 0, &config) &&
        bl_cuda_check(device, cudaLaunchKernelEx(&config, do_nothing), doing))
        cuda_wait(device, NULL);
    snprintf(device->name, sizeof device->name, "cuda (%.100s)", properties.name);
}

static void cuda_close(bl_device *device)
{
    select_gpu(device);
    bl_cuda_close_libraries(device);
    if (bl_cuda(device)->stream)
        cudaStreamDestroy(bl_cuda(device)->stream);
    free(device->state);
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
        cuda_close(device);
    return status;
}

/* Leaves room for what comes with the first step: kernels, graphs and the libraries' workspaces. */
static double cuda_free_bytes(bl_device *device)
{
    const size_t reserve = (size_t)256 << 20;
    size_t available = 0, total = 0;
    select_gpu(device);
    bl_cuda_check(device, cudaMemGetInfo(&available, &total), "counting its memory");
    return available > reserve ? (double)(available - reserve) : 0;
}

static void *cuda_alloc(bl_device *device, size_t bytes)
{
    void *memory = NULL;
    select_gpu(device);
    if (cudaMalloc(&memory, bytes) != cudaSuccess) {
        cudaGetLastError(); /* or a library would take it for its own */
        return NULL;
    }
    bl_cuda_clear(device, memory, bytes);
    return memory;
}

static void cuda_release(bl_device *device, void *memory, size_t)
{
    select_gpu(device);
    cudaFree(memory);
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

/* A thread that waits for the whole GPU, as closing cuBLAS does, spoils every capture on it.
 * Nothing has run, so the failure is forgotten; a real one comes back when the kernels are
 * launched. */
static bl_status cuda_end_graph(bl_device *device, void **graph, bl_error *)
{
    bl_cuda_state *state = bl_cuda(device);
    cudaGraph_t captured = NULL;
    cudaGraphExec_t ready = NULL;
    const bool made = cudaStreamEndCapture(state->stream, &captured) == cudaSuccess &&
                      bl_cuda_sound(device) &&
                      cudaGraphInstantiate(&ready, captured, 0) == cudaSuccess;
    if (captured)
        cudaGraphDestroy(captured);
    *graph = made ? ready : NULL;
    state->fault.status = BL_OK;
    return BL_OK;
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

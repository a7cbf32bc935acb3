/* The launch header and the library calls, and that the shim notices what a GPU would punish. */
#include "cuda/launch.h"
#include "cuda/libraries.h"

extern "C" {
#include "plan/cuda_module.h"
}

#include <criterion/criterion.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>

enum { THREADS = 96 };

static bl_device gpu;

static void open_gpu()
{
    cr_assert_eq(bl_cuda_backend(&gpu.backend, NULL), BL_OK);
    gpu.precision = BL_DOUBLE;
    cr_assert_eq(gpu.backend->open(&gpu, NULL), BL_OK);
}

static void close_gpu()
{
    gpu.backend->close(&gpu);
}

TestSuite(device_shim, .init = open_gpu, .fini = close_gpu);

/* An array on the device, and its copy on the host. */
template <typename T, int N> struct mirrored {
    T values[N];
    T *device = upload();

    T *upload()
    {
        T *memory = (T *)gpu.backend->alloc(&gpu, sizeof values);
        gpu.backend->upload(&gpu, memory, values, sizeof values, NULL);
        return memory;
    }
    const T *read()
    {
        bl_error err = {};
        cr_assert_eq(gpu.backend->download(&gpu, values, device, sizeof values, &err), BL_OK, "%s",
                     err.message);
        return values;
    }
    ~mirrored()
    {
        gpu.backend->release(&gpu, device, sizeof values);
    }
};

static void expect_fault(const char *cause)
{
    bl_error err = {};
    cr_expect_eq(gpu.backend->wait(&gpu, &err), BL_ERR_DEVICE);
    cr_expect(strstr(err.message, cause), "%s", err.message);
}

/* Reverses the thread numbers through shared memory, dynamic or static. */
static __global__ void reverse(double *out, bool dynamic, bool waits)
{
    __shared__ double fixed[THREADS];
    double *shared = dynamic ? (double *)bl_dynamic_shared() : fixed;
    shared[threadIdx.x] = threadIdx.x;
    if (waits)
        __syncthreads();
    const double sum = bl_block_sum(shared[THREADS - 1 - threadIdx.x] * threadIdx.x);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

static const double REVERSED_SUM = THREADS * (THREADS - 1) * (THREADS - 2) / 6.0;

Test(device_shim, blocks_have_their_own_shared_memory_of_up_to_48_kb)
{
    for (int dynamic = 0; dynamic < 2; dynamic++) {
        mirrored<double, 2> out = {};
        bl_launch(&gpu, reverse, 2, THREADS, 1024, out.device, dynamic, true);
        cr_expect(out.read()[0] == REVERSED_SUM && out.read()[1] == REVERSED_SUM);
    }
    bl_launch(&gpu, reverse, 1, THREADS, 49 << 10, nullptr, true, true);
    expect_fault("invalid argument");
}

#ifdef __SANITIZE_THREAD__
Test(device_shim, a_missing_barrier_aborts, .signal = SIGABRT)
{
    const mirrored<double, 1> out = {};
    fclose(stderr);
    bl_launch(&gpu, reverse, 1, THREADS, 0, out.device, false, false);
}

static __global__ void shift(double *values)
{
    if (threadIdx.x == 0)
        values[blockIdx.x] = values[blockIdx.x + 1];
}

Test(device_shim, a_race_between_blocks_aborts, .signal = SIGABRT)
{
    const mirrored<double, 3> values = {};
    fclose(stderr);
    bl_launch(&gpu, shift, 2, THREADS, 0, values.device);
}

Test(device_shim, an_overrun_aborts, .signal = SIGABRT)
{
    const mirrored<double, 1> values = {};
    fclose(stderr);
    bl_launch(&gpu, shift, 1, THREADS, 0, values.device);
}

Test(device_shim, a_host_pointer_aborts, .signal = SIGABRT)
{
    double values[2] = {};
    fclose(stderr);
    bl_launch(&gpu, shift, 1, THREADS, 0, &values[0]);
}
#else
Test(device_shim, shared_memory_read_too_early_is_nan)
{
    mirrored<double, 1> out = {};
    for (int dynamic = 0; dynamic < 2; dynamic++) {
        bl_launch(&gpu, reverse, 1, THREADS, 1024, out.device, dynamic, false);
        cr_expect(isnan(*out.read()));
    }
}
#endif

static __global__ void diverge(bool at_barrier)
{
    if (threadIdx.x % 2 && at_barrier)
        return;
    if (threadIdx.x % 2)
        bl_warp_sum(1.0);
    __syncthreads();
}

Test(device_shim, a_grid_too_large_is_the_fault_that_lasts)
{
    bl_launch(&gpu, diverge, {1, 65536}, THREADS, 0, true);
    bl_launch(&gpu, diverge, 1, 2048, 0, true);
    expect_fault("more blocks than a grid holds");
}

Test(device_shim, a_divergent_barrier_aborts, .signal = SIGABRT)
{
    fclose(stderr);
    bl_launch(&gpu, diverge, 1, THREADS, 0, true);
}

Test(device_shim, a_divergent_shuffle_aborts, .signal = SIGABRT)
{
    fclose(stderr);
    bl_launch(&gpu, diverge, 1, THREADS, 0, false);
}

Test(device_shim, allocating_in_a_capture_aborts, .signal = SIGABRT)
{
    fclose(stderr);
    gpu.backend->begin_graph(&gpu, NULL);
    gpu.backend->alloc(&gpu, 8);
}

#ifdef __SANITIZE_ADDRESS__
Test(device_shim, the_host_may_not_touch_device_memory)
{
    const mirrored<double, 1> array = {};
    cr_expect(__asan_address_is_poisoned(array.device));
}
#endif

/* (1 0 2; 0 3 4) (1 2; 3 4; 5 6), with the factors and the result in either order. */
static const double PRODUCT[2][4] = {{11, 29, 14, 36}, {11, 14, 29, 36}};

Test(device_shim, dense_products_take_any_order)
{
    mirrored<double, 6> a[] = {{{1, 0, 0, 3, 2, 4}}, {{1, 0, 2, 0, 3, 4}}};
    mirrored<double, 6> b[] = {{{1, 3, 5, 2, 4, 6}}, {{1, 2, 3, 4, 5, 6}}};
    for (int orders = 0; orders < 8; orders++) {
        const bool a_rows = orders & 1, b_rows = orders & 2, out_rows = orders & 4;
        mirrored<double, 8> out = {};
        bl_cuda_gemm(&gpu, {out.device, 2, 2, out_rows, 2, 4},
                     {a[a_rows].device, 2, 3, a_rows, a_rows ? 3 : 2, 0},
                     {b[b_rows].device, 3, 2, b_rows, b_rows ? 2 : 3, 0}, 2);
        cr_expect_arr_eq(out.read(), PRODUCT[out_rows], sizeof *PRODUCT);
        cr_expect_arr_eq(out.read() + 4, PRODUCT[out_rows], sizeof *PRODUCT);
    }
}

Test(device_shim, sparse_products_take_sorted_entries)
{
    mirrored<int32_t, 4> rows = {{0, 0, 1, 1}}, columns = {{0, 2, 1, 2}};
    mirrored<double, 4> values = {{1, 2, 3, 4}}, out = {};
    mirrored<double, 6> b = {{1, 2, 3, 4, 5, 6}};
    bl_cuda_spmm(&gpu, {out.device, 2, 2, true, 2, 0},
                 {2, 3, 4, rows.device, columns.device, values.device},
                 {b.device, 3, 2, true, 2, 0});
    cr_expect_arr_eq(out.read(), PRODUCT[true], sizeof *PRODUCT);
}

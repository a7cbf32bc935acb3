#include "cuda/libraries.h"

#include <cublas_v2.h>
#include <cusparse.h>
#include <stdlib.h>

/* Without a workspace of its own, cuBLAS would allocate inside graphs. This is Hopper's size. */
static const size_t BLAS_WORKSPACE_BYTES = (size_t)32 << 20;

/* Outgrown workspaces are kept, since graphs hold their addresses. */
struct workspace {
    void *memory;
    size_t bytes;
    workspace *outgrown;
};

struct bl_cuda_libraries {
    cublasHandle_t blas;
    cusparseHandle_t sparse;
    workspace *blas_space, *sparse_space, *column_space, *value_space;
};

static const char *const MULTIPLYING = "multiplying matrices";

static bool check(bl_device *device, cublasStatus_t result)
{
    if (result != CUBLAS_STATUS_SUCCESS)
        bl_cuda_fail(device, MULTIPLYING, cublasGetStatusString(result));
    return bl_cuda_sound(device);
}

static bool check(bl_device *device, cusparseStatus_t result)
{
    if (result != CUSPARSE_STATUS_SUCCESS)
        bl_cuda_fail(device, MULTIPLYING, cusparseGetErrorString(result));
    return bl_cuda_sound(device);
}

template <typename T> static T *new_zeroed(bl_device *device)
{
    T *item = (T *)calloc(1, sizeof(T));
    if (!item)
        bl_cuda_fail(device, MULTIPLYING, "the host has no memory");
    return item;
}

static bool reserve(bl_device *device, workspace **space, size_t bytes)
{
    if (*space && (*space)->bytes >= bytes)
        return true;
    workspace *larger = new_zeroed<workspace>(device);
    if (!larger)
        return false;
    *larger = {NULL, bytes, *space};
    *space = larger;
    return bl_cuda_check(device, cudaMalloc(&larger->memory, bytes), MULTIPLYING);
}

static void release(workspace *space)
{
    while (space) {
        workspace *outgrown = space->outgrown;
        cudaFree(space->memory);
        free(space);
        space = outgrown;
    }
}

/* NULL after a fault. */
static bl_cuda_libraries *libraries_of(bl_device *device)
{
    bl_cuda_state *state = bl_cuda(device);
    if (!state->libraries)
        state->libraries = new_zeroed<bl_cuda_libraries>(device);
    return bl_cuda_sound(device) ? state->libraries : NULL;
}

void bl_cuda_close_libraries(bl_device *device)
{
    bl_cuda_libraries *own = bl_cuda(device)->libraries;
    if (!own)
        return;
    if (own->blas)
        cublasDestroy(own->blas);
    if (own->sparse)
        cusparseDestroy(own->sparse);
    release(own->blas_space);
    release(own->sparse_space);
    release(own->column_space);
    release(own->value_space);
    free(own);
}

/* With the factors 1 and 0, which the libraries read in the type of the matrices. */
struct real_type {
    cudaDataType type;
    cublasComputeType_t compute;
    const void *one, *zero;
    size_t size;
};

static real_type real_type_of(const bl_device *device)
{
    static const float floats[] = {1, 0};
    static const double doubles[] = {1, 0};
    if (device->precision == BL_DOUBLE)
        return {CUDA_R_64F, CUBLAS_COMPUTE_64F, doubles, doubles + 1, sizeof(double)};
    return {CUDA_R_32F, CUBLAS_COMPUTE_32F, floats, floats + 1, sizeof(float)};
}

/* Setting the stream discards the workspace, so it comes first. */
static bool start_blas(bl_device *device, bl_cuda_libraries *own)
{
    return check(device, cublasCreate(&own->blas)) &&
           check(device, cublasSetStream(own->blas, bl_cuda(device)->stream)) &&
           reserve(device, &own->blas_space, BLAS_WORKSPACE_BYTES) &&
           check(device,
                 cublasSetWorkspace(own->blas, own->blas_space->memory, BLAS_WORKSPACE_BYTES));
}

void bl_cuda_gemm(bl_device *device, bl_cuda_matrix out, bl_cuda_matrix a, bl_cuda_matrix b,
                  int64_t batch)
{
    bl_cuda_libraries *own = libraries_of(device);
    if (!own || (!own->blas && !start_blas(device, own)))
        return;
    /* cuBLAS writes by columns, so a row-major product is taken as out^T = b^T a^T. */
    const bl_cuda_matrix left = out.row_major ? bl_transposed(b) : a;
    const bl_cuda_matrix right = out.row_major ? bl_transposed(a) : b;
    const real_type real = real_type_of(device);
    check(device, cublasGemmStridedBatchedEx(
                      own->blas, left.row_major ? CUBLAS_OP_T : CUBLAS_OP_N,
                      right.row_major ? CUBLAS_OP_T : CUBLAS_OP_N, (int)left.rows,
                      (int)right.columns, (int)left.columns, real.one, left.data, real.type,
                      (int)left.pitch, left.batch_stride, right.data, real.type, (int)right.pitch,
                      right.batch_stride, real.zero, out.data, real.type, (int)out.pitch,
                      out.batch_stride, (int)batch, real.compute, CUBLAS_GEMM_DEFAULT));
}

static bool start_sparse(bl_device *device, bl_cuda_libraries *own)
{
    return check(device, cusparseCreate(&own->sparse)) &&
           check(device, cusparseSetStream(own->sparse, bl_cuda(device)->stream));
}

static bool describe(bl_device *device, bl_cuda_matrix m, cusparseDnMatDescr_t *out)
{
    return check(device, cusparseCreateDnMat(
                             out, m.rows, m.columns, m.pitch, m.data, real_type_of(device).type,
                             m.row_major ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
}

static bool describe(bl_device *device, bl_cuda_sparse m, cusparseConstSpMatDescr_t *out)
{
    const cusparseIndexType_t index = CUSPARSE_INDEX_32I;
    const cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
    const cudaDataType type = real_type_of(device).type;
    return check(device, m.compressed
                             ? cusparseCreateConstCsr(out, m.rows, m.columns, m.entries, m.row,
                                                      m.column, m.values, index, index, base, type)
                             : cusparseCreateConstCoo(out, m.rows, m.columns, m.entries, m.row,
                                                      m.column, m.values, index, base, type));
}

/* cuSPARSE 12 is known to fail on arrays that are not aligned to 16 bytes, so those are copied. */
static const void *aligned(bl_device *device, workspace **space, const void *array, size_t bytes)
{
    if ((uintptr_t)array % 16 == 0 || !reserve(device, space, bytes))
        return array;
    bl_cuda_check(device,
                  cudaMemcpyAsync((*space)->memory, array, bytes, cudaMemcpyDeviceToDevice,
                                  bl_cuda(device)->stream),
                  MULTIPLYING);
    return (*space)->memory;
}

static const cusparseOperation_t PLAIN = CUSPARSE_OPERATION_NON_TRANSPOSE;

static void multiply_matrix(bl_device *device, bl_cuda_matrix out, cusparseConstSpMatDescr_t left,
                            bl_cuda_matrix b, cusparseSpMMAlg_t algorithm)
{
    bl_cuda_libraries *own = bl_cuda(device)->libraries;
    const real_type real = real_type_of(device);
    cusparseDnMatDescr_t right = NULL, product = NULL;
    size_t bytes = 0;
    if (describe(device, b, &right) && describe(device, out, &product) &&
        check(device, cusparseSpMM_bufferSize(own->sparse, PLAIN, PLAIN, real.one, left, right,
                                              real.zero, product, real.type, algorithm, &bytes)) &&
        reserve(device, &own->sparse_space, bytes))
        check(device, cusparseSpMM(own->sparse, PLAIN, PLAIN, real.one, left, right, real.zero,
                                   product, real.type, algorithm, own->sparse_space->memory));
    if (right)
        cusparseDestroyDnMat(right);
    if (product)
        cusparseDestroyDnMat(product);
}

static void multiply_vector(bl_device *device, bl_cuda_matrix out, cusparseConstSpMatDescr_t left,
                            bl_cuda_matrix b)
{
    bl_cuda_libraries *own = bl_cuda(device)->libraries;
    const real_type real = real_type_of(device);
    const cusparseSpMVAlg_t algorithm = CUSPARSE_SPMV_ALG_DEFAULT;
    cusparseDnVecDescr_t right = NULL, product = NULL;
    size_t bytes = 0;
    if (check(device, cusparseCreateDnVec(&right, b.rows, b.data, real.type)) &&
        check(device, cusparseCreateDnVec(&product, out.rows, out.data, real.type)) &&
        check(device, cusparseSpMV_bufferSize(own->sparse, PLAIN, real.one, left, right, real.zero,
                                              product, real.type, algorithm, &bytes)) &&
        reserve(device, &own->sparse_space, bytes))
        check(device, cusparseSpMV(own->sparse, PLAIN, real.one, left, right, real.zero, product,
                                   real.type, algorithm, own->sparse_space->memory));
    if (right)
        cusparseDestroyDnVec(right);
    if (product)
        cusparseDestroyDnVec(product);
}

/* Descriptors live on the host and are cheap, so each call makes its own. */
void bl_cuda_spmm(bl_device *device, bl_cuda_matrix out, bl_cuda_sparse a, bl_cuda_matrix b)
{
    bl_cuda_libraries *own = libraries_of(device);
    if (!own || (!own->sparse && !start_sparse(device, own)))
        return;
    const size_t entries = (size_t)a.entries;
    a.column =
        (const int32_t *)aligned(device, &own->column_space, a.column, entries * sizeof *a.column);
    a.values = aligned(device, &own->value_space, a.values, entries * real_type_of(device).size);
    cusparseConstSpMatDescr_t left = NULL;
    const bool described = describe(device, a, &left);
    if (described && a.compressed && b.pitch == 1 && out.pitch == 1)
        multiply_vector(device, out, left, b);
    else if (described)
        multiply_matrix(device, out, left, b,
                        a.compressed ? CUSPARSE_SPMM_CSR_ALG2 : CUSPARSE_SPMM_COO_ALG2);
    if (left)
        cusparseDestroySpMat(left);
}

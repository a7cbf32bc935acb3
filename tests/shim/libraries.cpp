/* The cuBLAS and cuSPARSE calls of the back end, as plain loops behind the libraries' checks. Only
 * plain products are taken: alpha is 1 and beta is 0. */
#include "shim.h"

#include <cublas_v2.h>
#include <cusparse.h>

#include <algorithm>

struct shim_handle {
    cudaStream_t stream;
    bool has_workspace;
};

struct shim_dense {
    const void *values;
    cudaDataType type;
    int64_t rows, columns, pitch;
    bool row_major;
};

struct shim_sparse {
    int64_t rows, columns, entries;
    const int32_t *row, *column;
    const void *values;
    bool compressed;
};

namespace
{

const char *const STATUS_TEXTS[] = {"success", "invalid value"};

double read(const void *values, cudaDataType type, int64_t place)
{
    return type == CUDA_R_64F ? ((const double *)values)[place] : ((const float *)values)[place];
}

int64_t place_in(const shim_dense &m, int64_t row, int64_t column)
{
    return m.row_major ? row * m.pitch + column : column * m.pitch + row;
}

double read(const shim_dense &m, int64_t row, int64_t column)
{
    return read(m.values, m.type, place_in(m, row, column));
}

/* Sets each entry to entry(row, column). */
template <typename Entry> void fill(const shim_dense &m, Entry entry)
{
    for (int64_t row = 0; row < m.rows; row++)
        for (int64_t column = 0; column < m.columns; column++) {
            if (m.type == CUDA_R_64F)
                ((double *)m.values)[place_in(m, row, column)] = entry(row, column);
            else
                ((float *)m.values)[place_in(m, row, column)] = (float)entry(row, column);
        }
}

size_t real_size(cudaDataType type)
{
    return type == CUDA_R_64F ? sizeof(double) : sizeof(float);
}

bool valid(const shim_dense &m)
{
    if (m.pitch < std::max<int64_t>(m.row_major ? m.columns : m.rows, 1))
        return false;
    return m.rows == 0 || m.columns == 0 ||
           shim_on_device(m.values,
                          (place_in(m, m.rows - 1, m.columns - 1) + 1) * real_size(m.type));
}

bool plain(const void *alpha, const void *beta, cudaDataType type)
{
    return read(alpha, type, 0) == 1 && read(beta, type, 0) == 0;
}

shim_handle *new_handle()
{
    shim_forbid_in_capture();
    return new shim_handle{};
}

cusparseStatus_t describe(cusparseConstSpMatDescr_t *out, shim_sparse m)
{
    *out = new shim_sparse(m);
    for (const void *array : {(const void *)m.row, (const void *)m.column, m.values})
        if ((uintptr_t)array % 16 != 0 || !shim_on_device(array, 1))
            return CUSPARSE_STATUS_INVALID_VALUE;
    return CUSPARSE_STATUS_SUCCESS;
}

} // namespace

const char *cublasGetStatusString(cublasStatus_t status)
{
    return STATUS_TEXTS[status];
}

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = new_handle();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    *handle = {stream, false};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *memory, size_t bytes)
{
    handle->has_workspace = shim_on_device(memory, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_op,
                                          cublasOperation_t b_op, int m, int n, int k,
                                          const void *alpha, const void *a, cudaDataType, int lda,
                                          long long a_stride, const void *b, cudaDataType, int ldb,
                                          long long b_stride, const void *beta, void *c,
                                          cudaDataType type, int ldc, long long c_stride, int batch,
                                          cublasComputeType_t, cublasGemmAlgo_t)
{
    if (!handle->has_workspace || !plain(alpha, beta, type))
        return CUBLAS_STATUS_INVALID_VALUE;
    for (int member = 0; member < batch; member++) {
        const size_t skip = member * real_size(type);
        const shim_dense left = {
            (const char *)a + skip * a_stride, type, m, k, lda, a_op == CUBLAS_OP_T};
        const shim_dense right = {
            (const char *)b + skip * b_stride, type, k, n, ldb, b_op == CUBLAS_OP_T};
        const shim_dense out = {(char *)c + skip * c_stride, type, m, n, ldc, false};
        if (!valid(left) || !valid(right) || !valid(out))
            return CUBLAS_STATUS_INVALID_VALUE;
        shim_queue(handle->stream, [=] {
            fill(out, [&](int64_t row, int64_t column) {
                double sum = 0;
                for (int i = 0; i < k; i++)
                    sum += read(left, row, i) * read(right, i, column);
                return sum;
            });
        });
    }
    return CUBLAS_STATUS_SUCCESS;
}

const char *cusparseGetErrorString(cusparseStatus_t status)
{
    return STATUS_TEXTS[status];
}

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle)
{
    *handle = new_handle();
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle)
{
    delete handle;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t *out, int64_t rows, int64_t columns,
                                     int64_t pitch, void *values, cudaDataType type,
                                     cusparseOrder_t order)
{
    *out = new shim_dense{values, type, rows, columns, pitch, order == CUSPARSE_ORDER_ROW};
    return valid(**out) ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_INVALID_VALUE;
}

cusparseStatus_t cusparseCreateConstCoo(cusparseConstSpMatDescr_t *out, int64_t rows,
                                        int64_t columns, int64_t entries, const void *row,
                                        const void *column, const void *values, cusparseIndexType_t,
                                        cusparseIndexBase_t, cudaDataType)
{
    return describe(
        out, {rows, columns, entries, (const int32_t *)row, (const int32_t *)column, values});
}

cusparseStatus_t cusparseCreateConstCsr(cusparseConstSpMatDescr_t *out, int64_t rows,
                                        int64_t columns, int64_t entries, const void *offsets,
                                        const void *column, const void *values, cusparseIndexType_t,
                                        cusparseIndexType_t, cusparseIndexBase_t, cudaDataType)
{
    return describe(out, {rows, columns, entries, (const int32_t *)offsets, (const int32_t *)column,
                          values, true});
}

cusparseStatus_t cusparseDestroyDnMat(cusparseDnMatDescr_t matrix)
{
    delete matrix;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix)
{
    delete matrix;
    return CUSPARSE_STATUS_SUCCESS;
}

/* It grows with the matrix, as the library's does. */
cusparseStatus_t cusparseSpMM_bufferSize(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                         const void *, cusparseConstSpMatDescr_t a,
                                         cusparseDnMatDescr_t, const void *, cusparseDnMatDescr_t,
                                         cudaDataType, cusparseSpMMAlg_t, size_t *bytes)
{
    *bytes = a->entries + 1;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMM(cusparseHandle_t handle, cusparseOperation_t, cusparseOperation_t,
                              const void *alpha, cusparseConstSpMatDescr_t a,
                              cusparseDnMatDescr_t b, const void *beta, cusparseDnMatDescr_t c,
                              cudaDataType type, cusparseSpMMAlg_t algorithm, void *buffer)
{
    if (a->columns != b->rows || a->rows != c->rows || b->columns != c->columns ||
        b->row_major != c->row_major || (algorithm == CUSPARSE_SPMM_CSR_ALG2) != a->compressed ||
        !plain(alpha, beta, type) || !shim_on_device(buffer, a->entries + 1))
        return CUSPARSE_STATUS_INVALID_VALUE;
    shim_queue(handle->stream, [left = *a, right = *b, out = *c] {
        const auto start = [&](int64_t row) -> int64_t {
            return left.compressed
                       ? left.row[row]
                       : std::lower_bound(left.row, left.row + left.entries, row) - left.row;
        };
        fill(out, [&](int64_t row, int64_t column) {
            double sum = 0 * read(out, row, column); /* a NaN there stays */
            for (int64_t entry = start(row), end = start(row + 1); entry < end; entry++)
                sum += read(left.values, out.type, entry) * read(right, left.column[entry], column);
            return sum;
        });
    });
    return CUSPARSE_STATUS_SUCCESS;
}

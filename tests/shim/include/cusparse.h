/* The part of cuSPARSE that the back end uses. */
#pragma once

#include <cuda_runtime.h>

enum cusparseStatus_t { CUSPARSE_STATUS_SUCCESS, CUSPARSE_STATUS_INVALID_VALUE };
enum cusparseOperation_t { CUSPARSE_OPERATION_NON_TRANSPOSE };
enum cusparseOrder_t { CUSPARSE_ORDER_COL, CUSPARSE_ORDER_ROW };
enum cusparseIndexType_t { CUSPARSE_INDEX_32I };
enum cusparseIndexBase_t { CUSPARSE_INDEX_BASE_ZERO };
enum cusparseSpMMAlg_t { CUSPARSE_SPMM_COO_ALG2, CUSPARSE_SPMM_CSR_ALG2 };
enum cusparseSpMVAlg_t { CUSPARSE_SPMV_ALG_DEFAULT };

typedef struct shim_handle *cusparseHandle_t;
typedef struct shim_dense *cusparseDnMatDescr_t, *cusparseDnVecDescr_t;
typedef const struct shim_sparse *cusparseConstSpMatDescr_t;

const char *cusparseGetErrorString(cusparseStatus_t status);
cusparseStatus_t cusparseCreate(cusparseHandle_t *handle);
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle);
cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream);

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t *out, int64_t rows, int64_t columns,
                                     int64_t pitch, void *values, cudaDataType type,
                                     cusparseOrder_t order);
cusparseStatus_t cusparseCreateConstCoo(cusparseConstSpMatDescr_t *out, int64_t rows,
                                        int64_t columns, int64_t entries, const void *row,
                                        const void *column, const void *values, cusparseIndexType_t,
                                        cusparseIndexBase_t, cudaDataType);
cusparseStatus_t cusparseCreateConstCsr(cusparseConstSpMatDescr_t *out, int64_t rows,
                                        int64_t columns, int64_t entries, const void *offsets,
                                        const void *column, const void *values, cusparseIndexType_t,
                                        cusparseIndexType_t, cusparseIndexBase_t, cudaDataType);
cusparseStatus_t cusparseDestroyDnMat(cusparseDnMatDescr_t matrix);
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix);

cusparseStatus_t cusparseSpMM_bufferSize(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                         const void *, cusparseConstSpMatDescr_t a,
                                         cusparseDnMatDescr_t, const void *, cusparseDnMatDescr_t,
                                         cudaDataType, cusparseSpMMAlg_t, size_t *bytes);
cusparseStatus_t cusparseSpMM(cusparseHandle_t handle, cusparseOperation_t, cusparseOperation_t,
                              const void *alpha, cusparseConstSpMatDescr_t a,
                              cusparseDnMatDescr_t b, const void *beta, cusparseDnMatDescr_t c,
                              cudaDataType type, cusparseSpMMAlg_t algorithm, void *buffer);

/* A vector is a matrix of one column. */
#define cusparseCreateDnVec(out, size, values, type) \
    cusparseCreateDnMat(out, size, 1, 1, values, type, CUSPARSE_ORDER_ROW)
#define cusparseDestroyDnVec cusparseDestroyDnMat
#define cusparseSpMV_bufferSize(handle, op, alpha, a, x, beta, y, type, algorithm, bytes) \
    cusparseSpMM_bufferSize(handle, op, op, alpha, a, x, beta, y, type, {}, bytes)
#define cusparseSpMV(handle, op, alpha, a, x, beta, y, type, algorithm, buffer) \
    ((void)(algorithm),                                                         \
     cusparseSpMM(handle, op, op, alpha, a, x, beta, y, type, CUSPARSE_SPMM_CSR_ALG2, buffer))

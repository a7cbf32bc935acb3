#include "core/lapack.h"

#include "core/pool.h"

#include <cblas.h>
#include <omp.h>
#include <stdbool.h>
#include <string.h>

/* NOLINTBEGIN(readability-identifier-naming): OpenBLAS exports these, but ships no header */
void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info);
void dgetrs_(const char *trans, const int *n, const int *count, const double *a, const int *lda,
             const int *pivots, double *b, const int *ldb, int *info, size_t trans_length);
void dsyev_(const char *job, const char *half, const int *n, double *a, const int *lda,
            double *values, double *work, const int *work_length, int *info, size_t job_length,
            size_t half_length);
/* NOLINTEND(readability-identifier-naming) */

/* OpenBLAS rounds differently on each thread count. Its OpenMP build shares ours, so the caller
 * restores that with the value returned. */
static int use_one_thread(void)
{
    const int threads = omp_get_max_threads();
    openblas_set_num_threads(1);
    return threads;
}

static double *copy_matrix(bl_pool *pool, int64_t n, const double *matrix)
{
    double *copy = BL_NEW(pool, double, n *n);
    return copy ? memcpy(copy, matrix, (size_t)(n * n) * sizeof *copy) : NULL;
}

bl_status bl_solve_linear(int64_t n, const double *matrix, int64_t count, double *sides,
                          bl_error *err)
{
    bl_pool pool = {0};
    double *factors = copy_matrix(&pool, n, matrix);
    int *pivots = BL_NEW(&pool, int, n);
    const int size = (int)n, columns = (int)count;
    int info = 0;
    if (factors && pivots) {
        const int threads = use_one_thread();
        dgetrf_(&size, &size, factors, &size, pivots, &info);
        if (info == 0) /* LAPACK is column-major, so it has factored the transpose */
            dgetrs_("T", &size, &columns, factors, &size, pivots, sides, &size, &info, 1);
        omp_set_num_threads(threads);
    }
    bl_pool_clear(&pool);
    if (pool.refused_bytes > 0)
        return bl_pool_fail(&pool, "a dense solve", err);
    return info == 0 ? BL_OK
                     : bl_fail(err, BL_ERR_NUMERIC, "a %d x %d matrix is singular", size, size);
}

bl_status bl_symmetric_eigenvalues(int64_t n, const double *matrix, double *values, bl_error *err)
{
    bl_pool pool = {0};
    const int size = (int)n, work_length = 66 * size;
    double *copy = copy_matrix(&pool, n, matrix);
    double *work = BL_NEW(&pool, double, work_length);
    int info = 0;
    if (copy && work) {
        const int threads = use_one_thread();
        dsyev_("N", "U", &size, copy, &size, values, work, &work_length, &info, 1, 1);
        omp_set_num_threads(threads);
    }
    bl_pool_clear(&pool);
    if (pool.refused_bytes > 0)
        return bl_pool_fail(&pool, "an eigenvalue problem", err);
    return info == 0 ? BL_OK : bl_fail(err, BL_ERR_NUMERIC, "the eigenvalues did not converge");
}

bl_status bl_gram_eigenvalues(int64_t rows, int64_t columns, int64_t pitch, const double *matrix,
                              double *values, bl_error *err)
{
    const bool tall = rows > columns;
    const int n = (int)(tall ? columns : rows), terms = (int)(tall ? rows : columns);
    bl_pool pool = {0};
    double *gram = BL_NEW(&pool, double, (int64_t)n *n);
    if (!gram)
        return bl_pool_fail(&pool, "an eigenvalue problem", err);
    const int threads = use_one_thread();
    cblas_dsyrk(CblasRowMajor, CblasLower, tall ? CblasTrans : CblasNoTrans, n, terms, 1, matrix,
                (int)pitch, 0, gram, n);
    omp_set_num_threads(threads);
    const bl_status status = bl_symmetric_eigenvalues(n, gram, values, err);
    bl_pool_clear(&pool);
    return status;
}

#include "tuning/evidence.h"

#include "core/lapack.h"

#include <math.h>

enum { FEWEST_FEATURES = 8, LARGEST_SIDE = 2000, SHIFTS = 80 };
#define SHIFT_STEP 0.125
#define FOLDS_ERROR \
    2.5 /* how far off the log of the folds' penalty may be, as a standard deviation */

bool bl_needs_evidence(const bl_design *design)
{
    const int64_t rows = design->rows.rows, features = design->rows.features - 1;
    return design->loss == BL_LOSS_SQUARED && features >= FEWEST_FEATURES && rows < 3 * features &&
           2 * features < 3 * rows && bl_min_int(rows, features) <= LARGEST_SIDE;
}

/* The rows at a penalty of 1, with their targets in the intercept's place, and centred. */
static void fill_matrix(const bl_dataset *data, const double *log_penalties, double *matrix)
{
    const int64_t width = data->features;
    for (int64_t i = 0; i < data->rows; i++) {
        if (data->make_row)
            data->make_row(data, i, matrix + i * width);
        else
            BL_FOR_ENTRIES(data, i, matrix[i * width + j] = value);
        matrix[(i + 1) * width - 1] = data->targets[i];
    }
    for (int64_t j = 0; j < width; j++) {
        const double scale = j + 1 < width ? exp(-log_penalties[j] / 2) : 1;
        double mean = 0;
        for (int64_t i = 0; i < data->rows; i++)
            mean += matrix[i * width + j] / (double)data->rows;
        for (int64_t i = 0; i < data->rows; i++)
            matrix[i * width + j] = (matrix[i * width + j] - mean) * scale;
    }
}

/* Of I + K / penalty, from the eigenvalues of K. */
static double log_determinant(int64_t count, const double *eigenvalues, double penalty)
{
    double sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += log1p(fmax(eigenvalues[k], 0) / penalty);
    return sum;
}

/* The posterior mean of the shift. With K = X X', the fit's cost y' (I + K / penalty)^-1 y follows
 * from the determinants for K and for K + y y', so that no eigenvectors are needed. */
static double mean_shift(int64_t rows, int64_t count, const double *plain, const double *joint)
{
    double scores[2 * SHIFTS + 1], best = -INFINITY, total = 0, moment = 0;
    for (int k = 0; k <= 2 * SHIFTS; k++) {
        const double shift = (k - SHIFTS) * SHIFT_STEP, penalty = exp(shift);
        const double volume = log_determinant(count, plain, penalty);
        const double cost = penalty * expm1(log_determinant(count, joint, penalty) - volume);
        scores[k] =
            cost > 0 ? -((double)(rows - 1) * log(cost) + volume + pow(shift / FOLDS_ERROR, 2)) / 2
                     : -INFINITY;
        best = fmax(best, scores[k]);
    }
    for (int k = 0; isfinite(best) && k <= 2 * SHIFTS; k++) {
        total += exp(scores[k] - best);
        moment += exp(scores[k] - best) * (k - SHIFTS) * SHIFT_STEP;
    }
    return total > 0 ? moment / total : 0;
}

static bl_status weigh(bl_pool *pool, const bl_dataset *data, const double *log_penalties,
                       double *shift, bl_error *err)
{
    const int64_t rows = data->rows, width = data->features;
    double *matrix = BL_NEW(pool, double, rows *width), *plain = BL_NEW(pool, double, width),
           *joint = BL_NEW(pool, double, width);
    if (!matrix || !plain || !joint)
        return bl_pool_fail(pool, "a copy of the rows", err);
    fill_matrix(data, log_penalties, matrix);
    BL_TRY(bl_gram_eigenvalues(rows, width - 1, width, matrix, plain, err));
    BL_TRY(bl_gram_eigenvalues(rows, width, width, matrix, joint, err));
    *shift = mean_shift(rows, width, plain, joint);
    return BL_OK;
}

bl_status bl_weigh_evidence(const bl_design *design, const double *log_penalties, double *shift,
                            bl_error *err)
{
    bl_pool pool = {0};
    const bl_status status = weigh(&pool, &design->rows, log_penalties, shift, err);
    bl_pool_clear(&pool);
    return status;
}

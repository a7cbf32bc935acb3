#include "tuning/search.h"

#include <string.h>

enum { MOST_KNOTS = 5, FEATURES_PER_KNOT = 16, MOST_TRIALS = 30 };

/* Of a step in the log of a penalty, and of its whole way from the start. */
#define LONGEST_STEP 2.0
#define FARTHEST 16.0
#define FIRST_PENALTY 0.02 /* times the mean squared length of a row */
#define FREE_STRIDE 0.5

bl_linear_spec bl_penalty_spec(const bl_design *design, bl_subset train, bl_subset val)
{
    return (bl_linear_spec){.sets = {train, val},
                            .loss = design->loss,
                            .control = BL_CONTROL_PENALTIES,
                            .ridge = 1 / (double)train.count};
}

static int64_t features_of(const bl_search *search)
{
    return search->design->rows.features - 1;
}

bl_status bl_search_open(bl_search *search, const bl_design *design, const bl_folds *folds,
                         unsigned usable, unsigned validating, const bl_fit_settings *settings,
                         bl_device_choice device, bl_error *err)
{
    *search = (bl_search){.design = design, .settings = settings, .stride = FREE_STRIDE};
    const int64_t length = design->rows.features;
    double **vectors[] = {&search->x, &search->slope, &search->trial, &search->trial_slope,
                          &search->part};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) {
        *vectors[i] = BL_NEW(&search->pool, double, length);
        if (!*vectors[i])
            return bl_pool_fail(&search->pool, "the penalties", err);
    }
    /* Enough to keep the intercept of a class that a fold lacks finite, and no more. */
    search->x[length - 1] = search->trial[length - 1] =
        log(design->loss == BL_LOSS_SQUARED ? 1e-4 : 1e-2);
    int64_t validated = 0;
    bl_subset others; /* they count in the sizes of the features, so they must in their merging */
    BL_TRY(bl_folds_rows(&search->pool, folds, ~usable, &others, err));
    for (int k = 0; k < folds->count; k++) {
        if (!(validating >> k & 1))
            continue;
        bl_subset train, val;
        BL_TRY(bl_folds_rows(&search->pool, folds, usable & ~(1U << k), &train, err));
        BL_TRY(bl_folds_rows(&search->pool, folds, 1U << k, &val, err));
        bl_linear_spec spec = bl_penalty_spec(design, train, val);
        spec.others = others;
        if (validating == 1U << k)
            spec.sets[BL_TEST] = others;
        validated += val.count;
        BL_TRY(bl_fit_open(&search->fits[search->count++], &spec, BL_FIT_STEERS, device, err));
    }
    search->share = 1 / (double)validated;
    return BL_OK;
}

void bl_search_close(bl_search *search)
{
    for (int k = 0; k < search->count; k++)
        bl_fit_close(&search->fits[k]);
    bl_pool_clear(&search->pool);
    *search = (bl_search){0};
}

static double first_penalty(const bl_search *search)
{
    return log(FIRST_PENALTY * search->design->row_size);
}

/* The loss and its slope at search->trial. */
static bl_status try_trial(bl_search *search, const char *stage, double *loss, bl_error *err)
{
    const int64_t features = features_of(search);
    memset(search->trial_slope, 0, (size_t)features * sizeof(double));
    *loss = 0;
    for (int k = 0; k < search->count; k++) {
        double own;
        BL_TRY(bl_fit_watch(search->settings, stage, err));
        BL_TRY(bl_fit_solve(&search->fits[k], search->trial, bl_fit_care_for(search->design).search,
                            &own, search->part, err));
        *loss += own / search->count;
        for (int64_t j = 0; j < features; j++)
            search->trial_slope[j] += search->part[j] / search->count;
    }
    return BL_OK;
}

static void accept_trial(bl_search *search, double loss)
{
    const size_t bytes = (size_t)features_of(search) * sizeof(double);
    memcpy(search->x, search->trial, bytes);
    memcpy(search->slope, search->trial_slope, bytes);
    search->loss = loss;
}

/* Penalties as a curve over the log of the features' sizes, through evenly spaced knots. */
typedef struct {
    int knots;
    double first, spacing;
} curve;

static curve curve_for(const bl_design *design)
{
    double most = -INFINITY, mean = 0;
    int64_t used = 0;
    for (int64_t j = 0; j + 1 < design->rows.features; j++)
        if (design->sizes[j] > 0) {
            most = fmax(most, log(design->sizes[j]));
            mean += (log(design->sizes[j]) - mean) / (double)++used;
        }
    if (used < FEATURES_PER_KNOT || most - mean < 1)
        return (curve){1};
    /* The smaller features hardly count, so they share the first knot. */
    const int knots = (int)bl_min_int(MOST_KNOTS, 1 + used / FEATURES_PER_KNOT);
    return (curve){knots, mean, (most - mean) / (knots - 1)};
}

bool bl_has_curve(const bl_design *design)
{
    return curve_for(design).knots > 1;
}

/* The knot before feature j, and how far j is on the way to the next. */
static int knot_before(const bl_search *search, curve shape, int64_t j, double *share)
{
    const double place =
        shape.knots > 1 ? fmax(0, (log(search->design->sizes[j]) - shape.first) / shape.spacing)
                        : 0;
    const int knot = (int)fmin(place, shape.knots - 1);
    *share = knot + 1 < shape.knots ? place - knot : 0;
    return knot;
}

/* Values at the knots, and one more that counts for nothing. */
typedef struct {
    double at[MOST_KNOTS + 1];
} knot_values;

static knot_values knot_slopes(const bl_search *search, curve shape, const double *slope)
{
    knot_values sums = {0};
    for (int64_t j = 0; j < features_of(search); j++) {
        double share;
        const int knot = knot_before(search, shape, j, &share);
        sums.at[knot] += (1 - share) * slope[j];
        sums.at[knot + 1] += share * slope[j];
    }
    return sums;
}

static void set_trial(bl_search *search, curve shape, const knot_values *heights)
{
    for (int64_t j = 0; j < features_of(search); j++) {
        double share;
        const int knot = knot_before(search, shape, j, &share);
        search->trial[j] = (1 - share) * heights->at[knot] + share * heights->at[knot + 1];
    }
}

/* BFGS's estimate of the inverse Hessian. */
typedef struct {
    int size;
    double at[MOST_KNOTS][MOST_KNOTS];
} inverse;

static double dot(int size, const double *a, const double *b)
{
    double sum = 0;
    for (int k = 0; k < size; k++)
        sum += a[k] * b[k];
    return sum;
}

static double largest(int64_t size, const double *values)
{
    double most = 0;
    for (int64_t k = 0; k < size; k++)
        most = fmax(most, fabs(values[k]));
    return most;
}

/* Where the loss curves downwards, the steps just grow. */
static void learn(inverse *h, const double *step, const double *change)
{
    const double along = dot(h->size, step, change);
    double image[MOST_KNOTS];
    for (int k = 0; k < h->size; k++)
        image[k] = dot(h->size, h->at[k], change);
    const double weight = 1 + dot(h->size, change, image) / along;
    for (int k = 0; k < h->size; k++)
        for (int l = 0; l < h->size; l++)
            h->at[k][l] +=
                along > 0
                    ? (weight * step[k] * step[l] - image[k] * step[l] - step[k] * image[l]) / along
                    : h->at[k][l];
}

/* What a descent lowers, and its slopes at the knots. */
typedef struct {
    double value;
    knot_values slopes;
} cost;

/* The mean negative log-likelihood, which for numbers has the best variance put in. A single
 * penalty adds a prior on the weights' scale, with the tail of a half-Cauchy: few rows are often
 * separable, or fitted exactly, by luck, and a penalty near 0 would then ruin the fit on more. */
static cost cost_of(const bl_search *search, curve shape, const double *x, double loss,
                    const double *slope)
{
    cost total = {loss, knot_slopes(search, shape, slope)};
    if (search->design->loss == BL_LOSS_SQUARED) {
        const double variance = 2 * (loss < 1e-30 ? 1e-30 : loss);
        total.value = log(variance) / 2;
        for (int k = 0; k < shape.knots; k++)
            total.slopes.at[k] /= variance;
    }
    if (shape.knots == 1) {
        const double excess = exp(first_penalty(search) - x[0]);
        total.value += search->share * log1p(excess) / 2;
        total.slopes.at[0] -= search->share * excess / (1 + excess) / 2;
    }
    return total;
}

/* The least fall in the cost that counts. */
static double worthwhile_gain(const bl_search *search)
{
    return bl_fit_care_for(search->design).worthwhile *
           (search->design->loss == BL_LOSS_SQUARED ? 0.5 : search->loss);
}

/* From where the search stands, which is a single penalty. */
static bl_status descend(bl_search *search, curve shape, const char *stage, bl_error *err)
{
    const int size = shape.knots;
    const double start = search->x[0];
    knot_values heights = {0};
    cost now = cost_of(search, shape, search->x, search->loss, search->slope);
    inverse h = {size};
    double reach = LONGEST_STEP;
    for (int k = 0; k < size; k++) {
        heights.at[k] = start;
        h.at[k][k] = 0.75 * LONGEST_STEP / largest(size, now.slopes.at);
    }
    for (int trial = 0, idle = 0; trial < MOST_TRIALS && idle < 2; trial++) {
        knot_values step = {0}, next = {0}, change = {0};
        for (int k = 0; k < size; k++)
            step.at[k] = -dot(size, h.at[k], now.slopes.at);
        const double cut = fmin(1, reach / largest(size, step.at));
        for (int k = 0; k < size; k++) {
            next.at[k] =
                fmin(fmax(heights.at[k] + cut * step.at[k], start - FARTHEST), start + FARTHEST);
            step.at[k] = next.at[k] - heights.at[k];
        }
        const double promise = -dot(size, step.at, now.slopes.at),
                     worthwhile = worthwhile_gain(search);
        if (!(promise > (largest(size, step.at) < 0.5 ? worthwhile : 0)))
            break;
        double loss;
        set_trial(search, shape, &next);
        BL_TRY(try_trial(search, stage, &loss, err));
        const cost tried = cost_of(search, shape, search->trial, loss, search->trial_slope);
        for (int k = 0; k < size; k++)
            change.at[k] = tried.slopes.at[k] - now.slopes.at[k];
        if (isfinite(dot(size, change.at, change.at)))
            learn(&h, step.at, change.at);
        const double rise = tried.value - now.value;
        /* A step too far shows, by a parabola, how much a shorter one could gain. */
        if (size == 1 && rise >= 0 && promise * promise < 4 * worthwhile * (rise + promise))
            break;
        idle = fabs(rise) < worthwhile ? idle + 1 : 0;
        reach = tried.value < now.value ? LONGEST_STEP : largest(size, step.at) / 2;
        if (tried.value < now.value) {
            accept_trial(search, loss);
            heights = next;
            now = tried;
        }
    }
    return BL_OK;
}

bl_status bl_search_return(bl_search *search, bl_error *err)
{
    double loss;
    set_trial(search, (curve){1}, &(knot_values){{search->single}});
    BL_TRY(try_trial(search, "one penalty", &loss, err));
    if (!isfinite(loss))
        return bl_fail(err, BL_ERR_NUMERIC,
                       "the loss is not finite: the features are too large for this precision");
    accept_trial(search, loss);
    return BL_OK;
}

/* Nearly collinear features come into play only at a far lower penalty, past a level stretch. */
static bl_status cross_plateau(bl_search *search, bl_error *err)
{
    double loss;
    set_trial(search, (curve){1}, &(knot_values){{first_penalty(search) - FARTHEST}});
    BL_TRY(try_trial(search, "one penalty", &loss, err));
    if (!(cost_of(search, (curve){1}, search->trial, loss, search->trial_slope).value <
          cost_of(search, (curve){1}, search->x, search->loss, search->slope).value))
        return BL_OK;
    accept_trial(search, loss);
    return descend(search, (curve){1}, "one penalty", err);
}

bl_status bl_search_single(bl_search *search, bl_error *err)
{
    search->single = first_penalty(search);
    BL_TRY(bl_search_return(search, err));
    BL_TRY(descend(search, (curve){1}, "one penalty", err));
    if (bl_fit_care_for(search->design).exact)
        BL_TRY(cross_plateau(search, err));
    search->single = search->x[0];
    return BL_OK;
}

bl_status bl_search_curve(bl_search *search, bl_error *err)
{
    return descend(search, curve_for(search->design), "a curve of penalties", err);
}

bl_status bl_search_free_step(bl_search *search, bl_error *err)
{
    const double steepest = largest(features_of(search), search->slope);
    if (!(steepest > 0))
        return BL_OK;
    for (int64_t j = 0; j < features_of(search); j++)
        search->trial[j] = search->x[j] - search->stride * search->slope[j] / steepest;
    double loss;
    BL_TRY(try_trial(search, "a penalty per feature", &loss, err));
    if (loss < search->loss)
        accept_trial(search, loss);
    else
        search->stride /= 2;
    return BL_OK;
}

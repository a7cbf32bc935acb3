/* Every row is scored by a model of the other folds, whose rows are weighted by how far they are
 * trusted so far. Trusted rows give the first weights, through the problem data-cleaning. */
#include "tuning/clean.h"

#include "core/clock.h"
#include "data/limits.h"
#include "tuning/copies.h"
#include "tuning/model.h"
#include "tuning/noise.h"
#include "tuning/search.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#define BILEVEL_STRIDE 1.5 /* the root mean square of a step in the log-odds */
#define CERTAIN 30.0       /* the log-odds that stand for a weight of 1 or, negated, 0 */

enum { BILEVEL_STEPS = 3 };

typedef struct {
    bl_pool pool;
    const bl_fit_settings *settings;
    bl_cleaned *out;
    const int32_t *groups;
    bl_design design; /* the doubted rows, then the trusted ones */
    bl_device_choice device;
    bl_folds folds;
    bl_search search;
    bl_fit fit;
    double penalty;
    double *odds, *x, *slope; /* by row: the log-odds of its weight, and a fit's input and output */
    double *losses, *predictions; /* of the last fit */
    double *likelihood;           /* of the label if it is right, over that if it is wrong */
    float *logits;                /* by row and class, out of fold, with the likeliest at 0 */
    const double *targets;        /* as given */
    bl_limits target_limits;
} cleaning;

static bl_status find_penalty(cleaning *c, bl_error *err)
{
    BL_TRY(bl_search_open(&c->search, &c->design, &c->folds, (1U << c->folds.count) - 1,
                          (1U << c->folds.enough) - 1, c->settings, c->device, err));
    BL_TRY(bl_search_single(&c->search, err));
    c->penalty = exp(c->search.single);
    for (int k = 0; k < c->search.count; k++)
        c->out->calls += bl_fit_calls(&c->search.fits[k]);
    bl_search_close(&c->search);
    return BL_OK;
}

static bl_status open_fit(cleaning *c, bl_error *err)
{
    const bl_dataset *rows = &c->design.rows;
    const int64_t doubted = c->out->count, trusted = rows->rows - doubted;
    c->out->calls += bl_fit_calls(&c->fit);
    bl_fit_close(&c->fit);
    int64_t *judges = BL_NEW(&c->pool, int64_t, trusted + 1);
    if (!judges)
        return bl_pool_fail(&c->pool, "the trusted rows", err);
    for (int64_t i = 0; i < trusted; i++)
        judges[i] = doubted + i;
    const bl_linear_spec spec = {
        .sets = {{rows, rows->rows}, {rows, bl_max_int(trusted, 1), judges}},
        .loss = c->design.loss,
        .control = BL_CONTROL_ROW_WEIGHTS,
        .ridge = c->penalty / (double)rows->rows};
    return bl_fit_open(&c->fit, &spec, BL_FIT_STEERS, c->device, err);
}

/* Steps on the doubted rows' weights that lower the loss on the trusted ones. */
static bl_status learn_weights(cleaning *c, bl_error *err)
{
    const int64_t doubted = c->out->count;
    for (int64_t i = doubted; i < c->design.rows.rows; i++)
        c->odds[i] = -CERTAIN;
    for (int step = 0; step < BILEVEL_STEPS; step++) {
        BL_TRY(bl_fit_watch(c->settings, "weights from the trusted rows", err));
        double loss, squares = 0;
        BL_TRY(bl_fit_solve(&c->fit, c->odds, bl_fit_care_for(&c->design).judge, &loss, c->slope,
                            err));
        for (int64_t i = 0; i < doubted; i++)
            squares += c->slope[i] * c->slope[i] / (double)doubted;
        for (int64_t i = 0; squares > 0 && i < doubted; i++)
            c->odds[i] -= BILEVEL_STRIDE * c->slope[i] / sqrt(squares);
    }
    for (int64_t i = doubted; i < c->design.rows.rows; i++)
        c->odds[i] = CERTAIN;
    return BL_OK;
}

/* The label's own comes from its loss, which does not underflow. */
static void keep_logits(cleaning *c, int64_t row, int64_t likeliest)
{
    const int64_t classes = c->design.rows.classes, label = c->design.rows.labels[row];
    const double *chances = c->predictions + row * c->design.outputs;
    float *logits = c->logits + row * classes;
    for (int64_t k = 0; k < classes; k++) {
        const double chance = classes > 2 ? chances[k] : k == 1 ? chances[0] : 1 - chances[0];
        logits[k] = k == label ? (float)-c->losses[row] : logf(fmaxf((float)chance, FLT_MIN));
    }
    const float top = logits[likeliest];
    for (int64_t k = 0; k < classes; k++)
        logits[k] -= top;
}

static bool has_wild_target(const cleaning *c, int64_t row)
{
    return c->targets && row < c->out->count && bl_is_wild(&c->target_limits, c->targets[row]);
}

static bl_status score_fold(cleaning *c, int fold, bl_error *err)
{
    const bl_design *design = &c->design;
    for (int64_t i = 0; i < design->rows.rows; i++)
        c->x[i] = (i < c->out->count && c->folds.fold[i] == fold) || has_wild_target(c, i)
                      ? -CERTAIN
                      : c->odds[i];
    BL_TRY(bl_fit_watch(c->settings, "scoring each fold by the others", err));
    /* Another fold's model is a good start, unless it could learn its rows by heart. */
    c->fit.approaches = design->rows.classes > 0 && design->rows.features > design->rows.rows;
    BL_TRY(bl_fit_solve(&c->fit, c->x, bl_fit_care_for(&c->design).judge, NULL, NULL, err));
    BL_TRY(bl_linear_score(c->fit.problem, c->fit.at.y, BL_TRAIN, c->losses, c->predictions, err));
    for (int64_t i = 0; i < c->out->count; i++) {
        if (c->folds.fold[i] != fold)
            continue;
        if (!isfinite(c->losses[i]))
            return bl_fail(err, BL_ERR_NUMERIC,
                           "a loss is not finite: the features are too large for this precision");
        const double *own = c->predictions + i * design->outputs;
        const int64_t likeliest = bl_likeliest(own, design->outputs);
        c->out->rows[i] = (bl_row_verdict){i, c->losses[i], .suggested = (double)likeliest};
        if (design->loss == BL_LOSS_SQUARED)
            c->out->rows[i].suggested = own[0] * design->target_scale + design->target_center;
        else
            keep_logits(c, i, likeliest);
    }
    return BL_OK;
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* A wrong class is any class alike. A wrong number is spread like the targets, and a right one
 * about the fit, with the variance that the median residual shows. */
static void find_likelihoods(cleaning *c)
{
    const bl_dataset *data = &c->design.rows;
    bl_row_verdict *rows = c->out->rows;
    const int64_t count = c->out->count;
    if (data->classes > 0) {
        for (int64_t i = 0; i < count; i++)
            c->likelihood[i] = exp(-rows[i].doubt) * (double)data->classes;
        return;
    }
    for (int64_t i = 0; i < count; i++)
        c->losses[i] = rows[i].doubt;
    qsort(c->losses, (size_t)count, sizeof *c->losses, by_value);
    const double median_chi_square = 0.454936;
    const double variance = fmax(2 * c->losses[count / 2] / median_chi_square, 1e-12);
    for (int64_t i = 0; i < count; i++) {
        rows[i].doubt = has_wild_target(c, i) ? DBL_MAX : rows[i].doubt / variance;
        c->likelihood[i] =
            exp(fmin(pow(data->targets[i], 2) / 2, 2) - rows[i].doubt) / sqrt(variance);
    }
}

/* Gives each row its weight, and returns the share of wrong labels. */
static double weigh_rows(cleaning *c)
{
    const int64_t count = c->out->count, classes = c->design.rows.classes;
    const double share = bl_drawn_share(c->likelihood, count);
    double wrong = 0;
    for (int64_t i = 0; i < count; i++) {
        const double drawn = share / (share + (1 - share) * c->likelihood[i]);
        /* A label drawn at random may still be the right one. */
        const double lucky = classes > 0 ? c->likelihood[i] / (double)classes : 0;
        c->out->rows[i].weight = 1 - drawn * (1 - lucky);
        wrong += (1 - c->out->rows[i].weight) / (double)count;
    }
    return wrong;
}

static double log_odds(double chance)
{
    return fmax(-CERTAIN, fmin(CERTAIN, log(chance) - log1p(-fmin(chance, 1))));
}

/* A model of noisy labels has the noise in its chances, so that it finds every label plausible. The
 * first weights therefore say how near a label comes to the likeliest. Wrong labels also asked for
 * a larger penalty than the rows that are left will. */
static bl_status leave_the_noise(cleaning *c, bl_error *err)
{
    double agreement = 0;
    for (int64_t i = 0; i < c->out->count; i++) {
        const double nearness =
            expf(c->logits[i * c->design.rows.classes + c->design.rows.labels[i]]);
        c->odds[i] = log_odds(nearness);
        agreement += nearness / (double)c->out->count;
    }
    c->penalty *= pow(agreement, 4);
    return open_fit(c, err);
}

/* Weights that trust the rows which agree have made the model too sure of itself. */
static void calibrate(cleaning *c)
{
    const bl_scored_rows scored = {c->out->count, c->design.rows.classes, c->design.rows.labels,
                                   c->logits};
    const double sharpness = bl_find_sharpness(&scored);
    for (int64_t i = 0; i < scored.count; i++)
        c->out->rows[i].doubt = bl_sharpened_loss(&scored, i, sharpness);
}

static bl_status take_round(cleaning *c, int round, bl_error *err)
{
    bl_cleaned *out = c->out;
    for (int fold = 0; fold < c->folds.count; fold++)
        BL_TRY(score_fold(c, fold, err));
    if (c->design.rows.classes > 0 && round == BL_CLEAN_ROUNDS - 1)
        calibrate(c);
    for (int64_t i = 0; i < out->count; i++)
        out->rounds[round].loss +=
            out->rows[i].doubt * pow(c->design.target_scale, 2) / (double)out->count;
    find_likelihoods(c);
    out->rounds[round].wrong_share = weigh_rows(c);
    if (round == 0 && c->design.rows.classes > 0)
        return leave_the_noise(c, err);
    for (int64_t i = 0; i < out->count; i++)
        c->odds[i] = log_odds(out->rows[i].weight);
    return BL_OK;
}

static int most_doubted_first(const void *left, const void *right)
{
    const bl_row_verdict *a = left, *b = right;
    return a->doubt != b->doubt ? by_value(&b->doubt, &a->doubt) : a->row < b->row ? -1 : 1;
}

static bl_status clean(cleaning *c, bl_error *err)
{
    const double start = bl_now();
    bl_cleaned *out = c->out;
    const int64_t all = c->design.rows.rows;
    double **by_row[] = {&c->odds, &c->x, &c->slope, &c->losses, &c->likelihood};
    for (size_t i = 0; i < sizeof by_row / sizeof *by_row; i++)
        *by_row[i] = BL_NEW(&c->pool, double, all);
    c->predictions = BL_NEW(&c->pool, double, all * c->design.outputs);
    c->logits = BL_NEW(&c->pool, float, all * c->design.rows.classes);
    if (c->pool.refused_bytes > 0)
        return bl_pool_fail(&c->pool, "the rows' scores", err);
    BL_TRY(bl_folds_deal(&c->pool, &c->design.rows, out->count, c->groups, c->settings->seed,
                         &c->folds, err));
    BL_TRY(find_penalty(c, err));
    BL_TRY(open_fit(c, err));
    if (all > out->count)
        BL_TRY(learn_weights(c, err));
    for (int64_t i = 0; all == out->count && i < all; i++)
        c->odds[i] = CERTAIN;

    for (int round = 0; round < BL_CLEAN_ROUNDS; round++) {
        BL_TRY(take_round(c, round, err));
        out->rounds[round].seconds = bl_now() - start;
    }
    for (int64_t i = 0; i < out->count; i++)
        out->suspects += out->rows[i].weight < 0.5;
    qsort(out->rows, (size_t)out->count, sizeof *out->rows, most_doubted_first);
    out->calls += bl_fit_calls(&c->fit);
    out->device = bl_fit_place_of(&c->fit, c->device);
    return BL_OK;
}

static bl_status clean_on(void *fresh, bl_device_choice device, bl_error *err)
{
    cleaning c = *(const cleaning *)fresh;
    c.device = device;
    *c.out = (bl_cleaned){c.out->rows, c.out->count};
    const bl_status status = clean(&c, err);
    bl_search_close(&c.search);
    bl_fit_close(&c.fit);
    bl_pool_clear(&c.pool);
    return status;
}

bl_status bl_clean(bl_pool *pool, const bl_dataset *data, const bl_dataset *trusted,
                   const int32_t *groups, const bl_fit_settings *settings, bl_cleaned *out,
                   bl_error *err)
{
    *out = (bl_cleaned){.rows = BL_NEW(pool, bl_row_verdict, data->rows), .count = data->rows};
    double *targets = BL_NEW(pool, double, data->classes ? 0 : data->rows);
    if (!out->rows || !targets)
        return bl_pool_fail(pool, "the rows' scores", err);
    cleaning fresh = {.settings = settings, .out = out, .groups = groups};
    if (!groups)
        BL_TRY(bl_find_copies(pool, data, settings->notes, &fresh.groups, err));
    /* A wild target would set the scale and the penalty, so the design gets the mean instead. */
    bl_dataset doubted = *data;
    if (data->classes == 0) {
        fresh.targets = data->targets;
        fresh.target_limits = bl_target_limits(data->targets, (bl_subset){data, data->rows}, false);
        bl_tame(&(bl_dataset){data->rows, 1, BL_DENSE_ROWS, .values = data->targets},
                &fresh.target_limits, targets);
        doubted.targets = targets;
    }
    BL_TRY(bl_design_make(pool, &doubted, trusted, &fresh.design, err));
    return bl_fit_somewhere(settings, &fresh.design, clean_on, &fresh, &out->device, err);
}

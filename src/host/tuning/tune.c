#include "tuning/tune.h"

#include "core/clock.h"
#include "tuning/copies.h"
#include "tuning/evidence.h"
#include "tuning/model.h"
#include "tuning/search.h"

#include <stdio.h>
#include <string.h>

/* Fewer folds are used if the fits together would pass so much work a pass. Below a tenth of that,
 * folds go side by side on the cores. */
#define FOLD_BUDGET 5e7

#define WORTHWHILE 2e-3 /* the share of the held-out loss that a free step must gain */

/* On so many rows or groups, halving the loss is skill even where heavy tails blunt the standard
 * error. Fewer must gain more. */
#define TELLING_GROUPS 20.0

/* One fold, held out from a search on the others. */
typedef struct {
    bl_pool pool;
    bl_search search;
    bl_fit judge; /* trains on all the others; closed where the search has one fit, which judges */
    bl_subset rows;
    int64_t first; /* among all held-out rows */
    double *predictions, hits;
    double *kept_x; /* of the chosen candidate */
    bl_status status;
    bl_error err;
} outer_fold;

typedef struct {
    bl_pool pool, *results;
    const bl_fit_settings *settings;
    const int32_t *codes; /* of each row's group, or NULL */
    bl_tuned *out;
    bl_device_choice device;
    bl_folds folds;
    outer_fold outer[BL_FOLDS];
    int team; /* threads over the outer folds */
    double start;
    double *losses, *base_losses, *best_losses; /* by held-out row */
    /* Rows of one group are no independent evidence. Without groups, each row is one. */
    int64_t *group_of, groups;
    double *group_sums;
    bl_fit final;
} tuning;

typedef bl_status fold_task(tuning *, outer_fold *, bl_error *);

static bl_status each_fold(tuning *t, fold_task *task, bl_error *err)
{
    /* Within a region, even one of a single thread, each kernel would start threads of its own. */
    if (t->team == 1) {
        for (int k = 0; k < t->out->outer_folds; k++)
            BL_TRY(task(t, &t->outer[k], err));
        return BL_OK;
    }
#pragma omp parallel for schedule(dynamic) num_threads(t->team)
    for (int k = 0; k < t->out->outer_folds; k++)
        t->outer[k].status = task(t, &t->outer[k], &t->outer[k].err);
    for (int k = 0; k < t->out->outer_folds; k++)
        if (t->outer[k].status != BL_OK)
            return bl_fail(err, t->outer[k].status, "%s", t->outer[k].err.message);
    return BL_OK;
}

static void close_folds(tuning *t)
{
    for (outer_fold *fold = t->outer; fold < t->outer + BL_FOLDS; fold++) {
        bl_search_close(&fold->search);
        bl_fit_close(&fold->judge);
        bl_pool_clear(&fold->pool);
    }
}

static void count_folds(tuning *t)
{
    bl_tuned *out = t->out;
    const double work = bl_fit_work(&out->design);
    out->outer_folds = t->folds.enough;
    out->inner_folds = (int)bl_min_int(t->folds.enough, t->folds.count - 1);
    while (out->outer_folds * (out->inner_folds + 1) * work > FOLD_BUDGET && out->outer_folds > 1) {
        if (out->inner_folds > 1 && 2 * out->inner_folds > out->outer_folds)
            out->inner_folds--;
        else
            out->outer_folds--;
    }
    t->team = t->device.kind == BL_CPU && work < FOLD_BUDGET / 10
                  ? (int)bl_min_int(bl_fit_threads(t->settings), out->outer_folds)
                  : 1;
}

static bl_status open_fold(tuning *t, outer_fold *fold, bl_error *err)
{
    const bl_design *design = &t->out->design;
    const int own = (int)(fold - t->outer);
    const unsigned others = ((1U << t->folds.count) - 1) & ~(1U << own);
    unsigned validating = 0;
    for (int k = 1; k <= t->out->inner_folds; k++)
        validating |= 1U << (own + k) % t->folds.count;
    bl_device_choice device = t->device;
    if (t->team > 1)
        device.threads = 1;
    BL_TRY(bl_search_open(&fold->search, design, &t->folds, others, validating, t->settings, device,
                          err));

    bl_subset train;
    BL_TRY(bl_folds_rows(&fold->pool, &t->folds, others, &train, err));
    BL_TRY(bl_folds_rows(&fold->pool, &t->folds, 1U << own, &fold->rows, err));
    fold->predictions = BL_NEW(&fold->pool, double, fold->rows.count * design->outputs);
    fold->kept_x = BL_NEW(&fold->pool, double, design->rows.features);
    if (!fold->predictions || !fold->kept_x)
        return bl_pool_fail(&fold->pool, "a fold", err);
    const bl_linear_spec spec = bl_penalty_spec(design, train, fold->rows);
    return fold->search.count > 1 ? bl_fit_open(&fold->judge, &spec, BL_FIT_SOLVES, device, err)
                                  : BL_OK;
}

static bl_fit *judge_of(outer_fold *fold)
{
    return fold->judge.plan ? &fold->judge : &fold->search.fits[0];
}

/* Fits at the search's penalties, and scores the held-out fold. */
static bl_status judge(tuning *t, outer_fold *fold, bl_error *err)
{
    const bl_design *design = &t->out->design;
    bl_fit *fit = judge_of(fold);
    BL_TRY(bl_fit_solve(fit, fold->search.x, bl_fit_care_for(design).judge, NULL, NULL, err));
    BL_TRY(bl_linear_score(fit->problem, fit->at.y, fit == &fold->judge ? BL_VAL : BL_TEST,
                           t->losses + fold->first, fold->predictions, err));
    fold->hits = 0;
    for (int64_t i = 0; design->rows.classes > 0 && i < fold->rows.count; i++)
        fold->hits += bl_likeliest(fold->predictions + i * design->outputs, design->outputs) ==
                      design->rows.labels[fold->rows.rows[i]];
    return BL_OK;
}

static bl_status try_single(tuning *t, outer_fold *fold, bl_error *err)
{
    BL_TRY(bl_search_single(&fold->search, err));
    return judge(t, fold, err);
}

static bl_status try_curve(tuning *t, outer_fold *fold, bl_error *err)
{
    BL_TRY(bl_search_curve(&fold->search, err));
    return judge(t, fold, err);
}

static bl_status try_free_step(tuning *t, outer_fold *fold, bl_error *err)
{
    BL_TRY(bl_search_free_step(&fold->search, err));
    return judge(t, fold, err);
}

static bl_status return_to_single(tuning *t, outer_fold *fold, bl_error *err)
{
    (void)t;
    return bl_search_return(&fold->search, err);
}

static bl_status add_candidate(tuning *t, bl_penalty_kind kind, bl_error *err)
{
    fold_task *const tasks[] = {try_single, try_curve, try_free_step};
    BL_TRY(each_fold(t, tasks[kind], err));
    bl_tuned *out = t->out;
    const double rows = (double)out->held_out_rows, unit = pow(out->design.target_scale, 2);
    bl_candidate added = {.kind = kind, .seconds = bl_now() - t->start};
    for (const outer_fold *fold = t->outer; fold < t->outer + out->outer_folds; fold++) {
        added.validation_loss += unit * fold->search.loss / out->outer_folds;
        added.held_out.accuracy += fold->hits / rows;
        added.calls += bl_fit_calls(&fold->judge);
        for (int k = 0; k < fold->search.count; k++)
            added.calls += bl_fit_calls(&fold->search.fits[k]);
    }
    for (int64_t i = 0; i < out->held_out_rows; i++)
        added.held_out.loss += unit * t->losses[i] / rows;
    out->candidates[out->candidate_count++] = added;
    return BL_OK;
}

/* The mean of before - after, row by row, in standard errors. */
static double paired_gain(const tuning *t, const double *before, const double *after)
{
    const int64_t rows = t->out->held_out_rows;
    double mean = 0, squares = 0;
    for (int64_t i = 0; i < rows; i++)
        mean += (before[i] - after[i]) / (double)rows;
    memset(t->group_sums, 0, (size_t)t->groups * sizeof(double));
    for (int64_t i = 0; i < rows; i++)
        t->group_sums[t->group_of[i]] += (before[i] - after[i] - mean) / (double)rows;
    for (int64_t g = 0; g < t->groups; g++)
        squares += t->group_sums[g] * t->group_sums[g];
    return t->groups > 1 ? mean / sqrt(squares * (double)t->groups / (double)(t->groups - 1)) : 0;
}

static void choose_latest(tuning *t)
{
    bl_tuned *out = t->out;
    out->chosen = out->candidate_count - 1;
    memcpy(t->best_losses, t->losses, (size_t)out->held_out_rows * sizeof(double));
    for (outer_fold *fold = t->outer; fold < t->outer + out->outer_folds; fold++)
        memcpy(fold->kept_x, fold->search.x, (size_t)out->design.rows.features * sizeof(double));
}

/* Whether the latest candidate's held-out loss is below `rival` by enough to matter: a share of it,
 * and for classes a factor of e in the likelihood of all those rows. */
static bool improves_on(const tuning *t, double rival)
{
    const bl_tuned *out = t->out;
    const double least = out->design.rows.classes > 0 ? 1 / (double)out->held_out_rows : 0;
    return rival - out->candidates[out->candidate_count - 1].held_out.loss >
           fmax(WORTHWHILE * rival, least);
}

/* Free penalties overfit the validation rows within a few steps, unless few features matter. So
 * they go on only while the held-out rows gain, and count only if those gain beyond doubt. */
static bl_status free_the_penalties(tuning *t, double lowest, bl_error *err)
{
    bl_tuned *out = t->out;
    const int patience = out->outer_folds > 1 ? 3 : 1;
    memcpy(t->base_losses, t->best_losses, (size_t)out->held_out_rows * sizeof(double));
    for (int step = 0, idle = 0; step < BL_FREE_STEPS && idle < patience; step++) {
        BL_TRY(add_candidate(t, BL_FREE_PENALTIES, err));
        const double loss = out->candidates[out->candidate_count - 1].held_out.loss;
        idle = loss < (1 - WORTHWHILE) * lowest ? 0 : idle + 1;
        lowest = fmin(lowest, loss);
        if (improves_on(t, out->candidates[out->chosen].held_out.loss) &&
            paired_gain(t, t->base_losses, t->losses) > 2)
            choose_latest(t);
    }
    return BL_OK;
}

static bl_status choose_penalties(tuning *t, bl_error *err)
{
    BL_TRY(add_candidate(t, BL_ONE_PENALTY, err));
    choose_latest(t);
    int origin = 0;
    if (bl_has_curve(&t->out->design)) {
        BL_TRY(add_candidate(t, BL_PENALTY_CURVE, err));
        if (improves_on(t, t->out->candidates[0].held_out.loss) &&
            paired_gain(t, t->best_losses, t->losses) > 1)
            choose_latest(t);
        /* Free penalties do better from a fresh start, where the data is small enough for one. */
        if (t->out->chosen == 0 || t->out->outer_folds > 1)
            BL_TRY(each_fold(t, return_to_single, err));
        else
            origin = t->out->chosen;
    }
    return free_the_penalties(t, t->out->candidates[origin].held_out.loss, err);
}

/* Guessing knows the shares of the classes in all rows, which can only flatter it. */
static bl_status compare_with_guessing(tuning *t, bl_error *err)
{
    bl_tuned *out = t->out;
    const bl_dataset *data = &out->design.rows;
    const double rows = (double)out->held_out_rows;
    double *shares = BL_NEW(&t->pool, double, data->classes);
    if (!shares)
        return bl_pool_fail(&t->pool, "the classes' shares", err);
    for (int64_t i = 0; data->classes > 0 && i < data->rows; i++)
        shares[data->labels[i]] += 1 / (double)data->rows;
    const int64_t commonest = data->classes > 1 ? bl_likeliest(shares, data->classes) : -1;
    for (const outer_fold *fold = t->outer; fold < t->outer + out->outer_folds; fold++)
        for (int64_t i = 0; i < fold->rows.count; i++) {
            const int64_t row = fold->rows.rows[i];
            const double loss = data->classes > 0 ? -log(shares[data->labels[row]])
                                                  : pow(data->targets[row], 2) / 2;
            t->base_losses[fold->first + i] = loss;
            /* One row of a class that its folds lack must not hide what the rest show. */
            if (data->classes > 0)
                t->best_losses[fold->first + i] =
                    fmin(t->best_losses[fold->first + i], loss + log(rows));
            out->guessing.loss += loss * pow(out->design.target_scale, 2) / rows;
            out->guessing.accuracy += (data->labels[row] == commonest) / rows;
        }
    const double telling = exp2(-fmax(1, TELLING_GROUPS / (double)t->groups));
    out->has_skill = paired_gain(t, t->base_losses, t->best_losses) > 2 ||
                     (t->groups > 2 &&
                      out->candidates[out->chosen].held_out.loss < telling * out->guessing.loss);
    return BL_OK;
}

/* The likelihood takes the weights for independent. Where they are not it asks for too small a
 * penalty, which the held-out rows can see; it is one too small for all rows that they cannot. */
static bl_status follow_evidence(tuning *t, bl_error *err)
{
    bl_tuned *out = t->out;
    const int64_t features = out->design.rows.features - 1;
    double shift;
    BL_TRY(bl_weigh_evidence(&out->design, out->log_penalties, &shift, err));
    for (int halvings = 0; shift < 0; halvings++) {
        for (outer_fold *fold = t->outer; fold < t->outer + out->outer_folds; fold++)
            for (int64_t j = 0; j < features; j++)
                fold->search.x[j] = fold->kept_x[j] + shift;
        BL_TRY(each_fold(t, judge, err));
        if (paired_gain(t, t->best_losses, t->losses) > -1)
            break;
        shift = halvings < 2 ? shift / 2 : 0;
    }
    for (int64_t j = 0; j < features; j++)
        out->log_penalties[j] += shift;
    return BL_OK;
}

/* On all rows, at the mean of the folds' penalties. */
static bl_status refit(tuning *t, bl_error *err)
{
    bl_pool *pool = t->results;
    bl_tuned *out = t->out;
    const bl_dataset *data = &out->design.rows;
    out->log_penalties = BL_NEW(pool, double, data->features);
    out->weights = BL_NEW(pool, double, data->features * out->design.outputs);
    if (!out->log_penalties || !out->weights)
        return bl_pool_fail(pool, "the model", err);
    for (outer_fold *fold = t->outer; fold < t->outer + out->outer_folds; fold++)
        for (int64_t j = 0; j < data->features; j++)
            out->log_penalties[j] += fold->kept_x[j] / out->outer_folds;
    if (bl_needs_evidence(&out->design) && t->groups == out->held_out_rows)
        BL_TRY(follow_evidence(t, err));
    close_folds(t);
    BL_TRY(bl_fit_watch(t->settings, "the fit on all rows", err));
    const bl_linear_spec spec =
        bl_penalty_spec(&out->design, (bl_subset){data, data->rows}, (bl_subset){data, 1});
    BL_TRY(bl_fit_open(&t->final, &spec, BL_FIT_SOLVES, t->device, err));
    BL_TRY(bl_fit_solve(&t->final, out->log_penalties, bl_fit_care_for(&out->design).final, NULL,
                        NULL, err));
    BL_TRY(bl_problem_read(t->final.problem, BL_SPACE_Y, t->final.at.y, out->weights, err));
    bl_design_unscale(&out->design, out->weights);

    const char *shortfall = bl_lower_shortfall(t->final.solve);
    snprintf(out->shortfall, sizeof out->shortfall, "%s", shortfall ? shortfall : "");
    out->device = bl_fit_place_of(&t->final, t->device);
    out->calls = out->candidates[out->candidate_count - 1].calls + bl_fit_calls(&t->final);
    out->seconds = bl_now() - t->start;
    return BL_OK;
}

/* Numbers the held-out rows, and their groups. */
static bl_status list_held_out(tuning *t, bl_error *err)
{
    const int32_t *codes = t->codes;
    bl_tuned *out = t->out;
    for (outer_fold *fold = t->outer; fold < t->outer + out->outer_folds; fold++) {
        fold->first = out->held_out_rows;
        out->held_out_rows += fold->rows.count;
    }
    double **by_row[] = {&t->losses, &t->base_losses, &t->best_losses, &t->group_sums};
    for (size_t i = 0; i < sizeof by_row / sizeof *by_row; i++)
        *by_row[i] = BL_NEW(&t->pool, double, out->held_out_rows);
    t->group_of = BL_NEW(&t->pool, int64_t, out->held_out_rows);
    int64_t *numbers = BL_NEW(&t->pool, int64_t, t->folds.units); /* from 1 */
    if (!numbers || !t->group_of || t->pool.refused_bytes > 0)
        return bl_pool_fail(&t->pool, "the held-out losses", err);
    for (const outer_fold *fold = t->outer; fold < t->outer + out->outer_folds; fold++)
        for (int64_t i = 0; i < fold->rows.count; i++) {
            int64_t *number = &numbers[codes ? codes[fold->rows.rows[i]] : fold->rows.rows[i]];
            *number = *number ? *number : ++t->groups;
            t->group_of[fold->first + i] = *number - 1;
        }
    bl_pool_drop(&t->pool, numbers);
    return BL_OK;
}

static bl_status tune(tuning *t, bl_error *err)
{
    const bl_dataset *data = &t->out->design.rows;
    BL_TRY(bl_folds_deal(&t->pool, data, data->rows, t->codes, t->settings->seed, &t->folds, err));
    count_folds(t);
    BL_TRY(each_fold(t, open_fold, err));
    BL_TRY(list_held_out(t, err));
    BL_TRY(choose_penalties(t, err));
    BL_TRY(compare_with_guessing(t, err));
    return refit(t, err);
}

static bl_status tune_on(void *fresh, bl_device_choice device, bl_error *err)
{
    tuning t = *(const tuning *)fresh;
    t.device = device;
    *t.out = (bl_tuned){t.out->design};
    const bl_status status = tune(&t, err);
    close_folds(&t);
    bl_fit_close(&t.final);
    bl_pool_clear(&t.pool);
    return status;
}

bl_status bl_tune(bl_pool *pool, const bl_dataset *data, const int32_t *groups,
                  const bl_fit_settings *settings, bl_tuned *out, bl_error *err)
{
    tuning fresh = {
        .results = pool, .settings = settings, .codes = groups, .out = out, .start = bl_now()};
    if (!groups)
        BL_TRY(bl_find_copies(pool, data, settings->notes, &fresh.codes, err));
    BL_TRY(bl_design_make(pool, data, NULL, &out->design, err));
    return bl_fit_somewhere(settings, &out->design, tune_on, &fresh, &out->device, err);
}

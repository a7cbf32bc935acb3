/* tune, clean and the model, on rows drawn from known linear models. */
#include "core/lapack.h"
#include "experiment/spec.h"
#include "math/random.h"
#include "support/device.h"
#include "tuning/clean.h"
#include "tuning/copies.h"
#include "tuning/evidence.h"
#include "tuning/folds.h"
#include "tuning/model.h"
#include "tuning/tune.h"

static bl_pool pool;

static void clear_pool(void)
{
    bl_pool_clear(&pool);
}

TestSuite(tune, .fini = clear_pool);
TestSuite(device_tune, .fini = clear_pool);

static bl_fit_settings settings(bl_precision precision, int threads)
{
    return (bl_fit_settings){test_device() == BL_CUDA ? BL_DEVICE_CUDA : BL_DEVICE_CPU, precision,
                             threads, 1};
}

static double normal(uint64_t draw, int64_t index)
{
    return bl_random_normal((bl_stream){3, 0}, draw, (uint64_t)index);
}

/* The signal is the sum of the first `informative` features. Classes cut it, plus noise, at equal
 * steps about 0. Feature j is then stored as 100 j + (j + 1) times its value. */
static bl_dataset draw_rows(int64_t rows, int64_t features, int64_t informative, int64_t classes,
                            double noise)
{
    double *values = BL_NEW(&pool, double, rows *features), *targets = BL_NEW(&pool, double, rows);
    int32_t *labels = BL_NEW(&pool, int32_t, rows);
    for (int64_t i = 0; i < rows; i++) {
        targets[i] = noise * normal(1, i);
        for (int64_t j = 0; j < features; j++) {
            targets[i] += j < informative ? normal(0, i * features + j) : 0;
            values[i * features + j] =
                (double)(100 * j) + (double)(j + 1) * normal(0, i * features + j);
        }
        labels[i] = (int32_t)fmax(
            0, fmin((double)classes - 1, floor(targets[i] / 2 + (double)classes / 2)));
    }
    return (bl_dataset){.rows = rows,
                        .features = features,
                        .storage = BL_DENSE_ROWS,
                        .values = values,
                        .classes = classes,
                        .labels = classes > 0 ? labels : NULL,
                        .targets = classes > 0 ? NULL : targets};
}

static const bl_tuned *tuned_on(const bl_dataset *data, bl_fit_settings how)
{
    bl_tuned *tuned = BL_NEW(&pool, bl_tuned, 1);
    MUST(bl_tune(&pool, data, NULL, &how, tuned, &err));
    return tuned;
}

Test(device_tune, a_regression_solves_the_normal_equations_at_its_penalties)
{
    enum { P = 3, ROWS = 15 };
    const bl_dataset data = draw_rows(ROWS, P, 2, 0, 0.5);
    const bl_fit_settings how = settings(BL_DOUBLE, 1);
    const bl_tuned *tuned = tuned_on(&data, how);
    double matrix[P + 1][P + 1] = {{0}}, want[P + 1] = {0}, got[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        const double a[] = {data.values[i * P], data.values[i * P + 1], data.values[i * P + 2], 1};
        for (int j = 0; j <= P; j++) {
            want[j] += a[j] * data.targets[i];
            for (int k = 0; k <= P; k++)
                matrix[j][k] += a[j] * a[k];
        }
    }
    for (int j = 0; j < P; j++) {
        const double variance = matrix[j][j] / ROWS - pow(matrix[j][P] / ROWS, 2);
        matrix[j][j] += exp(tuned->log_penalties[j]) * variance;
    }
    MUST(bl_solve_linear(P + 1, matrix[0], 1, want, &err));
    MUST(bl_model_predict(&(bl_model){P, 0, tuned->weights}, &data, &how, got, NULL, &err));
    for (int64_t i = 0; i < ROWS; i++) {
        double fitted = want[P];
        for (int j = 0; j < P; j++)
            fitted += want[j] * data.values[i * P + j];
        cr_expect_float_eq(got[i], fitted, 1e-3);
    }
}

Test(tune, free_penalties_find_the_few_features_that_matter)
{
    const bl_dataset data = draw_rows(150, 200, 3, 0, 0.5);
    const bl_tuned *tuned = tuned_on(&data, settings(BL_SINGLE, 1));
    cr_expect(tuned->has_skill);
    cr_expect_eq(tuned->candidates[tuned->chosen].kind, BL_FREE_PENALTIES);
    cr_expect_lt(tuned->candidates[tuned->chosen].held_out.loss,
                 0.5 * tuned->candidates[0].held_out.loss);
    for (int j = 0; j < 3; j++)
        cr_expect_float_eq(tuned->weights[j] * (j + 1), 1, 0.2);
}

Test(tune, noise_gets_one_penalty_and_no_claim_of_skill)
{
    const bl_dataset data = draw_rows(150, 200, 0, 2, 1);
    const bl_tuned *tuned = tuned_on(&data, settings(BL_SINGLE, 1));
    cr_expect_not(tuned->has_skill);
    cr_expect_eq(tuned->chosen, 0);
    cr_expect_float_eq(tuned->candidates[0].held_out.loss, log(2), 0.04);
}

Test(tune, one_and_two_threads_give_the_same_bits)
{
    const bl_dataset data = draw_rows(200, 20, 5, 3, 1);
    cr_expect_arr_eq(tuned_on(&data, settings(BL_SINGLE, 1))->weights,
                     tuned_on(&data, settings(BL_SINGLE, 2))->weights, sizeof(double) * 21 * 3);
}

Test(tune, folds_share_out_classes_and_keep_groups_whole)
{
    enum { ROWS = 103 };
    const bl_dataset data = draw_rows(ROWS, 2, 2, 3, 1);
    int32_t groups[ROWS];
    for (int i = 0; i < ROWS; i++)
        groups[i] = i * i % 17;
    bl_folds plain, grouped;
    MUST(bl_folds_deal(&pool, &data, ROWS, NULL, 1, &plain, &err));
    MUST(bl_folds_deal(&pool, &data, ROWS, groups, 1, &grouped, &err));
    int counts[3][BL_FOLDS] = {{0}};
    for (int i = 0; i < ROWS; i++) {
        counts[data.labels[i]][plain.fold[i]]++;
        for (int k = 0; k < i; k++)
            cr_assert(groups[i] != groups[k] || grouped.fold[i] == grouped.fold[k]);
    }
    for (int k = 0; k < 3 * BL_FOLDS; k++)
        cr_expect_leq(abs(counts[k / BL_FOLDS][k % BL_FOLDS] - counts[k / BL_FOLDS][0]), 1);
}

/* Every tenth label is made wrong, where the features leave no doubt of it. */
static void expect_found(int64_t rows, int64_t classes, bool with_trusted)
{
    bl_dataset data = draw_rows(rows, 2, 2, classes, 0.05);
    const bl_dataset trusted = draw_rows(8, 2, 2, classes, 0.05),
                     plain = draw_rows(rows, 2, 2, 0, 0);
    bool *wrong = BL_NEW(&pool, bool, rows);
    int64_t count = 0;
    for (int64_t i = 9; i < rows; i += 10) {
        wrong[i] = fabs(plain.targets[i]) > 1;
        count += wrong[i];
        if (wrong[i] && classes > 0)
            ((int32_t *)data.labels)[i] ^= 1;
        else if (wrong[i])
            ((double *)data.targets)[i] *= -1;
    }
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    bl_cleaned cleaned;
    MUST(bl_clean(&pool, &data, with_trusted ? &trusted : NULL, NULL, &how, &cleaned, &err));
    cr_assert_gt(count, 0);
    for (int64_t place = 0; place < count; place++) {
        const bl_row_verdict verdict = cleaned.rows[place];
        cr_expect(wrong[verdict.row] && verdict.weight < 0.5, "place %ld, weight %g", place,
                  verdict.weight);
        cr_expect_float_eq(verdict.suggested,
                           classes > 0 ? data.labels[verdict.row] ^ 1 : plain.targets[verdict.row],
                           0.1);
    }
    cr_expect_gt(cleaned.rows[rows / 2].weight, 0.9);
}

Test(tune, clean_ranks_the_wrong_labels_first)
{
    for (int turn = 0; turn < 4; turn++)
        expect_found(300, turn < 2 ? 2 : 0, turn % 2);
}

Test(device_tune, clean_uses_trusted_rows)
{
    expect_found(60, 2, true);
}

static double held_out_error(const bl_tuned *tuned)
{
    return sqrt(2 * tuned->candidates[tuned->chosen].held_out.loss);
}

Test(tune, the_difference_of_nearly_equal_features_is_found)
{
    enum { ROWS = 200 };
    const bl_dataset data = draw_rows(ROWS, 2, 0, 0, 1e-3);
    for (int64_t i = 0; i < ROWS; i++) {
        ((double *)data.values)[2 * i + 1] = data.values[2 * i] + 1e-4 * normal(2, i);
        ((double *)data.targets)[i] += normal(2, i);
    }
    cr_expect_lt(held_out_error(tuned_on(&data, settings(BL_SINGLE, 1))), 1.3e-3);
}

Test(tune, as_many_features_as_rows_keep_a_penalty)
{
    double surprise = 0; /* the mean of the true error over the one claimed */
    for (int64_t rows = 60; rows < 70; rows++) {
        const bl_dataset data = draw_rows(rows, rows, 5, 0, 0.3);
        const bl_tuned *tuned = tuned_on(&data, settings(BL_SINGLE, 1));
        double error = 0; /* the expected square, on new rows */
        for (int64_t j = 0; j < rows; j++)
            error += pow(tuned->weights[j] * (double)(j + 1) - (j < 5), 2);
        surprise += sqrt(error) / held_out_error(tuned) / 10;
        cr_expect_gt(exp(tuned->log_penalties[rows - 1]), 0.1); /* a tenth of the best */
    }
    cr_expect_lt(surprise, 1.2);
}

/* With weights of variance 1 and features of variance 1, the best penalty is the noise's variance.
 */
Test(tune, the_evidence_finds_the_penalty_that_the_weights_were_drawn_with)
{
    enum { P = 200 };
    const double noise = 4;
    for (int64_t rows = P - 10; rows <= P + 10; rows += 20) {
        const bl_dataset data = draw_rows(rows, P, P, 0, noise);
        bl_design design;
        MUST(bl_design_make(&pool, &data, NULL, &design, &err));
        double shift;
        MUST(bl_weigh_evidence(&design, (double[P + 1]){0}, &shift, &err));
        cr_expect_float_eq(shift, log(noise * noise), 1);
    }
}

Test(tune, copies_of_noisy_rows_give_no_skill)
{
    enum { DISTINCT = 60, P = 50 };
    const bl_dataset data = draw_rows(3 * (int64_t)DISTINCT, P, 0, 2, 1);
    for (int64_t i = DISTINCT; i < data.rows; i++) {
        memcpy((double *)data.values + i * P, data.values + i % DISTINCT * P, P * sizeof(double));
        ((int32_t *)data.labels)[i] = data.labels[i % DISTINCT];
    }
    cr_expect_not(tuned_on(&data, settings(BL_SINGLE, 1))->has_skill);

    /* Equal rows whose labels differ are no copies. */
    for (int64_t i = 0; i < data.rows; i++)
        ((int32_t *)data.labels)[i] = normal(2, i) > 0;
    const int32_t *groups;
    MUST(bl_find_copies(&pool, &data, NULL, &groups, &err));
    cr_expect_null(groups);
}

Test(tune, a_rare_class_is_judged_on_every_fold)
{
    const bl_dataset data = draw_rows(10000, 1, 1, 2, 1);
    bl_folds even, uneven;
    MUST(bl_folds_deal(&pool, &data, data.rows, NULL, 1, &even, &err));
    for (int64_t i = 0; i < data.rows; i++)
        ((int32_t *)data.labels)[i] = i < 30;
    MUST(bl_folds_deal(&pool, &data, data.rows, NULL, 1, &uneven, &err));
    cr_expect(even.enough == 1 && uneven.enough == BL_FOLDS);
}

Test(tune, classes_that_overlap_have_no_suspects)
{
    const bl_dataset data = draw_rows(2000, 4, 4, 2, 3);
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    bl_cleaned cleaned;
    MUST(bl_clean(&pool, &data, NULL, NULL, &how, &cleaned, &err));
    cr_expect_leq(cleaned.suspects, 4);
}

Test(tune, a_wild_target_comes_first_and_hides_no_other)
{
    const bl_dataset data = draw_rows(200, 2, 2, 0, 0.1);
    ((double *)data.targets)[3] = 999999;
    ((double *)data.targets)[8] += 1;
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    bl_cleaned cleaned;
    MUST(bl_clean(&pool, &data, NULL, NULL, &how, &cleaned, &err));
    cr_expect(cleaned.rows[0].row == 3 && cleaned.rows[1].row == 8 && cleaned.suspects == 2);
}

Test(tune, a_few_separable_rows_do_better_than_guessing)
{
    enum { MORE = 1000 };
    const bl_dataset more = draw_rows(MORE, 2, 1, 2, 0);
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    for (int64_t rows = 12; rows <= 24; rows += 4) {
        const bl_dataset data = draw_rows(rows, 2, 1, 2, 0);
        const bl_tuned *tuned = tuned_on(&data, how);
        cr_expect_lt(tuned->candidates[0].held_out.loss, log(2));
        double chances[MORE], losses[MORE], mean = 0;
        MUST(bl_model_predict(&(bl_model){2, 2, tuned->weights}, &more, &how, chances, losses,
                              &err));
        for (int i = 0; i < MORE; i++)
            mean += losses[i] / MORE;
        cr_expect_lt(mean, log(2));
    }
}

Test(tune, heavy_tails_do_not_hide_skill_and_overflow_is_refused)
{
    const bl_dataset data = draw_rows(100, 1, 1, 0, 0.01);
    ((double *)data.values)[7] = ((double *)data.targets)[7] = 300;
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    cr_expect(tuned_on(&data, how)->has_skill);
    ((double *)data.targets)[7] = 1e200;
    bl_tuned tuned;
    cr_expect_eq(bl_tune(&pool, &data, NULL, &how, &tuned, NULL), BL_ERR_DATA);
}

/* Ten rows that are copied are still ten rows. */
Test(tune, groups_count_as_one_piece_of_evidence_each)
{
    enum { GROUPS = 10, ROWS = 1000 };
    const bl_dataset data = draw_rows(ROWS, 1, 1, 0, 1);
    int32_t groups[ROWS];
    for (int i = 0; i < ROWS; i++) {
        groups[i] = i % GROUPS;
        ((double *)data.values)[i] = groups[i] - 4.5;
        ((double *)data.targets)[i] = groups[i] - 4.5 + 3 * (groups[i] % 2 ? 1 : -1);
    }
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    bl_tuned tuned;
    MUST(bl_tune(&pool, &data, groups, &how, &tuned, &err));
    cr_expect_lt(tuned.candidates[tuned.chosen].held_out.loss, tuned.guessing.loss);
    cr_expect_not(tuned.has_skill);
}

/* Each row has a measurement, stored as offset + unit times its value, and one flag. */
static double error_on_sparse_rows(double offset, double unit, double flag)
{
    enum { ROWS = 600, FLAGS = 200 };
    int64_t offsets[ROWS + 1] = {0};
    int32_t indices[2 * ROWS];
    double values[2 * ROWS], targets[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        offsets[i + 1] = 2 * i + 2;
        indices[2 * i] = 0;
        indices[2 * i + 1] = (int32_t)(1 + i % FLAGS);
        values[2 * i] = offset + unit * normal(0, i);
        values[2 * i + 1] = flag;
        targets[i] = normal(0, i) + normal(1, i % FLAGS) + 0.1 * normal(2, i);
    }
    const bl_dataset data = {ROWS,    FLAGS + 1, BL_SPARSE_ROWS,    offsets,
                             indices, values,    .targets = targets};
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    double predictions[ROWS], losses[ROWS], sum = 0;
    MUST(bl_model_predict(&(bl_model){FLAGS + 1, 0, tuned_on(&data, how)->weights}, &data, &how,
                          predictions, losses, &err));
    for (int64_t i = 0; i < ROWS; i++)
        sum += 2 * losses[i] / ROWS;
    return sqrt(sum);
}

Test(tune, sparse_features_may_have_any_units)
{
    cr_expect_lt(error_on_sparse_rows(0, 1, 1), 0.15);
    cr_expect_lt(error_on_sparse_rows(1.6e9, 1e3, 1), 0.15);
    cr_expect_lt(error_on_sparse_rows(0, 1e30, 1e30), 0.15);
    cr_expect_lt(error_on_sparse_rows(0, 1e30, 1e-30), 0.15);
}

Test(tune, predictions_are_the_softmax_of_the_logits)
{
    const double values[] = {1, 1000}, weights[] = {log(2), 0, -log(2), 0, 0, 0};
    const bl_dataset rows = {2, 1, BL_DENSE_ROWS, .values = values, .labels = (int32_t[]){1, 1}};
    const bl_fit_settings how = settings(BL_SINGLE, 1);
    double chances[6], losses[2];
    MUST(bl_model_predict(&(bl_model){1, 3, weights}, &rows, &how, chances, losses, &err));
    cr_expect_float_eq(chances[0], 4.0 / 7, 1e-15);
    cr_expect_float_eq(losses[0], log(3.5), 1e-15);
    cr_expect_float_eq(losses[1], 1000 * log(2), 1e-10);
    MUST(bl_model_predict(&(bl_model){1, 2, weights}, &rows, &how, chances, losses, &err));
    cr_expect_float_eq(chances[0], 2.0 / 3, 1e-15);
    cr_expect_float_eq(losses[0], log(1.5), 1e-15);
}

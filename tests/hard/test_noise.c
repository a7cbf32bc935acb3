/* The samples of the stochastic chain. */
#include "problems/oracles.h"
#include "support/probe.h"

static const double *sample(probe *p, int64_t batch)
{
    bl_begin(p->problem->plan);
    bl_resample(p->problem, batch);
    run_recorded(p->problem->plan);
    return copy_of(probe_gradient(p, 1, 0).y, p->dy);
}

static probe halfway(void)
{
    probe p = probe_of(test_problem("{problem: {name: chain-stochastic, T: 6, prob: 0.25}}"));
    probe_move(&p, NULL, (double[]){1.5, -1.2, 0.9, 0, 0, 0}, NULL);
    return p;
}

Test(device_hard_noise, samples_are_unbiased_and_a_failure_opens_nothing)
{
    probe p = halfway();
    const double *sides[2] = {0};
    while (!sides[0] || !sides[1]) {
        const double *slope = sample(&p, 1);
        sides[slope[3] != 0] = slope;
        cr_assert(slope[4] == 0 && slope[5] == 0);
    }
    double mean[6];
    for (int i = 0; i < 6; i++)
        mean[i] = 0.25 * sides[1][i] + 0.75 * sides[0][i];
    expect_same("the mean sample", mean, sample(&p, 0), 6, 1e-14);
}

static double psi(double t)
{
    return t > 0.5 ? exp(1 - 1 / pow(2 * t - 1, 2)) : 0;
}

static double phi(double t)
{
    return sqrt(M_E * M_PI / 2) * erfc(-t / M_SQRT2);
}

static double plain_value(const double *y, int64_t links)
{
    const double s2 = dot_of(y, y, links), c = 1 / sqrt(1 + s2 / (230.0 * 230 * (double)links));
    double sum = s2 / 10;
    for (int64_t i = 0; i < links; i++) {
        const double before = i > 0 ? c * y[i - 1] : 1;
        sum += psi(-before) * phi(-c * y[i]) - psi(before) * phi(c * y[i]);
    }
    return sum / 155;
}

/* Flat stretches are skipped, so open links stand alone, and at the ends of wides and tiles. */
Test(device_hard_noise, a_long_and_mostly_flat_chain_has_the_plain_value_and_slope)
{
    enum { LINKS = BL_NOISY_TILE + 37 };
    const int64_t open[] = {15, 32, 700, BL_NOISY_TILE - 1, LINKS - 1};
    probe p = probe_of(test_problem("{problem: {name: chain-stochastic, T: %d}}", LINKS));
    double *y = random_entries(LINKS, 0.2, 1);
    for (int k = 0; k < 5; k++)
        y[open[k]] = k % 2 ? -1.3 : 0.9;
    probe_move(&p, NULL, y, NULL);
    const probe_answer f = probe_gradient(&p, 1, 0);
    expect_same("f", &f.value, &(double){plain_value(y, LINKS)}, 1, 1e-13);
    for (int k = 0; k < 15; k++) {
        const int64_t i = bl_min_int(open[k / 3] + k % 3 - 1, LINKS - 1);
        const double was = y[i], h = 1e-5;
        y[i] = was + h;
        const double ahead = plain_value(y, LINKS);
        y[i] = was - h;
        cr_expect_float_eq(f.y[i], (ahead - plain_value(y, LINKS)) / (2 * h), 1e-9, "link %d",
                           (int)i);
        y[i] = was;
    }
}

Test(hard_noise, a_batch_is_binomial)
{
    enum { BATCH = 40, DRAWS = 2000 };
    probe p = halfway();
    const double exact = sample(&p, 0)[3];
    double mean = 0, variance = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        const double error = sample(&p, BATCH)[3] / exact - 1;
        mean += error / DRAWS;
        variance += error * error / DRAWS;
    }
    const double wanted = 0.75 / (0.25 * BATCH);
    cr_expect_lt(fabs(mean), 4 * sqrt(wanted / DRAWS));
    cr_expect_lt(fabs(variance / wanted - 1), 4 * sqrt(2.0 / DRAWS));
    cr_expect_eq(bl_plan_cost(p.problem->plan)->gradient_calls, 1 + BATCH * DRAWS);
}

Test(hard_noise, sampled_solvers_need_a_success_for_each_link)
{
    const char *solvers[] = {"f2sa", "f2bsa", "stocbio", "bsa", "ttsa"};
    for (int i = 0; i < 5; i++) {
        bl_run *run = test_run("{problem: {name: chain-stochastic, kappa: 4, eps: 0.02, sigma: 1}, "
                               "solver: {name: %s, batch: 1}}",
                               solvers[i]);
        cr_expect(test_converge(run, 1000000), "%s", solvers[i]);
        cr_expect_geq(test_metric(run, "successes"), 5, "%s", solvers[i]);
        cr_expect_eq(test_metric(run, "certified_calls"), 34, "%s", solvers[i]);
        cr_expect_gt(test_metric(run, "calls"), 34, "%s", solvers[i]);
    }
}

Test(hard_noise, a_solver_that_sees_no_noise_has_no_certificate)
{
    const char *config = "{problem: {name: chain-stochastic, T: 9, prob: %g}, solver: f2ba}";
    cr_expect_not(test_has_metric(test_run(config, 0.5), "certified_calls"));
    cr_expect(test_has_metric(test_run(config, 1.0), "certified_calls"));
}

/* The two-loop solvers against plain loops, on `regularize`. */
#include "support/run.h"
#include "support/sample.h"

#include <string.h>

enum { P = FEATURES, Q = CLASSES, N = P * Q, INNER = 4, LINEAR = 3, MOST_STEPS = 64 };
static const double inner_step = 0.4, outer_step = 8, penalty = 10;

typedef enum { NONE, PENALTY, CG, NEUMANN, UNROLLED, ONE_LOOP } estimate;

typedef struct {
    const char *solver; /* its name, and the options beyond the constants above */
    estimate estimate;
    double inner_momentum, outer_momentum, radius; /* an outer momentum of -1 is k / (k + 3) */
    bool shared, warm;
    int warmup, epoch;
    double decay; /* of f2sa */
} method;

typedef struct {
    sample data;
    method is;
    double at[P], y[N], z[N], v[N], h[P];
    double step, penalty;
} state;

static void add(double *to, double times, const double *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] += times * from[i];
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static double ridge(const state *s, int j)
{
    return exp(s->at[j]) / N;
}

/* Adds the mean gradient at y over even or odd rows, or the Hessian times v if v is given. */
static void add_rows(const state *s, int parity, double times, const double *y, const double *v,
                     double *out)
{
    for (int i = parity; i < ROWS; i += 2) {
        const double *a = s->data.a[i];
        double p[Q] = {0}, u[Q] = {0}, sum = 0;
        for (int k = 0; k < N; k++) {
            p[k % Q] += a[k / Q] * y[k];
            u[k % Q] += v ? a[k / Q] * v[k] : 0;
        }
        for (int c = 0; c < Q; c++)
            sum += p[c] = exp(p[c]);
        for (int k = 0; k < N; k++) {
            const int c = k % Q;
            const double residual =
                v ? p[c] / sum * (u[c] - dot(p, u, Q) / sum) : p[c] / sum - (c == s->data.label[i]);
            out[k] += times * a[k / Q] * residual * 2 / ROWS;
        }
    }
}

/* gy, or hvp(v). */
static void lower(const state *s, const double *y, const double *v, double *out)
{
    for (int k = 0; k < N; k++)
        out[k] = ridge(s, k / Q) * (v ? v : y)[k];
    add_rows(s, 0, 1, y, v, out);
}

/* h += times * cross(v). With v = y / 2 that is gx. */
static void add_cross(state *s, double times, const double *y, const double *v)
{
    for (int k = 0; k < N; k++)
        s->h[k / Q] += times * ridge(s, k / Q) * y[k] * v[k];
}

static void descend(const state *s, double *w, double f, int steps, double momentum)
{
    double look[N], gradient[N];
    memcpy(look, w, sizeof look);
    for (int t = 0; t < steps; t++) {
        lower(s, look, NULL, gradient);
        add_rows(s, 1, f, look, NULL, gradient);
        for (int k = 0; k < N; k++) {
            const double next = look[k] - s->step * gradient[k];
            look[k] = next + momentum * (next - w[k]);
            w[k] = next;
        }
    }
}

/* fy - hvp(v). */
static void residual(const state *s, double *r)
{
    double product[N];
    lower(s, s->y, s->v, product);
    memset(r, 0, sizeof product);
    add_rows(s, 1, 1, s->y, NULL, r);
    add(r, -1, product, N);
}

static void implicit(state *s)
{
    double r[N], p[N] = {0}, product[N], before = 1;
    descend(s, s->y, 0, INNER, s->is.inner_momentum);
    if (!s->is.warm)
        memset(s->v, 0, sizeof s->v);
    for (int t = 0; t < LINEAR; t++) {
        residual(s, r);
        const double size = dot(r, r, N);
        for (int k = 0; k < N; k++)
            p[k] = r[k] + (s->is.estimate == CG ? size / before * p[k] : 0);
        before = size;
        lower(s, s->y, p, product);
        add(s->v, s->is.estimate == CG ? size / dot(p, product, N) : s->step, p, N);
    }
    add_cross(s, -1, s->y, s->v);
}

static void unrolled(state *s)
{
    double points[INNER][N], v[N] = {0}, product[N];
    for (int t = 0; t < INNER; t++) {
        memcpy(points[t], s->y, sizeof s->y);
        descend(s, s->y, 0, 1, 0);
    }
    add_rows(s, 1, 1, s->y, NULL, v);
    for (int t = INNER - 1; t >= 0; t--) {
        add_cross(s, -s->step, points[t], v);
        lower(s, points[t], v, product);
        add(v, -s->step, product, N);
    }
}

static void find_h(state *s)
{
    double r[N];
    memset(s->h, 0, sizeof s->h);
    switch (s->is.estimate) {
    case NONE:
        descend(s, s->y, 0, INNER, 0);
        break;
    case PENALTY:
        if (s->is.shared)
            memcpy(s->z, s->y, sizeof s->y);
        descend(s, s->z, 0, INNER, s->is.inner_momentum);
        descend(s, s->y, 1 / s->penalty, INNER, s->is.inner_momentum);
        add_cross(s, s->penalty / 2, s->y, s->y);
        add_cross(s, -s->penalty / 2, s->z, s->z);
        break;
    case CG:
    case NEUMANN:
        implicit(s);
        break;
    case UNROLLED:
        unrolled(s);
        break;
    case ONE_LOOP:
        add_cross(s, -1, s->y, s->v);
        residual(s, r);
        add(s->v, s->step, r, N);
        descend(s, s->y, 0, 1, 0);
        break;
    }
}

typedef struct {
    double x[P];
    int steps, restarts;
} result;

/* The mean of the points up to the least move in the second half of the epoch. */
static void epoch_output(int epoch, double points[][P], const double *moves, double *x)
{
    int best = epoch / 2;
    for (int t = best; t < epoch; t++)
        best = moves[t] < moves[best] ? t : best;
    memset(x, 0, P * sizeof *x);
    for (int t = 0; t <= best; t++)
        add(x, 1.0 / (best + 1), points[t], P);
}

static result outer_loop(state *s, int steps)
{
    result r = {0};
    double last[P] = {0}, points[MOST_STEPS][P], moves[MOST_STEPS] = {0}, moved = 0;
    s->step = inner_step;
    descend(s, s->y, 0, s->is.warmup, 0);
    memcpy(s->z, s->y, sizeof s->y);
    for (int k = 0; r.steps < steps;) {
        const double clock = s->is.decay > 0 ? 1 + r.steps / s->is.decay : 1;
        const double momentum = s->is.outer_momentum < 0 ? k / (k + 3.0) : s->is.outer_momentum;
        s->step = inner_step * pow(clock, -4.0 / 7);
        s->penalty = penalty * pow(clock, 1.0 / 7);
        for (int j = 0; j < P; j++)
            points[k][j] = s->at[j] = r.x[j] + momentum * (r.x[j] - last[j]);
        find_h(s);
        moves[k] = 0;
        for (int j = 0; j < P; j++) {
            last[j] = r.x[j];
            r.x[j] = s->at[j] - outer_step * pow(clock, -5.0 / 7) * s->h[j];
            moves[k] += pow(r.x[j] - last[j], 2);
        }
        r.steps++;
        moved += moves[k++];
        if (s->is.radius > 0 && k * moved >= pow(s->is.radius, 2)) {
            memcpy(last, r.x, sizeof last);
            moved = k = 0;
            r.restarts++;
        }
        if (s->is.epoch > 0 && k == s->is.epoch) {
            epoch_output(k, points, moves, r.x);
            break;
        }
    }
    return r;
}

static result expect_same(method is, int steps)
{
    state s = {.data = make_sample(1), .is = is};
    const result want = outer_loop(&s, steps);
    const bool linear = is.estimate == CG || is.estimate == NEUMANN;
    bl_run *run =
        test_run("{problem: {name: regularize, data: %s, holdout: alternate}, run: {precision: "
                 "double}, solver: {name: %s, inner_step: 0.4, warmup_steps: %d%s%s%s%s}}",
                 s.data.path, is.solver, is.warmup, is.estimate == NONE ? "" : ", outer_step: 8",
                 is.estimate == ONE_LOOP ? "" : ", inner_steps: 4",
                 is.estimate == PENALTY ? ", penalty: 10" : "", linear ? ", linear_steps: 3" : "");
    test_advance(run, steps);
    const double *x = test_point(run, BL_SPACE_X, NULL), *y = test_point(run, BL_SPACE_Y, NULL);
    for (int j = 0; j < P; j++)
        cr_expect_float_eq(x[j], want.x[j], 1e-9, "%s: x[%d]", is.solver, j);
    for (int k = 0; k < N; k++)
        cr_expect_float_eq(y[k], s.y[k], 1e-9, "%s: y[%d]", is.solver, k);
    cr_expect_float_eq(test_metric(run, "hypergrad_estimate"), sqrt(dot(s.h, s.h, P)), 1e-10);
    cr_expect_eq(test_metric(run, "restarts"), want.restarts, "%s", is.solver);
    cr_expect_eq(run->step, want.steps, "%s", is.solver);
    cr_expect_eq(run->solver.converged, is.epoch > 0, "%s", is.solver);
    return want;
}

Test(device_two_loop_reference, penalty_methods)
{
    expect_same((method){"f2ba", PENALTY, .warmup = 5}, 6);
    expect_same(
        (method){"f2ba+, inner_momentum: 0.5, inner_start: shared", PENALTY, 0.5, .shared = true},
        6);
    expect_same((method){"f2sa, batch: 0, decay_steps: 2", PENALTY, .decay = 2}, 6);
    expect_same((method){"accf2ba, outer_momentum: convex", PENALTY, 0, -1}, 6);
    const method restarted = {"accf2ba+, inner_momentum: 0.5, outer_momentum: 0.9, "
                              "restart_radius: 1",
                              PENALTY, 0.5, 0.9, 1};
    cr_expect_gt(expect_same(restarted, 12).restarts, 1);
}

Test(device_two_loop_reference, second_order_methods)
{
    expect_same((method){"lower-only", NONE}, 3);
    expect_same((method){"aid", CG}, 6);
    expect_same((method){"stocbio, batch: 0", NEUMANN}, 6);
    expect_same((method){"amigo, linear_solver: neumann", NEUMANN, .warm = true}, 6);
    expect_same((method){"rahgd, inner_momentum: 0.3, outer_momentum: 0.5, restart_radius: 1", CG,
                         0.3, 0.5, 1, .warm = true},
                6);
    expect_same((method){"itd", UNROLLED}, 6);
    expect_same((method){"saba, batch: 0", ONE_LOOP}, 6);
}

Test(device_two_loop_reference, a_whole_epoch_ends_the_run_at_its_mean)
{
    const method is = {"accf2ba, outer_momentum: 0.5, restart_radius: 1.5, epoch_steps: 7",
                       PENALTY,
                       0,
                       0.5,
                       1.5,
                       .epoch = 7};
    const result ended = expect_same(is, MOST_STEPS);
    cr_expect_gt(ended.restarts, 0);
    cr_expect_lt(ended.steps, MOST_STEPS);
}
